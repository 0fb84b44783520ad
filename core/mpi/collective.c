/* The collectives that move data without combining it. */
#include "core/mpi/collective.h"

#include <stdlib.h>

#include "core/mpi/guard.h"
#include "core/mpi/signature.h"

enum {
    /* Up to this many ranks, or above these sizes, forwarding costs more than it saves. */
    DIRECT_RANKS = 8,
    FORWARDED_GATHER_BYTES = 2048,
    FORWARDED_ALLTOALL_BYTES = 256,
    /* An all-to-all waits after this many peers, which bounds what is in flight. */
    EXCHANGE_WINDOW = 32,
};

struct weft_mpi_data weft_mpi_block_of(struct weft_mpi_call *call,
                                       const struct weft_mpi_blocks *blocks, int index)
{
    bool typed = blocks->form >= WEFT_MPI_TYPED;
    if (blocks->form >= WEFT_MPI_VARYING) {
        WEFT_MPI_REQUIRE(call,
                         blocks->counts && (blocks->displacements || blocks->addresses) &&
                             (!typed || blocks->types),
                         MPI_ERR_ARG, "an array of counts, displacements or types is NULL");
    }
    int count = call->error ? 0 : blocks->counts ? blocks->counts[index] : blocks->count;
    if (call->error || (typed && count == 0)) {
        return weft_mpi_raw_data(NULL, 0);
    }
    MPI_Datatype type = typed ? blocks->types[index] : blocks->type;
    MPI_Aint offset = blocks->addresses ? blocks->addresses[index]
                      : blocks->displacements
                          ? blocks->displacements[index]
                          : (MPI_Aint)index * count * (blocks->form == WEFT_MPI_REGULAR);
    if (typed && blocks->buffer == MPI_BOTTOM) {
        return weft_mpi_data(call, (void *)offset, count, type);
    }
    struct weft_mpi_data data = weft_mpi_data(call, blocks->buffer, count, type);
    data.address += (uintptr_t)(typed ? offset : offset * weft_mpi_extent(data.type));
    return data;
}

void weft_mpi_check_root(struct weft_mpi_call *call, const struct weft_mpi_comm *comm, int root)
{
    if (!comm->remote || (root != MPI_ROOT && root != MPI_PROC_NULL)) {
        weft_mpi_check_rank(call, comm, MPI_ERR_ROOT, "root", root);
    }
}

struct weft_mpi_terms weft_mpi_terms_of(const struct weft_mpi_call *call,
                                        const struct weft_mpi_comm *comm, int root,
                                        const struct weft_mpi_data *data)
{
    if (comm->remote || !call->mpi->referee) {
        return (struct weft_mpi_terms){0};
    }
    size_t bytes = data ? weft_mpi_data_bytes(data) : 0;
    return (struct weft_mpi_terms){.root = root,
                                   .bytes = bytes,
                                   .signature = data ? weft_mpi_signature(data->type, bytes) : 0};
}

/* Checks each of `count` blocks, so that a bad argument is found before the collective is entered.
 */
static void check_blocks(struct weft_mpi_call *call, const struct weft_mpi_blocks *blocks,
                         int count)
{
    for (int i = 0; i < (blocks->form >= WEFT_MPI_VARYING ? count : 1); i++) {
        weft_mpi_block_of(call, blocks, i);
    }
}

struct room {
    uintptr_t start;
    size_t bytes;
    int index;
};

static int by_start(const void *first, const void *second)
{
    const struct room *a = first;
    const struct room *b = second;
    return a->start != b->start ? WEFT_ORDER(a->start, b->start) : a->index - b->index;
}

/* MPI-3.1 section 5.5: no location may be written twice. Types with gaps are not compared. */
static void check_apart(struct weft_mpi_call *call, const struct weft_mpi_blocks *blocks, int count)
{
    struct room *rooms = weft_mpi_alloc(call, (size_t)count * sizeof *rooms);
    size_t used = 0;
    bool ascending = true;
    for (int i = 0; rooms && i < count; i++) {
        struct weft_mpi_data data = weft_mpi_block_of(call, blocks, i);
        if (weft_mpi_data_bytes(&data) > 0 && weft_mpi_data_packed(&data)) {
            rooms[used] =
                (struct room){(uintptr_t)weft_mpi_data_start(&data), weft_mpi_data_bytes(&data), i};
            ascending &= used == 0 || rooms[used - 1].start <= rooms[used].start;
            used++;
        }
    }
    if (!ascending) {
        qsort(rooms, used, sizeof *rooms, by_start);
    }
    for (size_t i = 1; i < used; i++) {
        if (rooms[i].start - rooms[i - 1].start < rooms[i - 1].bytes) {
            weft_mpi_misuse(call, "the blocks from ranks %d and %d overlap in the receive buffer",
                            rooms[i - 1].index, rooms[i].index);
        }
    }
    weft_free(call->mpi->system, rooms);
}

/* As check_blocks, for those that are to be received. */
static void check_rooms(struct weft_mpi_call *call, const struct weft_mpi_blocks *blocks, int count)
{
    if (blocks->form >= WEFT_MPI_VARYING && call->mpi->referee) {
        check_apart(call, blocks, count);
    } else {
        check_blocks(call, blocks, count);
    }
}

/* All the blocks of a regular buffer. */
static struct weft_mpi_data whole(struct weft_mpi_call *call, const struct weft_mpi_blocks *blocks,
                                  int count)
{
    struct weft_mpi_data data = weft_mpi_block_of(call, blocks, 0);
    data.count *= (size_t)count;
    return data;
}

/* Checks the block that a rank sends to itself. */
static void check_own(struct weft_mpi_call *call, struct weft_mpi_data from,
                      struct weft_mpi_data to)
{
    size_t sent = weft_mpi_data_bytes(&from);
    size_t room = weft_mpi_data_bytes(&to);
    if (call->mpi->referee && from.type != to.type) {
        uint32_t given = weft_mpi_signature(from.type, sent);
        uint32_t wanted = weft_mpi_signature(to.type, room);
        WEFT_MPI_REQUIRE(call, weft_mpi_signatures_match(given, wanted), MPI_ERR_TYPE,
                         "type mismatch: this rank sends itself %s, but receives %s",
                         weft_mpi_signature_name(given), weft_mpi_signature_name(wanted));
    }
    WEFT_MPI_REQUIRE(call, sent == room, sent > room ? MPI_ERR_TRUNCATE : MPI_ERR_COUNT,
                     "this rank sends itself %zu bytes, but receives %zu", sent, room);
    weft_mpi_guard_apart(call, &from, &to);
}

/* Copies that block at once. */
static void copy_own(struct weft_mpi_schedule *schedule, struct weft_mpi_data from,
                     struct weft_mpi_data to)
{
    const char *packed = weft_mpi_plan_input(schedule, from, false);
    weft_mpi_plan_watch(schedule, from);
    if (weft_mpi_planning(schedule)) {
        weft_mpi_unpack(&to, packed, weft_mpi_data_bytes(&to));
    }
}

static struct weft_mpi_schedule *barrier(struct weft_mpi_call *call, struct weft_mpi_comm *comm)
{
    struct weft_mpi_team everyone = weft_mpi_comm_everyone(comm);
    struct weft_mpi_schedule *schedule =
        weft_mpi_schedule_collective(call, comm, (struct weft_mpi_terms){0});
    /* It has steps already if it was chosen to synchronise. */
    if (schedule && schedule->step_count == 0) {
        weft_mpi_plan_barrier(schedule, &everyone);
    }
    return schedule;
}

WEFT_MPI_DEFINE(Barrier, MPI_Comm comm)
{
    WEFT_MPI_COMMUNICATION();
    weft_mpi_schedule_run(barrier(call, weft_mpi_comm(call, comm)), NULL);
    return weft_mpi_leave(call);
}

WEFT_MPI_DEFINE(Ibarrier, MPI_Comm comm, MPI_Request *request)
{
    WEFT_MPI_COMMUNICATION();
    struct weft_mpi_comm *found = weft_mpi_comm(call, comm);
    (void)WEFT_MPI_POINTER(call, request);
    weft_mpi_schedule_run(barrier(call, found), request);
    return weft_mpi_leave(call);
}

static struct weft_mpi_schedule *broadcast(struct weft_mpi_call *call, struct weft_mpi_comm *comm,
                                           void *buffer, int count, MPI_Datatype type, int root)
{
    weft_mpi_check_root(call, comm, root);
    struct weft_mpi_data data = root == MPI_PROC_NULL ? weft_mpi_raw_data(NULL, 0)
                                                      : weft_mpi_data(call, buffer, count, type);
    struct weft_mpi_schedule *schedule =
        weft_mpi_schedule_collective(call, comm, weft_mpi_terms_of(call, comm, root, &data));
    size_t bytes = weft_mpi_data_bytes(&data);
    if (!schedule || bytes == 0) {
        return schedule;
    }
    bool is_root = weft_mpi_is_root(comm, root);
    char *packed = is_root ? (char *)weft_mpi_plan_input(schedule, data, false)
                           : weft_mpi_plan_output(schedule, data);
    if (is_root) {
        schedule->input = data;
    }
    if (comm->remote && is_root) {
        weft_mpi_plan_send(schedule, comm->peers.base, packed, bytes);
        return schedule;
    }
    if (comm->remote && comm->local.rank == 0) {
        weft_mpi_plan_receive(schedule, comm->peers.base + root, packed, bytes);
    }
    weft_mpi_plan_broadcast(schedule, &comm->local, comm->remote ? 0 : root, packed, bytes);
    return schedule;
}

WEFT_MPI_DEFINE_COLLECTIVE(Bcast, Ibcast, broadcast(call, comm, buffer, count, datatype, root),
                           void *buffer, int count, MPI_Datatype datatype, int root)

/* A gather, or with `outward` a scatter: the root has `all` the blocks, and each rank `one`. */
struct rooted {
    const struct weft_mpi_blocks *all;
    const struct weft_mpi_blocks *one;
    int root;
    bool outward;
};

static void plan_block(struct weft_mpi_schedule *schedule, bool sending, int seat,
                       struct weft_mpi_data data)
{
    if (sending) {
        weft_mpi_plan_send_data(schedule, seat, data, false);
    } else {
        weft_mpi_plan_receive_data(schedule, seat, data);
    }
}

static void plan_rooted_directly(struct weft_mpi_schedule *schedule, struct rooted how,
                                 struct weft_mpi_data mine)
{
    const struct weft_mpi_comm *comm = schedule->comm;
    if (!weft_mpi_is_root(comm, how.root)) {
        plan_block(schedule, !how.outward, comm->peers.base + how.root, mine);
        return;
    }
    for (int rank = 0; rank < comm->peers.size; rank++) {
        if (rank != how.root) {
            plan_block(schedule, how.outward, comm->peers.base + rank,
                       weft_mpi_block_of(schedule->call, how.all, rank));
        }
    }
}

static void plan_rooted_tree(struct weft_mpi_schedule *schedule, struct rooted how,
                             struct weft_mpi_data mine)
{
    const struct weft_mpi_team *team = &schedule->comm->local;
    bool is_root = team->rank == how.root;
    size_t each = weft_mpi_data_bytes(&mine);
    struct weft_mpi_data data = is_root ? whole(schedule->call, how.all, team->size) : mine;
    bool sending = is_root == how.outward;
    char *packed = sending ? (char *)weft_mpi_plan_input(schedule, data, false)
                           : weft_mpi_plan_output(schedule, data);
    if (how.outward) {
        weft_mpi_plan_scatter(schedule, team, how.root, packed, packed, each);
        return;
    }
    if (is_root && weft_mpi_planning(schedule)) {
        weft_mpi_pack(&mine, packed + each * (size_t)how.root);
    }
    weft_mpi_plan_gather(schedule, team, how.root, packed, packed, each);
}

static struct weft_mpi_schedule *rooted(struct weft_mpi_call *call, struct weft_mpi_comm *comm,
                                        struct rooted how)
{
    weft_mpi_check_root(call, comm, how.root);
    bool is_root = weft_mpi_is_root(comm, how.root);
    bool in_place = is_root && how.one->buffer == MPI_IN_PLACE;
    bool has_block = how.root != MPI_ROOT && how.root != MPI_PROC_NULL;
    if (is_root) {
        (how.outward ? check_blocks : check_rooms)(call, how.all, comm->peers.size);
    }
    struct weft_mpi_data mine = !has_block ? weft_mpi_raw_data(NULL, 0)
                                : in_place ? weft_mpi_block_of(call, how.all, how.root)
                                           : weft_mpi_block_of(call, how.one, 0);
    struct weft_mpi_data from = mine;
    struct weft_mpi_data to = mine;
    if (is_root && has_block && !in_place) {
        *(how.outward ? &from : &to) = weft_mpi_block_of(call, how.all, how.root);
        check_own(call, from, to);
    }
    bool regular = how.all->form == WEFT_MPI_REGULAR;
    struct weft_mpi_schedule *schedule = weft_mpi_schedule_collective(
        call, comm, weft_mpi_terms_of(call, comm, how.root, regular ? &mine : NULL));
    if (!schedule) {
        return NULL;
    }
    if (is_root && has_block && !in_place) {
        copy_own(schedule, from, to);
    }
    if (!how.outward) {
        schedule->input = from;
    } else if (is_root && regular) {
        schedule->input = whole(call, how.all, comm->peers.size);
    }
    size_t each = weft_mpi_data_bytes(&mine);
    if (regular && !comm->remote && comm->local.size > DIRECT_RANKS && each > 0 &&
        each <= FORWARDED_GATHER_BYTES) {
        plan_rooted_tree(schedule, how, mine);
    } else {
        plan_rooted_directly(schedule, how, mine);
    }
    return schedule;
}

#define ROOTED(all, one, outward) rooted(call, comm, (struct rooted){all, one, root, outward})
WEFT_MPI_DEFINE_COLLECTIVE(Gather, Igather,
                           ROOTED(WEFT_MPI_REGULAR(recv), WEFT_MPI_SINGLE(send), false),
                           WEFT_MPI_SENT, WEFT_MPI_RECEIVED, int root)
WEFT_MPI_DEFINE_COLLECTIVE(Gatherv, Igatherv,
                           ROOTED(WEFT_MPI_VARYING(recv), WEFT_MPI_SINGLE(send), false),
                           WEFT_MPI_SENT, WEFT_MPI_RECEIVED_V, int root)
WEFT_MPI_DEFINE_COLLECTIVE(Scatter, Iscatter,
                           ROOTED(WEFT_MPI_REGULAR(send), WEFT_MPI_SINGLE(recv), true),
                           WEFT_MPI_SENT, WEFT_MPI_RECEIVED, int root)
WEFT_MPI_DEFINE_COLLECTIVE(Scatterv, Iscatterv,
                           ROOTED(WEFT_MPI_VARYING(send), WEFT_MPI_SINGLE(recv), true),
                           WEFT_MPI_SENT_V, WEFT_MPI_RECEIVED, int root)

/* Each rank sends a block straight to each peer. Only an intra-communicator pairs them off. */
static void plan_exchange(struct weft_mpi_schedule *schedule, const struct weft_mpi_blocks *sent,
                          const struct weft_mpi_blocks *received)
{
    const struct weft_mpi_comm *comm = schedule->comm;
    int size = comm->peers.size;
    for (int step = !comm->remote; step < size; step++) {
        int to = (comm->local.rank + step) % size;
        int from = (comm->local.rank % size - step + size) % size;
        weft_mpi_plan_receive_data(schedule, comm->peers.base + from,
                                   weft_mpi_block_of(schedule->call, received, from));
        weft_mpi_plan_send_data(schedule, comm->peers.base + to,
                                weft_mpi_block_of(schedule->call, sent, to), sent == received);
        if (!comm->remote && step % EXCHANGE_WINDOW == 0) {
            weft_mpi_plan_wait(schedule);
        }
    }
}

/* The checks that allgather and alltoall share. Enters the collective and copies the own block. */
static struct weft_mpi_schedule *begin_exchange(struct weft_mpi_call *call,
                                                struct weft_mpi_comm *comm,
                                                const struct weft_mpi_blocks *sent,
                                                const struct weft_mpi_blocks *received)
{
    bool in_place = sent->buffer == MPI_IN_PLACE && !comm->remote;
    if (!in_place) {
        check_blocks(call, sent, comm->peers.size);
    }
    check_rooms(call, received, comm->peers.size);
    if (comm->remote) {
        return weft_mpi_schedule_collective(call, comm, (struct weft_mpi_terms){0});
    }
    struct weft_mpi_data to = weft_mpi_block_of(call, received, comm->local.rank);
    struct weft_mpi_data from = in_place ? to : weft_mpi_block_of(call, sent, comm->local.rank);
    if (!in_place) {
        check_own(call, from, to);
    }
    const struct weft_mpi_data *like = received->form == WEFT_MPI_REGULAR ? &to : NULL;
    struct weft_mpi_data total = to;
    if (sent->form == WEFT_MPI_SINGLE && !like && !call->error) {
        /* In MPI_Allgatherv, all ranks know the total. */
        total.count = 0;
        for (int rank = 0; rank < comm->local.size; rank++) {
            total.count += (size_t)received->counts[rank];
        }
        like = &total;
    }
    struct weft_mpi_schedule *schedule =
        weft_mpi_schedule_collective(call, comm, weft_mpi_terms_of(call, comm, 0, like));
    if (schedule && !in_place) {
        copy_own(schedule, from, to);
        schedule->input =
            sent->form == WEFT_MPI_REGULAR ? whole(call, sent, comm->local.size) : from;
    }
    return schedule;
}

/* Where the packed blocks of MPI_Allgatherv go, and their offsets there. */
static char *plan_varying_output(struct weft_mpi_schedule *schedule,
                                 const struct weft_mpi_blocks *blocks, struct weft_mpi_parts *parts)
{
    int size = schedule->comm->local.size;
    size_t *offsets = weft_mpi_plan_room(schedule, (size_t)(size + 1) * sizeof *offsets);
    if (!offsets) {
        return NULL;
    }
    struct weft_mpi_data all = weft_mpi_block_of(schedule->call, blocks, 0);
    bool adjacent = true;
    size_t elements = 0;
    for (int rank = 0; rank < size; rank++) {
        offsets[rank] = elements * all.type->size;
        adjacent &= blocks->displacements[rank] == blocks->displacements[0] + (MPI_Aint)elements;
        elements += (size_t)blocks->counts[rank];
    }
    offsets[size] = elements * all.type->size;
    parts->offsets = offsets;
    if (adjacent) {
        all.count = elements;
        return weft_mpi_plan_output(schedule, all);
    }
    char *packed = weft_mpi_plan_room(schedule, offsets[size]);
    for (int rank = 0; packed && rank < size; rank++) {
        weft_mpi_plan_delivery(schedule, weft_mpi_block_of(schedule->call, blocks, rank),
                               packed + offsets[rank]);
    }
    return packed;
}

static struct weft_mpi_schedule *allgather(struct weft_mpi_call *call, struct weft_mpi_comm *comm,
                                           const struct weft_mpi_blocks *sent,
                                           const struct weft_mpi_blocks *received)
{
    struct weft_mpi_schedule *schedule = begin_exchange(call, comm, sent, received);
    if (schedule && comm->remote) {
        plan_exchange(schedule, sent, received);
    }
    if (!schedule || comm->remote) {
        return schedule;
    }
    const struct weft_mpi_team *team = &comm->local;
    struct weft_mpi_data mine = weft_mpi_block_of(call, received, team->rank);
    struct weft_mpi_parts parts = {.each = weft_mpi_data_bytes(&mine)};
    char *all = received->form == WEFT_MPI_REGULAR
                    ? weft_mpi_plan_output(schedule, whole(call, received, team->size))
                    : plan_varying_output(schedule, received, &parts);
    if (!call->error && weft_mpi_part_offset(parts, team->size) > 0) {
        weft_mpi_pack(&mine, all + weft_mpi_part_offset(parts, team->rank));
        weft_mpi_plan_allgather(schedule, team, all, parts);
    }
    return schedule;
}

WEFT_MPI_DEFINE_COLLECTIVE(Allgather, Iallgather,
                           allgather(call, comm, WEFT_MPI_SINGLE(send), WEFT_MPI_REGULAR(recv)),
                           WEFT_MPI_SENT, WEFT_MPI_RECEIVED)
WEFT_MPI_DEFINE_COLLECTIVE(Allgatherv, Iallgatherv,
                           allgather(call, comm, WEFT_MPI_SINGLE(send), WEFT_MPI_VARYING(recv)),
                           WEFT_MPI_SENT, WEFT_MPI_RECEIVED_V)

static struct weft_mpi_schedule *alltoall(struct weft_mpi_call *call, struct weft_mpi_comm *comm,
                                          const struct weft_mpi_blocks *sent,
                                          const struct weft_mpi_blocks *received)
{
    struct weft_mpi_schedule *schedule = begin_exchange(call, comm, sent, received);
    if (!schedule) {
        return NULL;
    }
    sent = sent->buffer == MPI_IN_PLACE && !comm->remote ? received : sent;
    int size = comm->local.size;
    struct weft_mpi_data first = weft_mpi_block_of(call, received, 0);
    size_t each = weft_mpi_data_bytes(&first);
    if (received->form == WEFT_MPI_REGULAR && !comm->remote && size > DIRECT_RANKS && each > 0 &&
        each <= FORWARDED_ALLTOALL_BYTES) {
        const char *in = weft_mpi_plan_input(schedule, whole(call, sent, size), false);
        char *out = weft_mpi_plan_output(schedule, whole(call, received, size));
        weft_mpi_plan_alltoall(schedule, &comm->local, in, out, each);
    } else {
        plan_exchange(schedule, sent, received);
    }
    return schedule;
}

#define TYPED(side)                                                                                \
    WEFT_MPI_BLOCKS(TYPED, side##buf, .counts = side##counts, .displacements = side##displs,       \
                    .types = side##types)

WEFT_MPI_DEFINE_COLLECTIVE(Alltoall, Ialltoall,
                           alltoall(call, comm, WEFT_MPI_REGULAR(send), WEFT_MPI_REGULAR(recv)),
                           WEFT_MPI_SENT, WEFT_MPI_RECEIVED)
WEFT_MPI_DEFINE_COLLECTIVE(Alltoallv, Ialltoallv,
                           alltoall(call, comm, WEFT_MPI_VARYING(send), WEFT_MPI_VARYING(recv)),
                           WEFT_MPI_SENT_V, WEFT_MPI_RECEIVED_V)
WEFT_MPI_DEFINE_COLLECTIVE(Alltoallw, Ialltoallw, alltoall(call, comm, TYPED(send), TYPED(recv)),
                           const void *sendbuf, const int *sendcounts, const int *senddispls,
                           const MPI_Datatype *sendtypes, void *recvbuf, const int *recvcounts,
                           const int *recvdispls, const MPI_Datatype *recvtypes)
