/* Makes each process a client of the virtual device. */
#include <sys/eventfd.h>
#include <sys/uio.h>

#include "sim/hosts/process/parts.h"

/* After this many, a place is taken to spin, and its first empty poll pauses too. */
enum { PROVEN_SPINS = 4 };

static bool read_memory(void *process, uint64_t address, void *buffer, size_t length)
{
    return weft_process_read(process, address, buffer, length);
}

static bool write_memory(void *process, uint64_t address, const void *data, size_t length)
{
    return weft_process_write(process, address, data, length);
}

static bool is_mapped(void *opaque, uint64_t, uint64_t, bool writable)
{
    /* The thread has looked at its own pages: see port.c. */
    const struct weft_process *process = opaque;
    return process->registering >= (writable ? WEFT_RANGE_WRITABLE : WEFT_RANGE_READABLE);
}

static struct weft_device_channel *channel_of(const struct weft_process *process,
                                              int64_t descriptor)
{
    return descriptor >= 0 && (size_t)descriptor < process->channel_capacity &&
                   process->channels[descriptor].open
               ? &process->channels[descriptor]
               : NULL;
}

static void set_ready(void *process, int descriptor, bool ready)
{
    struct weft_device_channel *channel = channel_of(process, descriptor);
    if (!channel) {
        return;
    }
    channel->ready = ready;
    if (ready) {
        eventfd_write(channel->own, 1);
        weft_process_stir(process, true, NULL);
    } else {
        /* The process shares the descriptor's flags, and may have read it itself. */
        preadv2(channel->own, &(struct iovec){&(eventfd_t){0}, sizeof(eventfd_t)}, 1, -1,
                RWF_NOWAIT);
    }
}

static void wake(void *process, enum weft_wake)
{
    weft_process_stir(process, false, NULL);
}

static bool expects_listener(void *process, uint32_t node, uint64_t waited_ns)
{
    return weft_listener_expected(((struct weft_process *)process)->host, node, waited_ns);
}

static struct weft_client *client_of(struct weft_process *process)
{
    static const struct weft_client_ops ops = {
        .read = read_memory,
        .write = write_memory,
        .mapped = is_mapped,
        .set_ready = set_ready,
        .wake = wake,
        .listener_expected = expects_listener,
    };
    if (!process->client) {
        process->client = weft_client_create(process->host->world->devices,
                                             process->inhabitant.actor, &ops, process);
    }
    return process->client;
}

static void close_channel(struct weft_device_channel *channel)
{
    if (channel && channel->open) {
        close(channel->own);
        channel->open = false;
    }
}

void weft_process_leave_device(struct weft_process *process, bool tidy)
{
    char *leaks = process->client && tidy ? weft_client_leaks(process->client) : NULL;
    if (leaks) {
        weft_verdict_note(process->host->engine, "%s on n%u leaked %s", process->name,
                          process->node, leaks);
        free(leaks);
    }
    if (process->client) {
        weft_client_destroy(process->client);
        process->client = NULL;
    }
    for (size_t i = 0; i < process->channel_capacity; i++) {
        close_channel(&process->channels[i]);
    }
    free(process->channels);
    process->channels = NULL;
    process->channel_capacity = 0;
}

static enum weft_call_op op_of(const struct weft_thread *thread)
{
    uint16_t op = thread->channel->call.op;
    return op < WEFT_CALL_COUNT ? op : WEFT_CALL_REFUSE;
}

const char *weft_device_request_name(const struct weft_thread *thread)
{
    return weft_call_names[op_of(thread)];
}

enum weft_request_timing weft_device_request_timing(const struct weft_thread *thread,
                                                    uint64_t *cost_ns)
{
    if (weft_call_traits[op_of(thread)] & WEFT_CALL_SLOW) {
        *cost_ns = WEFT_CALL_SLOW_NS;
    }
    int64_t pace = thread->channel->args[WEFT_DEVICE_PACE];
    return pace == WEFT_PACE_REPEAT          ? WEFT_AFTER_DEBT
           : thread->channel->call.continued ? WEFT_AT_ONCE
           : pace == WEFT_PACE_QUICK         ? WEFT_UNLESS_STALLED
                                             : WEFT_AFTER_STALL;
}

bool weft_device_request_is_quick(const struct weft_thread *thread)
{
    return thread->channel->request == WEFT_ASK_DEVICE &&
           thread->channel->args[WEFT_DEVICE_PACE] == WEFT_PACE_QUICK;
}

bool weft_device_reply_pauses(const struct weft_chain *chain, const struct weft_call *reply)
{
    return weft_call_is_empty_poll(reply) && chain && chain->spins >= PROVEN_SPINS;
}

/* Whether the adapter or a peer may act on the process's memory as soon as it has been made. */
static bool exposes_memory(enum weft_call_op op)
{
    return op == WEFT_CALL_POLL_CQ || op == WEFT_CALL_POST_SEND || op == WEFT_CALL_POST_RECV ||
           op == WEFT_CALL_POST_SRQ_RECV || op == WEFT_CALL_MODIFY_QP ||
           op == WEFT_CALL_CM_CONNECT || op == WEFT_CALL_CM_ACCEPT || op == WEFT_CALL_CM_ESTABLISH;
}

bool weft_device_reply_lingers(const struct weft_thread *thread, const struct weft_call *reply)
{
    /* Another thread can see the effect of any call. */
    return !reply->error && !weft_call_is_empty_poll(reply) &&
           (exposes_memory(reply->op) || thread->process->shared->threads > 1);
}

/* Setting up and posting are work; asking and looking are not. */
static bool is_work(enum weft_call_op op)
{
    const char *name = weft_call_names[op];
    return op == WEFT_CALL_POST_RECV || op == WEFT_CALL_POST_SRQ_RECV ||
           op == WEFT_CALL_CREATE_AH || op == WEFT_CALL_DESTROY_AH ||
           ((weft_call_traits[op] & WEFT_CALL_SLOW) && op != WEFT_CALL_GET_DEVICE_LIST &&
            !strstr(name, "query"));
}

static void learn_from(struct weft_thread *thread, bool repeat)
{
    struct weft_chain *vain = thread->vain_chain;
    if (vain) {
        vain->spins = repeat && vain == thread->chain ? vain->spins + 1 : 0;
    }
    thread->vain_chain = NULL;
}

static bool answer_device(struct weft_thread *thread, int64_t *args)
{
    struct weft_process *process = thread->process;
    struct weft_call *call = &thread->channel->call;
    enum weft_call_op op = op_of(thread);
    bool repeat = args[WEFT_DEVICE_PACE] == WEFT_PACE_REPEAT;
    if (thread->waking) {
        memcpy(call, thread->poll, sizeof thread->poll);
        call->continued = true;
    } else {
        memcpy(thread->poll, call, sizeof thread->poll);
        learn_from(thread, repeat);
    }
    process->registering = (enum weft_range)args[WEFT_DEVICE_RANGE];
    weft_client_set_lead(client_of(process), thread->channel->debt_ns);
    weft_client_call(process->client, thread->actor, call);
    weft_forecast_note_reply(thread);
    if (!weft_call_is_empty_poll(call)) {
        thread->may_linger = weft_device_reply_lingers(thread, call);
        if (!call->error && is_work(op)) {
            weft_verdict_progress(process->host->engine);
        }
        return weft_thread_reply(thread, 0);
    }
    bool spins = repeat || weft_device_reply_pauses(thread->chain, call);
    if (spins && !thread->waking && !thread->channel->stirred) {
        return weft_thread_block(thread, WEFT_WAIT_POLLING,
                                 (int64_t)process->host->engine->now_ns +
                                     args[WEFT_DEVICE_PAUSE_NS]);
    }
    /* After a stir it no longer knows a repeat when it makes one. */
    thread->vain_chain = repeat || thread->channel->stirred ? NULL : thread->chain;
    return weft_thread_reply(thread, thread->waking != WEFT_NOT_WOKEN);
}

WEFT_ANSWERS(DEVICE, WEFT_AFTER_STALL, answer_device);

static bool answer_channel_open(struct weft_thread *thread, int64_t *)
{
    int own = eventfd(0, EFD_CLOEXEC);
    thread->process->host->offered_channel = own;
    return own < 0 ? weft_thread_reply(thread, -ENFILE) : weft_thread_reply_descriptor(thread, own);
}

WEFT_ANSWERS(CHANNEL_OPEN, WEFT_AT_ONCE, answer_channel_open);

static bool answer_channel_name(struct weft_thread *thread, int64_t *args)
{
    struct weft_process *process = thread->process;
    struct weft_device_channel offered = {.own = process->host->offered_channel};
    offered.open = offered.own >= 0;
    process->host->offered_channel = -1;
    if (args[0] < 0 || args[0] > INT_MAX) {
        close_channel(&offered);
    } else {
        WEFT_RESERVE(process->channels, process->channel_capacity, (size_t)args[0] + 1);
        close_channel(&process->channels[args[0]]);
        process->channels[args[0]] = offered;
    }
    return weft_thread_reply(thread, 0);
}

WEFT_ANSWERS(CHANNEL_NAME, WEFT_AT_ONCE, answer_channel_name);

static bool answer_channel_await(struct weft_thread *thread, int64_t *args)
{
    const struct weft_device_channel *channel = channel_of(thread->process, args[0]);
    if (thread->waking == WEFT_WOKEN_BY_SIGNAL) {
        return weft_thread_reply(thread, WEFT_RESTART);
    }
    /* A duplicate's number is unknown, so its thread must look whenever it is stirred. */
    if (channel ? channel->ready : thread->waking || thread->disturbed) {
        return weft_thread_reply(thread, 0);
    }
    return weft_thread_block(thread, WEFT_WAIT_IO, WEFT_NO_DEADLINE);
}

WEFT_ANSWERS(CHANNEL_AWAIT, WEFT_AFTER_DEBT, answer_channel_await);

static bool answer_channel_close(struct weft_thread *thread, int64_t *args)
{
    close_channel(channel_of(thread->process, args[0]));
    return weft_thread_reply(thread, 0);
}

WEFT_ANSWERS(CHANNEL_CLOSE, WEFT_AT_ONCE, answer_channel_close);
