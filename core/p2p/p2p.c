#include "core/p2p/p2p.h"

#include "core/p2p/state.h"

enum weft_status weft_p2p_create(struct weft_matching_transport *transport,
                                 struct weft_p2p **created)
{
    struct weft_p2p *p2p = weft_calloc(transport->loop->system, 1, sizeof *p2p);
    if (!p2p) {
        return WEFT_ERR_MEMORY;
    }
    p2p->transport = transport;
    p2p->system = transport->loop->system;
    TAILQ_INIT(&p2p->communicators);
    TAILQ_INIT(&p2p->attached.segments);
    weft_requests_init(p2p);
    *created = p2p;
    return WEFT_OK;
}

void weft_p2p_destroy(struct weft_p2p *p2p)
{
    if (!p2p) {
        return;
    }
    p2p->refusal = WEFT_ERR_CLOSED;
    weft_requests_finalize(p2p);
    weft_communicators_release(p2p);
    weft_peers_release(p2p);
    weft_free(p2p->system, p2p);
}

uint32_t weft_p2p_max_context(const struct weft_p2p *p2p)
{
    return p2p->transport->max_context;
}

int32_t weft_p2p_max_tag(const struct weft_p2p *p2p)
{
    return p2p->transport->max_tag;
}

void weft_p2p_enable(struct weft_p2p *p2p, bool enabled)
{
    if (p2p->refusal != WEFT_ERR_CLOSED) {
        p2p->refusal = enabled ? WEFT_OK : WEFT_ERR_DISABLED;
    }
}

unsigned weft_p2p_progress(struct weft_p2p *p2p)
{
    unsigned before = p2p->completions;
    weft_loop_progress(p2p->transport->loop);
    return p2p->completions - before;
}

void weft_p2p_visit_unexpected(struct weft_p2p *p2p, weft_envelope_visitor *visit, void *context)
{
    p2p->transport->ops->visit_unexpected(p2p->transport, visit, context);
}

void weft_p2p_watch_ready_sends(struct weft_p2p *p2p, weft_envelope_visitor *visit, void *context)
{
    p2p->ready_watcher = visit;
    p2p->ready_context = context;
}

void *weft_p2p_allocate(struct weft_p2p *p2p, size_t bytes)
{
    return p2p->transport->ops->allocate(p2p->transport, bytes);
}

enum weft_status weft_p2p_free(struct weft_p2p *p2p, void *memory)
{
    return p2p->transport->ops->release(p2p->transport, memory);
}
