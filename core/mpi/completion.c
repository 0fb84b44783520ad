/* The calls that start, wait for, test, cancel and free requests. */
#include "core/mpi/errors.h"
#include "core/mpi/guard.h"

/* NULL for MPI_REQUEST_NULL, and after an error. */
static struct weft_mpi_request *find_optional(struct weft_mpi_call *call, MPI_Request handle)
{
    return handle ? weft_mpi_object_find(call, &weft_mpi_request_class, handle) : NULL;
}

static struct weft_mpi_request *find(struct weft_mpi_call *call, const MPI_Request *request)
{
    struct weft_mpi_request *found =
        WEFT_MPI_POINTER(call, request)
            ? weft_mpi_object_find(call, &weft_mpi_request_class, *request)
            : NULL;
    call->comm = found ? found->order.comm : NULL;
    return found;
}

static void set_empty(MPI_Status *status)
{
    if (status != MPI_STATUS_IGNORE) {
        *status = WEFT_MPI_EMPTY_STATUS;
    }
}

enum { FEW = 8, MANY = 256 };

/* The requests of one call. Those that are null or inactive are NULL. */
struct batch {
    int count;
    int active;
    MPI_Request *handles;
    struct weft_mpi_request **requests;
    struct weft_mpi_comm *erring; /* Kept alive for its error handler. */
    struct weft_mpi_request *few[FEW];
};

/* `count` in the batch starts at 0. */
static bool open_batch(struct weft_mpi_call *call, struct batch *batch, int count,
                       MPI_Request *requests)
{
    (void)(WEFT_MPI_NATURAL(call, MPI_ERR_COUNT, count) && WEFT_MPI_ARRAY(call, requests, count));
    batch->handles = requests;
    batch->active = 0;
    batch->erring = NULL;
    batch->requests =
        count > FEW ? weft_mpi_alloc(call, (size_t)count * sizeof *batch->requests) : batch->few;
    for (int i = 0; i < count && !call->error; i++) {
        struct weft_mpi_request *request = find_optional(call, requests[i]);
        batch->requests[i] = request && request->active ? request : NULL;
        if (batch->requests[i]) {
            WEFT_MPI_REQUIRE(call, !request->listed, MPI_ERR_REQUEST,
                             "request %d is in the array twice", i);
            request->listed = true;
            batch->active++;
        }
        batch->count = i + 1;
    }
    call->awaited = batch->requests;
    call->awaited_count = batch->count;
    return !call->error;
}

static int close_batch(struct weft_mpi_call *call, struct batch *batch)
{
    for (int i = 0; i < batch->count; i++) {
        if (batch->requests[i]) {
            batch->requests[i]->listed = false;
        }
    }
    if (batch->requests != batch->few) {
        weft_free(call->mpi->system, batch->requests);
    }
    call->comm = batch->erring;
    int code = weft_mpi_leave(call);
    weft_mpi_release(call->mpi, batch->erring);
    return code;
}

static int release_generalized(struct weft_mpi_call *call, const struct weft_mpi_request *request)
{
    int code = request->callbacks->release(request->callbacks->state);
    WEFT_MPI_REQUIRE(call, code == MPI_SUCCESS, code, "the request's free callback failed");
    return code;
}

/* Concludes and retires a ready request, and returns its own error. */
static int retire(struct weft_mpi_call *call, struct batch *batch, int index, MPI_Status *status)
{
    struct weft_mpi_request *request = batch->requests[index];
    batch->requests[index] = NULL;
    request->listed = false;
    bool first_error = !call->error;
    weft_mpi_request_conclude(call, request, status);
    int code = request->status.MPI_ERROR;
    if (request->order.kind == WEFT_MPI_GENERALIZED) {
        int released = release_generalized(call, request);
        code = code ? code : released;
    }
    if (call->error && first_error) {
        batch->erring = weft_mpi_retain(request->order.comm);
    }
    if (request->persistent) {
        weft_mpi_request_deactivate(call->mpi, request);
    } else {
        weft_mpi_drop(call->mpi, request);
        batch->handles[index] = MPI_REQUEST_NULL;
    }
    return code;
}

static int count_ready(const struct batch *batch)
{
    int ready = 0;
    for (int i = 0; i < batch->count; i++) {
        ready += batch->requests[i] && weft_mpi_request_ready(batch->requests[i]);
    }
    return ready;
}

/* How many are ready: at least `wanted`, unless `blocking` is false. */
static int gather_ready(struct weft_mpi_call *call, const struct batch *batch, int wanted,
                        bool blocking)
{
    if (wanted < batch->active) {
        weft_mpi_delay(call, call->mpi->host->linger(call->mpi));
    }
    weft_mpi_poll(call);
    int ready = count_ready(batch);
    /* Scanning so many takes a nanosecond each, so that one call finds what arrives meanwhile. */
    if (batch->count >= MANY && ready < wanted) {
        weft_mpi_pass_time(call, (uint64_t)batch->count);
        ready = count_ready(batch);
    }
    for (bool again = true; again && ready < wanted; again = blocking) {
        (blocking ? weft_mpi_turn : weft_mpi_idle)(call);
        ready = count_ready(batch);
    }
    return ready;
}

/* The index of the ready request that `skipped` others come before. */
static int nth_ready(const struct batch *batch, uint32_t skipped)
{
    int index = 0;
    while (!batch->requests[index] || !weft_mpi_request_ready(batch->requests[index]) ||
           skipped-- > 0) {
        index++;
    }
    return index;
}

/* `flag` is NULL for a wait. */
static int complete_any(struct weft_mpi_call *call, int count, MPI_Request *requests, int *index,
                        int *flag, MPI_Status *status)
{
    (void)(WEFT_MPI_POINTER(call, index) && WEFT_MPI_POINTER(call, status));
    struct batch batch = {.count = 0};
    if (!open_batch(call, &batch, count, requests)) {
        return close_batch(call, &batch);
    }
    int ready = batch.active > 0 ? gather_ready(call, &batch, 1, !flag) : 0;
    *index = MPI_UNDEFINED;
    if (flag) {
        *flag = ready > 0 || batch.active == 0;
    }
    if (ready > 0) {
        *index = nth_ready(&batch,
                           weft_choice(call->mpi->system, WEFT_FREEDOM_REQUEST, (uint32_t)ready));
        retire(call, &batch, *index, status);
    } else if (batch.active == 0) {
        set_empty(status);
    }
    return close_batch(call, &batch);
}

WEFT_MPI_DEFINE(Waitany, int count, MPI_Request *requests, int *index, MPI_Status *status)
{
    WEFT_MPI_COMMUNICATION();
    return complete_any(call, count, requests, index, NULL, status);
}

WEFT_MPI_DEFINE(Testany, int count, MPI_Request *requests, int *index, int *flag,
                MPI_Status *status)
{
    WEFT_MPI_POLLING();
    (void)WEFT_MPI_POINTER(call, flag);
    return complete_any(call, count, requests, index, flag, status);
}

WEFT_MPI_DEFINE(Wait, MPI_Request *request, MPI_Status *status)
{
    WEFT_MPI_COMMUNICATION();
    (void)WEFT_MPI_POINTER(call, request);
    return complete_any(call, 1, request, &(int){0}, NULL, status);
}

WEFT_MPI_DEFINE(Test, MPI_Request *request, int *flag, MPI_Status *status)
{
    WEFT_MPI_POLLING();
    (void)(WEFT_MPI_POINTER(call, request) && WEFT_MPI_POINTER(call, flag));
    return complete_any(call, 1, request, &(int){0}, flag, status);
}

/* Retires one of several. MPI-3.1 section 3.7.5: each status then says how its request fared. */
static void retire_into(struct weft_mpi_call *call, struct batch *batch, int index,
                        MPI_Status *statuses, int slot)
{
    MPI_Status *status = statuses == MPI_STATUSES_IGNORE ? MPI_STATUS_IGNORE : &statuses[slot];
    int code = MPI_SUCCESS;
    if (batch->requests[index]) {
        code = retire(call, batch, index, status);
    } else {
        set_empty(status);
    }
    if (status != MPI_STATUS_IGNORE) {
        status->MPI_ERROR = code;
    }
    call->comm = batch->erring;
    if (call->error && !weft_mpi_errors_fatal(call)) {
        call->error = MPI_ERR_IN_STATUS;
    }
}

static int complete_all(struct weft_mpi_call *call, int count, MPI_Request *requests, int *flag,
                        MPI_Status *statuses)
{
    (void)WEFT_MPI_ARRAY(call, statuses, count);
    struct batch batch = {.count = 0};
    if (!open_batch(call, &batch, count, requests)) {
        return close_batch(call, &batch);
    }
    if (flag) {
        *flag =
            batch.active == 0 || gather_ready(call, &batch, batch.active, false) == batch.active;
    }
    for (int i = 0; i < count && (!flag || *flag); i++) {
        while (batch.requests[i] && !weft_mpi_request_ready(batch.requests[i])) {
            weft_mpi_turn(call);
        }
        retire_into(call, &batch, i, statuses, i);
        if (call->error && weft_mpi_errors_fatal(call)) {
            break;
        }
    }
    return close_batch(call, &batch);
}

WEFT_MPI_DEFINE(Waitall, int count, MPI_Request *requests, MPI_Status *statuses)
{
    WEFT_MPI_COMMUNICATION();
    return complete_all(call, count, requests, NULL, statuses);
}

WEFT_MPI_DEFINE(Testall, int count, MPI_Request *requests, int *flag, MPI_Status *statuses)
{
    WEFT_MPI_POLLING();
    (void)WEFT_MPI_POINTER(call, flag);
    return complete_all(call, count, requests, flag, statuses);
}

static int complete_some(struct weft_mpi_call *call, int count, MPI_Request *requests,
                         int *outcount, int *indices, MPI_Status *statuses, bool blocking)
{
    (void)(WEFT_MPI_POINTER(call, outcount) && WEFT_MPI_ARRAY(call, indices, count) &&
           WEFT_MPI_ARRAY(call, statuses, count));
    struct batch batch = {.count = 0};
    if (!open_batch(call, &batch, count, requests)) {
        return close_batch(call, &batch);
    }
    int ready = batch.active > 0 ? gather_ready(call, &batch, 1, blocking) : 0;
    *outcount = batch.active > 0 ? ready : MPI_UNDEFINED;
    /* The standard does not say in which order they are listed. */
    uint32_t skipped = weft_choice(call->mpi->system, WEFT_FREEDOM_REQUEST, (uint32_t)ready);
    int index = ready > 0 ? nth_ready(&batch, skipped) : 0;
    for (int slot = 0; slot < ready; index = (index + 1) % count) {
        if (batch.requests[index] && weft_mpi_request_ready(batch.requests[index])) {
            indices[slot] = index;
            retire_into(call, &batch, index, statuses, slot++);
        }
    }
    return close_batch(call, &batch);
}

WEFT_MPI_DEFINE(Waitsome, int incount, MPI_Request *requests, int *outcount, int *indices,
                MPI_Status *statuses)
{
    WEFT_MPI_COMMUNICATION();
    return complete_some(call, incount, requests, outcount, indices, statuses, true);
}

WEFT_MPI_DEFINE(Testsome, int incount, MPI_Request *requests, int *outcount, int *indices,
                MPI_Status *statuses)
{
    WEFT_MPI_POLLING();
    return complete_some(call, incount, requests, outcount, indices, statuses, false);
}

WEFT_MPI_DEFINE(Request_get_status, MPI_Request request, int *flag, MPI_Status *status)
{
    WEFT_MPI_POLLING();
    (void)(WEFT_MPI_POINTER(call, flag) && WEFT_MPI_POINTER(call, status));
    struct batch batch = {.count = 0};
    if (open_batch(call, &batch, 1, &request)) {
        *flag = batch.active == 0 || gather_ready(call, &batch, 1, false) > 0;
        if (batch.active == 0) {
            set_empty(status);
        } else if (*flag) {
            weft_mpi_request_conclude(call, batch.requests[0], status);
            batch.erring = weft_mpi_retain(batch.requests[0]->order.comm);
        }
    }
    return close_batch(call, &batch);
}

static void start(struct weft_mpi_call *call, const MPI_Request *request)
{
    struct weft_mpi_request *found = find(call, request);
    if (found) {
        WEFT_MPI_REQUIRE(call, found->persistent, MPI_ERR_REQUEST, "the request is not persistent");
        WEFT_MPI_REQUIRE(call, !found->active, MPI_ERR_REQUEST, "the request of %s is still active",
                         WEFT_MPI_WHERE(call->mpi, found->place));
        weft_mpi_request_start(call, found, NULL);
    }
}

WEFT_MPI_DEFINE(Start, MPI_Request *request)
{
    WEFT_MPI_COMMUNICATION();
    start(call, request);
    return weft_mpi_leave(call);
}

WEFT_MPI_DEFINE(Startall, int count, MPI_Request *requests)
{
    WEFT_MPI_COMMUNICATION();
    (void)(WEFT_MPI_NATURAL(call, MPI_ERR_COUNT, count) && WEFT_MPI_ARRAY(call, requests, count));
    for (int i = 0; i < count && !call->error; i++) {
        start(call, &requests[i]);
    }
    return weft_mpi_leave(call);
}

static struct weft_mpi_request *find_not_collective(struct weft_mpi_call *call,
                                                    const MPI_Request *request)
{
    struct weft_mpi_request *found = find(call, request);
    WEFT_MPI_REQUIRE(call, !found || found->order.kind != WEFT_MPI_COLLECTIVE, MPI_ERR_REQUEST,
                     "the request of a collective can only be waited for or tested");
    return call->error ? NULL : found;
}

WEFT_MPI_DEFINE(Cancel, MPI_Request *request)
{
    WEFT_MPI_COMMUNICATION();
    struct weft_mpi_request *found = find_not_collective(call, request);
    if (found && found->order.kind == WEFT_MPI_GENERALIZED) {
        int code = found->callbacks->cancel(found->callbacks->state, !found->pending);
        WEFT_MPI_REQUIRE(call, code == MPI_SUCCESS, code, "the request's cancel callback failed");
    } else if (found && found->transfer) {
        found->cancelling = true;
        weft_p2p_cancel(found->transfer);
    }
    return weft_mpi_leave(call);
}

/* Keeps a freed request for as long as something remains to be done when it completes. */
static void adopt(struct weft_mpi_call *call, struct weft_mpi_request *request)
{
    if (request->claimed) {
        weft_mpi_guard_end(call->mpi, request);
    }
    if (request->order.kind == WEFT_MPI_RECEIVE || request->staging || request->cancelling) {
        weft_mpi_retain(request);
        TAILQ_INSERT_TAIL(&call->mpi->orphans, request, orphan);
        weft_mpi_poll(call);
    }
}

WEFT_MPI_DEFINE(Request_free, MPI_Request *request)
{
    WEFT_MPI_CALL();
    struct weft_mpi_request *found = find_not_collective(call, request);
    if (!found) {
        return weft_mpi_leave(call);
    }
    *request = MPI_REQUEST_NULL;
    if (found->order.kind == WEFT_MPI_GENERALIZED && found->pending) {
        /* MPI_Grequest_complete still needs the handle, and frees it then. */
        found->active = false;
        return MPI_SUCCESS;
    }
    if (found->order.kind == WEFT_MPI_GENERALIZED) {
        release_generalized(call, found);
    } else if (found->transfer) {
        adopt(call, found);
    }
    weft_mpi_drop(call->mpi, found);
    return weft_mpi_leave(call);
}

WEFT_MPI_DEFINE(Grequest_start, MPI_Grequest_query_function *query_fn,
                MPI_Grequest_free_function *free_fn, MPI_Grequest_cancel_function *cancel_fn,
                void *extra_state, MPI_Request *request)
{
    WEFT_MPI_CALL();
    (void)(WEFT_MPI_POINTER(call, query_fn) && WEFT_MPI_POINTER(call, free_fn) &&
           WEFT_MPI_POINTER(call, cancel_fn) && WEFT_MPI_POINTER(call, request));
    struct weft_mpi_request *made =
        weft_mpi_request_create(call, &(struct weft_mpi_order){.kind = WEFT_MPI_GENERALIZED});
    struct weft_mpi_callbacks *callbacks = weft_mpi_alloc(call, sizeof *callbacks);
    if (callbacks) {
        *callbacks = (struct weft_mpi_callbacks){query_fn, free_fn, cancel_fn, extra_state};
        made->callbacks = callbacks;
        made->active = true;
        made->pending = true;
    }
    return weft_mpi_request_return(call, made, request);
}

WEFT_MPI_DEFINE(Grequest_complete, MPI_Request request)
{
    WEFT_MPI_CALL();
    struct weft_mpi_request *found = find(call, &request);
    WEFT_MPI_REQUIRE(call, !found || (found->order.kind == WEFT_MPI_GENERALIZED && found->pending),
                     MPI_ERR_REQUEST, "this is not a generalized request that is under way");
    if (!call->error) {
        found->pending = false;
        if (!found->active) {
            release_generalized(call, found);
            weft_mpi_drop(call->mpi, found);
        }
    }
    return weft_mpi_leave(call);
}
