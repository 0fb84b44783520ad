/* MPI-3.1 chapter 3, and generalized requests. */
#include "check.h"

typedef int blocking_send(const void *, int, MPI_Datatype, int, int, MPI_Comm);
typedef int request_send(const void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *);

static int count_of(const MPI_Status *status, MPI_Datatype type)
{
    int count;
    MPI_Get_count(status, type, &count);
    return count;
}

static bool is_empty(const MPI_Status *status)
{
    return status->MPI_SOURCE == MPI_ANY_SOURCE && status->MPI_TAG == MPI_ANY_TAG &&
           count_of(status, MPI_INT) == 0;
}

static void send_in_form(int mode, int form, const int *out, int count)
{
    blocking_send *const blocking[] = {MPI_Send, MPI_Ssend, MPI_Rsend, MPI_Bsend};
    request_send *const immediate[] = {MPI_Isend, MPI_Issend, MPI_Irsend, MPI_Ibsend};
    request_send *const persistent[] = {MPI_Send_init, MPI_Ssend_init, MPI_Rsend_init,
                                        MPI_Bsend_init};
    MPI_Request request = MPI_REQUEST_NULL;
    if (form == 0) {
        blocking[mode](out, count, MPI_INT, next, mode, WORLD);
    } else if (form == 1) {
        immediate[mode](out, count, MPI_INT, next, mode, WORLD, &request);
    } else {
        persistent[mode](out, count, MPI_INT, next, mode, WORLD, &request);
        MPI_Start(&request);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK((request != MPI_REQUEST_NULL) == (form == 2));
    if (form == 2) {
        MPI_Request_free(&request);
    }
}

static void every_mode_form_and_size(void)
{
    const int counts[] = {0, 1, 100, LONG_COUNT};
    int room = LONG_COUNT * (int)sizeof(int) + MPI_BSEND_OVERHEAD;
    void *space = malloc((size_t)room);
    for (int c = 0; c < COUNT_OF(counts); c++) {
        for (int variant = 0; variant < 12; variant++) {
            int *out = integers(counts[c], rank, 3);
            int *in = integers(counts[c] + 1, -1, 0);
            MPI_Request receive;
            MPI_Status status;
            MPI_Buffer_attach(space, room);
            MPI_Irecv(in, counts[c] + 1, MPI_INT, previous, MPI_ANY_TAG, WORLD, &receive);
            MPI_Barrier(WORLD);
            send_in_form(variant % 4, variant / 4, out, counts[c]);
            MPI_Wait(&receive, &status);
            CHECK(status.MPI_SOURCE == previous && status.MPI_TAG == variant % 4);
            CHECK(count_of(&status, MPI_INT) == counts[c]);
            CHECK(counts_from(in, counts[c], previous, 3) && in[counts[c]] == -1);
            void *returned;
            int returned_room;
            MPI_Buffer_detach(&returned, &returned_room);
            CHECK(returned == space && returned_room == room);
            free(out);
            free(in);
        }
    }
    free(space);
}

static void messages_do_not_overtake(void)
{
    enum { MESSAGES = 60 };
    MPI_Request sends[MESSAGES];
    int *out = integers(LONG_COUNT + MESSAGES, 0, 1);
    int *in = integers(LONG_COUNT, 0, 0);
    for (int i = 0; i < MESSAGES; i++) {
        MPI_Isend(out + i, i % 20 ? 1 : LONG_COUNT, MPI_INT, next, i % 3, WORLD, &sends[i]);
    }
    for (int i = 0; i < MESSAGES; i++) {
        MPI_Recv(in, LONG_COUNT, MPI_INT, i % 2 ? previous : MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD,
                 MPI_STATUS_IGNORE);
        CHECK(in[0] == i);
    }
    MPI_Waitall(MESSAGES, sends, MPI_STATUSES_IGNORE);
    free(out);
    free(in);
}

static void wildcards_name_the_sender(void)
{
    MPI_Request send;
    MPI_Isend(&rank, 1, MPI_INT, 0, 100 + rank, WORLD, &send);
    unsigned seen = 0;
    for (int i = 0; rank == 0 && i < size; i++) {
        int value;
        MPI_Status status;
        MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
        CHECK(status.MPI_SOURCE == value && status.MPI_TAG == 100 + value && !(seen >> value & 1));
        seen |= 1U << value;
    }
    MPI_Wait(&send, MPI_STATUS_IGNORE);
}

static void the_null_process(void)
{
    int value = 5;
    int flag = 0;
    MPI_Status status;
    MPI_Request request;
    MPI_Message message;
    MPI_Ssend(&value, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD);
    MPI_Recv(&value, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &status);
    CHECK(value == 5 && status.MPI_SOURCE == MPI_PROC_NULL && status.MPI_TAG == MPI_ANY_TAG);
    CHECK(count_of(&status, MPI_INT) == 0);
    MPI_Irecv(&value, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &request);
    MPI_Test(&request, &flag, &status);
    CHECK(flag && status.MPI_SOURCE == MPI_PROC_NULL);
    MPI_Iprobe(MPI_PROC_NULL, 0, WORLD, &flag, &status);
    CHECK(flag && status.MPI_SOURCE == MPI_PROC_NULL);
    MPI_Mprobe(MPI_PROC_NULL, 0, WORLD, &message, &status);
    CHECK(message == MPI_MESSAGE_NO_PROC);
    MPI_Mrecv(&value, 1, MPI_INT, &message, &status);
    CHECK(message == MPI_MESSAGE_NULL && status.MPI_SOURCE == MPI_PROC_NULL && value == 5);
}

static void probes(void)
{
    int *out = integers(LONG_COUNT, rank, 1);
    int *in = integers(LONG_COUNT, 0, 0);
    MPI_Request sends[4];
    for (int i = 0; i < 4; i++) {
        MPI_Isend(out, i % 2 ? LONG_COUNT : 3, MPI_INT, next, i, WORLD, &sends[i]);
    }
    MPI_Status status;
    int flag = 0;
    MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
    CHECK(status.MPI_SOURCE == previous && status.MPI_TAG == 0 && count_of(&status, MPI_INT) == 3);
    CHECK(count_of(&status, MPI_DOUBLE) == MPI_UNDEFINED);
    while (!flag) {
        MPI_Iprobe(previous, 1, WORLD, &flag, &status);
    }
    CHECK(count_of(&status, MPI_INT) == LONG_COUNT);
    MPI_Iprobe(previous, 9, WORLD, &flag, &status);
    CHECK(!flag);

    MPI_Message first;
    MPI_Message second;
    MPI_Mprobe(previous, MPI_ANY_TAG, WORLD, &first, &status);
    for (flag = 0; !flag;) {
        MPI_Improbe(previous, MPI_ANY_TAG, WORLD, &flag, &second, &status);
    }
    CHECK(status.MPI_TAG == 1);
    for (int tag = 2; tag < 4; tag++) {
        MPI_Recv(in, LONG_COUNT, MPI_INT, previous, MPI_ANY_TAG, WORLD, &status);
        CHECK(status.MPI_TAG == tag);
    }
    MPI_Request receive;
    memset(in, 0, LONG_COUNT * sizeof *in);
    MPI_Imrecv(in, LONG_COUNT, MPI_INT, &second, &receive);
    MPI_Wait(&receive, &status);
    CHECK(second == MPI_MESSAGE_NULL && counts_from(in, LONG_COUNT, previous, 1));
    MPI_Mrecv(in, 3, MPI_INT, &first, &status);
    CHECK(status.MPI_TAG == 0 && status.MPI_SOURCE == previous);
    MPI_Waitall(4, sends, MPI_STATUSES_IGNORE);
    free(out);
    free(in);
}

static void send_and_receive_together(void)
{
    int *data = integers(2 * LONG_COUNT, rank, 1);
    MPI_Status status;
    MPI_Sendrecv(data, LONG_COUNT, MPI_INT, next, 1, data + LONG_COUNT, LONG_COUNT, MPI_INT,
                 previous, 1, WORLD, &status);
    CHECK(counts_from(data + LONG_COUNT, LONG_COUNT, previous, 1));
    MPI_Sendrecv_replace(data, LONG_COUNT, MPI_INT, previous, 2, next, 2, WORLD, &status);
    CHECK(counts_from(data, LONG_COUNT, next, 1) && status.MPI_SOURCE == next);

    MPI_Datatype spaced = spaced_int();
    int few[] = {rank, -1, rank + 1, -2};
    MPI_Sendrecv_replace(few, 2, spaced, next, 3, previous, 3, WORLD, MPI_STATUS_IGNORE);
    CHECK(few[0] == previous && few[1] == -1 && few[2] == previous + 1 && few[3] == -2);
    MPI_Sendrecv_replace(few, 2, spaced, MPI_PROC_NULL, 3, MPI_PROC_NULL, 3, WORLD, &status);
    CHECK(few[0] == previous && status.MPI_SOURCE == MPI_PROC_NULL);
    MPI_Type_free(&spaced);
    free(data);
}

enum { BATCH = 12 };

/* Completes some of the requests in one of six ways, and returns how many. */
static int complete_some(int way, MPI_Request *requests, int *indices, MPI_Status *statuses)
{
    int count = 1;
    if (way == 0) {
        MPI_Waitany(BATCH, requests, indices, statuses);
    } else if (way == 1) {
        MPI_Testany(BATCH, requests, indices, &count, statuses);
    } else if (way < 4) {
        (way == 2 ? MPI_Waitsome : MPI_Testsome)(BATCH, requests, &count, indices, statuses);
    } else if (way == 4) {
        MPI_Waitall(BATCH, requests, statuses);
    } else {
        MPI_Testall(BATCH, requests, &count, statuses);
    }
    for (int i = 0; way >= 4 && i < BATCH; i++) {
        indices[i] = i;
    }
    return way >= 4 ? count * BATCH : count;
}

static void every_way_to_complete(void)
{
    for (int way = 0; way < 6; way++) {
        int values[BATCH];
        int indices[BATCH];
        MPI_Request requests[BATCH];
        MPI_Status statuses[BATCH];
        for (int i = 0; i < BATCH; i++) {
            MPI_Irecv(&values[i], 1, MPI_INT, previous, i, WORLD, &requests[i]);
        }
        for (int i = BATCH - 1; i >= 0; i--) {
            MPI_Send(&i, 1, MPI_INT, next, i, WORLD);
        }
        for (int done = 0; done < BATCH;) {
            int count = complete_some(way, requests, indices, statuses);
            for (int k = 0; k < count; k++, done++) {
                CHECK(requests[indices[k]] == MPI_REQUEST_NULL && values[indices[k]] == indices[k]);
                CHECK(statuses[k].MPI_TAG == indices[k]);
            }
        }
        int count = complete_some(way, requests, indices, statuses);
        CHECK(way < 2   ? count == 1 && indices[0] == MPI_UNDEFINED && is_empty(statuses)
              : way < 4 ? count == MPI_UNDEFINED
                        : count == BATCH && is_empty(&statuses[3]));
    }
}

static void persistent_requests_reread_their_buffers(void)
{
    int out[3];
    int in[3] = {0, -1, 0};
    MPI_Request requests[2];
    MPI_Status status;
    MPI_Datatype spaced = spaced_int();
    MPI_Recv_init(in, 2, spaced, previous, 0, WORLD, &requests[0]);
    MPI_Send_init(out, 2, spaced, next, 0, WORLD, &requests[1]);
    MPI_Type_free(&spaced);
    MPI_Wait(&requests[0], &status);
    CHECK(is_empty(&status));
    for (int round = 0; round < 3; round++) {
        out[0] = out[2] = round + rank;
        MPI_Startall(2, requests);
        for (int flag = 0; !flag;) {
            MPI_Request_get_status(requests[0], &flag, &status);
        }
        CHECK(in[0] == round + previous && in[1] == -1 && status.MPI_SOURCE == previous);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
    CHECK(requests[0] == MPI_REQUEST_NULL);
}

static void freed_sends_still_arrive(void)
{
    int *out = integers(2 * LONG_COUNT, rank, 1);
    int *in = integers(LONG_COUNT, 0, 0);
    MPI_Datatype spaced = spaced_int();
    for (int step = 1; step <= 2; step++) {
        MPI_Request request;
        MPI_Isend(out, LONG_COUNT, step == 1 ? MPI_INT : spaced, next, 0, WORLD, &request);
        MPI_Request_free(&request);
        MPI_Recv(in, LONG_COUNT, MPI_INT, previous, 0, WORLD, MPI_STATUS_IGNORE);
        CHECK(counts_from(in, LONG_COUNT, previous, step));
    }
    MPI_Barrier(WORLD);
    MPI_Type_free(&spaced);
    free(out);
    free(in);
}

static bool cancelled(MPI_Request *request)
{
    int flag;
    MPI_Status status;
    MPI_Cancel(request);
    MPI_Wait(request, &status);
    MPI_Test_cancelled(&status, &flag);
    return flag;
}

static void cancelling(void)
{
    int value = 7;
    MPI_Request request;
    MPI_Irecv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 5, WORLD, &request);
    CHECK(cancelled(&request) && value == 7);
    MPI_Barrier(WORLD);
    MPI_Irecv(&value, 1, MPI_INT, previous, 5, WORLD, &request);
    MPI_Ssend(&rank, 1, MPI_INT, next, 5, WORLD);
    MPI_Barrier(WORLD);
    CHECK(!cancelled(&request) && value == previous);
#ifdef WEFT_MPI
    /* Open MPI never cancels a send, and would wait here for ever. */
    MPI_Issend(&value, 1, MPI_INT, next, 6, WORLD, &request);
    CHECK(cancelled(&request));
#endif
}

static int query_task(void *state, MPI_Status *status)
{
    ((int *)state)[0]++;
    status->MPI_SOURCE = 3;
    status->MPI_TAG = 4;
    MPI_Status_set_cancelled(status, ((int *)state)[2]);
    return MPI_Status_set_elements(status, MPI_INT, 6);
}

static int free_task(void *state)
{
    ((int *)state)[1]++;
    return MPI_SUCCESS;
}

static int cancel_task(void *state, int complete)
{
    ((int *)state)[2] = !complete;
    return MPI_SUCCESS;
}

static void generalized_requests(void)
{
    int calls[3] = {0};
    int flag;
    MPI_Request request;
    MPI_Status status;
    MPI_Grequest_start(query_task, free_task, cancel_task, calls, &request);
    MPI_Test(&request, &flag, &status);
    CHECK(!flag && calls[0] == 0);
    MPI_Cancel(&request);
    MPI_Grequest_complete(request);
    MPI_Wait(&request, &status);
    MPI_Test_cancelled(&status, &flag);
    CHECK(flag && calls[0] == 1 && calls[1] == 1);
    CHECK(status.MPI_SOURCE == 3 && status.MPI_TAG == 4 && count_of(&status, MPI_INT) == 6);

    MPI_Grequest_start(query_task, free_task, cancel_task, calls, &request);
    MPI_Request copy = request;
    MPI_Request_free(&request);
    MPI_Grequest_complete(copy);
    CHECK(calls[1] == 2);
}

/* MPI-3.1 section 3.2.4: only the locations that the message fills are touched. */
static void short_messages_leave_the_rest_alone(void)
{
    int buffer[8] = {0};
    MPI_Request request;
    MPI_Irecv(buffer, COUNT_OF(buffer), MPI_INT, previous, 0, WORLD, &request);
    buffer[1] = -1;
    MPI_Send(&rank, 1, MPI_INT, next, 0, WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(buffer[0] == previous && buffer[1] == -1);
}

TESTS(every_mode_form_and_size, messages_do_not_overtake, wildcards_name_the_sender,
      the_null_process, probes, send_and_receive_together, every_way_to_complete,
      persistent_requests_reread_their_buffers, freed_sends_still_arrive, cancelling,
      generalized_requests, short_messages_leave_the_rest_alone)
