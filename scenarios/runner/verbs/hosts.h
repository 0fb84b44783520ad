/* Where proxies run and how they get there: --hosts, --launch-agent and Slurm. */
#ifndef WEFT_VERBS_HOSTS_H
#define WEFT_VERBS_HOSTS_H

#include <stdint.h>

#include "core/job/member.h"
#include "scenarios/format/memory.h"

/* The command that runs `weft-verbs proxy` for a node. It ends with NULL. */
char **weft_hosts_command(struct weft_arena *arena, uint32_t node);

/* At most how many ranks share the host of a node. */
uint32_t weft_hosts_crowd(struct weft_job_shape shape, uint32_t node);

/* This worker's executable, which must have the same path on every host. */
char *weft_hosts_worker(struct weft_arena *arena);

#endif
