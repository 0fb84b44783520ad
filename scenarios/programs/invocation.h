/* Turns an item of `programs` into what exec takes. Both back ends use this. */
#ifndef WEFT_INVOCATION_H
#define WEFT_INVOCATION_H

#include "scenarios/programs/programs_keys.h"

struct weft_invocation {
    const char *path; /* The executable: absolute, and known to exist. */
    char **argv;      /* Both lists end with NULL. */
    char **envp;
    const char *cwd; /* Absolute. */
};

/* For a program that is not one of several plain processes. */
enum { WEFT_NO_RANK = -1 };

/*
 * Expands variables and finds the executable; `tmp` is $WEFT_TMP. All of it lives in `arena`.
 * Returns NULL, or a complete message that points into the scenario, for the caller to free.
 */
char *weft_invocation_build(struct weft_invocation *invocation, struct weft_arena *arena,
                            const struct weft_scenario *scenario,
                            const struct weft_program_spec *spec, const char *tmp, int64_t rank);

/* Before a run: such a message for the first item that is certain not to start, or NULL. */
char *weft_programs_check(const struct weft_scenario *scenario);

/* The executable that an item names, to free; NULL if there is none yet. For work before a run. */
char *weft_program_find(const struct weft_scenario *scenario, const struct weft_program_spec *spec);

#endif
