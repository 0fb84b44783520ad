#include "core/mpi/request.h"

#include "core/base/loop.h"
#include "core/mpi/guard.h"
#include "core/mpi/schedule.h"

void weft_mpi_request_deactivate(struct weft_mpi *mpi, struct weft_mpi_request *request)
{
    if (request->claimed) {
        weft_mpi_guard_end(mpi, request);
    }
    if (request->transfer) {
        weft_p2p_release(request->transfer);
        request->transfer = NULL;
    }
    if (request->staging) {
        weft_free(mpi->system, request->staging);
        request->staging = NULL;
    }
    request->active = false;
    request->concluded = false;
    request->cancelling = false;
}

static void clear_request(struct weft_mpi *mpi, struct weft_mpi_object *object)
{
    struct weft_mpi_request *request = (struct weft_mpi_request *)object;
    weft_mpi_request_deactivate(mpi, request);
    if (request->order.kind == WEFT_MPI_COLLECTIVE) {
        weft_mpi_schedule_destroy(mpi, request->schedule);
    } else if (request->order.kind == WEFT_MPI_GENERALIZED) {
        weft_free(mpi->system, request->callbacks);
    }
    weft_mpi_release(mpi, request->order.data.type);
    weft_mpi_release(mpi, request->order.comm);
}

const struct weft_mpi_class weft_mpi_request_class = {"request", "MPI_REQUEST_NULL",
                                                      MPI_ERR_REQUEST, clear_request};

struct weft_mpi_request *weft_mpi_request_create(struct weft_mpi_call *call,
                                                 const struct weft_mpi_order *order)
{
    struct weft_mpi_request *request =
        weft_mpi_object_create(call, &weft_mpi_request_class, sizeof *request);
    if (request) {
        request->order = *order;
        request->place = call->place;
        weft_mpi_retain(order->comm);
        weft_mpi_retain(order->data.type);
    }
    return request;
}

int weft_mpi_request_return(struct weft_mpi_call *call, struct weft_mpi_request *made,
                            MPI_Request *request)
{
    if (call->error) {
        weft_mpi_drop(call->mpi, made);
    } else {
        *request = made->object.handle;
    }
    return weft_mpi_leave(call);
}

struct handover {
    enum weft_status (*start)(const struct weft_transfer *transfer, struct weft_request **started);
    const struct weft_transfer *transfer;
    struct weft_request **started;
    enum weft_status status;
};

WEFT_LOOP_WORK static void hand_over(void *context)
{
    struct handover *handover = context;
    handover->status = handover->start(handover->transfer, handover->started);
}

enum weft_status weft_mpi_transfer(struct weft_mpi *mpi, bool sending,
                                   const struct weft_transfer *transfer,
                                   struct weft_request **started)
{
    struct handover handover = {sending ? weft_p2p_isend : weft_p2p_ireceive, transfer, started,
                                WEFT_OK};
    weft_loop_aside(mpi->loop, hand_over, &handover);
    return handover.status;
}

static enum weft_status post_send(struct weft_mpi *mpi, struct weft_mpi_request *request,
                                  struct weft_transfer *transfer)
{
    if (request->staging) {
        weft_mpi_pack(&request->order.data, request->staging);
    }
    if (transfer->mode == WEFT_SEND_STANDARD &&
        weft_choice(mpi->system, WEFT_FREEDOM_BUFFERING, 2)) {
        transfer->mode = WEFT_SEND_SYNCHRONOUS;
    }
    transfer->signature = mpi->referee ? weft_mpi_guard_label(mpi, request) : 0;
    enum weft_status status = weft_mpi_transfer(mpi, true, transfer, &request->transfer);
    if (mpi->referee && status == WEFT_OK) {
        weft_mpi_guard_sent(mpi, request, transfer->signature);
    }
    return status;
}

static void post(struct weft_mpi_call *call, struct weft_mpi_request *request,
                 struct weft_message *message)
{
    const struct weft_mpi_order *order = &request->order;
    struct weft_transfer transfer = {
        .communicator = order->comm->communicator,
        .rank =
            order->peer == MPI_ANY_SOURCE ? WEFT_ANY_SOURCE : order->comm->peers.base + order->peer,
        .tag = order->tag,
        .buffer = request->staging ? request->staging : weft_mpi_data_start(&order->data),
        .length = weft_mpi_data_bytes(&order->data),
        .mode = order->mode};
    enum weft_status status =
        order->kind == WEFT_MPI_SEND ? post_send(call->mpi, request, &transfer)
        : message ? weft_p2p_ireceive_claimed(&transfer, message, &request->transfer)
                  : weft_mpi_transfer(call->mpi, false, &transfer, &request->transfer);
    if (WEFT_UNLIKELY(status != WEFT_OK)) {
        request->transfer = NULL;
        WEFT_MPI_REQUIRE(call, status != WEFT_ERR_SPACE, MPI_ERR_BUFFER,
                         "the space given to MPI_Buffer_attach has no room for %zu more bytes",
                         transfer.length);
        weft_mpi_error_status(call, status);
    }
}

void weft_mpi_request_start(struct weft_mpi_call *call, struct weft_mpi_request *request,
                            struct weft_message *message)
{
    if (call->error) {
        return;
    }
    const struct weft_mpi_order *order = &request->order;
    request->active = true;
    if (order->peer == MPI_PROC_NULL) {
        return;
    }
    if (order->peer == MPI_ANY_SOURCE && !message) {
        weft_mpi_delay(call, call->mpi->host->linger(call->mpi));
    }
    if (call->mpi->referee) {
        weft_mpi_guard_begin(call, request);
    }
    if (!request->staging && !weft_mpi_data_packed(&order->data)) {
        request->staging = weft_mpi_alloc(call, weft_mpi_data_bytes(&order->data));
    }
    if (!call->error) {
        post(call, request, message);
    }
    if (call->error) {
        weft_mpi_request_deactivate(call->mpi, request);
    }
}

static void conclude_receive(struct weft_mpi_call *call, struct weft_mpi_request *request)
{
    const struct weft_p2p_status *outcome = &request->transfer->status;
    request->status.MPI_SOURCE = outcome->source - request->order.comm->peers.base;
    request->status.MPI_TAG = outcome->tag;
    request->status.weft_bytes = (MPI_Count)outcome->length;
    if (call->mpi->referee) {
        weft_mpi_guard_received(call, request);
    }
    if (request->staging) {
        weft_mpi_unpack(&request->order.data, request->staging, outcome->length);
    }
}

WEFT_COLD static void report_truncation(struct weft_mpi_call *call,
                                        struct weft_mpi_request *request)
{
    const struct weft_p2p_status *outcome = &request->transfer->status;
    request->status.MPI_ERROR = MPI_ERR_TRUNCATE;
    weft_mpi_error(call, MPI_ERR_TRUNCATE,
                   "%s sent %zu bytes with tag %d, but %s has room for only %zu",
                   weft_mpi_guard_sender(call->mpi, request).text, outcome->sent_length,
                   outcome->tag, WEFT_MPI_WHERE(call->mpi, request->place), outcome->length);
}

WEFT_COLD static void report_failure(struct weft_mpi_call *call,
                                     const struct weft_mpi_request *request)
{
    weft_mpi_error(call, request->status.MPI_ERROR, "%s failed",
                   WEFT_MPI_WHERE(call->mpi, request->place));
}

static void conclude_transfer(struct weft_mpi_call *call, struct weft_mpi_request *request)
{
    const struct weft_p2p_status *outcome = &request->transfer->status;
    bool receiving = request->order.kind == WEFT_MPI_RECEIVE;
    if (outcome->cancelled) {
        request->status.weft_cancelled = true;
        if (!receiving && call->mpi->referee) {
            weft_mpi_guard_withdrawn(call->mpi, request);
        }
    } else if (WEFT_UNLIKELY(outcome->error != WEFT_OK && outcome->error != WEFT_ERR_TRUNCATED)) {
        request->status.MPI_ERROR = MPI_ERR_INTERN;
        weft_mpi_error_status(call, outcome->error);
    } else if (receiving) {
        conclude_receive(call, request);
        if (WEFT_UNLIKELY(outcome->error == WEFT_ERR_TRUNCATED)) {
            report_truncation(call, request);
        }
    }
}

static void conclude_once(struct weft_mpi_call *call, struct weft_mpi_request *request)
{
    request->concluded = true;
    request->status = WEFT_MPI_EMPTY_STATUS;
    if (request->watch != WEFT_MPI_UNWATCHED) {
        weft_mpi_guard_verify(call, request);
    }
    if (request->transfer) {
        conclude_transfer(call, request);
    } else if (request->order.kind == WEFT_MPI_COLLECTIVE) {
        request->status.MPI_ERROR = weft_mpi_schedule_conclude(call, request->schedule);
    } else if (request->order.kind == WEFT_MPI_RECEIVE) {
        request->status.MPI_SOURCE = MPI_PROC_NULL;
    }
    if (request->claimed) {
        weft_mpi_guard_end(call->mpi, request);
    }
}

void weft_mpi_request_conclude(struct weft_mpi_call *call, struct weft_mpi_request *request,
                               MPI_Status *status)
{
    if (request->order.kind == WEFT_MPI_GENERALIZED) {
        request->status = WEFT_MPI_EMPTY_STATUS;
        request->status.MPI_ERROR =
            request->callbacks->query(request->callbacks->state, &request->status);
    } else if (!request->concluded) {
        conclude_once(call, request);
    }
    if (WEFT_UNLIKELY(request->status.MPI_ERROR != MPI_SUCCESS)) {
        report_failure(call, request);
    }
    weft_mpi_status_copy(status, &request->status);
}

void weft_mpi_status_copy(MPI_Status *to, const MPI_Status *from)
{
    if (to != MPI_STATUS_IGNORE) {
        to->MPI_SOURCE = from->MPI_SOURCE;
        to->MPI_TAG = from->MPI_TAG;
        to->weft_cancelled = from->weft_cancelled;
        to->weft_bytes = from->weft_bytes;
    }
}

WEFT_COLD static void reap_orphans(struct weft_mpi_call *call)
{
    struct weft_mpi *mpi = call->mpi;
    struct weft_mpi_request *request;
    struct weft_mpi_request *next;
    TAILQ_FOREACH_SAFE(request, &mpi->orphans, orphan, next) {
        if (weft_mpi_request_ready(request)) {
            /* MPI-3.1 section 3.7.3: an error here can be returned to nobody, so it is fatal. */
            struct weft_mpi_call own = {.mpi = mpi, .place = request->place};
            weft_mpi_request_conclude(&own, request, MPI_STATUS_IGNORE);
            if (own.error) {
                weft_mpi_misuse(&own, "%s", own.message);
            }
            TAILQ_REMOVE(&mpi->orphans, request, orphan);
            weft_mpi_release(mpi, request);
        }
    }
}

/* This runs outside the loop's callbacks, since it may call the program's own operations. */
static void advance(struct weft_mpi_call *call)
{
    struct weft_mpi *mpi = call->mpi;
    if (WEFT_UNLIKELY(!TAILQ_EMPTY(&mpi->orphans))) {
        reap_orphans(call);
    }
    if (!TAILQ_EMPTY(&mpi->schedules)) {
        weft_mpi_schedules_advance(mpi);
    }
}

void weft_mpi_turn(struct weft_mpi_call *call)
{
    struct weft_mpi *mpi = call->mpi;
    mpi->blocked = call;
    weft_loop_turn(mpi->loop);
    mpi->blocked = NULL;
    advance(call);
}

static void wake(struct weft_timer *)
{
}

void weft_mpi_pass_time(struct weft_mpi_call *call, uint64_t duration_ns)
{
    struct weft_timer timer = {.fire = wake};
    weft_timer_start(call->mpi->loop, &timer, duration_ns);
    while (weft_timer_running(&timer)) {
        weft_mpi_turn(call);
    }
}

WEFT_LOOP_WORK static void progress(void *loop)
{
    weft_loop_progress(loop);
}

void weft_mpi_poll(struct weft_mpi_call *call)
{
    weft_loop_aside(call->mpi->loop, progress, call->mpi->loop);
    advance(call);
}

void weft_mpi_idle(struct weft_mpi_call *call)
{
    struct weft_mpi *mpi = call->mpi;
    mpi->blocked = call;
    mpi->host->idle(mpi);
    mpi->blocked = NULL;
    advance(call);
}

void weft_mpi_request_await(struct weft_mpi_call *call, struct weft_mpi_request *request)
{
    call->awaited = &request;
    call->awaited_count = 1;
    while (!weft_mpi_request_ready(request)) {
        weft_mpi_turn(call);
    }
    call->awaited_count = 0;
    call->awaited = NULL;
}
