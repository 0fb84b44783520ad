/* Invalid arguments to the calls that communicate, and errors that arise on the way. For 4 ranks.
 */
#include "invalid.h"

static MPI_Request request;
static MPI_Status status;

#define SENT BUFFER(in), COUNT, TYPE
#define RECEIVED BUFFER(out), COUNT, TYPE

CASE(point_to_point)
{
    MPI_Message message = MPI_MESSAGE_NO_PROC;
    REFUSES(MPI_Send(SENT, RANK(RANK), TAG, COMM(WORLD)));
    REFUSES(MPI_Isend(SENT, RANK(RANK), TAG, COMM(WORLD), PTR(&request)));
    REFUSES(MPI_Recv(RECEIVED, RANK(RANK), TAG, COMM(WORLD), PTR(&status)));
    REFUSES(MPI_Recv_init(RECEIVED, RANK(RANK), TAG, COMM(WORLD), PTR(&request)));
    REFUSES(MPI_Sendrecv(SENT, RANK(RANK), TAG, RECEIVED, RANK(RANK), TAG, WORLD, PTR(&status)));
    REFUSES(MPI_Sendrecv_replace(RECEIVED, RANK(RANK), TAG, 0, 0, COMM(WORLD), PTR(&status)));
    REFUSES(MPI_Probe(RANK(RANK), TAG, COMM(WORLD), PTR(&status)));
    REFUSES(MPI_Iprobe(RANK(RANK), TAG, COMM(WORLD), PTR(&number), PTR(&status)));
    REFUSES(MPI_Mprobe(RANK(RANK), TAG, COMM(WORLD), PTR(&message), PTR(&status)));
    REFUSES(MPI_Improbe(RANK(RANK), TAG, WORLD, PTR(&number), PTR(&message), PTR(&status)));
    REFUSES(MPI_Mrecv(RECEIVED, PTR(&message), PTR(&status)));
    REFUSES(MPI_Imrecv(RECEIVED, PTR(&message), PTR(&request)));
    FAILS(REQUEST, MPI_Mrecv(out, 1, MPI_INT, &(MPI_Message){MPI_MESSAGE_NULL}, &status));
    FAILS(BUFFER, MPI_Send(MPI_IN_PLACE, 1, MPI_INT, 0, 0, WORLD));
    FAILS(BUFFER, MPI_Sendrecv(in, 2, MPI_INT, 0, 0, in + 1, 2, MPI_INT, 0, 0, WORLD, &status));
}

CASE(buffered_sends)
{
    void *space;
    REFUSES(MPI_Buffer_attach(BUFFER(out), NATURAL(BUFFER, 1)));
    REFUSES(MPI_Buffer_detach(PTR(&space), PTR(&number)));
    assert(MPI_Buffer_attach(NULL, 0) == MPI_SUCCESS);
    assert(MPI_Buffer_attach(out, sizeof out / 2) == MPI_SUCCESS);
    FAILS(BUFFER, MPI_Buffer_attach(in, sizeof in));
    FAILS(BUFFER, MPI_Ibsend(in, 64, MPI_INT, 0, 0, WORLD, &request));
    assert(MPI_Buffer_detach(&space, &number) == MPI_SUCCESS && space == out);
}

CASE(completion)
{
    MPI_Request stale = (MPI_Request)MPI_INT;
    MPI_Request *none = &(MPI_Request){MPI_REQUEST_NULL};
#define REQUESTS PTR(BAD(REQUEST, &stale, none))
    REFUSES(MPI_Wait(REQUESTS, PTR(&status)));
    REFUSES(MPI_Test(REQUESTS, PTR(&number), PTR(&status)));
    REFUSES(MPI_Waitany(COUNT, REQUESTS, PTR(out), PTR(&status)));
    REFUSES(MPI_Testany(COUNT, REQUESTS, PTR(out), PTR(&number), PTR(&status)));
    REFUSES(MPI_Waitall(COUNT, REQUESTS, PTR(&status)));
    REFUSES(MPI_Testall(COUNT, REQUESTS, PTR(&number), PTR(&status)));
    REFUSES(MPI_Waitsome(COUNT, REQUESTS, PTR(&number), PTR(out), PTR(&status)));
    REFUSES(MPI_Testsome(COUNT, REQUESTS, PTR(&number), PTR(out), PTR(&status)));
    REFUSES(MPI_Request_get_status(BAD(REQUEST, stale, *none), PTR(&number), PTR(&status)));
    REFUSES(MPI_Startall(COUNT, REQUESTS));
    REFUSES(MPI_Start(REQUESTS));
    REFUSES(MPI_Cancel(REQUESTS));
    REFUSES(MPI_Request_free(REQUESTS));
    assert(MPI_Startall(0, NULL) == MPI_SUCCESS && MPI_Waitall(0, NULL, NULL) == MPI_SUCCESS);
    assert(MPI_Waitsome(0, NULL, &number, NULL, NULL) == MPI_SUCCESS && number == MPI_UNDEFINED);
    MPI_Request_get_status(MPI_REQUEST_NULL, &number, &status);
    assert(number && status.MPI_TAG == MPI_ANY_TAG);

    MPI_Ibarrier(WORLD, &request);
    FAILS(REQUEST, MPI_Start(&request));
    FAILS(REQUEST, MPI_Cancel(&request));
    FAILS(REQUEST, MPI_Request_free(&request));
    FAILS(REQUEST, MPI_Grequest_complete(request));
    MPI_Wait(&request, &status);
    FAILS(REQUEST, MPI_Grequest_complete(request));
}

CASE(statuses)
{
    MPI_Count large;
    MPI_Fint integers[MPI_F_STATUS_SIZE];
#define STATUS PTR(BAD(ARG, MPI_STATUS_IGNORE, &status))
    REFUSES(MPI_Get_count(STATUS, TYPE, PTR(&number)));
    REFUSES(MPI_Get_elements(STATUS, TYPE, PTR(&number)));
    REFUSES(MPI_Get_elements_x(STATUS, TYPE, PTR(&large)));
    REFUSES(MPI_Status_set_elements(STATUS, TYPE, COUNT));
    REFUSES(MPI_Test_cancelled(STATUS, PTR(&number)));
    REFUSES(MPI_Status_set_cancelled(STATUS, 1));
    REFUSES(MPI_Status_c2f(STATUS, PTR(integers)));
    MPI_Status_set_elements_x(&status, MPI_CHAR, INT_MAX + 2LL);
    assert(MPI_Get_count(&status, MPI_CHAR, &number) == MPI_SUCCESS && number == MPI_UNDEFINED);
    assert(MPI_Get_elements_x(&status, MPI_INT, &large) == MPI_SUCCESS && large == MPI_UNDEFINED);
}

/* Each callback returns its own one of the three codes that its state points to. */
static int query(void *state, MPI_Status *)
{
    return ((int *)state)[0];
}

static int release(void *state)
{
    return ((int *)state)[1];
}

static int cancel(void *state, int)
{
    return ((int *)state)[2];
}

static MPI_Request *completed(int *codes)
{
    MPI_Grequest_start(query, release, cancel, codes, &request);
    MPI_Grequest_complete(request);
    return &request;
}

CASE(generalized_requests)
{
    int bad_query[] = {MPI_ERR_IO, MPI_ERR_OTHER, MPI_SUCCESS};
    int bad_release[] = {MPI_SUCCESS, MPI_ERR_OTHER, MPI_ERR_IO};
    REFUSES(MPI_Grequest_start(PTR(query), PTR(release), PTR(cancel), NULL, PTR(&request)));
    FAILS(IO, MPI_Wait(completed(bad_query), &status));
    FAILS(OTHER, MPI_Wait(completed(bad_release), &status));
    FAILS(IO, MPI_Cancel(completed(bad_release)));
    FAILS(REQUEST, MPI_Grequest_complete(request));
    FAILS(OTHER, MPI_Request_free(&request));

    MPI_Request both[] = {*completed(bad_query), MPI_REQUEST_NULL};
    MPI_Status results[2];
    both[1] = *completed(bad_release);
    FAILS(IN_STATUS, MPI_Waitall(2, both, results));
    assert(results[0].MPI_ERROR == MPI_ERR_IO && results[1].MPI_ERROR == MPI_ERR_OTHER);
}

/* Both forms of a collective. */
#define BOTH_REFUSE(blocking, immediate, comm, ...)                                                \
    REFUSES(MPI_##blocking(__VA_ARGS__, COMM(comm)));                                              \
    REFUSES(MPI_##immediate(__VA_ARGS__, COMM(comm), PTR(&request)))

#define COUNTS PTR(BAD(COUNT, negative, ones))
#define SENT_V BUFFER(in), COUNTS, PTR(steps), TYPE
#define RECEIVED_V BUFFER(out), COUNTS, PTR(steps), TYPE
#define OP BAD(OP, MPI_OP_NULL, BAD(OP, MPI_MAXLOC, MPI_SUM))

static const MPI_Datatype types[] = {MPI_INT, MPI_INT, MPI_INT, MPI_INT};

/* Each rank names itself as the root, so that it looks at every argument. */
CASE(collectives)
{
#define ROOT BAD(ROOT, size, BAD(ROOT, MPI_ROOT, rank))
    REFUSES(MPI_Ibarrier(COMM(WORLD), PTR(&request)));
    BOTH_REFUSE(Bcast, Ibcast, WORLD, SENT, ROOT);
    BOTH_REFUSE(Gather, Igather, WORLD, SENT, RECEIVED, ROOT);
    BOTH_REFUSE(Gatherv, Igatherv, WORLD, SENT, RECEIVED_V, ROOT);
    BOTH_REFUSE(Scatter, Iscatter, WORLD, SENT, RECEIVED, ROOT);
    BOTH_REFUSE(Scatterv, Iscatterv, WORLD, SENT_V, RECEIVED, ROOT);
    BOTH_REFUSE(Allgather, Iallgather, WORLD, SENT, RECEIVED);
    BOTH_REFUSE(Allgatherv, Iallgatherv, WORLD, SENT, RECEIVED_V);
    BOTH_REFUSE(Alltoall, Ialltoall, WORLD, SENT, RECEIVED);
    BOTH_REFUSE(Alltoallv, Ialltoallv, WORLD, SENT_V, RECEIVED_V);
    BOTH_REFUSE(Alltoallw, Ialltoallw, WORLD, in, COUNTS, PTR(zeros), PTR(types), out, COUNTS,
                PTR(zeros), PTR(types));
    BOTH_REFUSE(Reduce, Ireduce, WORLD, BUFFER(in), RECEIVED, OP, ROOT);
    BOTH_REFUSE(Allreduce, Iallreduce, WORLD, BUFFER(in), RECEIVED, OP);
    BOTH_REFUSE(Scan, Iscan, WORLD, BUFFER(in), RECEIVED, OP);
    BOTH_REFUSE(Exscan, Iexscan, WORLD, BUFFER(in), out, COUNT, TYPE, OP);
    BOTH_REFUSE(Reduce_scatter_block, Ireduce_scatter_block, WORLD, BUFFER(in), RECEIVED, OP);
    BOTH_REFUSE(Reduce_scatter, Ireduce_scatter, WORLD, BUFFER(in), BUFFER(out), COUNTS, TYPE, OP);
    REFUSES(MPI_Reduce_local(BUFFER(BAD(BUFFER, out, in)), RECEIVED, OP));
    FAILS(TYPE, MPI_Allgather(in, 1, MPI_INT, out, 1, MPI_FLOAT, WORLD));
    FAILS(TRUNCATE, MPI_Allgather(in, 2, MPI_INT, out, 1, MPI_INT, WORLD));
    FAILS(COUNT, MPI_Allgather(in, 1, MPI_INT, out, 2, MPI_INT, WORLD));
}

CASE(neighborhoods)
{
    MPI_Comm ring;
    const MPI_Aint offsets[] = {0, sizeof(int)};
    FAILS(TOPOLOGY, MPI_Neighbor_allgather(in, 1, MPI_INT, out, 1, MPI_INT, WORLD));
    MPI_Cart_create(WORLD, 1, &size, ones, false, &ring);
    BOTH_REFUSE(Neighbor_allgather, Ineighbor_allgather, ring, SENT, RECEIVED);
    BOTH_REFUSE(Neighbor_allgatherv, Ineighbor_allgatherv, ring, SENT, RECEIVED_V);
    BOTH_REFUSE(Neighbor_alltoall, Ineighbor_alltoall, ring, SENT, RECEIVED);
    BOTH_REFUSE(Neighbor_alltoallv, Ineighbor_alltoallv, ring, SENT_V, RECEIVED_V);
    BOTH_REFUSE(Neighbor_alltoallw, Ineighbor_alltoallw, ring, in, COUNTS, PTR(offsets), PTR(types),
                out, COUNTS, PTR(offsets), PTR(types));
    MPI_Comm_free(&ring);
}

/* Rank 3 hears only from rank 2, whose count is the same as its own. */
CASE(an_error_travels_down_a_tree)
{
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    int code = MPI_Bcast(out, rank == 0 ? 2 : 1, MPI_INT, 0, WORLD);
    assert(code == (rank == 0 ? MPI_SUCCESS : MPI_ERR_TRUNCATE));
}

static void ignore(MPI_Comm *, int *, ...)
{
}

CASE(error_handlers)
{
    MPI_Errhandler handler;
    char text[MPI_MAX_ERROR_STRING + 1] = "";
    REFUSES(MPI_Comm_create_errhandler(PTR(ignore), PTR(&handler)));
    REFUSES(MPI_Comm_set_errhandler(COMM(WORLD), BAD(ARG, MPI_ERRHANDLER_NULL, MPI_ERRORS_RETURN)));
    REFUSES(MPI_Comm_get_errhandler(COMM(WORLD), PTR(&handler)));
    REFUSES(MPI_Comm_call_errhandler(COMM(WORLD), MPI_ERR_IO));
    REFUSES(MPI_Errhandler_free(PTR(BAD(ARG, &(MPI_Errhandler){0}, &handler))));
    REFUSES(MPI_Add_error_class(PTR(&number)));
    int class;
    MPI_Add_error_class(&class);
#define CODE BAD(ARG, -1, BAD(ARG, class + 1, class))
    REFUSES(MPI_Error_class(CODE, PTR(&number)));
    REFUSES(MPI_Error_string(CODE, PTR(text), PTR(&number)));
    REFUSES(MPI_Add_error_code(CODE, PTR(&number)));
    REFUSES(MPI_Add_error_string(BAD(ARG, MPI_ERR_IO, class), PTR(text)));
    FAILS(ARG, MPI_Add_error_string(class, memset(text, 'x', MPI_MAX_ERROR_STRING)));
    assert(MPI_Error_string(class, text, &number) == MPI_SUCCESS && number == 0);
    assert(MPI_Error_string(MPI_ERR_LASTCODE, text, &number) == MPI_SUCCESS && number > 0);
}

CASE(environment)
{
    char text[MPI_MAX_PROCESSOR_NAME];
    void *memory;
    REFUSES(MPI_Initialized(PTR(&number)));
    REFUSES(MPI_Finalized(PTR(&number)));
    REFUSES(MPI_Query_thread(PTR(&number)));
    REFUSES(MPI_Is_thread_main(PTR(&number)));
    REFUSES(MPI_Get_version(PTR(&number), PTR(out)));
    REFUSES(MPI_Get_processor_name(PTR(text), PTR(&number)));
    REFUSES(MPI_Alloc_mem(NATURAL(ARG, 1), INFO(MPI_INFO_NULL), PTR(&memory)));
    FAILS(BASE, MPI_Free_mem(text));
    assert(MPI_Free_mem(NULL) == MPI_SUCCESS);
}
