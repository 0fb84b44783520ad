/* The service's publications and subscriptions. */
#include "core/iof/service_state.h"

#include "core/base/probe.h"

static void remove_publication(struct weft_iof_service *service,
                               struct weft_iof_publication *publication)
{
    struct weft_system *system = service->system;
    weft_iof_index_remove(&service->by_endpoint, &publication->entry);
    weft_iof_relay_drop_sink(service, publication);
    weft_hash_remove(&service->publications, system, &publication->hashed);
    weft_free(system, publication);
}

static void remove_subscription(struct weft_iof_service *service,
                                struct weft_iof_subscription *subscription)
{
    struct weft_system *system = service->system;
    weft_iof_index_remove(&service->by_origin, &subscription->entry);
    weft_iof_relay_review(service, subscription->terms.origin);
    weft_hash_remove(&service->subscriptions, system, &subscription->hashed);
    weft_free(system, subscription);
}

static enum weft_status publish(struct weft_iof_service *service, struct weft_iof_remote sink,
                                struct weft_iof_selector endpoint)
{
    struct weft_system *system = service->system;
    struct weft_iof_publication *publication = weft_calloc(system, 1, sizeof *publication);
    if (!publication) {
        return WEFT_ERR_MEMORY;
    }
    publication->sink = sink;
    publication->endpoint = endpoint;
    if (!WEFT_HASH_ADD(&service->publications, system, publication, &publication->sink,
                       sizeof sink)) {
        weft_free(system, publication);
        return WEFT_ERR_MEMORY;
    }
    weft_iof_index_add(&service->by_endpoint, &publication->entry, endpoint);
    service->epoch++;
    return WEFT_OK;
}

static enum weft_status subscribe(struct weft_iof_service *service,
                                  const struct weft_iof_terms *terms)
{
    struct weft_system *system = service->system;
    struct weft_iof_subscription *subscription = weft_calloc(system, 1, sizeof *subscription);
    if (!subscription) {
        return WEFT_ERR_MEMORY;
    }
    subscription->terms = *terms;
    if (!WEFT_HASH_ADD(&service->subscriptions, system, subscription, &subscription->terms,
                       sizeof *terms)) {
        weft_free(system, subscription);
        return WEFT_ERR_MEMORY;
    }
    weft_iof_index_add(&service->by_origin, &subscription->entry, terms->origin);
    service->epoch++;
    return WEFT_OK;
}

static enum weft_status change_publication(struct weft_iof_service *service, struct weft_name from,
                                           const struct weft_iof_message *request)
{
    struct weft_iof_remote sink = {from, request->sink};
    struct weft_iof_publication *publication =
        weft_hash_find(&service->publications, &sink, sizeof sink);
    bool identical =
        publication && weft_iof_selectors_equal(publication->endpoint, request->target);
    if (request->kind == WEFT_IOF_UNPUBLISH) {
        if (identical) {
            remove_publication(service, publication);
        }
        return identical ? WEFT_OK : WEFT_ERR_NOT_FOUND;
    }
    if (publication) {
        WEFT_PROBE("iof.repeated_publish");
        return identical ? WEFT_OK : WEFT_ERR_DUPLICATE;
    }
    return publish(service, sink, request->target);
}

/* Clears the fields that the mask ignores, so that identical selectors have the same bytes. */
static struct weft_iof_selector normalise(struct weft_iof_selector selector)
{
    selector.name.job = selector.mask & WEFT_NAME_JOB ? selector.name.job : 0;
    selector.name.rank = selector.mask & WEFT_NAME_RANK ? selector.name.rank : 0;
    return selector;
}

static enum weft_status change_subscription(struct weft_iof_service *service, struct weft_name from,
                                            const struct weft_iof_message *request)
{
    struct weft_iof_terms terms = {from, normalise(request->origin), normalise(request->target)};
    struct weft_iof_subscription *subscription =
        weft_hash_find(&service->subscriptions, &terms, sizeof terms);
    if (!subscription) {
        return request->kind == WEFT_IOF_SUBSCRIBE ? subscribe(service, &terms)
                                                   : WEFT_ERR_NOT_FOUND;
    }
    if (request->kind == WEFT_IOF_UNSUBSCRIBE) {
        remove_subscription(service, subscription);
    } else {
        WEFT_PROBE("iof.repeated_subscribe");
    }
    return WEFT_OK;
}

enum weft_status weft_iof_routes_change(struct weft_iof_service *service, struct weft_name from,
                                        const struct weft_iof_message *request)
{
    return request->kind == WEFT_IOF_PUBLISH || request->kind == WEFT_IOF_UNPUBLISH
               ? change_publication(service, from, request)
               : change_subscription(service, from, request);
}

void weft_iof_routes_forget(struct weft_iof_service *service, const struct weft_name *proxy)
{
    struct weft_iof_publication *publication;
    WEFT_HASH_FOREACH(&service->publications, publication) {
        if (!proxy || weft_name_equal(publication->sink.proxy, *proxy)) {
            remove_publication(service, publication);
        }
    }
    struct weft_iof_subscription *subscription;
    WEFT_HASH_FOREACH(&service->subscriptions, subscription) {
        if (!proxy || weft_name_equal(subscription->terms.proxy, *proxy)) {
            remove_subscription(service, subscription);
        }
    }
}
