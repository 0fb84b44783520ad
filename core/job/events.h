/* What a job's processes observe. The detail of each is the job's key, a uint64_t. */
#ifndef WEFT_JOB_EVENTS_H
#define WEFT_JOB_EVENTS_H

#include "core/base/event.h"

enum weft_job_gate { WEFT_GATE_STARTUP, WEFT_GATE_SHUTDOWN, WEFT_JOB_GATES };

/* By gate, ending with NULL. */
extern const char *const weft_job_gate_names[];

extern struct weft_event_type weft_job_launched; /* ranks, ranks_per_node */
extern struct weft_event_type weft_job_arrived;  /* gate, rank */
extern struct weft_event_type weft_job_opened;   /* gate, status; by the launcher */
extern struct weft_event_type weft_job_relayed;  /* gate; by a proxy, as it releases its ranks */
extern struct weft_event_type weft_job_passed;   /* gate, rank, status */
/* Each by its parent. */
extern struct weft_event_type weft_job_rank_ended;  /* rank, code, signal */
extern struct weft_event_type weft_job_proxy_ended; /* node, code, signal */

#endif
