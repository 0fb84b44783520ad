/* The ways in which a run can fail. */
#ifndef WEFT_FAILURE_H
#define WEFT_FAILURE_H

enum weft_failure_kind {
    WEFT_FAILURE_DEADLOCK,
    WEFT_FAILURE_TIMEOUT,
    WEFT_FAILURE_CRASH,
    WEFT_FAILURE_EXIT,
    WEFT_FAILURE_CORRUPTION,
    WEFT_FAILURE_INVARIANT,
    WEFT_FAILURE_MISUSE,
    WEFT_FAILURE_EXPECTATION,
};

/* The names that results and scenarios use, by kind, ending with NULL. */
extern const char *const weft_failure_names[];

#endif
