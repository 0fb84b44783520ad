/*
 * Communicators. Beneath an inter-communicator lies one point-to-point communicator that holds both
 * groups, so a rank there, which is called a seat, is a rank in a group plus that group's base.
 */
#ifndef WEFT_MPI_COMM_H
#define WEFT_MPI_COMM_H

#include "core/mpi/attribute.h"
#include "core/mpi/group.h"

enum { WEFT_MPI_TAG_MAX = (1 << 30) - 1 };

/* Those who take part in one algorithm. */
struct weft_mpi_team {
    int rank; /* This process's, unless it is not one of them. */
    int size;
    int base;
    const int *seats; /* By rank, or NULL if they count up from `base`. */
};

static inline int weft_mpi_seat(const struct weft_mpi_team *team, int rank)
{
    return team->seats ? team->seats[rank] : team->base + rank;
}

struct weft_mpi_comm {
    struct weft_mpi_object object;
    struct weft_communicator *communicator; /* NULL until it has a context. */
    struct weft_mpi_team local;
    struct weft_mpi_team peers; /* Whom ranks in arguments name: the remote group, if any. */
    const struct weft_mpi_group *group;
    const struct weft_mpi_group *remote; /* NULL in an intra-communicator. */
    uint32_t context;                    /* No other communicator of the job has it. */
    uint32_t collectives;                /* How many this rank has entered. */
    const struct weft_mpi_errhandler *errhandler;
    const struct weft_mpi_topology *topology;
    struct weft_mpi_labels labels;
};

/* The first that a call finds takes its errors. After an error, MPI_COMM_WORLD. */
struct weft_mpi_comm *weft_mpi_comm(struct weft_mpi_call *call, MPI_Comm handle);

/* The same, for functions that take only one kind. */
struct weft_mpi_comm *weft_mpi_intracomm(struct weft_mpi_call *call, MPI_Comm handle);
struct weft_mpi_comm *weft_mpi_intercomm(struct weft_mpi_call *call, MPI_Comm handle);

/* The members of both groups. */
struct weft_mpi_team weft_mpi_comm_everyone(const struct weft_mpi_comm *comm);

/* The rank in MPI_COMM_WORLD of whoever has that seat. */
int weft_mpi_comm_member(const struct weft_mpi_comm *comm, int seat);

/* Checks that `rank` is one of the peers. `role` is the argument's name. */
void weft_mpi_check_rank(struct weft_mpi_call *call, const struct weft_mpi_comm *comm, int class,
                         const char *role, int rank);
void weft_mpi_check_tag(struct weft_mpi_call *call, int tag);

/* A communicator without a context, which the program holds; or NULL and an error. */
struct weft_mpi_comm *weft_mpi_comm_create(struct weft_mpi_call *call,
                                           const struct weft_mpi_comm *parent,
                                           const struct weft_mpi_group *group,
                                           const struct weft_mpi_group *remote);

/* A context that no other rank ever offers. It is offered again until it has been used. */
uint32_t weft_mpi_offer_context(struct weft_mpi_call *call);
void weft_mpi_use_context(struct weft_mpi_call *call);

/* Makes it usable, once `context` is agreed. */
WEFT_MUST_CHECK enum weft_status weft_mpi_comm_activate(struct weft_mpi *mpi,
                                                        struct weft_mpi_comm *comm);

/* Collective over `comm`: the first `size` ranks form a communicator, and the rest get NULL. */
struct weft_mpi_comm *weft_mpi_comm_prefix(struct weft_mpi_call *call, struct weft_mpi_comm *comm,
                                           int size, uint64_t arguments);

/* Collective over `comm`, as MPI_Comm_split. With `merge`, it ignores which group a rank is in. */
struct weft_mpi_comm *weft_mpi_comm_split(struct weft_mpi_call *call, struct weft_mpi_comm *comm,
                                          int color, int key, bool merge);

/* Ends a constructor: hands over `comm`, which may be NULL, or frees it after an error. */
int weft_mpi_comm_return(struct weft_mpi_call *call, struct weft_mpi_comm *comm, MPI_Comm *newcomm);

/* Make and free the predefined ones. */
void weft_mpi_comms_start(struct weft_mpi_call *call);
void weft_mpi_comms_finish(struct weft_mpi *mpi);

#endif
