/* Control messages between processes that share one fake system, with no network beneath. */
#ifndef WEFT_FAKE_CONTROL_H
#define WEFT_FAKE_CONTROL_H

#include "core/base/control.h"

struct fake_message {
    struct weft_name from;
    struct weft_name to;
    enum weft_control_tag tag;
    size_t length;
    TAILQ_ENTRY(fake_message) link;
    uint8_t bytes[];
};

/* Delivers in the order sent, from the loop. Its own memory does not come from the system. */
struct fake_network {
    struct weft_loop *loop;
    struct weft_deferred delivery;
    TAILQ_HEAD(, fake_control) controls;
    TAILQ_HEAD(, fake_message) messages;
    bool held; /* Messages wait for fake_network_step or fake_network_hold. */
    /* Optional: sees each message as it is sent, and may alter or shorten it. False drops it. */
    bool (*tap)(struct fake_network *network, struct fake_message *message);
};

struct fake_control {
    struct weft_control control;
    struct fake_network *network;
    unsigned failing_sends; /* So many of the next sends give WEFT_ERR_MEMORY. */
    unsigned sent;
    unsigned probes;
    bool dead;
    bool mourned; /* The others have been told of its death. */
    TAILQ_ENTRY(fake_control) link;
};

void fake_network_init(struct fake_network *network, struct weft_loop *loop);

/* Drops what is undelivered. */
void fake_network_release(struct fake_network *network);

void fake_network_hold(struct fake_network *network, bool held);

/* Delivers the oldest message now, even while held. False if there is none. */
bool fake_network_step(struct fake_network *network);

/* Queues a message that `from` never sent. */
void fake_network_inject(struct fake_network *network, struct weft_name from, struct weft_name to,
                         enum weft_control_tag tag, struct weft_span payload);

/* Messages to a name that has no control are dropped. */
void fake_control_init(struct fake_control *fake, struct fake_network *network,
                       struct weft_name self);

/* It falls silent. With `report`, the others hear of that now; otherwise once one probes it. */
void fake_control_kill(struct fake_control *fake, bool report);

#endif
