/* The verbs calls that a program makes itself, beside those of its runtime. */
#ifndef WEFT_FIBER_VERBS_H
#define WEFT_FIBER_VERBS_H

#include "sim/hosts/resident.h"

extern const struct weft_program_verbs weft_fiber_verbs;

#endif
