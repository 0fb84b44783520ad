/* The scenario's `programs` key. */
#ifndef WEFT_PROGRAMS_KEYS_H
#define WEFT_PROGRAMS_KEYS_H

#include "scenarios/format/scenario.h"

/* In `exit`: any status or signal will do. A signal is its number, negated. */
enum { WEFT_EXIT_ANY = 256 };

struct weft_program_spec {
    /* These three are as written: ${VAR} is expanded when the program starts. */
    WEFT_LIST_OF(const char *) run;
    struct weft_pairs env;
    const char *cwd; /* Or NULL. */

    const char *name;
    bool named; /* The scenario gave that name. */
    uint32_t node;
    uint32_t ranks; /* 0 if not given. */
    uint64_t start_ns;
    WEFT_LIST_OF(const char *) after;
    bool service;
    bool restart;
    uint64_t restart_delay_ns;
    WEFT_LIST_OF(const char *) files;
    const char *input; /* The text of its standard input, or NULL. */
    int exit;

    const struct weft_node *written;
    size_t *awaited; /* For each of `after`, its index among the programs. */
};

struct weft_program_specs {
    WEFT_LIST_OF(struct weft_program_spec) list;
};

/* Its value is a struct weft_program_specs. */
extern struct weft_section weft_section_programs;

#endif
