#include "core/base/loop.h"

/* Asking about descriptors is a system call on hardware, so a busy loop does it only this often. */
enum { ROUNDS_PER_DISPATCH = 64 };

static int compare_timers(const struct weft_timer *a, const struct weft_timer *b)
{
    if (a->deadline_ns != b->deadline_ns) {
        return a->deadline_ns < b->deadline_ns ? -1 : 1;
    }
    return (a->order > b->order) - (a->order < b->order);
}

WEFT_RB_GENERATE(weft_timer_tree, weft_timer, node, compare_timers)

void weft_loop_init(struct weft_loop *loop, struct weft_system *system)
{
    *loop = (struct weft_loop){.system = system};
    TAILQ_INIT(&loop->deferred);
    TAILQ_INIT(&loop->pollers);
}

void weft_timer_start(struct weft_loop *loop, struct weft_timer *timer, uint64_t delay_ns)
{
    weft_timer_stop(loop, timer);
    uint64_t now_ns = weft_now_ns(loop->system);
    timer->deadline_ns = now_ns + WEFT_MIN(delay_ns, WEFT_NEVER - now_ns);
    timer->order = ++loop->timers_started;
    RB_INSERT(weft_timer_tree, &loop->timers, timer);
}

void weft_timer_stop(struct weft_loop *loop, struct weft_timer *timer)
{
    if (weft_timer_running(timer)) {
        RB_REMOVE(weft_timer_tree, &loop->timers, timer);
        timer->order = 0;
    }
}

void weft_loop_defer(struct weft_loop *loop, struct weft_deferred *deferred)
{
    if (!deferred->queued) {
        deferred->queued = true;
        TAILQ_INSERT_TAIL(&loop->deferred, deferred, link);
    }
}

void weft_loop_cancel(struct weft_loop *loop, struct weft_deferred *deferred)
{
    if (deferred->queued) {
        deferred->queued = false;
        TAILQ_REMOVE(&loop->deferred, deferred, link);
    }
}

void weft_loop_add_poller(struct weft_loop *loop, struct weft_poller *poller)
{
    TAILQ_INSERT_TAIL(&loop->pollers, poller, link);
}

void weft_loop_remove_poller(struct weft_loop *loop, struct weft_poller *poller)
{
    TAILQ_REMOVE(&loop->pollers, poller, link);
}

static uint64_t next_deadline_ns(struct weft_loop *loop)
{
    const struct weft_timer *first = RB_MIN(weft_timer_tree, &loop->timers);
    return first ? first->deadline_ns : WEFT_NEVER;
}

static unsigned fire_timers(struct weft_loop *loop)
{
    if (RB_EMPTY(&loop->timers)) {
        return 0;
    }
    uint64_t now_ns = weft_now_ns(loop->system);
    /* Timers started by these callbacks wait for the next round, so that pollers get a turn. */
    uint64_t last_order = loop->timers_started;
    unsigned fired = 0;
    struct weft_timer *timer;
    while ((timer = RB_MIN(weft_timer_tree, &loop->timers)) && timer->deadline_ns <= now_ns &&
           timer->order <= last_order) {
        weft_timer_stop(loop, timer);
        timer->fire(timer);
        fired++;
    }
    return fired;
}

static unsigned run_deferred(struct weft_loop *loop)
{
    unsigned ran = 0;
    struct weft_deferred *deferred;
    while ((deferred = TAILQ_FIRST(&loop->deferred))) {
        weft_loop_cancel(loop, deferred);
        deferred->run(deferred);
        ran++;
    }
    return ran;
}

unsigned weft_loop_progress(struct weft_loop *loop)
{
    unsigned handled = 0;
    struct weft_poller *poller;
    TAILQ_FOREACH(poller, &loop->pollers, link) {
        handled += poller->poll(poller);
    }
    if (++loop->rounds % ROUNDS_PER_DISPATCH == 0) {
        handled += loop->system->ops->dispatch(loop->system);
    }
    /* Arrivals come first, so that a process that was stalled does not time out on them. */
    handled += fire_timers(loop);
    return handled + run_deferred(loop);
}

/* Returns whether it is safe to sleep: what arrived just before the arming raises no event. */
static bool arm_pollers(struct weft_loop *loop)
{
    bool armed = false;
    struct weft_poller *poller;
    TAILQ_FOREACH(poller, &loop->pollers, link) {
        armed |= poller->arm(poller);
    }
    return !armed || weft_loop_progress(loop) == 0;
}

static bool spin(struct weft_loop *loop)
{
    struct weft_system *system = loop->system;
    uint64_t until_ns = weft_now_ns(system) + system->spin_ns;
    do {
        if (weft_loop_progress(loop) > 0) {
            return true;
        }
    } while (weft_now_ns(system) < until_ns);
    return false;
}

struct turn {
    struct weft_loop *loop;
    bool idle;
};

static void look_for_work(void *context)
{
    struct turn *turn = context;
    turn->idle = !spin(turn->loop) && arm_pollers(turn->loop);
}

static void take_work(void *context)
{
    struct weft_loop *loop = context;
    loop->system->ops->dispatch(loop->system);
    weft_loop_progress(loop);
}

void weft_loop_turn(struct weft_loop *loop)
{
    struct turn turn = {loop, false};
    weft_loop_aside(loop, look_for_work, &turn);
    if (turn.idle) {
        loop->system->ops->wait(loop->system, next_deadline_ns(loop));
        weft_loop_aside(loop, take_work, loop);
    }
}

uint64_t weft_loop_settle(struct weft_loop *loop)
{
    struct weft_system *system = loop->system;
    for (;;) {
        unsigned dispatched = system->ops->dispatch(system);
        if (dispatched + weft_loop_progress(loop) == 0 && arm_pollers(loop)) {
            return next_deadline_ns(loop);
        }
    }
}
