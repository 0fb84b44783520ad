/* strangers [steps]: in each step, every rank sends to one at a new distance round the ring. */
#include "bench.h"

int main(int argc, char **argv)
{
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    int steps = arg_int(argc, argv, 1, 100);
    double start = MPI_Wtime();
    for (int step = 1; step <= steps; step++) {
        int from = (rank + size - step % size) % size;
        int sender = -1;
        MPI_Sendrecv(&rank, 1, MPI_INT, (rank + step) % size, 0, &sender, 1, MPI_INT, from, 0,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        check(sender == from, "sender");
    }
    report(rank, "strangers", start);
    MPI_Finalize();
    return 0;
}
