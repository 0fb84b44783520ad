/* Evenly spaced events of a run, with the digest so far: they show where a replay goes astray. */
#ifndef WEFT_LANDMARKS_H
#define WEFT_LANDMARKS_H

#include <jansson.h>

#include "sim/engine/journal.h"

enum { WEFT_LANDMARKS_MAX = 64 };

struct weft_landmark {
    uint64_t events; /* So far, counting this one. */
    uint64_t digest;
    char *text; /* As in a trace. */
};

/* Zero is an empty set. */
struct weft_landmarks {
    struct weft_landmark marks[WEFT_LANDMARKS_MAX];
    size_t count;
};

/* Set the first two and leave the rest at zero. */
struct weft_surveyor {
    struct weft_landmarks *landmarks;      /* Filled as the run goes. */
    const struct weft_landmarks *expected; /* Or NULL. */
    size_t met;
    uint64_t events;
    unsigned spacing_bits;
};

/* `surveyor` must outlive the run. */
void weft_surveyor_start(struct weft_surveyor *surveyor, struct weft_engine *engine);

void weft_landmarks_release(struct weft_landmarks *landmarks);

json_t *weft_landmarks_to_json(const struct weft_landmarks *landmarks);
/* `landmarks` is empty, and needs releasing even after a failure. */
WEFT_MUST_CHECK bool weft_landmarks_from_json(struct weft_landmarks *landmarks, json_t *json);

#endif
