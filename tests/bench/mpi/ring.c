/* ring [laps]: one 8-byte token goes round all ranks. */
#include "bench.h"

int main(int argc, char **argv)
{
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    int laps = arg_int(argc, argv, 1, 100);
    int next = (rank + 1) % size, prev = (rank + size - 1) % size;
    long long token = 0;
    double start = MPI_Wtime();
    for (int i = 0; i < laps; i++) {
        if (rank != 0) {
            MPI_Recv(&token, 1, MPI_LONG_LONG, prev, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
        token++;
        MPI_Send(&token, 1, MPI_LONG_LONG, next, 0, MPI_COMM_WORLD);
        if (rank == 0) {
            MPI_Recv(&token, 1, MPI_LONG_LONG, prev, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
    }
    check(rank != 0 || token == (long long)laps * size, "token");
    report(rank, "ring", start);
    MPI_Finalize();
    return 0;
}
