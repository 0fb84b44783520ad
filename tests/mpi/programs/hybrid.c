/* MPI with OpenMP. */
#include "cases.h"

#include <assert.h>

/* Declared here because clang's omp.h is a package of its own. */
int omp_get_level(void);
double omp_get_wtime(void);

CASE(between_regions)
{
    for (int round = 0; round < 3; round++) {
        int threads = 0;
#pragma omp parallel reduction(+ : threads)
        threads += omp_get_wtime() >= 0;
        MPI_Allreduce(MPI_IN_PLACE, &threads, 1, MPI_INT, MPI_SUM, WORLD);
        if (rank == 0 && round == 2) {
            printf("%d threads\n", threads);
        }
    }
}

CASE(inside_a_region)
{
#pragma omp parallel
    {
#pragma omp masked
        MPI_Barrier(WORLD);
#pragma omp barrier
        assert(omp_get_level() == 1);
    }
    assert(omp_get_level() == 0);
}
