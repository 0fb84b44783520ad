/*
 * Bug: rank 0 appends digits as MPI_Waitany returns them, trusting that to be the order of sending.
 * Exposed when: a digit overtakes an earlier one, or several are complete and MPI_Waitany picks
 * a later one (MPI-3.1 section 3.7.5).
 * Failure: abort with "digits out of order".
 */
#include "race.h"

enum { TAG_DIGIT };
enum { WORKERS = RANKS - 1 };

static void assemble(bool fixed)
{
    int digits[WORKERS], number = 0;
    MPI_Request receives[WORKERS];
    for (int i = 0; i < WORKERS; i++) {
        MPI_Irecv(&digits[i], 1, MPI_INT, i + 1, TAG_DIGIT, MPI_COMM_WORLD, &receives[i]);
    }
    for (int i = 0; i < WORKERS; i++) {
        int ready = i;
        if (fixed) {
            MPI_Wait(&receives[ready], MPI_STATUS_IGNORE);
        } else {
            MPI_Waitany(WORKERS, receives, &ready, MPI_STATUS_IGNORE);
        }
        number = 10 * number + digits[ready];
    }
    check(number == 123, "digits out of order");
}

/* Each worker sends its digit and only then hands over to the next. */
static void take_turn(int rank)
{
    int digit = rank;
    if (rank > 1) {
        round_trips(rank, rank - 1, rank, 2);
    }
    MPI_Send(&digit, 1, MPI_INT, 0, TAG_DIGIT, MPI_COMM_WORLD);
    if (rank < WORKERS) {
        round_trips(rank, rank, rank + 1, 2);
    }
}

int main(int argc, char **argv)
{
    int rank;
    bool fixed = race_init(argc, argv, &rank);
    if (rank == 0) {
        assemble(fixed);
    } else {
        take_turn(rank);
    }
    MPI_Finalize();
    return 0;
}
