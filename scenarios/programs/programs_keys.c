#include "scenarios/programs/programs_keys.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

enum { MOST_PROGRAMS = 8192, LAST_STANDARD_SIGNAL = 31 };

static bool decode_exit(struct weft_decoder *decoder, const struct weft_key *,
                        const struct weft_node *node, void *field)
{
    const char *text = node->kind == WEFT_NODE_SCALAR ? node->text : "";
    char *end;
    long status = strtol(text, &end, 10);
    *(int *)field = (int)status;
    if (end != text && !*end && status >= 0 && status < WEFT_EXIT_ANY) {
        return true;
    }
    if (strcasecmp(text, "any") == 0) {
        *(int *)field = WEFT_EXIT_ANY;
        return true;
    }
    const char *name = strncasecmp(text, "SIG", 3) == 0 ? text + 3 : text;
    for (int signal = 1; signal <= LAST_STANDARD_SIGNAL; signal++) {
        if (strcasecmp(name, sigabbrev_np(signal)) == 0) {
            *(int *)field = -signal;
            return true;
        }
    }
    return weft_reject(decoder, node,
                       "write a status from 0 to 255, a signal such as SIGABRT, or any",
                       "this is no way for a program to end");
}

static const struct weft_value_type exit_type = {
    "status, signal or any", "{\"type\": [\"integer\", \"string\"]}", decode_exit};

static bool decode_input(struct weft_decoder *decoder, const struct weft_key *key,
                         const struct weft_node *node, void *field)
{
    bool names_file = node->kind == WEFT_NODE_MAP;
    if (node->kind == WEFT_NODE_SCALAR && !strchr(node->text, '\n')) {
        const char *folder = node->text[0] == '/' ? "" : node->place.source->folder;
        struct stat status;
        names_file =
            stat(weft_arena_format(weft_decoder_arena(decoder), "%s/%s", folder, node->text),
                 &status) == 0 &&
            S_ISREG(status.st_mode);
    }
    if (!names_file) {
        return weft_type_text.decode(decoder, key, node, field);
    }
    struct weft_source file = {0};
    bool read = weft_decode_file(decoder, node, &file);
    *(const char **)field = file.text;
    return read;
}

static const struct weft_value_type input_type = {
    "text or path", "{\"type\": [\"string\", \"number\", \"boolean\", \"object\"]}", decode_input};

#define FIELD(member) WEFT_FIELD(struct weft_program_spec, member)
#define LIST_FIELD(member) WEFT_LIST_FIELD(struct weft_program_spec, member)

static const struct weft_key program_keys[] = {
    {"run", &weft_type_text, LIST_FIELD(run), .required = true,
     .help = "The program and its arguments, in which ${VAR} is expanded. No shell reads them."},
    {"name", &weft_type_text, FIELD(name),
     .help = "What `after`, faults and reports call it; by default the name of its file."},
    {"node", &weft_type_host, FIELD(node), .fallback = "n0",
     .help = "Where it runs, or where its first rank does."},
    {"ranks", &weft_type_count, FIELD(ranks), .min = 1, .max = WEFT_MAX_RANKS,
     .help = "The size of an MPI job; any other program runs this many times, with WEFT_RANK and "
             "WEFT_SIZE set."},
    {"start", &weft_type_duration, FIELD(start_ns), .fallback = "0s",
     .help = "The earliest time at which it starts."},
    {"after", &weft_type_text, LIST_FIELD(after),
     .help = "Programs that must first have exited or, if they are services, be listening."},
    {"service", &weft_type_bool, FIELD(service), .fallback = "false",
     .help = "It runs until the rest have finished, and must not end sooner."},
    {"restart", &weft_type_bool, FIELD(restart), .fallback = "false",
     .help = "It starts again when a `crash` fault has killed it."},
    {"restart_delay", &weft_type_duration, FIELD(restart_delay_ns), .fallback = "1ms",
     .help = "The time from such a crash to the restart."},
    {"env", &weft_type_pairs, FIELD(env),
     .help = "Variables to set, beside those that weft itself was given."},
    {"cwd", &weft_type_text, FIELD(cwd),
     .help = "The folder in which it starts; by default the scenario's."},
    {"files", &weft_type_path, LIST_FIELD(files),
     .help = "Files or folders to copy into $WEFT_TMP before the run."},
    {"stdin", &input_type, FIELD(input),
     .help = "Its standard input: the content of the text file of that name if there is one, or "
             "else this text."},
    {"exit", &exit_type, FIELD(exit), .fallback = "0",
     .help = "How it must end: a status, a signal such as SIGABRT, or `any`."},
    {0},
};

static bool check_program(struct weft_decoder *decoder, void *value, const struct weft_node *map)
{
    struct weft_program_spec *spec = value;
    const struct weft_scenario *scenario = weft_decoder_scenario(decoder);
    spec->written = map;
    if (spec->run.count == 0 || !spec->run.items[0][0]) {
        return weft_reject(decoder, weft_node_at(map, "run"), "write run: [PROGRAM, ARGUMENT, ...]",
                           "this names no program");
    }
    spec->named = spec->name && spec->name[0];
    if (!spec->named) {
        spec->name = basename(spec->run.items[0]);
    }
    uint64_t room = (uint64_t)(scenario->nodes - spec->node) * scenario->ranks_per_node;
    if (spec->ranks > room) {
        return weft_reject(decoder, weft_node_at(map, "ranks"), "raise `nodes` or `ranks_per_node`",
                           "%u ranks do not fit: from n%u on there is room for %u", spec->ranks,
                           spec->node, (unsigned)room);
    }
    for (size_t i = 0; i < spec->env.count; i++) {
        if (!spec->env.names[i][0] || strchr(spec->env.names[i], '=')) {
            return weft_reject(decoder, weft_node_at(map, "env"), "write env: {NAME: VALUE}",
                               "'%s' cannot be the name of a variable", spec->env.names[i]);
        }
    }
    if (spec->service && weft_node_get(map, "exit")) {
        return weft_reject(decoder, weft_node_get(map, "exit"), "remove `exit` or `service`",
                           "a service is stopped by weft, so how it ends is not judged");
    }
    return true;
}

static const struct weft_table program_table = {program_keys, sizeof(struct weft_program_spec),
                                                .check = check_program, .shorthand = "run"};

static bool find_awaited(struct weft_decoder *decoder, const struct weft_program_specs *specs,
                         const char *const *names, const struct weft_program_spec *spec,
                         size_t which)
{
    const char *name = spec->after.items[which];
    const struct weft_node *place = weft_node_at(spec->written, "after");
    size_t found = 0;
    for (size_t i = 0; i < specs->list.count; i++) {
        if (&specs->list.items[i] != spec && strcmp(names[i], name) == 0) {
            spec->awaited[which] = i;
            found++;
        }
    }
    if (found > 1) {
        return weft_reject(decoder, place, "give each a `name` of its own",
                           "several programs are called '%s'", name);
    }
    return found == 1 ||
           weft_reject(decoder, place, weft_suggest(weft_decoder_arena(decoder), name, names),
                       "no other program is called '%s'", name);
}

enum mark { UNSEEN, OPEN, CLEARED };

static bool check_order(struct weft_decoder *decoder, const struct weft_program_specs *specs,
                        enum mark *marks, size_t index)
{
    const struct weft_program_spec *spec = &specs->list.items[index];
    if (marks[index] != UNSEEN) {
        return marks[index] == CLEARED ||
               weft_reject(decoder, weft_node_at(spec->written, "after"), "remove one `after`",
                           "'%s' could never start: it waits for itself, through others",
                           spec->name);
    }
    marks[index] = OPEN;
    for (size_t i = 0; i < spec->after.count; i++) {
        if (!check_order(decoder, specs, marks, spec->awaited[i])) {
            return false;
        }
    }
    marks[index] = CLEARED;
    return true;
}

static bool check_names(struct weft_decoder *decoder, const struct weft_program_specs *specs)
{
    struct weft_arena *arena = weft_decoder_arena(decoder);
    const char **names = weft_arena_alloc(arena, specs->list.count + 1, sizeof *names);
    for (size_t i = 0; i < specs->list.count; i++) {
        const struct weft_program_spec *spec = &specs->list.items[i];
        names[i] = spec->name;
        for (size_t j = 0; spec->named && j < i; j++) {
            if (specs->list.items[j].named && strcmp(names[j], spec->name) == 0) {
                return weft_reject(decoder, weft_node_at(spec->written, "name"),
                                   "give each a `name` of its own",
                                   "another program is already called '%s'", spec->name);
            }
        }
    }
    for (size_t i = 0; i < specs->list.count; i++) {
        struct weft_program_spec *spec = &specs->list.items[i];
        spec->awaited = weft_arena_alloc(arena, spec->after.count, sizeof *spec->awaited);
        for (size_t j = 0; j < spec->after.count; j++) {
            if (!find_awaited(decoder, specs, names, spec, j)) {
                return false;
            }
        }
    }
    return true;
}

static bool check_programs(struct weft_decoder *decoder, void *value, const struct weft_node *node)
{
    const struct weft_program_specs *specs = value;
    if (!node) {
        return true;
    }
    if (specs->list.count > MOST_PROGRAMS) {
        return weft_reject(decoder, node, "use `ranks` to run many copies of one",
                           "a scenario can list %d programs at most", MOST_PROGRAMS);
    }
    if (!check_names(decoder, specs)) {
        return false;
    }
    enum mark *marks =
        weft_arena_alloc(weft_decoder_arena(decoder), specs->list.count, sizeof *marks);
    bool has_work = weft_decoder_scenario(decoder)->traffic.count > 0;
    for (size_t i = 0; i < specs->list.count; i++) {
        has_work |= !specs->list.items[i].service;
        if (!check_order(decoder, specs, marks, i)) {
            return false;
        }
    }
    return has_work || weft_reject(decoder, node, "add a program that is not a service",
                                   "nothing here would keep the run going");
}

struct weft_section weft_section_programs = {
    .key = {"programs", &weft_type_table, WEFT_LIST_FIELD(struct weft_program_specs, list),
            .table = &program_table, .help = "Executables to run on the nodes, unmodified."},
    .size = sizeof(struct weft_program_specs),
    .workload = true,
    .check = check_programs,
};
WEFT_REGISTER(weft_sections, weft_section_programs);
