#include "core/base/loop.h"

#include <string.h>

#include "tests/unit/support/fake_system.h"
#include "tests/unit/test.h"

static struct fake_system fake;
static struct weft_timer timers[3];
static char order[16];

static void note(char what)
{
    order[strlen(order)] = what;
}

static void fire(struct weft_timer *timer)
{
    note((char)('0' + (timer - timers)));
}

WEFT_TEST(loop, timers_fire_by_deadline_and_then_as_started)
{
    fake_system_init(&fake);
    timers[0].fire = timers[1].fire = timers[2].fire = fire;
    weft_timer_start(&fake.loop, &timers[0], 5);
    weft_timer_start(&fake.loop, &timers[2], 10);
    weft_timer_start(&fake.loop, &timers[1], 10);
    weft_timer_start(&fake.loop, &timers[0], WEFT_NEVER);
    CHECK_EQUAL(weft_loop_settle(&fake.loop), 10);
    while (!*order) {
        weft_loop_turn(&fake.loop);
    }
    CHECK_TEXT(order, "21");
    CHECK_EQUAL(fake.now_ns, 10);
}

static void run(struct weft_deferred *)
{
    note('d');
}

WEFT_TEST(loop, deferred_call_runs_once_unless_cancelled)
{
    fake_system_init(&fake);
    struct weft_deferred twice = {.run = run};
    struct weft_deferred cancelled = {.run = run};
    weft_loop_defer(&fake.loop, &twice);
    weft_loop_defer(&fake.loop, &cancelled);
    weft_loop_defer(&fake.loop, &twice);
    weft_loop_cancel(&fake.loop, &cancelled);
    CHECK_EQUAL(weft_loop_progress(&fake.loop), 1);
    CHECK_TEXT(order, "d");
}

static bool armed, arrived;

static unsigned take_arrival(struct weft_poller *)
{
    unsigned taken = arrived;
    note(arrived ? 'A' : '.');
    arrived = false;
    return taken;
}

/* Something arrives just before the arming, and so raises no event. */
static bool arm_late(struct weft_poller *)
{
    arrived = !armed;
    armed = true;
    return arrived;
}

WEFT_TEST(loop, polls_after_arming)
{
    fake_system_init(&fake);
    struct weft_poller poller = {.poll = take_arrival, .arm = arm_late};
    weft_loop_add_poller(&fake.loop, &poller);
    weft_loop_turn(&fake.loop);
    CHECK_TEXT(order, "A");
    armed = false;
    CHECK_EQUAL(weft_loop_settle(&fake.loop), WEFT_NEVER);
    CHECK_TEXT(order, "AA.");
    weft_loop_remove_poller(&fake.loop, &poller);
    CHECK_EQUAL(weft_loop_settle(&fake.loop), WEFT_NEVER);
}
