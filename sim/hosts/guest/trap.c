/* Intercepts system calls and hands each to the file that emulates it. */
#include <sys/prctl.h>
#include <sys/ptrace.h>

#include "sim/hosts/guest/guest.h"

enum {
    /* Later calls are unknown here. Programs that use them have a fallback for older kernels. */
    KNOWN_CALLS = 449,
    SYSCALL_INSTRUCTION_BYTES = 2,
    HAS_RESTORER = 0x04000000,
    FROM_DISPATCH = 2, /* SYS_USER_DISPATCH, a value of si_code */
};

WEFT_REGISTERED_DECLARE(guest_handlers, struct guest_handler);
static const struct guest_handler *handlers[KNOWN_CALLS];

/* The linker places these around the library's code. */
extern const char __ehdr_start[] __attribute__((visibility("hidden")));
extern const char __etext[] __attribute__((visibility("hidden")));

/* Unwinders know a signal frame by exactly these instructions, and gdb by this name too. */
void __restore_rt(void) __attribute__((visibility("hidden")));
__asm__(".text\n"
        "    nop\n"
        ".globl __restore_rt\n"
        ".type __restore_rt, @function\n"
        "__restore_rt:\n"
        "    movq $15, %rax\n"
        "    syscall\n"
        "    hlt\n"
        ".size __restore_rt, . - __restore_rt\n");

bool guest_owns_code(uintptr_t address)
{
    return address >= (uintptr_t)__ehdr_start && address < (uintptr_t)__etext;
}

void guest_catch(int signal, void (*handler)(int, siginfo_t *, void *), unsigned long flags)
{
    /* No real signal is ever blocked, so a program may leave its own handlers by longjmp. */
    struct weft_guest_action action = {
        .handler = (uintptr_t)handler,
        .flags = flags | SA_SIGINFO | SA_NODEFER | SA_RESTART | HAS_RESTORER,
        .restorer = (uintptr_t)__restore_rt,
    };
    REAL(rt_sigaction, signal, &action, 0, sizeof action.mask);
}

static long emulate(struct guest_trap *trap)
{
    if (trap->number < 0 || trap->number >= KNOWN_CALLS) {
        return -ENOSYS;
    }
    const struct guest_handler *handler = handlers[trap->number];
    if (!handler) {
        return guest_pass(trap);
    }
    guest_self.name = handler->name;
    guest_self.context = trap->context;
    guest_self.ip = (uintptr_t)trap->context->uc_mcontext.gregs[REG_RIP];
    guest_self.sp = (uintptr_t)trap->context->uc_mcontext.gregs[REG_RSP];
    return handler->handle(trap);
}

static void on_system_call(int, siginfo_t *info, void *opaque)
{
    ucontext_t *context = opaque;
    if (info->si_code != FROM_DISPATCH) {
        guest_handle_signal(info, context);
        return;
    }
    greg_t *registers = context->uc_mcontext.gregs;
    struct guest_trap trap = {
        .number = info->si_syscall,
        .args = {registers[REG_RDI], registers[REG_RSI], registers[REG_RDX], registers[REG_R10],
                 registers[REG_R8], registers[REG_R9]},
        .context = context,
    };
    guest_self.spin.stepping = false;
    long result = emulate(&trap);
    if (result == WEFT_RESTART && guest_signal_restarts()) {
        registers[REG_RIP] -= SYSCALL_INSTRUCTION_BYTES;
        result = trap.number;
    }
    registers[REG_RAX] = result == WEFT_RESTART ? -EINTR : result;
    guest_deliver_signals(context);
}

void guest_traps_install(void)
{
    WEFT_REGISTERED_FOREACH(guest_handlers, struct guest_handler, handler) {
        handlers[handler->number] = handler;
    }
    guest_catch(SIGSYS, on_system_call, 0);
}

void guest_intercept(void)
{
    if (REAL(prctl, PR_SET_TSC, PR_TSC_SIGSEGV) < 0) {
        guest_inexact("can read the real cycle counter, because the kernel refuses", "PR_SET_TSC");
    }
    REAL(prctl, PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON, __ehdr_start,
         __etext - __ehdr_start, 0);
}

long guest_succeed(struct guest_trap *)
{
    return 0;
}

long guest_absent(struct guest_trap *)
{
    return -ENOSYS;
}

/* Libraries fall back from these to calls that are emulated. */
GUEST_HANDLES(clone3, guest_absent);
GUEST_HANDLES(openat2, guest_absent);
GUEST_HANDLES(pidfd_open, guest_absent);
GUEST_HANDLES(pidfd_send_signal, guest_absent);
GUEST_HANDLES(io_uring_setup, guest_absent);

/* These wait for, or report, something that happens in real time. */
static long uncontrolled(struct guest_trap *trap)
{
    guest_inexact("made the system call", guest_self.name);
    return guest_pass(trap);
}

GUEST_HANDLES(msgrcv, uncontrolled);
GUEST_HANDLES(msgsnd, uncontrolled);
GUEST_HANDLES(semop, uncontrolled);
GUEST_HANDLES(semtimedop, uncontrolled);
GUEST_HANDLES(mq_timedreceive, uncontrolled);
GUEST_HANDLES(mq_timedsend, uncontrolled);
GUEST_HANDLES(mq_notify, uncontrolled);
GUEST_HANDLES(io_getevents, uncontrolled);
GUEST_HANDLES(io_pgetevents, uncontrolled);
GUEST_HANDLES(inotify_add_watch, uncontrolled);
GUEST_HANDLES(fanotify_mark, uncontrolled);
GUEST_HANDLES(perf_event_open, uncontrolled);
GUEST_HANDLES(userfaultfd, uncontrolled);
GUEST_HANDLES(adjtimex, uncontrolled);
GUEST_HANDLES(clock_adjtime, uncontrolled);
GUEST_HANDLES(vmsplice, uncontrolled);
GUEST_HANDLES(tee, uncontrolled);

/* LeakSanitizer attaches to nobody, to see whether the call is allowed. */
static long trace(struct guest_trap *trap)
{
    return trap->args[0] == PTRACE_ATTACH && (pid_t)trap->args[1] == 0 ? -ESRCH
                                                                       : uncontrolled(trap);
}

GUEST_HANDLES(ptrace, trace);
