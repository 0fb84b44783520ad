/*
 * Bug: rank 0 asks for a reply before it posts the receive, and rank 1 replies with MPI_Rsend.
 * Exposed when: rank 0 stalls between the two calls (MPI-3.1 section 3.4).
 * Failure: a report of a ready send with no receive posted. A library that treats MPI_Rsend as
 * MPI_Send shows nothing.
 */
#include "race.h"

enum { TAG_QUERY, TAG_REPLY };

static void ask(bool fixed)
{
    int query = 7, reply = 0;
    MPI_Request receive;
    if (fixed) {
        MPI_Irecv(&reply, 1, MPI_INT, 1, TAG_REPLY, MPI_COMM_WORLD, &receive);
    }
    MPI_Send(&query, 1, MPI_INT, 1, TAG_QUERY, MPI_COMM_WORLD);
    if (!fixed) {
        MPI_Irecv(&reply, 1, MPI_INT, 1, TAG_REPLY, MPI_COMM_WORLD, &receive);
    }
    MPI_Wait(&receive, MPI_STATUS_IGNORE);
    check(reply == query * query, "wrong reply");
}

static void serve(int rank)
{
    int query = 0;
    if (rank == 1) {
        MPI_Recv(&query, 1, MPI_INT, 0, TAG_QUERY, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    /* Consulting the other ranks usually leaves rank 0 plenty of time. */
    round_trips(rank, 1, 2, 3);
    round_trips(rank, 1, 3, 3);
    int reply = query * query;
    if (rank == 1) {
        MPI_Rsend(&reply, 1, MPI_INT, 0, TAG_REPLY, MPI_COMM_WORLD);
    }
}

int main(int argc, char **argv)
{
    int rank;
    bool fixed = race_init(argc, argv, &rank);
    if (rank == 0) {
        ask(fixed);
    } else {
        serve(rank);
    }
    MPI_Finalize();
    return 0;
}
