#include "sim/engine/choice.h"

#include "core/base/assert.h"
#include "sim/engine/journal.h"
#include "sim/engine/parts.h"

const char *const weft_choice_names[] = {
    [WEFT_CHOICE_STALL] = "stall",
    [WEFT_CHOICE_LINGER] = "linger",
    [WEFT_CHOICE_PACKET_DELAY] = "packet_delay",
    [WEFT_CHOICE_FETCH_DELAY] = "fetch_delay",
    [WEFT_CHOICE_COMPLETION_DELAY] = "completion_delay",
    [WEFT_CHOICE_BUFFER_TIMING] = "buffer_timing",
    [WEFT_CHOICE_UNDEFINED] = "undefined",
    [WEFT_CHOICE_ORDER] = "order",
    [WEFT_CHOICE_THREAD] = "thread",
    [WEFT_CHOICE_WILDCARD] = "wildcard",
    [WEFT_CHOICE_BUFFERING] = "buffering",
    [WEFT_CHOICE_SYNCHRONISE] = "synchronise",
    [WEFT_CHOICE_REQUEST] = "request",
    [WEFT_CHOICE_FAULT] = "fault",
    [WEFT_CHOICE_FAIL_CALL] = "fail_call",
    [WEFT_CHOICE_KINDS] = NULL,
};

WEFT_EVENT_TYPE(weft_event_choice, "engine.choice", {"kind", weft_choice_names}, {"index"},
                {"answer"});

uint32_t weft_choice_decide(const struct weft_choice *choice)
{
    struct weft_engine *engine = choice->actor->engine;
    uint32_t answer = engine->strategy->decide(engine->strategy, choice);
    WEFT_ASSERT(answer <= choice->max);
    if (answer != 0) {
        /* It stays out of the digest, which then differs only if the answer had an effect. */
        struct weft_event event = {
            &weft_event_choice, {choice->kind, choice->index, answer}, choice};
        weft_journal_announce(weft_actor_at(engine, choice->actor->id), &event);
    }
    return answer;
}
