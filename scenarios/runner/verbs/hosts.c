#include "scenarios/runner/verbs/hosts.h"

#include <stdlib.h>
#include <string.h>

#include "scenarios/format/shell.h"
#include "scenarios/runner/verbs/options.h"

/* Several steps of a job share each node, and srun must leave binding to the ranks. */
#define SRUN "srun --overlap --nodes=1 --ntasks=1 --cpu-bind=none --unbuffered"

static uint32_t slurm_nodes(void)
{
    const char *count = getenv("SLURM_JOB_ID") ? getenv("SLURM_JOB_NUM_NODES") : NULL;
    return count ? (uint32_t)strtoul(count, NULL, 10) : 0;
}

/* Nodes are dealt to this many hosts in turn. */
static uint32_t host_count(void)
{
    return weft_host_options.hosts.count > 0 ? (uint32_t)weft_host_options.hosts.count
                                             : WEFT_MAX(slurm_nodes(), 1);
}

char *weft_hosts_worker(struct weft_arena *arena)
{
    return weft_arena_adopt(arena, weft_need(realpath("/proc/self/exe", NULL)));
}

static char **words_of(struct weft_arena *arena, const char *const *words, size_t count)
{
    return memcpy(weft_arena_alloc(arena, count + 1, sizeof *words), words, count * sizeof *words);
}

/* The shell splits the agent into words as the user would expect, and leaves the rest alone. */
static char **through(struct weft_arena *arena, const char *agent, const char *host,
                      const char *worker)
{
    const char *words[] = {"/bin/sh", "-c", weft_arena_format(arena, "exec %s \"$@\"", agent),
                           "weft",    host, worker,
                           "proxy"};
    return words_of(arena, words, WEFT_COUNT_OF(words));
}

char **weft_hosts_command(struct weft_arena *arena, uint32_t node)
{
    const char *worker = weft_hosts_worker(arena);
    const char *agent = weft_host_options.agent;
    uint32_t index = node % host_count();
    if (weft_host_options.hosts.count == 0 && slurm_nodes() > 0 && !agent) {
        return through(arena, SRUN " --relative", weft_arena_format(arena, "%u", index), worker);
    }
    const char *host =
        weft_host_options.hosts.count > 0 ? weft_host_options.hosts.items[index] : "localhost";
    if (!agent && strcmp(host, "localhost") == 0) {
        return words_of(arena, (const char *[]){worker, "proxy"}, 2);
    }
    if (!agent && slurm_nodes() > 0) {
        return through(arena, SRUN " --nodelist", host, worker);
    }
    return through(arena, agent ? agent : "ssh -x -T", host,
                   weft_arena_adopt(arena, weft_shell_quote(worker)));
}

uint32_t weft_hosts_crowd(struct weft_job_shape shape, uint32_t node)
{
    uint32_t count = host_count();
    uint32_t nodes = weft_job_nodes(shape);
    uint32_t sharing = 0;
    for (uint32_t index = 0; index < WEFT_MIN(count, nodes); index++) {
        char *const *hosts = weft_host_options.hosts.items;
        if (hosts ? strcmp(hosts[index], hosts[node % count]) == 0 : index == node % count) {
            sharing += (nodes - index - 1) / count + 1;
        }
    }
    return sharing * shape.ranks_per_node;
}
