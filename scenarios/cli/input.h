/* INPUT, in both its forms: scenario files and folders, or `-n RANKS -- PROGRAM ARGS...`. */
#ifndef WEFT_INPUT_H
#define WEFT_INPUT_H

#include "scenarios/cli/command.h"

struct weft_input {
    WEFT_LIST_OF(char *) words; /* Paths, or with -n the program and its arguments. */
    uint32_t ranks;             /* 0 without -n. */
    char *text;                 /* With -n: optionally the program's standard input. Owned. */
    struct weft_overrides overrides;
    const char *backend;
    bool strict;
    uint64_t timeout_ns;
    /* Filled in by weft_input_load. */
    WEFT_LIST_OF(struct weft_scenario *) scenarios;
};

/*
 * An argp child for the arguments, -n, --platform, --set, --with, --backend, --strict and
 * --timeout. Its input is a zeroed struct weft_input.
 */
extern const struct argp weft_input_argp;

/*
 * Loads every scenario, searching folders in order of name; -n gives one. Unless it returns
 * WEFT_EXIT_PASSED, it has said what is wrong with each.
 */
enum weft_exit_status weft_input_load(struct weft_input *input, const struct weft_backend *backend);

/* The shell command that runs `scenario` again at `seed`, for the caller to free. */
char *weft_input_command(const struct weft_input *input, const struct weft_scenario *scenario,
                         uint64_t seed);

void weft_input_release(struct weft_input *input);

#endif
