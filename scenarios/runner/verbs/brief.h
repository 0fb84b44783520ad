/*
 * All that a proxy needs to know. The launcher writes it to the proxy's standard input, so that it
 * passes through ssh or srun untouched, and the job's key appears in no command line.
 */
#ifndef WEFT_VERBS_BRIEF_H
#define WEFT_VERBS_BRIEF_H

#include "scenarios/format/scenario.h"

struct weft_brief {
    const char *ticket;
    uint64_t seed;
    uint32_t ranks;
    uint32_t ranks_on_host; /* Those of every node that shares the proxy's host. */
    const char *cwd;
    struct weft_source scenario;
    /* These end with NULL. Without a program, the ranks run the scenario's traffic. */
    char **program;
    char **environment;

    char *storage; /* Of one that was read. */
};

/* Blocks until it is written. False if the reader has gone. */
bool weft_brief_write(const struct weft_brief *brief, int descriptor);

/* Reads no further than its end. False if it is cut short, or from another version of weft. */
WEFT_MUST_CHECK bool weft_brief_read(struct weft_brief *brief, int descriptor);

/* For one that was read, successfully or not. */
void weft_brief_release(struct weft_brief *brief);

#endif
