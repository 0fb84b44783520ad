/* What became of one run. A result owns its strings and arrays; zero is an empty, passing one. */
#ifndef WEFT_RESULT_H
#define WEFT_RESULT_H

#include <jansson.h>

#include "scenarios/format/scenario.h"

enum weft_outcome {
    WEFT_OUTCOME_PASS,
    WEFT_OUTCOME_FAIL,
    WEFT_OUTCOME_SKIP,
    WEFT_OUTCOME_ERROR, /* weft could not do the run: exit status 3. */
    WEFT_OUTCOMES,
};

struct weft_result_counter {
    char *name;
    uint64_t value;
};

/* These lists grow by WEFT_APPEND. */
struct weft_result_counts {
    struct weft_result_counter *items;
    size_t count;
};

struct weft_result_lines {
    char **items;
    size_t count;
};

struct weft_result_item {
    char *name;
    char *kind;
    uint64_t messages;
    uint64_t bytes;
    uint64_t samples;                 /* Of latency. */
    uint64_t measures[WEFT_MEASURES]; /* In nanoseconds, and bits a second. */
};

struct weft_result {
    char *scenario;
    char *file;
    char *backend;
    uint64_t seed;
    enum weft_outcome outcome;
    /* Why it failed, was skipped or could not be done. The first line stands alone. */
    char *message;
    enum weft_failure_kind kind; /* Of a failure. */
    bool known_failure;          /* A skip because it showed the scenario's `known_failure`. */
    char *replay;                /* The path of its replay file, or NULL. */
    char *command;               /* A shell command that repeats it, or NULL. */

    bool simulated; /* The next three apply. */
    char *inexact;  /* What left the simulator's control, or NULL. */
    uint64_t digest;
    uint64_t virtual_time_ns;
    uint64_t wall_time_ns;

    struct weft_result_counts counters; /* In order of name. */
    struct weft_result_counts probes;   /* Those that fired, likewise. */
    WEFT_LIST_OF(struct weft_result_item) items;
    struct weft_result_lines notes;
    struct weft_result_lines warnings; /* --strict turns these into a failure. */
    struct weft_result_lines left_out; /* Expectations that do not apply to this run. */
    char *output;                      /* What its programs printed; any bytes. */
    size_t output_length;
};

/* Starts a passing result. */
void weft_result_init(struct weft_result *result, const struct weft_scenario *scenario,
                      const char *backend, uint64_t seed);

/* Leaves it empty. */
void weft_result_release(struct weft_result *result);

/* These replace the outcome and the message, which may be among the arguments. */
WEFT_PRINTF(3, 4)
void weft_result_fail(struct weft_result *result, enum weft_failure_kind kind, const char *format,
                      ...);
WEFT_PRINTF(3, 4)
void weft_result_conclude(struct weft_result *result, enum weft_outcome outcome, const char *format,
                          ...);

WEFT_PRINTF(2, 3) void weft_result_note(struct weft_result *result, const char *format, ...);
WEFT_PRINTF(2, 3) void weft_result_warn(struct weft_result *result, const char *format, ...);

/* These add to the count of that name, which starts at 0. */
void weft_result_count(struct weft_result *result, const char *name, uint64_t amount);
void weft_result_count_probe(struct weft_result *result, const char *name, uint64_t hits);

/* 0 if there is none of that name. */
uint64_t weft_result_counter(const struct weft_result *result, const char *name);
uint64_t weft_result_probe(const struct weft_result *result, const char *name);

/* An entry of a result file's `runs`, and the form in which results pass between processes. */
json_t *weft_result_to_json(const struct weft_result *result);

/* False, leaving `result` empty, if `json` is not such an entry. */
WEFT_MUST_CHECK bool weft_result_from_json(struct weft_result *result, json_t *json);

#endif
