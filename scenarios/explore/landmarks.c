#include "scenarios/explore/landmarks.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "scenarios/format/memory.h"
#include "scenarios/report/json.h"

static char *describe(struct weft_actor *actor, const struct weft_event *event)
{
    char *line;
    size_t length;
    FILE *out = weft_need(open_memstream(&line, &length));
    weft_trace_text(out, actor, event);
    fclose(out);
    char *kept = line;
    for (const char *at = line + strspn(line, " "); *at != '\n'; at++) {
        if (at[0] != ' ' || at[1] != ' ') {
            *kept++ = *at;
        }
    }
    *kept = '\0';
    return line;
}

/* Keeps every second one, so that a run of any length fits. */
static void thin(struct weft_surveyor *surveyor)
{
    struct weft_landmarks *landmarks = surveyor->landmarks;
    landmarks->count /= 2;
    for (size_t i = 0; i < landmarks->count; i++) {
        free(landmarks->marks[2 * i].text);
        landmarks->marks[i] = landmarks->marks[2 * i + 1];
    }
    surveyor->spacing_bits++;
}

static void survey(void *context, struct weft_actor *actor, const struct weft_event *event)
{
    struct weft_surveyor *surveyor = context;
    if (event->type == &weft_event_choice) {
        return;
    }
    surveyor->events++;
    const struct weft_landmarks *expected = surveyor->expected;
    if (expected && surveyor->met < expected->count) {
        const struct weft_landmark *next = &expected->marks[surveyor->met];
        surveyor->met +=
            next->events == surveyor->events && next->digest == weft_journal_digest(actor->engine);
    }
    struct weft_landmarks *landmarks = surveyor->landmarks;
    if (surveyor->events % (UINT64_C(1) << surveyor->spacing_bits) == 0) {
        landmarks->marks[landmarks->count++] = (struct weft_landmark){
            surveyor->events, weft_journal_digest(actor->engine), describe(actor, event)};
        if (landmarks->count == WEFT_LANDMARKS_MAX) {
            thin(surveyor);
        }
    }
}

void weft_surveyor_start(struct weft_surveyor *surveyor, struct weft_engine *engine)
{
    weft_journal_listen(engine, NULL, survey, surveyor);
}

void weft_landmarks_release(struct weft_landmarks *landmarks)
{
    while (landmarks->count > 0) {
        free(landmarks->marks[--landmarks->count].text);
    }
}

json_t *weft_landmarks_to_json(const struct weft_landmarks *landmarks)
{
    json_t *list = json_array();
    for (size_t i = 0; i < landmarks->count; i++) {
        const struct weft_landmark *mark = &landmarks->marks[i];
        json_array_append_new(list, json_pack("[I o o]", (json_int_t)mark->events,
                                              json_sprintf("%016" PRIx64, mark->digest),
                                              weft_json_text(mark->text)));
    }
    return list;
}

bool weft_landmarks_from_json(struct weft_landmarks *landmarks, json_t *json)
{
    if (!json_is_array(json) || json_array_size(json) > WEFT_LANDMARKS_MAX) {
        return false;
    }
    size_t i;
    json_t *entry;
    json_array_foreach(json, i, entry) {
        json_int_t events;
        const char *digest;
        const char *text;
        if (json_unpack(entry, "[I s s]", &events, &digest, &text) != 0) {
            return false;
        }
        landmarks->marks[landmarks->count++] = (struct weft_landmark){
            (uint64_t)events, strtoull(digest, NULL, 16), weft_string_copy(text)};
    }
    return true;
}
