#include "sim/engine/engine.h"

#include "core/base/random.h"
#include "tests/unit/test.h"

enum { TASKS = 200 };

struct job {
    struct weft_task task;
    uint64_t at_ns;
    uint64_t order; /* 0 unless it should run. */
};

static struct weft_engine *engine;
static struct job jobs[TASKS];

/* The model is a search for the smallest time, then a brief task, then the smallest order. */
static void check_is_first(struct weft_task *task)
{
    struct job *job = WEFT_CONTAINER_OF(task, struct job, task);
    bool first = job->order != 0 && job->at_ns == engine->now_ns;
    for (const struct job *other = jobs; other < jobs + TASKS; other++) {
        bool later = other->task.brief == task->brief ? other->order >= job->order : task->brief;
        first &=
            other->order == 0 || other->at_ns > job->at_ns || (other->at_ns == job->at_ns && later);
    }
    CHECK(first);
    job->order = 0;
}

WEFT_TEST(engine, tasks_run_by_time_and_then_by_order_of_scheduling)
{
    engine = weft_engine_create(NULL);
    engine->crowded = true;
    struct weft_random random = {.seed = 1};
    for (uint64_t turn = 1; turn < 20000; turn++) {
        struct job *job = &jobs[weft_random_below(&random, TASKS)];
        uint64_t action = weft_random_below(&random, 8);
        if (action < 5) {
            job->task.run = check_is_first;
            job->task.brief = (job - jobs) % 3 == 0;
            job->at_ns = engine->now_ns + weft_random_below(&random, 20) * 512;
            job->order = turn;
            weft_engine_schedule(engine, &job->task, job->at_ns);
            CHECK_EQUAL(weft_engine_task_ns(engine, &job->task), job->at_ns);
        } else if (action == 5) {
            weft_engine_cancel(engine, &job->task);
            job->order = 0;
            weft_engine_advance(engine, engine->now_ns + 1024);
        } else {
            weft_engine_step(engine, WEFT_NEVER);
        }
    }
    while (weft_engine_step(engine, WEFT_NEVER)) {
    }
    for (size_t i = 0; i < TASKS; i++) {
        CHECK_EQUAL(jobs[i].order, 0);
    }
    weft_engine_destroy(engine);
}

WEFT_TEST(engine, clock_passes_neither_a_task_nor_a_stop)
{
    engine = weft_engine_create(NULL);
    weft_engine_schedule(engine, &jobs[0].task, 100);
    CHECK(!weft_engine_step(engine, 99));
    weft_engine_advance(engine, 500);
    CHECK_EQUAL(engine->now_ns, 100);
    weft_engine_stop(engine);
    CHECK(!weft_engine_step(engine, WEFT_NEVER));
    weft_engine_destroy(engine);
}

static void count_turn(struct weft_task *task)
{
    static uint64_t turns;
    WEFT_CONTAINER_OF(task, struct job, task)->order = ++turns;
}

WEFT_TEST(engine, a_task_can_go_before_the_others_of_its_instant)
{
    engine = weft_engine_create(NULL);
    for (size_t i = 0; i < 3; i++) {
        jobs[i].task.run = count_turn;
        weft_engine_schedule(engine, &jobs[i].task, 0);
    }
    weft_engine_schedule_next(engine, &jobs[1].task);
    while (weft_engine_step(engine, WEFT_NEVER)) {
    }
    CHECK(jobs[1].order == 1 && jobs[0].order == 2 && jobs[2].order == 3);
    weft_engine_destroy(engine);
}
