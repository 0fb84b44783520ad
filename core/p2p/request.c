/* Requests: how they start, complete and are recycled. */
#include <string.h>

#include "core/p2p/state.h"

static struct weft_request_state *state_of(struct weft_request *request)
{
    return WEFT_CONTAINER_OF(request, struct weft_request_state, public);
}

static struct weft_requests *list_of(struct weft_p2p *p2p, const struct weft_request_state *request)
{
    return request->operation.kind == WEFT_OPERATION_PROBE ? &p2p->probes : &p2p->active;
}

static void recycle(struct weft_request_state *request)
{
    struct weft_communicator *communicator = request->communicator;
    weft_pool_return(&communicator->p2p->requests, request);
    weft_communicator_drop(communicator);
}

static void activate(struct weft_p2p *p2p, struct weft_request_state *request)
{
    request->public.active = true;
    if (request->peer) {
        request->peer->pending++;
    }
    TAILQ_INSERT_TAIL(list_of(p2p, request), request, link);
}

static void deactivate(struct weft_p2p *p2p, struct weft_request_state *request)
{
    request->public.active = false;
    if (request->peer) {
        request->peer->pending--;
    }
    TAILQ_REMOVE(list_of(p2p, request), request, link);
    if (request->copy) {
        weft_attached_return(&p2p->attached, &request->segment);
    }
}

/* Set field by field: a copy of the whole would wait for the stores that made it. */
static void set_status(struct weft_p2p_status *status, const struct weft_envelope *envelope,
                       size_t length, enum weft_status outcome)
{
    status->cancelled = outcome == WEFT_ERR_CANCELLED;
    status->error = status->cancelled ? WEFT_OK : outcome;
    status->source = envelope->label.source;
    status->tag = envelope->label.tag;
    status->length = length;
    status->sent_length = envelope->length;
    status->signature = envelope->signature;
}

static void complete(struct weft_p2p *p2p, struct weft_request_state *request,
                     enum weft_status outcome)
{
    const struct weft_operation *operation = &request->operation;
    WEFT_ASSERT(request->public.active);
    deactivate(p2p, request);
    set_status(&request->public.status, &operation->matched, operation->delivered, outcome);
    p2p->completions += !request->copy;
    if (request->released) {
        recycle(request);
    } else if (request->done) {
        request->callback_due = true;
        TAILQ_INSERT_TAIL(&p2p->callbacks, request, link);
        weft_loop_defer(p2p->transport->loop, &p2p->run_callbacks);
    }
}

static void on_complete(struct weft_matching_user *user, struct weft_operation *operation,
                        enum weft_status outcome)
{
    struct weft_p2p *p2p = WEFT_CONTAINER_OF(user, struct weft_p2p, user);
    if (operation->kind != WEFT_OPERATION_SEND && operation->kind != WEFT_OPERATION_RECEIVE) {
        WEFT_PROBE("p2p.strange_completion");
        outcome = WEFT_ERR_INTERNAL;
    }
    complete(p2p, WEFT_CONTAINER_OF(operation, struct weft_request_state, operation), outcome);
}

/* Completes a waiting probe if there is an answer. */
static void try_probe(struct weft_p2p *p2p, struct weft_request_state *request)
{
    struct weft_operation *operation = &request->operation;
    enum weft_status status = p2p->transport->ops->probe(
        p2p->transport, &operation->selector, operation->endpoint, &operation->matched,
        request->claiming ? &request->public.claimed : NULL);
    if (status != WEFT_ERR_AGAIN) {
        operation->delivered = operation->matched.length;
        complete(p2p, request, status);
    }
}

static void on_unexpected(struct weft_matching_user *user, const struct weft_envelope *envelope)
{
    struct weft_p2p *p2p = WEFT_CONTAINER_OF(user, struct weft_p2p, user);
    if (envelope && envelope->ready) {
        WEFT_PROBE("p2p.ready_send_unexpected");
        if (p2p->ready_watcher) {
            p2p->ready_watcher(envelope, p2p->ready_context);
        }
    }
    struct weft_request_state *request;
    struct weft_request_state *next;
    TAILQ_FOREACH_SAFE(request, &p2p->probes, link, next) {
        try_probe(p2p, request);
    }
}

static void run_callbacks(struct weft_deferred *deferred)
{
    struct weft_p2p *p2p = WEFT_CONTAINER_OF(deferred, struct weft_p2p, run_callbacks);
    struct weft_request_state *request;
    while ((request = TAILQ_FIRST(&p2p->callbacks))) {
        TAILQ_REMOVE(&p2p->callbacks, request, link);
        request->callback_due = false;
        request->done(&request->public, request->context);
    }
}

void weft_requests_init(struct weft_p2p *p2p)
{
    weft_pool_init(&p2p->requests, p2p->system,
                   offsetof(struct weft_request_state, operation) + p2p->transport->operation_bytes,
                   WEFT_POOL_UNBOUNDED);
    TAILQ_INIT(&p2p->active);
    TAILQ_INIT(&p2p->probes);
    TAILQ_INIT(&p2p->callbacks);
    p2p->run_callbacks.run = run_callbacks;
    p2p->user = (struct weft_matching_user){on_complete, on_unexpected};
    p2p->transport->user = &p2p->user;
}

void weft_requests_finalize(struct weft_p2p *p2p)
{
    p2p->transport->ops->finalize(p2p->transport);
    WEFT_ASSERT(TAILQ_EMPTY(&p2p->active));
    while (!TAILQ_EMPTY(&p2p->probes)) {
        complete(p2p, TAILQ_FIRST(&p2p->probes), WEFT_ERR_CLOSED);
    }
    run_callbacks(&p2p->run_callbacks);
    weft_loop_cancel(p2p->transport->loop, &p2p->run_callbacks);
    weft_pool_release(&p2p->requests);
}

static enum weft_status check(const struct weft_transfer *transfer, enum weft_operation_kind kind)
{
    const struct weft_communicator *communicator = transfer->communicator;
    bool wild = kind != WEFT_OPERATION_SEND;
    bool rank_fits = (uint32_t)transfer->rank < communicator->spec.size ||
                     (wild && transfer->rank == WEFT_ANY_SOURCE);
    bool tag_fits = transfer->tag <= communicator->p2p->transport->max_tag &&
                    (wild || transfer->tag != WEFT_ANY_TAG);
    return rank_fits && tag_fits ? WEFT_OK : WEFT_ERR_ARGUMENT;
}

static enum weft_status create(const struct weft_transfer *transfer, enum weft_operation_kind kind,
                               struct weft_request_state **created)
{
    struct weft_communicator *communicator = transfer->communicator;
    enum weft_status status = check(transfer, kind);
    if (status != WEFT_OK) {
        return status;
    }
    struct weft_request_state *request = weft_pool_take(&communicator->p2p->requests);
    if (!request) {
        return WEFT_ERR_MEMORY;
    }
    communicator->references++;
    request->public = (struct weft_request){0};
    request->communicator = communicator;
    request->rank = transfer->rank;
    request->persistent = false;
    request->released = false;
    request->callback_due = false;
    request->claiming = false;
    request->copy = false;
    request->done = transfer->done;
    request->context = transfer->context;

    struct weft_operation *operation = &request->operation;
    int32_t source =
        kind == WEFT_OPERATION_SEND ? (int32_t)communicator->spec.rank : transfer->rank;
    operation->kind = kind;
    operation->mode = transfer->mode;
    operation->selector = (struct weft_selector){communicator->spec.context, source, transfer->tag};
    operation->buffer = transfer->buffer;
    operation->length = transfer->length;
    operation->signature = transfer->signature;
    *created = request;
    return WEFT_OK;
}

/* Whether anything may start towards `rank`. `*peer` is NULL for any source. */
static enum weft_status admit(struct weft_communicator *communicator, int32_t rank,
                              struct weft_peer **peer)
{
    *peer = NULL;
    if (communicator->p2p->refusal != WEFT_OK) {
        WEFT_PROBE("p2p.refused");
        return communicator->p2p->refusal;
    }
    return rank == WEFT_ANY_SOURCE ? WEFT_OK : weft_peer_use(communicator, rank, peer);
}

static enum weft_status start(struct weft_request_state *request, struct weft_message *claimed);

/* The copy travels in a request of its own, which leaves the user's free to start again. */
static enum weft_status send_copy(struct weft_p2p *p2p, const struct weft_request_state *original)
{
    struct weft_request_state *copy = weft_pool_take(&p2p->requests);
    if (!copy) {
        return WEFT_ERR_MEMORY;
    }
    *copy = *original;
    copy->communicator->references++;
    copy->released = copy->copy = true;
    struct weft_operation *operation = &copy->operation;
    enum weft_status status = weft_attached_take(&p2p->attached, &copy->segment, operation->length);
    if (status == WEFT_OK) {
        operation->mode = WEFT_SEND_STANDARD;
        if (operation->length > 0) {
            operation->buffer = memcpy(p2p->attached.space + copy->segment.offset,
                                       operation->buffer, operation->length);
        }
        status = start(copy, NULL);
    }
    if (status != WEFT_OK) {
        recycle(copy);
    }
    return status;
}

static enum weft_status hand_over(struct weft_p2p *p2p, struct weft_request_state *request,
                                  struct weft_message *claimed)
{
    struct weft_matching_transport *transport = p2p->transport;
    struct weft_operation *operation = &request->operation;
    operation->matched = (struct weft_envelope){.label = operation->selector};
    operation->delivered = 0;
    switch (operation->kind) {
    case WEFT_OPERATION_RECEIVE:
        return transport->ops->receive(transport, operation, claimed);
    case WEFT_OPERATION_PROBE:
        try_probe(p2p, request);
        return WEFT_OK;
    case WEFT_OPERATION_SEND:
        break;
    }
    operation->matched.length = operation->delivered = operation->length;
    if (operation->mode != WEFT_SEND_BUFFERED) {
        return transport->ops->send(transport, operation);
    }
    enum weft_status status = send_copy(p2p, request);
    if (status == WEFT_OK) {
        complete(p2p, request, WEFT_OK);
    }
    return status;
}

/* A released request may have been recycled by the time this returns WEFT_OK. */
static enum weft_status start(struct weft_request_state *request, struct weft_message *claimed)
{
    struct weft_p2p *p2p = request->communicator->p2p;
    /* A copy shares its original's peer, which has just been admitted. */
    enum weft_status status =
        request->copy ? WEFT_OK : admit(request->communicator, request->rank, &request->peer);
    if (status != WEFT_OK) {
        return status;
    }
    request->operation.endpoint = request->peer ? request->peer->endpoint : NULL;
    activate(p2p, request);
    status = hand_over(p2p, request, claimed);
    if (status != WEFT_OK) {
        deactivate(p2p, request);
    }
    return status;
}

static enum weft_status start_once(const struct weft_transfer *transfer,
                                   enum weft_operation_kind kind, bool claiming,
                                   struct weft_message *claimed, struct weft_request **started)
{
    struct weft_request_state *request;
    enum weft_status status = create(transfer, kind, &request);
    if (status != WEFT_OK) {
        return status;
    }
    request->claiming = claiming;
    status = start(request, claimed);
    if (status != WEFT_OK) {
        recycle(request);
        return status;
    }
    *started = &request->public;
    return WEFT_OK;
}

enum weft_status weft_p2p_isend(const struct weft_transfer *transfer, struct weft_request **request)
{
    return start_once(transfer, WEFT_OPERATION_SEND, false, NULL, request);
}

enum weft_status weft_p2p_ireceive(const struct weft_transfer *transfer,
                                   struct weft_request **request)
{
    return start_once(transfer, WEFT_OPERATION_RECEIVE, false, NULL, request);
}

enum weft_status weft_p2p_probe_request(const struct weft_transfer *transfer, bool claim,
                                        struct weft_request **request)
{
    return start_once(transfer, WEFT_OPERATION_PROBE, claim, NULL, request);
}

enum weft_status weft_p2p_ireceive_claimed(const struct weft_transfer *transfer,
                                           struct weft_message *claimed,
                                           struct weft_request **request)
{
    struct weft_transfer anything = *transfer;
    anything.rank = WEFT_ANY_SOURCE;
    anything.tag = WEFT_ANY_TAG;
    return start_once(&anything, WEFT_OPERATION_RECEIVE, false, claimed, request);
}

static enum weft_status create_persistent(const struct weft_transfer *transfer,
                                          enum weft_operation_kind kind,
                                          struct weft_request **created)
{
    struct weft_request_state *request;
    enum weft_status status = create(transfer, kind, &request);
    if (status == WEFT_OK) {
        request->persistent = true;
        *created = &request->public;
    }
    return status;
}

enum weft_status weft_p2p_send_init(const struct weft_transfer *transfer,
                                    struct weft_request **request)
{
    return create_persistent(transfer, WEFT_OPERATION_SEND, request);
}

enum weft_status weft_p2p_receive_init(const struct weft_transfer *transfer,
                                       struct weft_request **request)
{
    return create_persistent(transfer, WEFT_OPERATION_RECEIVE, request);
}

enum weft_status weft_p2p_start(struct weft_request *const *requests, size_t count)
{
    enum weft_status status = WEFT_OK;
    for (size_t i = 0; i < count && status == WEFT_OK; i++) {
        struct weft_request_state *request = state_of(requests[i]);
        bool startable = request->persistent && !request->public.active && !request->callback_due;
        status = startable ? start(request, NULL) : WEFT_ERR_STATE;
    }
    return status;
}

void weft_p2p_cancel(struct weft_request *request)
{
    struct weft_request_state *state = state_of(request);
    struct weft_p2p *p2p = state->communicator->p2p;
    if (!request->active) {
        return;
    }
    if (state->operation.kind == WEFT_OPERATION_PROBE) {
        complete(p2p, state, WEFT_ERR_CANCELLED);
    } else {
        p2p->transport->ops->cancel(p2p->transport, &state->operation);
    }
}

void weft_p2p_release(struct weft_request *request)
{
    struct weft_request_state *state = state_of(request);
    WEFT_ASSERT(!state->released);
    state->released = true;
    if (state->callback_due) {
        TAILQ_REMOVE(&state->communicator->p2p->callbacks, state, link);
    }
    if (request->active) {
        WEFT_PROBE("p2p.released_while_active");
    } else {
        recycle(state);
    }
}

enum weft_status weft_p2p_iprobe(const struct weft_transfer *transfer,
                                 struct weft_p2p_status *found, struct weft_message **claimed)
{
    struct weft_communicator *communicator = transfer->communicator;
    struct weft_matching_transport *transport = communicator->p2p->transport;
    struct weft_peer *peer;
    enum weft_status status = check(transfer, WEFT_OPERATION_PROBE);
    if (status != WEFT_OK || (status = admit(communicator, transfer->rank, &peer)) != WEFT_OK) {
        return status;
    }
    struct weft_selector selector = {communicator->spec.context, transfer->rank, transfer->tag};
    struct weft_envelope envelope;
    status = transport->ops->probe(transport, &selector, peer ? peer->endpoint : NULL, &envelope,
                                   claimed);
    if (status == WEFT_OK && found) {
        set_status(found, &envelope, envelope.length, WEFT_OK);
    }
    return status;
}
