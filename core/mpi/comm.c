#include "core/mpi/comm.h"

#include "core/mpi/errors.h"
#include "core/mpi/info.h"
#include "core/p2p/p2p.h"

static void clear_comm(struct weft_mpi *mpi, struct weft_mpi_object *object)
{
    struct weft_mpi_comm *comm = (struct weft_mpi_comm *)object;
    if (comm->communicator) {
        weft_p2p_remove_communicator(comm->communicator);
    }
    weft_mpi_labels_release(mpi, &comm->labels);
    weft_mpi_release(mpi, comm->group);
    weft_mpi_release(mpi, comm->remote);
    weft_mpi_release(mpi, comm->errhandler);
    weft_mpi_release(mpi, comm->topology);
}

static const struct weft_mpi_class comm_class = {"communicator", "MPI_COMM_NULL", MPI_ERR_COMM,
                                                 clear_comm};

static void seat_groups(struct weft_mpi_comm *comm, const struct weft_mpi_group *group,
                        const struct weft_mpi_group *remote)
{
    comm->group = weft_mpi_retain(group);
    comm->remote = weft_mpi_retain(remote);
    comm->local = (struct weft_mpi_team){.rank = group->rank, .size = group->size};
    comm->peers = comm->local;
    if (remote) {
        bool local_first = weft_mpi_group_member(group, 0) < weft_mpi_group_member(remote, 0);
        comm->local.base = local_first ? 0 : remote->size;
        comm->peers = (struct weft_mpi_team){MPI_UNDEFINED, remote->size,
                                             local_first ? group->size : 0, NULL};
    }
}

struct weft_mpi_comm *weft_mpi_comm_create(struct weft_mpi_call *call,
                                           const struct weft_mpi_comm *parent,
                                           const struct weft_mpi_group *group,
                                           const struct weft_mpi_group *remote)
{
    struct weft_mpi_comm *comm = weft_mpi_object_create(call, &comm_class, sizeof *comm);
    if (comm) {
        seat_groups(comm, group, remote);
        comm->errhandler = weft_mpi_retain(parent->errhandler);
    }
    return comm;
}

struct weft_mpi_team weft_mpi_comm_everyone(const struct weft_mpi_comm *comm)
{
    return (struct weft_mpi_team){.rank = comm->local.base + comm->local.rank,
                                  .size = comm->local.size + (comm->remote ? comm->peers.size : 0)};
}

int weft_mpi_comm_member(const struct weft_mpi_comm *comm, int seat)
{
    int rank = seat - comm->local.base;
    return rank >= 0 && rank < comm->local.size
               ? weft_mpi_group_member(comm->group, rank)
               : weft_mpi_group_member(comm->remote, seat - comm->peers.base);
}

enum weft_status weft_mpi_comm_activate(struct weft_mpi *mpi, struct weft_mpi_comm *comm)
{
    struct weft_mpi_team everyone = weft_mpi_comm_everyone(comm);
    uint32_t *both = NULL;
    if (comm->remote) {
        both = weft_alloc(mpi->system, (size_t)everyone.size * sizeof *both);
        if (!both) {
            return WEFT_ERR_MEMORY;
        }
        for (int seat = 0; seat < everyone.size; seat++) {
            both[seat] = (uint32_t)weft_mpi_comm_member(comm, seat);
        }
    }
    struct weft_communicator_spec spec = {.context = comm->context,
                                          .rank = (uint32_t)everyone.rank,
                                          .size = (uint32_t)everyone.size,
                                          .processes = both ? both : comm->group->members};
    enum weft_status status = weft_p2p_add_communicator(mpi->p2p, &spec, &comm->communicator);
    weft_free(mpi->system, both);
    return status;
}

/*
 * Rank r of N owns the contexts r + 1 + kN, and the world has 0. Since no two ranks offer the same
 * one, agreeing takes only a broadcast, and any number of agreements may be under way at once.
 */
uint32_t weft_mpi_offer_context(struct weft_mpi_call *call)
{
    const struct weft_mpi *mpi = call->mpi;
    uint64_t context = (uint64_t)mpi->contexts_led * (uint64_t)mpi->size + (uint64_t)mpi->rank + 1;
    WEFT_MPI_REQUIRE(call, context <= weft_p2p_max_context(mpi->p2p), MPI_ERR_INTERN,
                     "this rank has led the making of %u communicators, the most that it can",
                     mpi->contexts_led);
    return (uint32_t)context;
}

void weft_mpi_use_context(struct weft_mpi_call *call)
{
    call->mpi->contexts_led += !call->error;
}

/* Takes over the reference to `group`. */
static struct weft_mpi_comm *predefine(struct weft_mpi_call *call, MPI_Comm handle,
                                       struct weft_mpi_group *group, uint32_t context)
{
    struct weft_mpi *mpi = call->mpi;
    struct weft_mpi_comm *comm = weft_mpi_calloc(call, 1, sizeof *comm);
    if (comm) {
        comm->object.handle = handle;
        comm->errhandler = &weft_mpi_errors_are_fatal;
        comm->context = context;
        seat_groups(comm, group, NULL);
        weft_mpi_error_status(call, weft_mpi_comm_activate(mpi, comm));
    }
    weft_mpi_release(mpi, group);
    if (comm && call->error) {
        clear_comm(mpi, &comm->object);
        weft_free(mpi->system, comm);
        return NULL;
    }
    return comm;
}

void weft_mpi_comms_start(struct weft_mpi_call *call)
{
    struct weft_mpi_group *group = weft_mpi_group_begin(call, 0);
    if (group) {
        group->size = call->mpi->size;
        group->rank = call->mpi->rank;
    }
    call->mpi->world = predefine(call, MPI_COMM_WORLD, group, 0);
}

void weft_mpi_comms_finish(struct weft_mpi *mpi)
{
    struct weft_mpi_comm *predefined[] = {mpi->self, mpi->world};
    for (size_t i = 0; i < WEFT_COUNT_OF(predefined); i++) {
        if (predefined[i]) {
            clear_comm(mpi, &predefined[i]->object);
            weft_free(mpi->system, predefined[i]);
        }
    }
    mpi->self = NULL;
    mpi->world = NULL;
}

static struct weft_mpi_comm *find_self(struct weft_mpi_call *call)
{
    struct weft_mpi *mpi = call->mpi;
    if (!mpi->self) {
        struct weft_mpi_group *group = weft_mpi_group_begin(call, 1);
        weft_mpi_group_add(call, group, mpi->rank);
        mpi->self = predefine(call, MPI_COMM_SELF, group, weft_mpi_offer_context(call));
        weft_mpi_use_context(call);
    }
    return mpi->self;
}

struct weft_mpi_comm *weft_mpi_comm(struct weft_mpi_call *call, MPI_Comm handle)
{
    struct weft_mpi_comm *comm = handle == MPI_COMM_WORLD ? call->mpi->world
                                 : handle == MPI_COMM_SELF
                                     ? find_self(call)
                                     : weft_mpi_object_find(call, &comm_class, handle);
    if (WEFT_UNLIKELY(!comm || !comm->communicator)) {
        weft_mpi_error(call, MPI_ERR_COMM, "the communicator's MPI_Comm_idup has not completed");
        return call->mpi->world;
    }
    if (!call->comm) {
        call->comm = comm;
    }
    return comm;
}

struct weft_mpi_comm *weft_mpi_intracomm(struct weft_mpi_call *call, MPI_Comm handle)
{
    struct weft_mpi_comm *comm = weft_mpi_comm(call, handle);
    WEFT_MPI_REQUIRE(call, !comm->remote, MPI_ERR_COMM, "an inter-communicator is not allowed");
    return comm;
}

struct weft_mpi_comm *weft_mpi_intercomm(struct weft_mpi_call *call, MPI_Comm handle)
{
    struct weft_mpi_comm *comm = weft_mpi_comm(call, handle);
    WEFT_MPI_REQUIRE(call, comm->remote, MPI_ERR_COMM, "an inter-communicator is needed");
    return comm;
}

void weft_mpi_check_rank(struct weft_mpi_call *call, const struct weft_mpi_comm *comm, int class,
                         const char *role, int rank)
{
    WEFT_MPI_REQUIRE(call, rank >= 0 && rank < comm->peers.size, class,
                     "the %s is rank %d, but the %s has ranks 0 to %d", role, rank,
                     comm->remote ? "remote group" : "communicator", comm->peers.size - 1);
}

void weft_mpi_check_tag(struct weft_mpi_call *call, int tag)
{
    WEFT_MPI_REQUIRE(call, tag >= 0 && tag <= WEFT_MPI_TAG_MAX, MPI_ERR_TAG,
                     "the tag is %d, but tags run from 0 to %d", tag, WEFT_MPI_TAG_MAX);
}

#define DEFINE_QUERY(name, find, result_type, value)                                               \
    WEFT_MPI_DEFINE(name, MPI_Comm handle, result_type *result)                                    \
    {                                                                                              \
        WEFT_MPI_CALL();                                                                           \
        const struct weft_mpi_comm *comm = find(call, handle);                                     \
        WEFT_MPI_RESULT(call, result, value);                                                      \
        return weft_mpi_leave(call);                                                               \
    }

DEFINE_QUERY(Comm_size, weft_mpi_comm, int, comm->local.size)
DEFINE_QUERY(Comm_rank, weft_mpi_comm, int, comm->local.rank)
DEFINE_QUERY(Comm_test_inter, weft_mpi_comm, int, comm->remote != NULL)
DEFINE_QUERY(Comm_group, weft_mpi_comm, MPI_Group, weft_mpi_hold(comm->group))
DEFINE_QUERY(Comm_remote_size, weft_mpi_intercomm, int, comm->peers.size)
DEFINE_QUERY(Comm_remote_group, weft_mpi_intercomm, MPI_Group, weft_mpi_hold(comm->remote))

static int compare(struct weft_mpi_call *call, const struct weft_mpi_comm *a,
                   const struct weft_mpi_comm *b)
{
    if (a == b || !a->remote != !b->remote) {
        return a == b ? MPI_IDENT : MPI_UNEQUAL;
    }
    int local = weft_mpi_group_compare(call, a->group, b->group);
    int remote = a->remote ? weft_mpi_group_compare(call, a->remote, b->remote) : MPI_IDENT;
    return WEFT_MAX(WEFT_MAX(local, remote), MPI_CONGRUENT);
}

WEFT_MPI_DEFINE(Comm_compare, MPI_Comm comm1, MPI_Comm comm2, int *result)
{
    WEFT_MPI_CALL();
    const struct weft_mpi_comm *first = weft_mpi_comm(call, comm1);
    int order = compare(call, first, weft_mpi_comm(call, comm2));
    WEFT_MPI_RESULT(call, result, order);
    return weft_mpi_leave(call);
}

WEFT_MPI_DEFINE(Comm_free, MPI_Comm *comm)
{
    WEFT_MPI_CALL();
    if (!WEFT_MPI_POINTER(call, comm)) {
        return weft_mpi_leave(call);
    }
    struct weft_mpi_comm *found = weft_mpi_comm(call, *comm);
    WEFT_MPI_REQUIRE(call, found->object.class, MPI_ERR_COMM,
                     "a predefined communicator cannot be freed");
    weft_mpi_attributes_delete(call, &found->labels, *comm);
    if (!call->error) {
        weft_mpi_drop(call->mpi, found);
        *comm = MPI_COMM_NULL;
    }
    return weft_mpi_leave(call);
}

WEFT_MPI_SYNONYM(Comm_disconnect, Comm_free);

WEFT_MPI_DEFINE(Comm_set_info, MPI_Comm comm, MPI_Info info)
{
    WEFT_MPI_CALL();
    weft_mpi_comm(call, comm);
    weft_mpi_check_hints(call, info);
    return weft_mpi_leave(call);
}

/* MPI-3.1 section 6.4.4: only the hints that are in use are returned, so none. */
WEFT_MPI_DEFINE(Comm_get_info, MPI_Comm comm, MPI_Info *info_used)
{
    WEFT_MPI_CALL();
    weft_mpi_comm(call, comm);
    WEFT_MPI_RESULT(call, info_used, weft_mpi_info_create(call));
    return weft_mpi_leave(call);
}

WEFT_MPI_DEFINE(Comm_get_parent, MPI_Comm *parent)
{
    WEFT_MPI_CALL();
    WEFT_MPI_RESULT(call, parent, MPI_COMM_NULL);
    return weft_mpi_leave(call);
}
