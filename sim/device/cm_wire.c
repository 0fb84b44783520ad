/* Carries the connection manager's messages, which are management datagrams and can be lost. */
#include "sim/device/cm_state.h"

#include <stdlib.h>

#include "sim/device/address.h"

enum { MESSAGE_BYTES = 256, HEADER_BYTES = 34, LEAST_PAUSE_NS = 20000 };

static struct weft_cm_message *message_of(struct weft_transfer *transfer)
{
    return WEFT_CONTAINER_OF(transfer, struct weft_cm_message, transfer);
}

static bool passes(const struct weft_devices *devices, struct weft_cm_address address)
{
    struct weft_endpoint at = weft_address_find_ipv4(devices, address.ipv4);
    const struct weft_adapter *adapter =
        at.node == WEFT_NO_NODE ? NULL : weft_adapter_find(devices, at);
    return !adapter || (!adapter->failed && !(adapter->ports_down >> at.port & 1));
}

static void arrived(struct weft_transfer *transfer, uint32_t, uint32_t)
{
    struct weft_cm_message *message = message_of(transfer);
    if (message->fate != WEFT_CM_TAKEN && passes(message->devices, message->from) &&
        passes(message->devices, message->to)) {
        message->fate = weft_cm_receive(message);
    }
}

static void discard(struct weft_cm_message *message)
{
    weft_engine_cancel(message->devices->engine, &message->retry);
    LIST_REMOVE(message, link);
    free(message);
}

static void released(struct weft_transfer *transfer)
{
    struct weft_cm_message *message = message_of(transfer);
    struct weft_engine *engine = message->devices->engine;
    uint64_t pause_ns = WEFT_CM_RESEND_NS;
    if (message->fate == WEFT_CM_EARLY) {
        pause_ns = WEFT_MAX((engine->now_ns - message->first_sent_ns) / 8, LEAST_PAUSE_NS);
    } else if (message->fate == WEFT_CM_TAKEN || ++message->tries == WEFT_CM_TRIES) {
        discard(message);
        return;
    }
    weft_engine_schedule(engine, &message->retry, engine->now_ns + pause_ns);
}

static void transmit(struct weft_cm_message *message, struct weft_cm_id *sender)
{
    /* An id's messages share a stream, and so keep their order. */
    struct weft_stream *stream = sender ? sender->stream : NULL;
    if (!stream) {
        stream = weft_stream_open(message->devices->fabric, message->actor, message->from_node,
                                  message->to_node, 0);
    }
    message->fate = WEFT_CM_UNSEEN;
    weft_record(message->actor, WEFT_EVENT(weft_event_cm_send, message->kind, message->to_node));
    weft_stream_send(stream, &message->transfer);
    if (sender) {
        sender->stream = stream;
    } else {
        weft_stream_close(stream);
    }
}

static struct weft_cm_id *sender_of(const struct weft_cm_message *message)
{
    return weft_cm_id_find(message->devices, message->from_handle, message->connection);
}

static void retry(struct weft_task *task)
{
    struct weft_cm_message *message = WEFT_CONTAINER_OF(task, struct weft_cm_message, retry);
    struct weft_cm_id *sender = sender_of(message);
    if (message->kind == WEFT_CM_REQUEST && (!sender || sender->state != WEFT_CM_REQUEST_SENT)) {
        discard(message);
        return;
    }
    if (message->fate == WEFT_CM_EARLY) {
        /* It waits where it is. Sending it again would shift the sender's later choices. */
        arrived(&message->transfer, 0, 1);
        released(&message->transfer);
        return;
    }
    WEFT_PROBE("cm.resend");
    transmit(message, sender);
}

void weft_cm_send(struct weft_cm_message *message)
{
    message->transfer = (struct weft_transfer){.bytes = MESSAGE_BYTES,
                                               .mtu = MESSAGE_BYTES,
                                               .header_bytes = HEADER_BYTES,
                                               .max_delay_ns = WEFT_DEVICE_DELAY_MAX_NS,
                                               .datagram = true,
                                               .arrived = arrived,
                                               .released = released};
    message->retry.run = retry;
    message->first_sent_ns = weft_devices_now(message->devices);
    LIST_INSERT_HEAD(&message->devices->cm_messages, message, link);
    transmit(message, sender_of(message));
}

struct weft_cm_message *weft_cm_message_from(const struct weft_cm_id *id, enum weft_cm_kind kind)
{
    struct weft_cm_message *message = WEFT_NEW(struct weft_cm_message);
    *message = (struct weft_cm_message){.devices = id->object.client->devices,
                                        .actor = id->actor,
                                        .kind = kind,
                                        .connection = id->connection,
                                        .from_handle = id->object.handle,
                                        .to_handle = id->peer_handle,
                                        .from_node = id->actor->node,
                                        .to_node = id->peer_node,
                                        .port_space = id->port_space,
                                        .datagram = id->datagram,
                                        .from = id->route.local,
                                        .to = id->route.remote};
    return message;
}

struct weft_cm_message *weft_cm_answer_to(const struct weft_cm_message *message,
                                          enum weft_cm_kind kind)
{
    struct weft_cm_message *answer = WEFT_NEW(struct weft_cm_message);
    *answer = (struct weft_cm_message){.devices = message->devices,
                                       .actor = message->actor,
                                       .kind = kind,
                                       .connection = message->connection,
                                       .to_handle = message->from_handle,
                                       .from_node = message->to_node,
                                       .to_node = message->from_node,
                                       .from = message->to,
                                       .to = message->from};
    return answer;
}

void weft_cm_release(struct weft_devices *devices)
{
    struct weft_cm_message *message, *next;
    LIST_FOREACH_SAFE(message, &devices->cm_messages, link, next) {
        discard(message);
    }
}
