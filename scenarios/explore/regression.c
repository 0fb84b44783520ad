#include "scenarios/explore/regression.h"

#include <libgen.h>
#include <stdlib.h>
#include <string.h>

#include "scenarios/report/cause.h"
#include "scenarios/report/files.h"

static struct weft_node *new_node(struct weft_arena *arena, enum weft_node_kind kind,
                                  const char *text)
{
    struct weft_node *node = weft_arena_alloc(arena, 1, sizeof *node);
    node->kind = kind;
    node->text = text;
    return node;
}

static const struct weft_node *scalar(struct weft_arena *arena, const char *text)
{
    return text ? new_node(arena, WEFT_NODE_SCALAR, text) : NULL;
}

/* A copy of a map with `key` set, or without it if `value` is NULL. With no key, a list's. */
static const struct weft_node *with(struct weft_arena *arena, const struct weft_node *old,
                                    const char *key, const struct weft_node *value)
{
    size_t count = old ? old->count : 0;
    struct weft_node *node = new_node(arena, key ? WEFT_NODE_MAP : WEFT_NODE_LIST, NULL);
    node->values = weft_arena_alloc(arena, count + 1, sizeof *node->values);
    node->keys = weft_arena_alloc(arena, count + 1, sizeof *node->keys);
    for (size_t i = 0; i < count; i++) {
        if (!key || strcasecmp(old->keys[i]->text, key) != 0) {
            node->keys[node->count] = key ? old->keys[i] : NULL;
            node->values[node->count++] = old->values[i];
        }
    }
    if (value) {
        node->keys[node->count] = scalar(arena, key);
        node->values[node->count++] = value;
    }
    return node;
}

/* Scenarios may give one value where a list is expected. */
static const struct weft_node *as_list(struct weft_arena *arena, const struct weft_node *node)
{
    return node && node->kind == WEFT_NODE_LIST
               ? node
               : with(arena, NULL, NULL, node && node->kind != WEFT_NODE_EMPTY ? node : NULL);
}

static const char *spell_exactly(struct weft_arena *arena, uint32_t ns)
{
    return ns % 1000000 == 0 ? weft_arena_format(arena, "%ums", ns / 1000000)
           : ns % 1000 == 0  ? weft_arena_format(arena, "%uus", ns / 1000)
                             : weft_arena_format(arena, "%uns", ns);
}

static const struct weft_node *fault_for(struct weft_arena *arena,
                                         const struct weft_decision *decision)
{
    bool stall = decision->kind == WEFT_CHOICE_STALL;
    bool delay = weft_choice_is_delay(decision->kind);
    const char *const pairs[][2] = {
        {"who", decision->actor},
        {"choice", stall ? NULL : weft_choice_names[decision->kind]},
        {"after", decision->after.call},
        {"before", decision->before.call},
        {"in", decision->before.function},
        {"nth", weft_arena_format(arena, "%u", decision->occurrence)},
        {"by", delay ? spell_exactly(arena, decision->answer) : NULL},
        {"answer", delay ? NULL : weft_arena_format(arena, "%u", decision->answer)},
        /* The fix may well remove the place. */
        {"optional", "true"},
    };
    const struct weft_node *map = NULL;
    for (size_t i = 0; i < WEFT_COUNT_OF(pairs); i++) {
        map = with(arena, map, pairs[i][0], scalar(arena, pairs[i][1]));
    }
    return with(arena, NULL, stall ? "stall" : "perturb", map);
}

/* The way from one absolute folder to another, ending in '/'; or "" if they are one. */
static const char *way_between(struct weft_arena *arena, const char *from, const char *to)
{
    from = weft_arena_format(arena, "%s/", strcmp(from, "/") == 0 ? "" : from);
    to = weft_arena_format(arena, "%s/", strcmp(to, "/") == 0 ? "" : to);
    size_t shared = 0;
    for (size_t i = 0; from[i] && from[i] == to[i]; i++) {
        shared = from[i] == '/' ? i + 1 : shared;
    }
    const char *way = to + shared;
    for (const char *at = from + shared; *at; at++) {
        way = *at == '/' ? weft_arena_format(arena, "../%s", way) : way;
    }
    return way;
}

static const struct weft_node *moved(struct weft_arena *arena, const char *way,
                                     const struct weft_node *path)
{
    bool relative = path && path->kind == WEFT_NODE_SCALAR && !strchr("/$", path->text[0]);
    return relative ? scalar(arena, weft_arena_format(arena, "%s%s", way, path->text)) : path;
}

/* Programs' paths are relative to the scenario file, which is now somewhere else. */
static const struct weft_node *move_programs(struct weft_arena *arena, const char *way,
                                             const struct weft_node *programs)
{
    const struct weft_node *list = NULL;
    for (size_t i = 0; i < programs->count; i++) {
        const struct weft_node *program = programs->values[i];
        if (program->kind != WEFT_NODE_MAP) {
            program = with(arena, NULL, "run", program);
        }
        const struct weft_node *cwd = weft_node_get(program, "cwd");
        const struct weft_node *files = as_list(arena, weft_node_get(program, "files"));
        const struct weft_node *moved_files = NULL;
        for (size_t k = 0; k < files->count; k++) {
            moved_files = with(arena, moved_files, NULL, moved(arena, way, files->values[k]));
        }
        program = with(arena, program, "cwd", cwd ? moved(arena, way, cwd) : scalar(arena, way));
        list = with(arena, list, NULL, with(arena, program, "files", moved_files));
    }
    return list;
}

static char *compose(const struct weft_scenario *scenario, const struct weft_trial *trial,
                     const char *folder)
{
    struct weft_arena *arena = weft_arena_create();
    char *old_text = weft_scenario_text(scenario);
    struct weft_source source = {scenario->file, scenario->folder, old_text, strlen(old_text)};
    char *error;
    const struct weft_node *root = weft_need((void *)weft_tree_parse(arena, &source, &error));

    const struct weft_node *faults = as_list(arena, weft_node_get(root, "faults"));
    for (size_t i = 0; i < trial->schedule.count; i++) {
        faults = with(arena, faults, NULL, fault_for(arena, &trial->schedule.decisions[i]));
    }
    root = with(arena, with(arena, root, "seed", NULL), "faults", faults->count ? faults : NULL);
    const char *way = way_between(arena, folder, scenario->folder);
    const struct weft_node *programs = as_list(arena, weft_node_get(root, "programs"));
    if (*way && programs->count > 0) {
        root = with(arena, root, "programs", move_programs(arena, way, programs));
    }

    char *text;
    size_t length;
    FILE *out = weft_need(open_memstream(&text, &length));
    const char *message = trial->result.message;
    fprintf(out, "# The faults at the end pin a schedule that showed this bug:\n# %.*s\n",
            (int)strcspn(message, "\r\n"), message);
    char *body = weft_tree_emit(root);
    fputs(body, out);
    fclose(out);
    free(body);
    free(old_text);
    weft_arena_destroy(arena);
    return text;
}

static bool fails_alike(const char *path, const struct weft_subject *subject,
                        const struct weft_result *original)
{
    char *error;
    struct weft_scenario *scenario = weft_scenario_load(path, NULL, &error);
    if (!scenario) {
        fputs(error, stderr);
        free(error);
        return false;
    }
    struct weft_subject saved = *subject;
    saved.scenario = scenario;
    struct weft_trial trial;
    weft_trial_isolate(&saved, &(struct weft_plan){0}, &trial);
    char *cause = weft_cause_of(original);
    bool alike = weft_cause_is(&trial.result, cause);
    if (!alike) {
        fprintf(stderr,
                "error: %s is written, but does not show the failure\n"
                "help: replace its faults that strike at random with ones that are aimed\n",
                path);
    }
    free(cause);
    weft_trial_release(&trial);
    weft_scenario_destroy(scenario);
    return alike;
}

bool weft_regression_save(const char *path, const struct weft_subject *subject,
                          const struct weft_trial *trial)
{
    struct weft_draft draft;
    if (!weft_draft_open(&draft, path)) {
        return false;
    }
    char *copy = weft_string_copy(path);
    char *folder = weft_need(realpath(dirname(copy), NULL));
    char *text = compose(subject->scenario, trial, folder);
    fputs(text, draft.stream);
    free(text);
    free(folder);
    free(copy);
    return weft_draft_commit(&draft) && fails_alike(path, subject, &trial->result);
}
