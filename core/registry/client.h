/*
 * A process's way to the registry. Callbacks come from the loop, never from within these calls,
 * and what they are given is valid until they return. They may call anything here that does not
 * block, weft_registry_destroy included.
 */
#ifndef WEFT_REGISTRY_CLIENT_H
#define WEFT_REGISTRY_CLIENT_H

#include "core/base/control.h"
#include "core/registry/command.h"

struct weft_registry;
struct weft_registry_batch;

/*
 * `results` has an item for each of the `completed` commands that succeeded. `status` is that of
 * the first that did not, or WEFT_ERR_PEER_DIED if the server has.
 */
typedef void weft_registry_done(void *context, enum weft_status status,
                                const struct weft_registry_result *results, size_t completed);

/* Takes the client's slot in `control`. `types` is optional, and lasts. NULL without memory. */
struct weft_registry *weft_registry_create(struct weft_control *control, struct weft_name server,
                                           const struct weft_type_table *types);

/* Ends what is outstanding with WEFT_ERR_CANCELLED, at once. `registry` may be NULL. */
void weft_registry_destroy(struct weft_registry *registry);

/*
 * Sends a command, and fills in the ids of its subscriptions and trigger. Nothing in it needs to
 * outlive the call. After WEFT_OK, `done` is called once, unless it is NULL. Notifications that
 * the command causes come before that. If it fails, its subscriptions and trigger hear nothing.
 *
 * Errors: WEFT_ERR_MEMORY, WEFT_ERR_ARGUMENT, WEFT_ERR_LIMIT, WEFT_ERR_PEER_DIED.
 */
WEFT_MUST_CHECK enum weft_status weft_registry_submit(struct weft_registry *registry,
                                                      const struct weft_registry_command *command,
                                                      weft_registry_done *done, void *context);

/* The blocking form. `result` is optional; release it as a weft_type_registry_result. */
WEFT_MUST_CHECK enum weft_status weft_registry_call(struct weft_registry *registry,
                                                    const struct weft_registry_command *command,
                                                    struct weft_registry_result *result);

/*
 * A compound request: commands that run in order, with no others between them, until one fails.
 * A batch ends when it is executed or abandoned, which must be before its registry is destroyed.
 * NULL without memory.
 */
struct weft_registry_batch *weft_registry_begin(struct weft_registry *registry);

/* Errors are those of weft_registry_submit, and leave the batch as it was. */
WEFT_MUST_CHECK enum weft_status weft_registry_add(struct weft_registry_batch *batch,
                                                   const struct weft_registry_command *command);
void weft_registry_abandon(struct weft_registry_batch *batch);
WEFT_MUST_CHECK enum weft_status weft_registry_execute(struct weft_registry_batch *batch,
                                                       weft_registry_done *done, void *context);

/* The blocking form. Both are optional; `results` has room for every command. */
WEFT_MUST_CHECK enum weft_status weft_registry_execute_call(struct weft_registry_batch *batch,
                                                            struct weft_registry_result *results,
                                                            size_t *completed);

/*
 * For the owner of a routed trigger, or whoever it has told: passes the news to another process,
 * whose trigger and subscriptions of the same names are called.
 */
WEFT_MUST_CHECK enum weft_status
weft_registry_rebroadcast(struct weft_registry *registry, struct weft_name to,
                          const struct weft_notification *notification);

/* Subscriptions and triggers with that context make no more calls, so that it can be freed. */
void weft_registry_mute(struct weft_registry *registry, const void *context);

/* Appends a line for each request and gate that it waits on. */
void weft_registry_describe(const struct weft_registry *registry, struct weft_text *text);

/* Messages dropped so far for being malformed or unexpected. */
uint64_t weft_registry_dropped(const struct weft_registry *registry);

#endif
