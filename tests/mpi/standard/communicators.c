/* MPI-3.1 chapter 6: groups, communicators and inter-communicators. */
#include "check.h"

static int size_of(MPI_Comm comm)
{
    int count;
    MPI_Comm_size(comm, &count);
    return count;
}

static int rank_in(MPI_Comm comm)
{
    int place;
    MPI_Comm_rank(comm, &place);
    return place;
}

static int compared(MPI_Comm first, MPI_Comm second)
{
    int result;
    MPI_Comm_compare(first, second, &result);
    return result;
}

/* Whether the group is `count` ranks of the world, from `first` in steps. Frees it. */
static bool group_is(MPI_Group group, int count, int first, int step)
{
    MPI_Group world;
    int found;
    int place;
    int members[MAX_RANKS];
    int *places = integers(MAX_RANKS, 0, 1);
    MPI_Comm_group(WORLD, &world);
    MPI_Group_size(group, &found);
    MPI_Group_rank(group, &place);
    MPI_Group_translate_ranks(group, found, places, world, members);
    MPI_Group_free(&world);
    MPI_Group_free(&group);
    free(places);
    return found == count && counts_from(members, count, first, step) &&
           (place == MPI_UNDEFINED || members[place] == rank) && group == MPI_GROUP_NULL;
}

/* Checks the same of a communicator by using it, and frees it. */
static bool comm_is(MPI_Comm comm, int count, int first, int step)
{
    int members[MAX_RANKS];
    MPI_Group group;
    MPI_Allgather(&rank, 1, MPI_INT, members, 1, MPI_INT, comm);
    MPI_Comm_group(comm, &group);
    MPI_Comm_free(&comm);
    return group_is(group, count, first, step) && counts_from(members, count, first, step) &&
           comm == MPI_COMM_NULL;
}

static void groups(void)
{
    MPI_Group world;
    MPI_Group evens;
    MPI_Group reversed;
    MPI_Group made;
    int result;
    MPI_Comm_group(WORLD, &world);
    MPI_Group_range_incl(world, 1, (int[][3]){{0, size - 1, 2}}, &evens);
    MPI_Group_range_incl(world, 1, (int[][3]){{size - 1, 0, -1}}, &reversed);
    MPI_Group_compare(world, reversed, &result);
    CHECK(result == (size == 1 ? MPI_IDENT : MPI_SIMILAR));
    MPI_Group_compare(world, evens, &result);
    CHECK(result == (size == 1 ? MPI_IDENT : MPI_UNEQUAL));
    MPI_Group_difference(world, evens, &made);
    CHECK(group_is(made, size / 2, 1, 2));
    MPI_Group_range_excl(world, 1, (int[][3]){{0, size - 1, 2}}, &made);
    CHECK(group_is(made, size / 2, 1, 2));
    MPI_Group_intersection(reversed, evens, &made);
    CHECK(group_is(made, (size + 1) / 2, (size - 1) / 2 * 2, -2));
    MPI_Group_union(reversed, evens, &made);
    CHECK(group_is(made, size, size - 1, -1));
    MPI_Group_excl(world, 1, (int[]){0}, &made);
    CHECK(group_is(made, size - 1, 1, 1));
    MPI_Group_incl(reversed, 1, (int[]){0}, &made);
    CHECK(group_is(made, 1, size - 1, 1));
    MPI_Group_incl(world, 0, NULL, &made);
    CHECK(made == MPI_GROUP_EMPTY && group_is(made, 0, 0, 0));

    int translated[2];
    MPI_Group_translate_ranks(world, 2, (int[]){MPI_PROC_NULL, size - 1}, evens, translated);
    CHECK(translated[0] == MPI_PROC_NULL && translated[1] == (size % 2 ? size / 2 : MPI_UNDEFINED));
    MPI_Group_free(&world);
    MPI_Group_free(&evens);
    MPI_Group_free(&reversed);
}

static void duplicates_keep_messages_apart(void)
{
    MPI_Comm copies[3];
    MPI_Request requests[3];
    MPI_Comm_idup(WORLD, &copies[0], &requests[0]);
    MPI_Comm_dup(WORLD, &copies[1]);
    MPI_Comm_dup_with_info(copies[1], MPI_INFO_NULL, &copies[2]);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    CHECK(compared(WORLD, WORLD) == MPI_IDENT && compared(copies[0], copies[2]) == MPI_CONGRUENT);
    const int numbers[] = {0, 1, 2};
    for (int i = 0; i < 3; i++) {
        MPI_Isend(&numbers[i], 1, MPI_INT, next, 0, copies[i], &requests[i]);
    }
    for (int i = 2; i >= 0; i--) {
        int number;
        MPI_Recv(&number, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, copies[i], MPI_STATUS_IGNORE);
        CHECK(number == i);
        /* What is under way on a freed communicator still completes. */
        MPI_Comm_free(&copies[i]);
    }
    MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
    MPI_Comm_dup(MPI_COMM_SELF, &copies[0]);
    CHECK(comm_is(copies[0], 1, rank, 0));
}

static void splitting(void)
{
    MPI_Comm part;
    int same = (size + 1 - rank % 2) / 2;
    MPI_Comm_split(WORLD, rank % 2, -rank, &part);
    CHECK(comm_is(part, same, rank % 2 + 2 * (same - 1), -2));
    MPI_Comm_split(WORLD, rank == 0 ? MPI_UNDEFINED : 9, 0, &part);
    CHECK(rank == 0 ? part == MPI_COMM_NULL : comm_is(part, size - 1, 1, 1));
    MPI_Comm_split(WORLD, 0, -rank, &part);
    CHECK(compared(part, WORLD) == (size == 1 ? MPI_CONGRUENT : MPI_SIMILAR));
    MPI_Comm_disconnect(&part);

    char name[MPI_MAX_PROCESSOR_NAME] = "";
    char leader[MPI_MAX_PROCESSOR_NAME];
    int length;
    MPI_Get_processor_name(name, &length);
    memcpy(leader, name, sizeof name);
    MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &part);
    MPI_Bcast(leader, sizeof leader, MPI_CHAR, 0, part);
    CHECK(length > 0 && strcmp(name, leader) == 0);
    MPI_Comm_free(&part);
}

static void creating_from_groups(void)
{
    MPI_Group world;
    MPI_Group alike;
    MPI_Comm made;
    int same = (size + 1 - rank % 2) / 2;
    MPI_Comm_group(WORLD, &world);
    MPI_Group_range_incl(world, 1, (int[][3]){{rank % 2, size - 1, 2}}, &alike);
    MPI_Comm_create(WORLD, alike, &made);
    CHECK(comm_is(made, same, rank % 2, 2));
    MPI_Comm_create(WORLD, rank % 2 ? MPI_GROUP_EMPTY : alike, &made);
    CHECK(rank % 2 ? made == MPI_COMM_NULL : comm_is(made, same, 0, 2));
    if (rank % 2) {
        MPI_Comm_create_group(WORLD, alike, 4, &made);
        CHECK(comm_is(made, same, 1, 2));
    }
    MPI_Group_free(&alike);
    MPI_Group_free(&world);
}

/* The inter-communicator under test joins the ranks below `cut` to the rest. */
static MPI_Comm inter;
static int cut;
static bool low;
static int local_rank;
static int remote_size;
static int remote_first;

static int remote_sum(void)
{
    return remote_size * (2 * remote_first + remote_size - 1) / 2;
}

static void inter_messages(void)
{
    MPI_Request send;
    MPI_Isend(&rank, 1, MPI_INT, 0, 0, inter, &send);
    for (int i = 0; local_rank == 0 && i < remote_size; i++) {
        int sender;
        MPI_Status status;
        MPI_Recv(&sender, 1, MPI_INT, MPI_ANY_SOURCE, 0, inter, &status);
        CHECK(sender == remote_first + status.MPI_SOURCE);
    }
    MPI_Wait(&send, MPI_STATUS_IGNORE);
}

/* The last rank is the root. */
static void inter_rooted(void)
{
    int root = low ? remote_size - 1 : rank == size - 1 ? MPI_ROOT : MPI_PROC_NULL;
    int one = rank;
    int all[MAX_RANKS];
    MPI_Bcast(&one, 1, MPI_INT, root, inter);
    CHECK(one == (low ? size - 1 : rank));
    MPI_Gather(&rank, 1, MPI_INT, all, 1, MPI_INT, root, inter);
    CHECK(root != MPI_ROOT || counts_from(all, cut, 0, 1));
    MPI_Scatter(all, 1, MPI_INT, &one, 1, MPI_INT, root, inter);
    CHECK(one == rank);
    MPI_Reduce(&rank, &one, 1, MPI_INT, MPI_SUM, root, inter);
    CHECK(root != MPI_ROOT || one == remote_sum());
}

static void inter_rootless(void)
{
    int one;
    int all[MAX_RANKS];
    int local_size = size - remote_size;
    int *mine = integers(local_size * remote_size, rank, 0);
    MPI_Barrier(inter);
    MPI_Allreduce(&rank, &one, 1, MPI_INT, MPI_SUM, inter);
    CHECK(one == remote_sum());
    MPI_Allgather(&rank, 1, MPI_INT, all, 1, MPI_INT, inter);
    CHECK(counts_from(all, remote_size, remote_first, 1));
    memset(all, 0, sizeof all);
    MPI_Alltoall(mine, 1, MPI_INT, all, 1, MPI_INT, inter);
    CHECK(counts_from(all, remote_size, remote_first, 1));
    MPI_Reduce_scatter_block(mine, all, remote_size, MPI_INT, MPI_SUM, inter);
    CHECK(counts_from(all, remote_size, remote_sum(), 0));
    free(mine);
}

static void inter_constructors(void)
{
    MPI_Comm made;
    MPI_Group group;
    MPI_Group first;
    int count;
    MPI_Comm_dup(inter, &made);
    CHECK(compared(made, inter) == MPI_CONGRUENT && compared(made, WORLD) == MPI_UNEQUAL);
    MPI_Barrier(made);
    MPI_Comm_free(&made);
    MPI_Intercomm_merge(inter, !low, &made);
    CHECK(comm_is(made, size, 0, 1));
    MPI_Intercomm_merge(inter, low, &made);
    CHECK(rank_in(made) == (rank - cut + size) % size);
    MPI_Comm_free(&made);

    MPI_Comm_split(inter, local_rank, 0, &made);
    CHECK((made != MPI_COMM_NULL) == (local_rank < remote_size));
    if (made != MPI_COMM_NULL) {
        MPI_Allreduce(&rank, &count, 1, MPI_INT, MPI_SUM, made);
        CHECK(count == remote_first + local_rank);
        MPI_Comm_free(&made);
    }
    MPI_Comm_group(inter, &group);
    MPI_Group_incl(group, 1, (int[]){0}, &first);
    MPI_Comm_create(inter, first, &made);
    CHECK((made != MPI_COMM_NULL) == (local_rank == 0));
    if (made != MPI_COMM_NULL) {
        MPI_Comm_remote_size(made, &count);
        CHECK(count == 1 && size_of(made) == 1);
        MPI_Comm_free(&made);
    }
    MPI_Group_free(&group);
    MPI_Group_free(&first);
}

static void inter_communicators(void)
{
    for (cut = 1; cut < size; cut += 3) {
        MPI_Comm half;
        MPI_Group remote;
        int flag;
        low = rank < cut;
        remote_first = low ? cut : 0;
        MPI_Comm_split(WORLD, low, 0, &half);
        MPI_Intercomm_create(half, low ? 0 : size - cut - 1, WORLD, low ? size - 1 : 0, 8, &inter);
        MPI_Comm_free(&half);
        MPI_Comm_test_inter(inter, &flag);
        MPI_Comm_remote_size(inter, &remote_size);
        MPI_Comm_remote_group(inter, &remote);
        local_rank = rank_in(inter);
        CHECK(flag && group_is(remote, low ? size - cut : cut, remote_first, 1));
        CHECK(local_rank == (low ? rank : rank - cut) && size_of(inter) == size - remote_size);
        inter_messages();
        inter_rooted();
        inter_rootless();
        inter_constructors();
        MPI_Comm_free(&inter);
    }
}

TESTS(groups, duplicates_keep_messages_apart, splitting, creating_from_groups, inter_communicators)
