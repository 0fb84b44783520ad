/* The collective calls that make communicators. */
#include <stdlib.h>

#include "core/base/bytes.h"
#include "core/job/runtime.h"
#include "core/mpi/algorithms.h"
#include "core/mpi/info.h"

int weft_mpi_comm_return(struct weft_mpi_call *call, struct weft_mpi_comm *comm, MPI_Comm *newcomm)
{
    if (call->error) {
        weft_mpi_drop(call->mpi, comm);
    }
    if (newcomm) {
        *newcomm = comm && !call->error ? comm->object.handle : MPI_COMM_NULL;
    }
    return weft_mpi_leave(call);
}

static struct weft_mpi_comm *activated(struct weft_mpi_call *call, struct weft_mpi_comm *comm,
                                       uint32_t context)
{
    if (!call->error) {
        comm->context = context;
        weft_mpi_error_status(call, weft_mpi_comm_activate(call->mpi, comm));
    }
    return comm;
}

/* The team's first member gives a context to all. `made`, unless NULL, then starts to use it. */
static void plan_context(struct weft_mpi_call *call, struct weft_mpi_schedule *schedule,
                         struct weft_mpi_team team, struct weft_mpi_comm *made)
{
    uint32_t *context = made ? &made->context : weft_mpi_plan_room(schedule, sizeof *context);
    if (call->error) {
        return;
    }
    if (team.rank == 0) {
        *context = weft_mpi_offer_context(call);
        weft_mpi_use_context(call);
    }
    weft_mpi_plan_broadcast(schedule, &team, 0, (char *)context, sizeof *context);
    schedule->made = weft_mpi_retain(made);
}

static int duplicate(struct weft_mpi_call *call, struct weft_mpi_comm *comm, MPI_Comm *newcomm,
                     MPI_Request *request)
{
    (void)WEFT_MPI_POINTER(call, newcomm);
    struct weft_mpi_comm *made = weft_mpi_comm_create(call, comm, comm->group, comm->remote);
    if (made) {
        made->topology = weft_mpi_retain(comm->topology);
        weft_mpi_attributes_copy(call, &comm->labels, comm->object.handle, &made->labels,
                                 made->object.handle);
    }
    struct weft_mpi_schedule *schedule =
        weft_mpi_schedule_collective(call, comm, (struct weft_mpi_terms){0});
    plan_context(call, schedule, weft_mpi_comm_everyone(comm), made);
    weft_mpi_schedule_run(schedule, request);
    return weft_mpi_comm_return(call, made, newcomm);
}

WEFT_MPI_DEFINE(Comm_dup, MPI_Comm comm, MPI_Comm *newcomm)
{
    WEFT_MPI_COMMUNICATION();
    return duplicate(call, weft_mpi_comm(call, comm), newcomm, NULL);
}

WEFT_MPI_DEFINE(Comm_dup_with_info, MPI_Comm comm, MPI_Info info, MPI_Comm *newcomm)
{
    WEFT_MPI_COMMUNICATION();
    struct weft_mpi_comm *found = weft_mpi_comm(call, comm);
    weft_mpi_check_hints(call, info);
    return duplicate(call, found, newcomm, NULL);
}

WEFT_MPI_DEFINE(Comm_idup, MPI_Comm comm, MPI_Comm *newcomm, MPI_Request *request)
{
    WEFT_MPI_COMMUNICATION();
    struct weft_mpi_comm *found = weft_mpi_comm(call, comm);
    (void)WEFT_MPI_POINTER(call, request);
    return duplicate(call, found, newcomm, request);
}

struct weft_mpi_comm *weft_mpi_comm_prefix(struct weft_mpi_call *call, struct weft_mpi_comm *comm,
                                           int size, uint64_t arguments)
{
    struct weft_mpi_comm *made = NULL;
    if (size == comm->local.size) {
        made = weft_mpi_comm_create(call, comm, comm->group, NULL);
    } else if (comm->local.rank < size) {
        struct weft_mpi_group *group = weft_mpi_group_begin(call, size);
        for (int rank = 0; rank < size && !call->error; rank++) {
            weft_mpi_group_add(call, group, weft_mpi_group_member(comm->group, rank));
        }
        made = weft_mpi_comm_create(call, comm, group, NULL);
        weft_mpi_release(call->mpi, group);
    }
    struct weft_mpi_schedule *schedule =
        weft_mpi_schedule_collective(call, comm, (struct weft_mpi_terms){.arguments = arguments});
    plan_context(call, schedule, comm->local, made);
    weft_mpi_schedule_run(schedule, NULL);
    return made;
}

/* What each rank tells the others in a split. */
struct application {
    int color;
    int key;
    int seat;
    uint32_t context;
};

static int by_key(const void *first, const void *second)
{
    const struct application *a = first;
    const struct application *b = second;
    return a->key != b->key ? WEFT_ORDER(a->key, b->key) : a->seat - b->seat;
}

static struct weft_mpi_group *admit(struct weft_mpi_call *call, const struct weft_mpi_comm *comm,
                                    struct weft_mpi_team from, const struct application *sorted,
                                    int count)
{
    struct weft_mpi_group *group = weft_mpi_group_begin(call, count);
    for (int i = 0; i < count; i++) {
        if (sorted[i].seat >= from.base && sorted[i].seat < from.base + from.size) {
            weft_mpi_group_add(call, group, weft_mpi_comm_member(comm, sorted[i].seat));
        }
    }
    return group;
}

static struct weft_mpi_comm *join_color(struct weft_mpi_call *call, struct weft_mpi_comm *comm,
                                        struct application *all, int color, bool merge)
{
    struct weft_mpi_team everyone = weft_mpi_comm_everyone(comm);
    int count = 0;
    for (int seat = 0; seat < everyone.size; seat++) {
        if (all[seat].color == color) {
            all[count++] = all[seat];
        }
    }
    qsort(all, (size_t)count, sizeof *all, by_key);
    if (all[0].seat == everyone.rank) {
        weft_mpi_use_context(call);
    }
    struct weft_mpi_group *group = admit(call, comm, merge ? everyone : comm->local, all, count);
    struct weft_mpi_group *remote =
        comm->remote && !merge ? admit(call, comm, comm->peers, all, count) : NULL;
    struct weft_mpi_comm *made = NULL;
    if (!remote || remote->size > 0) {
        made = activated(call, weft_mpi_comm_create(call, comm, group, remote), all[0].context);
    }
    weft_mpi_release(call->mpi, group);
    weft_mpi_release(call->mpi, remote);
    return made;
}

struct weft_mpi_comm *weft_mpi_comm_split(struct weft_mpi_call *call, struct weft_mpi_comm *comm,
                                          int color, int key, bool merge)
{
    struct weft_mpi_team everyone = weft_mpi_comm_everyone(comm);
    struct application mine = {color, key, everyone.rank, weft_mpi_offer_context(call)};
    struct application *all = weft_mpi_alloc(call, (size_t)everyone.size * sizeof *all);
    if (!all) {
        return NULL;
    }
    all[everyone.rank] = mine;
    struct weft_mpi_schedule *schedule =
        weft_mpi_schedule_collective(call, comm, (struct weft_mpi_terms){0});
    weft_mpi_plan_allgather(schedule, &everyone, (char *)all,
                            (struct weft_mpi_parts){.each = sizeof *all});
    weft_mpi_schedule_run(schedule, NULL);
    struct weft_mpi_comm *made =
        call->error || color == MPI_UNDEFINED ? NULL : join_color(call, comm, all, color, merge);
    weft_free(call->mpi->system, all);
    return made;
}

static int split(struct weft_mpi_call *call, struct weft_mpi_comm *comm, int color, int key,
                 bool merge, MPI_Comm *newcomm)
{
    (void)WEFT_MPI_POINTER(call, newcomm);
    return weft_mpi_comm_return(call, weft_mpi_comm_split(call, comm, color, key, merge), newcomm);
}

WEFT_MPI_DEFINE(Comm_split, MPI_Comm comm, int color, int key, MPI_Comm *newcomm)
{
    WEFT_MPI_COMMUNICATION();
    struct weft_mpi_comm *found = weft_mpi_comm(call, comm);
    WEFT_MPI_REQUIRE(call, color >= 0 || color == MPI_UNDEFINED, MPI_ERR_ARG,
                     "the color is %d, but must be MPI_UNDEFINED or at least 0", color);
    return split(call, found, color, key, false, newcomm);
}

WEFT_MPI_DEFINE(Comm_split_type, MPI_Comm comm, int split_type, int key, MPI_Info info,
                MPI_Comm *newcomm)
{
    WEFT_MPI_COMMUNICATION();
    struct weft_mpi_comm *found = weft_mpi_comm(call, comm);
    weft_mpi_check_hints(call, info);
    WEFT_MPI_REQUIRE(call, split_type == MPI_COMM_TYPE_SHARED || split_type == MPI_UNDEFINED,
                     MPI_ERR_ARG, "%d is not a type of split", split_type);
    int node = call->mpi->rank / (int)weft_runtime_member(call->mpi->runtime)->shape.ranks_per_node;
    return split(call, found, split_type == MPI_UNDEFINED ? MPI_UNDEFINED : node, key, false,
                 newcomm);
}

WEFT_MPI_DEFINE(Intercomm_merge, MPI_Comm intercomm, int high, MPI_Comm *newintracomm)
{
    WEFT_MPI_COMMUNICATION();
    return split(call, weft_mpi_intercomm(call, intercomm), 0, high != 0, true, newintracomm);
}

static const struct weft_mpi_group *subgroup(struct weft_mpi_call *call,
                                             const struct weft_mpi_comm *comm, MPI_Group handle)
{
    const struct weft_mpi_group *group = weft_mpi_group(call, handle);
    WEFT_MPI_REQUIRE(call, weft_mpi_group_overlap(call, group, comm->group) == group->size,
                     MPI_ERR_GROUP, "the group has members that are not in the communicator");
    return group;
}

WEFT_MPI_DEFINE(Comm_create, MPI_Comm comm, MPI_Group group, MPI_Comm *newcomm)
{
    WEFT_MPI_COMMUNICATION();
    struct weft_mpi_comm *found = weft_mpi_comm(call, comm);
    const struct weft_mpi_group *chosen = subgroup(call, found, group);
    /* Ranks may pass different groups, if those are disjoint. */
    int color = chosen->rank == MPI_UNDEFINED ? MPI_UNDEFINED
                : found->remote               ? 0
                                              : weft_mpi_group_member(chosen, 0);
    (void)WEFT_MPI_POINTER(call, newcomm);
    struct weft_mpi_comm *made = weft_mpi_comm_split(call, found, color, chosen->rank, false);
    WEFT_MPI_REQUIRE(call, !made || weft_mpi_group_compare(call, made->group, chosen) == MPI_IDENT,
                     MPI_ERR_GROUP, "the members of the group did not all pass that same group");
    return weft_mpi_comm_return(call, made, newcomm);
}

WEFT_MPI_DEFINE(Comm_create_group, MPI_Comm comm, MPI_Group group, int tag, MPI_Comm *newcomm)
{
    WEFT_MPI_COMMUNICATION();
    struct weft_mpi_comm *found = weft_mpi_intracomm(call, comm);
    const struct weft_mpi_group *chosen = subgroup(call, found, group);
    weft_mpi_check_tag(call, tag);
    if (!WEFT_MPI_POINTER(call, newcomm) || chosen->rank == MPI_UNDEFINED) {
        return weft_mpi_comm_return(call, NULL, newcomm);
    }
    int *index = weft_mpi_group_index(call, found->group);
    int *seats = weft_mpi_alloc(call, (size_t)chosen->size * sizeof *seats);
    for (int rank = 0; seats && rank < chosen->size; rank++) {
        seats[rank] = index[weft_mpi_group_member(chosen, rank)];
    }
    weft_free(call->mpi->system, index);
    struct weft_mpi_comm *made = weft_mpi_comm_create(call, found, chosen, NULL);
    struct weft_mpi_schedule *schedule = weft_mpi_schedule_tagged(call, found, tag);
    plan_context(call, schedule, (struct weft_mpi_team){chosen->rank, chosen->size, 0, seats},
                 made);
    weft_free(call->mpi->system, seats);
    weft_mpi_schedule_run(schedule, NULL);
    return weft_mpi_comm_return(call, made, newcomm);
}

/* How the two groups of a new inter-communicator reach each other. */
struct bridge {
    struct weft_mpi_comm *local;
    int leader;
    struct weft_mpi_comm *peer; /* The rest matter only at the leader. */
    int remote_leader;
    int tag;
};

/* The leaders swap `ours` for `theirs`, and each then tells its group `told` bytes from there. */
static void swap_across(struct weft_mpi_call *call, const struct bridge *bridge,
                        struct weft_span ours, void *theirs, size_t their_bytes, size_t told)
{
    if (bridge->peer) {
        struct weft_mpi_schedule *swap = weft_mpi_schedule_tagged(call, bridge->peer, bridge->tag);
        int seat = weft_mpi_seat(&bridge->peer->peers, bridge->remote_leader);
        weft_mpi_plan_receive(swap, seat, theirs, their_bytes);
        weft_mpi_plan_send(swap, seat, ours.data, ours.length);
        weft_mpi_schedule_run(swap, NULL);
    }
    struct weft_mpi_schedule *schedule = weft_mpi_schedule_collective(
        call, bridge->local, (struct weft_mpi_terms){.root = bridge->leader});
    weft_mpi_plan_broadcast(schedule, &bridge->local->local, bridge->leader, theirs, told);
    weft_mpi_schedule_run(schedule, NULL);
}

static struct weft_mpi_group *swap_groups(struct weft_mpi_call *call, const struct bridge *bridge,
                                          int remote_size)
{
    const struct weft_mpi_group *group = bridge->local->group;
    struct weft_mpi_group *listed = weft_mpi_group_begin(call, group->size);
    weft_mpi_group_add_all(call, listed, group);
    struct weft_mpi_group *remote = weft_mpi_group_begin(call, remote_size);
    if (remote) {
        size_t bytes = (size_t)remote_size * sizeof(uint32_t);
        remote->size = remote_size;
        swap_across(call, bridge,
                    (struct weft_span){listed->members, (size_t)group->size * sizeof(uint32_t)},
                    remote->members, bytes, bytes);
    }
    weft_mpi_release(call->mpi, listed);
    WEFT_MPI_REQUIRE(call, call->error || weft_mpi_group_overlap(call, remote, group) == 0,
                     MPI_ERR_COMM, "the two groups have members in common");
    return remote;
}

WEFT_MPI_DEFINE(Intercomm_create, MPI_Comm local_comm, int local_leader, MPI_Comm peer_comm,
                int remote_leader, int tag, MPI_Comm *newintercomm)
{
    WEFT_MPI_COMMUNICATION();
    struct bridge bridge = {weft_mpi_intracomm(call, local_comm), local_leader, NULL, remote_leader,
                            tag};
    weft_mpi_check_rank(call, bridge.local, MPI_ERR_RANK, "local leader", local_leader);
    (void)WEFT_MPI_POINTER(call, newintercomm);
    /* Each leader offers a context, and the lower one is used. */
    struct {
        int size;
        uint32_t context;
    } offers[2] = {{0, 0}, {bridge.local->local.size, 0}};
    if (bridge.local->local.rank == local_leader) {
        bridge.peer = weft_mpi_comm(call, peer_comm);
        weft_mpi_check_rank(call, bridge.peer, MPI_ERR_RANK, "remote leader", remote_leader);
        weft_mpi_check_tag(call, tag);
        offers[1].context = weft_mpi_offer_context(call);
        weft_mpi_use_context(call);
    }
    swap_across(call, &bridge, (struct weft_span){&offers[1], sizeof offers[1]}, offers,
                sizeof offers[0], sizeof offers);
    struct weft_mpi_group *remote = swap_groups(call, &bridge, offers[0].size);
    struct weft_mpi_comm *made =
        weft_mpi_comm_create(call, bridge.local, bridge.local->group, remote);
    weft_mpi_release(call->mpi, remote);
    activated(call, made, WEFT_MIN(offers[0].context, offers[1].context));
    return weft_mpi_comm_return(call, made, newintercomm);
}
