/*
 * Bug: both partners of a butterfly exchange send before they receive, relying on buffering.
 * Exposed when: both partners' standard sends are synchronous (MPI-3.1 section 3.5).
 * Failure: deadlock, with two partners in MPI_Send.
 */
#include "race.h"

enum { TAG_SUM };

static int exchange(int mine, int partner, bool send_first)
{
    int theirs;
    if (send_first) {
        MPI_Send(&mine, 1, MPI_INT, partner, TAG_SUM, MPI_COMM_WORLD);
    }
    MPI_Recv(&theirs, 1, MPI_INT, partner, TAG_SUM, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (!send_first) {
        MPI_Send(&mine, 1, MPI_INT, partner, TAG_SUM, MPI_COMM_WORLD);
    }
    return theirs;
}

int main(int argc, char **argv)
{
    int rank;
    bool fixed = race_init(argc, argv, &rank);
    int sum = rank + 1;
    for (int bit = 1; bit < RANKS; bit *= 2) {
        int partner = rank ^ bit;
        bool send_first = fixed ? rank < partner : true;
        sum += exchange(sum, partner, send_first);
    }
    check(sum == RANKS * (RANKS + 1) / 2, "wrong sum");
    MPI_Finalize();
    return 0;
}
