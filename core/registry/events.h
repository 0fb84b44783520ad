/* The registry's events. `process` is the weft_name_key of the client concerned. */
#ifndef WEFT_REGISTRY_EVENTS_H
#define WEFT_REGISTRY_EVENTS_H

#include "core/base/event.h"
#include "core/registry/command.h"

/* One entry added, deleted or changed. */
struct weft_registry_change {
    const char *segment;
    const char *const *tokens;
    size_t token_count;
    const char *key;
    const struct weft_value *before; /* NULL if it was added. */
    const struct weft_value *after;  /* NULL if it was deleted. */
};

/* At a client. */
extern struct weft_event_type weft_event_registry_submit;   /* process, request, command */
extern struct weft_event_type weft_event_registry_complete; /* process, request, status */
/* process, id, status, records. Its detail is the datum, or NULL with an error. */
extern struct weft_event_type weft_event_registry_deliver;
/* process, id, status. Its detail is the notification, or NULL with an error. */
extern struct weft_event_type weft_event_registry_triggered;

/* At the server. */
/* container, which counts from 1. Its detail is the struct weft_registry_change. */
extern struct weft_event_type weft_event_registry_change;
/* process, request, command, status: follows its changes. Its detail is the command. */
extern struct weft_event_type weft_event_registry_execute;
extern struct weft_event_type weft_event_registry_reply; /* process, request, status */
/* process, id, kind, routed. Its detail is the notification. */
extern struct weft_event_type weft_event_registry_notify;
/* process, id: a trigger fires for this member, and wakes the subscriptions attached. */
extern struct weft_event_type weft_event_registry_fire;
/* process, id, status: a subscription, or a member of a trigger, has gone. */
extern struct weft_event_type weft_event_registry_end;

#endif
