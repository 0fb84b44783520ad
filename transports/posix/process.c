#include "transports/posix/process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PARENT, CHILD };

enum weft_status weft_posix_status(int error)
{
    switch (error) {
    case EAGAIN:
    case EINTR:
        return WEFT_ERR_AGAIN;
    case EPIPE:
        return WEFT_ERR_CLOSED;
    case ENOMEM:
        return WEFT_ERR_MEMORY;
    case ENOENT:
        return WEFT_ERR_NOT_FOUND;
    case EMFILE:
    case ENFILE:
        return WEFT_ERR_LIMIT;
    default:
        return WEFT_ERR_SYSTEM;
    }
}

static bool open_pipes(const struct weft_posix_command *command, int ends[2][3])
{
    for (int stream = 0; stream < (command->shares_stderr ? 2 : 3); stream++) {
        int pair[2];
        if (pipe2(pair, O_CLOEXEC) != 0) {
            return false;
        }
        ends[CHILD][stream] = pair[stream != STDIN_FILENO];
        ends[PARENT][stream] = pair[stream == STDIN_FILENO];
        fcntl(ends[PARENT][stream], F_SETFL, O_NONBLOCK);
    }
    return true;
}

static void close_ends(const int ends[3])
{
    for (int stream = 0; stream < 3; stream++) {
        if (ends[stream] >= 0) {
            close(ends[stream]);
        }
    }
}

/* Returns only on an error. It runs in the parent's memory, so it makes only system calls. */
static void become(const struct weft_posix_command *command, const int ends[3], pid_t parent)
{
    setsid();
    prctl(PR_SET_PDEATHSIG, command->orphan_signal);
    if (getppid() != parent) {
        return;
    }
    for (int stream = 0; stream < 3; stream++) {
        if (ends[stream] >= 0) {
            dup2(ends[stream], stream);
        }
    }
    for (size_t i = 0; i < command->passed_count; i++) {
        fcntl(command->passed[i], F_SETFD, 0);
    }
    sigset_t none;
    sigemptyset(&none);
    signal(SIGPIPE, SIG_DFL);
    sigprocmask(SIG_SETMASK, &none, NULL);
    execvp(command->words[0], command->words);
}

/* vfork, since copy-on-write after fork can move pages from under an adapter: ibv_fork_init(3). */
static pid_t fork_and_become(const struct weft_posix_command *command, const int ends[3])
{
    volatile int error = 0;
    pid_t parent = getpid();
    pid_t child = vfork();
    if (child == 0) {
        become(command, ends, parent);
        error = errno;
        _exit(127);
    }
    if (child > 0 && error != 0) {
        waitpid(child, NULL, 0);
        errno = error;
        return -1;
    }
    return child;
}

enum weft_status weft_posix_start(const struct weft_posix_command *command,
                                  struct weft_child *child)
{
    int ends[2][3] = {{-1, -1, -1}, {-1, -1, -1}};
    pid_t id = open_pipes(command, ends) ? fork_and_become(command, ends[CHILD]) : -1;
    int exit_descriptor = id > 0 ? (int)syscall(SYS_pidfd_open, id, 0) : -1;
    int error = errno;
    close_ends(ends[CHILD]);
    if (exit_descriptor >= 0) {
        *child = (struct weft_child){
            id, {ends[PARENT][0], ends[PARENT][1], ends[PARENT][2]}, exit_descriptor};
        return WEFT_OK;
    }
    if (id > 0) {
        kill(id, SIGKILL);
        waitpid(id, NULL, 0);
    }
    close_ends(ends[PARENT]);
    errno = error;
    return error == EAGAIN ? WEFT_ERR_LIMIT : weft_posix_status(error);
}

void weft_posix_signal(struct weft_system *, const struct weft_child *child, int signal)
{
    kill(-child->id, signal);
}

struct weft_exit weft_posix_reap(struct weft_system *system, const struct weft_child *child)
{
    /* Until it is reaped, nobody else can have its number. */
    weft_posix_signal(system, child, SIGKILL);
    int status = 0;
    waitpid(child->id, &status, 0);
    close(child->exit_descriptor);
    return WIFSIGNALED(status) ? (struct weft_exit){.signal = WTERMSIG(status)}
                               : (struct weft_exit){.code = WEXITSTATUS(status)};
}
