/* Shared by the MPI benchmarks: argument parsing and the one-line result. */
#ifndef BENCH_H
#define BENCH_H
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static inline int arg_int(int argc, char **argv, int i, int fallback)
{
    return i < argc ? (int)strtol(argv[i], NULL, 10) : fallback;
}

static inline void check(int ok, const char *what)
{
    if (!ok) {
        fprintf(stderr, "wrong result: %s\n", what);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

static inline void report(int rank, const char *name, double start)
{
    if (rank == 0) {
        printf("%s mpi_time=%.9f\n", name, MPI_Wtime() - start);
    }
}
#endif
