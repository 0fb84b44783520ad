/* What a process can learn about itself and its machine: ids, names, processors, random bytes. */
#include <sched.h>
#include <sys/prctl.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>

#include "core/base/random.h"
#include "sim/hosts/guest/guest.h"

/* Defined in a process that has AddressSanitizer or LeakSanitizer. */
extern void __lsan_do_leak_check(void) __attribute__((weak, visibility("default")));

static long get_id(struct guest_trap *trap)
{
    /* A sanitizer's own calls want the ids that /proc and ptrace know. */
    if (__lsan_do_leak_check && !guest_in_libc(guest_self.ip)) {
        return guest_pass(trap);
    }
    if (trap->number == SYS_getppid) {
        /* Some programs watch this to learn that their parent has gone. */
        if (++guest_self.lookups_failed > 1000) {
            guest_idle(guest_poll_identity(trap->number, 0), GUEST_TRAPPED);
        }
        return guest_self.process->parent_pid;
    }
    return trap->number == SYS_getpid ? guest_self.process->pid : guest_self.channel->tid;
}

GUEST_HANDLES(getpid, get_id);
GUEST_HANDLES(getppid, get_id);
GUEST_HANDLES(gettid, get_id);

/* Really, every process stays in its program's group, which is how it is killed with weft. */
static long group_call(struct guest_trap *trap)
{
    int pid = (int)trap->args[0];
    long result;
    switch (trap->number) {
    case SYS_getpgrp:
        return GUEST_ASK(GROUP, 0, -1, false);
    case SYS_getpgid:
        return GUEST_ASK(GROUP, pid, -1, false);
    case SYS_getsid:
        result = GUEST_ASK(GROUP, pid, -1, false);
        return result < 0 ? result : guest_self.channel->args[0];
    case SYS_setsid:
        return GUEST_ASK(GROUP, 0, 0, true);
    default:
        result =
            (int)trap->args[1] < 0 ? -EINVAL : GUEST_ASK(GROUP, pid, (int)trap->args[1], false);
        return WEFT_MIN(result, 0);
    }
}

GUEST_HANDLES(getpgrp, group_call);
GUEST_HANDLES(getpgid, group_call);
GUEST_HANDLES(getsid, group_call);
GUEST_HANDLES(setsid, group_call);
GUEST_HANDLES(setpgid, group_call);

static long on_real_pid(struct guest_trap *trap)
{
    if ((int)trap->args[0] >= WEFT_FIRST_PID) {
        trap->args[0] = GUEST_ASK(IDENTIFY, (int)trap->args[0]);
    }
    return (int)trap->args[0] < 0 ? -ESRCH : guest_pass(trap);
}

GUEST_HANDLES(process_vm_readv, on_real_pid);
GUEST_HANDLES(process_vm_writev, on_real_pid);
GUEST_HANDLES(prlimit64, on_real_pid);
GUEST_HANDLES(sched_getparam, on_real_pid);
GUEST_HANDLES(sched_getscheduler, on_real_pid);

static long name_system(struct guest_trap *trap)
{
    long result = guest_pass(trap);
    if (result == 0) {
        struct utsname *names = (void *)trap->args[0];
        memset(names->nodename, 0, sizeof names->nodename);
        weft_append_number(weft_append(names->nodename, "n"), guest_self.process->node, 1);
    }
    return result;
}

GUEST_HANDLES(uname, name_system);

static long describe_system(struct guest_trap *trap)
{
    long result = guest_pass(trap);
    if (result == 0) {
        struct sysinfo *real = (void *)trap->args[0];
        int64_t up_ns = guest_clock_origin_ns(CLOCK_BOOTTIME) + (int64_t)guest_now_ns();
        *real = (struct sysinfo){.uptime = up_ns / GUEST_NS_PER_S,
                                 .totalram = real->totalram,
                                 .freeram = real->totalram / 2,
                                 .procs = 1,
                                 .mem_unit = real->mem_unit};
    }
    return result;
}

GUEST_HANDLES(sysinfo, describe_system);

static long get_affinity(struct guest_trap *trap)
{
    if ((unsigned)trap->args[1] < sizeof(uint64_t)) {
        return -EINVAL;
    }
    *(uint64_t *)trap->args[2] = (1U << WEFT_HOSTED_CPUS) - 1;
    return sizeof(uint64_t);
}

GUEST_HANDLES(sched_getaffinity, get_affinity);

/* Only one thread runs, so placement and priority could only slow the real machine. */
GUEST_HANDLES(sched_setaffinity, guest_succeed);
GUEST_HANDLES(sched_setscheduler, guest_succeed);
GUEST_HANDLES(sched_setparam, guest_succeed);
GUEST_HANDLES(sched_setattr, guest_succeed);
GUEST_HANDLES(setpriority, guest_succeed);
GUEST_HANDLES(mlockall, guest_succeed);
GUEST_HANDLES(sethostname, guest_absent);

/* The C library reads this from memory that the kernel keeps up to date. */
GUEST_EXPORT int sched_getcpu(void)
{
    return 0;
}

static long control_process(struct guest_trap *trap)
{
    switch ((int)trap->args[0]) {
    case PR_SET_PDEATHSIG:
        if ((unsigned long)trap->args[1] > WEFT_SIGNALS) {
            return -EINVAL;
        }
        guest_self.process->parent_death_signal = (int32_t)trap->args[1];
        return 0;
    case PR_GET_PDEATHSIG:
        *(int *)trap->args[1] = guest_self.process->parent_death_signal;
        return 0;
    case PR_SET_DUMPABLE: /* The device must still reach its memory. */
        return 0;
    case PR_SET_TSC:
    case PR_SET_SYSCALL_USER_DISPATCH:
    case PR_SET_CHILD_SUBREAPER:
        return -EINVAL;
    default:
        return guest_pass(trap);
    }
}

GUEST_HANDLES(prctl, control_process);

void guest_random_fill(void *buffer, size_t length)
{
    struct weft_guest_process *process = guest_self.process;
    for (size_t done = 0; done < length; done += sizeof(uint64_t)) {
        uint64_t number = weft_mix(process->random_seed, process->random_drawn++);
        memcpy((char *)buffer + done, &number, WEFT_MIN(sizeof number, length - done));
    }
}

static long get_random(struct guest_trap *trap)
{
    guest_random_fill((void *)trap->args[0], (size_t)trap->args[1]);
    return trap->args[1];
}

GUEST_HANDLES(getrandom, get_random);

/* std::random_device::_M_getval(), which would ask the processor itself. */
GUEST_EXPORT unsigned guest_random_device(void *device) __asm__("_ZNSt13random_device9_M_getvalEv");

unsigned guest_random_device(void *)
{
    unsigned number = 0;
    if (guest_self.channel) {
        /* A stream of its own: mkstemp draws again when a parallel run has taken its name. */
        struct weft_guest_process *process = guest_self.process;
        number = (unsigned)weft_mix(~process->random_seed, process->random_device_drawn++);
    } else {
        REAL(getrandom, &number, sizeof number, 0);
    }
    return number;
}
