/* Starts and ends threads and processes. They are real; the simulator says when each runs. */
#include <linux/futex.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "sim/hosts/guest/guest.h"

/* What a child that starts on a stack of its own finds there. */
struct birth {
    greg_t registers[REG_RSP + 1]; /* In the order in which guest_clone pops them. */
    uint32_t mxcsr;
    uint16_t fpu_control;
    bool controlled;
    uint32_t slot;
    unsigned long flags;
    int *child_tid;
};

long guest_clone(unsigned long flags, struct birth *stack, long parent_tid, long child_tid,
                 long tls) __attribute__((visibility("hidden")));
void guest_born(const struct birth *birth) __attribute__((visibility("hidden"), used));

/* The child resumes after the program's own system call, which may clobber %rcx. */
__asm__(
    ".text\n"
    ".globl guest_clone\n"
    ".type guest_clone, @function\n"
    "guest_clone:\n"
    "    movq %rcx, %r10\n"
    "    movl $56, %eax\n"
    "    syscall\n"
    "    testq %rax, %rax\n"
    "    jz 1f\n"
    "    ret\n"
    "1:  movq %rsp, %rdi\n"
    "    call guest_born\n"
    ".irp register, r8, r9, r10, r11, r12, r13, r14, r15, rdi, rsi, rbp, rbx, rdx, rax, rcx, rsp\n"
    "    popq %\\register\n"
    ".endr\n"
    "    jmp *%rcx\n"
    ".size guest_clone, . - guest_clone\n");

static void begin(uint32_t slot, unsigned long flags, int *child_tid)
{
    guest_attach(slot);
    guest_self.cleared_at_exit = flags & CLONE_CHILD_CLEARTID ? child_tid : NULL;
    if (flags & CLONE_THREAD) {
        guest_signal_stack_create();
    }
    guest_intercept();
}

void guest_born(const struct birth *birth)
{
    __asm__ volatile("ldmxcsr %0; fldcw %1" : : "m"(birth->mxcsr), "m"(birth->fpu_control));
    if (birth->controlled) {
        begin(birth->slot, birth->flags, birth->child_tid);
    }
}

static long clone_onto_stack(const struct guest_trap *trap, unsigned long flags, long slot)
{
    const mcontext_t *machine = &trap->context->uc_mcontext;
    uintptr_t stack = (uintptr_t)trap->args[1];
    struct birth *birth = (struct birth *)((stack - sizeof *birth) & ~(uintptr_t)15);
    *birth = (struct birth){
        .mxcsr = machine->fpregs->mxcsr,
        .fpu_control = machine->fpregs->cwd,
        .controlled = slot >= 0,
        .slot = (uint32_t)slot,
        .flags = flags,
        .child_tid = (int *)trap->args[3],
    };
    memcpy(birth->registers, machine->gregs, sizeof birth->registers);
    birth->registers[REG_RAX] = 0;
    birth->registers[REG_RCX] = machine->gregs[REG_RIP];
    birth->registers[REG_RSP] = (greg_t)stack;
    return guest_clone(flags, birth, trap->args[2], trap->args[3], trap->args[4]);
}

/* The child of posix_spawn shares this thread's memory, our own state included, until it execs. */
static void await_exec(long pid)
{
    guest_spin_forget();
    guest_locate();
    struct guest_thread saved = guest_self;
    GUEST_ASK(AWAIT_VFORK, pid);
    if (guest_self.exec_memory) {
        REAL(munmap, guest_self.exec_memory, guest_self.exec_bytes);
    }
    guest_self = saved;
}

static long clone_task(struct guest_trap *trap)
{
    unsigned long flags = (unsigned long)trap->args[0];
    bool suspends = flags & CLONE_VFORK;
    if (!trap->args[1]) {
        /* On the parent's stack, the child would overwrite the frames of this handler. */
        flags &= ~(unsigned long)CLONE_VM;
    } else if ((flags & CLONE_VM) && !suspends && !(flags & CLONE_SETTLS)) {
        /* LeakSanitizer's helper stops every thread and reads memory, and nothing else. */
        guest_self.leak_checking = flags & CLONE_UNTRACED;
        if (!guest_self.leak_checking) {
            guest_inexact("started a thread without thread-local storage, by", "clone");
        }
        return clone_onto_stack(trap, flags, -1);
    }
    flags &= ~(unsigned long)CLONE_VFORK;

    long slot = GUEST_ASK(CLONE, (flags & CLONE_THREAD) != 0);
    if (slot < 0) {
        return slot;
    }
    long real_id = trap->args[1]
                       ? clone_onto_stack(trap, flags, slot)
                       : REAL(clone, flags, 0, trap->args[2], trap->args[3], trap->args[4]);
    if (real_id == 0) {
        begin((uint32_t)slot, flags, (int *)trap->args[3]);
        return 0;
    }
    long id = GUEST_ASK(CLONED, real_id, suspends);
    if (id > 0 && suspends) {
        await_exec(id);
    } else if (id > 0) {
        /* The child may get ahead of its parent. */
        GUEST_ASK_HERE(SYNC, 0);
    }
    return guest_acted(id);
}

GUEST_HANDLES(clone, clone_task);

static long fork_process(struct guest_trap *trap)
{
    long flags = SIGCHLD | (trap->number == SYS_vfork ? CLONE_VFORK : 0);
    return clone_task(&(struct guest_trap){SYS_clone, {flags}, trap->context});
}

GUEST_HANDLES(fork, fork_process);
GUEST_HANDLES(vfork, fork_process);

static long exit_process(struct guest_trap *trap)
{
    guest_self.name = "exit";
    GUEST_ASK_HERE(EXIT, trap->args[0] & 0xff);
    return REAL(exit_group, trap->args[0]);
}

GUEST_HANDLES(exit_group, exit_process);

static long exit_thread(struct guest_trap *trap)
{
    GUEST_ASK_HERE(SYNC, 0);
    if (guest_self.process->threads == 1) {
        return exit_process(trap);
    }
    guest_spin_forget();
    guest_signal_stack_destroy();
    /* The kernel tells the simulator that the thread has gone, and the simulator its joiner. */
    REAL(set_tid_address, &guest_self.channel->turn);
    GUEST_ASK(EXIT_THREAD, guest_self.cleared_at_exit);
    return REAL(exit, trap->args[0]);
}

GUEST_HANDLES(exit, exit_thread);

static long set_tid_address(struct guest_trap *trap)
{
    guest_self.cleared_at_exit = (int *)trap->args[0];
    return guest_pass(trap);
}

GUEST_HANDLES(set_tid_address, set_tid_address);

/* Fills `info`, with a pid of 0 if WNOHANG found nothing. */
static long await_child(int pid, int options, siginfo_t *info, struct rusage *usage)
{
    uint32_t identity = guest_poll_identity(SYS_wait4, pid);
    long real_pid = GUEST_ASK_HERE(AWAIT_CHILD, pid, options);
    if (real_pid == 0) {
        *info = (siginfo_t){0};
        guest_idle(identity, GUEST_TRAPPED * 4);
    } else if (real_pid > 0) {
        *info = guest_self.channel->signal;
        siginfo_t real = {0};
        if (info->si_code != CLD_STOPPED &&
            REAL(waitid, P_PID, real_pid, &real, WEXITED | __WALL | (options & WNOWAIT), 0) == 0) {
            info->si_code = real.si_code;
            info->si_status = real.si_status;
        }
        guest_busy();
    }
    if (real_pid >= 0 && usage) {
        *usage = (struct rusage){0};
    }
    return WEFT_MIN(real_pid, 0);
}

static int status_of(const siginfo_t *info)
{
    switch (info->si_code) {
    case CLD_EXITED:
        return W_EXITCODE(info->si_status, 0);
    case CLD_STOPPED:
        return W_STOPCODE(info->si_status);
    default:
        return info->si_status | (info->si_code == CLD_DUMPED ? WCOREFLAG : 0);
    }
}

static long wait_call(struct guest_trap *trap)
{
    if (guest_self.leak_checking) {
        long result = guest_pass(trap);
        guest_self.leak_checking = result == -EINTR;
        return result;
    }
    siginfo_t info;
    long result = await_child((int)trap->args[0], (int)trap->args[2], &info, (void *)trap->args[3]);
    if (result < 0) {
        return result;
    }
    if (info.si_pid && trap->args[1]) {
        *(int *)trap->args[1] = status_of(&info);
    }
    return info.si_pid;
}

GUEST_HANDLES(wait4, wait_call);

static long waitid_call(struct guest_trap *trap)
{
    int type = (int)trap->args[0];
    int id = (int)trap->args[1];
    if (type != P_ALL && type != P_PID && type != P_PGID) {
        return -EINVAL;
    }
    siginfo_t unwanted;
    return await_child(type == P_ALL   ? -1
                       : type == P_PID ? id
                                       : -id,
                       (int)trap->args[3], trap->args[2] ? (void *)trap->args[2] : &unwanted,
                       (void *)trap->args[4]);
}

GUEST_HANDLES(waitid, waitid_call);
