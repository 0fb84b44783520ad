/* A run's private folder, which holds $WEFT_TMP. Both back ends use this. */
#ifndef WEFT_WORKSPACE_H
#define WEFT_WORKSPACE_H

#include "scenarios/programs/programs_keys.h"

struct weft_workspace {
    char *root; /* The back end may keep files of its own here. */
    char *tmp;  /* Inside it; empty but for the programs' `files`. */
    int lock;
};

/* Returns NULL, or why it could not, for the caller to free. Destroy it either way. */
char *weft_workspace_create(struct weft_workspace *workspace,
                            const struct weft_program_specs *specs);

/* Removes those that were left behind when weft was killed. */
void weft_workspaces_sweep(void);

/* Removes all that it holds. The folders themselves may serve the next, until the process exits. */
void weft_workspace_destroy(struct weft_workspace *workspace);

#endif
