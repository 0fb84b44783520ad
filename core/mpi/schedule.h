/*
 * A schedule is one rank's part in a collective, planned in full before it starts, so that one
 * algorithm serves the blocking and the non-blocking form.
 *
 * Its steps run in order. A send or a receive only starts a transfer; every other step first waits
 * for the transfers before it. All data is in packed form. A schedule is NULL if its call had
 * failed when it was made, and planning does nothing once the call has failed.
 */
#ifndef WEFT_MPI_SCHEDULE_H
#define WEFT_MPI_SCHEDULE_H

#include "core/mpi/op.h"
#include "core/mpi/request.h"
#include "core/mpi/terms.h"

struct weft_mpi_schedule {
    struct weft_mpi_call *call; /* While it is being planned. */
    struct weft_mpi_comm *comm;
    struct weft_mpi_comm *made; /* Optional: is activated at the end. */
    /* What the reductions apply. */
    const struct weft_mpi_op *op;
    const struct weft_mpi_type *type;
    struct weft_mpi_data input; /* Optional: what the program must leave alone meanwhile. */

    struct weft_mpi_request *request;
    int tag;
    int error;
    bool broken;       /* A layer beneath has failed, so what is still expected may never come. */
    char *message;     /* About the error, or NULL. */
    uint64_t checksum; /* Of the buffers that are watched or await a delivery, or 0. */
    size_t step_count;
    size_t step_capacity;
    size_t started;
    size_t finished;
    struct weft_mpi_step *steps;
    struct weft_mpi_room *rooms;
    TAILQ_ENTRY(weft_mpi_schedule) link;
};

/* Enters the communicator's next collective call, and begins its schedule. */
struct weft_mpi_schedule *weft_mpi_schedule_collective(struct weft_mpi_call *call,
                                                       struct weft_mpi_comm *comm,
                                                       struct weft_mpi_terms terms);

/* For an exchange among only some of a communicator's ranks, which the program's tag tells apart.
 */
struct weft_mpi_schedule *weft_mpi_schedule_tagged(struct weft_mpi_call *call,
                                                   struct weft_mpi_comm *comm, int tag);

/* Starts it and stores a request, or if `request` is NULL waits for it. Takes it over either way.
 */
void weft_mpi_schedule_run(struct weft_mpi_schedule *schedule, MPI_Request *request);

static inline bool weft_mpi_planning(const struct weft_mpi_schedule *schedule)
{
    return schedule && !schedule->call->error;
}

/* Memory that lasts as long as the schedule, or NULL and an error. */
void *weft_mpi_plan_room(struct weft_mpi_schedule *schedule, size_t bytes);

void weft_mpi_plan_send(struct weft_mpi_schedule *schedule, int seat, const void *from,
                        size_t bytes);
void weft_mpi_plan_receive(struct weft_mpi_schedule *schedule, int seat, void *to, size_t bytes);
void weft_mpi_plan_wait(struct weft_mpi_schedule *schedule);
void weft_mpi_plan_copy(struct weft_mpi_schedule *schedule, void *to, const void *from,
                        size_t bytes);

/* Copies `bytes` in runs of `run`, whose starts are a stride apart. The last may be shorter. */
struct weft_mpi_strides {
    size_t run;
    ptrdiff_t to;
    ptrdiff_t from;
};
void weft_mpi_plan_copy_runs(struct weft_mpi_schedule *schedule, void *to, const void *from,
                             size_t bytes, struct weft_mpi_strides strides);

/* inout = in op inout. */
void weft_mpi_plan_combine(struct weft_mpi_schedule *schedule, const void *in, void *inout,
                           size_t bytes);

/* The packed form of data to be sent: the data itself, or with `copy` always a copy made now. */
const char *weft_mpi_plan_input(struct weft_mpi_schedule *schedule, struct weft_mpi_data data,
                                bool copy);

/* Where to put the packed form of data to be received. */
char *weft_mpi_plan_output(struct weft_mpi_schedule *schedule, struct weft_mpi_data data);

/* Unpacks `from` into the data when the schedule is concluded. */
void weft_mpi_plan_delivery(struct weft_mpi_schedule *schedule, struct weft_mpi_data data,
                            const char *from);

/* With a referee, a change to the data before a non-blocking schedule is concluded is misuse. */
void weft_mpi_plan_watch(struct weft_mpi_schedule *schedule, struct weft_mpi_data data);

/* Transfers of the program's data, whose types are checked. Empty data is not sent at all. */
void weft_mpi_plan_send_data(struct weft_mpi_schedule *schedule, int seat,
                             struct weft_mpi_data data, bool copy);
void weft_mpi_plan_receive_data(struct weft_mpi_schedule *schedule, int seat,
                                struct weft_mpi_data data);

/* For requests. */
void weft_mpi_schedules_advance(struct weft_mpi *mpi);
int weft_mpi_schedule_awaited_rank(const struct weft_mpi_schedule *schedule);
void weft_mpi_schedule_destroy(struct weft_mpi *mpi, struct weft_mpi_schedule *schedule);

/* Makes a finished schedule's deliveries, records its error in the call, and returns that. */
int weft_mpi_schedule_conclude(struct weft_mpi_call *call,
                               const struct weft_mpi_schedule *schedule);

#endif
