/* MPI-3.1 chapter 7. */
#include "check.h"

static int kind_of(MPI_Comm comm)
{
    int kind;
    MPI_Topo_test(comm, &kind);
    return kind;
}

static bool balances(int nodes, int count, int *dims, const int *expected)
{
    MPI_Dims_create(nodes, count, dims);
    return memcmp(dims, expected, (size_t)count * sizeof *dims) == 0;
}

static void dimensions(void)
{
    CHECK(balances(6, 2, (int[]){0, 0}, (int[]){3, 2}));
    CHECK(balances(7, 2, (int[]){0, 0}, (int[]){7, 1}));
    CHECK(balances(6, 3, (int[]){0, 3, 0}, (int[]){2, 3, 1}));
    CHECK(balances(1, 2, (int[]){0, 0}, (int[]){1, 1}));
    CHECK(balances(4096, 3, (int[]){0, 0, 0}, (int[]){16, 16, 16}));
    CHECK(balances(16, 3, (int[]){0, 0, 0}, (int[]){4, 2, 2}));
    CHECK(balances(6, 4, (int[]){0, 0, 0, 0}, (int[]){3, 2, 1, 1}));
#ifdef WEFT_MPI
    /* Open MPI settles for 12 by 6. */
    CHECK(balances(72, 2, (int[]){0, 0}, (int[]){9, 8}));
    CHECK(balances(10800, 3, (int[]){0, 0, 0}, (int[]){27, 20, 20}));
    CHECK(balances(5616, 4, (int[]){0, 0, 0, 0}, (int[]){13, 9, 8, 6}));
#endif
}

static void exchange_in_form(int form, const int *out, int *in, MPI_Comm comm)
{
    static const int ones[] = {1, 1, 1, 1};
    static const int places[] = {0, 1, 2, 3};
    static const MPI_Aint bytes[] = {0, sizeof(int), 2 * sizeof(int), 3 * sizeof(int)};
    const MPI_Datatype types[] = {MPI_INT, MPI_INT, MPI_INT, MPI_INT};
    MPI_Request request = MPI_REQUEST_NULL;
#define EITHER(name, ...)                                                                          \
    (form % 2 ? MPI_Ineighbor_##name(__VA_ARGS__, comm, &request)                                  \
              : MPI_Neighbor_##name(__VA_ARGS__, comm))
    if (form < 2) {
        EITHER(allgather, out, 1, MPI_INT, in, 1, MPI_INT);
    } else if (form < 4) {
        EITHER(allgatherv, out, 1, MPI_INT, in, ones, places, MPI_INT);
    } else if (form < 6) {
        EITHER(alltoall, out, 1, MPI_INT, in, 1, MPI_INT);
    } else if (form < 8) {
        EITHER(alltoallv, out, ones, places, MPI_INT, in, ones, places, MPI_INT);
    } else {
        EITHER(alltoallw, out, ones, bytes, types, in, ones, bytes, types);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* Each block says who sent it, and as which of its blocks; `slots` may be NULL if that is open. */
static void check_exchanges(MPI_Comm comm, int degree, const int *sources, const int *slots)
{
    for (int form = 0; form < 10; form++) {
        int *out = integers(4, 10 * rank, 1);
        int *in = integers(4, -1, 0);
        exchange_in_form(form, out, in, comm);
        for (int i = 0; i < degree; i++) {
            CHECK(sources[i] == MPI_PROC_NULL ? in[i] == -1 : in[i] / 10 == sources[i]);
            CHECK(sources[i] == MPI_PROC_NULL || form < 4 || !slots || in[i] % 10 == slots[i]);
        }
        free(out);
        free(in);
    }
}

static void grids(void)
{
    int dims[2] = {0, 0};
    const int periods[2] = {true, false};
    MPI_Comm grid;
    MPI_Comm made;
    MPI_Dims_create(size, 2, dims);
    MPI_Cart_create(WORLD, 2, dims, periods, false, &made);
    MPI_Comm_dup(made, &grid);
    MPI_Comm_free(&made);
    CHECK(kind_of(grid) == MPI_CART && kind_of(WORLD) == MPI_UNDEFINED);

    int found[3][2];
    int number;
    int row = rank / dims[1];
    int column = rank % dims[1];
    MPI_Cartdim_get(grid, &number);
    MPI_Cart_get(grid, 2, found[0], found[1], found[2]);
    CHECK(number == 2 && found[0][0] == dims[0] && found[1][0] && !found[1][1]);
    CHECK(found[2][0] == row && found[2][1] == column);
    MPI_Cart_coords(grid, size - 1, 2, found[2]);
    CHECK(found[2][0] == dims[0] - 1 && found[2][1] == dims[1] - 1);
    MPI_Cart_rank(grid, (int[]){row - 3 * dims[0], column}, &number);
    CHECK(number == rank);

    int around[4];
    MPI_Cart_shift(grid, 0, 1, &around[0], &around[1]);
    MPI_Cart_shift(grid, 1, 1, &around[2], &around[3]);
    CHECK(around[1] == (rank + dims[1]) % size && around[0] == (rank + size - dims[1]) % size);
    CHECK(around[2] == (column == 0 ? MPI_PROC_NULL : rank - 1));
    const int *slots = (int[]){1, 0, 3, 2};
#ifndef WEFT_MPI
    /* MPI-3.1 does not say which block is which when both neighbours are one rank. */
    slots = dims[0] > 2 ? slots : NULL;
#endif
    check_exchanges(grid, 4, around, slots);

    MPI_Cart_sub(grid, (int[]){true, false}, &made);
    MPI_Cart_get(made, 1, found[0], found[1], found[2]);
    MPI_Allreduce(&column, &number, 1, MPI_INT, MPI_SUM, made);
    CHECK(found[0][0] == dims[0] && found[2][0] == row && number == column * dims[0]);
    MPI_Comm_free(&made);
    MPI_Comm_free(&grid);
}

static void small_grids(void)
{
    MPI_Comm grid;
    int number;
    MPI_Cart_map(WORLD, 1, (int[]){1}, (int[]){false}, &number);
    CHECK(rank > 0 || number == 0);
#ifdef WEFT_MPI
    /* Open MPI gives a rank to those outside the grid as well. */
    CHECK(rank == 0 || number == MPI_UNDEFINED);
#endif
    MPI_Cart_create(WORLD, 0, NULL, NULL, false, &grid);
    CHECK((grid == MPI_COMM_NULL) == (rank > 0));
    if (rank == 0) {
        MPI_Cartdim_get(grid, &number);
        CHECK(number == 0);
        MPI_Comm_free(&grid);
    }
}

static void graphs(void)
{
    int *index = integers(size, 2, 2);
    int edges[2 * MAX_RANKS];
    for (int r = 0; r < size; r++) {
        edges[2 * r] = (r + size - 1) % size;
        edges[2 * r + 1] = (r + 1) % size;
    }
    MPI_Comm graph;
    int found[2 * MAX_RANKS];
    int found_index[MAX_RANKS];
    MPI_Graph_map(WORLD, size, index, edges, found);
    CHECK(found[0] == rank);
    MPI_Graph_create(WORLD, size, index, edges, false, &graph);
    MPI_Graphdims_get(graph, &found[0], &found[1]);
    CHECK(kind_of(graph) == MPI_GRAPH && found[0] == size && found[1] == 2 * size);
    MPI_Graph_get(graph, size, 2 * size, found_index, found);
    CHECK(counts_from(found_index, size, 2, 2) &&
          memcmp(found, edges, 2 * (size_t)size * sizeof *found) == 0);
    MPI_Graph_neighbors_count(graph, next, found);
    CHECK(found[0] == 2);
    MPI_Graph_neighbors(graph, rank, 2, found);
    CHECK(found[0] == previous && found[1] == next);
    check_exchanges(graph, 2, found, size > 2 ? (int[]){1, 0} : NULL);
    MPI_Comm_free(&graph);
    free(index);
}

/* A ring in one direction, whose edges weigh as much as the rank they leave. */
static void check_ring(MPI_Comm ring, bool weighted)
{
    int found[4];
    MPI_Dist_graph_neighbors_count(ring, &found[0], &found[1], &found[2]);
    CHECK(kind_of(ring) == MPI_DIST_GRAPH && found[0] == 1 && found[1] == 1 &&
          found[2] == weighted);
    MPI_Dist_graph_neighbors(ring, 1, &found[0], &found[1], 1, &found[2], &found[3]);
    CHECK(found[0] == previous && found[2] == next);
    CHECK(!weighted || (found[1] == previous && found[3] == rank));
    check_exchanges(ring, 1, found, (int[]){0});
    MPI_Comm_free(&ring);
}

static void distributed_graphs(void)
{
    MPI_Comm ring;
    MPI_Dist_graph_create_adjacent(WORLD, 1, &previous, &previous, 1, &next, &rank, MPI_INFO_NULL,
                                   false, &ring);
    check_ring(ring, true);
    MPI_Dist_graph_create(WORLD, 1, &previous, (int[]){1}, &rank, &previous, MPI_INFO_NULL, false,
                          &ring);
    check_ring(ring, true);

    int *sources = integers(size, 0, 1);
    int *degrees = integers(size, 1, 0);
    int *targets = integers(size, 1, 1);
    int *volatile unweighted = MPI_UNWEIGHTED;
    targets[size - 1] = 0;
    MPI_Dist_graph_create(WORLD, rank == 0 ? size : 0, sources, degrees, targets, unweighted,
                          MPI_INFO_NULL, false, &ring);
    check_ring(ring, false);
    free(sources);
    free(degrees);
    free(targets);
}

TESTS(dimensions, grids, small_grids, graphs, distributed_graphs)
