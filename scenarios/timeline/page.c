#include "scenarios/timeline/page.h"

#include <stdlib.h>
#include <string.h>

#include "scenarios/report/json.h"
#include "scenarios/runner/hook.h"
#include "sim/device/events.h"
#include "sim/engine/print.h"
#include "sim/explore/story.h"

static const char page_html[] = {
#embed "page.html" suffix(, 0)
};
static const char page_script[] = {
#embed "page.js" suffix(, 0)
};

struct weft_page {
    FILE *out;
    uint64_t events;
    uint64_t last_ns;
    json_t *actors;
    json_t *link_rates;
};

/* An event is its time since the last, actor, type and values; a packet's also ends with its id. */
static void write_event(void *context, struct weft_actor *actor, const struct weft_event *event)
{
    struct weft_page *page = context;
    if (event->type == &weft_event_choice || ++page->events > WEFT_PAGE_EVENTS_MAX) {
        return;
    }
    weft_print_number(page->out, ",", (int64_t)(actor->engine->now_ns - page->last_ns));
    weft_print_number(page->out, ",", actor->id);
    weft_print_number(page->out, ",", event->type->index);
    page->last_ns = actor->engine->now_ns;
    for (size_t i = 0; i < WEFT_EVENT_FIELDS && event->type->fields[i].name; i++) {
        weft_print_number(page->out, ",", event->values[i]);
    }
    if (event->type == &weft_event_send || event->type == &weft_event_deliver) {
        weft_print_number(page->out, ",",
                          (int64_t)((const struct weft_wire_detail *)event->detail)->id);
    }
}

struct weft_page *weft_page_begin(FILE *out, struct weft_run *run)
{
    struct weft_page *page = WEFT_NEW(struct weft_page);
    page->out = out;
    /* A leading 0 lets every event start with a comma. */
    fprintf(out, "%s<script id=\"events\" type=\"application/json\">[0", page_html);
    weft_journal_listen(run->world.engine, NULL, write_event, page);
    return page;
}

void weft_page_note_actors(struct weft_page *page, const struct weft_run *run)
{
    page->actors = json_array();
    const struct weft_actor *actor;
    for (uint32_t id = 0; (actor = weft_actor_at(run->world.engine, id)); id++) {
        json_array_append_new(
            page->actors, json_pack("{s:o, s:i, s:I}", "name", weft_json_text(actor->name), "node",
                                    actor->node == WEFT_NO_NODE ? -1 : (int)actor->node, "lane",
                                    (json_int_t)(actor->process ? actor->process : actor)->id));
    }
    page->link_rates = json_array();
    for (uint32_t node = 0; node < run->world.nodes; node++) {
        json_array_append_new(
            page->link_rates,
            json_integer((json_int_t)weft_fabric_node_bytes_per_s(run->world.fabric, node)));
    }
}

static json_t *describe_types(void)
{
    json_t *types = json_array();
    WEFT_REGISTERED_FOREACH(weft_event_types, struct weft_event_type, type) {
        json_t *fields = json_array();
        for (size_t i = 0; i < WEFT_EVENT_FIELDS && type->fields[i].name; i++) {
            json_t *words = json_array();
            const char *word;
            for (int64_t value = 0; (word = weft_event_word(&type->fields[i], value)); value++) {
                json_array_append_new(words, json_string(word));
            }
            json_array_append_new(fields, json_pack("{s:s, s:o, s:b}", "name", type->fields[i].name,
                                                    "words", words, "process",
                                                    weft_event_field_is_process(&type->fields[i])));
        }
        json_array_append_new(types, json_pack("{s:i, s:s, s:o}", "index", (int)type->index, "name",
                                               type->name, "fields", fields));
    }
    return types;
}

static json_t *describe_choices(const struct weft_schedule *schedule)
{
    json_t *choices = json_array();
    for (size_t i = 0; i < schedule->count; i++) {
        const struct weft_decision *decision = &schedule->decisions[i];
        char *sentence = weft_story_sentence(decision);
        json_array_append_new(
            choices,
            json_pack("{s:o, s:I, s:I, s:b, s:o}", "actor", weft_json_text(decision->actor), "at",
                      (json_int_t)decision->at_ns, "length",
                      (json_int_t)(weft_choice_is_delay(decision->kind) ? decision->answer : 0),
                      "fault", decision->kind >= WEFT_CHOICE_FAULT, "text",
                      weft_json_text(sentence)));
        free(sentence);
    }
    return choices;
}

/* No '<' gets into the script element, so no name or output can end it. */
static int write_escaped(const char *text, size_t length, void *out)
{
    for (size_t i = 0; i < length; i++) {
        if (text[i] == '<') {
            fputs("\\u003c", out);
        } else {
            fputc(text[i], out);
        }
    }
    return 0;
}

void weft_page_end(struct weft_page *page, const struct weft_trial *trial)
{
    json_t *run = json_pack(
        "{s:o, s:o, s:o, s:o, s:o, s:I}", "result", weft_result_to_json(&trial->result), "actors",
        page->actors, "linkRates", page->link_rates, "types", describe_types(), "choices",
        describe_choices(&trial->schedule), "eventCount", (json_int_t)page->events);
    fputs("]</script>\n<script id=\"run\" type=\"application/json\">", page->out);
    json_dump_callback(run, write_escaped, page->out, JSON_COMPACT);
    fprintf(page->out, "</script>\n<script>\n%s</script>\n", page_script);
    json_decref(run);
    free(page);
}
