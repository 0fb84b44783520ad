/* Communicators: a context, and a table from ranks to processes. */
#include <string.h>

#include "core/p2p/state.h"

static int compare_contexts(const struct weft_communicator *a, const struct weft_communicator *b)
{
    return WEFT_ORDER(a->spec.context, b->spec.context);
}

WEFT_RB_GENERATE(weft_context_tree, weft_communicator, node, compare_contexts)

enum weft_status weft_p2p_add_communicator(struct weft_p2p *p2p,
                                           const struct weft_communicator_spec *spec,
                                           struct weft_communicator **added)
{
    struct weft_system *system = p2p->system;
    if (spec->context > p2p->transport->max_context || spec->size == 0 || spec->size > INT32_MAX ||
        spec->rank > INT32_MAX) {
        return WEFT_ERR_ARGUMENT;
    }
    if (RB_FIND(weft_context_tree, &p2p->by_context, &(struct weft_communicator){.spec = *spec})) {
        return WEFT_ERR_DUPLICATE;
    }
    size_t table_bytes = spec->processes ? spec->size * sizeof *spec->processes : 0;
    struct weft_communicator *communicator = weft_alloc(system, sizeof *communicator + table_bytes);
    if (!communicator) {
        return WEFT_ERR_MEMORY;
    }
    *communicator = (struct weft_communicator){.p2p = p2p, .spec = *spec, .references = 1};
    if (spec->processes) {
        communicator->spec.processes = memcpy(communicator->table, spec->processes, table_bytes);
    }
    RB_INSERT(weft_context_tree, &p2p->by_context, communicator);
    TAILQ_INSERT_TAIL(&p2p->communicators, communicator, link);
    *added = communicator;
    return WEFT_OK;
}

static void destroy(struct weft_communicator *communicator)
{
    TAILQ_REMOVE(&communicator->p2p->communicators, communicator, link);
    weft_free(communicator->p2p->system, communicator);
}

void weft_communicator_drop(struct weft_communicator *communicator)
{
    if (--communicator->references == 0) {
        destroy(communicator);
    }
}

void weft_p2p_remove_communicator(struct weft_communicator *communicator)
{
    WEFT_ASSERT(!communicator->removed);
    communicator->removed = true;
    RB_REMOVE(weft_context_tree, &communicator->p2p->by_context, communicator);
    if (communicator->references > 1) {
        WEFT_PROBE("p2p.communicator_lingers");
    }
    weft_communicator_drop(communicator);
}

void weft_communicators_release(struct weft_p2p *p2p)
{
    while (!TAILQ_EMPTY(&p2p->communicators)) {
        destroy(TAILQ_FIRST(&p2p->communicators));
    }
}
