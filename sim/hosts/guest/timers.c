/* alarm, interval timers, POSIX timers and timerfd. The simulator keeps them all. */
#include <sys/time.h>
#include <sys/timerfd.h>

#include "sim/hosts/guest/guest.h"

enum { READ_ONLY = -1, AS_DESCRIPTOR = -1 };

struct setting {
    int64_t first_ns;
    int64_t interval_ns;
};

static long swap_setting(long id, struct setting *setting, bool absolute)
{
    long result = GUEST_ASK(TIMER_SET, id, setting->first_ns, setting->interval_ns, absolute);
    *setting = (struct setting){guest_self.channel->args[1], guest_self.channel->args[2]};
    return result;
}

static long set_alarm(struct guest_trap *trap)
{
    struct setting setting = {(unsigned)trap->args[0] * GUEST_NS_PER_S, 0};
    swap_setting(WEFT_ALARM_TIMER, &setting, false);
    return (setting.first_ns + GUEST_NS_PER_S - 1) / GUEST_NS_PER_S;
}

GUEST_HANDLES(alarm, set_alarm);

static long interval_timer(struct guest_trap *trap)
{
    bool sets = trap->number == SYS_setitimer;
    const struct itimerval *wanted = (void *)trap->args[1];
    struct itimerval *old = (void *)trap->args[sets ? 2 : 1];
    struct setting setting = {sets ? 0 : READ_ONLY, 0};
    if (sets && wanted) {
        setting.first_ns = guest_timeval_ns(&wanted->it_value);
        setting.interval_ns = guest_timeval_ns(&wanted->it_interval);
        if (setting.first_ns < 0 || setting.interval_ns < 0) {
            return -EINVAL;
        }
    }
    if ((int)trap->args[0] == ITIMER_REAL) {
        swap_setting(WEFT_ALARM_TIMER, &setting, false);
    } else {
        /* Computation takes no time, so timers of processor time never expire. */
        setting = (struct setting){0};
    }
    if (old) {
        *old =
            (struct itimerval){guest_timeval(setting.interval_ns), guest_timeval(setting.first_ns)};
    }
    return 0;
}

GUEST_HANDLES(setitimer, interval_timer);
GUEST_HANDLES(getitimer, interval_timer);

static long create_timer(struct guest_trap *trap)
{
    int64_t origin_ns = guest_clock_origin_ns((clockid_t)trap->args[0]);
    const struct sigevent *event = (void *)trap->args[1];
    int signal = !event ? SIGALRM : event->sigev_notify == SIGEV_NONE ? 0 : event->sigev_signo;
    if (origin_ns < 0 || signal < 0 || signal > WEFT_SIGNALS) {
        return -EINVAL;
    }
    int thread = event && event->sigev_notify == SIGEV_THREAD_ID ? event->_sigev_un._tid : 0;
    long id = GUEST_ASK(TIMER_CREATE, origin_ns, signal, thread,
                        event ? event->sigev_value.sival_ptr : NULL);
    if (id >= 0) {
        *(int *)trap->args[2] = (int)id;
    }
    return WEFT_MIN(id, 0);
}

GUEST_HANDLES(timer_create, create_timer);

static long create_timerfd(struct guest_trap *trap)
{
    int64_t origin_ns = guest_clock_origin_ns((clockid_t)trap->args[0]);
    if (origin_ns <= 0) {
        return -EINVAL;
    }
    return guest_receive_descriptor(GUEST_ASK(TIMER_CREATE, origin_ns, AS_DESCRIPTOR),
                                    trap->args[1] & TFD_CLOEXEC, trap->args[1] & TFD_NONBLOCK);
}

GUEST_HANDLES(timerfd_create, create_timerfd);

static long set_or_get(struct guest_trap *trap)
{
    bool sets = trap->number == SYS_timer_settime || trap->number == SYS_timerfd_settime;
    const struct itimerspec *wanted = (void *)trap->args[2];
    struct itimerspec *old = (void *)trap->args[sets ? 3 : 1];
    struct setting setting = {READ_ONLY, 0};
    if (sets) {
        setting.first_ns = wanted ? guest_timespec_ns(&wanted->it_value) : -EINVAL;
        setting.interval_ns = wanted ? guest_timespec_ns(&wanted->it_interval) : -EINVAL;
        if (setting.first_ns < 0 || setting.interval_ns < 0) {
            return -EINVAL;
        }
    }
    long id = (int)trap->args[0];
    if (trap->number == SYS_timerfd_settime || trap->number == SYS_timerfd_gettime) {
        struct guest_file file = guest_file_of(id);
        if (file.role != WEFT_ROLE_NOTIFIER) {
            return -EINVAL;
        }
        if (sets) {
            guest_try(file.descriptor, SYS_read, (long[6]){id, (long)&(char){0}, 1});
        }
        id = -(long)file.inode;
    }
    long result = swap_setting(id, &setting, sets && (trap->args[1] & TIMER_ABSTIME));
    if (result >= 0 && old) {
        *old = (struct itimerspec){guest_timespec(setting.interval_ns),
                                   guest_timespec(setting.first_ns)};
    }
    return WEFT_MIN(result, 0);
}

GUEST_HANDLES(timer_settime, set_or_get);
GUEST_HANDLES(timer_gettime, set_or_get);
GUEST_HANDLES(timerfd_settime, set_or_get);
GUEST_HANDLES(timerfd_gettime, set_or_get);

static long count_overruns(struct guest_trap *trap)
{
    return GUEST_ASK(TIMER_SET, (int)trap->args[0], READ_ONLY);
}

GUEST_HANDLES(timer_getoverrun, count_overruns);

static long delete_timer(struct guest_trap *trap)
{
    return GUEST_ASK(TIMER_DELETE, (int)trap->args[0]);
}

GUEST_HANDLES(timer_delete, delete_timer);
