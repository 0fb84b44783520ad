/*
 * Bug: rank 0 files each part by its place in the order of arrival, not by who sent it.
 * Exposed when: rank 1 stalls, or one part overtakes another on its way to MPI_ANY_SOURCE.
 * Failure: abort with "part filed under the wrong rank".
 */
#include "race.h"

enum { TAG_PART };

static int part_of(int rank)
{
    return 100 * rank;
}

static void collect(bool fixed)
{
    int parts[RANKS] = {part_of(0)};
    for (int i = 1; i < RANKS; i++) {
        int part;
        MPI_Status status;
        MPI_Recv(&part, 1, MPI_INT, MPI_ANY_SOURCE, TAG_PART, MPI_COMM_WORLD, &status);
        parts[fixed ? status.MPI_SOURCE : i] = part;
    }
    for (int i = 0; i < RANKS; i++) {
        check(parts[i] == part_of(i), "part filed under the wrong rank");
    }
}

static void contribute(int rank)
{
    /* Higher ranks have more to do, so the parts usually arrive in rank order. */
    for (int turn = 1; turn < RANKS; turn++) {
        int part = part_of(rank);
        if (rank == turn) {
            MPI_Send(&part, 1, MPI_INT, 0, TAG_PART, MPI_COMM_WORLD);
        }
        round_trips(rank, 2, 3, 10);
    }
}

int main(int argc, char **argv)
{
    int rank;
    bool fixed = race_init(argc, argv, &rank);
    if (rank == 0) {
        collect(fixed);
    } else {
        contribute(rank);
    }
    MPI_Finalize();
    return 0;
}
