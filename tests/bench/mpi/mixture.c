/* mixture [rounds]: several collectives, on the world and on its rows, and a polled exchange. */
#include "bench.h"

enum { ROW = 16, COUNT = 256 };

int main(int argc, char **argv)
{
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    int rounds = arg_int(argc, argv, 1, 20);
    int *out = calloc(size + COUNT, sizeof *out), *in = calloc(size + COUNT, sizeof *in);
    check(out && in, "allocation");
    MPI_Comm row;
    double start = MPI_Wtime();
    MPI_Comm_split(MPI_COMM_WORLD, rank / ROW, rank, &row);
    for (int round = 0; round < rounds; round++) {
        MPI_Bcast(out, COUNT, MPI_INT, 0, MPI_COMM_WORLD);
        MPI_Allgather(&rank, 1, MPI_INT, in, 1, MPI_INT, MPI_COMM_WORLD);
        check(in[size - 1] == size - 1, "gathered ranks");
        MPI_Alltoall(out, 1, MPI_INT, in, 1, MPI_INT, row);
        MPI_Reduce(out, in, COUNT, MPI_INT, MPI_SUM, 0, row);
        MPI_Request requests[2];
        MPI_Irecv(in, COUNT, MPI_INT, (rank + size - 1) % size, 0, MPI_COMM_WORLD, &requests[0]);
        MPI_Isend(out, COUNT, MPI_INT, (rank + 1) % size, 0, MPI_COMM_WORLD, &requests[1]);
        for (int done = 0; !done;) {
            MPI_Testall(2, requests, &done, MPI_STATUSES_IGNORE);
        }
    }
    MPI_Comm_free(&row);
    free(out);
    free(in);
    report(rank, "mixture", start);
    MPI_Finalize();
    return 0;
}
