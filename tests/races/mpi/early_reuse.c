/*
 * Bug: each rank packs its next row into the send buffer before it waits for the last MPI_Isend.
 * Exposed when: the buffer is read late, at any time up to MPI_Wait (MPI-3.1 section 3.7.2).
 * Failure: abort with "row holds the wrong step", or a report that a buffer in use was changed.
 */
#include "race.h"

enum { TAG_ROW };
enum { STEPS = 3, CELLS = 16 };

static int cell_value(int rank, int step, int cell)
{
    return (step * RANKS + rank) * CELLS + cell;
}

static void pack(int row[CELLS], int rank, int step)
{
    for (int cell = 0; cell < CELLS; cell++) {
        row[cell] = cell_value(rank, step, cell);
    }
}

int main(int argc, char **argv)
{
    int rank;
    bool fixed = race_init(argc, argv, &rank);
    int next = (rank + 1) % RANKS, previous = (rank + RANKS - 1) % RANKS;
    int out[CELLS], in[CELLS];
    pack(out, rank, 0);
    for (int step = 0; step < STEPS; step++) {
        MPI_Request send;
        MPI_Isend(out, CELLS, MPI_INT, next, TAG_ROW, MPI_COMM_WORLD, &send);
        MPI_Recv(in, CELLS, MPI_INT, previous, TAG_ROW, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        for (int cell = 0; cell < CELLS; cell++) {
            check(in[cell] == cell_value(previous, step, cell), "row holds the wrong step");
        }
        round_trips(rank, 0, 2, 2);
        round_trips(rank, 1, 3, 2);
        if (fixed) {
            MPI_Wait(&send, MPI_STATUS_IGNORE);
        }
        pack(out, rank, step + 1);
        if (!fixed) {
            MPI_Wait(&send, MPI_STATUS_IGNORE);
        }
    }
    MPI_Finalize();
    return 0;
}
