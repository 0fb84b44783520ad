/* The `stall` and `perturb` faults, which pin one of the choices that exploration would make. */
#ifndef WEFT_PERTURB_KEYS_H
#define WEFT_PERTURB_KEYS_H

#include "scenarios/faults/faults_keys.h"

struct weft_perturb_fault {
    const char *who;
    const char *before; /* Each of these three is NULL for any. */
    const char *function;
    const char *after;
    uint64_t nth; /* 0 for every time. */
    uint32_t delay_ns;
    uint32_t answer;
    const char *choice_name;
    /* Derived by the simulator: an enum weft_choice_kind. */
    unsigned choice;
};

extern const struct weft_fault_kind weft_fault_stall;
extern const struct weft_fault_kind weft_fault_perturb;

#endif
