/*
 * Lets time pass for a thread that polls a queue, a descriptor or the clock.
 *
 * A poll that finds nothing returns at once. If the same poll comes again, the thread pauses until
 * something changes or a fraction of the time already waited has passed. A pause that nothing cut
 * short pays for further repeats, which need no request. So a loop that gives up after a million
 * polls takes about as long as on hardware, and one that never gives up soon reaches any limit.
 */
#include "sim/hosts/guest/guest.h"

enum {
    POLL_NS = 100,
    POLLS_PER_STEP = 32768, /* Each time this many have passed, a poll costs POLL_NS more. */
    FIRST_PAUSE_NS = 4000,
    FIRST_TIMED_PAUSE_NS = 200,
    PAUSE_FRACTION = 4,
    TIMED_PAUSE_FRACTION = 32, /* Bounds how late a thread sees its own timeout. */

    PATIENT_NAPS = 1024,
    NAP_WEIGHT = 64,

    READ_NS = 20,
    LONGEST_READ_NS = 1000,
    PATIENT_READS = 4000000, /* Beyond these, the step grows without limit. */
    LEAST_DEBT_NS = 500,
};

static void forget_polls(void)
{
    guest_self.idle.epoch++;
    guest_self.idle.credit = 0;
    guest_self.channel->stirred = false;
}

void guest_busy(void)
{
    forget_polls();
    guest_self.idle.since_ns = guest_now_ns();
    guest_self.idle.polls = 0;
    guest_self.idle.naps = 0;
    guest_self.idle.clock_reads = 0;
    guest_self.locks_taken = 0;
    guest_self.channel->touched |= WEFT_TOUCHED_MEMORY;
}

long guest_acted(long result)
{
    guest_busy();
    return result;
}

static uint64_t *record_of(uint32_t identity)
{
    return &guest_self.channel
                ->vain_polls[identity % WEFT_COUNT_OF(guest_self.channel->vain_polls)];
}

static uint64_t stamp(uint32_t identity)
{
    return (uint64_t)guest_self.idle.epoch << 32 | identity;
}

bool guest_poll_repeats(uint32_t identity)
{
    if (guest_self.channel->stirred) {
        forget_polls();
    }
    return *record_of(identity) == stamp(identity);
}

bool guest_poll_prepaid(uint64_t weight)
{
    if (guest_self.idle.credit < weight) {
        return false;
    }
    guest_self.idle.credit -= weight;
    guest_self.idle.polls += weight;
    return true;
}

static uint64_t waited_ns(void)
{
    return guest_now_ns() - guest_self.idle.since_ns;
}

uint64_t guest_poll_pause_ns(bool announced)
{
    if (guest_self.idle.clock_reads > 0) {
        return WEFT_MAX(waited_ns() / TIMED_PAUSE_FRACTION, (uint64_t)FIRST_TIMED_PAUSE_NS);
    }
    return WEFT_MAX(announced && !guest_self.idle.naps ? waited_ns() : waited_ns() / PAUSE_FRACTION,
                    (uint64_t)FIRST_PAUSE_NS);
}

void guest_poll_missed(uint32_t identity, uint64_t paused_ns)
{
    struct guest_idleness *idle = &guest_self.idle;
    if (guest_self.channel->stirred) {
        forget_polls();
    } else if (paused_ns > 0) {
        /* Many pollers share the real time that one would be given. */
        uint64_t steps = idle->polls * (guest_self.channel->pollers + 1) / POLLS_PER_STEP;
        idle->poll_ns = POLL_NS * (1 + steps);
        idle->credit = paused_ns / idle->poll_ns;
    }
    idle->polls++;
    *record_of(identity) = stamp(identity);
}

void guest_sync(uint32_t identity)
{
    if (!guest_poll_repeats(identity)) {
        GUEST_ASK_HERE(SYNC, 0);
    }
}

void guest_idle(uint32_t identity, unsigned weight)
{
    if (!guest_poll_repeats(identity)) {
        guest_poll_missed(identity, 0);
    } else if (!guest_poll_prepaid(weight)) {
        uint64_t pause_ns = guest_poll_pause_ns(false);
        GUEST_ASK_HERE(IDLE, pause_ns, WEFT_IDLE_POLLS);
        guest_poll_missed(identity, pause_ns);
    }
}

/* A thread that has slept between this many vain polls, without a clock, is simply polling. */
static bool naps_are_polls(void)
{
    return guest_self.idle.naps >= PATIENT_NAPS && guest_self.idle.clock_reads == 0;
}

bool guest_nap_prepaid(uint64_t ns)
{
    return naps_are_polls() && !guest_self.channel->stirred && guest_self.idle.credit > 0 &&
           guest_poll_prepaid(NAP_WEIGHT + ns / guest_self.idle.poll_ns);
}

void guest_napped(void)
{
    if (naps_are_polls()) {
        guest_self.idle.credit = 0;
        return;
    }
    uint64_t naps = guest_self.idle.polls > 0 && guest_self.idle.clock_reads == 0
                        ? guest_self.idle.naps + 1
                        : 0;
    guest_busy();
    guest_self.idle.naps = naps;
}

uint64_t guest_read_clock(unsigned weight)
{
    uint64_t reads = guest_self.idle.clock_reads;
    if (reads == 0) {
        /* A timeout counts from here, however long the thread had waited without one. */
        guest_self.idle.since_ns = guest_now_ns();
    }
    guest_self.idle.clock_reads += weight;
    uint64_t growth_ns = WEFT_MIN(reads / 4, (uint64_t)LONGEST_READ_NS);
    if (reads > PATIENT_READS) {
        growth_ns += (reads - PATIENT_READS) / 16;
    }
    struct weft_mailbox *channel = guest_self.channel;
    channel->debt_ns += READ_NS + growth_ns * weight;
    if (channel->debt_ns > WEFT_MAX(waited_ns() / TIMED_PAUSE_FRACTION, (uint64_t)LEAST_DEBT_NS)) {
        GUEST_ASK_HERE(IDLE, 0, WEFT_IDLE_CLOCK);
    }
    return guest_now_ns();
}

static long yield(struct guest_trap *trap)
{
    if (guest_self.leak_checking) {
        return guest_pass(trap);
    }
    uint32_t identity = guest_poll_identity(trap->number, 0);
    guest_sync(identity);
    guest_idle(identity, GUEST_TRAPPED);
    return 0;
}

GUEST_HANDLES(sched_yield, yield);
