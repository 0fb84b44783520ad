#include "sim/hosts/fiber/crash.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "sim/engine/verdict.h"
#include "sim/hosts/fiber/library_signals.h"
#include "sim/hosts/fiber/sites.h"

/* The report reads debugging information from within the handler, which takes a deep stack. */
enum { FRAMES_SHOWN = 6, HANDLER_STACK_BYTES = 1 << 20 };

static const int fatal_signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP};
static struct sigaction previous_actions[WEFT_COUNT_OF(fatal_signals)];
static stack_t previous_stack;

static bool is_overflow(const struct weft_fiber *fiber, const siginfo_t *info)
{
    size_t guard_bytes = fiber->fibers->stack_bytes - (size_t)(fiber->stack_top - fiber->stack);
    return info->si_signo == SIGSEGV &&
           (uintptr_t)fiber->stack - (uintptr_t)info->si_addr <= guard_bytes;
}

static void print_cause(FILE *out, const struct weft_fiber *fiber, const siginfo_t *info)
{
    int signal = info->si_signo;
    if (is_overflow(fiber, info)) {
        fprintf(out, "had a stack overflow: it needs more than the %zu KiB that `ulimit -s` allows",
                (size_t)(fiber->stack_top - fiber->stack + 1023) >> 10);
    } else if (sigabbrev_np(signal)) {
        fprintf(out, "was killed by SIG%s (%s)", sigabbrev_np(signal), sigdescr_np(signal));
    } else {
        fprintf(out, "was killed by signal %d", signal);
    }
}

static bool reporting;

[[noreturn]] static void report(const siginfo_t *info)
{
    struct weft_fiber *fiber = weft_fiber_running;
    reporting = true;
    static char why[4096];
    FILE *out = weft_need(fmemopen(why, sizeof why - 1, "w"));
    print_cause(out, fiber, info);
    struct weft_frame frames[FRAMES_SHOWN];
    size_t count = weft_fiber_backtrace(frames, FRAMES_SHOWN);
    for (size_t i = 0; i < count; i++) {
        char *place = weft_frame_describe(frames[i]);
        fprintf(out, "\n  %s %s", i == 0 ? "in" : "from", place);
        free(place);
    }
    /* An alarm that nothing handles is a watchdog, and has most likely caught a deadlock. */
    if (info->si_signo == SIGALRM) {
        fputc('\n', out);
        weft_verdict_describe_waits(fiber->fibers->engine, out);
    }
    (void)fclose(out);
    size_t length = strlen(why);
    why[length - (why[length - 1] == '\n')] = '\0';
    reporting = false;
    weft_fiber_die(info->si_signo, why);
}

void weft_crash_by(int signal)
{
    report(&(siginfo_t){.si_signo = signal});
}

static void handle(int signal, siginfo_t *info, void *context)
{
    struct weft_fiber *fiber = weft_fiber_running;
    if (!fiber || reporting || fiber->library.forked) {
        weft_crash_release();
        /* A fault comes again by itself, and then shows its true place. */
        if (info->si_code <= 0) {
            (void)raise(signal);
        }
        return;
    }
    fiber->fibers->engine->verdict->spoils_process = true;
    /* The rank's handler may mend a fault, but abort ends the process whatever that does. */
    if (is_overflow(fiber, info) || !weft_signals_handle(info, context) || signal == SIGABRT) {
        report(info);
    }
}

void weft_crash_catch(void)
{
    static char stack[HANDLER_STACK_BYTES];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, &previous_stack);
    /* The handler never returns to a rank, so it must leave the signal unblocked. */
    struct sigaction action = {.sa_sigaction = handle,
                               .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER};
    for (size_t i = 0; i < WEFT_COUNT_OF(fatal_signals); i++) {
        sigaction(fatal_signals[i], &action, &previous_actions[i]);
    }
}

void weft_crash_release(void)
{
    for (size_t i = 0; i < WEFT_COUNT_OF(fatal_signals); i++) {
        sigaction(fatal_signals[i], &previous_actions[i], NULL);
    }
    sigaltstack(&previous_stack, NULL);
}
