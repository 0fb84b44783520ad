/* Between two ranks: prints the median one-way time of 8 bytes, and the bandwidth of 1 MiB. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BATCHES = 250, BATCH_TRIPS = 8, BYTES = 1 << 20, WINDOW = 32, WINDOWS = 3 };

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void round_trip(int rank)
{
    double token = 0;
    for (int sender = 0; sender < 2; sender++) {
        if (rank == sender) {
            MPI_Send(&token, 1, MPI_DOUBLE, !rank, 0, MPI_COMM_WORLD);
        } else {
            MPI_Recv(&token, 1, MPI_DOUBLE, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
    }
}

/* Trips are timed in batches, since under emulation MPI_Wtime takes a tenth of one. */
static double latency_us(int rank)
{
    double seconds[BATCHES];
    for (int batch = 0; batch < BATCHES; batch++) {
        double start = MPI_Wtime();
        for (int trip = 0; trip < BATCH_TRIPS; trip++) {
            round_trip(rank);
        }
        seconds[batch] = MPI_Wtime() - start;
    }
    qsort(seconds, BATCHES, sizeof *seconds, compare);
    return seconds[BATCHES / 2] / BATCH_TRIPS / 2 * 1e6;
}

/* As perftest and the OSU benchmarks do, every message of a window uses the one buffer. */
static void stream(int rank, char *buffer, int count)
{
    MPI_Request requests[WINDOW];
    for (int i = 0; i < count; i++) {
        if (rank == 0) {
            MPI_Isend(buffer, BYTES, MPI_BYTE, 1, 1, MPI_COMM_WORLD, &requests[i]);
        } else {
            MPI_Irecv(buffer, BYTES, MPI_BYTE, 0, 1, MPI_COMM_WORLD, &requests[i]);
        }
    }
    MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
}

static double bandwidth_mib_per_s(int rank)
{
    char *buffer = malloc(BYTES);
    memset(buffer, rank, BYTES);
    stream(rank, buffer, 2);
    double start = MPI_Wtime();
    for (int i = 0; i < WINDOWS; i++) {
        stream(rank, buffer, WINDOW);
    }
    double seconds = MPI_Wtime() - start;
    free(buffer);
    return WINDOWS * WINDOW / seconds;
}

int main(int count, char **arguments)
{
    int rank;
    MPI_Init(&count, &arguments);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    double latency = latency_us(rank);
    double bandwidth = bandwidth_mib_per_s(rank);
    if (rank == 0) {
        printf("%.2f %.2f\n", latency, bandwidth);
    }
    MPI_Finalize();
    return 0;
}
