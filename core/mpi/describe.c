/* What a blocked rank waits for, for the report of a deadlock. */
#include "core/mpi/schedule.h"

enum { LISTED_MAX = 4 };

static bool is_awaited(const struct weft_mpi_request *request)
{
    return request && !weft_mpi_request_ready(request);
}

/* A rank of the world, or -1. */
static int awaited_rank(const struct weft_mpi_request *request)
{
    const struct weft_mpi_order *order = &request->order;
    if (order->kind == WEFT_MPI_COLLECTIVE) {
        return weft_mpi_schedule_awaited_rank(request->schedule);
    }
    return order->kind == WEFT_MPI_GENERALIZED || order->peer == MPI_ANY_SOURCE
               ? -1
               : weft_mpi_comm_member(order->comm, order->comm->peers.base + order->peer);
}

static void describe_transfer(struct weft_text *text, const struct weft_mpi_request *request)
{
    const struct weft_mpi_order *order = &request->order;
    weft_text_printf(text, order->kind == WEFT_MPI_SEND ? " to send to" : " to receive from");
    if (order->peer == MPI_ANY_SOURCE) {
        weft_text_printf(text, " any rank");
    } else {
        weft_text_printf(text, " rank %d", awaited_rank(request));
    }
    if (order->tag == MPI_ANY_TAG) {
        weft_text_printf(text, ", any tag");
    } else {
        weft_text_printf(text, ", tag %d", order->tag);
    }
    if (order->kind == WEFT_MPI_SEND && order->mode == WEFT_SEND_STANDARD) {
        weft_text_printf(text, " (a standard send may wait for its receive)");
    }
}

static void describe_request(struct weft_mpi *mpi, struct weft_text *text,
                             const struct weft_mpi_request *request)
{
    const struct weft_mpi_order *order = &request->order;
    weft_text_printf(text, "waits in %s", WEFT_MPI_WHERE(mpi, mpi->blocked->place));
    if (request->place.address != mpi->blocked->place.address) {
        weft_text_printf(text, " for %s", WEFT_MPI_WHERE(mpi, request->place));
    }
    if (order->kind == WEFT_MPI_COLLECTIVE) {
        weft_text_printf(text, " to hear from rank %d", awaited_rank(request));
    } else if (order->kind != WEFT_MPI_GENERALIZED) {
        describe_transfer(text, request);
    }
    if (order->comm && order->comm != mpi->world) {
        const char *name = order->comm->labels.name;
        weft_text_printf(text, ", on %s", name ? name : "a communicator other than MPI_COMM_WORLD");
    }
    weft_text_printf(text, "\n");
}

void weft_mpi_describe(struct weft_mpi *mpi, struct weft_text *text)
{
    const struct weft_mpi_call *call = mpi->blocked;
    if (!call) {
        return;
    }
    int awaited = 0;
    for (int i = 0; i < call->awaited_count; i++) {
        if (is_awaited(call->awaited[i]) && awaited++ < LISTED_MAX) {
            describe_request(mpi, text, call->awaited[i]);
        }
    }
    if (awaited == 0) {
        weft_text_printf(text, "waits in %s\n", WEFT_MPI_WHERE(mpi, call->place));
    } else if (awaited > LISTED_MAX) {
        weft_text_printf(text, "waits for %d more requests\n", awaited - LISTED_MAX);
    }
}

int weft_mpi_awaited_rank(struct weft_mpi *mpi)
{
    const struct weft_mpi_call *call = mpi->blocked;
    for (int i = 0; call && i < call->awaited_count; i++) {
        if (is_awaited(call->awaited[i]) && awaited_rank(call->awaited[i]) >= 0) {
            return awaited_rank(call->awaited[i]);
        }
    }
    return -1;
}
