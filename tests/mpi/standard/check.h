/*
 * Shared by the programs that test the standard. They are ordinary MPI programs, correct at any
 * number of ranks, and each test is a function that every rank calls.
 */
#ifndef CHECK_H
#define CHECK_H

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD
#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

enum { MAX_RANKS = 32, LONG_COUNT = 40000 };

static int rank;
static int size;
static int next;
static int previous;
static long checks;

#define CHECK(condition) check(condition, #condition, __FILE__, __LINE__)
#define CHECK_CLASS(code, expected) CHECK(class_of(code) == (expected))

static inline void check(bool passed, const char *condition, const char *file, int line)
{
    checks++;
    if (!passed) {
        fprintf(stderr, "%s:%d: rank %d of %d: failed: %s\n", file, line, rank, size, condition);
        MPI_Abort(WORLD, 1);
    }
}

static inline int class_of(int code)
{
    int class;
    MPI_Error_class(code, &class);
    return class;
}

static inline int *integers(int count, int first, int step)
{
    int *array = malloc(((size_t)count + 1) * sizeof *array);
    for (int i = 0; i < count; i++) {
        array[i] = first + i * step;
    }
    return array;
}

static inline bool counts_from(const int *array, int count, int first, int step)
{
    for (int i = 0; i < count; i++) {
        if (array[i] != first + i * step) {
            return false;
        }
    }
    return true;
}

static inline MPI_Datatype committed(MPI_Datatype type)
{
    MPI_Type_commit(&type);
    return type;
}

/* An int followed by a gap of the same size. */
static inline MPI_Datatype spaced_int(void)
{
    MPI_Datatype type;
    MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &type);
    return committed(type);
}

static inline void run_tests(void (*const *tests)(void), int count)
{
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    CHECK(size <= MAX_RANKS);
    next = (rank + 1) % size;
    previous = (rank + size - 1) % size;
    for (int i = 0; i < count; i++) {
        tests[i]();
        MPI_Barrier(WORLD);
    }
    if (rank == 0) {
        printf("passed %d tests with %ld checks\n", count, checks);
    }
}

#define TESTS(...)                                                                                 \
    int main(int argc, char **argv)                                                                \
    {                                                                                              \
        static void (*const tests[])(void) = {__VA_ARGS__};                                        \
        MPI_Init(&argc, &argv);                                                                    \
        run_tests(tests, COUNT_OF(tests));                                                         \
        return MPI_Finalize();                                                                     \
    }

#endif
