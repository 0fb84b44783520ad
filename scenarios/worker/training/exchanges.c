/* The commonest things that MPI programs do, from which the compiler learns the worker's habits. */
#include <mpi.h>
#include <stdlib.h>

enum { NEIGHBOURS = 4, LONGEST_BYTES = 1 << 17 };

/* Tags, above those of the neighbours. */
enum { TOKEN = NEIGHBOURS, REPORT };

static int rank;
static int size;
static char *out;
static char *in;

static int rank_after(int steps)
{
    return (rank + steps % size + size) % size;
}

static void pass_token(int bytes)
{
    if (rank > 0) {
        MPI_Recv(in, bytes, MPI_BYTE, rank_after(-1), TOKEN, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Send(out, bytes, MPI_BYTE, rank_after(1), TOKEN, MPI_COMM_WORLD);
    if (rank == 0) {
        MPI_Recv(in, bytes, MPI_BYTE, MPI_ANY_SOURCE, TOKEN, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
}

static void exchange(int bytes)
{
    MPI_Request requests[NEIGHBOURS][2];
    for (int i = 0; i < NEIGHBOURS; i++) {
        int steps = i % 2 ? i : -i - 1;
        MPI_Irecv(in + i * bytes, bytes, MPI_BYTE, rank_after(-steps), i, MPI_COMM_WORLD,
                  &requests[i][0]);
        MPI_Isend(out + i * bytes, bytes, MPI_BYTE, rank_after(steps), i, MPI_COMM_WORLD,
                  &requests[i][1]);
    }
    MPI_Waitall(2 * NEIGHBOURS, requests[0], MPI_STATUSES_IGNORE);
}

static void report_to_root(int bytes)
{
    if (rank > 0) {
        MPI_Send(out, bytes, MPI_BYTE, 0, REPORT, MPI_COMM_WORLD);
    }
    for (int left = size - 1; rank == 0 && left > 0; left--) {
        MPI_Recv(in, bytes, MPI_BYTE, MPI_ANY_SOURCE, REPORT, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    out = calloc(NEIGHBOURS, LONGEST_BYTES);
    in = calloc(NEIGHBOURS, LONGEST_BYTES);
    for (long round = argc > 1 ? strtol(argv[1], NULL, 10) : 1; round > 0; round--) {
        double sum = rank;
        for (int bytes = 8; bytes <= 64; bytes *= 2) {
            pass_token(bytes);
        }
        exchange(LONGEST_BYTES >> 3 * (round % 5));
        report_to_root(1024);
        MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    free(in);
    free(out);
    return MPI_Finalize();
}
