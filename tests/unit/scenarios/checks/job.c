#include "scenarios/checks/job.h"

#include "core/job/events.h"
#include "sim/engine/journal.h"
#include "sim/engine/verdict.h"
#include "tests/unit/test.h"

#define ARRIVE(gate, rank) *WEFT_EVENT(weft_job_arrived, gate, rank)
#define OPEN(gate, status) *WEFT_EVENT(weft_job_opened, gate, status)
#define PASS(gate, rank, status) *WEFT_EVENT(weft_job_passed, gate, rank, status)
#define BOTH_ARRIVE ARRIVE(0, 0), ARRIVE(0, 1)
#define DIED WEFT_ERR_PEER_DIED

/* Plays a job of two ranks on two nodes. */
#define CHECK_HISTORY(expected, ...)                                                               \
    check_history(expected,                                                                        \
                  (struct weft_event[]){*WEFT_EVENT(weft_job_launched, 2, 1), __VA_ARGS__, {0}})

static void check_history(const char *expected, struct weft_event *events)
{
    struct weft_engine *engine = weft_engine_create(NULL);
    void *checker = weft_job_checker_start(engine);
    struct weft_actor *actor = weft_actor_create(engine, 0, "witness");
    for (uint64_t key = 7; events->type; events++) {
        events->detail = &key;
        weft_record(actor, events);
    }
    CHECK_TEXT(engine->verdict->failure ? engine->verdict->failure : "", expected);
    weft_job_checker_destroy(checker);
    weft_engine_destroy(engine);
}

WEFT_TEST(job_checker, accepts_sound_histories)
{
    CHECK_HISTORY("", BOTH_ARRIVE, OPEN(0, WEFT_OK), PASS(0, 1, WEFT_OK), ARRIVE(1, 1));
    CHECK_HISTORY("", ARRIVE(0, 0), *WEFT_EVENT(weft_job_proxy_ended, 1), OPEN(0, DIED),
                  PASS(0, 0, DIED));
    CHECK_HISTORY("", ARRIVE(0, 0), PASS(0, 0, WEFT_ERR_UNREACHABLE));
}

WEFT_TEST(job_checker, names_each_breach)
{
    CHECK_HISTORY("the start-up gate opened before rank 1 arrived", ARRIVE(0, 0), OPEN(0, WEFT_OK));
    CHECK_HISTORY("the start-up gate opened before rank 1 arrived", ARRIVE(0, 0),
                  *WEFT_EVENT(weft_job_rank_ended, 1), OPEN(0, WEFT_OK));
    CHECK_HISTORY("the start-up gate opened twice", BOTH_ARRIVE, OPEN(0, 0), OPEN(0, 0));
    CHECK_HISTORY("the start-up gate failed, though no rank has died", BOTH_ARRIVE, OPEN(0, DIED));
    CHECK_HISTORY("rank 0 passed the start-up gate before it opened", BOTH_ARRIVE, PASS(0, 0, 0));
    CHECK_HISTORY("rank 0 passed the start-up gate twice", BOTH_ARRIVE, OPEN(0, 0), PASS(0, 0, 0),
                  PASS(0, 0, 0));
    CHECK_HISTORY("rank 0 was told the wrong outcome of the start-up gate", BOTH_ARRIVE, OPEN(0, 0),
                  PASS(0, 0, DIED));
    CHECK_HISTORY("rank 1 arrived twice at the start-up gate", BOTH_ARRIVE, ARRIVE(0, 1));
    CHECK_HISTORY("rank 1 arrived at the shutdown gate without passing the start-up gate",
                  ARRIVE(1, 1));
}
