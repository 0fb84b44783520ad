#include "scenarios/cli/isolate.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "core/base/assert.h"
#include "scenarios/format/quantity.h"
#include "scenarios/report/report.h"

enum { NS_PER_S = 1000000000, LAST_WORDS_BYTES = 1024 };

static bool forwarding;
static bool interrupted;
static int answer_descriptor = -1; /* In a child: the file that its parent will read. */

void weft_isolate_forward_signals(void)
{
    forwarding = true;
}

bool weft_isolate_interrupted(void)
{
    return interrupted;
}

uint64_t weft_wall_clock_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

static void tell_parent(const char *condition, const char *file, int line)
{
    dprintf(answer_descriptor, "!assertion failed at %s:%d: %s", file, line, condition);
}

[[noreturn]] static void be_child(json_t *(*work)(void *), void *context, pid_t parent, int answer)
{
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent) {
        _exit(WEFT_EXIT_UNABLE);
    }
    answer_descriptor = answer;
    weft_assert_set_reporter(tell_parent);
    json_t *value = work(context);
    char *text = weft_need(json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY));
    bool written = dprintf(answer, "%s", text) >= 0;
    free(text);
    json_decref(value);
    /* Not _exit: coverage counts are written, and leaks are checked, by exit handlers. */
    exit(written ? EXIT_SUCCESS : WEFT_EXIT_UNABLE);
}

static sigset_t awaited_signals(void)
{
    static const int forwarded[] = {SIGTERM, SIGINT, SIGHUP, SIGUSR1, SIGUSR2};
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    for (size_t i = 0; forwarding && i < WEFT_COUNT_OF(forwarded); i++) {
        sigaddset(&signals, forwarded[i]);
    }
    return signals;
}

/* False if the time ran out, and the child was killed for it. */
static bool await_child(pid_t child, const sigset_t *signals, uint64_t timeout_ns, int *status)
{
    uint64_t start_ns = weft_wall_clock_ns();
    while (waitpid(child, status, WNOHANG) == 0) {
        uint64_t spent_ns = weft_wall_clock_ns() - start_ns;
        if (timeout_ns && spent_ns >= timeout_ns) {
            kill(child, SIGKILL);
            TEMP_FAILURE_RETRY(waitpid(child, status, 0));
            return false;
        }
        uint64_t nap_ns = timeout_ns ? WEFT_MIN(timeout_ns - spent_ns, NS_PER_S - 1) : NS_PER_S - 1;
        siginfo_t info;
        int signal = sigtimedwait(signals, &info, &(struct timespec){0, (long)nap_ns});
        if (signal > 0 && signal != SIGCHLD) {
            interrupted |= signal != SIGUSR1 && signal != SIGUSR2;
            /* What the terminal sends, the child gets for itself. */
            if (info.si_code != SI_KERNEL) {
                kill(child, signal);
            }
        }
    }
    return true;
}

static void explain_death(int answer, int status, struct weft_result *casualty)
{
    char words[LAST_WORDS_BYTES] = "";
    if (pread(answer, words, sizeof words - 1, 0) > 0 && *words == '!') {
        weft_result_fail(casualty, WEFT_FAILURE_INVARIANT, "%s", words + 1);
    } else if (WIFEXITED(status) && WEXITSTATUS(status) == WEFT_EXIT_UNABLE) {
        weft_result_conclude(casualty, WEFT_OUTCOME_ERROR, "the run could not go on");
    } else if (WIFEXITED(status)) {
        weft_result_fail(casualty, WEFT_FAILURE_CRASH, "the run's process exited with status %d",
                         WEXITSTATUS(status));
    } else if (strchr((const char[]){SIGKILL, SIGTERM, SIGINT, SIGHUP, SIGPIPE, SIGXFSZ, 0},
                      WTERMSIG(status))) {
        weft_result_conclude(casualty, WEFT_OUTCOME_ERROR, "the run was stopped from outside: %s%s",
                             strsignal(WTERMSIG(status)),
                             WTERMSIG(status) == SIGKILL ? "; memory may have run out" : "");
    } else {
        weft_result_fail(casualty, WEFT_FAILURE_CRASH, "the run's process died of signal %d (%s)",
                         WTERMSIG(status), strsignal(WTERMSIG(status)));
    }
}

static json_t *read_answer(int answer)
{
    size_t length = (size_t)lseek(answer, 0, SEEK_END);
    void *text = mmap(NULL, length, PROT_READ, MAP_PRIVATE, answer, 0);
    if (text == MAP_FAILED) {
        return NULL;
    }
    json_t *value = json_loadb(text, length, JSON_DECODE_ANY, NULL);
    munmap(text, length);
    return value;
}

json_t *weft_isolate(json_t *(*work)(void *context), void *context, uint64_t timeout_ns,
                     struct weft_result *casualty)
{
    sigset_t signals = awaited_signals(), before;
    sigprocmask(SIG_BLOCK, &signals, &before);
    fflush(NULL);
    pid_t parent = getpid();
    int answer = memfd_create("weft-answer", MFD_CLOEXEC);
    pid_t child = answer < 0 ? -1 : fork();
    if (child == 0) {
        sigprocmask(SIG_SETMASK, &before, NULL);
        be_child(work, context, parent, answer);
    }
    json_t *value = NULL;
    int status = 0;
    if (child < 0) {
        weft_result_conclude(casualty, WEFT_OUTCOME_ERROR, "cannot start a process: %s",
                             strerror(errno));
    } else if (!await_child(child, &signals, timeout_ns, &status)) {
        weft_result_conclude(casualty, WEFT_OUTCOME_ERROR,
                             "the run took more than %s of real time; --timeout raises that limit",
                             weft_quantity_spell(WEFT_DIMENSION_DURATION, timeout_ns).text);
    } else if (status != 0 || !(value = read_answer(answer))) {
        explain_death(answer, status, casualty);
    }
    if (answer >= 0) {
        close(answer);
    }
    sigprocmask(SIG_SETMASK, &before, NULL);
    return value;
}
