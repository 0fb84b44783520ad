/* The calls that send, receive and probe. */
#include <limits.h>

#include "core/mpi/guard.h"

static struct weft_mpi_order order_send(struct weft_mpi_call *call, const void *buffer, int count,
                                        MPI_Datatype datatype, int dest, int tag, MPI_Comm handle,
                                        enum weft_send_mode mode)
{
    struct weft_mpi_comm *comm = weft_mpi_comm(call, handle);
    struct weft_mpi_data data = weft_mpi_data(call, buffer, count, datatype);
    if (dest != MPI_PROC_NULL) {
        weft_mpi_check_rank(call, comm, MPI_ERR_RANK, "destination", dest);
    }
    weft_mpi_check_tag(call, tag);
    return (struct weft_mpi_order){WEFT_MPI_SEND, mode, comm, dest, tag, data};
}

static struct weft_mpi_order order_receive(struct weft_mpi_call *call, void *buffer, int count,
                                           MPI_Datatype datatype, int source, int tag,
                                           MPI_Comm handle)
{
    struct weft_mpi_comm *comm = weft_mpi_comm(call, handle);
    struct weft_mpi_data data = weft_mpi_data(call, buffer, count, datatype);
    if (source != MPI_PROC_NULL && source != MPI_ANY_SOURCE) {
        weft_mpi_check_rank(call, comm, MPI_ERR_RANK, "source", source);
    }
    if (tag != MPI_ANY_TAG) {
        weft_mpi_check_tag(call, tag);
    }
    return (struct weft_mpi_order){WEFT_MPI_RECEIVE, WEFT_SEND_STANDARD, comm, source, tag, data};
}

/* The request of a blocking call. Only the fields that an inactive one is read for are set. */
static void prepare(struct weft_mpi_call *call, struct weft_mpi_request *request)
{
    request->object.class = NULL;
    request->place = call->place;
    request->persistent = request->active = request->pending = request->concluded = false;
    request->cancelling = request->claimed = request->shared = false;
    request->watch = WEFT_MPI_UNWATCHED;
    request->transfer = NULL;
    request->staging = NULL;
}

static void finish(struct weft_mpi_call *call, struct weft_mpi_request *request, MPI_Status *status)
{
    if (request->active) {
        weft_mpi_request_await(call, request);
        weft_mpi_request_conclude(call, request, status);
        weft_mpi_request_deactivate(call->mpi, request);
    }
}

static int perform(struct weft_mpi_call *call, struct weft_mpi_request *request, MPI_Status *status)
{
    prepare(call, request);
    weft_mpi_request_start(call, request, NULL);
    finish(call, request, status);
    return weft_mpi_leave(call);
}

static int issue(struct weft_mpi_call *call, struct weft_mpi_order order, bool persistent,
                 MPI_Request *request)
{
    (void)WEFT_MPI_POINTER(call, request);
    struct weft_mpi_request *made = weft_mpi_request_create(call, &order);
    if (made && persistent) {
        made->persistent = true;
    } else if (made) {
        weft_mpi_request_start(call, made, NULL);
    }
    return weft_mpi_request_return(call, made, request);
}

#define SEND_PARAMETERS                                                                            \
    const void *buf, int count, MPI_Datatype type, int dest, int tag, MPI_Comm comm
#define ORDER_SEND(mode) order_send(call, buf, count, type, dest, tag, comm, WEFT_SEND_##mode)
#define DEFINE_SENDS(blocking, immediate, mode)                                                    \
    WEFT_MPI_DEFINE(blocking, SEND_PARAMETERS)                                                     \
    {                                                                                              \
        WEFT_MPI_COMMUNICATION();                                                                  \
        struct weft_mpi_request request;                                                           \
        request.order = ORDER_SEND(mode);                                                          \
        return perform(call, &request, MPI_STATUS_IGNORE);                                         \
    }                                                                                              \
    WEFT_MPI_DEFINE(immediate, SEND_PARAMETERS, MPI_Request *request)                              \
    {                                                                                              \
        WEFT_MPI_COMMUNICATION();                                                                  \
        return issue(call, ORDER_SEND(mode), false, request);                                      \
    }                                                                                              \
    WEFT_MPI_DEFINE(blocking##_init, SEND_PARAMETERS, MPI_Request *request)                        \
    {                                                                                              \
        WEFT_MPI_CALL();                                                                           \
        return issue(call, ORDER_SEND(mode), true, request);                                       \
    }

DEFINE_SENDS(Send, Isend, STANDARD)
DEFINE_SENDS(Ssend, Issend, SYNCHRONOUS)
DEFINE_SENDS(Rsend, Irsend, READY)
DEFINE_SENDS(Bsend, Ibsend, BUFFERED)

WEFT_MPI_DEFINE(Recv, void *buf, int count, MPI_Datatype datatype, int source, int tag,
                MPI_Comm comm, MPI_Status *status)
{
    WEFT_MPI_COMMUNICATION();
    struct weft_mpi_request request;
    request.order = order_receive(call, buf, count, datatype, source, tag, comm);
    (void)WEFT_MPI_POINTER(call, status);
    return perform(call, &request, status);
}

WEFT_MPI_DEFINE(Irecv, void *buf, int count, MPI_Datatype datatype, int source, int tag,
                MPI_Comm comm, MPI_Request *request)
{
    WEFT_MPI_COMMUNICATION();
    return issue(call, order_receive(call, buf, count, datatype, source, tag, comm), false,
                 request);
}

WEFT_MPI_DEFINE(Recv_init, void *buf, int count, MPI_Datatype datatype, int source, int tag,
                MPI_Comm comm, MPI_Request *request)
{
    WEFT_MPI_CALL();
    return issue(call, order_receive(call, buf, count, datatype, source, tag, comm), true, request);
}

/* With `replacing`, the two share a buffer, so the message that arrives is kept aside at first. */
static int exchange(struct weft_mpi_call *call, struct weft_mpi_order out, struct weft_mpi_order in,
                    bool replacing, MPI_Status *status)
{
    struct weft_mpi_request send = {.order = out, .place = call->place};
    struct weft_mpi_request receive = {.order = in, .place = call->place};
    (void)WEFT_MPI_POINTER(call, status);
    if (replacing) {
        receive.staging = weft_mpi_alloc(call, weft_mpi_data_bytes(&in.data));
    } else if (out.peer != MPI_PROC_NULL && in.peer != MPI_PROC_NULL) {
        weft_mpi_guard_apart(call, &out.data, &in.data);
    }
    weft_mpi_request_start(call, &receive, NULL);
    weft_mpi_request_start(call, &send, NULL);
    finish(call, &send, MPI_STATUS_IGNORE);
    if (call->error && receive.transfer) {
        weft_p2p_cancel(receive.transfer);
    }
    finish(call, &receive, status);
    return weft_mpi_leave(call);
}

WEFT_MPI_DEFINE(Sendrecv, const void *buf, int count, MPI_Datatype type, int dest, int tag,
                void *recvbuf, int recvcount, MPI_Datatype recvtype, int source, int recvtag,
                MPI_Comm comm, MPI_Status *status)
{
    WEFT_MPI_COMMUNICATION();
    struct weft_mpi_order out = ORDER_SEND(STANDARD);
    return exchange(call, out,
                    order_receive(call, recvbuf, recvcount, recvtype, source, recvtag, comm), false,
                    status);
}

WEFT_MPI_DEFINE(Sendrecv_replace, void *buf, int count, MPI_Datatype type, int dest, int tag,
                int source, int recvtag, MPI_Comm comm, MPI_Status *status)
{
    WEFT_MPI_COMMUNICATION();
    struct weft_mpi_order out = ORDER_SEND(STANDARD);
    return exchange(call, out, order_receive(call, buf, count, type, source, recvtag, comm), true,
                    status);
}

/* What a matched probe took out of matching. */
struct message {
    struct weft_mpi_object object;
    struct weft_mpi_comm *comm;
    struct weft_message *claimed;
};

static void clear_message(struct weft_mpi *mpi, struct weft_mpi_object *object)
{
    weft_mpi_release(mpi, ((struct message *)object)->comm);
}

static const struct weft_mpi_class message_class = {"message", "MPI_MESSAGE_NULL", MPI_ERR_REQUEST,
                                                    clear_message};

/* Whether a message was found. Without `blocking`, it looks twice, and lets time pass between. */
static bool look(struct weft_mpi_call *call, struct weft_mpi_order order, bool blocking,
                 struct weft_message **claimed, MPI_Status *status)
{
    struct weft_mpi_request waiting = {
        .order = order, .place = call->place, .active = true, .pending = true};
    waiting.order.kind = WEFT_MPI_PROBE;
    struct weft_mpi_request *awaited = &waiting;
    call->awaited = &awaited;
    call->awaited_count = 1;
    int base = order.comm->peers.base;
    struct weft_transfer wanted = {.communicator = order.comm->communicator,
                                   .rank = order.peer == MPI_ANY_SOURCE ? WEFT_ANY_SOURCE
                                                                        : base + order.peer,
                                   .tag = order.tag};
    struct weft_p2p_status found;
    if (order.peer == MPI_ANY_SOURCE) {
        weft_mpi_delay(call, call->mpi->host->linger(call->mpi));
    }
    weft_mpi_poll(call);
    enum weft_status result = weft_p2p_iprobe(&wanted, &found, claimed);
    for (bool again = true; again && result == WEFT_ERR_AGAIN; again = blocking) {
        (blocking ? weft_mpi_turn : weft_mpi_idle)(call);
        result = weft_p2p_iprobe(&wanted, &found, claimed);
    }
    call->awaited = NULL;
    call->awaited_count = 0;
    if (result == WEFT_OK) {
        weft_mpi_status_copy(status, &(MPI_Status){.MPI_SOURCE = found.source - base,
                                                   .MPI_TAG = found.tag,
                                                   .weft_bytes = (MPI_Count)found.length});
    } else if (result != WEFT_ERR_AGAIN) {
        weft_mpi_error_status(call, result);
    }
    return result == WEFT_OK;
}

/* `flag` is NULL for a blocking probe, and `message` for one that does not match. */
static void probe(struct weft_mpi_call *call, struct weft_mpi_order order, int *flag,
                  MPI_Message *message, MPI_Status *status)
{
    bool found = true;
    MPI_Message handle = MPI_MESSAGE_NO_PROC;
    if (order.peer == MPI_PROC_NULL) {
        weft_mpi_status_copy(status,
                             &(MPI_Status){.MPI_SOURCE = MPI_PROC_NULL, .MPI_TAG = MPI_ANY_TAG});
    } else if (!message) {
        found = look(call, order, !flag, NULL, status);
    } else {
        struct message *made = weft_mpi_object_create(call, &message_class, sizeof *made);
        found = made && look(call, order, !flag, &made->claimed, status);
        handle = found ? made->object.handle : MPI_MESSAGE_NULL;
        if (found) {
            made->comm = weft_mpi_retain(order.comm);
        } else {
            weft_mpi_drop(call->mpi, made);
        }
    }
    if (message) {
        *message = handle;
    }
    if (flag) {
        *flag = found;
    }
}

#define DEFINE_PROBE(name, start, flag, message, valid, ...)                                       \
    WEFT_MPI_DEFINE(name, int source, int tag, MPI_Comm comm, __VA_ARGS__)                         \
    {                                                                                              \
        start();                                                                                   \
        struct weft_mpi_order order = order_receive(call, NULL, 0, MPI_BYTE, source, tag, comm);   \
        if (WEFT_MPI_POINTER(call, status) && (valid)) {                                           \
            probe(call, order, flag, message, status);                                             \
        }                                                                                          \
        return weft_mpi_leave(call);                                                               \
    }

DEFINE_PROBE(Probe, WEFT_MPI_COMMUNICATION, NULL, NULL, true, MPI_Status *status)
DEFINE_PROBE(Iprobe, WEFT_MPI_POLLING, flag, NULL, WEFT_MPI_POINTER(call, flag), int *flag,
             MPI_Status *status)
DEFINE_PROBE(Mprobe, WEFT_MPI_COMMUNICATION, NULL, message, WEFT_MPI_POINTER(call, message),
             MPI_Message *message, MPI_Status *status)
DEFINE_PROBE(Improbe, WEFT_MPI_POLLING, flag, message,
             WEFT_MPI_POINTER(call, flag) && WEFT_MPI_POINTER(call, message), int *flag,
             MPI_Message *message, MPI_Status *status)

/* A started request for the message, which is then used up; or NULL and an error. */
static struct weft_mpi_request *receive_matched(struct weft_mpi_call *call, void *buffer, int count,
                                                MPI_Datatype datatype, MPI_Message *message)
{
    if (!WEFT_MPI_POINTER(call, message)) {
        return NULL;
    }
    const struct message *found = *message == MPI_MESSAGE_NO_PROC
                                      ? NULL
                                      : weft_mpi_object_find(call, &message_class, *message);
    call->comm = found ? found->comm : call->mpi->world;
    struct weft_mpi_order order = {.kind = WEFT_MPI_RECEIVE,
                                   .comm = call->comm,
                                   .peer = found ? MPI_ANY_SOURCE : MPI_PROC_NULL,
                                   .tag = MPI_ANY_TAG,
                                   .data = weft_mpi_data(call, buffer, count, datatype)};
    struct weft_mpi_request *request = weft_mpi_request_create(call, &order);
    weft_mpi_request_start(call, request, found ? found->claimed : NULL);
    if (!call->error) {
        weft_mpi_drop(call->mpi, found);
        *message = MPI_MESSAGE_NULL;
    }
    return request;
}

WEFT_MPI_DEFINE(Mrecv, void *buf, int count, MPI_Datatype datatype, MPI_Message *message,
                MPI_Status *status)
{
    WEFT_MPI_COMMUNICATION();
    (void)WEFT_MPI_POINTER(call, status);
    struct weft_mpi_request *request = receive_matched(call, buf, count, datatype, message);
    if (request) {
        finish(call, request, status);
    }
    /* The request may hold the last reference to the communicator, whose handler is needed. */
    int code = weft_mpi_leave(call);
    weft_mpi_drop(call->mpi, request);
    return code;
}

WEFT_MPI_DEFINE(Imrecv, void *buf, int count, MPI_Datatype datatype, MPI_Message *message,
                MPI_Request *request)
{
    WEFT_MPI_COMMUNICATION();
    (void)WEFT_MPI_POINTER(call, request);
    return weft_mpi_request_return(call, receive_matched(call, buf, count, datatype, message),
                                   request);
}

WEFT_MPI_DEFINE(Buffer_attach, void *buffer, int size)
{
    WEFT_MPI_CALL();
    (void)WEFT_MPI_NATURAL(call, MPI_ERR_BUFFER, size);
    WEFT_MPI_REQUIRE(call, buffer || size == 0, MPI_ERR_BUFFER, "the buffer is NULL");
    if (!call->error && size > 0) {
        WEFT_MPI_REQUIRE(call, weft_p2p_attach(call->mpi->p2p, buffer, (size_t)size) == WEFT_OK,
                         MPI_ERR_BUFFER, "a buffer is attached already");
    }
    return weft_mpi_leave(call);
}

WEFT_MPI_DEFINE(Buffer_detach, void *buffer_addr, int *size)
{
    WEFT_MPI_COMMUNICATION();
    if (WEFT_MPI_POINTER(call, buffer_addr) && WEFT_MPI_POINTER(call, size)) {
        void *space = NULL;
        size_t length = 0;
        while (weft_p2p_try_detach(call->mpi->p2p, &space, &length) == WEFT_ERR_BUSY) {
            weft_mpi_turn(call);
        }
        *(void **)buffer_addr = space;
        *size = (int)length;
    }
    return weft_mpi_leave(call);
}
