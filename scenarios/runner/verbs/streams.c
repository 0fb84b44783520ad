#include "scenarios/runner/verbs/streams.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "scenarios/report/report.h"

static bool retry(int descriptor, short events)
{
    bool passing = errno == EAGAIN || errno == EINTR;
    if (passing) {
        poll(&(struct pollfd){descriptor, events, 0}, 1, -1);
    }
    return passing;
}

bool weft_stream_write(int descriptor, const void *data, size_t length)
{
    for (size_t done = 0; done < length;) {
        ssize_t moved = write(descriptor, (const char *)data + done, length - done);
        if (moved < 0 && !retry(descriptor, POLLOUT)) {
            return false;
        }
        done += moved > 0 ? (size_t)moved : 0;
    }
    return true;
}

bool weft_stream_read(int descriptor, void *buffer, size_t length)
{
    for (size_t done = 0; done < length;) {
        ssize_t moved = read(descriptor, (char *)buffer + done, length - done);
        if (moved == 0 || (moved < 0 && !retry(descriptor, POLLIN))) {
            return false;
        }
        done += moved > 0 ? (size_t)moved : 0;
    }
    return true;
}

void weft_stream_make_room(int descriptor, size_t length)
{
    if (length <= INT_MAX && fcntl(descriptor, F_GETPIPE_SZ) < (int)length) {
        fcntl(descriptor, F_SETPIPE_SZ, (int)length);
    }
}

static int need_descriptor(int descriptor)
{
    if (descriptor < 0) {
        perror("weft: error: cannot open a descriptor");
        exit(WEFT_EXIT_UNABLE);
    }
    return descriptor;
}

int weft_stream_scratch(void)
{
    return need_descriptor(memfd_create("weft", MFD_CLOEXEC));
}

int weft_stream_of_signals(const int *signals)
{
    sigset_t set;
    sigemptyset(&set);
    for (; *signals; signals++) {
        struct sigaction action;
        sigaction(*signals, NULL, &action);
        if (action.sa_handler != SIG_IGN) {
            sigaddset(&set, *signals);
        }
    }
    sigprocmask(SIG_BLOCK, &set, NULL);
    return need_descriptor(signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK));
}

int weft_stream_next_signal(int descriptor)
{
    struct signalfd_siginfo info;
    return read(descriptor, &info, sizeof info) == sizeof info ? (int)info.ssi_signo : 0;
}
