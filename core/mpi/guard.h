/*
 * Finds misuse of point-to-point communication: buffers that change or overlap while in use, types
 * that do not match, early ready sends, and what is left at MPI_Finalize. Unless it says otherwise,
 * each function needs a referee, and ends the job if it finds something.
 */
#ifndef WEFT_MPI_GUARD_H
#define WEFT_MPI_GUARD_H

#include "core/mpi/request.h"

/*
 * A request is about to start. A receive may be given `staging`, which holds its data back until it
 * concludes, so that any change to its buffer before then is the program's doing.
 */
void weft_mpi_guard_begin(struct weft_mpi_call *call, struct weft_mpi_request *request);

/* Whether so many bytes that are to be received may be held back likewise. */
bool weft_mpi_guard_holds_back(struct weft_mpi_referee *referee, size_t bytes);

/* Adds the data to a hash. */
uint64_t weft_mpi_guard_hash(const struct weft_mpi_data *data, uint64_t hash);

/* The buffer of a watched request is as it was. */
void weft_mpi_guard_verify(struct weft_mpi_call *call, struct weft_mpi_request *request);

[[noreturn]] void weft_mpi_guard_changed(struct weft_mpi_call *call,
                                         const struct weft_mpi_request *request);

/* The buffer of a claimed request is free for other uses. */
void weft_mpi_guard_end(struct weft_mpi *mpi, struct weft_mpi_request *request);

/* What a send tells the receiver's guard, and the bookkeeping once it has left or is cancelled. */
uint64_t weft_mpi_guard_label(struct weft_mpi *mpi, const struct weft_mpi_request *request);
void weft_mpi_guard_sent(struct weft_mpi *mpi, const struct weft_mpi_request *request,
                         uint64_t label);
void weft_mpi_guard_withdrawn(struct weft_mpi *mpi, const struct weft_mpi_request *request);

/* A receive has matched, and its data is not yet unpacked. */
void weft_mpi_guard_received(struct weft_mpi_call *call, struct weft_mpi_request *request);

/* "rank 1 in MPI_Send (ring.c:12)", of a receive that has matched. It needs no referee. */
struct weft_mpi_place_text weft_mpi_guard_sender(struct weft_mpi *mpi,
                                                 const struct weft_mpi_request *request);

/* Checks that what a call sends and what it receives do not overlap. It needs no referee. */
void weft_mpi_guard_apart(struct weft_mpi_call *call, const struct weft_mpi_data *sent,
                          const struct weft_mpi_data *received);

/* In MPI_Finalize: before the shutdown gate, and after it. */
void weft_mpi_guard_requests_left(struct weft_mpi_call *call);
void weft_mpi_guard_messages_left(struct weft_mpi_call *call);

#endif
