/*
 * Finds a thread that waits for memory to change, in a loop that makes no call.
 *
 * A real-time probe single-steps the thread. If it goes round the same instructions with the same
 * registers, it would do so for ever, so when it was caught cannot matter. It pauses at one
 * particular instruction of the loop, and the schedule does not depend on the probe's timing.
 */
#include <sys/time.h>

#include "sim/hosts/guest/guest.h"

enum {
    TRAP_FLAG = 0x100,
    STATUS_FLAGS = 0x8d5,
    /* The parity flag of a counter kept in memory changes within this many rounds. */
    ROUNDS = 4,
    FRAME_BYTES = 128,
    PAGE_BYTES = 4096,
    FIRST_STEPS = 128,
    MOST_STEPS = 4096,
    /* A loop that only counts its rounds, as gcov makes it do, must last this many probes. */
    COUNTING_PROBES = 4,
    MOST_COUNTERS = 4,
    /* A thread that has spun probes itself soon after each of its next requests. */
    ALERT_REQUESTS = 64,
    ALERT_NS = 20000,
    ALERT_PROBES = 8,
    PATIENCE_S = 10,
    PREEMPTION_NS = 1000000,
};

struct step {
    uintptr_t ip;
    uintptr_t sp;
    uint64_t hash; /* Of the general registers and the top of the stack. */
    uint64_t sum;
    uint64_t vector_hash;
    uint64_t flags;
};

/* Only the running thread steps, and it makes no request while it records. */
static struct step steps[MOST_STEPS];
static uintptr_t counting_loops[8];
static size_t counting_loops_found;

static thread_local struct {
    size_t count;  /* Steps recorded; or, once a loop is known, steps left to its anchor. */
    size_t period; /* 0 until a loop is known. */
    uintptr_t anchor;
    uint64_t path;  /* The sum of the loop's addresses. */
    uint64_t taken; /* Likewise for the round since the last pause. */
    bool paused;
} walk;

static struct step observe(const ucontext_t *context)
{
    const greg_t *registers = context->uc_mcontext.gregs;
    struct step step = {.ip = (uintptr_t)registers[REG_RIP],
                        .sp = (uintptr_t)registers[REG_RSP],
                        .flags = (uint64_t)registers[REG_EFL] & STATUS_FLAGS};
    for (int i = REG_R8; i <= REG_RSP; i++) {
        step.hash = step.hash * 0x100000001b3 + (uint64_t)registers[i];
        step.sum += (uint64_t)registers[i];
    }
    /* Without optimisation a loop's variables are on the stack, and may never enter a register. */
    const uint32_t *frame_end =
        (const uint32_t *)WEFT_MIN(step.sp + FRAME_BYTES, (step.sp | (PAGE_BYTES - 1)) + 1);
    for (const uint32_t *word = (const uint32_t *)(step.sp - FRAME_BYTES); word + 1 <= frame_end;
         word++) {
        step.hash = step.hash * 0x100000001b3 + *word;
        step.sum += *word;
    }
    const struct _libc_fpstate *vectors = context->uc_mcontext.fpregs;
    const uint8_t *end = (const uint8_t *)(vectors->_xmm + WEFT_COUNT_OF(vectors->_xmm));
    for (const uint8_t *byte = (const uint8_t *)vectors->_st; byte < end; byte++) {
        step.vector_hash = step.vector_hash * 0x100000001b3 + *byte;
    }
    return step;
}

static bool is_branch(uintptr_t ip)
{
    const uint8_t *code = (const uint8_t *)ip;
    return (code[0] & 0xf0) == 0x70 || (code[0] == 0x0f && (code[1] & 0xf0) == 0x80);
}

/* Then its flags had their chance to repeat, and did not: a counter's do after 256 rounds. */
static bool has_shorter_period(size_t period, bool with_registers)
{
    for (size_t shorter = 1; shorter <= period / 2; shorter++) {
        size_t i = period % shorter == 0 ? shorter : SIZE_MAX;
        while (i < period && steps[i].ip == steps[i - shorter].ip &&
               (!with_registers || steps[i].hash == steps[i - shorter].hash)) {
            i++;
        }
        if (i == period) {
            return true;
        }
    }
    return false;
}

enum loop { NO_LOOP, COUNTING_LOOP, PURE_LOOP };

static enum loop classify(size_t period)
{
    bool pure = true;
    bool branches = false;
    for (size_t i = period; i < ROUNDS * period; i++) {
        const struct step *now = &steps[i];
        const struct step *before = &steps[i - period];
        if (now->ip != before->ip || now->vector_hash != before->vector_hash ||
            now->sum - before->sum > MOST_COUNTERS ||
            (is_branch(now->ip) && now->flags != before->flags)) {
            return NO_LOOP;
        }
        branches |= is_branch(now->ip);
        pure &= now->hash == before->hash && now->flags == before->flags;
    }
    if (has_shorter_period(period, pure)) {
        return NO_LOOP;
    }
    return pure ? PURE_LOOP : branches ? COUNTING_LOOP : NO_LOOP;
}

/* The outermost frame holds no callee's lock, and an offset in a page survives randomisation. */
static size_t choose_anchor(size_t period)
{
    size_t best = 0;
    for (size_t i = 1; i < period; i++) {
        if (steps[i].sp > steps[best].sp ||
            (steps[i].sp == steps[best].sp &&
             steps[i].ip % PAGE_BYTES < steps[best].ip % PAGE_BYTES)) {
            best = i;
        }
    }
    return best;
}

static bool trusts_counting_loop(uintptr_t anchor)
{
    for (size_t i = 0; i < WEFT_COUNT_OF(counting_loops); i++) {
        if (counting_loops[i] == anchor) {
            return true;
        }
    }
    if (guest_self.spin.probes < COUNTING_PROBES + (guest_self.spin.alert ? ALERT_PROBES : 0)) {
        return false;
    }
    counting_loops[counting_loops_found++ % WEFT_COUNT_OF(counting_loops)] = anchor;
    return true;
}

static void set_timer(long ns)
{
    struct itimerspec setting = {.it_value.tv_nsec = ns};
    REAL(timer_settime, guest_self.spin.timer - 1, 0, &setting, 0);
}

static void stay_alert(void)
{
    if (guest_self.spin.alert && guest_self.spin.probes < ALERT_PROBES) {
        set_timer((long)ALERT_NS << guest_self.spin.probes);
    }
}

/* Returns whether to go on stepping. */
static bool record(const ucontext_t *context)
{
    steps[walk.count] = observe(context);
    size_t period = walk.count / ROUNDS;
    bool round = period > 0 && walk.count % ROUNDS == 0 && steps[walk.count].ip == steps[0].ip;
    enum loop loop = round ? classify(period) : NO_LOOP;
    if (loop == NO_LOOP) {
        size_t limit = (size_t)FIRST_STEPS << WEFT_MIN(guest_self.spin.probes - 1, 5U);
        return ++walk.count < limit;
    }
    size_t anchor = choose_anchor(period);
    if (loop == COUNTING_LOOP && !trusts_counting_loop(steps[anchor].ip)) {
        return false;
    }
    walk.period = period;
    walk.count = anchor ? anchor : period;
    walk.anchor = steps[anchor].ip;
    walk.path = 0;
    for (size_t i = 0; i < period; i++) {
        walk.path += steps[i].ip;
    }
    return true;
}

static void pause_in_loop(ucontext_t *context)
{
    struct guest_spin *spin = &guest_self.spin;
    if (!spin->timer) {
        struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = WEFT_PROBE_SIGNAL};
        event._sigev_un._tid = (pid_t)REAL(gettid, 0);
        int id = -1;
        REAL(timer_create, CLOCK_MONOTONIC, &event, &id);
        spin->timer = id + 1;
    }
    guest_self.name = "a loop";
    guest_self.ip = walk.anchor;
    guest_self.sp = (uintptr_t)context->uc_mcontext.gregs[REG_RSP];
    /* It has just read memory again, so earlier changes are no reason to go on. */
    guest_self.channel->stirred = false;
    GUEST_ASK_HERE(IDLE, guest_poll_pause_ns(guest_uses_device), WEFT_IDLE_MEMORY);
    spin->alert = spin->timer ? ALERT_REQUESTS : 0;
    /* A handler may never return. */
    walk.paused = false;
    guest_deliver_signals(context);
    walk.paused = true;
    walk.count = walk.period;
    walk.taken = 0;
}

/* Follows a known loop. Returns false when the thread has left it. */
static bool follow(ucontext_t *context)
{
    uintptr_t ip = (uintptr_t)context->uc_mcontext.gregs[REG_RIP];
    walk.taken += ip;
    if (--walk.count > 0) {
        return true;
    }
    if (ip != walk.anchor || (walk.paused && walk.taken != walk.path)) {
        return false;
    }
    pause_in_loop(context);
    return true;
}

void guest_spin_step(ucontext_t *context)
{
    greg_t *registers = context->uc_mcontext.gregs;
    bool stepping = guest_self.spin.stepping && !guest_owns_code((uintptr_t)registers[REG_RIP]) &&
                    (walk.period ? follow(context) : record(context));
    guest_self.spin.stepping = stepping;
    if (stepping) {
        return;
    }
    registers[REG_EFL] &= ~TRAP_FLAG;
    if (walk.paused) {
        walk.paused = false;
        guest_busy();
    }
    stay_alert();
}

/*
 * A loop that cannot be proved idle, such as an interpreter's, may still be waiting for another
 * thread or the device. In the end, a run that does not repeat is better than one that hangs.
 */
static bool preempt_if_overdue(ucontext_t *context)
{
    struct guest_spin *spin = &guest_self.spin;
    struct timespec used = {0};
    REAL(clock_gettime, CLOCK_THREAD_CPUTIME_ID, &used);
    if (!spin->first_probed_s) {
        spin->first_probed_s = used.tv_sec + 1;
    }
    if ((guest_self.process->threads == 1 && !guest_uses_device) ||
        (!spin->preempted && used.tv_sec < spin->first_probed_s + PATIENCE_S)) {
        return false;
    }
    spin->preempted = true;
    guest_inexact("ran for ten seconds without a call, and was then preempted", "by real time");
    GUEST_ASK(IDLE, PREEMPTION_NS, WEFT_IDLE_MEMORY);
    guest_busy();
    guest_deliver_signals(context);
    return true;
}

static void on_probe(int, siginfo_t *, void *opaque)
{
    greg_t *registers = ((ucontext_t *)opaque)->uc_mcontext.gregs;
    struct guest_spin *spin = &guest_self.spin;
    if (!guest_self.channel || spin->stepping || walk.paused || guest_self.leak_checking ||
        atomic_load(&guest_self.channel->turn) != WEFT_TURN_GUEST) {
        return;
    }
    spin->probes++;
    if (guest_owns_code((uintptr_t)registers[REG_RIP])) {
        stay_alert();
        return;
    }
    if (preempt_if_overdue(opaque)) {
        return;
    }
    spin->stepping = true;
    walk.count = 0;
    walk.period = 0;
    registers[REG_EFL] |= TRAP_FLAG;
}

void guest_spin_install(void)
{
    guest_catch(WEFT_PROBE_SIGNAL, on_probe, 0);
}

void guest_spin_suspend(void)
{
    if (guest_self.spin.alert) {
        set_timer(0);
        guest_self.spin.alert--;
    }
    guest_self.spin.probes = 0;
    guest_self.spin.first_probed_s = 0;
}

void guest_spin_resume(void)
{
    if (!guest_self.spin.stepping) {
        stay_alert();
    }
}

void guest_spin_forget(void)
{
    if (guest_self.spin.timer) {
        REAL(timer_delete, guest_self.spin.timer - 1);
    }
    guest_self.spin = (struct guest_spin){0};
}
