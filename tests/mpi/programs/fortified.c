/* Calls that _FORTIFY_SOURCE renames, with the length that the argument gives. */
#include <fcntl.h>
#include <mpi.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    size_t length = strtoul(argv[1], NULL, 10);
    char name[1000] = "";
    char program[1000] = "";
    long drawn[125] = {};
    struct pollfd nothing[1];
    if (gethostname(name, length) != 0 || readlink("/proc/self/exe", program, length) < 0 ||
        read(open("/dev/urandom", O_RDONLY), drawn, length) < 0 ||
        poll(nothing, length / sizeof name, 2000) != 0) {
        return 1;
    }
    dprintf(STDOUT_FILENO, "%s %s %.0f %lx\n", name, basename(program), MPI_Wtime(), drawn[0]);
    return MPI_Finalize();
}
