#include "tally.h"

#include <mpi.h>

int tally_calls = 100;
static int outbox[TALLY_CAPACITY];
static int inbox[TALLY_CAPACITY];

long tally_shift(int value, int count)
{
    int rank;
    int size;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    tally_calls++;
    for (int i = 0; i < count; i++) {
        outbox[i] = value;
    }
    MPI_Sendrecv(outbox, count, MPI_INT, (rank + 1) % size, 0, inbox, count, MPI_INT,
                 (rank + size - 1) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    long sum = 0;
    for (int i = 0; i < count; i++) {
        sum += inbox[i];
    }
    return sum;
}
