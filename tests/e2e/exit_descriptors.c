/*
 * Preloaded into the verbs back end when it is itself a simulated program. The simulator has no
 * pidfd_open, so this gives a descriptor that likewise becomes readable when the child has ended.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

struct watch {
    pid_t child;
    int ends[2];
};

static void *await_exit(void *context)
{
    struct watch *watch = context;
    siginfo_t info;
    TEMP_FAILURE_RETRY(waitid(P_PID, (id_t)watch->child, &info, WEXITED | WNOWAIT));
    close(watch->ends[1]);
    free(watch);
    return NULL;
}

static int watch_child(pid_t child)
{
    struct watch *watch = malloc(sizeof *watch);
    if (!watch || pipe2(watch->ends, O_CLOEXEC) != 0) {
        abort();
    }
    watch->child = child;
    int descriptor = watch->ends[0];
    pthread_t thread;
    if (pthread_create(&thread, NULL, await_exit, watch) != 0) {
        abort();
    }
    pthread_detach(thread);
    return descriptor;
}

long syscall(long sysno, ...)
{
    long words[6];
    va_list arguments;
    va_start(arguments, sysno);
    for (int i = 0; i < 6; i++) {
        words[i] = va_arg(arguments, long);
    }
    va_end(arguments);
    if (sysno == SYS_pidfd_open) {
        return watch_child((pid_t)words[0]);
    }
    long (*next)(long, ...) = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");
    return next(sysno, words[0], words[1], words[2], words[3], words[4], words[5]);
}
