/* The service's publications and subscriptions, and the routes that join them. */
#include "core/iof/service_state.h"

#include "core/base/probe.h"

static bool add_route(struct weft_iof_service *service, struct weft_iof_subscription *subscription,
                      struct weft_iof_publication *publication)
{
    if (!weft_iof_selectors_match(subscription->target, publication->endpoint)) {
        return true;
    }
    struct weft_iof_route *route = weft_alloc(service->system, sizeof *route);
    if (!route) {
        return false;
    }
    *route = (struct weft_iof_route){.subscription = subscription, .publication = publication};
    TAILQ_INSERT_TAIL(&subscription->routes, route, of_subscription);
    LIST_INSERT_HEAD(&publication->routes, route, of_publication);
    service->epoch++;
    return true;
}

static void remove_route(struct weft_iof_service *service, struct weft_iof_route *route)
{
    TAILQ_REMOVE(&route->subscription->routes, route, of_subscription);
    LIST_REMOVE(route, of_publication);
    weft_free(service->system, route);
}

static void remove_publication(struct weft_iof_service *service,
                               struct weft_iof_publication *publication)
{
    struct weft_system *system = service->system;
    while (!LIST_EMPTY(&publication->routes)) {
        remove_route(service, LIST_FIRST(&publication->routes));
    }
    weft_iof_relay_review(service, publication);
    HASH_DEL(service->publications, publication);
    weft_free(system, publication);
}

static void remove_subscription(struct weft_iof_service *service,
                                struct weft_iof_subscription *subscription)
{
    struct weft_iof_route *route;
    while ((route = TAILQ_FIRST(&subscription->routes))) {
        struct weft_iof_publication *publication = route->publication;
        remove_route(service, route);
        weft_iof_relay_review(service, publication);
    }
    TAILQ_REMOVE(&service->subscriptions, subscription, link);
    weft_free(service->system, subscription);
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
    HASH_ADD(hh, service->publications, sink, sizeof sink, publication);
    if (!WEFT_HASH_ADDED(publication, hh)) {
        weft_free(system, publication);
        return WEFT_ERR_MEMORY;
    }
    struct weft_iof_subscription *subscription;
    TAILQ_FOREACH(subscription, &service->subscriptions, link) {
        if (!add_route(service, subscription, publication)) {
            remove_publication(service, publication);
            return WEFT_ERR_MEMORY;
        }
    }
    return WEFT_OK;
}

static enum weft_status subscribe(struct weft_iof_service *service, struct weft_name from,
                                  const struct weft_iof_message *request)
{
    struct weft_iof_subscription *subscription = weft_alloc(service->system, sizeof *subscription);
    if (!subscription) {
        return WEFT_ERR_MEMORY;
    }
    *subscription = (struct weft_iof_subscription){
        .proxy = from, .origin = request->origin, .target = request->target};
    TAILQ_INIT(&subscription->routes);
    TAILQ_INSERT_TAIL(&service->subscriptions, subscription, link);
    for (struct weft_iof_publication *each = service->publications; each; each = each->hh.next) {
        if (!add_route(service, subscription, each)) {
            remove_subscription(service, subscription);
            return WEFT_ERR_MEMORY;
        }
    }
    return WEFT_OK;
}

static enum weft_status change_publication(struct weft_iof_service *service, struct weft_name from,
                                           const struct weft_iof_message *request)
{
    struct weft_iof_remote sink = {from, request->sink};
    struct weft_iof_publication *publication;
    HASH_FIND(hh, service->publications, &sink, sizeof sink, publication);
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

static enum weft_status change_subscription(struct weft_iof_service *service, struct weft_name from,
                                            const struct weft_iof_message *request)
{
    struct weft_iof_subscription *subscription;
    TAILQ_FOREACH(subscription, &service->subscriptions, link) {
        if (weft_name_equal(subscription->proxy, from) &&
            weft_iof_selectors_equal(subscription->origin, request->origin) &&
            weft_iof_selectors_equal(subscription->target, request->target)) {
            break;
        }
    }
    if (!subscription) {
        return request->kind == WEFT_IOF_SUBSCRIBE ? subscribe(service, from, request)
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
    struct weft_iof_publication *publication, *next_publication;
    HASH_ITER(hh, service->publications, publication, next_publication) {
        if (!proxy || weft_name_equal(publication->sink.proxy, *proxy)) {
            remove_publication(service, publication);
        }
    }
    struct weft_iof_subscription *subscription, *next_subscription;
    TAILQ_FOREACH_SAFE(subscription, &service->subscriptions, link, next_subscription) {
        if (!proxy || weft_name_equal(subscription->proxy, *proxy)) {
            remove_subscription(service, subscription);
        }
    }
}
