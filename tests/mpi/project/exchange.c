#include <mpi.h>
#include <string.h>
#include <unistd.h>

#include "tally.h"

/* The planted race: this trusts a head start to decide which message arrives first. */
static int gather(int rank)
{
    int parts[3] = {0};
    if (rank > 0) {
        usleep(200 * (unsigned)rank);
        MPI_Send(&rank, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
        return 0;
    }
    for (int i = 1; i < 3; i++) {
        MPI_Recv(&parts[i], 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    return report(parts[1] == 1 && parts[2] == 2, "order of parts");
}

static int shift(int rank, int count)
{
    long sum = tally_shift(rank, count);
    return report(sum == (long)count * ((rank + 2) % 3) && tally_calls == 101, "sum");
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int failed = strcmp(argv[1], "gather") == 0
                     ? gather(rank)
                     : shift(rank, argv[1][0] == 's' ? 4 : TALLY_CAPACITY);
    MPI_Finalize();
    return failed;
}
