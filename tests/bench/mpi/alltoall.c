/* alltoall [rounds] [bytes]: all-to-all written with Isend and Irecv. */
#include "bench.h"

int main(int argc, char **argv)
{
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    int rounds = arg_int(argc, argv, 1, 1), bytes = arg_int(argc, argv, 2, 1024);
    char *out = calloc(size, bytes), *in = calloc(size, bytes);
    MPI_Request *req = calloc(2 * size, sizeof *req);
    check(out && in && req, "allocation");
    double start = MPI_Wtime();
    for (int r = 0; r < rounds; r++) {
        int n = 0;
        for (int k = 1; k < size; k++) {
            int from = (rank + size - k) % size;
            MPI_Irecv(in + from * bytes, bytes, MPI_BYTE, from, 0, MPI_COMM_WORLD, &req[n++]);
        }
        for (int k = 1; k < size; k++) {
            int to = (rank + k) % size;
            out[to * bytes] = (char)(rank + r);
            MPI_Isend(out + to * bytes, bytes, MPI_BYTE, to, 0, MPI_COMM_WORLD, &req[n++]);
        }
        MPI_Waitall(n, req, MPI_STATUSES_IGNORE);
        for (int p = 0; p < size; p++) {
            check(p == rank || in[p * bytes] == (char)(p + r), "block");
        }
    }
    free(out);
    free(in);
    free(req);
    report(rank, "alltoall", start);
    MPI_Finalize();
    return 0;
}
