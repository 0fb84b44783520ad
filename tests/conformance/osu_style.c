/*
 * Measures what osu_latency and osu_bw do, between two ranks, and prints it as they do: half a
 * ping-pong, and the rate of windows of 64 non-blocking sends.
 */
#include <mpi.h>
#include <stdio.h>

enum { LARGEST = 1 << 22, WINDOW = 64, WARM_UPS = 4, ROUNDS = 4 };

static char outgoing[LARGEST], incoming[LARGEST];
static int rank;

static void ping_pong(int bytes)
{
    for (int turn = 0; turn < 2; turn++) {
        if (turn == rank) {
            MPI_Send(outgoing, bytes, MPI_CHAR, !rank, 0, MPI_COMM_WORLD);
        } else {
            MPI_Recv(incoming, bytes, MPI_CHAR, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
    }
}

static void window(int bytes)
{
    MPI_Request requests[WINDOW];
    for (int i = 0; i < WINDOW; i++) {
        if (rank == 0) {
            MPI_Isend(outgoing, bytes, MPI_CHAR, 1, 0, MPI_COMM_WORLD, &requests[i]);
        } else {
            MPI_Irecv(incoming, bytes, MPI_CHAR, 0, 0, MPI_COMM_WORLD, &requests[i]);
        }
    }
    MPI_Waitall(WINDOW, requests, MPI_STATUSES_IGNORE);
    if (rank == 0) {
        MPI_Recv(incoming, 4, MPI_CHAR, 1, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    } else {
        MPI_Send(outgoing, 4, MPI_CHAR, 0, 1, MPI_COMM_WORLD);
    }
}

static double seconds_for(void (*round)(int), int bytes)
{
    int rounds = bytes > 65536 ? 1 : ROUNDS;
    for (int i = 0; i < (bytes > 65536 ? 1 : WARM_UPS); i++) {
        round(bytes);
    }
    double start = MPI_Wtime();
    for (int i = 0; i < rounds; i++) {
        round(bytes);
    }
    return (MPI_Wtime() - start) / rounds;
}

static void measure(const char *title, void (*round)(int))
{
    if (rank == 0) {
        printf("# Size          %s\n", title);
    }
    for (int bytes = 1; bytes <= LARGEST; bytes *= 2) {
        double us = seconds_for(round, bytes) * 1e6;
        if (rank == 0) {
            printf("%-10d%18.2f\n", bytes, round == window ? (double)WINDOW * bytes / us : us / 2);
        }
    }
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    measure("Latency (us)", ping_pong);
    measure("Bandwidth (MB/s)", window);
    return MPI_Finalize();
}
