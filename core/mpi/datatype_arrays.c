/* Subarrays and distributed arrays (MPI-3.1 sections 4.1.3 and 4.1.4), one dimension at a time. */
#include "core/mpi/datatype.h"

/* Of a dimension's `size` indices: runs of `run`, `period` apart, from `first` and up to `end`. */
struct selection {
    MPI_Aint size;
    MPI_Aint first;
    MPI_Aint run;
    MPI_Aint period;
    MPI_Aint end;
};

/* The type of one more dimension around `inner`, whose reference it takes over. */
static struct weft_mpi_type *select_from(struct weft_mpi_call *call,
                                         const struct weft_mpi_type *inner, struct selection chosen)
{
    if (call->error) {
        weft_mpi_release(call->mpi, inner);
        return NULL;
    }
    MPI_Aint extent = weft_mpi_extent(inner);
    MPI_Aint span = WEFT_MAX(chosen.end - chosen.first, 0);
    MPI_Aint whole = span < chosen.run ? 0 : (span - chosen.run) / chosen.period + 1;
    MPI_Aint rest = WEFT_MAX(span - whole * chosen.period, 0);

    struct weft_mpi_type *runs =
        weft_mpi_keep_private(weft_mpi_type_begin(call, 1, (size_t)whole, chosen.period * extent));
    weft_mpi_type_add(call, runs, (struct weft_mpi_block){0, (size_t)chosen.run, inner});
    struct weft_mpi_type *type = weft_mpi_keep_private(weft_mpi_type_begin(call, 2, 1, 0));
    weft_mpi_type_add(call, type, (struct weft_mpi_block){chosen.first * extent, 1, runs});
    MPI_Aint tail = (chosen.first + whole * chosen.period) * extent;
    weft_mpi_type_add(call, type, (struct weft_mpi_block){tail, (size_t)rest, inner});
    weft_mpi_type_resize(type, 0, chosen.size * extent);
    weft_mpi_release(call->mpi, runs);
    weft_mpi_release(call->mpi, inner);
    return type;
}

static void check_shape(struct weft_mpi_call *call, int ndims, int order)
{
    WEFT_MPI_REQUIRE(call, ndims > 0, MPI_ERR_DIMS, "ndims is %d, but must be positive", ndims);
    WEFT_MPI_REQUIRE(call, order == MPI_ORDER_C || order == MPI_ORDER_FORTRAN, MPI_ERR_ARG,
                     "the order is neither MPI_ORDER_C nor MPI_ORDER_FORTRAN");
}

/* The dimension that varies `step` places slower than the fastest. */
static int dimension_at(int step, int ndims, int order)
{
    return order == MPI_ORDER_C ? ndims - 1 - step : step;
}

static int end_array(struct weft_mpi_call *call, const struct weft_mpi_type *array,
                     const struct weft_mpi_ingredients *ingredients, MPI_Datatype *newtype)
{
    struct weft_mpi_type *type = weft_mpi_type_begin(call, 1, 1, 0);
    weft_mpi_type_add(call, type, (struct weft_mpi_block){0, 1, array});
    weft_mpi_release(call->mpi, array);
    return weft_mpi_type_end(call, type, ingredients, newtype);
}

WEFT_MPI_DEFINE(Type_create_subarray, int ndims, const int *sizes, const int *subsizes,
                const int *starts, int order, MPI_Datatype oldtype, MPI_Datatype *newtype)
{
    WEFT_MPI_CALL();
    check_shape(call, ndims, order);
    WEFT_MPI_REQUIRE(call, sizes && subsizes && starts, MPI_ERR_ARG, "one of the arrays is NULL");
    const struct weft_mpi_type *array = weft_mpi_retain(weft_mpi_type(call, oldtype));
    for (int step = 0; step < ndims && !call->error; step++) {
        int d = dimension_at(step, ndims, order);
        MPI_Aint end = (MPI_Aint)starts[d] + subsizes[d];
        WEFT_MPI_REQUIRE(call,
                         sizes[d] > 0 && subsizes[d] >= 0 && starts[d] >= 0 && end <= sizes[d],
                         MPI_ERR_ARG, "dimension %d: %d elements from %d do not fit in %d", d,
                         subsizes[d], starts[d], sizes[d]);
        array = select_from(call, array,
                            (struct selection){sizes[d], starts[d], subsizes[d], sizes[d], end});
    }
    struct weft_mpi_ingredients ingredients = {
        .combiner = MPI_COMBINER_SUBARRAY,
        .integers = {{&ndims, 1}, {sizes, ndims}, {subsizes, ndims}, {starts, ndims}, {&order, 1}},
        .types = &oldtype,
        .type_count = 1};
    return end_array(call, array, &ingredients, newtype);
}

static MPI_Aint distribution_run(struct weft_mpi_call *call, int distribution, int argument,
                                 int size, int processes)
{
    bool usual = argument == MPI_DISTRIBUTE_DFLT_DARG;
    switch (distribution) {
    case MPI_DISTRIBUTE_NONE:
        WEFT_MPI_REQUIRE(call, processes == 1, MPI_ERR_ARG,
                         "a dimension that is not distributed needs a grid of 1");
        return size;
    case MPI_DISTRIBUTE_BLOCK:
        WEFT_MPI_REQUIRE(call, usual || (MPI_Aint)argument * processes >= size, MPI_ERR_ARG,
                         "%d blocks of %d do not cover %d elements", processes, argument, size);
        return usual ? ((MPI_Aint)size + processes - 1) / processes : argument;
    case MPI_DISTRIBUTE_CYCLIC:
        WEFT_MPI_REQUIRE(call, usual || argument > 0, MPI_ERR_ARG, "a block size is %d", argument);
        return usual ? 1 : argument;
    default:
        weft_mpi_error(call, MPI_ERR_ARG, "%d is not a distribution", distribution);
        return 1;
    }
}

static void check_grid(struct weft_mpi_call *call, int size, int rank, int ndims, const int *gsizes,
                       const int *psizes)
{
    WEFT_MPI_REQUIRE(call, rank >= 0 && rank < size, MPI_ERR_RANK, "rank %d is not one of %d", rank,
                     size);
    long long processes = 1;
    for (int d = 0; d < ndims && !call->error; d++) {
        processes *= psizes[d];
        WEFT_MPI_REQUIRE(call, gsizes[d] > 0 && psizes[d] > 0, MPI_ERR_ARG,
                         "the sizes of dimension %d must be positive", d);
        WEFT_MPI_REQUIRE(call, d < ndims - 1 ? processes <= size : processes == size, MPI_ERR_ARG,
                         "the grid does not hold exactly %d processes", size);
    }
}

WEFT_MPI_DEFINE(Type_create_darray, int size, int rank, int ndims, const int *gsizes,
                const int *distribs, const int *dargs, const int *psizes, int order,
                MPI_Datatype oldtype, MPI_Datatype *newtype)
{
    WEFT_MPI_CALL();
    check_shape(call, ndims, order);
    WEFT_MPI_REQUIRE(call, gsizes && distribs && dargs && psizes, MPI_ERR_ARG,
                     "one of the arrays is NULL");
    check_grid(call, size, rank, ndims, gsizes, psizes);
    const struct weft_mpi_type *array = weft_mpi_retain(weft_mpi_type(call, oldtype));
    for (int step = 0; step < ndims && !call->error; step++) {
        int d = dimension_at(step, ndims, order);
        /* The grid of processes is in row-major order, whatever the array's is. */
        int place = rank;
        for (int later = ndims - 1; later > d; later--) {
            place /= psizes[later];
        }
        MPI_Aint run = distribution_run(call, distribs[d], dargs[d], gsizes[d], psizes[d]);
        struct selection mine = {gsizes[d], place % psizes[d] * run, run, run * psizes[d],
                                 gsizes[d]};
        array = select_from(call, array, mine);
    }
    struct weft_mpi_ingredients ingredients = {.combiner = MPI_COMBINER_DARRAY,
                                               .integers = {{(int[]){size, rank, ndims}, 3},
                                                            {gsizes, ndims},
                                                            {distribs, ndims},
                                                            {dargs, ndims},
                                                            {psizes, ndims},
                                                            {&order, 1}},
                                               .types = &oldtype,
                                               .type_count = 1};
    return end_array(call, array, &ingredients, newtype);
}
