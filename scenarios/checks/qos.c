/*
 * Checks channels: every send completes once; on an acknowledged channel, messages arrive once and
 * in order, success implies receipt, and the window and the retry limit hold.
 */
#include "scenarios/checks/qos.h"

#include <inttypes.h>
#include <string.h>

#include "core/base/random.h"
#include "core/qos/attributes.h"
#include "core/qos/events.h"
#include "scenarios/checks/checker.h"

/* More than any window, and a divisor of 2^32. */
enum { RESEND_SLOTS = 128 };

struct channel_key {
    uint64_t job;
    int64_t opener;
    int64_t number;
};

struct sent {
    int64_t tag;
    int64_t length;
};

struct channel {
    struct channel_key key;
    int64_t window;
    int64_t limit;
    uint64_t sends;
    uint64_t completions;
    uint64_t deliveries;
    struct sent *undelivered; /* The first is message number `forgotten`. */
    uint64_t forgotten;
    uint32_t capacity;
    bool acknowledged;
    bool numbered;
    bool open;
    uint32_t newest;
    uint32_t cumulative;
    uint32_t *resends; /* By sequence number; NULL until the first. */
    struct weft_heap *heap;
    struct channel *next; /* With the same place in the map. */
};

struct checker {
    struct weft_heap *heap;
    struct weft_map channels;
};

WEFT_PRINTF(3, 4)
static void breach(struct weft_actor *actor, const struct weft_event *event, const char *format,
                   ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *what = weft_string_vformat(format, arguments);
    va_end(arguments);
    weft_verdict_fail(actor->engine, WEFT_FAILURE_INVARIANT, "channel %" PRId64 " of %s %s",
                      event->values[1], weft_name_format(weft_name_from_key(event->values[0])).text,
                      what);
    free(what);
}

static struct channel_key key_of(const struct weft_event *event)
{
    return (struct channel_key){*(const uint64_t *)event->detail, event->values[0],
                                event->values[1]};
}

/* Numbers that differ in their generation alone share a place, and so reuse one record. */
static uint64_t place_of(struct channel_key key)
{
    return weft_mix(weft_mix(key.job, (uint64_t)key.opener), (uint32_t)key.number);
}

static struct channel *vacant_record(struct checker *checker, struct weft_heap *heap,
                                     uint64_t place)
{
    struct channel *channel = weft_map_find(&checker->channels, place);
    if (!channel) {
        channel = WEFT_HEAP_NEW(heap, struct channel);
        weft_heap_map_add(checker->heap, &checker->channels, place, channel);
    }
    for (; channel->open; channel = channel->next) {
        channel->next = channel->next ? channel->next : WEFT_HEAP_NEW(heap, struct channel);
    }
    return channel;
}

static void opened(void *context, struct weft_actor *actor, const struct weft_event *event)
{
    struct channel *channel = vacant_record(context, actor->heap->cold, place_of(key_of(event)));
    *channel = (struct channel){.key = key_of(event),
                                .acknowledged = event->values[3] == WEFT_QOS_ACK,
                                .window = event->values[4],
                                .limit = event->values[5],
                                .open = true,
                                .heap = actor->heap->cold,
                                .next = channel->next};
}

static void sent(struct channel *channel, const struct weft_event *event)
{
    if (channel->acknowledged) {
        size_t delivered = channel->deliveries - channel->forgotten;
        size_t waiting = channel->sends - channel->deliveries;
        if (delivered > waiting) {
            memmove(channel->undelivered, channel->undelivered + delivered,
                    waiting * sizeof *channel->undelivered);
            channel->forgotten = channel->deliveries;
        }
        size_t place = channel->sends - channel->forgotten;
        WEFT_HEAP_RESERVE(channel->heap, channel->undelivered, channel->capacity, place + 1);
        channel->undelivered[place] = (struct sent){event->values[2], event->values[3]};
    }
    channel->sends++;
}

static void delivered(struct channel *channel, struct weft_actor *actor,
                      const struct weft_event *event)
{
    if (!channel->acknowledged) {
        return;
    }
    if (channel->deliveries == channel->sends) {
        breach(actor, event, "delivered more than the %" PRIu64 " messages sent", channel->sends);
        return;
    }
    struct sent due = channel->undelivered[channel->deliveries++ - channel->forgotten];
    if (due.tag != event->values[2] || due.length != event->values[3]) {
        breach(actor, event,
               "delivered tag %" PRId64 " with %" PRId64 " bytes, when tag %" PRId64
               " with %" PRId64 " was next",
               event->values[2], event->values[3], due.tag, due.length);
    }
}

static void transmitted(struct channel *channel, struct weft_actor *actor,
                        const struct weft_event *event)
{
    uint32_t sequence = (uint32_t)event->values[2];
    if (!channel->numbered) {
        channel->numbered = true;
        channel->newest = channel->cumulative = sequence - 1;
    }
    if (sequence != ++channel->newest) {
        breach(actor, event, "sent segment %u in place of %u", sequence, channel->newest);
    } else if (sequence - channel->cumulative > channel->window) {
        breach(actor, event, "has more segments in flight than its window of %" PRId64,
               channel->window);
    } else if (channel->resends) {
        channel->resends[sequence % RESEND_SLOTS] = 0;
    }
}

static bool in_flight(const struct channel *channel, uint32_t sequence)
{
    return sequence - channel->cumulative - 1 < channel->newest - channel->cumulative;
}

static void resent(struct channel *channel, struct weft_actor *actor,
                   const struct weft_event *event)
{
    uint32_t sequence = (uint32_t)event->values[2];
    if (!channel->resends) {
        channel->resends =
            weft_heap_take_zeroed(channel->heap, RESEND_SLOTS * sizeof *channel->resends);
    }
    if (!in_flight(channel, sequence)) {
        breach(actor, event, "resent segment %u, which is not in flight", sequence);
    } else if (++channel->resends[sequence % RESEND_SLOTS] > channel->limit) {
        breach(actor, event, "resent segment %u beyond its limit of %" PRId64, sequence,
               channel->limit);
    }
}

static void acknowledged(struct channel *channel, struct weft_actor *actor,
                         const struct weft_event *event)
{
    uint32_t sequence = (uint32_t)event->values[2];
    if (!in_flight(channel, sequence)) {
        breach(actor, event, "took segment %u as acknowledged, which is not in flight", sequence);
    }
    channel->cumulative = sequence;
}

static void completed(struct channel *channel, struct weft_actor *actor,
                      const struct weft_event *event)
{
    if (++channel->completions > channel->sends) {
        breach(actor, event, "completed a send twice");
    } else if (channel->acknowledged && event->values[2] == WEFT_OK &&
               channel->completions > channel->deliveries) {
        breach(actor, event, "reported success for message %" PRIu64 ", which has not arrived",
               channel->completions);
    }
}

/* After a failure, messages that are on their way may still arrive. */
static void ended(struct channel *channel, struct weft_actor *actor, const struct weft_event *event)
{
    if (channel->completions < channel->sends) {
        breach(actor, event, "ended without completing %" PRIu64 " sends",
               channel->sends - channel->completions);
    }
    if (channel->acknowledged && channel->deliveries == channel->sends) {
        channel->open = false;
        weft_heap_free(channel->heap, channel->undelivered);
        if (channel->resends) {
            weft_heap_give(channel->heap, channel->resends,
                           RESEND_SLOTS * sizeof *channel->resends);
        }
    }
}

static void follow(void *context, struct weft_actor *actor, const struct weft_event *event)
{
    struct checker *checker = context;
    struct channel_key key = key_of(event);
    struct channel *channel = weft_map_find(&checker->channels, place_of(key));
    while (channel && !(channel->open && memcmp(&channel->key, &key, sizeof key) == 0)) {
        channel = channel->next;
    }
    if (!channel) {
        breach(actor, event, "is not open, yet there was a %s on it", event->type->name);
    } else if (event->type == &weft_qos_event_send) {
        sent(channel, event);
    } else if (event->type == &weft_qos_event_deliver) {
        delivered(channel, actor, event);
    } else if (event->type == &weft_qos_event_segment) {
        transmitted(channel, actor, event);
    } else if (event->type == &weft_qos_event_resend) {
        resent(channel, actor, event);
    } else if (event->type == &weft_qos_event_acked) {
        acknowledged(channel, actor, event);
    } else if (event->type == &weft_qos_event_complete) {
        completed(channel, actor, event);
    } else {
        ended(channel, actor, event);
    }
}

void *weft_qos_checker_start(struct weft_engine *engine)
{
    const struct weft_event_type *const followed[] = {
        &weft_qos_event_send,   &weft_qos_event_deliver, &weft_qos_event_segment,
        &weft_qos_event_resend, &weft_qos_event_acked,   &weft_qos_event_complete,
        &weft_qos_event_end,
    };
    struct checker *checker = WEFT_NEW(struct checker);
    checker->heap = engine->heap;
    weft_journal_listen(engine, &weft_qos_event_open, opened, checker);
    for (size_t i = 0; i < WEFT_COUNT_OF(followed); i++) {
        weft_journal_listen(engine, followed[i], follow, checker);
    }
    return checker;
}

void weft_qos_checker_destroy(void *state)
{
    free(state);
}

WEFT_CHECKER(qos, run->world.engine);
