/* Starts the real process of a program, and collects its output. */
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "sim/hosts/guest/environment.h"
#include "sim/hosts/process/parts.h"

enum { STANDARD = 3, GIVEN = STANDARD + WEFT_RESERVED_COUNT, SELECT_LIMIT = 1024 };

struct launch {
    const struct weft_command *command;
    char **envp;
    int given[GIVEN]; /* The standard descriptors, then the reserved ones. */
    int reserved;
    struct rlimit limit;
    /* The child shares this memory until it execs. */
    const char *volatile failed_step;
    volatile int error;
};

static bool place_descriptors(const struct launch *launch)
{
    int beyond = launch->reserved + WEFT_RESERVED_COUNT;
    int copies[GIVEN];
    for (int i = 0; i < GIVEN; i++) {
        copies[i] = fcntl(launch->given[i], F_DUPFD_CLOEXEC, beyond);
    }
    for (int i = 0; i < GIVEN; i++) {
        if (dup2(copies[i], i < STANDARD ? i : launch->reserved + i - STANDARD) < 0) {
            return false;
        }
    }
    close_range(STANDARD, (unsigned)launch->reserved - 1, 0);
    close_range((unsigned)beyond, UINT_MAX, 0);
    return setrlimit(RLIMIT_NOFILE, &launch->limit) == 0;
}

/*
 * A session of its own would do both, but the kernel schedules each session as a group. That makes
 * every hand-over dearer, and lets the program escape weft's own priority.
 */
static bool leave_group_and_terminal(void)
{
    int terminal = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (terminal >= 0) {
        ioctl(terminal, TIOCNOTTY);
        close(terminal);
    }
    return setpgid(0, 0) == 0;
}

/* When the simulator's end of this pipe closes, however it dies, the kernel kills the group. */
static bool tie_lifeline(int lifeline)
{
    return leave_group_and_terminal() && fcntl(lifeline, F_SETOWN, -getpid()) == 0 &&
           fcntl(lifeline, F_SETSIG, SIGKILL) == 0 && fcntl(lifeline, F_SETFL, O_ASYNC) == 0;
}

static void reset_signals(void)
{
    struct weft_guest_action standard = {0};
    for (int signal = 1; signal < SIGRTMIN; signal++) {
        syscall(SYS_rt_sigaction, signal, &standard, NULL, sizeof standard.mask);
    }
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &standard.mask, NULL, sizeof standard.mask);
}

/* Returns the step that failed. */
static const char *become(const struct launch *launch)
{
    if (!tie_lifeline(launch->given[STANDARD + WEFT_RESERVED_LIFELINE])) {
        return "tying it to weft";
    }
    if (!weft_filter_install()) {
        return "installing the seccomp filter that keeps it off the real network";
    }
    if (prctl(PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_OFF, 0, 0, 0) < 0) {
        return "asking for syscall user dispatch, which needs Linux 5.11";
    }
    if (!place_descriptors(launch)) {
        return "giving it descriptors";
    }
    if (chdir(launch->command->cwd) < 0) {
        return "entering its folder";
    }
    reset_signals();
    /* Containers refuse this. Only addresses that a program prints then differ between runs. */
    personality(ADDR_NO_RANDOMIZE);
    execve(launch->command->path, launch->command->argv, launch->envp);
    return "executing it";
}

/* A fork would copy the page tables of the whole simulator, for every process of every seed. */
static pid_t spawn(struct launch *launch)
{
    pid_t pid = vfork(); // NOLINT(bugprone-unsafe-functions)
    if (pid == 0) {
        launch->failed_step = become(launch);
        launch->error = errno;
        syscall(SYS_exit_group, 127);
    }
    return pid;
}

static uint64_t inode_of(int descriptor)
{
    struct stat status;
    return fstat(descriptor, &status) == 0 && !S_ISREG(status.st_mode) &&
                   (!S_ISCHR(status.st_mode) || isatty(descriptor))
               ? status.st_ino
               : 0;
}

static bool open_descriptors(struct weft_hosted *hosted, struct launch *launch)
{
    struct weft_process *process = hosted->first;
    int ends[2];
    for (int i = 0; i < 2; i++) {
        if (pipe2(ends, O_CLOEXEC) < 0) {
            return false;
        }
        fcntl(ends[0], F_SETFL, O_NONBLOCK);
        hosted->outputs[i] = ends[0];
        launch->given[1 + i] = ends[1];
        process->shared->outputs[i] = inode_of(ends[1]);
    }
    if (pipe2(ends, O_CLOEXEC) < 0) {
        return false;
    }
    hosted->lifeline = ends[1];
    launch->given[STANDARD + WEFT_RESERVED_LIFELINE] = ends[0];
    launch->given[STANDARD + WEFT_RESERVED_AREA] = dup(process->host->area_descriptor);
    launch->given[STANDARD + WEFT_RESERVED_COURIER] = dup(process->host->courier[1]);
    int input = hosted->command.input;
    launch->given[0] = input >= 0 ? dup(input) : open("/dev/null", O_RDONLY | O_CLOEXEC);
    process->shared->outside_input = inode_of(launch->given[0]);
    return true;
}

bool weft_hosted_launch(struct weft_hosted *hosted)
{
    struct weft_process *process = hosted->first;
    struct weft_processes *host = process->host;
    struct weft_thread *thread = TAILQ_FIRST(&process->threads);
    struct launch launch = {
        .command = &hosted->command,
        .given = {-1, -1, -1, -1, -1, -1},
        .reserved =
            (int)WEFT_MIN(host->descriptor_limit.rlim_cur, (rlim_t)SELECT_LIMIT) - 2 * GIVEN,
        .limit = host->descriptor_limit,
    };
    struct weft_guest_address address = {host->libraries, (uint32_t)launch.reserved, thread->slot};
    void *memory = weft_need(malloc(weft_guest_environment_bytes(hosted->command.envp)));
    launch.envp = weft_guest_environment(memory, hosted->command.envp, &address);

    pid_t pid = open_descriptors(hosted, &launch) ? spawn(&launch) : -1;
    if (pid < 0) {
        launch.failed_step = "creating a process";
        launch.error = errno;
    } else {
        process->real_pid = thread->real_tid = pid;
    }
    for (int i = 0; i < GIVEN; i++) {
        if (launch.given[i] >= 0) {
            close(launch.given[i]);
        }
    }
    free(memory);
    if (launch.failed_step) {
        weft_verdict_refuse(host->engine, "cannot start %s: %s, while %s", hosted->command.path,
                            strerror(launch.error), launch.failed_step);
    }
    return !launch.failed_step;
}

/* What follows one says less, and holds a real process id. */
static bool is_sanitizer_summary(const struct weft_hosted *hosted)
{
    return strncmp(hosted->last_error, "SUMMARY: ", strlen("SUMMARY: ")) == 0 &&
           memmem(hosted->last_error, hosted->last_error_length,
                  "Sanitizer: ", strlen("Sanitizer: "));
}

static void keep_last_line(struct weft_hosted *hosted, const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        if (text[i] == '\n') {
            hosted->line_ended = true;
            continue;
        }
        if (hosted->line_ended && is_sanitizer_summary(hosted)) {
            return;
        }
        if (hosted->line_ended) {
            hosted->line_ended = false;
            hosted->last_error_length = 0;
        }
        if (hosted->last_error_length < sizeof hosted->last_error) {
            hosted->last_error[hosted->last_error_length++] = text[i];
        }
    }
}

void weft_hosted_drain(struct weft_hosted *hosted)
{
    const struct weft_process_hooks *hooks = &hosted->first->host->hooks;
    char buffer[16384];
    for (int i = 0; i < 2; i++) {
        ssize_t length = sizeof buffer;
        while (length == sizeof buffer && hosted->outputs[i] >= 0 &&
               (length = read(hosted->outputs[i], buffer, sizeof buffer)) > 0) {
            hooks->output(hooks->context, 1 + i, buffer, (size_t)length);
            if (i == 1) {
                keep_last_line(hosted, buffer, (size_t)length);
            }
        }
    }
}

static bool answer_flush(struct weft_thread *thread, int64_t *)
{
    weft_hosted_drain(thread->process->hosted);
    return weft_thread_reply(thread, 0);
}

WEFT_ANSWERS(FLUSH, WEFT_AT_ONCE, answer_flush);
