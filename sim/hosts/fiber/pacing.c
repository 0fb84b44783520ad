/* When a rank lets simulated time pass: stalls before calls, and loops that only look or wait. */
#include "sim/engine/verdict.h"
#include "sim/hosts/fiber/fiber.h"
#include "sim/hosts/fiber/library_signals.h"
#include "sim/hosts/fiber/library_threads.h"
#include "sim/hosts/fiber/sites.h"

enum { FIRST_PAUSE_NS = 50, LONGEST_PAUSE_NS = 50000, PATIENCE_POLLS = 3000000 };

/* A pause that an arrival ends can grow faster at first, so that a few hops cost a few polls. */
enum { PAUSE_DOUBLINGS = 5 };

/* A sleep of no length still lets others run, so that a loop of them ends. */
enum { SHORTEST_SLEEP_NS = 1000 };

/* A rank that sleeps after more polls in vain than this is only waiting politely. */
enum { FEW_POLLS = 16 };

/*
 * A loop may poll between pieces of real work, which take no simulated time, so its pauses stay
 * short: millions of polls must fit in the run's time limit. Only a loop that outlasts that is
 * hurried on to the limit, where it is reported as a deadlock. One that only reads the clock
 * waits for nobody, and is never hurried.
 */
static uint64_t next_pause_ns(struct weft_fiber *fiber, bool polling)
{
    uint64_t polls = fiber->polls_in_vain;
    fiber->polls_in_vain += polls < UINT32_MAX;
    uint64_t pause_ns = WEFT_MIN(FIRST_PAUSE_NS + polls, LONGEST_PAUSE_NS);
    return pause_ns + (polling && polls > PATIENCE_POLLS ? (polls - PATIENCE_POLLS) * 100 : 0);
}

uint64_t weft_fiber_approach(const char *call, const void *return_address, bool polling)
{
    struct weft_fiber *fiber = weft_fiber_running;
    struct weft_actor *actor = fiber->actor;
    if (polling && fiber->polls_in_vain > 0) {
        return 0;
    }
    if (!polling) {
        /* A timed loop of calls that take no time must still see the clock move. */
        if (fiber->clock_read_ns != actor->engine->now_ns + 1) {
            fiber->polls_in_vain = 0;
        }
        weft_verdict_progress(actor->engine);
    }
    if (weft_choice_open(actor->engine, WEFT_CHOICE_STALL)) {
        weft_actor_visit(actor, weft_fiber_site(fiber, call, return_address));
    }
    return weft_choose(actor, WEFT_CHOICE_STALL, WEFT_STALL_MAX_NS);
}

static void wake(struct weft_timer *)
{
}

void weft_fiber_idle(struct weft_loop *loop)
{
    struct weft_fiber *fiber = weft_fiber_running;
    struct weft_timer timer = {.fire = wake};
    uint64_t doubled_ns = FIRST_PAUSE_NS << WEFT_MIN(fiber->polls_in_vain, PAUSE_DOUBLINGS);
    uint64_t pause_ns = next_pause_ns(fiber, true);
    weft_timer_start(loop, &timer, WEFT_MAX(pause_ns, doubled_ns));
    uint64_t deadline_ns = timer.deadline_ns;
    weft_loop_turn(loop);
    weft_timer_stop(loop, &timer);
    if (fiber->actor->engine->now_ns < deadline_ns) {
        fiber->polls_in_vain = 0;
    }
}

void weft_fiber_pause(void)
{
    weft_resident_hold(weft_fiber_running->resident, next_pause_ns(weft_fiber_running, true));
}

void weft_fiber_give_way(void)
{
    weft_resident_hold(weft_fiber_running->resident, LONGEST_PAUSE_NS + 1);
}

bool weft_fiber_can_wait(void)
{
    return !weft_fiber_running->library.forked && !weft_threads_running();
}

uint64_t weft_fiber_read_clock_ns(void)
{
    struct weft_fiber *fiber = weft_fiber_running;
    const struct weft_engine *engine = fiber->actor->engine;
    if (fiber->clock_read_ns == engine->now_ns + 1 && weft_fiber_can_wait()) {
        weft_resident_hold(fiber->resident, next_pause_ns(fiber, false));
    }
    fiber->clock_read_ns = engine->now_ns + 1;
    return engine->now_ns;
}

uint64_t weft_fiber_sleep(uint64_t duration_ns)
{
    struct weft_fiber *fiber = weft_fiber_running;
    const struct weft_engine *engine = fiber->actor->engine;
    if (!weft_fiber_can_wait()) {
        return 0;
    }
    uint64_t until_ns = engine->now_ns + WEFT_MAX(duration_ns, SHORTEST_SLEEP_NS);
    if (duration_ns < WEFT_FIBER_FOR_EVER_NS && fiber->polls_in_vain <= FEW_POLLS) {
        fiber->fibers->waking_ns = WEFT_MAX(fiber->fibers->waking_ns, until_ns);
    }
    unsigned handled = fiber->library.signals_handled;
    while (engine->now_ns < until_ns && fiber->library.signals_handled == handled) {
        uint64_t next_ns = WEFT_MIN(until_ns, weft_signals_due_ns(fiber));
        weft_resident_hold(fiber->resident, WEFT_MAX(next_ns, engine->now_ns + 1) - engine->now_ns);
    }
    return until_ns - WEFT_MIN(until_ns, engine->now_ns);
}
