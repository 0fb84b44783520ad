#include "scenarios/explore/sweep.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/base/assert.h"
#include "core/base/list.h"
#include "scenarios/cli/isolate.h"
#include "scenarios/coverage/session.h"
#include "scenarios/explore/interrupt.h"
#include "sim/engine/verdict.h"

enum { TICK_MS = 100 };
#define IDLE UINT64_MAX

/* In memory that the workers share. */
struct board {
    _Atomic uint64_t next;
    _Atomic uint64_t end;
    struct slot {
        _Atomic uint64_t number;
        _Atomic uint64_t began_ns;
    } slots[];
};

/* What a worker writes after each trial. A result's JSON follows, unless `bytes` is 0. */
struct dispatch {
    uint64_t number;
    uint64_t bytes;
};

struct worker {
    pid_t pid; /* 0 if there is none. */
    bool timed_out;
};

/* A trial that finished before an earlier one. */
struct early {
    uint64_t number;
    struct weft_result *result;
    RB_ENTRY(early) node;
};

struct crew {
    struct weft_sweep *sweep;
    struct board *board;
    struct worker *workers;
    struct pollfd *pipes;
    uint64_t reported; /* The next number to pass on. */
    RB_HEAD(earlies, early) early;
};

static int compare_numbers(const struct early *a, const struct early *b)
{
    return WEFT_ORDER(a->number, b->number);
}

WEFT_RB_GENERATE(earlies, early, node, compare_numbers)

static void send_dispatch(FILE *out, uint64_t number, const struct weft_result *result)
{
    char *text = NULL;
    if (result->outcome != WEFT_OUTCOME_PASS || result->inexact || result->warnings.count > 0 ||
        result->message) {
        json_t *json = weft_result_to_json(result);
        text = weft_need(json_dumps(json, JSON_COMPACT));
        json_decref(json);
    }
    struct dispatch dispatch = {number, text ? strlen(text) : 0};
    fwrite(&dispatch, sizeof dispatch, 1, out);
    fputs(text ? text : "", out);
    fflush(out);
    free(text);
}

/* Every number below `next` has been claimed, and so will be run. */
static bool claim(struct board *board, uint64_t *number)
{
    *number = board->next;
    while (*number < board->end) {
        if (atomic_compare_exchange_weak(&board->next, number, *number + 1)) {
            return true;
        }
    }
    return false;
}

[[noreturn]] static void work(struct crew *crew, struct slot *slot, int descriptor)
{
    FILE *out = weft_need(fdopen(descriptor, "w"));
    for (bool usable = true; usable;) {
        slot->began_ns = weft_wall_clock_ns();
        uint64_t number;
        if (!claim(crew->board, &number)) {
            break;
        }
        bool counted = number < crew->sweep->covered;
        if (counted) {
            weft_coverage_suspend();
        }
        slot->number = number;
        struct weft_trial trial;
        crew->sweep->run(crew->sweep, number, &trial);
        slot->number = IDLE;
        send_dispatch(out, number, &trial.result);
        /* A run that failed may have been stopped anywhere, with anything overwritten. */
        usable = !counted && !crew->sweep->fresh && !trial.spoils_process &&
                 trial.result.outcome == WEFT_OUTCOME_PASS;
        weft_trial_release(&trial);
    }
    fclose(out);
    exit(EXIT_SUCCESS);
}

static void hire(struct crew *crew, unsigned job)
{
    int ends[2];
    pid_t parent = getpid();
    crew->board->slots[job].number = IDLE;
    fflush(NULL);
    pid_t pid = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    if (pid < 0) {
        fprintf(stderr, "error: cannot start a worker: %s\nhelp: try fewer --jobs\n",
                strerror(errno));
        exit(3);
    }
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (getppid() != parent) {
            _exit(EXIT_FAILURE);
        }
        signal(SIGINT, SIG_DFL);
        signal(SIGTERM, SIG_DFL);
        close(ends[0]);
        work(crew, &crew->board->slots[job], ends[1]);
    }
    close(ends[1]);
    crew->workers[job] = (struct worker){.pid = pid};
    crew->pipes[job] = (struct pollfd){.fd = ends[0], .events = POLLIN};
}

static void discard(struct weft_result *result)
{
    if (result) {
        weft_result_release(result);
        free(result);
    }
}

static void pass_on(struct crew *crew, uint64_t number, struct weft_result *result)
{
    struct weft_sweep *sweep = crew->sweep;
    struct early *early = WEFT_NEW(struct early);
    *early = (struct early){.number = number, .result = result};
    RB_INSERT(earlies, &crew->early, early);
    while ((early = RB_MIN(earlies, &crew->early)) && early->number == crew->reported &&
           early->number < sweep->end) {
        RB_REMOVE(earlies, &crew->early, early);
        crew->reported++;
        sweep->finished(sweep, early->number, early->result);
        free(early->result);
        free(early);
        uint64_t end = crew->board->end;
        crew->board->end = WEFT_MIN(end, sweep->end);
    }
}

static bool read_all(int descriptor, void *buffer, size_t bytes)
{
    for (size_t done = 0; done < bytes;) {
        ssize_t got = read(descriptor, (char *)buffer + done, bytes - done);
        if (got <= 0) {
            return false;
        }
        done += (size_t)got;
    }
    return true;
}

/* False once the worker has gone. */
static bool receive_dispatch(struct crew *crew, unsigned job)
{
    struct dispatch dispatch;
    if (!read_all(crew->pipes[job].fd, &dispatch, sizeof dispatch)) {
        return false;
    }
    struct weft_result *result = NULL;
    if (dispatch.bytes > 0) {
        char *text = weft_need(malloc(dispatch.bytes));
        json_t *json = read_all(crew->pipes[job].fd, text, dispatch.bytes)
                           ? json_loadb(text, dispatch.bytes, JSON_ALLOW_NUL, NULL)
                           : NULL;
        free(text);
        result = WEFT_NEW(struct weft_result);
        bool whole = json && weft_result_from_json(result, json);
        json_decref(json);
        if (!whole) {
            free(result);
            crew->board->slots[job].number = dispatch.number;
            return false;
        }
    }
    pass_on(crew, dispatch.number, result);
    return true;
}

/* Collects a worker that has ended, and returns its wait status. */
static int dismiss(struct crew *crew, unsigned job)
{
    int status;
    waitpid(crew->workers[job].pid, &status, 0);
    close(crew->pipes[job].fd);
    crew->workers[job].pid = 0;
    crew->pipes[job].fd = -1;
    return status;
}

static void bury(struct crew *crew, unsigned job)
{
    int status = dismiss(crew, job);
    uint64_t number = crew->board->slots[job].number;
    if (number == IDLE || weft_interrupted()) {
        return;
    }
    const struct weft_subject *subject = crew->sweep->subject;
    struct weft_result *result = WEFT_NEW(struct weft_result);
    weft_result_init(result, subject->scenario, "sim", 0);
    if (crew->workers[job].timed_out) {
        weft_result_conclude(result, WEFT_OUTCOME_ERROR,
                             "the run took more than %s of real time; --timeout sets that limit",
                             weft_duration_format(subject->timeout_ns).text);
    } else {
        weft_result_fail(result, WEFT_FAILURE_CRASH, "the simulator's process died: %s",
                         WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "it exited");
    }
    pass_on(crew, number, result);
}

static void check_clock(struct crew *crew, unsigned job)
{
    const struct slot *slot = &crew->board->slots[job];
    uint64_t limit_ns = crew->sweep->subject->timeout_ns;
    uint64_t began_ns = slot->began_ns;
    if (limit_ns > 0 && slot->number != IDLE && weft_wall_clock_ns() - began_ns > limit_ns) {
        crew->workers[job].timed_out = true;
        kill(crew->workers[job].pid, SIGKILL);
    }
}

/* Returns whether any worker is left. */
static bool attend(struct crew *crew)
{
    unsigned jobs = crew->sweep->jobs;
    bool working = false;
    for (unsigned job = 0; job < jobs; job++) {
        if (!crew->workers[job].pid && crew->board->next < crew->board->end) {
            hire(crew, job);
        }
        working |= crew->workers[job].pid != 0;
    }
    if (!working || poll(crew->pipes, jobs, TICK_MS) < 0) {
        return working;
    }
    for (unsigned job = 0; job < jobs; job++) {
        if (crew->pipes[job].revents && !receive_dispatch(crew, job)) {
            bury(crew, job);
        } else if (crew->workers[job].pid) {
            check_clock(crew, job);
        }
    }
    return true;
}

/* Stops the workers, whose trials no longer count, though one that is idle may finish exiting. */
static void disband(struct crew *crew)
{
    crew->board->end = 0;
    for (unsigned job = 0; job < crew->sweep->jobs; job++) {
        if (crew->workers[job].pid) {
            if (crew->board->slots[job].number != IDLE) {
                kill(crew->workers[job].pid, SIGKILL);
            }
            char ignored[4096];
            while (read(crew->pipes[job].fd, ignored, sizeof ignored) > 0) {
            }
            dismiss(crew, job);
        }
    }
    struct early *early;
    while ((early = RB_ROOT(&crew->early))) {
        RB_REMOVE(earlies, &crew->early, early);
        discard(early->result);
        free(early);
    }
}

uint64_t weft_sweep_run(struct weft_sweep *sweep)
{
    size_t board_bytes = sizeof(struct board) + sweep->jobs * sizeof(struct slot);
    void *board =
        mmap(NULL, board_bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    struct crew crew = {.sweep = sweep,
                        .board = weft_need(board == MAP_FAILED ? NULL : board),
                        .workers = weft_sim_calloc(sweep->jobs, sizeof *crew.workers),
                        .pipes = weft_sim_calloc(sweep->jobs, sizeof *crew.pipes),
                        .reported = sweep->first};
    crew.board->next = sweep->first;
    crew.board->end = sweep->end;
    for (unsigned job = 0; job < sweep->jobs; job++) {
        crew.pipes[job].fd = -1;
    }

    uint64_t tick_ns = 0;
    while (crew.reported < sweep->end && !weft_interrupted() && attend(&crew)) {
        if (weft_wall_clock_ns() >= tick_ns) {
            tick_ns = weft_wall_clock_ns() + TICK_MS * UINT64_C(1000000);
            if (!sweep->tick(sweep)) {
                crew.board->end = 0;
            }
        }
    }

    if (weft_coverage_active()) {
        /* A trial that was killed would leave some of its counts, or half a file of them. */
        crew.board->end = 0;
        while (!weft_interrupted() && attend(&crew)) {
        }
        sweep->covered = WEFT_MAX(sweep->covered, crew.board->next);
    }
    disband(&crew);
    free(crew.pipes);
    free(crew.workers);
    munmap(board, board_bytes);
    return crew.reported;
}
