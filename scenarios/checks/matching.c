/*
 * Checks the invariants of matching: a message is taken once, by a receive that it fits; contexts
 * never mix; and no message overtakes an earlier one that fits the same receive.
 *
 * Overtaking comes to light when the overtaken message is taken, which keeps the cost constant.
 */
#include "scenarios/checks/matching.h"

#include <inttypes.h>

#include "core/fragment/events.h"
#include "core/p2p/transport.h"
#include "scenarios/checks/checker.h"
#include "scenarios/format/settings.h"
#include "sim/engine/memory.h"

/* The events share these fields. */
enum { PEER, CONTEXT, TAG, SEQUENCE, LENGTH, DELIVERED };

enum mark_kind { TAKEN, CLAIMED, LATEST_WITH_TAG };

/* Something to remember about a message that was taken out of turn. */
struct mark {
    int64_t key[2]; /* Its kind, and a position or a tag. */
    int64_t position;
    UT_hash_handle hh;
};

/* The messages from one sender to one receiver in one context. Positions count them from 0. */
struct stream {
    uint32_t key[3]; /* The receiver's actor, the sender, the context. */
    int64_t first_untaken;
    int64_t latest_by_any_tag;
    struct mark *marks;
    UT_hash_handle hh;
};

struct checker {
    struct weft_engine *engine;
    uint32_t first_sequence;
    struct stream *streams;
    struct stream **latest; /* By actor. */
    size_t latest_capacity;
};

static struct stream *stream_of(struct checker *checker, const struct weft_actor *actor,
                                const struct weft_event *event)
{
    uint32_t key[3] = {actor->id, (uint32_t)event->values[PEER], (uint32_t)event->values[CONTEXT]};
    WEFT_RESERVE(checker->latest, checker->latest_capacity, actor->id + 1);
    struct stream *stream = checker->latest[actor->id];
    if (stream && memcmp(stream->key, key, sizeof key) == 0) {
        return stream;
    }
    WEFT_RECORD_OF(checker->streams, key, stream);
    return checker->latest[actor->id] = stream;
}

static int64_t position_of(const struct checker *checker, const struct stream *stream,
                           int64_t sequence)
{
    uint32_t expected = checker->first_sequence + (uint32_t)stream->first_untaken;
    return stream->first_untaken + (int32_t)((uint32_t)sequence - expected);
}

static struct mark *find_mark(struct stream *stream, enum mark_kind kind, int64_t subject)
{
    int64_t key[2] = {kind, subject};
    struct mark *mark;
    HASH_FIND(hh, stream->marks, key, sizeof key, mark);
    return mark;
}

static struct mark *set_mark(struct stream *stream, enum mark_kind kind, int64_t subject)
{
    struct mark *mark = find_mark(stream, kind, subject);
    if (!mark) {
        mark = WEFT_NEW(struct mark);
        mark->key[0] = kind;
        mark->key[1] = subject;
        HASH_ADD(hh, stream->marks, key, sizeof mark->key, mark);
    }
    return mark;
}

static bool clear_mark(struct stream *stream, enum mark_kind kind, int64_t subject)
{
    struct mark *mark = stream->marks ? find_mark(stream, kind, subject) : NULL;
    if (!mark) {
        return false;
    }
    HASH_DEL(stream->marks, mark);
    free(mark);
    return true;
}

/* False if it was taken before. */
static bool take(struct stream *stream, int64_t position)
{
    if (position == stream->first_untaken) {
        do {
            stream->first_untaken++;
        } while (clear_mark(stream, TAKEN, stream->first_untaken));
        return true;
    }
    if (position < stream->first_untaken || find_mark(stream, TAKEN, position)) {
        return false;
    }
    set_mark(stream, TAKEN, position);
    return true;
}

static void object(struct checker *checker, const struct weft_actor *actor,
                   const struct weft_event *event, int64_t position, const char *complaint)
{
    weft_verdict_fail(checker->engine, WEFT_FAILURE_INVARIANT,
                      "%s: message %" PRId64 " from rank %" PRId64 " in context %" PRId64 " %s",
                      actor->name, position, event->values[PEER], event->values[CONTEXT],
                      complaint);
}

static const char *judge_order(struct stream *stream, int64_t position, int64_t tag,
                               const struct weft_selector *selector)
{
    bool in_turn = position == stream->first_untaken;
    if (!take(stream, position)) {
        return "was taken twice";
    }
    struct mark *alike = stream->marks ? find_mark(stream, LATEST_WITH_TAG, tag) : NULL;
    if ((alike && alike->position > position) ||
        (tag >= 0 && stream->latest_by_any_tag > position)) {
        return "was overtaken by a later one that fitted the same receive";
    }
    if (in_turn) {
        clear_mark(stream, LATEST_WITH_TAG, tag);
    } else if (selector->tag == WEFT_ANY_TAG) {
        stream->latest_by_any_tag = position;
    } else {
        set_mark(stream, LATEST_WITH_TAG, tag)->position = position;
    }
    return NULL;
}

static const char *judge_choice(struct stream *stream, int64_t position,
                                const struct weft_event *event,
                                const struct weft_selector *selector)
{
    int64_t tag = event->values[TAG];
    if (selector->context != event->values[CONTEXT]) {
        return "was taken in another context";
    }
    if (selector->tag == WEFT_ANY_TAG ? tag < 0 : tag != selector->tag) {
        return "was taken by a receive that its tag does not fit";
    }
    return judge_order(stream, position, tag, selector);
}

static void on_match(void *context, struct weft_actor *actor, const struct weft_event *event)
{
    struct checker *checker = context;
    const struct weft_operation *receive = event->detail;
    struct stream *stream = stream_of(checker, actor, event);
    int64_t position = position_of(checker, stream, event->values[SEQUENCE]);
    int64_t delivered = event->values[DELIVERED];
    const char *complaint = NULL;
    if ((uint64_t)delivered > receive->length || delivered > event->values[LENGTH]) {
        complaint = "delivered more bytes than it or its receive holds";
    } else if (receive->selector.source != WEFT_ANY_SOURCE &&
               receive->selector.source != receive->matched.label.source) {
        complaint = "was taken by a receive from another rank";
    } else if (!clear_mark(stream, CLAIMED, position)) {
        complaint = judge_choice(stream, position, event, &receive->selector);
    }
    if (complaint) {
        object(checker, actor, event, position, complaint);
    }
    weft_verdict_progress(checker->engine);
}

static void on_claim(void *context, struct weft_actor *actor, const struct weft_event *event)
{
    struct stream *stream = stream_of(context, actor, event);
    int64_t position = position_of(context, stream, event->values[SEQUENCE]);
    const char *complaint = judge_choice(stream, position, event, event->detail);
    set_mark(stream, CLAIMED, position);
    if (complaint) {
        object(context, actor, event, position, complaint);
    }
}

static void on_withdrawal(void *context, struct weft_actor *actor, const struct weft_event *event)
{
    struct stream *stream = stream_of(context, actor, event);
    int64_t position = position_of(context, stream, event->values[SEQUENCE]);
    if (!take(stream, position)) {
        object(context, actor, event, position, "was cancelled after it had been taken");
    }
}

void *weft_matching_checker_start(struct weft_engine *engine, uint32_t first_sequence)
{
    struct checker *checker = WEFT_NEW(struct checker);
    checker->engine = engine;
    checker->first_sequence = first_sequence;
    weft_journal_listen(checker->engine, &weft_fragment_matched, on_match, checker);
    weft_journal_listen(checker->engine, &weft_fragment_claimed, on_claim, checker);
    weft_journal_listen(checker->engine, &weft_fragment_withdrawn, on_withdrawal, checker);
    return checker;
}

void weft_matching_checker_destroy(void *state)
{
    struct checker *checker = state;
    for (struct stream *stream = checker->streams; stream; stream = stream->hh.next) {
        WEFT_HASH_DRAIN(stream->marks, free);
    }
    WEFT_HASH_DRAIN(checker->streams, free);
    free(checker->latest);
    free(checker);
}

WEFT_CHECKER(matching, run->world.engine,
             (uint32_t)weft_scenario_settings(run->scenario)->fragment.first_sequence);
