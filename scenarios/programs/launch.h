/* How an item of `programs` is handed to whatever hosts that kind of program. */
#ifndef WEFT_LAUNCH_H
#define WEFT_LAUNCH_H

#include "scenarios/programs/invocation.h"
#include "scenarios/runner/hook.h"

/* An item whose time has come. All of it lasts until the run's hooks are destroyed. */
struct weft_launch {
    struct weft_run *run;
    const struct weft_program_spec *spec;
    const char *path; /* The executable: absolute, and known to exist. */
    char **argv;      /* Expanded; ends with NULL. */
    char **envp;      /* The whole environment; ends with NULL. */
    const char *cwd;  /* Absolute. */
};

/* Hosts the programs that it claims, in place of the process host. */
struct weft_program_host {
    bool (*claims)(const char *path);
    /* Starts it on `spec->ranks` ranks, or if that is 0 on all. The host judges how it ends. */
    void (*launch)(struct weft_launch *launch);
};

/* WEFT_REGISTER(weft_program_hosts, variable) */
WEFT_REGISTERED_DECLARE(weft_program_hosts, struct weft_program_host);

/* The host calls this once, when every rank has ended. Until then the item holds the run. */
void weft_launch_finished(struct weft_launch *launch);

#endif
