#include "core/mpi/algorithms.h"

#include <string.h>

#include "core/base/bytes.h"

/* A ring takes N steps, which pays only when each moves this much. */
enum { RING_PART_BYTES = 16 << 10 };

/*
 * A binomial tree, in places that count from its root. The subtree of a place holds those from
 * there up to `end`, and its children are at each power of two below `span` from it.
 */
struct tree {
    const struct weft_mpi_team *team;
    int root;
    int place;
    int span;
    int end;
};

static struct tree tree_of(const struct weft_mpi_team *team, int root)
{
    int place = (team->rank - root + team->size) % team->size;
    int span = 1;
    while (span < team->size && !(place & span)) {
        span *= 2;
    }
    return (struct tree){team, root, place, span, WEFT_MIN(place + span, team->size)};
}

static int seat_at(const struct tree *tree, int place)
{
    return weft_mpi_seat(tree->team, (place + tree->root) % tree->team->size);
}

static int parent_seat(const struct tree *tree)
{
    return seat_at(tree, tree->place - tree->span);
}

/* The seat of the rank that is `steps` further round the team, where -size <= steps. */
static int seat_after(const struct weft_mpi_team *team, int steps)
{
    return weft_mpi_seat(team, (team->rank + steps + team->size) % team->size);
}

/* Buffers of no length may be NULL. */
static char *at_offset(const char *buffer, size_t offset)
{
    return (char *)((uintptr_t)buffer + offset);
}

/* `subtree` starts with this rank's part, and gains those of its descendants. */
static void gather_up(struct weft_mpi_schedule *schedule, const struct tree *tree, char *subtree,
                      struct weft_mpi_parts parts)
{
    for (int step = 1; tree->place + step < tree->end; step *= 2) {
        int child = tree->place + step;
        weft_mpi_plan_receive(schedule, seat_at(tree, child),
                              at_offset(subtree, weft_mpi_part_bytes(parts, tree->place, child)),
                              weft_mpi_part_bytes(parts, child, WEFT_MIN(child + step, tree->end)));
    }
    weft_mpi_plan_wait(schedule);
    if (tree->place > 0) {
        weft_mpi_plan_send(schedule, parent_seat(tree), subtree,
                           weft_mpi_part_bytes(parts, tree->place, tree->end));
    }
}

/* The reverse. Only the root has anything in `subtree` to begin with. */
static void scatter_down(struct weft_mpi_schedule *schedule, const struct tree *tree, char *subtree,
                         struct weft_mpi_parts parts)
{
    if (tree->place > 0) {
        weft_mpi_plan_receive(schedule, parent_seat(tree), subtree,
                              weft_mpi_part_bytes(parts, tree->place, tree->end));
    }
    weft_mpi_plan_wait(schedule);
    for (int step = tree->span / 2; step > 0; step /= 2) {
        int child = tree->place + step;
        if (child < tree->end) {
            weft_mpi_plan_send(
                schedule, seat_at(tree, child),
                at_offset(subtree, weft_mpi_part_bytes(parts, tree->place, child)),
                weft_mpi_part_bytes(parts, child, WEFT_MIN(child + step, tree->end)));
        }
    }
}

void weft_mpi_plan_broadcast(WEFT_MPI_PLAN, int root, char *data, size_t bytes)
{
    struct tree tree = tree_of(team, root);
    if (tree.place > 0) {
        weft_mpi_plan_receive(schedule, parent_seat(&tree), data, bytes);
    }
    weft_mpi_plan_wait(schedule);
    for (int step = tree.span / 2; step > 0; step /= 2) {
        if (tree.place + step < tree.end) {
            weft_mpi_plan_send(schedule, seat_at(&tree, tree.place + step), data, bytes);
        }
    }
}

void weft_mpi_plan_barrier(WEFT_MPI_PLAN)
{
    struct tree tree = tree_of(team, 0);
    gather_up(schedule, &tree, NULL, (struct weft_mpi_parts){0});
    weft_mpi_plan_broadcast(schedule, team, 0, NULL, 0);
}

static char *subtree_room(struct weft_mpi_schedule *schedule, const struct tree *tree,
                          struct weft_mpi_parts parts)
{
    return weft_mpi_plan_room(schedule, weft_mpi_part_bytes(parts, tree->place, tree->end));
}

void weft_mpi_plan_gather(WEFT_MPI_PLAN, int root, const char *mine, char *all, size_t each)
{
    struct tree tree = tree_of(team, root);
    struct weft_mpi_parts parts = {.each = each};
    char *subtree = subtree_room(schedule, &tree, parts);
    if (tree.place > 0) {
        weft_mpi_plan_copy(schedule, subtree, mine, each);
    }
    gather_up(schedule, &tree, subtree, parts);
    if (tree.place == 0) {
        size_t before = each * (size_t)root;
        size_t after = each * (size_t)(team->size - root - 1);
        weft_mpi_plan_copy(schedule, at_offset(all, before + each), at_offset(subtree, each),
                           after);
        weft_mpi_plan_copy(schedule, all, at_offset(subtree, each + after), before);
    }
}

void weft_mpi_plan_scatter(WEFT_MPI_PLAN, int root, const char *all, char *mine, size_t each)
{
    struct tree tree = tree_of(team, root);
    struct weft_mpi_parts parts = {.each = each};
    char *subtree = subtree_room(schedule, &tree, parts);
    if (tree.place == 0) {
        size_t before = each * (size_t)root;
        size_t rest = each * (size_t)(team->size - root);
        weft_mpi_plan_copy(schedule, subtree, at_offset(all, before), rest);
        weft_mpi_plan_copy(schedule, at_offset(subtree, rest), all, before);
    }
    scatter_down(schedule, &tree, subtree, parts);
    if (tree.place > 0) {
        weft_mpi_plan_copy(schedule, mine, subtree, each);
    }
}

void weft_mpi_plan_deal(WEFT_MPI_PLAN, const char *all, char *mine, struct weft_mpi_parts parts)
{
    struct tree tree = tree_of(team, 0);
    char *subtree = tree.place == 0 ? (char *)all : subtree_room(schedule, &tree, parts);
    scatter_down(schedule, &tree, subtree, parts);
    weft_mpi_plan_copy(schedule, mine, subtree,
                       weft_mpi_part_bytes(parts, team->rank, team->rank + 1));
}

static bool ring_pays(const struct weft_mpi_team *team, size_t bytes)
{
    return team->size > 1 && bytes / (size_t)team->size >= RING_PART_BYTES;
}

/* The part of the rank that is `steps` before this one. */
static struct weft_span part_before(const struct weft_mpi_team *team, const char *all,
                                    struct weft_mpi_parts parts, int steps)
{
    int rank = (team->rank - steps + team->size) % team->size;
    return (struct weft_span){at_offset(all, weft_mpi_part_offset(parts, rank)),
                              weft_mpi_part_bytes(parts, rank, rank + 1)};
}

static void ring_allgather(WEFT_MPI_PLAN, char *all, struct weft_mpi_parts parts)
{
    for (int step = 0; step < team->size - 1; step++) {
        struct weft_span in = part_before(team, all, parts, step + 1);
        struct weft_span out = part_before(team, all, parts, step);
        weft_mpi_plan_wait(schedule);
        weft_mpi_plan_receive(schedule, seat_after(team, -1), (char *)in.data, in.length);
        weft_mpi_plan_send(schedule, seat_after(team, 1), out.data, out.length);
    }
}

/* Returns where this rank's part of the result is. The operation must be commutative. */
static const char *ring_reduce(WEFT_MPI_PLAN, const char *in, struct weft_mpi_parts parts)
{
    size_t longest = 0;
    for (int rank = 0; rank < team->size; rank++) {
        longest = WEFT_MAX(longest, weft_mpi_part_bytes(parts, rank, rank + 1));
    }
    char *rooms[] = {weft_mpi_plan_room(schedule, longest), weft_mpi_plan_room(schedule, longest)};
    struct weft_span out = part_before(team, in, parts, 1);
    for (int step = 2; step <= team->size; step++) {
        struct weft_span own = part_before(team, in, parts, step);
        char *sum = rooms[step % 2];
        weft_mpi_plan_receive(schedule, seat_after(team, -1), sum, own.length);
        weft_mpi_plan_send(schedule, seat_after(team, 1), out.data, out.length);
        weft_mpi_plan_combine(schedule, own.data, sum, own.length);
        out = (struct weft_span){sum, own.length};
    }
    return out.data;
}

void weft_mpi_plan_allgather(WEFT_MPI_PLAN, char *all, struct weft_mpi_parts parts)
{
    size_t bytes = weft_mpi_part_offset(parts, team->size);
    if (ring_pays(team, bytes)) {
        ring_allgather(schedule, team, all, parts);
        return;
    }
    struct tree tree = tree_of(team, 0);
    gather_up(schedule, &tree, at_offset(all, weft_mpi_part_offset(parts, team->rank)), parts);
    weft_mpi_plan_wait(schedule);
    weft_mpi_plan_broadcast(schedule, team, 0, all, bytes);
}

/* Bruck's algorithm: a part that must go d ranks further moves once for each bit of d. */
void weft_mpi_plan_alltoall(WEFT_MPI_PLAN, const char *in, char *out, size_t each)
{
    size_t total = each * (size_t)team->size;
    size_t before = each * (size_t)team->rank;
    char *parts = weft_mpi_plan_room(schedule, 2 * total);
    if (!parts) {
        return;
    }
    memcpy(parts, in + before, total - before);
    memcpy(parts + total - before, in, before);
    for (int bit = 1; bit < team->size; bit *= 2) {
        size_t run = each * (size_t)bit;
        size_t bytes = total / (2 * run) * run + WEFT_MAX(total % (2 * run), run) - run;
        char *leaving = parts + total;
        char *arriving = leaving + bytes;
        ptrdiff_t near = (ptrdiff_t)run;
        weft_mpi_plan_copy_runs(schedule, leaving, parts + run, bytes,
                                (struct weft_mpi_strides){run, near, 2 * near});
        weft_mpi_plan_receive(schedule, seat_after(team, -bit), arriving, bytes);
        weft_mpi_plan_send(schedule, seat_after(team, bit), leaving, bytes);
        weft_mpi_plan_copy_runs(schedule, parts + run, arriving, bytes,
                                (struct weft_mpi_strides){run, 2 * near, near});
    }
    struct weft_mpi_strides backwards = {each, -(ptrdiff_t)each, (ptrdiff_t)each};
    weft_mpi_plan_copy_runs(schedule, out + before, parts, before + each, backwards);
    weft_mpi_plan_copy_runs(schedule, out + total - each, parts + before + each,
                            total - before - each, backwards);
}

static const char *reduce_up(struct weft_mpi_schedule *schedule, const struct tree *tree,
                             const char *in, size_t bytes)
{
    char *rooms[2] = {NULL, NULL};
    for (int step = 1, turn = 0; tree->place + step < tree->end; step *= 2, turn = !turn) {
        rooms[turn] = rooms[turn] ? rooms[turn] : weft_mpi_plan_room(schedule, bytes);
        weft_mpi_plan_receive(schedule, seat_at(tree, tree->place + step), rooms[turn], bytes);
        weft_mpi_plan_combine(schedule, in, rooms[turn], bytes);
        in = rooms[turn];
    }
    if (tree->place > 0) {
        weft_mpi_plan_send(schedule, parent_seat(tree), in, bytes);
    }
    return in;
}

const char *weft_mpi_plan_reduce(WEFT_MPI_PLAN, int root, const char *in, size_t bytes)
{
    /* Only a tree that starts at rank 0 keeps the ranks in order. */
    struct tree tree = tree_of(team, schedule->op->commutative ? root : 0);
    const char *result = reduce_up(schedule, &tree, in, bytes);
    if (tree.root != root && tree.place == 0) {
        weft_mpi_plan_send(schedule, weft_mpi_seat(team, root), result, bytes);
    } else if (tree.root != root && team->rank == root) {
        char *arrived = weft_mpi_plan_room(schedule, bytes);
        weft_mpi_plan_receive(schedule, weft_mpi_seat(team, 0), arrived, bytes);
        result = arrived;
    }
    return result;
}

static void ring_allreduce(WEFT_MPI_PLAN, const char *in, char *out, size_t bytes)
{
    size_t *offsets = weft_mpi_plan_room(schedule, (size_t)(team->size + 1) * sizeof *offsets);
    if (!offsets) {
        return;
    }
    size_t element = schedule->type->size;
    for (int rank = 0; rank <= team->size; rank++) {
        offsets[rank] = bytes / element * (size_t)rank / (size_t)team->size * element;
    }
    struct weft_mpi_parts parts = {.offsets = offsets};
    struct weft_span mine = part_before(team, out, parts, 0);
    weft_mpi_plan_copy(schedule, (char *)mine.data, ring_reduce(schedule, team, in, parts),
                       mine.length);
    ring_allgather(schedule, team, out, parts);
}

void weft_mpi_plan_allreduce(WEFT_MPI_PLAN, const char *in, char *out, size_t bytes)
{
    if (schedule->op->commutative && ring_pays(team, bytes)) {
        ring_allreduce(schedule, team, in, out, bytes);
        return;
    }
    const char *result = weft_mpi_plan_reduce(schedule, team, 0, in, bytes);
    if (team->rank == 0) {
        weft_mpi_plan_copy(schedule, out, result, bytes);
    } else if (result == out) {
        weft_mpi_plan_wait(schedule);
    }
    weft_mpi_plan_broadcast(schedule, team, 0, out, bytes);
}

void weft_mpi_plan_reduce_scatter(WEFT_MPI_PLAN, const char *in, char *out,
                                  struct weft_mpi_parts parts)
{
    size_t bytes = weft_mpi_part_offset(parts, team->size);
    if (schedule->op->commutative && ring_pays(team, bytes)) {
        weft_mpi_plan_copy(schedule, out, ring_reduce(schedule, team, in, parts),
                           weft_mpi_part_bytes(parts, team->rank, team->rank + 1));
    } else {
        weft_mpi_plan_deal(schedule, team, weft_mpi_plan_reduce(schedule, team, 0, in, bytes), out,
                           parts);
    }
}

/* After the step of distance d, `sum` covers this rank and the 2d - 1 before it. */
void weft_mpi_plan_scan(WEFT_MPI_PLAN, const char *in, char *out, size_t bytes, bool exclusive)
{
    char *sum = exclusive ? weft_mpi_plan_room(schedule, bytes) : out;
    char *earlier = weft_mpi_plan_room(schedule, bytes);
    weft_mpi_plan_copy(schedule, sum, in, bytes);
    for (int distance = 1; distance < team->size; distance *= 2) {
        if (team->rank + distance < team->size) {
            weft_mpi_plan_send(schedule, seat_after(team, distance), sum, bytes);
        }
        if (team->rank < distance) {
            continue;
        }
        weft_mpi_plan_receive(schedule, seat_after(team, -distance), earlier, bytes);
        weft_mpi_plan_combine(schedule, earlier, sum, bytes);
        if (exclusive && distance == 1) {
            weft_mpi_plan_copy(schedule, out, earlier, bytes);
        } else if (exclusive) {
            weft_mpi_plan_combine(schedule, earlier, out, bytes);
        }
    }
}
