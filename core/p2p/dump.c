/* Says in words what the layer holds. */
#include <inttypes.h>

#include "core/p2p/state.h"

enum { WAITS_SHOWN = 8 };

struct census {
    const struct weft_communicator *communicator;
    struct weft_text *text; /* NULL to count only. */
    size_t count;
};

static void describe_request(const struct weft_request_state *request, struct weft_text *text)
{
    static const char *const verbs[] = {
        [WEFT_OPERATION_SEND] = "send to",
        [WEFT_OPERATION_RECEIVE] = "receive from",
        [WEFT_OPERATION_PROBE] = "probe",
    };
    const struct weft_operation *operation = &request->operation;
    weft_text_printf(text, "%s ", verbs[operation->kind]);
    if (request->rank == WEFT_ANY_SOURCE) {
        weft_text_printf(text, "any rank");
    } else {
        weft_text_printf(text, "rank %" PRId32, request->rank);
    }
    if (operation->selector.tag == WEFT_ANY_TAG) {
        weft_text_printf(text, ", any tag");
    } else {
        weft_text_printf(text, ", tag %" PRId32, operation->selector.tag);
    }
}

static size_t count_requests(const struct weft_requests *requests,
                             const struct weft_communicator *communicator,
                             enum weft_operation_kind kind, struct weft_text *text)
{
    size_t count = 0;
    const struct weft_request_state *request;
    TAILQ_FOREACH(request, requests, link) {
        if (request->communicator != communicator || request->operation.kind != kind) {
            continue;
        }
        count++;
        if (text) {
            weft_text_printf(text, "  ");
            describe_request(request, text);
            weft_text_printf(text, ", %zu bytes\n", request->operation.length);
        }
    }
    return count;
}

static void count_message(const struct weft_envelope *envelope, void *context)
{
    struct census *census = context;
    if (envelope->label.context != census->communicator->spec.context) {
        return;
    }
    census->count++;
    if (census->text) {
        weft_text_printf(census->text,
                         "  unexpected from rank %" PRId32 ", tag %" PRId32 ", %" PRIu64 " bytes\n",
                         envelope->label.source, envelope->label.tag, envelope->length);
    }
}

static size_t count_messages(struct weft_communicator *communicator, struct weft_text *text)
{
    struct census census = {.communicator = communicator, .text = text};
    weft_p2p_visit_unexpected(communicator->p2p, count_message, &census);
    return census.count;
}

static void dump_peers(struct weft_communicator *communicator, struct weft_text *text)
{
    struct weft_matching_transport *transport = communicator->p2p->transport;
    for (uint32_t rank = 0; rank < communicator->spec.size; rank++) {
        uint32_t process = weft_communicator_process(communicator, rank);
        const struct weft_peer *peer = weft_map_find(&communicator->p2p->peers, process);
        weft_text_printf(text, "  rank %" PRIu32 " is process %" PRIu32 ": ", rank, process);
        if (peer && peer->endpoint) {
            transport->ops->describe_endpoint(transport, peer->endpoint, text);
        } else {
            weft_text_printf(text, "%s", peer && peer->removed ? "removed" : "not added");
        }
        weft_text_printf(text, "\n");
    }
}

void weft_p2p_dump(struct weft_communicator *communicator, unsigned verbosity,
                   struct weft_text *text)
{
    const struct weft_p2p *p2p = communicator->p2p;
    const struct weft_communicator_spec *spec = &communicator->spec;
    weft_text_printf(text,
                     "context %" PRIu32 ": rank %" PRIu32 ", %" PRIu32
                     " peers, %zu sends, %zu receives, %zu unexpected%s\n",
                     spec->context, spec->rank, spec->size,
                     count_requests(&p2p->active, communicator, WEFT_OPERATION_SEND, NULL),
                     count_requests(&p2p->active, communicator, WEFT_OPERATION_RECEIVE, NULL),
                     count_messages(communicator, NULL),
                     p2p->refusal == WEFT_OK ? "" : ", disabled");
    if (verbosity >= 1) {
        dump_peers(communicator, text);
    }
    if (verbosity >= 2) {
        count_requests(&p2p->active, communicator, WEFT_OPERATION_SEND, text);
        count_requests(&p2p->active, communicator, WEFT_OPERATION_RECEIVE, text);
        count_requests(&p2p->probes, communicator, WEFT_OPERATION_PROBE, text);
        count_messages(communicator, text);
    }
}

static void describe_waits(const struct weft_requests *requests, struct weft_text *text)
{
    size_t count = 0;
    const struct weft_request_state *request;
    TAILQ_FOREACH(request, requests, link) {
        if (count++ < WAITS_SHOWN) {
            weft_text_printf(text, "waits to ");
            describe_request(request, text);
            weft_text_printf(text, "\n");
        }
    }
    if (count > WAITS_SHOWN) {
        weft_text_printf(text, "waits for %zu more requests\n", count - WAITS_SHOWN);
    }
}

void weft_p2p_describe_waits(struct weft_p2p *p2p, struct weft_text *text)
{
    describe_waits(&p2p->active, text);
    describe_waits(&p2p->probes, text);
}
