/* Communicators: a context, and a table from ranks to processes. */
#include <string.h>

#include "core/p2p/state.h"

enum weft_status weft_p2p_add_communicator(struct weft_p2p *p2p,
                                           const struct weft_communicator_spec *spec,
                                           struct weft_communicator **added)
{
    struct weft_system *system = p2p->system;
    if (spec->context > p2p->transport->max_context || spec->size == 0 || spec->size > INT32_MAX ||
        spec->rank > INT32_MAX) {
        return WEFT_ERR_ARGUMENT;
    }
    struct weft_communicator *communicator =
        weft_hash_find(&p2p->by_context, &spec->context, sizeof spec->context);
    if (communicator) {
        return WEFT_ERR_DUPLICATE;
    }
    size_t table_bytes = spec->processes ? spec->size * sizeof *spec->processes : 0;
    communicator = weft_alloc(system, sizeof *communicator + table_bytes);
    if (!communicator) {
        return WEFT_ERR_MEMORY;
    }
    *communicator = (struct weft_communicator){.p2p = p2p, .spec = *spec, .references = 1};
    if (spec->processes) {
        communicator->spec.processes = memcpy(communicator->table, spec->processes, table_bytes);
    }
    if (!WEFT_HASH_ADD(&p2p->by_context, system, communicator, &communicator->spec.context,
                       sizeof spec->context)) {
        weft_free(system, communicator);
        return WEFT_ERR_MEMORY;
    }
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
    struct weft_system *system = communicator->p2p->system;
    WEFT_ASSERT(!communicator->removed);
    communicator->removed = true;
    weft_hash_remove(&communicator->p2p->by_context, system, &communicator->hashed);
    if (communicator->references > 1) {
        WEFT_PROBE("p2p.communicator_lingers");
    }
    weft_communicator_drop(communicator);
}

void weft_communicators_release(struct weft_p2p *p2p)
{
    struct weft_system *system = p2p->system;
    struct weft_communicator *communicator;
    WEFT_HASH_FOREACH(&p2p->by_context, communicator) {
        weft_hash_remove(&p2p->by_context, system, &communicator->hashed);
    }
    while (!TAILQ_EMPTY(&p2p->communicators)) {
        destroy(TAILQ_FIRST(&p2p->communicators));
    }
}
