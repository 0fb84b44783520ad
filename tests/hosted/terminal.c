/*
 * Preloaded, this makes standard input pass for a terminal. Where ucx_perftest is built with MPI,
 * as in Debian 13, it otherwise takes itself for a rank of an MPI job, on real hardware too.
 */
#include <unistd.h>

int isatty(int fd)
{
    return fd == STDIN_FILENO;
}
