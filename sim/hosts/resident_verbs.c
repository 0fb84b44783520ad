/* Joins a resident to the virtual device. Its verbs calls take no time, and never block. */
#include "sim/hosts/resident_state.h"

#include <errno.h>

#include "sim/device/client.h"

static struct weft_resident *resident_of(struct weft_verbs_port *port)
{
    return WEFT_CONTAINER_OF(port, struct weft_resident, port);
}

static void call_device(struct weft_verbs_port *port, struct weft_call *call,
                        struct weft_caller caller)
{
    struct weft_resident *resident = resident_of(port);
    const struct weft_program_verbs *own = resident->program->verbs;
    if (WEFT_UNLIKELY(own) && own->approach(call, caller.address)) {
        weft_client_call(resident->client, resident->inhabitant.actor, call);
        if (call->op == WEFT_CALL_POLL_CQ && call->count == 0 && !call->continued) {
            own->idle();
        }
        return;
    }
    weft_client_call(resident->client, resident->inhabitant.actor, call);
}

static int open_descriptor(struct weft_verbs_port *port)
{
    return weft_descriptors_flag(&resident_of(port)->descriptors);
}

static void close_descriptor(struct weft_verbs_port *port, int descriptor)
{
    weft_descriptors_close(&resident_of(port)->descriptors, descriptor);
}

static int await_descriptor(struct weft_verbs_port *port, int descriptor, enum weft_call_op)
{
    return weft_descriptors_flag_is_set(&resident_of(port)->descriptors, descriptor) ? 0 : EAGAIN;
}

static struct weft_heap *heap_of(struct weft_verbs_port *port, bool cold)
{
    return cold ? resident_of(port)->heap->cold : resident_of(port)->heap;
}

static void *allocate(struct weft_verbs_port *port, size_t bytes, bool cold)
{
    return weft_heap_take_zeroed(heap_of(port, cold), bytes);
}

static void release(struct weft_verbs_port *port, void *memory, size_t bytes, bool cold)
{
    weft_heap_give(heap_of(port, cold), memory, bytes);
}

static void *locate(void *host, uint64_t address, size_t length)
{
    struct weft_resident *resident = host;
    return resident->locate ? resident->locate(resident->program, address, length)
                            : (void *)(uintptr_t)address;
}

static void set_ready(void *host, int descriptor, bool ready)
{
    struct weft_resident *resident = host;
    weft_descriptors_set_flag(&resident->descriptors, descriptor, ready);
}

void weft_resident_attach_device(struct weft_resident *resident)
{
    static const struct weft_verbs_port_ops port_ops = {.call = call_device,
                                                        .open_descriptor = open_descriptor,
                                                        .close_descriptor = close_descriptor,
                                                        .await_descriptor = await_descriptor,
                                                        .allocate = allocate,
                                                        .release = release};
    static const struct weft_client_ops client_ops = {
        .locate = locate, .set_ready = set_ready, .expects_loss = true};
    resident->port.ops = &port_ops;
    resident->client = weft_client_create(resident->residents->world->devices,
                                          resident->inhabitant.actor, &client_ops, resident);
}
