/* queues [depth]: each rank receives a deep queue in reverse, first unexpected and then posted. */
#include "bench.h"

int main(int argc, char **argv)
{
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    int depth = arg_int(argc, argv, 1, 4000);
    int next = (rank + 1) % size, previous = (rank + size - 1) % size;
    int *in = calloc(depth, sizeof *in);
    MPI_Request *requests = calloc(depth, sizeof *requests);
    check(in && requests, "allocation");
    double start = MPI_Wtime();
    for (int tag = 0; tag < depth; tag++) {
        MPI_Isend(&rank, 1, MPI_INT, next, tag, MPI_COMM_WORLD, &requests[tag]);
    }
    for (int tag = depth - 1; tag >= 0; tag--) {
        MPI_Recv(&in[tag], 1, MPI_INT, previous, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Waitall(depth, requests, MPI_STATUSES_IGNORE);
    for (int tag = 0; tag < depth; tag++) {
        MPI_Irecv(&in[tag], 1, MPI_INT, MPI_ANY_SOURCE, tag, MPI_COMM_WORLD, &requests[tag]);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    for (int tag = depth - 1; tag >= 0; tag--) {
        MPI_Send(&tag, 1, MPI_INT, next, tag, MPI_COMM_WORLD);
    }
    for (int done = 0; done < depth; done++) {
        int index;
        MPI_Waitany(depth, requests, &index, MPI_STATUS_IGNORE);
        check(in[index] == index, "value");
    }
    free(in);
    free(requests);
    report(rank, "queues", start);
    MPI_Finalize();
    return 0;
}
