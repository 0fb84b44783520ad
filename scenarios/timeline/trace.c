/* --trace: a line for each event, or Chrome's trace event format, which Perfetto opens. */
#include <stdlib.h>
#include <string.h>

#include "scenarios/report/json.h"
#include "scenarios/runner/hook.h"
#include "sim/device/events.h"
#include "sim/engine/journal.h"
#include "sim/engine/print.h"

static const char closing[] = "\n]\n";

struct tracer {
    FILE *out;
    bool chrome;
    struct weft_engine *engine;
};

/* A node is a process there, and each of its processes a thread. Neither number may be 0. */
static void write_track(FILE *out, const struct weft_actor *actor)
{
    weft_print_number(out, ",\n{\"pid\":", actor->node == WEFT_NO_NODE ? 1 : actor->node + 2);
    weft_print_number(out, ",\"tid\":", (actor->process ? actor->process : actor)->id + 1);
}

/* Types, fields and words are weft's own identifiers, so they need no escaping. */
static void write_arguments(FILE *out, const struct weft_event *event)
{
    const struct weft_event_field *fields = event->type->fields;
    for (size_t i = 0; i < WEFT_EVENT_FIELDS && fields[i].name; i++) {
        const char *word = weft_event_word(&fields[i], event->values[i]);
        weft_print_text(out, i > 0 ? ",\"" : "\"");
        weft_print_text(out, fields[i].name);
        if (word) {
            weft_print_text(out, "\":\"");
            weft_print_text(out, word);
            weft_print_text(out, "\"");
        } else if (weft_event_field_is_process(&fields[i])) {
            fprintf(out, "\":\"%s\"", weft_name_format(weft_name_from_key(event->values[i])).text);
        } else {
            weft_print_number(out, "\":", event->values[i]);
        }
    }
}

static void write_event(void *context, struct weft_actor *actor, const struct weft_event *event)
{
    FILE *out = context;
    const struct weft_event_type *type = event->type;
    write_track(out, actor);
    weft_print_text(out, ",\"ph\":\"X\",\"dur\":0,\"ts\":");
    weft_print_microseconds(out, actor->engine->now_ns, 0);
    if (type == &weft_event_send || type == &weft_event_deliver) {
        const struct weft_wire_detail *detail = event->detail;
        weft_print_number(out, ",\"bind_id\":", (int64_t)detail->id + 1);
        weft_print_text(out, type == &weft_event_send ? ",\"flow_out\":true" : ",\"flow_in\":true");
    }
    weft_print_text(out, ",\"cat\":\"");
    fwrite_unlocked(type->name, 1, strcspn(type->name, "."), out);
    weft_print_text(out, "\",\"name\":\"");
    weft_print_text(out, type->name);
    weft_print_text(out, "\",\"args\":{");
    write_arguments(out, event);
    weft_print_text(out, "}}");
}

static void write_name(FILE *out, const struct weft_actor *actor, const char *what,
                       const char *name)
{
    json_t *text = weft_json_text(name);
    write_track(out, actor);
    fprintf(out, ",\"ph\":\"M\",\"name\":\"%s\",\"args\":{\"name\":", what);
    json_dumpf(text, out, JSON_ENCODE_ANY);
    fputs("}}", out);
    json_decref(text);
}

static void *start(struct weft_run *run)
{
    struct weft_trace_file file = run->options->trace;
    if (!file.stream) {
        return NULL;
    }
    const char *suffix = file.name ? strrchr(file.name, '.') : NULL;
    struct tracer *tracer = WEFT_NEW(struct tracer);
    *tracer =
        (struct tracer){file.stream, suffix && strcasecmp(suffix, ".json") == 0, run->world.engine};
    /* A later run of the same command reopens the array. */
    if (tracer->chrome && fseek(file.stream, -(long)strlen(closing), SEEK_END) != 0) {
        fputs("[{\"pid\":1,\"ph\":\"M\",\"name\":\"process_name\",\"args\":{\"name\":\"faults\"}}",
              file.stream);
    }
    weft_journal_listen(run->world.engine, NULL, tracer->chrome ? write_event : weft_trace_text,
                        file.stream);
    return tracer;
}

static void finish(void *state)
{
    struct tracer *tracer = state;
    const struct weft_actor *actor;
    for (uint32_t id = 0; tracer->chrome && (actor = weft_actor_at(tracer->engine, id)); id++) {
        if (!actor->process) {
            write_name(tracer->out, actor, "thread_name", actor->name);
        }
        if (!actor->process && actor->node != WEFT_NO_NODE) {
            char node[16];
            snprintf(node, sizeof node, "n%u", actor->node);
            write_name(tracer->out, actor, "process_name", node);
        }
    }
    fputs(tracer->chrome ? closing : "", tracer->out);
    fflush(tracer->out);
    free(tracer);
}

static struct weft_run_hook hook = {"trace", WEFT_STAGE_CHECKS, .start = start, .destroy = finish};
WEFT_REGISTER(weft_run_hooks, hook);
