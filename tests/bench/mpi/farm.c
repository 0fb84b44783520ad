/* farm [tasks]: rank 0 hands tasks of irregular size to whoever asks, using wildcards and probes.
 */
#include "bench.h"

enum { TAG_TASK, TAG_STOP, LARGEST = 32768 };

static int length_of(int task)
{
    unsigned mixed = (unsigned)task * 2654435761U;
    return 1 + (int)(mixed >> 8) % (LARGEST >> (mixed >> 28) % 12);
}

static void serve(char *buffer, int tasks, int workers)
{
    for (int task = 0; task < tasks + workers; task++) {
        MPI_Status status;
        int result;
        MPI_Recv(&result, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
        MPI_Send(buffer, length_of(task), MPI_CHAR, status.MPI_SOURCE,
                 task < tasks ? TAG_TASK : TAG_STOP, MPI_COMM_WORLD);
    }
}

static void work(char *buffer)
{
    MPI_Status status = {.MPI_TAG = TAG_TASK};
    for (int length = 0; status.MPI_TAG != TAG_STOP;) {
        MPI_Send(&length, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
        MPI_Probe(0, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
        MPI_Get_count(&status, MPI_CHAR, &length);
        MPI_Recv(buffer, length, MPI_CHAR, 0, status.MPI_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
}

int main(int argc, char **argv)
{
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    char *buffer = calloc(1, LARGEST);
    check(buffer != NULL, "allocation");
    double start = MPI_Wtime();
    if (rank == 0) {
        serve(buffer, arg_int(argc, argv, 1, 20000), size - 1);
    } else {
        work(buffer);
    }
    free(buffer);
    report(rank, "farm", start);
    MPI_Finalize();
    return 0;
}
