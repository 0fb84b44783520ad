/* The collectives that combine data. */
#include "core/base/random.h"
#include "core/mpi/collective.h"
#include "core/mpi/guard.h"

struct reduction {
    const void *sendbuf;
    void *recvbuf;
    MPI_Datatype type;
    MPI_Op op;
    /* The rest is filled in as the arguments are checked. */
    struct weft_mpi_data in;
    struct weft_mpi_data out;
    bool in_place;
};

/* Checks the buffers of a rank that contributes, receives, or both. */
static void check_buffers(struct weft_mpi_call *call, const struct weft_mpi_comm *comm,
                          struct reduction *what, const int *sent, const int *received)
{
    what->in_place = what->sendbuf == MPI_IN_PLACE && received && !comm->remote;
    what->in = weft_mpi_data(call, what->in_place ? what->recvbuf : what->sendbuf, sent ? *sent : 0,
                             what->type);
    what->out = weft_mpi_data(call, what->recvbuf, received ? *received : 0, what->type);
    if (!what->in_place) {
        weft_mpi_guard_apart(call, &what->in, &what->out);
    }
}

static struct weft_mpi_schedule *begin(struct weft_mpi_call *call, struct weft_mpi_comm *comm,
                                       const struct reduction *what, int root, uint64_t arguments)
{
    const struct weft_mpi_op *op = weft_mpi_op(call, what->op, what->in.type);
    struct weft_mpi_terms terms = weft_mpi_terms_of(call, comm, root, &what->in);
    terms.op = comm->remote ? NULL : op->name;
    terms.arguments = comm->remote ? 0 : arguments;
    struct weft_mpi_schedule *schedule = weft_mpi_schedule_collective(call, comm, terms);
    if (schedule) {
        schedule->op = weft_mpi_retain(op);
        schedule->type = weft_mpi_retain(what->in.type);
        if (!what->in_place) {
            schedule->input = what->in;
        }
    }
    return schedule;
}

static struct weft_mpi_schedule *reduce(struct weft_mpi_call *call, struct weft_mpi_comm *comm,
                                        struct reduction what, int count, int root)
{
    weft_mpi_check_root(call, comm, root);
    if (root == MPI_PROC_NULL) {
        return weft_mpi_schedule_collective(call, comm, (struct weft_mpi_terms){0});
    }
    bool is_root = weft_mpi_is_root(comm, root);
    check_buffers(call, comm, &what, root == MPI_ROOT ? NULL : &count, is_root ? &count : NULL);
    struct weft_mpi_schedule *schedule = begin(call, comm, &what, root, 0);
    size_t bytes = weft_mpi_data_bytes(is_root ? &what.out : &what.in);
    if (!schedule || bytes == 0) {
        return schedule;
    }
    char *out = is_root ? weft_mpi_plan_output(schedule, what.out) : NULL;
    if (root == MPI_ROOT) {
        weft_mpi_plan_receive(schedule, comm->peers.base, out, bytes);
        return schedule;
    }
    const char *result = weft_mpi_plan_reduce(schedule, &comm->local, comm->remote ? 0 : root,
                                              weft_mpi_plan_input(schedule, what.in, false), bytes);
    if (is_root) {
        weft_mpi_plan_copy(schedule, out, result, bytes);
    } else if (comm->remote && comm->local.rank == 0) {
        weft_mpi_plan_send(schedule, comm->peers.base + root, result, bytes);
    }
    return schedule;
}

/* Each group reduces its own data, and its first rank gets the other group's result in `theirs`. */
static void plan_across(struct weft_mpi_schedule *schedule, const char *in, char *theirs,
                        size_t bytes)
{
    const struct weft_mpi_comm *comm = schedule->comm;
    const char *ours = weft_mpi_plan_reduce(schedule, &comm->local, 0, in, bytes);
    if (comm->local.rank == 0) {
        weft_mpi_plan_receive(schedule, comm->peers.base, theirs, bytes);
        weft_mpi_plan_send(schedule, comm->peers.base, ours, bytes);
    }
}

enum kind { ALLREDUCE, SCAN, EXSCAN };

static struct weft_mpi_schedule *rootless(struct weft_mpi_call *call, struct weft_mpi_comm *comm,
                                          struct reduction what, int count, enum kind kind)
{
    WEFT_MPI_REQUIRE(call, kind == ALLREDUCE || !comm->remote, MPI_ERR_COMM,
                     "an inter-communicator is not allowed");
    /* MPI-3.1 section 5.11.2: rank 0 of an exclusive scan receives nothing. */
    bool receives = kind != EXSCAN || comm->local.rank > 0;
    check_buffers(call, comm, &what, &count, receives ? &count : &(int){0});
    struct weft_mpi_schedule *schedule = begin(call, comm, &what, 0, 0);
    size_t bytes = weft_mpi_data_bytes(&what.in);
    if (!schedule || bytes == 0) {
        return schedule;
    }
    const char *in = weft_mpi_plan_input(schedule, what.in, false);
    char *out = weft_mpi_plan_output(schedule, what.out);
    if (kind != ALLREDUCE) {
        weft_mpi_plan_scan(schedule, &comm->local, in, out, bytes, kind == EXSCAN);
    } else if (comm->remote) {
        plan_across(schedule, in, out, bytes);
        weft_mpi_plan_broadcast(schedule, &comm->local, 0, out, bytes);
    } else {
        weft_mpi_plan_allreduce(schedule, &comm->local, in, out, bytes);
    }
    return schedule;
}

static struct weft_mpi_parts plan_parts(struct weft_mpi_schedule *schedule, const int *counts,
                                        int count)
{
    size_t element = schedule->type->size;
    int size = schedule->comm->local.size;
    size_t *offsets =
        counts ? weft_mpi_plan_room(schedule, (size_t)(size + 1) * sizeof *offsets) : NULL;
    for (int rank = 0; offsets && rank <= size; rank++) {
        offsets[rank] = rank == 0 ? 0 : offsets[rank - 1] + (size_t)counts[rank - 1] * element;
    }
    return (struct weft_mpi_parts){(size_t)count * element, offsets};
}

/* Every rank receives `count`, unless there are `recvcounts`. */
static struct weft_mpi_schedule *reduce_scatter(struct weft_mpi_call *call,
                                                struct weft_mpi_comm *comm, struct reduction what,
                                                const int *recvcounts, int count)
{
    const struct weft_mpi_team *team = &comm->local;
    size_t total = recvcounts ? 0 : (size_t)count * (size_t)team->size;
    for (int rank = 0; recvcounts && rank < team->size; rank++) {
        (void)WEFT_MPI_NATURAL(call, MPI_ERR_COUNT, recvcounts[rank]);
        total += (size_t)recvcounts[rank];
    }
    count = recvcounts ? recvcounts[team->rank] : count;
    check_buffers(call, comm, &what, &(int){total > 0}, &count);
    what.in.count = call->error ? 0 : total;
    uint64_t arguments =
        recvcounts ? weft_hash_bytes(recvcounts, (size_t)team->size * sizeof *recvcounts) : 0;
    struct weft_mpi_schedule *schedule = begin(call, comm, &what, 0, arguments);
    size_t bytes = weft_mpi_data_bytes(&what.in);
    if (!schedule || bytes == 0) {
        return schedule;
    }
    const char *in = weft_mpi_plan_input(schedule, what.in, false);
    char *out = weft_mpi_plan_output(schedule, what.out);
    struct weft_mpi_parts parts = plan_parts(schedule, recvcounts, count);
    if (comm->remote) {
        char *theirs = team->rank == 0 ? weft_mpi_plan_room(schedule, bytes) : NULL;
        plan_across(schedule, in, theirs, bytes);
        weft_mpi_plan_deal(schedule, team, theirs, out, parts);
    } else {
        weft_mpi_plan_reduce_scatter(schedule, team, in, out, parts);
    }
    return schedule;
}

#define BUFFERS const void *sendbuf, void *recvbuf
#define OPERATION MPI_Datatype datatype, MPI_Op op
#define WHAT                                                                                       \
    ((struct reduction){.sendbuf = sendbuf, .recvbuf = recvbuf, .type = datatype, .op = op})

WEFT_MPI_DEFINE_COLLECTIVE(Reduce, Ireduce, reduce(call, comm, WHAT, count, root), BUFFERS,
                           int count, OPERATION, int root)
WEFT_MPI_DEFINE_COLLECTIVE(Allreduce, Iallreduce, rootless(call, comm, WHAT, count, ALLREDUCE),
                           BUFFERS, int count, OPERATION)
WEFT_MPI_DEFINE_COLLECTIVE(Scan, Iscan, rootless(call, comm, WHAT, count, SCAN), BUFFERS, int count,
                           OPERATION)
WEFT_MPI_DEFINE_COLLECTIVE(Exscan, Iexscan, rootless(call, comm, WHAT, count, EXSCAN), BUFFERS,
                           int count, OPERATION)
WEFT_MPI_DEFINE_COLLECTIVE(Reduce_scatter_block, Ireduce_scatter_block,
                           reduce_scatter(call, comm, WHAT, NULL, count), BUFFERS, int count,
                           OPERATION)
WEFT_MPI_DEFINE_COLLECTIVE(Reduce_scatter, Ireduce_scatter,
                           WEFT_MPI_POINTER(call, recvcounts)
                               ? reduce_scatter(call, comm, WHAT, recvcounts, 0)
                               : NULL,
                           BUFFERS, const int *recvcounts, OPERATION)
