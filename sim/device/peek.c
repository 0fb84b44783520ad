#include "sim/device/peek.h"

#include "sim/device/wire.h"
#include "sim/device/work.h"

/* As the receiving end will find it, but a failure is left for that end to report. */
static bool find_payload(const struct weft_packet *packet, struct weft_buffer *source)
{
    const struct weft_work *work = packet->work;
    struct weft_reason ignored;
    if (packet->op == WEFT_WIRE_READ_RESPONSE) {
        const struct weft_qp *responder = weft_numbers_find(
            &weft_adapter_find(work->qp->devices, packet->from)->qps, packet->from_qp);
        return weft_keys_remote(responder, work->request.rkey, work->request.remote_address,
                                work->length, IBV_ACCESS_REMOTE_READ, source, &ignored);
    }
    if (packet->op == WEFT_WIRE_ATOMIC_RESPONSE) {
        weft_buffer_wrap(source, &work->fetched, sizeof work->fetched);
        return true;
    }
    if (work->payload) {
        weft_buffer_wrap(source, work->payload, work->length);
        return true;
    }
    return weft_keys_local(work->qp->pd, weft_work_sges(work), work->length, 0, source, &ignored);
}

bool weft_wire_peek(const struct weft_wire_detail *detail, uint32_t offset, void *to,
                    uint32_t length)
{
    struct weft_buffer source, target;
    weft_buffer_wrap(&target, to, length);
    return find_payload(detail->packet, &source) &&
           weft_dma_copy(&target, 0, &source, offset, length);
}
