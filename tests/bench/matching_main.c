/*
 * What one message costs, through the p2p and fragment layers on fake connections, while 1,000 or
 * 100,000 unexpected messages or posted receives wait. Fails if the cost more than doubles.
 */
#include <stdio.h>
#include <time.h>

#include "core/base/assert.h"
#include "tests/unit/support/fake_ranks.h"

enum { SHALLOW = 1000, DEEP = 100000, OPERATIONS = 200000, REPEATS = 3, BATCH = 16 };

struct workload {
    const char *name;
    bool posted; /* Receives wait; otherwise messages do. */
    bool any_source;
    bool any_tag;
    bool newest_first; /* The worst order for a list that is searched from the front. */
};

static const struct workload workloads[] = {
    {"unexpected, oldest first", .posted = false},
    {"unexpected, newest first", .newest_first = true},
    {"unexpected, any source", .any_source = true, .newest_first = true},
    {"unexpected, any tag", .any_tag = true},
    {"posted, oldest first", .posted = true},
    {"posted, newest first", .posted = true, .newest_first = true},
    {"posted, any source", .posted = true, .any_source = true, .newest_first = true},
    {"posted, any tag", .posted = true, .any_tag = true},
};

static struct fake_ranks ranks;

static uint32_t sender_of(int32_t tag)
{
    return 1 + (uint32_t)tag % (FAKE_RANKS - 1);
}

static void start(const struct workload *workload, bool receives, int32_t tag)
{
    if (!receives) {
        weft_p2p_release(fake_send(FAKE_TRANSFER(&ranks, sender_of(tag), 0, .tag = tag)));
        return;
    }
    int32_t source = workload->any_source ? WEFT_ANY_SOURCE : (int32_t)sender_of(tag);
    weft_p2p_release(fake_receive(
        FAKE_TRANSFER(&ranks, 0, source, .tag = workload->any_tag ? WEFT_ANY_TAG : tag)));
}

static void start_range(const struct workload *workload, bool receives, int32_t first,
                        int32_t count)
{
    for (int32_t tag = first; tag < first + count; tag++) {
        start(workload, receives, tag);
    }
    fake_ranks_settle(&ranks);
}

static double cpu_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

/* Adds to the queue and takes from it in turn, so that its depth stays the same. */
static double measure(const struct workload *workload, int32_t depth)
{
    fake_ranks_init(&ranks, NULL);
    start_range(workload, workload->posted, 0, depth);
    double start_ns = cpu_ns();
    for (int32_t done = 0; done < OPERATIONS; done += BATCH) {
        start_range(workload, workload->posted, depth + done, BATCH);
        start_range(workload, !workload->posted, workload->newest_first ? depth + done : done,
                    BATCH);
    }
    double cost_ns = (cpu_ns() - start_ns) / OPERATIONS;
    WEFT_ASSERT(ranks.seen[WEFT_PACKET_MATCH] ==
                OPERATIONS + (workload->posted ? 0U : (unsigned)depth));
    fake_ranks_release(&ranks);
    return cost_ns;
}

static double best_of(const struct workload *workload, int32_t depth)
{
    double best_ns = measure(workload, depth);
    for (int i = 1; i < REPEATS; i++) {
        double cost_ns = measure(workload, depth);
        best_ns = WEFT_MIN(best_ns, cost_ns);
    }
    return best_ns;
}

int main(void)
{
    bool flat = true;
    printf("%-28s %10d %10d  ratio\n", "matching, ns a message at", SHALLOW, DEEP);
    for (size_t i = 0; i < WEFT_COUNT_OF(workloads); i++) {
        double shallow_ns = best_of(&workloads[i], SHALLOW);
        double deep_ns = best_of(&workloads[i], DEEP);
        printf("%-28s %10.0f %10.0f  %5.2f\n", workloads[i].name, shallow_ns, deep_ns,
               deep_ns / shallow_ns);
        flat &= deep_ns <= 2 * shallow_ns;
    }
    return flat ? 0 : 1;
}
