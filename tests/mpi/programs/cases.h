/* A program that holds many small cases, and runs the one that its first argument names. */
#ifndef CASES_H
#define CASES_H

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD

static int rank;
static int size;
static int argument_count;
static char **arguments;

struct test_case {
    const char *name;
    void (*run)(void);
};

#define CASE(name)                                                                                 \
    static void name(void);                                                                        \
    static const struct test_case case_##name                                                      \
        __attribute__((used, section("cases"), aligned(16))) = {#name, name};                      \
    static void name(void)

extern const struct test_case __start_cases[], __stop_cases[];

int main(int argc, char **argv)
{
    const struct test_case *chosen = __start_cases;
    while (chosen < __stop_cases && (argc < 2 || strcmp(chosen->name, argv[1]) != 0)) {
        chosen++;
    }
    if (chosen == __stop_cases) {
        fputs("no such case\n", stderr);
        return 2;
    }
    argument_count = argc - 1;
    arguments = argv + 1;
    if (strcmp(chosen->name, "before_init") != 0) {
        MPI_Init(NULL, NULL);
        MPI_Comm_rank(WORLD, &rank);
        MPI_Comm_size(WORLD, &size);
    }
    chosen->run();
    return MPI_Finalize();
}

#endif
