/* incast [messages] [bytes]: every other rank sends to rank 0. */
#include "bench.h"

int main(int argc, char **argv)
{
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    int count = arg_int(argc, argv, 1, 1), bytes = arg_int(argc, argv, 2, 1024);
    char *buf = calloc(1, bytes);
    check(buf != NULL, "allocation");
    int total = (size - 1) * count, n = 0;
    char *in = rank == 0 ? calloc(total, bytes) : NULL;
    MPI_Request *req = calloc(rank == 0 ? total : count, sizeof *req);
    check(req && (in || rank != 0), "allocation");
    double start = MPI_Wtime();
    for (int i = 0; i < count; i++) {
        if (rank != 0) {
            MPI_Isend(buf, bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &req[n++]);
        } else {
            for (int p = 1; p < size; p++, n++) {
                MPI_Irecv(in + (size_t)n * bytes, bytes, MPI_BYTE, p, 0, MPI_COMM_WORLD, &req[n]);
            }
        }
    }
    MPI_Waitall(n, req, MPI_STATUSES_IGNORE);
    free(buf);
    free(in);
    free(req);
    report(rank, "incast", start);
    MPI_Finalize();
    return 0;
}
