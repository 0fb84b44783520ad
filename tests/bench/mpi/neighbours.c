/* neighbours [rounds] [most bytes]: each rank trades messages of irregular size with six others. */
#include "bench.h"

#include <string.h>

enum { PEERS = 6 };

static int length_of(int sender, int peer, int round, int most)
{
    unsigned mixed = (unsigned)((sender * PEERS + peer) * 1021 + round) * 2654435761U;
    return 1 + (int)(mixed >> 4) % most;
}

int main(int argc, char **argv)
{
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    int rounds = arg_int(argc, argv, 1, 20);
    int most = arg_int(argc, argv, 2, 200000);
    char *out = malloc((size_t)most);
    char *in = malloc((size_t)most * PEERS);
    check(out && in, "allocation");
    memset(out, rank, (size_t)most);
    double start = MPI_Wtime();
    for (int round = 0; round < rounds; round++) {
        MPI_Request requests[2 * PEERS];
        for (int peer = 0; peer < PEERS; peer++) {
            int distance = (1 + 3 * peer * peer) % size;
            MPI_Irecv(in + (size_t)peer * (size_t)most, most, MPI_CHAR,
                      (rank + size - distance) % size, peer, MPI_COMM_WORLD, &requests[peer]);
            MPI_Isend(out, length_of(rank, peer, round, most), MPI_CHAR, (rank + distance) % size,
                      peer, MPI_COMM_WORLD, &requests[PEERS + peer]);
        }
        MPI_Waitall(2 * PEERS, requests, MPI_STATUSES_IGNORE);
        check(in[0] == (char)((rank + size - 1) % size), "payload");
    }
    free(out);
    free(in);
    report(rank, "neighbours", start);
    MPI_Finalize();
    return 0;
}
