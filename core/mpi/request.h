/*
 * Requests. One is started, becomes ready, is concluded (its data delivered and its status fixed)
 * and is then retired. A blocking call keeps its request on the stack, where it has no handle.
 */
#ifndef WEFT_MPI_REQUEST_H
#define WEFT_MPI_REQUEST_H

#include "core/mpi/comm.h"
#include "core/mpi/data.h"
#include "core/p2p/p2p.h"

enum weft_mpi_request_kind {
    WEFT_MPI_SEND,
    WEFT_MPI_RECEIVE,
    WEFT_MPI_PROBE,
    WEFT_MPI_COLLECTIVE,
    WEFT_MPI_GENERALIZED,
};

/* What a call asks for. */
struct weft_mpi_order {
    enum weft_mpi_request_kind kind;
    enum weft_send_mode mode;
    struct weft_mpi_comm *comm;
    int peer;
    int tag;
    struct weft_mpi_data data;
};

struct weft_mpi_request {
    struct weft_mpi_object object;
    struct weft_mpi_order order;
    struct weft_mpi_place place; /* Where it was started. */
    bool persistent;
    bool active;
    bool pending; /* A collective or generalized request that is not ready. */
    bool concluded;
    bool cancelling;
    bool listed; /* In the array of the call that is running. */
    /* These belong to guard.c. */
    bool claimed;
    bool shared;
    enum { WEFT_MPI_UNWATCHED, WEFT_MPI_SAMPLED, WEFT_MPI_WATCHED } watch;
    uint32_t ready_sends;
    uint64_t checksum;
    uint64_t claim_number;
    RB_ENTRY(weft_mpi_request) claim;

    struct weft_request *transfer; /* NULL if there is nothing to wait for. */
    char *staging;                 /* The packed form, if that is not the program's buffer. */
    MPI_Status status;
    union {
        struct weft_mpi_schedule *schedule;
        struct weft_mpi_callbacks *callbacks;
        TAILQ_ENTRY(weft_mpi_request) orphan;
    };
};

/* Of a generalized request. */
struct weft_mpi_callbacks {
    MPI_Grequest_query_function *query;
    MPI_Grequest_free_function *release;
    MPI_Grequest_cancel_function *cancel;
    void *state;
};

#define WEFT_MPI_EMPTY_STATUS ((MPI_Status){.MPI_SOURCE = MPI_ANY_SOURCE, .MPI_TAG = MPI_ANY_TAG})

extern const struct weft_mpi_class weft_mpi_request_class;

/* An inactive request that the program holds, or NULL and an error. */
struct weft_mpi_request *weft_mpi_request_create(struct weft_mpi_call *call,
                                                 const struct weft_mpi_order *order);

/* Ends a call that made one: hands it over, or frees it after an error. */
int weft_mpi_request_return(struct weft_mpi_call *call, struct weft_mpi_request *made,
                            MPI_Request *request);

/* Hands a transfer to the point-to-point layer, by way of weft_loop_aside. */
enum weft_status weft_mpi_transfer(struct weft_mpi *mpi, bool sending,
                                   const struct weft_transfer *transfer,
                                   struct weft_request **started);

/* Starts a send or a receive. `message` is what a matched probe found, or NULL. */
void weft_mpi_request_start(struct weft_mpi_call *call, struct weft_mpi_request *request,
                            struct weft_message *message);

static inline bool weft_mpi_request_ready(const struct weft_mpi_request *request)
{
    return request->transfer ? !request->transfer->active : !request->pending;
}

/* Concludes a ready request, once, and records its error. `status` may be MPI_STATUS_IGNORE. */
void weft_mpi_request_conclude(struct weft_mpi_call *call, struct weft_mpi_request *request,
                               MPI_Status *status);

/* Gives up all that starting took, whether or not it has completed. */
void weft_mpi_request_deactivate(struct weft_mpi *mpi, struct weft_mpi_request *request);

/* Blocks until it is ready. */
void weft_mpi_request_await(struct weft_mpi_call *call, struct weft_mpi_request *request);

/* Copies all but MPI_ERROR. `to` may be MPI_STATUS_IGNORE. */
void weft_mpi_status_copy(MPI_Status *to, const MPI_Status *from);

/* Progress. The call's `awaited` says what for, in case the wait turns out to be a deadlock. */

/* Blocks until something has happened. */
void weft_mpi_turn(struct weft_mpi_call *call);

/* Does what can be done now. */
void weft_mpi_poll(struct weft_mpi_call *call);

/* Keeps making progress for that long. */
void weft_mpi_pass_time(struct weft_mpi_call *call, uint64_t duration_ns);

static inline void weft_mpi_delay(struct weft_mpi_call *call, uint64_t duration_ns)
{
    if (WEFT_UNLIKELY(duration_ns > 0)) {
        weft_mpi_pass_time(call, duration_ns);
    }
}

/* After a poll in vain: lets time pass. */
void weft_mpi_idle(struct weft_mpi_call *call);

#endif
