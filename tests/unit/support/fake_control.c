#include "tests/unit/support/fake_control.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/assert.h"

static struct fake_control *find(struct fake_network *network, struct weft_name name)
{
    struct fake_control *fake;
    TAILQ_FOREACH(fake, &network->controls, link) {
        if (weft_name_equal(fake->control.self, name)) {
            break;
        }
    }
    return fake;
}

static struct fake_message *compose(struct weft_name from, struct weft_name to,
                                    enum weft_control_tag tag, const struct weft_span *parts,
                                    size_t part_count)
{
    size_t length = 0;
    for (size_t i = 0; i < part_count; i++) {
        length += parts[i].length;
    }
    struct fake_message *message = malloc(sizeof *message + length);
    WEFT_ASSERT(message);
    *message = (struct fake_message){.from = from, .to = to, .tag = tag};
    for (size_t i = 0; i < part_count; i++) {
        if (parts[i].length > 0) {
            memcpy(message->bytes + message->length, parts[i].data, parts[i].length);
            message->length += parts[i].length;
        }
    }
    return message;
}

static void enqueue(struct fake_network *network, struct fake_message *message)
{
    TAILQ_INSERT_TAIL(&network->messages, message, link);
    weft_loop_defer(network->loop, &network->delivery);
}

/* The tag past the last stands for the news that the sender has died. */
static void report_death(struct fake_control *victim)
{
    if (victim->mourned) {
        return;
    }
    victim->mourned = true;
    struct fake_control *other;
    TAILQ_FOREACH(other, &victim->network->controls, link) {
        enqueue(victim->network, compose(victim->control.self, other->control.self,
                                         WEFT_CONTROL_TAG_COUNT, NULL, 0));
    }
}

static enum weft_status send_message(struct weft_control *control, struct weft_name to,
                                     enum weft_control_tag tag, const struct weft_span *parts,
                                     size_t part_count)
{
    struct fake_control *fake = WEFT_CONTAINER_OF(control, struct fake_control, control);
    struct fake_network *network = fake->network;
    const struct fake_control *peer = find(network, to);
    if (peer && peer->mourned) {
        return WEFT_ERR_PEER_DIED;
    }
    if (fake->failing_sends > 0) {
        fake->failing_sends--;
        return WEFT_ERR_MEMORY;
    }
    fake->sent++;
    struct fake_message *message = compose(control->self, to, tag, parts, part_count);
    if (fake->dead || (network->tap && !network->tap(network, message))) {
        free(message);
    } else {
        enqueue(network, message);
    }
    return WEFT_OK;
}

static void probe(struct weft_control *control, struct weft_name name)
{
    struct fake_control *fake = WEFT_CONTAINER_OF(control, struct fake_control, control);
    struct fake_control *peer = find(fake->network, name);
    fake->probes++;
    if (peer && peer->dead) {
        report_death(peer);
    }
}

static void acknowledge(struct weft_control *control, const struct fake_message *message)
{
    struct fake_network *network =
        WEFT_CONTAINER_OF(control, struct fake_control, control)->network;
    struct fake_control *sender = find(network, message->from);
    struct weft_control_listener *listener =
        sender && !sender->dead ? sender->control.listeners[message->tag] : NULL;
    if (listener && listener->delivered) {
        listener->delivered(listener, control->self);
    }
}

static void deliver(struct weft_control *control, const struct fake_message *message)
{
    if (message->tag != WEFT_CONTROL_TAG_COUNT) {
        struct weft_control_listener *listener = control->listeners[message->tag];
        if (listener && listener->receive) {
            listener->receive(listener, message->from,
                              (struct weft_span){message->bytes, message->length});
        }
        acknowledge(control, message);
        return;
    }
    for (int tag = 0; tag < WEFT_CONTROL_TAG_COUNT; tag++) {
        struct weft_control_listener *listener = control->listeners[tag];
        if (listener && listener->peer_died) {
            listener->peer_died(listener, message->from);
        }
    }
}

bool fake_network_step(struct fake_network *network)
{
    struct fake_message *message = TAILQ_FIRST(&network->messages);
    if (!message) {
        return false;
    }
    TAILQ_REMOVE(&network->messages, message, link);
    struct fake_control *receiver = find(network, message->to);
    if (receiver && !receiver->dead) {
        deliver(&receiver->control, message);
    }
    free(message);
    return true;
}

static void deliver_all(struct weft_deferred *delivery)
{
    struct fake_network *network = WEFT_CONTAINER_OF(delivery, struct fake_network, delivery);
    while (!network->held && fake_network_step(network)) {
    }
}

void fake_network_init(struct fake_network *network, struct weft_loop *loop)
{
    *network = (struct fake_network){.loop = loop, .delivery.run = deliver_all};
    TAILQ_INIT(&network->controls);
    TAILQ_INIT(&network->messages);
}

void fake_network_release(struct fake_network *network)
{
    weft_loop_cancel(network->loop, &network->delivery);
    TAILQ_INIT(&network->controls);
    while (fake_network_step(network)) {
    }
}

void fake_network_hold(struct fake_network *network, bool held)
{
    network->held = held;
    weft_loop_defer(network->loop, &network->delivery);
}

void fake_network_inject(struct fake_network *network, struct weft_name from, struct weft_name to,
                         enum weft_control_tag tag, struct weft_span payload)
{
    enqueue(network, compose(from, to, tag, &payload, 1));
}

void fake_control_init(struct fake_control *fake, struct fake_network *network,
                       struct weft_name self)
{
    *fake = (struct fake_control){
        .control = {.send = send_message, .probe = probe, .loop = network->loop, .self = self},
        .network = network,
    };
    TAILQ_INSERT_TAIL(&network->controls, fake, link);
}

void fake_control_kill(struct fake_control *fake, bool report)
{
    fake->dead = true;
    if (report) {
        report_death(fake);
    }
}
