#include "core/mpi/terms.h"

#include <stdio.h>

#include "core/mpi/errors.h"
#include "core/mpi/signature.h"

static void compare_terms(struct weft_mpi_call *call, const struct weft_mpi_terms *ours,
                          const struct weft_mpi_terms *theirs)
{
    char difference[160];
    if (ours->place.function != theirs->place.function) {
        (void)snprintf(difference, sizeof difference, " at this point on this communicator");
    } else if (ours->root != theirs->root) {
        (void)snprintf(difference, sizeof difference, " with root %d, but this rank with root %d",
                       theirs->root, ours->root);
    } else if (ours->op != theirs->op) {
        (void)snprintf(difference, sizeof difference, " with %s, but this rank with %s", theirs->op,
                       ours->op);
    } else if (!weft_mpi_signatures_match(ours->signature, theirs->signature)) {
        (void)snprintf(difference, sizeof difference, " with %s, but this rank with %s",
                       weft_mpi_signature_name(theirs->signature),
                       weft_mpi_signature_name(ours->signature));
    } else if (ours->bytes != theirs->bytes && weft_mpi_errors_fatal(call)) {
        /* A program that handles errors gets this one from the transfers instead. */
        (void)snprintf(difference, sizeof difference, " with %llu bytes, but this rank with %llu",
                       (unsigned long long)theirs->bytes, (unsigned long long)ours->bytes);
    } else if (ours->arguments != theirs->arguments) {
        (void)snprintf(difference, sizeof difference, " with other arguments");
    } else {
        return;
    }
    weft_mpi_misuse(call, "collective mismatch: rank %d called %s%s", theirs->rank,
                    WEFT_MPI_WHERE(call->mpi, theirs->place), difference);
}

bool weft_mpi_collective_enter(struct weft_mpi_call *call, struct weft_mpi_comm *comm,
                               struct weft_mpi_terms terms)
{
    struct weft_mpi_referee *referee = call->mpi->referee;
    uint32_t number = comm->collectives++;
    int size = weft_mpi_comm_everyone(comm).size;
    if (!referee || size == 1) {
        return false;
    }
    terms.place = call->place;
    terms.rank = call->mpi->rank;
    const struct weft_mpi_terms *first =
        referee->meet(referee, comm->context, number, size, &terms);
    if (first) {
        compare_terms(call, &terms, first);
    }
    return first ? first->synchronise : terms.synchronise;
}
