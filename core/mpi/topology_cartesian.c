/* Cartesian topologies. Ranks are in row-major order, and are never reordered. */
#include <string.h>

#include "core/base/random.h"
#include "core/mpi/topology.h"

/* How far apart neighbours in a dimension are. */
static int stride_of(const struct weft_mpi_topology *grid, int dimension)
{
    int stride = 1;
    for (int d = dimension + 1; d < grid->dimensions; d++) {
        stride *= grid->sizes[d];
    }
    return stride;
}

static int coordinate_of(const struct weft_mpi_topology *grid, int rank, int dimension)
{
    return rank / stride_of(grid, dimension) % grid->sizes[dimension];
}

/* Brings a coordinate into its dimension, or returns -1 if that is not periodic. */
static int wrapped(const struct weft_mpi_topology *grid, int dimension, long long coordinate)
{
    int size = grid->sizes[dimension];
    bool inside = coordinate >= 0 && coordinate < size;
    return inside || grid->periods[dimension] ? (int)((coordinate % size + size) % size) : -1;
}

static int shifted(const struct weft_mpi_topology *grid, int rank, int dimension, long long steps)
{
    int from = coordinate_of(grid, rank, dimension);
    int to = wrapped(grid, dimension, from + steps);
    return to < 0 ? MPI_PROC_NULL : rank + (to - from) * stride_of(grid, dimension);
}

/* Of the `count` dimensions given, it has those that `kept` selects, or all if that is NULL. */
static void attach_grid(struct weft_mpi_call *call, struct weft_mpi_comm *comm, int count,
                        const int *sizes, const int *periods, const int *kept)
{
    struct weft_mpi_topology *grid =
        weft_mpi_topology_attach(call, comm, MPI_CART, 4 * (size_t)count);
    if (!grid) {
        return;
    }
    grid->sizes = grid->integers;
    grid->periods = grid->sizes + count;
    for (int d = 0; d < count; d++) {
        if (!kept || kept[d]) {
            grid->sizes[grid->dimensions] = sizes[d];
            grid->periods[grid->dimensions++] = periods[d] != 0;
        }
    }
    grid->sources = (struct weft_mpi_neighbors){2 * grid->dimensions, grid->periods + count, NULL};
    for (int i = 0; i < grid->sources.count; i++) {
        grid->sources.ranks[i] = shifted(grid, comm->local.rank, i / 2, i % 2 ? 1 : -1);
    }
    grid->destinations = grid->sources;
}

/* How many ranks the grid holds. */
static int check_grid(struct weft_mpi_call *call, const struct weft_mpi_comm *comm, int ndims,
                      const int *dims, const int *periods)
{
    (void)(WEFT_MPI_NATURAL(call, MPI_ERR_DIMS, ndims) && WEFT_MPI_ARRAY(call, dims, ndims) &&
           WEFT_MPI_ARRAY(call, periods, ndims));
    long long size = 1;
    for (int d = 0; d < ndims && !call->error; d++) {
        WEFT_MPI_REQUIRE(call, dims[d] > 0, MPI_ERR_DIMS, "dimension %d has size %d", d, dims[d]);
        size *= dims[d];
        WEFT_MPI_REQUIRE(call, size <= comm->local.size, MPI_ERR_ARG,
                         "the grid is larger than the communicator's %d ranks", comm->local.size);
    }
    return call->error ? 0 : (int)size;
}

WEFT_MPI_DEFINE(Cart_create, MPI_Comm comm_old, int ndims, const int *dims, const int *periods, int,
                MPI_Comm *comm_cart)
{
    WEFT_MPI_COMMUNICATION();
    struct weft_mpi_comm *comm = weft_mpi_intracomm(call, comm_old);
    int size = check_grid(call, comm, ndims, dims, periods);
    uint64_t arguments = 0;
    for (int d = 0; d < ndims && !call->error; d++) {
        arguments = weft_mix(arguments, 2 * (uint64_t)dims[d] + (periods[d] != 0));
    }
    (void)WEFT_MPI_POINTER(call, comm_cart);
    struct weft_mpi_comm *made = weft_mpi_comm_prefix(call, comm, size, arguments);
    attach_grid(call, made, ndims, dims, periods, NULL);
    return weft_mpi_comm_return(call, made, comm_cart);
}

WEFT_MPI_DEFINE(Cart_map, MPI_Comm comm, int ndims, const int *dims, const int *periods,
                int *newrank)
{
    WEFT_MPI_CALL();
    const struct weft_mpi_comm *found = weft_mpi_intracomm(call, comm);
    int size = check_grid(call, found, ndims, dims, periods);
    WEFT_MPI_RESULT(call, newrank, found->local.rank < size ? found->local.rank : MPI_UNDEFINED);
    return weft_mpi_leave(call);
}

WEFT_MPI_DEFINE(Cart_sub, MPI_Comm comm, const int *remain_dims, MPI_Comm *newcomm)
{
    WEFT_MPI_COMMUNICATION();
    const struct weft_mpi_topology *grid = weft_mpi_topology_of(call, comm, MPI_CART);
    if (!WEFT_MPI_POINTER(call, newcomm) || !WEFT_MPI_ARRAY(call, remain_dims, grid->dimensions)) {
        return weft_mpi_leave(call);
    }
    int rank = call->comm->local.rank;
    int color = 0;
    for (int d = 0; d < grid->dimensions; d++) {
        color = remain_dims[d] ? color : color * grid->sizes[d] + coordinate_of(grid, rank, d);
    }
    struct weft_mpi_comm *made = weft_mpi_comm_split(call, call->comm, color, rank, false);
    attach_grid(call, made, grid->dimensions, grid->sizes, grid->periods, remain_dims);
    return weft_mpi_comm_return(call, made, newcomm);
}

WEFT_MPI_DEFINE(Cartdim_get, MPI_Comm comm, int *ndims)
{
    WEFT_MPI_CALL();
    const struct weft_mpi_topology *grid = weft_mpi_topology_of(call, comm, MPI_CART);
    WEFT_MPI_RESULT(call, ndims, grid->dimensions);
    return weft_mpi_leave(call);
}

static void return_coordinates(struct weft_mpi_call *call, const struct weft_mpi_topology *grid,
                               int rank, int maxdims, int *coords)
{
    WEFT_MPI_REQUIRE(call, maxdims >= grid->dimensions, MPI_ERR_ARG,
                     "maxdims is %d, but the grid has %d dimensions", maxdims, grid->dimensions);
    for (int d = 0; d < grid->dimensions && WEFT_MPI_POINTER(call, coords); d++) {
        coords[d] = coordinate_of(grid, rank, d);
    }
}

WEFT_MPI_DEFINE(Cart_get, MPI_Comm comm, int maxdims, int *dims, int *periods, int *coords)
{
    WEFT_MPI_CALL();
    const struct weft_mpi_topology *grid = weft_mpi_topology_of(call, comm, MPI_CART);
    if (grid) {
        return_coordinates(call, grid, call->comm->local.rank, maxdims, coords);
        weft_mpi_return_integers(call, dims, maxdims, grid->sizes, grid->dimensions);
        weft_mpi_return_integers(call, periods, maxdims, grid->periods, grid->dimensions);
    }
    return weft_mpi_leave(call);
}

WEFT_MPI_DEFINE(Cart_coords, MPI_Comm comm, int rank, int maxdims, int *coords)
{
    WEFT_MPI_CALL();
    const struct weft_mpi_topology *grid = weft_mpi_topology_of(call, comm, MPI_CART);
    if (grid) {
        weft_mpi_check_rank(call, call->comm, MPI_ERR_RANK, "process", rank);
        return_coordinates(call, grid, rank, maxdims, coords);
    }
    return weft_mpi_leave(call);
}

WEFT_MPI_DEFINE(Cart_rank, MPI_Comm comm, const int *coords, int *rank)
{
    WEFT_MPI_CALL();
    const struct weft_mpi_topology *grid = weft_mpi_topology_of(call, comm, MPI_CART);
    int found = 0;
    for (int d = 0; grid && d < grid->dimensions && WEFT_MPI_POINTER(call, coords); d++) {
        int coordinate = wrapped(grid, d, coords[d]);
        WEFT_MPI_REQUIRE(call, coordinate >= 0, MPI_ERR_ARG,
                         "coordinate %d is outside dimension %d, which is not periodic", coords[d],
                         d);
        found = found * grid->sizes[d] + coordinate;
    }
    WEFT_MPI_RESULT(call, rank, found);
    return weft_mpi_leave(call);
}

WEFT_MPI_DEFINE(Cart_shift, MPI_Comm comm, int direction, int disp, int *rank_source,
                int *rank_dest)
{
    WEFT_MPI_CALL();
    const struct weft_mpi_topology *grid = weft_mpi_topology_of(call, comm, MPI_CART);
    WEFT_MPI_REQUIRE(call, !grid || (direction >= 0 && direction < grid->dimensions), MPI_ERR_DIMS,
                     "the grid has no dimension %d", direction);
    WEFT_MPI_RESULT(call, rank_source,
                    shifted(grid, call->comm->local.rank, direction, -(long long)disp));
    WEFT_MPI_RESULT(call, rank_dest, shifted(grid, call->comm->local.rank, direction, disp));
    return weft_mpi_leave(call);
}

/* An int has fewer prime factors than this, so further dimensions can only be 1. */
enum { FACTORS_MAX = 32, DIVISORS_MAX = 1600 };

/* The search for falling factors whose largest and smallest are closest. */
struct balancing {
    int divisors[DIVISORS_MAX]; /* Rising. */
    int divisor_count;
    int count;
    int trial[FACTORS_MAX];
    int best[FACTORS_MAX];
};

static bool power_reaches(int base, int exponent, int target)
{
    long long power = 1;
    while (exponent-- > 0 && power < target) {
        power *= base;
    }
    return power >= target;
}

/* Of two that are equally close, the one whose smaller factors are larger wins. */
static bool is_better(const struct balancing *search)
{
    int d = search->count - 1;
    int gain = search->best[0] - search->best[d] - (search->trial[0] - search->trial[d]);
    for (; gain == 0 && d > 0; d--) {
        gain = search->trial[d] - search->best[d];
    }
    return gain > 0;
}

static void balance(struct balancing *search, int depth, int rest)
{
    int last = search->count - 1;
    if (depth > last) {
        if (is_better(search)) {
            memcpy(search->best, search->trial, sizeof search->best);
        }
        return;
    }
    for (int i = 0; i < search->divisor_count; i++) {
        int factor = search->divisors[i];
        /* The first factor only grows, and by twice the best so far it cannot win. */
        if (factor > rest ||
            factor > (depth > 0 ? search->trial[depth - 1] : 2LL * search->best[0])) {
            return;
        }
        bool hopeless =
            depth > 0 && search->trial[0] - factor > search->best[0] - search->best[last];
        if (!hopeless && rest % factor == 0 && power_reaches(factor, search->count - depth, rest)) {
            search->trial[depth] = factor;
            balance(search, depth + 1, rest / factor);
        }
    }
}

static void fill_dimensions(int nodes, int unset, int ndims, int *dims)
{
    struct balancing search = {.count = WEFT_MIN(unset, FACTORS_MAX), .best = {nodes}};
    for (int divisor = 1; divisor <= nodes / divisor; divisor++) {
        if (nodes % divisor == 0) {
            search.divisors[search.divisor_count++] = divisor;
        }
    }
    for (int i = search.divisor_count - 1; i >= 0; i--) {
        if (search.divisors[i] != nodes / search.divisors[i]) {
            search.divisors[search.divisor_count++] = nodes / search.divisors[i];
        }
    }
    for (int i = 1; i < search.count; i++) {
        search.best[i] = 1;
    }
    balance(&search, 0, nodes);
    for (int d = 0, next = 0; d < ndims; d++) {
        if (dims[d] == 0) {
            dims[d] = next < search.count ? search.best[next++] : 1;
        }
    }
}

WEFT_MPI_DEFINE(Dims_create, int nnodes, int ndims, int *dims)
{
    WEFT_MPI_CALL();
    WEFT_MPI_REQUIRE(call, nnodes > 0, MPI_ERR_ARG, "nnodes is %d, but must be positive", nnodes);
    (void)(WEFT_MPI_NATURAL(call, MPI_ERR_DIMS, ndims) && WEFT_MPI_ARRAY(call, dims, ndims));
    int rest = nnodes;
    int unset = 0;
    for (int d = 0; d < ndims && !call->error && WEFT_MPI_NATURAL(call, MPI_ERR_DIMS, dims[d]);
         d++) {
        unset += dims[d] == 0;
        rest = dims[d] == 0 ? rest : rest % dims[d] == 0 ? rest / dims[d] : 0;
    }
    WEFT_MPI_REQUIRE(call, rest == 1 || (rest > 1 && unset > 0), MPI_ERR_DIMS,
                     "no grid with the sizes given holds exactly %d processes", nnodes);
    if (!call->error && unset > 0) {
        fill_dimensions(rest, unset, ndims, dims);
    }
    return weft_mpi_leave(call);
}
