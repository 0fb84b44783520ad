/* Everything about the runtime that can be tuned. Every process of a job uses the same values. */
#ifndef WEFT_JOB_SETTINGS_H
#define WEFT_JOB_SETTINGS_H

#include <stdint.h>

#include "core/fragment/fragment.h"

enum { WEFT_JOB_MAX_FANOUT = 4096 };

struct weft_job_settings {
    uint32_t fanout;         /* Children of the launcher, and of each proxy, in the gates' tree. */
    uint64_t probe_after_ns; /* How long a waiter waits before its first probe. Not 0. */
    /* Of the acknowledged channels that carry control messages. */
    uint32_t control_window;
    uint32_t control_first_sequence;
    uint32_t control_retries;    /* Resends before a node counts as dead; 0 outlasts 30 s. */
    uint64_t control_timeout_ns; /* Before the first resend: from 1 us to 1 s. */
};

struct weft_settings {
    struct weft_job_settings job;
    struct weft_fragment_settings fragment;
    uint32_t iof_window_bytes; /* What a source may read beyond what is acknowledged. */
};

struct weft_settings weft_settings_default(void);

#endif
