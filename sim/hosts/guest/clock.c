/* Clocks and sleeps. Every clock follows simulated time, and the cycle counter runs at 1 GHz. */
#include <elf.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/times.h>

#include "sim/hosts/guest/guest.h"

#define BOOTED_NS (WEFT_BOOTED_S * GUEST_NS_PER_S)
#define EPOCH_NS (1735689600 * GUEST_NS_PER_S) /* 2025-01-01 */

enum { NS_PER_TICK = 10000000 };

static bool counts_cpu_time(clockid_t clock)
{
    return clock < 0 || clock == CLOCK_PROCESS_CPUTIME_ID || clock == CLOCK_THREAD_CPUTIME_ID;
}

int64_t guest_clock_origin_ns(clockid_t clock)
{
    if (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE ||
        clock == CLOCK_REALTIME_ALARM || clock == CLOCK_TAI) {
        return EPOCH_NS;
    }
    return counts_cpu_time(clock) ? 0 : clock <= CLOCK_BOOTTIME_ALARM ? BOOTED_NS : -EINVAL;
}

int64_t guest_timespec_ns(const struct timespec *time)
{
    if (time->tv_sec < 0 || time->tv_nsec < 0 || time->tv_nsec >= GUEST_NS_PER_S) {
        return -EINVAL;
    }
    if (time->tv_sec >= WEFT_NO_DEADLINE / GUEST_NS_PER_S) {
        return WEFT_NO_DEADLINE;
    }
    return time->tv_sec * GUEST_NS_PER_S + time->tv_nsec;
}

int64_t guest_timeval_ns(const struct timeval *time)
{
    return guest_timespec_ns(
        &(struct timespec){time->tv_sec + time->tv_usec / 1000000, time->tv_usec % 1000000 * 1000});
}

struct timespec guest_timespec(int64_t ns)
{
    return (struct timespec){ns / GUEST_NS_PER_S, ns % GUEST_NS_PER_S};
}

struct timeval guest_timeval(int64_t ns)
{
    return (struct timeval){ns / GUEST_NS_PER_S, ns % GUEST_NS_PER_S / 1000};
}

int64_t guest_deadline_after(int64_t ns)
{
    int64_t now_ns = (int64_t)guest_now_ns();
    return ns < 0 ? ns : ns > WEFT_NO_DEADLINE - now_ns ? WEFT_NO_DEADLINE : now_ns + ns;
}

int64_t guest_deadline(const struct timespec *timeout, int64_t origin_ns)
{
    int64_t ns = timeout ? guest_timespec_ns(timeout) : WEFT_NO_DEADLINE;
    if (ns < 0 || ns == WEFT_NO_DEADLINE) {
        return ns;
    }
    return origin_ns < 0 ? guest_deadline_after(ns) : WEFT_MAX(ns - origin_ns, 0);
}

int64_t guest_remaining_ns(int64_t deadline_ns)
{
    return WEFT_MAX(deadline_ns - (int64_t)guest_now_ns(), 0);
}

static int64_t read_ns(clockid_t clock)
{
    int64_t origin_ns = guest_clock_origin_ns(clock);
    if (origin_ns < 0 || !guest_self.channel) {
        return origin_ns;
    }
    int64_t ns = (int64_t)guest_read_clock(guest_self.context ? GUEST_TRAPPED : GUEST_CHEAP);
    if (!guest_self.context) {
        guest_deliver_signals(NULL);
    }
    return counts_cpu_time(clock) ? ns - (int64_t)guest_self.process->born_ns : origin_ns + ns;
}

static long put_timespec(clockid_t clock, struct timespec *time)
{
    int64_t ns = read_ns(clock);
    if (ns >= 0) {
        *time = guest_timespec(ns);
    }
    return WEFT_MIN(ns, 0);
}

static long put_timeval(struct timeval *time, struct timezone *zone)
{
    if (time) {
        *time = guest_timeval(read_ns(CLOCK_REALTIME));
    }
    if (zone) {
        *zone = (struct timezone){0};
    }
    return 0;
}

static long put_seconds(time_t *seconds)
{
    time_t now = read_ns(CLOCK_REALTIME) / GUEST_NS_PER_S;
    if (seconds) {
        *seconds = now;
    }
    return now;
}

static long read_clock(struct guest_trap *trap)
{
    switch (trap->number) {
    case SYS_clock_gettime:
        return put_timespec((clockid_t)trap->args[0], (void *)trap->args[1]);
    case SYS_gettimeofday:
        return put_timeval((void *)trap->args[0], (void *)trap->args[1]);
    default:
        return put_seconds((void *)trap->args[0]);
    }
}

GUEST_HANDLES(clock_gettime, read_clock);
GUEST_HANDLES(gettimeofday, read_clock);
GUEST_HANDLES(time, read_clock);

static long read_ticks(struct guest_trap *trap)
{
    if (trap->args[0]) {
        *(struct tms *)trap->args[0] =
            (struct tms){.tms_utime = read_ns(CLOCK_PROCESS_CPUTIME_ID) / NS_PER_TICK};
    }
    return read_ns(CLOCK_MONOTONIC) / NS_PER_TICK;
}

GUEST_HANDLES(times, read_ticks);

static long read_usage(struct guest_trap *trap)
{
    int64_t ns = (int)trap->args[0] == RUSAGE_CHILDREN ? 0 : read_ns(CLOCK_PROCESS_CPUTIME_ID);
    *(struct rusage *)trap->args[1] = (struct rusage){.ru_utime = guest_timeval(ns)};
    return 0;
}

GUEST_HANDLES(getrusage, read_usage);

static long refuse_to_set(struct guest_trap *)
{
    return -EPERM;
}

GUEST_HANDLES(clock_settime, refuse_to_set);
GUEST_HANDLES(settimeofday, refuse_to_set);

static long sleep_for(const struct timespec *time, int64_t origin_ns, struct timespec *left)
{
    int64_t deadline_ns = time ? guest_deadline(time, origin_ns) : -EFAULT;
    if (deadline_ns < 0) {
        return deadline_ns;
    }
    if (origin_ns < 0 && guest_nap_prepaid((uint64_t)guest_remaining_ns(deadline_ns))) {
        return 0;
    }
    long result = GUEST_ASK_HERE(SLEEP, deadline_ns, 0);
    guest_napped();
    if (result == -EINTR && left && origin_ns < 0) {
        *left = guest_timespec(guest_remaining_ns(deadline_ns));
    }
    return result;
}

static long sleep_call(struct guest_trap *trap)
{
    if (trap->number == SYS_nanosleep) {
        return sleep_for((void *)trap->args[0], -1, (void *)trap->args[1]);
    }
    int64_t origin_ns = guest_clock_origin_ns((clockid_t)trap->args[0]);
    if (origin_ns < 0) {
        return origin_ns;
    }
    return sleep_for((void *)trap->args[2], trap->args[1] & TIMER_ABSTIME ? origin_ns : -1,
                     (void *)trap->args[3]);
}

GUEST_HANDLES(nanosleep, sleep_call);
GUEST_HANDLES(clock_nanosleep, sleep_call);

/* What the vDSO's functions become. The C library calls those without entering the kernel. */

static long fast_clock_gettime(clockid_t clock, struct timespec *time)
{
    GUEST_ENTER("clock_gettime");
    return put_timespec(clock, time);
}

static long fast_gettimeofday(struct timeval *time, struct timezone *zone)
{
    GUEST_ENTER("gettimeofday");
    return put_timeval(time, zone);
}

static long fast_time(time_t *seconds)
{
    GUEST_ENTER("time");
    return put_seconds(seconds);
}

static long fast_getcpu(unsigned *cpu, unsigned *node)
{
    if (cpu) {
        *cpu = 0;
    }
    if (node) {
        *node = 0;
    }
    return 0;
}

static long get_cpu(struct guest_trap *trap)
{
    return fast_getcpu((void *)trap->args[0], (void *)trap->args[1]);
}

GUEST_HANDLES(getcpu, get_cpu);

/* A size of SIZE_MAX asks how to allocate state, and a refusal leads to the system call. */
static long fast_getrandom(void *buffer, size_t length, unsigned, void *, size_t state_bytes)
{
    if (state_bytes == SIZE_MAX || !guest_self.channel) {
        return -ENOSYS;
    }
    guest_random_fill(buffer, length);
    return (long)length;
}

static uintptr_t replacement_for(const char *name)
{
    const struct {
        const char *name;
        uintptr_t function;
    } replacements[] = {
        {"__vdso_clock_gettime", (uintptr_t)fast_clock_gettime},
        {"__vdso_gettimeofday", (uintptr_t)fast_gettimeofday},
        {"__vdso_time", (uintptr_t)fast_time},
        {"__vdso_getcpu", (uintptr_t)fast_getcpu},
        {"__vdso_getrandom", (uintptr_t)fast_getrandom},
    };
    for (size_t i = 0; i < WEFT_COUNT_OF(replacements); i++) {
        if (weft_starts_with(name, replacements[i].name)) {
            return replacements[i].function;
        }
    }
    return 0;
}

static bool write_jump(long memory, uintptr_t from, uintptr_t to)
{
    uint8_t code[] = {0x48, 0xb8, [10] = 0xff, 0xe0}; /* movabs $to, %rax; jmp *%rax */
    memcpy(code + 2, &to, sizeof to);
    if (memory < 0) {
        memcpy((void *)from, code, sizeof code);
        return true;
    }
    return REAL(pwrite64, memory, code, sizeof code, from) == (long)sizeof code;
}

bool guest_clocks_install(void)
{
    const char *image = (const char *)getauxval(AT_SYSINFO_EHDR);
    if (!image) {
        return true;
    }
    const Elf64_Ehdr *header = (const void *)image;
    const Elf64_Shdr *sections = (const void *)(image + header->e_shoff);
    const Elf64_Shdr *table = sections;
    while (table < sections + header->e_shnum - 1 && table->sh_type != SHT_DYNSYM) {
        table++;
    }
    const Elf64_Sym *symbols = (const void *)(image + table->sh_offset);
    const char *names = image + sections[table->sh_link].sh_offset;

    /* Some kernels seal the vDSO, which then only a debugger's way of writing can change. */
    size_t bytes = (size_t)((const char *)(sections + header->e_shnum) - image);
    bool writable = REAL(mprotect, image, bytes, PROT_READ | PROT_WRITE | PROT_EXEC) == 0;
    long memory = writable ? -1 : REAL(open, "/proc/self/mem", O_RDWR);
    bool written = (writable || memory >= 0) && table->sh_type == SHT_DYNSYM;
    for (size_t i = 0; written && i < table->sh_size / sizeof *symbols; i++) {
        uintptr_t function = replacement_for(names + symbols[i].st_name);
        written = !function || write_jump(memory, (uintptr_t)image + symbols[i].st_value, function);
    }
    if (!writable) {
        REAL(close, memory);
    }
    return written;
}
