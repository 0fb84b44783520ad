/* A program that weftexec's wrapper command has started becomes the job: see scenarios/wrappers. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/mpi/host.h"

/* The C library passes the program's arguments to constructors. */
__attribute__((constructor)) static void hand_over(int argc, char **argv)
{
    char *launch = getenv(WEFT_MPI_LAUNCH_VARIABLE);
    if (!launch) {
        return;
    }
    const char *shell[] = {"sh", "-c", launch, "sh", realpath("/proc/self/exe", NULL)};
    char **command = calloc(WEFT_COUNT_OF(shell) + (size_t)argc, sizeof *command);
    if (command) {
        memcpy(command, shell, sizeof shell);
        memcpy(command + WEFT_COUNT_OF(shell), argv + 1, (size_t)argc * sizeof *argv);
        unsetenv(WEFT_MPI_LAUNCH_VARIABLE);
        execv("/bin/sh", command);
    }
    fprintf(stderr, "weft: error: cannot start the job: %s\n", strerror(errno));
    _exit(3);
}
