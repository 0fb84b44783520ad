/*
 * stencil [steps]: a grid in global variables, whose columns go left and right as a derived type.
 * NEEDS_PRIVATE_GLOBALS
 */
#include "bench.h"

enum { SIDE = 256 };

static double grid[SIDE][SIDE];
static int rank, size;

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    int steps = arg_int(argc, argv, 1, 200);
    int right = (rank + 1) % size, left = (rank + size - 1) % size;
    MPI_Datatype column;
    MPI_Type_vector(SIDE, 1, SIDE, MPI_DOUBLE, &column);
    MPI_Type_commit(&column);
    double start = MPI_Wtime();
    for (int step = 0; step < steps; step++) {
        grid[step % SIDE][1] = grid[step % SIDE][SIDE - 2] = rank + step;
        MPI_Sendrecv(&grid[0][1], 1, column, left, 0, &grid[0][SIDE - 1], 1, column, right, 0,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Sendrecv(&grid[0][SIDE - 2], 1, column, right, 1, &grid[0][0], 1, column, left, 1,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        check(grid[step % SIDE][0] == left + step, "column");
    }
    MPI_Type_free(&column);
    report(rank, "stencil", start);
    MPI_Finalize();
    return 0;
}
