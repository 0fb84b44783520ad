/*
 * Wrong programs, for two ranks. A comment that starts with "fails:" or "note:" holds a pattern for
 * the report, which must also name the comment's line.
 */
#include "cases.h"

#include <dlfcn.h>

#define IGNORE MPI_STATUS_IGNORE

enum { LONG_COUNT = 100000 };

static int data[LONG_COUNT];
static int other[LONG_COUNT];
static MPI_Request requests[2];

CASE(before_init)
{
    MPI_Barrier(WORLD); /* fails: called before MPI_Init */
}

CASE(after_finalize)
{
    MPI_Finalize();
    MPI_Barrier(WORLD); /* fails: called after MPI_Finalize */
}

CASE(second_init)
{
    MPI_Init(NULL, NULL); /* fails: only once */
}

CASE(bad_rank)
{
    MPI_Send(data, 1, MPI_INT, rank - 1, 0, WORLD); /* fails: rank 0 .*rank -1.*MPI_ERR_RANK */
}

CASE(freed_communicator)
{
    MPI_Comm comm;
    MPI_Comm_dup(WORLD, &comm);
    MPI_Comm stale = comm;
    MPI_Comm_free(&comm);
    MPI_Comm_dup(WORLD, &comm);
    MPI_Barrier(stale); /* fails: was freed */
}

CASE(unsupported)
{
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    if (argument_count > 1) {
        ((int (*)(void))dlsym(RTLD_DEFAULT, arguments[1]))();
    }
    MPI_Win_fence(0, MPI_WIN_NULL); /* fails: MPI_Win_fence .*not supported */
}

CASE(wrong_type)
{
    MPI_Isend(data, 1, MPI_FLOAT, !rank, 0, WORLD, requests); /* fails: MPI_FLOAT.*MPI_INT */
    MPI_Recv(other, 1, MPI_INT, !rank, 0, WORLD, IGNORE);
}

CASE(wrong_struct)
{
    MPI_Isend(data, 1, MPI_FLOAT_INT, !rank, 0, WORLD, requests);
    MPI_Recv(other, 2, MPI_INT, !rank, 0, WORLD, IGNORE); /* fails: a mixture of types */
}

static MPI_Datatype pairs_of(int count, MPI_Datatype first, MPI_Datatype second)
{
    MPI_Datatype pair, pairs;
    MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 4}, (MPI_Datatype[]){first, second},
                           &pair);
    MPI_Type_contiguous(count, pair, &pairs);
    MPI_Type_commit(&pairs);
    return pairs;
}

CASE(swapped_fields)
{
    MPI_Datatype swapped = pairs_of(2, MPI_INT, MPI_FLOAT);
    MPI_Isend(data, 4, MPI_FLOAT_INT, !rank, 0, WORLD, requests);
    MPI_Recv(other, 2, swapped, !rank, 0, WORLD, IGNORE); /* fails: type mismatch */
}

CASE(truncated)
{
    MPI_Isend(data, 2, MPI_INT, !rank, 0, WORLD, requests);
    MPI_Recv(other, 1, MPI_INT, !rank, 0, WORLD, IGNORE); /* fails: 8 bytes.*only 4 */
}

CASE(different_collectives)
{
    if (rank == 0) {
        MPI_Barrier(WORLD);
    }
    MPI_Bcast(data, 1, MPI_INT, 0, WORLD); /* fails: collective mismatch */
}

CASE(different_roots)
{
    MPI_Bcast(data, 1, MPI_INT, rank, WORLD); /* fails: with root ., but */
}

CASE(different_operations)
{
    MPI_Op op = rank ? MPI_MAX : MPI_SUM;
    MPI_Allreduce(data, other, 1, MPI_INT, op, WORLD); /* fails: MPI_MAX */
}

CASE(different_counts)
{
    MPI_Bcast(data, rank + 1, MPI_INT, 0, WORLD); /* fails: with . bytes, but */
}

CASE(different_types)
{
    MPI_Bcast(data, 1, rank ? MPI_INT : MPI_FLOAT, 0, WORLD); /* fails: MPI_FLOAT */
}

CASE(different_varying_counts)
{
    const int at[] = {0, 4};
    const int n[] = {1, 2};
    MPI_Gatherv(data, 1, MPI_INT, other, n, at, MPI_INT, 0, WORLD); /* fails: expects 8 */
}

CASE(different_grids)
{
    MPI_Comm grid;
    MPI_Cart_create(WORLD, 1, &size, &rank, 0, &grid); /* fails: other arguments */
}

CASE(collective_of_one)
{
    MPI_Comm comm;
    MPI_Comm_dup(WORLD, &comm);
    if (rank == 0) {
        MPI_Bcast(data, 0, MPI_INT, 0, comm); /* fails: never made this call */
    }
}

CASE(aliased_buffers)
{
    MPI_Allreduce(data, data, 1, MPI_INT, MPI_SUM, WORLD); /* fails: overlap */
}

CASE(gathered_blocks_overlap)
{
    int all[4];
    int counts[] = {2, 2};
    int places[] = {1, 0};
    MPI_Gatherv(data, 2, MPI_INT, all, counts, places, MPI_INT, 0, WORLD); /* fails: 1 and 0 over */
}

CASE(exchanged_blocks_overlap)
{
    int all[2];
    int ones[] = {1, 1};
    int zeros[] = {0, 0};
    MPI_Allgatherv(data, 1, MPI_INT, all, ones, zeros, MPI_INT, WORLD); /* fails: 0 and 1 overlap */
}

CASE(send_buffer_changed)
{
    MPI_Isend(data, LONG_COUNT, MPI_INT, !rank, 0, WORLD, requests); /* fails: was changed */
    MPI_Recv(other, LONG_COUNT, MPI_INT, !rank, 0, WORLD, IGNORE);
    data[LONG_COUNT / 5]++;
    MPI_Wait(requests, IGNORE);
}

CASE(receive_buffer_changed)
{
    MPI_Irecv(data, 4, MPI_INT, !rank, 0, WORLD, requests); /* fails: was changed */
    data[1]++;
    MPI_Send(other, 4, MPI_INT, !rank, 0, WORLD);
    MPI_Wait(requests, IGNORE);
}

CASE(collective_buffer_changed)
{
    MPI_Iallreduce(data, other, 1, MPI_INT, MPI_SUM, WORLD, requests); /* fails: was changed */
    data[0]++;
    MPI_Wait(requests, IGNORE);
}

CASE(collective_result_changed)
{
    MPI_Iallreduce(data, other, 1, MPI_INT, MPI_SUM, WORLD, requests); /* fails: was changed */
    other[0]++;
    MPI_Wait(requests, IGNORE);
}

CASE(scattered_buffer_changed)
{
    MPI_Iscatter(data, 1, MPI_INT, other, 1, MPI_INT, 0, WORLD, requests); /* fails: was changed */
    data[0]++;
    MPI_Wait(requests, IGNORE);
}

CASE(varying_block_changed)
{
    const int n[] = {1, 1};
    const int at[] = {0, 4};
    MPI_Datatype type = MPI_INT;
    MPI_Ialltoallv(data, n, at, type, other, n, at, type, WORLD, requests); /* fails: was changed */
    data[at[!rank]]++;
    MPI_Wait(requests, IGNORE);
}

CASE(overlapping_receives)
{
    MPI_Irecv(data, 4, MPI_INT, !rank, 0, WORLD, &requests[0]);
    MPI_Irecv(data + 3, 4, MPI_INT, !rank, 1, WORLD, &requests[1]); /* fails: overlaps */
}

CASE(receive_into_send_buffer)
{
    MPI_Isend(data, 4, MPI_INT, !rank, 0, WORLD, requests);
    MPI_Recv(data, 4, MPI_INT, !rank, 0, WORLD, IGNORE); /* fails: overlaps .*MPI_Isend */
}

CASE(one_buffer_for_different_messages)
{
    for (int i = 0; i < 2; i++) {
        MPI_Irecv(data, 1, MPI_INT, !rank, 0, WORLD, &requests[i]); /* fails: messages differ */
    }
    for (int i = 0; i < 2; i++) {
        MPI_Send(&i, 1, MPI_INT, !rank, 0, WORLD);
    }
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

CASE(one_buffer_for_equal_messages)
{
    for (int i = 0; i < 2; i++) {
        MPI_Irecv(data, 1, MPI_INT, !rank, 0, WORLD, &requests[i]); /* note: MPI forbids */
    }
    for (int i = 0; i < 2; i++) {
        MPI_Send(&rank, 1, MPI_INT, !rank, 0, WORLD);
    }
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

CASE(early_ready_send)
{
    MPI_Irsend(data, 1, MPI_INT, !rank, 0, WORLD, requests); /* fails: no receive posted */
    MPI_Barrier(WORLD);
    MPI_Recv(other, 1, MPI_INT, !rank, 0, WORLD, IGNORE);
}

CASE(no_room_to_buffer)
{
    MPI_Bsend(data, 1, MPI_INT, !rank, 0, WORLD); /* fails: MPI_Buffer_attach */
}

CASE(request_left)
{
    MPI_Irecv(data, 1, MPI_INT, !rank, 0, WORLD, requests); /* fails: never completed */
}

CASE(freed_receive_left)
{
    MPI_Irecv(data, 1, MPI_INT, !rank, 0, WORLD, requests); /* fails: never received */
    MPI_Request_free(requests);
}

CASE(message_left)
{
    MPI_Send(data, 1, MPI_INT, !rank, 7, WORLD); /* fails: never received.* tag 7 */
}

CASE(started_twice)
{
    MPI_Recv_init(data, 1, MPI_INT, !rank, 0, WORLD, requests);
    MPI_Start(requests);
    MPI_Start(requests); /* fails: still active */
}

CASE(listed_twice)
{
    MPI_Irecv(data, 1, MPI_INT, !rank, 0, WORLD, requests);
    requests[1] = requests[0];
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE); /* fails: twice */
}

CASE(both_receive)
{
    MPI_Recv(data, 1, MPI_INT, !rank, 7, WORLD, IGNORE); /* fails: rank 0 -> rank 1 -> rank 0 */
}

CASE(wait_against_collective)
{
    if (rank == 0) {
        MPI_Issend(data, 1, MPI_INT, 1, 3, WORLD, requests); /* fails: send to rank 1, tag 3 */
        MPI_Wait(requests, IGNORE);
    }
    MPI_Barrier(WORLD);
}

CASE(polls_for_ever)
{
    for (int found = rank; !found;) {
        MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &found, IGNORE); /* fails: any rank */
    }
}

CASE(waits_for_many)
{
    MPI_Comm comm;
    MPI_Request many[7] = {MPI_REQUEST_NULL};
    MPI_Comm_dup(WORLD, &comm);
    MPI_Comm_set_name(comm, "rows  ");
    for (int i = 1; i < 7; i++) {
        MPI_Irecv(data + i, 1, MPI_INT, !rank, i, comm, &many[i]);
    }
    MPI_Waitall(7, many, MPI_STATUSES_IGNORE); /* fails: tag 4, on rows\n.*2 more requests */
}

CASE(waits_for_itself)
{
    MPI_Ssend(data, 1, MPI_INT, 0, 0, MPI_COMM_SELF); /* fails: other than MPI_COMM_WORLD */
}

CASE(truncated_among_several)
{
    MPI_Irecv(data, 1, MPI_INT, !rank, 0, WORLD, &requests[0]);
    MPI_Isend(other, 2, MPI_INT, !rank, 0, WORLD, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE); /* fails: MPI_ERR_TRUNCATE */
}

CASE(truncated_after_being_freed)
{
    MPI_Irecv(data, 1, MPI_INT, !rank, 0, WORLD, requests); /* fails: room for only 4 */
    MPI_Request_free(requests);
    MPI_Send(other, 2, MPI_INT, !rank, 0, WORLD);
}

CASE(data_where_none_is_expected)
{
    const int none[] = {0, 0};
    MPI_Gatherv(data, rank, MPI_INT, other, none, none, MPI_INT, 0, WORLD);
    MPI_Barrier(WORLD);
    MPI_Finalize(); /* fails: expected none */
}

CASE(one_buffer_with_gaps_for_equal_messages)
{
    MPI_Datatype type;
    MPI_Type_vector(2, 1, 2, MPI_INT, &type);
    MPI_Type_commit(&type);
    for (int i = 0; i < 2; i++) {
        MPI_Irecv(data, 1, type, !rank, 0, WORLD, &requests[i]); /* note: MPI forbids */
    }
    for (int i = 0; i < 2; i++) {
        MPI_Send(other, 2, MPI_INT, !rank, 0, WORLD);
    }
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

CASE(buffer_of_a_short_message_changed)
{
    MPI_Irecv(data, 100, MPI_INT, !rank, 0, WORLD, requests); /* fails: was changed */
    data[3]++;
    MPI_Send(other, 4, MPI_INT, !rank, 0, WORLD);
    MPI_Wait(requests, IGNORE);
}
