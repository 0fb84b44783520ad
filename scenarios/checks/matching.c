/*
 * Checks the invariants of matching: a message is taken once, by a receive that it fits; contexts
 * never mix; and no message overtakes an earlier one that fits the same receive.
 *
 * Overtaking comes to light when the overtaken message is taken, so no queue is searched.
 */
#include "scenarios/checks/matching.h"

#include <inttypes.h>

#include "core/base/list.h"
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
    enum mark_kind kind;
    int64_t subject; /* A position or a tag. */
    int64_t position;
    RB_ENTRY(mark) node;
};

/* The messages from one sender to one receiver in one context. Positions count them from 0. */
struct stream {
    struct weft_heap *heap;
    int64_t first_untaken;
    int64_t latest_by_any_tag;
    RB_HEAD(marks, mark) marks;
};

struct checker {
    struct weft_engine *engine;
    uint32_t first_sequence;
};

static int compare_marks(const struct mark *a, const struct mark *b)
{
    return a->kind != b->kind ? (int)a->kind - (int)b->kind : WEFT_ORDER(a->subject, b->subject);
}

WEFT_RB_GENERATE(marks, mark, node, compare_marks)

static struct stream *stream_of(struct weft_actor *actor, const struct weft_event *event)
{
    uint64_t subject = (uint64_t)event->values[PEER] << 32 | (uint32_t)event->values[CONTEXT];
    struct stream *stream = WEFT_NOTE(actor, WEFT_NOTE_STREAM, subject, struct stream);
    stream->heap = actor->heap;
    return stream;
}

static int64_t position_of(const struct checker *checker, const struct stream *stream,
                           int64_t sequence)
{
    uint32_t expected = checker->first_sequence + (uint32_t)stream->first_untaken;
    return stream->first_untaken + (int32_t)((uint32_t)sequence - expected);
}

static struct mark *find_mark(struct stream *stream, enum mark_kind kind, int64_t subject)
{
    struct mark wanted;
    wanted.kind = kind;
    wanted.subject = subject;
    return RB_FIND(marks, &stream->marks, &wanted);
}

static struct mark *set_mark(struct stream *stream, enum mark_kind kind, int64_t subject)
{
    struct mark *mark = find_mark(stream, kind, subject);
    if (!mark) {
        mark = weft_heap_take(stream->heap, sizeof *mark);
        *mark = (struct mark){.kind = kind, .subject = subject};
        RB_INSERT(marks, &stream->marks, mark);
    }
    return mark;
}

static bool clear_mark(struct stream *stream, enum mark_kind kind, int64_t subject)
{
    struct mark *mark = find_mark(stream, kind, subject);
    if (!mark) {
        return false;
    }
    RB_REMOVE(marks, &stream->marks, mark);
    weft_heap_give(stream->heap, mark, sizeof *mark);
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
    struct mark *alike = find_mark(stream, LATEST_WITH_TAG, tag);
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
    struct stream *stream = stream_of(actor, event);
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
    struct stream *stream = stream_of(actor, event);
    int64_t position = position_of(context, stream, event->values[SEQUENCE]);
    const char *complaint = judge_choice(stream, position, event, event->detail);
    set_mark(stream, CLAIMED, position);
    if (complaint) {
        object(context, actor, event, position, complaint);
    }
}

static void on_withdrawal(void *context, struct weft_actor *actor, const struct weft_event *event)
{
    struct stream *stream = stream_of(actor, event);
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
    free(state);
}

WEFT_CHECKER(matching, run->world.engine,
             (uint32_t)weft_scenario_settings(run->scenario)->fragment.first_sequence);
