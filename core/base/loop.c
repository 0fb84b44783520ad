#include "core/base/loop.h"

/* Asking about descriptors is a system call on hardware, so it is done only this often: in a busy
 * loop, and while spinning. Reading the clock can take as long as a poll. */
enum { ROUNDS_PER_DISPATCH = 256, SPIN_PER_DISPATCH_NS = 100000, POLLS_PER_CLOCK = 64 };

static int compare_timers(const struct weft_timer *a, const struct weft_timer *b)
{
    if (a->deadline_ns != b->deadline_ns) {
        return a->deadline_ns < b->deadline_ns ? -1 : 1;
    }
    return WEFT_ORDER(a->order, b->order);
}

WEFT_RB_GENERATE(weft_timer_tree, weft_timer, node, compare_timers)

void weft_loop_init(struct weft_loop *loop, struct weft_system *system)
{
    *loop = (struct weft_loop){.system = system, .deadline_ns = WEFT_NEVER};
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
    loop->deadline_ns = WEFT_MIN(loop->deadline_ns, timer->deadline_ns);
}

void weft_timer_stop(struct weft_loop *loop, struct weft_timer *timer)
{
    if (weft_timer_running(timer)) {
        RB_REMOVE(weft_timer_tree, &loop->timers, timer);
        timer->order = 0;
        if (timer->deadline_ns == loop->deadline_ns) {
            const struct weft_timer *first = RB_MIN(weft_timer_tree, &loop->timers);
            loop->deadline_ns = first ? first->deadline_ns : WEFT_NEVER;
        }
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
    while (loop->deadline_ns <= now_ns &&
           (timer = RB_MIN(weft_timer_tree, &loop->timers))->order <= last_order) {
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

static unsigned poll_all(struct weft_loop *loop)
{
    unsigned handled = 0;
    struct weft_poller *poller;
    TAILQ_FOREACH(poller, &loop->pollers, link) {
        handled += poller->poll(poller);
    }
    return handled;
}

unsigned weft_loop_progress(struct weft_loop *loop)
{
    unsigned handled = poll_all(loop);
    if (++loop->rounds % ROUNDS_PER_DISPATCH == 0) {
        handled += loop->system->ops->dispatch(loop->system);
    }
    /* Arrivals come first, so that a process that was stalled does not time out on them. */
    handled += fire_timers(loop);
    return handled + run_deferred(loop);
}

/* Returns whether any was not armed already. */
static bool arm_pollers(struct weft_loop *loop)
{
    bool armed = false;
    struct weft_poller *poller;
    TAILQ_FOREACH(poller, &loop->pollers, link) {
        armed |= poller->arm(poller);
    }
    return armed;
}

/* What arrived just before the arming raises no event. */
static bool may_sleep(struct weft_loop *loop)
{
    return !arm_pollers(loop) || weft_loop_progress(loop) == 0;
}

static bool poll_a_while(struct weft_loop *loop)
{
    for (unsigned poll = 0; poll < POLLS_PER_CLOCK; poll++) {
        if (poll_all(loop) > 0) {
            run_deferred(loop);
            return true;
        }
    }
    return weft_loop_progress(loop) > 0;
}

static bool spin(struct weft_loop *loop)
{
    struct weft_system *system = loop->system;
    if (system->spin_ns == 0) {
        return false;
    }
    if (poll_a_while(loop)) {
        return true;
    }
    uint64_t start_ns = weft_now_ns(system);
    uint64_t dispatch_ns = SPIN_PER_DISPATCH_NS;
    for (uint64_t spent_ns = 0; spent_ns < system->spin_ns;
         spent_ns = weft_now_ns(system) - start_ns) {
        if (spent_ns >= dispatch_ns) {
            dispatch_ns = spent_ns + SPIN_PER_DISPATCH_NS;
            if (system->ops->dispatch(system) > 0) {
                return true;
            }
        }
        if (poll_a_while(loop)) {
            return true;
        }
    }
    return false;
}

struct turn {
    struct weft_loop *loop;
    bool idle;
};

WEFT_LOOP_WORK static void look_for_work(void *context)
{
    struct turn *turn = context;
    struct weft_loop *loop = turn->loop;
    /* Where there is no spinning, arming first lets one empty poll do for both. */
    if (loop->system->spin_ns == 0) {
        arm_pollers(loop);
    }
    turn->idle = weft_loop_progress(loop) == 0 && !spin(loop) && may_sleep(loop);
}

WEFT_LOOP_WORK static void take_work(void *context)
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
        loop->system->ops->wait(loop->system, loop->deadline_ns);
        weft_loop_aside(loop, take_work, loop);
    }
}

uint64_t weft_loop_settle(struct weft_loop *loop)
{
    struct weft_system *system = loop->system;
    unsigned handled;
    do {
        handled = system->ops->dispatch(system);
        arm_pollers(loop);
        handled += weft_loop_progress(loop);
    } while (handled > 0 || !may_sleep(loop));
    return loop->deadline_ns;
}
