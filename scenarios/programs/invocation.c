#include "scenarios/programs/invocation.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Stands for $WEFT_TMP before a run has made it. */
static const char future_tmp[] = "/nonexistent/WEFT_TMP";

struct builder {
    struct weft_arena *arena;
    const struct weft_program_spec *spec;
    char **envp;
    char *error;
    bool lacks_file; /* The error is one that the run itself might mend. */
};

static char **slot_of(struct builder *builder, const char *name, size_t length)
{
    char **slot = builder->envp;
    while (*slot && (strncmp(*slot, name, length) != 0 || (*slot)[length] != '=')) {
        slot++;
    }
    return slot;
}

static void set_variable(struct builder *builder, const char *name, const char *value)
{
    *slot_of(builder, name, strlen(name)) = weft_arena_format(builder->arena, "%s=%s", name, value);
}

static struct weft_place place_of(const struct builder *builder, const char *key, size_t index)
{
    const struct weft_node *node = weft_node_at(builder->spec->written, key);
    bool has_parts = node != builder->spec->written && node->kind != WEFT_NODE_SCALAR;
    return has_parts && index < node->count ? node->values[index]->place : node->place;
}

/* The length of NAME if `text` starts with ${NAME}. Other forms are left for a shell to read. */
static size_t reference_length(const char *text)
{
    if (text[0] != '$' || text[1] != '{' || isdigit((unsigned char)text[2])) {
        return 0;
    }
    size_t length = 0;
    while (isalnum((unsigned char)text[2 + length]) || text[2 + length] == '_') {
        length++;
    }
    return text[2 + length] == '}' ? length : 0;
}

static char *expand(struct builder *builder, const char *text, const char *key, size_t index)
{
    char *expanded = NULL;
    size_t bytes = 0;
    FILE *out = weft_need(open_memstream(&expanded, &bytes));
    while (*text) {
        size_t length = reference_length(text);
        const char *variable = length ? *slot_of(builder, text + 2, length) : NULL;
        if (length && !variable && !builder->error) {
            builder->error = weft_place_error(
                place_of(builder, key, index),
                weft_arena_format(builder->arena, "set it, or write $${%.*s} to pass the text on",
                                  (int)length, text + 2),
                "the variable %.*s is not set", (int)length, text + 2);
        }
        if (variable) {
            (void)fputs(variable + length + 1, out);
            text += length + strlen("${}");
        } else if (strncmp(text, "$${", 3) == 0) {
            (void)fputs("${", out);
            text += 3;
        } else {
            (void)fputc(*text++, out);
        }
    }
    (void)fclose(out);
    char *copy = weft_arena_copy(builder->arena, weft_need(expanded), bytes);
    free(expanded);
    return copy;
}

static void build_environment(struct builder *builder, const char *tmp, int64_t rank)
{
    enum { OWN_VARIABLES = 5 };
    const struct weft_program_spec *spec = builder->spec;
    size_t inherited = 0;
    while (environ[inherited]) {
        inherited++;
    }
    builder->envp = weft_arena_alloc(
        builder->arena, inherited + spec->env.count + OWN_VARIABLES + 1, sizeof(char *));
    memcpy(builder->envp, environ, inherited * sizeof(char *));
    set_variable(builder, "WEFT_TMP", tmp);
    set_variable(builder, "TMPDIR", tmp);
    if (rank != WEFT_NO_RANK) {
        set_variable(builder, "WEFT_RANK", weft_arena_format(builder->arena, "%ld", (long)rank));
        set_variable(builder, "WEFT_SIZE", weft_arena_format(builder->arena, "%u", spec->ranks));
    }
    for (size_t i = 0; i < spec->env.count; i++) {
        set_variable(builder, spec->env.names[i], expand(builder, spec->env.values[i], "env", i));
    }
}

static const char *within(struct builder *builder, const char *folder, const char *path)
{
    while (strncmp(path, "./", 2) == 0) {
        path += 2;
    }
    return path[0] == '/' ? path : weft_arena_format(builder->arena, "%s/%s", folder, path);
}

/* 0 if it is an executable file, else an errno value. */
static int probe(const char *path)
{
    struct stat status;
    if (stat(path, &status) < 0 || access(path, X_OK) < 0) {
        return errno;
    }
    return S_ISDIR(status.st_mode) ? EISDIR : 0;
}

static const char *search_path(struct builder *builder, const char *cwd, const char *name)
{
    const char *variable = *slot_of(builder, "PATH", strlen("PATH"));
    const char *folders = variable ? variable + strlen("PATH=") : "/usr/local/bin:/usr/bin:/bin";
    for (;;) {
        size_t length = strcspn(folders, ":");
        const char *path = within(builder, cwd,
                                  weft_arena_format(builder->arena, "%.*s%s%s", (int)length,
                                                    folders, length ? "/" : "", name));
        if (probe(path) == 0) {
            return path;
        }
        if (!folders[length]) {
            return NULL;
        }
        folders += length + 1;
    }
}

static const char *remedy_for(struct builder *builder, const char *cwd, const char *name, int error)
{
    if (error == EACCES) {
        return "make it executable with chmod +x";
    }
    if (builder->spec->run.count == 1 && strchr(name, ' ')) {
        return "`run` is a list of words: write [PROGRAM, ARGUMENT, ...], or [sh, -c, 'COMMAND']";
    }
    if (!strchr(name, '/') && probe(within(builder, cwd, name)) == 0) {
        return weft_arena_format(builder->arena, "write ./%s for the one in %s", name, cwd);
    }
    if (name[0] == '/') {
        return "build it first, or correct its path";
    }
    return strchr(name, '/')
               ? weft_arena_format(builder->arena, "a relative path starts from %s", cwd)
               : "install it, or give its path";
}

static void locate(struct builder *builder, struct weft_invocation *invocation, const char *folder)
{
    const char *name = invocation->argv[0];
    struct stat status;
    builder->lacks_file = true;
    if (stat(invocation->cwd, &status) < 0 || !S_ISDIR(status.st_mode)) {
        builder->error = weft_place_error(place_of(builder, "cwd", 0),
                                          "paths are relative to the scenario's file",
                                          "%s is not a folder", invocation->cwd);
        return;
    }
    if (!strchr(name, '/')) {
        invocation->path = search_path(builder, invocation->cwd, name);
    } else if (probe(invocation->path = within(builder, invocation->cwd, name)) != 0 &&
               probe(within(builder, folder, name)) == 0) {
        /* Whatever `cwd` is, a path in a scenario may be relative to the scenario. */
        invocation->path = within(builder, folder, name);
    }
    int error = invocation->path ? probe(invocation->path) : ENOENT;
    if (error) {
        builder->error = weft_place_error(
            place_of(builder, "run", 0), remedy_for(builder, invocation->cwd, name, error),
            "cannot run '%s': %s", name, invocation->path ? strerror(error) : "it is not on PATH");
    }
}

static void build(struct builder *builder, struct weft_invocation *invocation,
                  const struct weft_scenario *scenario, const char *tmp, int64_t rank)
{
    const struct weft_program_spec *spec = builder->spec;
    build_environment(builder, tmp, rank);
    *invocation = (struct weft_invocation){
        .argv = weft_arena_alloc(builder->arena, spec->run.count + 1, sizeof(char *)),
        .envp = builder->envp,
        .cwd = spec->cwd ? within(builder, scenario->folder, expand(builder, spec->cwd, "cwd", 0))
                         : scenario->folder,
    };
    for (size_t i = 0; i < spec->run.count; i++) {
        invocation->argv[i] = expand(builder, spec->run.items[i], "run", i);
    }
    set_variable(builder, "PWD", invocation->cwd);
    if (!builder->error) {
        locate(builder, invocation, scenario->folder);
    }
}

char *weft_invocation_build(struct weft_invocation *invocation, struct weft_arena *arena,
                            const struct weft_scenario *scenario,
                            const struct weft_program_spec *spec, const char *tmp, int64_t rank)
{
    struct builder builder = {.arena = arena, .spec = spec};
    build(&builder, invocation, scenario, tmp, rank);
    return builder.error;
}

/* Returns the error, and if there is none sets `*path`; both are for the caller to free. */
static char *foresee(const struct weft_scenario *scenario, const struct weft_program_spec *spec,
                     char **path)
{
    struct builder builder = {.arena = weft_arena_create(), .spec = spec};
    struct weft_invocation invocation;
    build(&builder, &invocation, scenario, future_tmp, spec->ranks ? 0 : WEFT_NO_RANK);
    if (builder.error && builder.lacks_file && strstr(invocation.cwd, future_tmp)) {
        /* The folder is yet to be made, but the program may be known already. */
        free(builder.error);
        builder.error = NULL;
        const char *cwd = invocation.cwd;
        invocation.cwd = scenario->folder;
        locate(&builder, &invocation, scenario->folder);
        invocation.cwd = cwd;
    }
    *path = builder.error ? NULL : weft_string_copy(invocation.path);
    if (builder.error && builder.lacks_file &&
        (spec->after.count > 0 || strstr(invocation.argv[0], future_tmp) ||
         strstr(invocation.cwd, future_tmp))) {
        free(builder.error);
        builder.error = NULL;
    }
    weft_arena_destroy(builder.arena);
    return builder.error;
}

char *weft_programs_check(const struct weft_scenario *scenario)
{
    const struct weft_program_specs *specs =
        weft_scenario_section(scenario, &weft_section_programs);
    char *error = NULL;
    for (size_t i = 0; !error && i < specs->list.count; i++) {
        const struct weft_program_spec *spec = &specs->list.items[i];
        char *path;
        error = foresee(scenario, spec, &path);
        free(path);
        for (size_t j = 0; !error && j < spec->files.count; j++) {
            if (access(spec->files.items[j], R_OK) < 0) {
                error =
                    weft_place_error(place_of(&(struct builder){.spec = spec}, "files", j),
                                     "paths are relative to the scenario's file",
                                     "cannot read %s: %s", spec->files.items[j], strerror(errno));
            }
        }
    }
    return error;
}

char *weft_program_find(const struct weft_scenario *scenario, const struct weft_program_spec *spec)
{
    char *path;
    free(foresee(scenario, spec, &path));
    return path;
}
