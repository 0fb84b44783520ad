/* Everything about the runtime that can be tuned. Every process of a job uses the same values. */
#ifndef WEFT_JOB_SETTINGS_H
#define WEFT_JOB_SETTINGS_H

#include <stdint.h>

struct weft_job_settings {
    uint32_t fanout;             /* Children of each proxy in the gates' tree; 1 or more. */
    uint32_t control_window;     /* Of the channels that carry control messages; 1 to 100. */
    uint32_t control_retries;    /* Resends before a peer counts as dead; 0 outlasts 30 s. */
    uint64_t control_timeout_ns; /* Before their first resend. */
    uint64_t probe_after_ns;     /* How long a waiter at a gate waits before its first probe. */
};

struct weft_settings {
    struct weft_job_settings job;
};

struct weft_settings weft_settings_default(void);

#endif
