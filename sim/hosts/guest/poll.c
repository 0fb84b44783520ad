/* poll, select and epoll: the kernel answers each with a timeout of zero. */
#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>

#include "sim/hosts/guest/guest.h"

enum { NS_PER_MS = 1000000 };

/* When outside input becomes ready depends on real time, unless it has all arrived. */
static void check_watched(int descriptor)
{
    uint64_t outside = guest_self.process->outside_input;
    struct pollfd input = {descriptor, POLLIN, 0};
    if (descriptor == 0 && outside && guest_file_of(descriptor).inode == outside &&
        (REAL(poll, &input, 1, 0) <= 0 || !(input.revents & POLLHUP))) {
        guest_inexact("polled its standard input, which comes from", "outside the run");
    }
}

static long await_ready(const struct guest_trap *trap, int64_t deadline_ns, const uint64_t *mask,
                        long (*attempt)(const struct guest_trap *trap))
{
    if (deadline_ns < 0) {
        return deadline_ns;
    }
    bool blocks = guest_remaining_ns(deadline_ns) > 0;
    /* The first argument of poll is an address, which must not reach a decision. */
    bool by_descriptor = trap->number != SYS_poll && trap->number != SYS_ppoll;
    uint32_t identity = guest_poll_identity(trap->number, trap->args[by_descriptor ? 0 : 1]);
    uint64_t old_mask = guest_swap_mask(mask);
    guest_sync(identity);
    long result;
    while ((result = attempt(trap)) == 0 && blocks) {
        result = GUEST_ASK_HERE(AWAIT_IO, deadline_ns, -1);
        if (result < 0) {
            result = result == -ETIMEDOUT ? attempt(trap) : result;
            break;
        }
    }
    if (result == 0 && !blocks) {
        guest_idle(identity, GUEST_TRAPPED);
    } else {
        guest_busy();
    }
    return guest_restore_mask(old_mask, result);
}

static int64_t deadline_in_ms(long milliseconds)
{
    return (int)milliseconds < 0 ? WEFT_NO_DEADLINE
                                 : guest_deadline_after((int64_t)(int)milliseconds * NS_PER_MS);
}

/* The real-time probe for spinning can interrupt these. */
static long retry(long number, const long args[6])
{
    long result;
    while ((result = guest_real(number, args)) == -EINTR) {
    }
    return result;
}

static long try_poll(const struct guest_trap *trap)
{
    return retry(SYS_poll, (long[6]){trap->args[0], trap->args[1], 0});
}

static long poll_call(struct guest_trap *trap)
{
    const struct pollfd *watched = (void *)trap->args[0];
    for (unsigned i = 0; guest_self.process->outside_input && i < (unsigned)trap->args[1]; i++) {
        check_watched(watched[i].fd);
    }
    if (trap->number == SYS_poll) {
        return await_ready(trap, deadline_in_ms(trap->args[2]), NULL, try_poll);
    }
    return await_ready(trap, guest_deadline((void *)trap->args[2], -1), (void *)trap->args[3],
                       try_poll);
}

GUEST_HANDLES(poll, poll_call);
GUEST_HANDLES(ppoll, poll_call);

/* Leaves the program's sets alone unless something is ready. */
static long try_select(const struct guest_trap *trap)
{
    static uint64_t copies[3][1024];
    int count = (int)WEFT_MIN(trap->args[0] & INT_MAX, (long)sizeof copies[0] * CHAR_BIT);
    size_t bytes = ((size_t)count + 63) / 64 * sizeof(uint64_t);
    struct timeval zero = {0};
    long args[6] = {count, [4] = (long)&zero};
    for (int i = 0; i < 3; i++) {
        if (trap->args[i + 1]) {
            args[i + 1] = (long)memcpy(copies[i], (void *)trap->args[i + 1], bytes);
        }
    }
    long result = retry(SYS_select, args);
    for (int i = 0; result > 0 && i < 3; i++) {
        if (trap->args[i + 1]) {
            memcpy((void *)trap->args[i + 1], copies[i], bytes);
        }
    }
    return result;
}

static long select_call(struct guest_trap *trap)
{
    int count = (int)trap->args[0];
    bool plain = trap->number == SYS_select;
    void *timeout = (void *)trap->args[4];
    const uint64_t *const *mask = plain ? NULL : (void *)trap->args[5];
    int64_t deadline_ns = plain && timeout ? guest_deadline_after(guest_timeval_ns(timeout))
                                           : guest_deadline(timeout, -1);
    if (count < 0) {
        return -EINVAL;
    }
    if (count > 0 && trap->args[1] && (*(const uint8_t *)trap->args[1] & 1)) {
        check_watched(0);
    }
    long result = await_ready(trap, deadline_ns, mask ? *mask : NULL, try_select);
    for (int i = 1; result == 0 && i <= 3; i++) {
        if (trap->args[i]) {
            memset((void *)trap->args[i], 0, ((size_t)count + 63) / 64 * sizeof(uint64_t));
        }
    }
    if (timeout && plain) {
        *(struct timeval *)timeout = guest_timeval(guest_remaining_ns(deadline_ns));
    } else if (timeout) {
        *(struct timespec *)timeout = guest_timespec(guest_remaining_ns(deadline_ns));
    }
    return result;
}

GUEST_HANDLES(select, select_call);
GUEST_HANDLES(pselect6, select_call);

static long try_epoll(const struct guest_trap *trap)
{
    return retry(SYS_epoll_wait, (long[6]){trap->args[0], trap->args[1], trap->args[2], 0});
}

static long epoll_call(struct guest_trap *trap)
{
    int64_t deadline_ns = trap->number == SYS_epoll_pwait2
                              ? guest_deadline((void *)trap->args[3], -1)
                              : deadline_in_ms(trap->args[3]);
    const uint64_t *mask = trap->number == SYS_epoll_wait ? NULL : (void *)trap->args[4];
    return await_ready(trap, deadline_ns, mask, try_epoll);
}

GUEST_HANDLES(epoll_wait, epoll_call);
GUEST_HANDLES(epoll_pwait, epoll_call);
GUEST_HANDLES(epoll_pwait2, epoll_call);

static long change_epoll(struct guest_trap *trap)
{
    check_watched((int)trap->args[2]);
    /* The order of later events depends on whether a completion channel is readable now. */
    if (guest_self.channel->forecast.used > 0) {
        GUEST_ASK(CATCH_UP, 0);
    }
    guest_self.channel->touched |= WEFT_TOUCHED_NODE;
    return guest_pass(trap);
}

GUEST_HANDLES(epoll_ctl, change_epoll);
