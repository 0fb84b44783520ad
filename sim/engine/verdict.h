/* What a run has to say when it ends: its failure, notes, counters and loss of exactness. */
#ifndef WEFT_VERDICT_H
#define WEFT_VERDICT_H

#include <stdio.h>

#include "sim/engine/engine.h"

struct weft_note {
    char *text;
    uint64_t repeats; /* After the first. */
};

struct weft_counter {
    char *name;
    uint64_t value;
};

/* Read it through engine->verdict. */
struct weft_verdict {
    char *failure; /* NULL unless the run failed. */
    enum weft_failure_kind failure_kind;
    char *refusal; /* Why weft could not do the run at all, or NULL. */
    char *inexact; /* The first thing that left the simulator's control, or NULL. */
    /* Hosts set this if the run leaves state behind, so that the next needs a fresh process. */
    bool spoils_process;
    struct weft_note *notes;
    size_t note_count;
    uint64_t notes_dropped;
    struct weft_counter **counters;
    size_t counter_count;
    /* When useful work last moved; tells a timeout from a deadlock. */
    uint64_t progress_ns;
    size_t note_capacity;
    size_t counter_capacity;
};

/* Fails and stops the run. Only the first failure is kept. */
WEFT_PRINTF(3, 4)
void weft_verdict_fail(struct weft_engine *engine, enum weft_failure_kind kind, const char *format,
                       ...);

/* Stops a run that weft cannot do, which neither passes nor fails. */
WEFT_PRINTF(2, 3) void weft_verdict_refuse(struct weft_engine *engine, const char *format, ...);

WEFT_PRINTF(2, 3) void weft_verdict_inexact(struct weft_engine *engine, const char *format, ...);

/* Something the user should know that fails nothing. Repeats are counted; 100 differ at most. */
WEFT_PRINTF(2, 3) void weft_verdict_note(struct weft_engine *engine, const char *format, ...);

/* The counter of that name, which starts at 0. The pointer lasts as long as the engine. */
uint64_t *weft_verdict_counter(struct weft_engine *engine, const char *name);

/* Call when the user's work moves: not for polls in vain, resends or liveness probes. */
static inline void weft_verdict_progress(struct weft_engine *engine)
{
    engine->verdict->progress_ns = engine->now_ns;
}

/* Prints what each actor waits on. */
void weft_verdict_describe_waits(const struct weft_engine *engine, FILE *out);

/* "1.204 ms". Returned by value, for use as a printf argument. */
struct weft_duration_text {
    char text[32];
} weft_duration_format(uint64_t ns);

#endif
