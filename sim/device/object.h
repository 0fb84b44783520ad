/* What all verbs objects share: a handle, an owner, a limit, and the rules for destroying one. */
#ifndef WEFT_DEVICE_OBJECT_H
#define WEFT_DEVICE_OBJECT_H

#include "sim/device/model.h"

/*
 * A zeroed object of `bytes`, in the context of `request->object`, with its handle in the reply.
 * NULL after refusing with ENOMEM, if the adapter has no more.
 */
void *weft_object_create(struct weft_request *request, enum weft_kind kind, size_t bytes);

/* Takes it out of every table and drops its unread events. The caller frees it. */
void weft_object_remove(struct weft_object *object);

static inline struct weft_object **weft_object_recent(struct weft_client *client, uint32_t handle)
{
    return &client->recent[handle * WEFT_GOLDEN_RATIO >> (64 - WEFT_RECENT_BITS)];
}

/* The client's object of that kind and handle, or NULL. */
static inline void *weft_object_find(struct weft_client *client, enum weft_kind kind,
                                     uint32_t handle)
{
    struct weft_object **recent = weft_object_recent(client, handle);
    if (!*recent || (*recent)->handle != handle) {
        struct weft_object *object = weft_numbers_find(&client->devices->handles, handle);
        if (!object || object->client != client) {
            return NULL;
        }
        *recent = object;
    }
    return (*recent)->kind == kind ? *recent : NULL;
}

/* The same, within the context of `request->object`. NULL after refusing with EINVAL. */
void *weft_object_need(struct weft_request *request, enum weft_kind kind, uint32_t handle,
                       const char *role);

/* Destroys `request->object`, unless it is in use or has unacknowledged events. */
int weft_call_destroy(struct weft_request *request);
int weft_call_ack_events(struct weft_request *request);

/* Destroys the objects in a context, but not the context; or with NULL, all of the client's. */
void weft_objects_destroy(struct weft_client *client, const struct weft_context *context);

/* Lists the same objects, or returns NULL if there is none. The caller frees it. */
char *weft_objects_list(const struct weft_client *client, const struct weft_context *context);

/* Whether `user` keeps `object` from being destroyed. */
bool weft_object_uses(const struct weft_object *user, const struct weft_object *object);

#endif
