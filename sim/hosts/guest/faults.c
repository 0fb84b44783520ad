/* Signals that the processor raises: crashes, and reads of the cycle counter. */
#include <stddef.h>
#include <sys/mman.h>

#include "sim/hosts/guest/guest.h"

enum { SIGNAL_STACK_BYTES = 256 * 1024 };

static void set_real_disposition(int signal, void (*disposition)(int))
{
    struct weft_guest_action action = {.handler = (uintptr_t)disposition};
    REAL(rt_sigaction, signal, &action, 0, sizeof action.mask);
}

/* What the process is dying of. Unwinding a damaged stack may fault again. */
static thread_local const siginfo_t *dying;

[[noreturn]] void guest_die(const siginfo_t *info)
{
    if (!dying) {
        dying = info;
        guest_backtrace();
    }
    int signal = dying->si_signo;
    guest_self.channel->signal = *dying;
    dying = NULL;
    GUEST_ASK(DIE, 0);
    set_real_disposition(signal, SIG_DFL);
    REAL(tgkill, REAL(getpid, 0), REAL(gettid, 0), signal);
    REAL(exit_group, 128 + signal);
    unreachable();
}

static bool emulate_rdtsc(ucontext_t *context)
{
    greg_t *registers = context->uc_mcontext.gregs;
    const uint8_t *code = (const uint8_t *)registers[REG_RIP];
    bool plain = code[0] == 0x0f && code[1] == 0x31;
    if (!plain && !(code[0] == 0x0f && code[1] == 0x01 && code[2] == 0xf9)) {
        return false;
    }
    guest_self.name = "rdtsc";
    guest_self.context = context;
    guest_self.ip = (uintptr_t)code;
    guest_self.sp = (uintptr_t)registers[REG_RSP];
    uint64_t cycles = (uint64_t)guest_clock_origin_ns(CLOCK_MONOTONIC);
    cycles += guest_read_clock(GUEST_TRAPPED);
    registers[REG_RAX] = (greg_t)(cycles & UINT32_MAX);
    registers[REG_RDX] = (greg_t)(cycles >> 32);
    if (!plain) {
        registers[REG_RCX] = 0;
    }
    registers[REG_RIP] += plain ? 2 : 3;
    return true;
}

static void on_fault(int signal, siginfo_t *info, void *opaque)
{
    ucontext_t *context = opaque;
    if (signal == SIGTRAP && info->si_code == TRAP_TRACE) {
        guest_spin_step(context);
        return;
    }
    if (!guest_self.channel) {
        set_real_disposition(signal, SIG_DFL);
        return;
    }
    guest_self.spin.stepping = false;
    if (signal != SIGSEGV || info->si_code != SI_KERNEL || !emulate_rdtsc(context)) {
        if (dying || (guest_self.channel->blocked_signals & WEFT_SIGNAL_BIT(signal)) ||
            guest_self.process->actions[signal].handler == (uintptr_t)SIG_IGN) {
            guest_die(info);
        }
        guest_handle_signal(info, context);
    }
    guest_deliver_signals(context);
}

void guest_faults_install(void)
{
    guest_catch(SIGSEGV, on_fault, SA_ONSTACK);
    guest_catch(SIGBUS, on_fault, SA_ONSTACK);
    guest_catch(SIGFPE, on_fault, 0);
    guest_catch(SIGILL, on_fault, 0);
    guest_catch(SIGTRAP, on_fault, 0);
    /* A write that fails with EPIPE raises the virtual signal instead. */
    set_real_disposition(SIGPIPE, SIG_IGN);
}

/* Each thread has a spare stack, so that overflowing its own is reported too. */
static stack_t own_stack(void)
{
    return (stack_t){.ss_sp = guest_self.signal_stack, .ss_size = SIGNAL_STACK_BYTES};
}

void guest_signal_stack_create(void)
{
    long memory = REAL(mmap, 0, SIGNAL_STACK_BYTES, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory > 0) {
        guest_self.signal_stack = (void *)memory;
        stack_t stack = own_stack();
        REAL(sigaltstack, &stack, 0);
    }
}

void guest_signal_stack_destroy(void)
{
    stack_t none = {.ss_flags = SS_DISABLE};
    if (guest_self.signal_stack && REAL(sigaltstack, &none, 0) == 0) {
        REAL(munmap, guest_self.signal_stack, SIGNAL_STACK_BYTES);
    }
}

static long set_stack(struct guest_trap *trap)
{
    const stack_t *wanted = (void *)trap->args[0];
    stack_t own = own_stack();
    stack_t old = {0};
    long result =
        REAL(sigaltstack, wanted && (wanted->ss_flags & SS_DISABLE) ? &own : wanted, &old);
    if (result == 0 && trap->args[1]) {
        *(stack_t *)trap->args[1] =
            old.ss_sp == own.ss_sp ? (stack_t){.ss_flags = SS_DISABLE} : old;
    }
    /* Returning from this handler installs whichever stack its context names. */
    REAL(sigaltstack, 0, &trap->context->uc_stack);
    return result;
}

GUEST_HANDLES(sigaltstack, set_stack);
