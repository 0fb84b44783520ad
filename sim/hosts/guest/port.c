/* Carries the replacement libibverbs' calls to the device. */
#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sys/mman.h>

#include "sim/hosts/guest/guest.h"
#include "sim/verbs/port.h"

bool guest_uses_device;

enum { PAGE_BYTES = 4096, MOST_PROBES = 64, MOST_DEBT_NS = 1000 };

/*
 * An adapter pins every page, which would cost gigabytes that a test never touches. So the range
 * must be mapped throughout, and its protection is tried on a sample of its pages.
 */
static enum weft_range examine(uint64_t address, uint64_t length)
{
    uint64_t first = address / PAGE_BYTES;
    uint64_t last = (address + length - 1) / PAGE_BYTES;
    if (length == 0) {
        return WEFT_RANGE_WRITABLE;
    }
    if (address + length < address ||
        REAL(msync, first * PAGE_BYTES, (last - first + 1) * PAGE_BYTES, MS_ASYNC) < 0) {
        return WEFT_RANGE_UNMAPPED;
    }
    enum weft_range range = WEFT_RANGE_WRITABLE;
    uint64_t stride = 1 + (last - first) / MOST_PROBES;
    for (uint64_t page = first; page < last + stride; page += stride) {
        /* The kernel adds zero to a word, or compares it, and says if it may not. */
        uint32_t *word = (uint32_t *)(WEFT_MIN(page, last) * PAGE_BYTES);
        if (REAL(futex, word, FUTEX_WAKE_OP_PRIVATE, 0, 0, word,
                 FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, 0)) != -EFAULT) {
            continue;
        }
        if (REAL(futex, word, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0, word, 0) == -EFAULT) {
            return WEFT_RANGE_UNMAPPED;
        }
        range = WEFT_RANGE_READABLE;
    }
    return range;
}

/* These only look at or add to one of the caller's own queues. */
static bool is_quick(const struct weft_call *call)
{
    const struct weft_recv_request *receive = (const void *)call->body;
    const struct weft_send_request *send = (const void *)call->body;
    bool small = call->bytes <= WEFT_CALL_HEADER_BYTES + WEFT_FORECAST_BODY_BYTES;
    switch (call->op) {
    case WEFT_CALL_POLL_CQ:
    case WEFT_CALL_REQ_NOTIFY_CQ:
    case WEFT_CALL_GET_CQ_EVENT:
        return true;
    case WEFT_CALL_POST_RECV:
    case WEFT_CALL_POST_SRQ_RECV:
        return small && receive->sge_count <= WEFT_MAX_SGE;
    case WEFT_CALL_POST_SEND:
        return small && call->count == 1 && call->batch <= 1 && !call->continued &&
               send->opcode <= IBV_WR_ATOMIC_FETCH_AND_ADD;
    default:
        return false;
    }
}

static bool take_from_forecast(struct weft_call *call)
{
    struct weft_mailbox *channel = guest_self.channel;
    struct weft_forecast *forecast = &channel->forecast;
    if (forecast->used >= forecast->count || (channel->touched & ~WEFT_TOUCHED_MEMORY)) {
        return false;
    }
    struct weft_forecast_call *expected = &forecast->calls[forecast->used];
    struct weft_call_shape shape = weft_call_shape_of(call);
    if (expected->chain != channel->chain || memcmp(&expected->shape, &shape, sizeof shape) != 0) {
        return false;
    }
    uint8_t reply[sizeof expected->bytes];
    guest_spin_suspend();
    memcpy(reply, expected->bytes, sizeof reply);
    memcpy(expected->bytes, call, call->bytes);
    memcpy(call, reply, sizeof reply);
    expected->debt_ns = (uint32_t)channel->debt_ns;
    forecast->used++;
    channel->chain = 0;
    guest_spin_resume();
    return true;
}

/* Returns whether the thread paused. */
static bool carry(struct weft_call *call, uint64_t pause_ns, bool repeat)
{
    struct weft_mailbox *channel = guest_self.channel;
    enum weft_pace pace = repeat ? WEFT_PACE_REPEAT : WEFT_PACE_USUAL;
    guest_locate();
    if (!repeat && channel->debt_ns < MOST_DEBT_NS && is_quick(call)) {
        pace = WEFT_PACE_QUICK;
        channel->debt_ns += call->continued ? 0 : WEFT_CALL_NS;
        if (take_from_forecast(call)) {
            return false;
        }
    }
    memcpy(&channel->call, call, call->bytes);
    bool registers = call->op == WEFT_CALL_REG_MR || call->op == WEFT_CALL_REREG_MR;
    bool paused = GUEST_ASK(DEVICE, pause_ns, pace,
                            registers ? examine(call->mr.address, call->mr.length) : 0);
    memcpy(call, &channel->call, channel->call.bytes);
    return paused;
}

static void call_device(struct weft_verbs_port *, struct weft_call *call, struct weft_caller)
{
    /* On hardware these are reads. */
    if (call->op == WEFT_CALL_GET_CQ_EVENT || call->op == WEFT_CALL_GET_ASYNC_EVENT ||
        call->op == WEFT_CALL_CM_GET_EVENT) {
        pthread_testcancel();
    }
    bool polls = call->op == WEFT_CALL_POLL_CQ;
    uint32_t identity = guest_poll_identity(0, call->handle);
    bool repeat = polls && guest_poll_repeats(identity);
    if (repeat && guest_poll_prepaid(GUEST_CHEAP)) {
        call->count = 0;
        call->error = 0;
        call->bytes = WEFT_CALL_HEADER_BYTES;
        return;
    }
    GUEST_ENTER("");
    uint64_t pause_ns = guest_poll_pause_ns(true);
    bool paused = carry(call, pause_ns, repeat);
    if (weft_call_is_empty_poll(call)) {
        guest_poll_missed(identity, paused ? pause_ns : 0);
    } else {
        guest_busy();
    }
    guest_deliver_signals(NULL);
}

static int open_descriptor(struct weft_verbs_port *)
{
    long descriptor = guest_receive_descriptor(GUEST_ASK(CHANNEL_OPEN, 0), true, false);
    GUEST_ASK(CHANNEL_NAME, descriptor);
    return (int)descriptor;
}

static void close_descriptor(struct weft_verbs_port *, int descriptor)
{
    GUEST_ASK(CHANNEL_CLOSE, descriptor);
    REAL(close, descriptor);
}

static int await_descriptor(struct weft_verbs_port *, int descriptor, enum weft_call_op op)
{
    /* On hardware this is a read, and so a point at which the thread can be cancelled. */
    int cancellation;
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, &cancellation); // NOLINT(cert-pos47-c)
    long result;
    do {
        GUEST_ENTER(weft_call_names[op]);
        long flags = REAL(fcntl, descriptor, F_GETFL);
        if (flags < 0) {
            result = flags;
        } else if (flags & O_NONBLOCK) {
            result = -EAGAIN;
            guest_idle(guest_poll_identity(SYS_read, descriptor), GUEST_TRAPPED);
        } else {
            result = GUEST_ASK_HERE(CHANNEL_AWAIT, descriptor);
        }
        if (result == WEFT_RESTART && !guest_signal_restarts()) {
            result = -EINTR;
        }
        guest_deliver_signals(NULL);
    } while (result == WEFT_RESTART);
    pthread_setcanceltype(cancellation, NULL);
    return (int)-result;
}

GUEST_EXPORT struct weft_verbs_port *weft_verbs_current_port(void)
{
    static const struct weft_verbs_port_ops ops = {
        .call = call_device,
        .open_descriptor = open_descriptor,
        .close_descriptor = close_descriptor,
        .await_descriptor = await_descriptor,
    };
    static struct weft_verbs_port port = {.ops = &ops};
    guest_uses_device = true;
    return guest_self.channel ? &port : NULL;
}
