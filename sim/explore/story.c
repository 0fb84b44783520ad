#include "sim/explore/story.h"

#include <stdlib.h>

#include "sim/engine/verdict.h"

enum { LINES_MAX = 12 };

/* What follows the actor's name. A delay's length comes after it. */
static const char *const deeds[WEFT_CHOICE_KINDS] = {
    [WEFT_CHOICE_STALL] = "stalled",
    [WEFT_CHOICE_LINGER] = "let other messages arrive for",
    [WEFT_CHOICE_PACKET_DELAY] = "had a packet delayed by",
    [WEFT_CHOICE_FETCH_DELAY] = "started a work request, and read its buffer, late by",
    [WEFT_CHOICE_COMPLETION_DELAY] = "had a completion appear late by",
    [WEFT_CHOICE_BUFFER_TIMING] = "read or wrote a buffer earlier than usual",
    [WEFT_CHOICE_UNDEFINED] = "left other values in fields that are undefined",
    [WEFT_CHOICE_ORDER] = "took things that were ready together in another order",
    [WEFT_CHOICE_THREAD] = "let another thread run first",
    [WEFT_CHOICE_WILDCARD] = "matched a wildcard receive with a later sender",
    [WEFT_CHOICE_BUFFERING] = "had a standard send wait for its receive",
    [WEFT_CHOICE_SYNCHRONISE] = "had a collective wait for every rank",
    [WEFT_CHOICE_REQUEST] = "was given a later one of several finished requests",
    [WEFT_CHOICE_FAULT] = "struck",
    [WEFT_CHOICE_FAIL_CALL] = "had a verbs call fail",
};

static const char *deed_of(const struct weft_decision *decision)
{
    return decision->kind == WEFT_CHOICE_BUFFER_TIMING && decision->answer > 1
               ? "placed the start of a write well before the rest"
               : deeds[decision->kind];
}

static char *describe_place(const struct weft_decision *decision)
{
    if (!decision->before.text) {
        return weft_string_format("%s", "");
    }
    if (decision->kind == WEFT_CHOICE_PACKET_DELAY || decision->kind == WEFT_CHOICE_FETCH_DELAY) {
        return weft_string_format(", for the request from %s", decision->before.text);
    }
    if (decision->kind != WEFT_CHOICE_STALL) {
        return weft_string_format(" in %s", decision->before.text);
    }
    return decision->after.text ? weft_string_format(" between %s and %s", decision->after.text,
                                                     decision->before.text)
                                : weft_string_format(" before %s", decision->before.text);
}

char *weft_story_sentence(const struct weft_decision *decision)
{
    bool timed = weft_choice_is_delay(decision->kind);
    char *place = describe_place(decision);
    char *sentence =
        weft_string_format("%s %s%s%s%s", decision->actor, deed_of(decision), timed ? " " : "",
                           timed ? weft_duration_format(decision->answer).text : "", place);
    free(place);
    return sentence;
}

void weft_story_tell(const struct weft_schedule *schedule, FILE *out)
{
    size_t first = schedule->count > LINES_MAX ? schedule->count - LINES_MAX : 0;
    if (first > 0) {
        fprintf(out, "  after %zu others:\n", first);
    }
    for (size_t i = first; i < schedule->count; i++) {
        char *sentence = weft_story_sentence(&schedule->decisions[i]);
        fprintf(out, "  at %s, %s\n", weft_duration_format(schedule->decisions[i].at_ns).text,
                sentence);
        free(sentence);
    }
}
