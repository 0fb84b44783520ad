/* The options of `weft run` that apply to real verbs. Device options go to the environment. */
#ifndef WEFT_VERBS_OPTIONS_H
#define WEFT_VERBS_OPTIONS_H

#include "scenarios/format/keys.h"

extern struct weft_host_options {
    WEFT_LIST_OF(char *) hosts;
    const char *agent; /* Or NULL. */
} weft_host_options;

#endif
