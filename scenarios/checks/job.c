#include "scenarios/checks/job.h"

#include <stdlib.h>

#include "core/job/events.h"
#include "scenarios/checks/checker.h"
#include "sim/engine/memory.h"

struct rank_history {
    bool arrived[WEFT_JOB_GATES];
    bool passed[WEFT_JOB_GATES];
    bool ended;
};

struct job_history {
    uint64_t key;
    int64_t size;
    int64_t ranks_per_node;
    bool open[WEFT_JOB_GATES];
    int64_t verdicts[WEFT_JOB_GATES];
    struct rank_history *ranks;
};

struct checker {
    struct job_history *jobs;
    size_t count;
    size_t capacity;
};

#define BREACH(actor, ...) weft_verdict_fail((actor)->engine, WEFT_FAILURE_INVARIANT, __VA_ARGS__)

static void launched(void *context, struct weft_actor *, const struct weft_event *event)
{
    struct checker *checker = context;
    WEFT_RESERVE(checker->jobs, checker->capacity, checker->count + 1);
    checker->jobs[checker->count++] = (struct job_history){
        .key = *(const uint64_t *)event->detail,
        .size = event->values[0],
        .ranks_per_node = event->values[1],
        .ranks = weft_sim_calloc((size_t)event->values[0], sizeof(struct rank_history)),
    };
}

/* Every other event follows its job's launch. */
static struct job_history *job_of(struct checker *checker, const struct weft_event *event)
{
    struct job_history *job = &checker->jobs[checker->count - 1];
    while (job > checker->jobs && job->key != *(const uint64_t *)event->detail) {
        job--;
    }
    return job;
}

static void arrived(void *context, struct weft_actor *actor, const struct weft_event *event)
{
    int64_t gate = event->values[0];
    int rank = (int)event->values[1];
    struct rank_history *history = &job_of(context, event)->ranks[rank];
    if (history->arrived[gate]) {
        BREACH(actor, "rank %d arrived twice at the %s gate", rank, weft_job_gate_names[gate]);
    } else if (gate == WEFT_GATE_SHUTDOWN && !history->passed[WEFT_GATE_STARTUP]) {
        BREACH(actor, "rank %d arrived at the shutdown gate without passing the start-up gate",
               rank);
    }
    history->arrived[gate] = true;
}

static void opened(void *context, struct weft_actor *actor, const struct weft_event *event)
{
    struct job_history *job = job_of(context, event);
    int64_t gate = event->values[0];
    const char *name = weft_job_gate_names[gate];
    bool failed = event->values[1] != WEFT_OK;
    if (job->open[gate]) {
        BREACH(actor, "the %s gate opened twice", name);
    }
    job->open[gate] = true;
    job->verdicts[gate] = event->values[1];
    bool anyone_ended = false;
    for (int rank = 0; rank < job->size; rank++) {
        const struct rank_history *history = &job->ranks[rank];
        anyone_ended |= history->ended;
        if (!history->arrived[gate] && !(failed && history->ended)) {
            BREACH(actor, "the %s gate opened before rank %d arrived", name, rank);
        }
    }
    if (failed && !anyone_ended) {
        BREACH(actor, "the %s gate failed, though no rank has died", name);
    }
}

static void passed(void *context, struct weft_actor *actor, const struct weft_event *event)
{
    struct job_history *job = job_of(context, event);
    int64_t gate = event->values[0];
    int rank = (int)event->values[1];
    int64_t verdict = event->values[2];
    const char *name = weft_job_gate_names[gate];
    struct rank_history *history = &job->ranks[rank];
    /* Any other verdict is the rank's own trouble, and no news of the gate. */
    bool from_gate = verdict == WEFT_OK || verdict == WEFT_ERR_PEER_DIED;
    if (history->passed[gate]) {
        BREACH(actor, "rank %d passed the %s gate twice", rank, name);
    } else if (from_gate && !job->open[gate]) {
        BREACH(actor, "rank %d passed the %s gate before it opened", rank, name);
    } else if (from_gate && verdict != job->verdicts[gate]) {
        BREACH(actor, "rank %d was told the wrong outcome of the %s gate", rank, name);
    }
    history->passed[gate] = true;
}

static void rank_ended(void *context, struct weft_actor *, const struct weft_event *event)
{
    job_of(context, event)->ranks[event->values[0]].ended = true;
}

static void proxy_ended(void *context, struct weft_actor *, const struct weft_event *event)
{
    struct job_history *job = job_of(context, event);
    int64_t first = event->values[0] * job->ranks_per_node;
    for (int64_t rank = first; rank < WEFT_MIN(first + job->ranks_per_node, job->size); rank++) {
        job->ranks[rank].ended = true;
    }
}

void *weft_job_checker_start(struct weft_engine *engine)
{
    struct checker *checker = WEFT_NEW(struct checker);
    weft_journal_listen(engine, &weft_job_launched, launched, checker);
    weft_journal_listen(engine, &weft_job_arrived, arrived, checker);
    weft_journal_listen(engine, &weft_job_opened, opened, checker);
    weft_journal_listen(engine, &weft_job_passed, passed, checker);
    weft_journal_listen(engine, &weft_job_rank_ended, rank_ended, checker);
    weft_journal_listen(engine, &weft_job_proxy_ended, proxy_ended, checker);
    return checker;
}

void weft_job_checker_destroy(void *state)
{
    struct checker *checker = state;
    for (size_t i = 0; i < checker->count; i++) {
        free(checker->jobs[i].ranks);
    }
    free(checker->jobs);
    free(checker);
}

WEFT_CHECKER(job, run->world.engine);
