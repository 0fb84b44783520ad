#include "sim/device/hooks.h"

#include "sim/device/receive.h"
#include "sim/device/work.h"

static const char injected[] = "a fault was injected";

void weft_devices_add_hook(struct weft_devices *devices, struct weft_device_hook *hook)
{
    TAILQ_INSERT_TAIL(&devices->hooks, hook, link);
}

void weft_devices_remove_hook(struct weft_devices *devices, struct weft_device_hook *hook)
{
    TAILQ_REMOVE(&devices->hooks, hook, link);
}

int weft_hooks_fail_call(struct weft_request *request)
{
    enum weft_call_op op = request->call->op;
    struct weft_device_hook *hook, *next;
    TAILQ_FOREACH_SAFE(hook, &request->client->devices->hooks, link, next) {
        int error = hook->fail_call ? hook->fail_call(hook, request->caller, op) : 0;
        if (error) {
            return weft_refuse(request, error, injected);
        }
    }
    if ((weft_call_traits[op] & WEFT_CALL_FALLIBLE) &&
        weft_choose(request->caller, WEFT_CHOICE_FAIL_CALL, 1)) {
        return weft_refuse(request, ENOMEM, injected);
    }
    return 0;
}

static struct weft_work_info describe(const struct weft_qp *qp, const struct weft_work *work)
{
    return (struct weft_work_info){.process = qp->object.client->actor,
                                   .qp_number = qp->number,
                                   .qp_type = qp->type,
                                   .opcode = work->request.opcode,
                                   .wr_id = work->request.wr_id,
                                   .length = work->length};
}

static enum ibv_wc_status ask(struct weft_devices *devices, const struct weft_work_info *info)
{
    struct weft_device_hook *hook, *next;
    TAILQ_FOREACH_SAFE(hook, &devices->hooks, link, next) {
        enum ibv_wc_status status = hook->fail_work ? hook->fail_work(hook, info) : IBV_WC_SUCCESS;
        if (status != IBV_WC_SUCCESS) {
            WEFT_ASSERT(status <= IBV_WC_GENERAL_ERR);
            return status;
        }
    }
    return IBV_WC_SUCCESS;
}

bool weft_hooks_fail_send(struct weft_work *work)
{
    struct weft_work_info info = describe(work->qp, work);
    enum ibv_wc_status status = ask(work->qp->devices, &info);
    if (status != IBV_WC_SUCCESS) {
        work->status = (uint8_t)status;
        weft_explain_work(work, status, injected);
    }
    return status != IBV_WC_SUCCESS;
}

bool weft_hooks_fail_receive(struct weft_qp *qp, const struct weft_work *work)
{
    struct weft_work_info info = describe(qp, work);
    info.receive = true;
    info.wr_id = qp->responder.receive->wr_id;
    enum ibv_wc_status status = ask(qp->devices, &info);
    if (status != IBV_WC_SUCCESS) {
        weft_receive_fail(qp, status, injected);
    }
    return status != IBV_WC_SUCCESS;
}

void weft_hooks_tamper(struct weft_work *work)
{
    struct weft_work_info info = describe(work->qp, work);
    struct weft_device_hook *hook, *next;
    TAILQ_FOREACH_SAFE(hook, &work->qp->devices->hooks, link, next) {
        if (hook->tamper && work->length > 0) {
            weft_work_capture(work);
            if (work->payload) {
                hook->tamper(hook, &info, work->payload);
            }
        }
    }
}
