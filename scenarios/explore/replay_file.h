/* Replay files: a scenario, the choices of one run of it, and how that run failed. */
#ifndef WEFT_REPLAY_FILE_H
#define WEFT_REPLAY_FILE_H

#include "scenarios/explore/trial.h"

enum { WEFT_REPLAY_VERSION = 1, WEFT_MAX_REPLAY_BYTES = 512 << 20 };

/* It owns everything that it points to. */
struct weft_replay {
    struct weft_scenario *scenario;
    struct weft_plan plan; /* Gives the run again. It points to the two fields below. */
    struct weft_schedule schedule;
    struct weft_landmarks landmarks;
    bool strict;
    const char *weft_version;
    const char *cause;
    const char *message;
    enum weft_failure_kind kind;
    uint64_t digest;
    json_t *json;
};

/*
 * Writes one for a failed trial into `folder`. Returns its path, for the caller to free; or NULL,
 * having said why.
 */
char *weft_replay_write(const char *folder, const struct weft_subject *subject,
                        const struct weft_plan *plan, const struct weft_trial *trial);

/* For bad input these return NULL, with a complete message in `*error` for the caller to free. */
struct weft_replay *weft_replay_load(const char *path, char **error);
struct weft_replay *weft_replay_load_stream(FILE *in, const char *name, char **error);

void weft_replay_destroy(struct weft_replay *replay);

#endif
