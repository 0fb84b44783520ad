#include "sim/verbs/library.h"

#include <stdio.h>
#include <stdlib.h>

void *weft_block_create_as(struct weft_verbs_port *port, size_t bytes, bool cold)
{
    bytes += sizeof(struct weft_verbs_block);
    struct weft_verbs_block *block =
        port->ops->allocate ? port->ops->allocate(port, bytes, cold) : calloc(1, bytes);
    if (!block) {
        return NULL;
    }
    block->port = port;
    block->bytes = bytes & (INT32_MAX >> 1);
    block->cold = cold;
    LIST_INSERT_HEAD(&port->blocks, block, link);
    return block + 1;
}

void weft_block_free(void *object)
{
    struct weft_verbs_block *block = weft_block_of(object);
    LIST_REMOVE(block, link);
    free(block->extra);
    if (block->port->ops->release) {
        block->port->ops->release(block->port, block, block->bytes, block->cold);
    } else {
        free(block);
    }
}

void weft_verbs_port_release(struct weft_verbs_port *port)
{
    while (!LIST_EMPTY(&port->blocks)) {
        weft_block_free(LIST_FIRST(&port->blocks) + 1);
    }
}

bool weft_block_open(void *object, struct weft_call *call, struct weft_caller caller)
{
    if (!object) {
        return false;
    }
    struct weft_verbs_block *block = weft_block_of(object);
    if (weft_call_make(block->port, call, caller)) {
        weft_block_free(object);
        errno = call->error;
        return false;
    }
    block->handle = call->handle;
    return true;
}

static int try_destroy(const struct weft_verbs_block *block, enum weft_call_op op, int descriptor,
                       struct weft_caller caller)
{
    struct weft_call call;
    weft_call_begin(&call, op, block->handle, sizeof call.destroy);
    call.continued = block->awaited;
    call.destroy.acknowledged = block->acknowledged;
    call.destroy.descriptor = descriptor;
    return weft_call_make(block->port, &call, caller);
}

static int destroy_when_acknowledged(struct weft_verbs_block *block, enum weft_call_op op,
                                     struct weft_caller caller)
{
    struct weft_verbs_port *port = block->port;
    int descriptor = port->ops->open_descriptor(port);
    if (descriptor < 0) {
        return -descriptor;
    }
    block->awaited = true;
    int error = try_destroy(block, op, descriptor, caller);
    if (error == EINPROGRESS) {
        while (port->ops->await_descriptor(port, descriptor, op) == EINTR) {
        }
        error = try_destroy(block, op, -1, caller);
    }
    block->awaited = false;
    port->ops->close_descriptor(port, descriptor);
    return error != EINPROGRESS
               ? error
               : weft_library_refuse(port, EBUSY, "events on it have not been acknowledged",
                                     caller);
}

int weft_block_close(void *object, enum weft_call_op op, struct weft_caller caller)
{
    struct weft_verbs_block *block = weft_block_of(object);
    int error = try_destroy(block, op, -1, caller);
    if (error == EINPROGRESS) {
        error = destroy_when_acknowledged(block, op, caller);
    }
    if (!error) {
        weft_block_free(object);
    }
    return error;
}

void *weft_block_open_with_descriptor(struct weft_verbs_port *port, size_t bytes,
                                      struct weft_call *call, struct weft_caller caller)
{
    int descriptor = port->ops->open_descriptor(port);
    if (descriptor < 0) {
        errno = -descriptor;
        return NULL;
    }
    call->open.descriptor = descriptor;
    void *object = weft_block_create(port, bytes);
    if (!weft_block_open(object, call, caller)) {
        int error = errno;
        port->ops->close_descriptor(port, descriptor);
        errno = error;
        return NULL;
    }
    return object;
}

int weft_block_close_with_descriptor(void *object, enum weft_call_op op, int descriptor,
                                     struct weft_caller caller)
{
    struct weft_verbs_port *port = weft_block_of(object)->port;
    int error = weft_block_close(object, op, caller);
    if (!error) {
        port->ops->close_descriptor(port, descriptor);
    }
    return error;
}

void weft_block_acknowledge(void *object, unsigned events, struct weft_caller caller)
{
    struct weft_verbs_block *block = weft_block_of(object);
    block->acknowledged += events;
    if (block->awaited) {
        struct weft_call call;
        WEFT_CALL_BEGIN(&call, ACK_EVENTS, block, destroy);
        call.destroy.acknowledged = block->acknowledged;
        weft_call_make(block->port, &call, caller);
    }
}

/* Closing a descriptor does not wake a thread that is reading it, so that one waits for ever. */
static int await_nothing(struct weft_verbs_port *port, enum weft_call_op op)
{
    int descriptor = port->ops->open_descriptor(port);
    if (descriptor < 0) {
        return -descriptor;
    }
    int error = port->ops->await_descriptor(port, descriptor, op);
    port->ops->close_descriptor(port, descriptor);
    return error;
}

int weft_call_await_event(const struct weft_verbs_block *block, enum weft_call_op op,
                          int descriptor, struct weft_call *call, struct weft_caller caller)
{
    /* Another thread may destroy the object during the wait. */
    struct weft_verbs_port *port = block->port;
    uint32_t handle = block->handle;
    size_t bytes = op == WEFT_CALL_CM_GET_EVENT ? sizeof call->cm : sizeof call->event;
    int error = 0;
    for (bool again = false; !error; again = true) {
        weft_call_begin(call, op, handle, bytes);
        call->continued = again;
        port->ops->call(port, call, caller);
        if (call->error == 0) {
            return 0;
        }
        error =
            call->error == EAGAIN ? port->ops->await_descriptor(port, descriptor, op) : call->error;
        if (again && call->error == EINVAL) {
            error = await_nothing(port, op);
        }
    }
    errno = error;
    return -1;
}

int weft_library_refuse(struct weft_verbs_port *port, int error, const char *why,
                        struct weft_caller caller)
{
    struct weft_call call;
    weft_call_begin(&call, WEFT_CALL_REFUSE, 0, sizeof call.text);
    call.count = (uint32_t)error;
    snprintf(call.text, sizeof call.text, "%s", why);
    weft_call_make(port, &call, caller);
    return errno = error;
}
