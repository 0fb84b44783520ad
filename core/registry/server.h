/* The registry's one server. Its own process reaches it through a client, as any other does. */
#ifndef WEFT_REGISTRY_SERVER_H
#define WEFT_REGISTRY_SERVER_H

#include "core/base/control.h"
#include "core/wire/type.h"

struct weft_registry_server;

/* Takes the server's slot in `control`. `types` is optional, and lasts. NULL without memory. */
struct weft_registry_server *weft_registry_server_create(struct weft_control *control,
                                                         const struct weft_type_table *types);

/* `server` may be NULL. */
void weft_registry_server_destroy(struct weft_registry_server *server);

/*
 * Ends a process's subscriptions and triggers, and fails the gates that it takes part in, now or
 * later. Its entries stay. The control's `peer_died` does the same; repeats are harmless.
 */
void weft_registry_server_peer_died(struct weft_registry_server *server, struct weft_name peer);

/* Messages refused so far for being malformed. */
uint64_t weft_registry_server_dropped(const struct weft_registry_server *server);

#endif
