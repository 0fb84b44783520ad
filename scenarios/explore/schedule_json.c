#include "scenarios/explore/schedule_json.h"

#include <string.h>

#include "scenarios/report/json.h"

static json_t *place_to_json(const struct weft_whereabouts *place)
{
    return place->call ? json_pack("{s:s, s:o*, s:o}", "call", place->call, "in",
                                   place->function ? weft_json_text(place->function) : NULL, "text",
                                   weft_json_text(place->text))
                       : NULL;
}

json_t *weft_schedule_to_json(const struct weft_schedule *schedule)
{
    json_t *list = json_array();
    for (size_t i = 0; i < schedule->count; i++) {
        const struct weft_decision *decision = &schedule->decisions[i];
        json_t *entry = json_pack(
            "{s:o, s:s, s:I, s:I, s:I, s:I, s:o*, s:o*, s:o*, s:o*}", "actor",
            weft_json_text(decision->actor), "kind", weft_choice_names[decision->kind], "index",
            (json_int_t)decision->index, "answer", (json_int_t)decision->answer, "max",
            (json_int_t)decision->max, "at_ns", (json_int_t)decision->at_ns, "before",
            place_to_json(&decision->before), "after", place_to_json(&decision->after),
            "occurrence", decision->occurrence ? json_integer(decision->occurrence) : NULL,
            "anchor", decision->anchor ? json_integer((json_int_t)decision->anchor) : NULL);
        json_array_append_new(list, entry);
    }
    return list;
}

static bool place_from_json(struct weft_whereabouts *place, json_t *json)
{
    return !json || json_unpack(json, "{s:s, s?s, s:s}", "call", &place->call, "in",
                                &place->function, "text", &place->text) == 0;
}

static bool fits(json_int_t number, uint32_t *field)
{
    *field = (uint32_t)number;
    return number == *field;
}

/* Its strings stay the JSON's. */
static bool decision_from_json(struct weft_decision *decision, json_t *json)
{
    const char *kind;
    json_int_t index, answer, max, at_ns, occurrence = 0, anchor = 0;
    json_t *before = NULL;
    json_t *after = NULL;
    if (json_unpack(json, "{s:s, s:s, s:I, s:I, s:I, s:I, s?o, s?o, s?I, s?I}", "actor",
                    &decision->actor, "kind", &kind, "index", &index, "answer", &answer, "max",
                    &max, "at_ns", &at_ns, "before", &before, "after", &after, "occurrence",
                    &occurrence, "anchor", &anchor) != 0) {
        return false;
    }
    while (decision->kind < WEFT_CHOICE_KINDS &&
           strcmp(weft_choice_names[decision->kind], kind) != 0) {
        decision->kind++;
    }
    decision->anchor = (uint64_t)anchor;
    decision->at_ns = (uint64_t)at_ns;
    return decision->kind < WEFT_CHOICE_KINDS && fits(index, &decision->index) &&
           fits(answer, &decision->answer) && fits(max, &decision->max) &&
           fits(occurrence, &decision->occurrence) && place_from_json(&decision->before, before) &&
           place_from_json(&decision->after, after);
}

bool weft_schedule_from_json(struct weft_schedule *schedule, json_t *json)
{
    size_t i;
    json_t *entry;
    json_array_foreach(json, i, entry) {
        struct weft_decision decision = {0};
        if (!decision_from_json(&decision, entry)) {
            return false;
        }
        weft_schedule_add(schedule, &decision);
    }
    return json_is_array(json);
}
