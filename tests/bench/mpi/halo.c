/* halo [steps] [bytes]: four-neighbour exchange on a periodic square grid. */
#include "bench.h"

int main(int argc, char **argv)
{
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    int steps = arg_int(argc, argv, 1, 20), bytes = arg_int(argc, argv, 2, 65536);
    int side = 1;
    while (side * side < size) {
        side++;
    }
    check(side * side == size, "rank count must be a square");
    int x = rank % side, y = rank / side;
    /* Direction d ^ 1 is the opposite of direction d. */
    int peer[4] = {y * side + (x + 1) % side, y * side + (x + side - 1) % side,
                   (y + 1) % side * side + x, (y + side - 1) % side * side + x};
    char *out = calloc(4, bytes), *in = calloc(4, bytes);
    check(out && in, "allocation");
    double start = MPI_Wtime();
    for (int s = 0; s < steps; s++) {
        MPI_Request req[8];
        for (int d = 0; d < 4; d++) {
            MPI_Irecv(in + d * bytes, bytes, MPI_BYTE, peer[d], d ^ 1, MPI_COMM_WORLD, &req[d]);
        }
        for (int d = 0; d < 4; d++) {
            out[d * bytes] = (char)(rank + s);
            MPI_Isend(out + d * bytes, bytes, MPI_BYTE, peer[d], d, MPI_COMM_WORLD, &req[4 + d]);
        }
        MPI_Waitall(8, req, MPI_STATUSES_IGNORE);
        for (int d = 0; d < 4; d++) {
            check(in[d * bytes] == (char)(peer[d] + s), "halo");
        }
    }
    free(out);
    free(in);
    report(rank, "halo", start);
    MPI_Finalize();
    return 0;
}
