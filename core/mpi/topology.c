/* What all topologies share, and the neighbourhood collectives. */
#include "core/mpi/topology.h"

#include "core/mpi/collective.h"

static const struct weft_mpi_class topology_class = {"topology", "", MPI_ERR_TOPOLOGY, NULL};

struct weft_mpi_topology *weft_mpi_topology_attach(struct weft_mpi_call *call,
                                                   struct weft_mpi_comm *comm, int kind,
                                                   size_t integers)
{
    struct weft_mpi_topology *topology =
        comm ? weft_mpi_object_create(call, &topology_class,
                                      sizeof *topology + integers * sizeof(int))
             : NULL;
    if (topology) {
        topology->kind = kind;
        comm->topology = weft_mpi_keep_private(topology);
    }
    return topology;
}

const struct weft_mpi_topology *weft_mpi_topology_of(struct weft_mpi_call *call, MPI_Comm handle,
                                                     int kind)
{
    static const char *const names[] = {
        [MPI_CART] = "Cartesian", [MPI_GRAPH] = "graph", [MPI_DIST_GRAPH] = "distributed graph"};
    const struct weft_mpi_topology *topology = weft_mpi_comm(call, handle)->topology;
    WEFT_MPI_REQUIRE(call, topology && topology->kind == kind, MPI_ERR_TOPOLOGY,
                     "the communicator has no %s topology", names[kind]);
    return call->error ? NULL : topology;
}

void weft_mpi_return_integers(struct weft_mpi_call *call, int *array, int room, const int *from,
                              int count)
{
    count = WEFT_MIN(count, room);
    if (WEFT_MPI_NATURAL(call, MPI_ERR_ARG, room) && WEFT_MPI_ARRAY(call, array, count)) {
        for (int i = 0; i < count; i++) {
            array[i] = from[i];
        }
    }
}

WEFT_MPI_DEFINE(Topo_test, MPI_Comm comm, int *status)
{
    WEFT_MPI_CALL();
    const struct weft_mpi_topology *topology = weft_mpi_comm(call, comm)->topology;
    WEFT_MPI_RESULT(call, status, topology ? topology->kind : MPI_UNDEFINED);
    return weft_mpi_leave(call);
}

static struct weft_mpi_schedule *exchange(struct weft_mpi_call *call, struct weft_mpi_comm *comm,
                                          const struct weft_mpi_blocks *sent,
                                          const struct weft_mpi_blocks *received)
{
    const struct weft_mpi_topology *topology = comm->topology;
    WEFT_MPI_REQUIRE(call, topology, MPI_ERR_TOPOLOGY, "the communicator has no topology");
    struct weft_mpi_schedule *schedule =
        weft_mpi_schedule_collective(call, comm, (struct weft_mpi_terms){0});
    for (int i = 0; schedule && i < topology->sources.count; i++) {
        if (topology->sources.ranks[i] != MPI_PROC_NULL) {
            weft_mpi_plan_receive_data(schedule, topology->sources.ranks[i],
                                       weft_mpi_block_of(call, received, i));
        }
    }
    for (int i = 0; schedule && i < topology->destinations.count; i++) {
        /*
         * In a periodic dimension of size 1 or 2, both neighbours are the same rank. What is sent
         * upwards must arrive as from below, so it goes first.
         */
        int index = topology->kind == MPI_CART ? i ^ 1 : i;
        if (topology->destinations.ranks[index] != MPI_PROC_NULL) {
            weft_mpi_plan_send_data(schedule, topology->destinations.ranks[index],
                                    weft_mpi_block_of(call, sent, index), false);
        }
    }
    return schedule;
}

#define TYPED(side)                                                                                \
    WEFT_MPI_BLOCKS(TYPED, side##buf, .counts = side##counts, .addresses = side##displs,           \
                    .types = side##types)

WEFT_MPI_DEFINE_COLLECTIVE(Neighbor_allgather, Ineighbor_allgather,
                           exchange(call, comm, WEFT_MPI_SINGLE(send), WEFT_MPI_REGULAR(recv)),
                           WEFT_MPI_SENT, WEFT_MPI_RECEIVED)
WEFT_MPI_DEFINE_COLLECTIVE(Neighbor_allgatherv, Ineighbor_allgatherv,
                           exchange(call, comm, WEFT_MPI_SINGLE(send), WEFT_MPI_VARYING(recv)),
                           WEFT_MPI_SENT, WEFT_MPI_RECEIVED_V)
WEFT_MPI_DEFINE_COLLECTIVE(Neighbor_alltoall, Ineighbor_alltoall,
                           exchange(call, comm, WEFT_MPI_REGULAR(send), WEFT_MPI_REGULAR(recv)),
                           WEFT_MPI_SENT, WEFT_MPI_RECEIVED)
WEFT_MPI_DEFINE_COLLECTIVE(Neighbor_alltoallv, Ineighbor_alltoallv,
                           exchange(call, comm, WEFT_MPI_VARYING(send), WEFT_MPI_VARYING(recv)),
                           WEFT_MPI_SENT_V, WEFT_MPI_RECEIVED_V)
WEFT_MPI_DEFINE_COLLECTIVE(Neighbor_alltoallw, Ineighbor_alltoallw,
                           exchange(call, comm, TYPED(send), TYPED(recv)), const void *sendbuf,
                           const int *sendcounts, const MPI_Aint *senddispls,
                           const MPI_Datatype *sendtypes, void *recvbuf, const int *recvcounts,
                           const MPI_Aint *recvdispls, const MPI_Datatype *recvtypes)
