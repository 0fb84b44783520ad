/* The blocking forms, which turn the loop until a request completes. */
#include "core/p2p/state.h"

enum weft_status weft_p2p_wait(struct weft_request *request)
{
    const struct weft_p2p *p2p =
        WEFT_CONTAINER_OF(request, struct weft_request_state, public)->communicator->p2p;
    while (request->active) {
        weft_loop_turn(p2p->transport->loop);
    }
    return request->status.error;
}

static enum weft_status wait_and_release(struct weft_request *request,
                                         struct weft_p2p_status *status,
                                         struct weft_message **claimed)
{
    enum weft_status error = weft_p2p_wait(request);
    if (status) {
        *status = request->status;
    }
    if (claimed) {
        *claimed = request->claimed;
    }
    weft_p2p_release(request);
    return error;
}

enum weft_status weft_p2p_send(const struct weft_transfer *transfer)
{
    struct weft_request *request;
    enum weft_status error = weft_p2p_isend(transfer, &request);
    return error == WEFT_OK ? wait_and_release(request, NULL, NULL) : error;
}

enum weft_status weft_p2p_receive(const struct weft_transfer *transfer,
                                  struct weft_p2p_status *status)
{
    struct weft_request *request;
    enum weft_status error = weft_p2p_ireceive(transfer, &request);
    return error == WEFT_OK ? wait_and_release(request, status, NULL) : error;
}

enum weft_status weft_p2p_probe(const struct weft_transfer *transfer,
                                struct weft_p2p_status *status, struct weft_message **claimed)
{
    struct weft_request *request;
    enum weft_status error = weft_p2p_probe_request(transfer, claimed != NULL, &request);
    return error == WEFT_OK ? wait_and_release(request, status, claimed) : error;
}
