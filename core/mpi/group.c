#include "core/mpi/group.h"

static const struct weft_mpi_class group_class = {"group", "MPI_GROUP_NULL", MPI_ERR_GROUP, NULL};
static const struct weft_mpi_group empty = {.object = {.handle = MPI_GROUP_EMPTY},
                                            .rank = MPI_UNDEFINED};

const struct weft_mpi_group *weft_mpi_group(struct weft_mpi_call *call, MPI_Group handle)
{
    const struct weft_mpi_group *group =
        handle == MPI_GROUP_EMPTY ? NULL : weft_mpi_object_find(call, &group_class, handle);
    return group ? group : &empty;
}

struct weft_mpi_group *weft_mpi_group_begin(struct weft_mpi_call *call, int capacity)
{
    struct weft_mpi_group *group = weft_mpi_object_create(
        call, &group_class, sizeof *group + (size_t)capacity * sizeof *group->members);
    if (group) {
        group->rank = MPI_UNDEFINED;
        group->members = capacity > 0 ? (uint32_t *)(group + 1) : NULL;
    }
    return weft_mpi_keep_private(group);
}

void weft_mpi_group_add(struct weft_mpi_call *call, struct weft_mpi_group *group, int member)
{
    if (!call->error) {
        if (member == call->mpi->rank) {
            group->rank = group->size;
        }
        group->members[group->size++] = (uint32_t)member;
    }
}

void weft_mpi_group_add_all(struct weft_mpi_call *call, struct weft_mpi_group *group,
                            const struct weft_mpi_group *from)
{
    for (int rank = 0; rank < from->size; rank++) {
        weft_mpi_group_add(call, group, weft_mpi_group_member(from, rank));
    }
}

int *weft_mpi_group_index(struct weft_mpi_call *call, const struct weft_mpi_group *group)
{
    int *index = weft_mpi_alloc(call, (size_t)call->mpi->size * sizeof *index);
    for (int member = 0; index && member < call->mpi->size; member++) {
        index[member] = MPI_UNDEFINED;
    }
    for (int rank = 0; index && rank < group->size; rank++) {
        index[weft_mpi_group_member(group, rank)] = rank;
    }
    return index;
}

/* Counts the members of `from` that are in `other`, or are not, and adds them to `to` if given. */
static int filter(struct weft_mpi_call *call, struct weft_mpi_group *to,
                  const struct weft_mpi_group *from, const struct weft_mpi_group *other,
                  bool inside)
{
    int count = 0;
    int *index = weft_mpi_group_index(call, other);
    for (int rank = 0; index && rank < from->size; rank++) {
        int member = weft_mpi_group_member(from, rank);
        if ((index[member] != MPI_UNDEFINED) == inside) {
            count++;
            if (to) {
                weft_mpi_group_add(call, to, member);
            }
        }
    }
    weft_free(call->mpi->system, index);
    return count;
}

int weft_mpi_group_overlap(struct weft_mpi_call *call, const struct weft_mpi_group *a,
                           const struct weft_mpi_group *b)
{
    return filter(call, NULL, a, b, true);
}

int weft_mpi_group_compare(struct weft_mpi_call *call, const struct weft_mpi_group *a,
                           const struct weft_mpi_group *b)
{
    if (a->size != b->size) {
        return MPI_UNEQUAL;
    }
    for (int rank = 0; a != b && rank < a->size; rank++) {
        if (weft_mpi_group_member(a, rank) != weft_mpi_group_member(b, rank)) {
            return weft_mpi_group_overlap(call, a, b) == a->size ? MPI_SIMILAR : MPI_UNEQUAL;
        }
    }
    return MPI_IDENT;
}

static int return_group(struct weft_mpi_call *call, struct weft_mpi_group *group,
                        MPI_Group *newgroup)
{
    WEFT_MPI_RESULT(call, newgroup, weft_mpi_hold(group->size > 0 ? group : &empty));
    weft_mpi_release(call->mpi, group);
    return weft_mpi_leave(call);
}

static bool check_rank(struct weft_mpi_call *call, const struct weft_mpi_group *group, int rank)
{
    WEFT_MPI_REQUIRE(call, rank >= 0 && rank < group->size, MPI_ERR_RANK,
                     "rank %d is not in the group, which has %d", rank, group->size);
    return !call->error;
}

WEFT_MPI_DEFINE(Group_size, MPI_Group group, int *size)
{
    WEFT_MPI_CALL();
    const struct weft_mpi_group *found = weft_mpi_group(call, group);
    WEFT_MPI_RESULT(call, size, found->size);
    return weft_mpi_leave(call);
}

WEFT_MPI_DEFINE(Group_rank, MPI_Group group, int *rank)
{
    WEFT_MPI_CALL();
    const struct weft_mpi_group *found = weft_mpi_group(call, group);
    WEFT_MPI_RESULT(call, rank, found->rank);
    return weft_mpi_leave(call);
}

WEFT_MPI_DEFINE(Group_translate_ranks, MPI_Group group1, int n, const int *ranks1, MPI_Group group2,
                int *ranks2)
{
    WEFT_MPI_CALL();
    const struct weft_mpi_group *from = weft_mpi_group(call, group1);
    const struct weft_mpi_group *to = weft_mpi_group(call, group2);
    (void)(WEFT_MPI_NATURAL(call, MPI_ERR_ARG, n) && WEFT_MPI_ARRAY(call, ranks1, n) &&
           WEFT_MPI_ARRAY(call, ranks2, n));
    int *index = to->members ? weft_mpi_group_index(call, to) : NULL;
    for (int i = 0; i < n && !call->error; i++) {
        if (ranks1[i] == MPI_PROC_NULL) {
            ranks2[i] = MPI_PROC_NULL;
        } else if (check_rank(call, from, ranks1[i])) {
            int member = weft_mpi_group_member(from, ranks1[i]);
            ranks2[i] = index ? index[member] : member < to->size ? member : MPI_UNDEFINED;
        }
    }
    weft_free(call->mpi->system, index);
    return weft_mpi_leave(call);
}

WEFT_MPI_DEFINE(Group_compare, MPI_Group group1, MPI_Group group2, int *result)
{
    WEFT_MPI_CALL();
    int order =
        weft_mpi_group_compare(call, weft_mpi_group(call, group1), weft_mpi_group(call, group2));
    WEFT_MPI_RESULT(call, result, order);
    return weft_mpi_leave(call);
}

WEFT_MPI_DEFINE(Group_union, MPI_Group group1, MPI_Group group2, MPI_Group *newgroup)
{
    WEFT_MPI_CALL();
    const struct weft_mpi_group *first = weft_mpi_group(call, group1);
    const struct weft_mpi_group *second = weft_mpi_group(call, group2);
    struct weft_mpi_group *made = weft_mpi_group_begin(call, first->size + second->size);
    weft_mpi_group_add_all(call, made, first);
    filter(call, made, second, first, false);
    return return_group(call, made, newgroup);
}

static int filtered(struct weft_mpi_call *call, MPI_Group group1, MPI_Group group2, bool inside,
                    MPI_Group *newgroup)
{
    const struct weft_mpi_group *first = weft_mpi_group(call, group1);
    struct weft_mpi_group *made = weft_mpi_group_begin(call, first->size);
    filter(call, made, first, weft_mpi_group(call, group2), inside);
    return return_group(call, made, newgroup);
}

WEFT_MPI_DEFINE(Group_intersection, MPI_Group group1, MPI_Group group2, MPI_Group *newgroup)
{
    WEFT_MPI_CALL();
    return filtered(call, group1, group2, true, newgroup);
}

WEFT_MPI_DEFINE(Group_difference, MPI_Group group1, MPI_Group group2, MPI_Group *newgroup)
{
    WEFT_MPI_CALL();
    return filtered(call, group1, group2, false, newgroup);
}

/* The ranks that the program lists, singly or as ranges. */
struct picking {
    const struct weft_mpi_group *from;
    struct weft_mpi_group *picked;
    bool *taken;
};

static void pick(struct weft_mpi_call *call, struct picking *picking, int rank)
{
    if (check_rank(call, picking->from, rank)) {
        WEFT_MPI_REQUIRE(call, !picking->taken[rank], MPI_ERR_RANK, "rank %d is listed twice",
                         rank);
        picking->taken[rank] = true;
        weft_mpi_group_add(call, picking->picked, weft_mpi_group_member(picking->from, rank));
    }
}

static void pick_range(struct weft_mpi_call *call, struct picking *picking, const int range[3])
{
    long long distance = (long long)range[1] - range[0];
    int stride = range[2];
    WEFT_MPI_REQUIRE(call, stride != 0 && distance * stride >= 0, MPI_ERR_ARG,
                     "a stride of %d does not lead from %d to %d", stride, range[0], range[1]);
    for (long long step = 0; !call->error && step <= distance / stride; step++) {
        pick(call, picking, (int)(range[0] + step * stride));
    }
}

/* `list` holds `n` items of `width` integers: 1 for ranks, 3 for ranges. */
static int subgroup(struct weft_mpi_call *call, MPI_Group group, int n, const int *list, int width,
                    bool including, MPI_Group *newgroup)
{
    struct picking picking = {.from = weft_mpi_group(call, group)};
    int size = picking.from->size;
    (void)(WEFT_MPI_NATURAL(call, MPI_ERR_ARG, n) && WEFT_MPI_ARRAY(call, list, n));
    picking.picked = weft_mpi_group_begin(call, width == 1 ? WEFT_MIN(n, size) : size);
    picking.taken = weft_mpi_calloc(call, (size_t)size, sizeof *picking.taken);
    for (int i = 0; i < n && !call->error; i++) {
        if (width == 1) {
            pick(call, &picking, list[i]);
        } else {
            pick_range(call, &picking, list + i * width);
        }
    }
    weft_free(call->mpi->system, picking.taken);
    if (including) {
        return return_group(call, picking.picked, newgroup);
    }
    struct weft_mpi_group *rest = weft_mpi_group_begin(call, size);
    filter(call, rest, picking.from, picking.picked, false);
    weft_mpi_release(call->mpi, picking.picked);
    return return_group(call, rest, newgroup);
}

WEFT_MPI_DEFINE(Group_incl, MPI_Group group, int n, const int *ranks, MPI_Group *newgroup)
{
    WEFT_MPI_CALL();
    return subgroup(call, group, n, ranks, 1, true, newgroup);
}

WEFT_MPI_DEFINE(Group_excl, MPI_Group group, int n, const int *ranks, MPI_Group *newgroup)
{
    WEFT_MPI_CALL();
    return subgroup(call, group, n, ranks, 1, false, newgroup);
}

WEFT_MPI_DEFINE(Group_range_incl, MPI_Group group, int n, int ranges[][3], MPI_Group *newgroup)
{
    WEFT_MPI_CALL();
    return subgroup(call, group, n, (const int *)ranges, 3, true, newgroup);
}

WEFT_MPI_DEFINE(Group_range_excl, MPI_Group group, int n, int ranges[][3], MPI_Group *newgroup)
{
    WEFT_MPI_CALL();
    return subgroup(call, group, n, (const int *)ranges, 3, false, newgroup);
}

WEFT_MPI_DEFINE(Group_free, MPI_Group *group)
{
    WEFT_MPI_CALL();
    if (WEFT_MPI_POINTER(call, group)) {
        weft_mpi_drop(call->mpi, weft_mpi_group(call, *group));
        WEFT_MPI_RESULT(call, group, MPI_GROUP_NULL);
    }
    return weft_mpi_leave(call);
}
