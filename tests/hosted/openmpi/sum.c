#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    int rank;
    int sum;
    int length;
    char node[MPI_MAX_PROCESSOR_NAME];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Get_processor_name(node, &length);
    MPI_Allreduce(&(int){rank + 1}, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    printf("rank %d on %s has sum %d\n", rank, node, sum);
    return MPI_Finalize();
}
