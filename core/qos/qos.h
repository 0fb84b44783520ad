/*
 * One-way channels for tagged messages, over a port of unreliable datagrams.
 *
 * Callbacks come from the loop, never from within the call that caused them, except in
 * weft_qos_destroy. They may call anything here but weft_qos_destroy.
 */
#ifndef WEFT_QOS_H
#define WEFT_QOS_H

#include "core/base/datagram.h"
#include "core/base/loop.h"
#include "core/base/text.h"
#include "core/qos/attributes.h"

enum { WEFT_QOS_MAX_MESSAGE_BYTES = 1 << 30, WEFT_QOS_MIN_MTU = 128 };

struct weft_qos;         /* A process's channels, in both directions. */
struct weft_qos_channel; /* The sending end of one. */

struct weft_qos_config {
    struct weft_loop *loop;
    struct weft_datagram_port *port;
    struct weft_name self;
    uint64_t job_key; /* Datagrams that carry another are counted and dropped. */
};

struct weft_qos_counters {
    uint64_t wrong_key;
    uint64_t malformed;
    uint64_t stale; /* Well formed, but for a channel that is gone. */
    uint64_t resends;
};

/* Becomes the port's user. Errors: WEFT_ERR_MEMORY; WEFT_ERR_ARGUMENT if the MTU is too small. */
WEFT_MUST_CHECK enum weft_status weft_qos_create(const struct weft_qos_config *config,
                                                 struct weft_qos **qos);

/*
 * Sends the acknowledgements that it owes, ends every sending channel as weft_qos_abort would,
 * with its callbacks, and leaves the port. Listeners are not called. `qos` may be NULL.
 */
void weft_qos_destroy(struct weft_qos *qos);

const struct weft_qos_counters *weft_qos_counters(const struct weft_qos *qos);

/* Appends a line for each channel that waits for its peer. */
void weft_qos_describe(const struct weft_qos *qos, struct weft_text *text);

/* Who opened a channel to this process. */
struct weft_qos_origin {
    struct weft_name name;
    struct weft_address address;
    uint64_t channel; /* The opener's number for it. */
};

/* Accepts the channels that are opened with its label. Label 0 is the job's control traffic. */
struct weft_qos_listener {
    uint32_t label;
    /* Its arguments are valid until it returns, and `payload` is unchecked input. */
    void (*receive)(struct weft_qos_listener *listener, const struct weft_qos_origin *from,
                    uint32_t tag, struct weft_span payload);
    /* Optional: the opener closed the channel. */
    void (*closed)(struct weft_qos_listener *listener, const struct weft_qos_origin *from);
    LIST_ENTRY(weft_qos_listener) link;
};

/* The label must be free. Without a listener, opens are refused and messages are not taken. */
void weft_qos_listen(struct weft_qos *qos, struct weft_qos_listener *listener);
/* It may be repeated, and may follow weft_qos_destroy. */
void weft_qos_unlisten(struct weft_qos_listener *listener);

/* What the owner of a channel is told. Any may be NULL. */
struct weft_qos_callbacks {
    /* The peer accepted the channel. */
    void (*opened)(void *owner);
    /*
     * Once for each accepted send. On an acknowledged channel they come in order, and WEFT_OK means
     * that the peer's listener has had the message; otherwise it is the transport's status.
     */
    void (*sent)(void *owner, void *cookie, enum weft_status status);
    /*
     * Once, last; the channel is then freed. WEFT_OK: closed, with confirmation. WEFT_ERR_RETRIES:
     * it gave up on the peer. WEFT_ERR_CANCELLED: aborted. Otherwise it is the peer's reason for
     * refusing it, such as WEFT_ERR_NOT_FOUND for a label without a listener.
     */
    void (*ended)(void *owner, enum weft_status status);
};

struct weft_qos_request {
    struct weft_name peer;
    struct weft_address address;
    uint32_t label;
    const struct weft_qos_attribute *attributes;
    size_t attribute_count;
    const struct weft_qos_callbacks *callbacks; /* Must outlive the channel. */
    void *owner;
};

/*
 * Starts to open a channel, which takes sends at once. `reason` may be NULL.
 *
 * WEFT_ERR_DUPLICATE    An equivalent one to that peer and label exists: `*channel` is that one.
 * WEFT_ERR_ARGUMENT     An attribute is missing, inapplicable or out of range: see `reason`.
 * WEFT_ERR_UNSUPPORTED  There is no such policy.
 * WEFT_ERR_MEMORY, or WEFT_ERR_STATE during weft_qos_destroy.
 */
WEFT_MUST_CHECK enum weft_status weft_qos_open(struct weft_qos *qos,
                                               const struct weft_qos_request *request,
                                               struct weft_qos_channel **channel,
                                               struct weft_qos_reason *reason);

/* Judges attributes as weft_qos_open would. */
WEFT_MUST_CHECK enum weft_status weft_qos_validate(const struct weft_qos_attribute *attributes,
                                                   size_t count, struct weft_qos_reason *reason);

struct weft_qos_message {
    uint32_t tag;
    const struct weft_span *parts;
    size_t part_count;
    bool prompt;  /* Asks for an acknowledgement on arrival, not after a quarter of the timeout. */
    void *cookie; /* For `sent`. */
};

/*
 * Copies the message. The first one travels with the opening handshake, if it fits. On an error,
 * `sent` is not called: WEFT_ERR_MEMORY; WEFT_ERR_CLOSED if the channel is closing or has failed;
 * WEFT_ERR_LIMIT above WEFT_QOS_MAX_MESSAGE_BYTES, or if a noop message does not fit one datagram.
 */
WEFT_MUST_CHECK enum weft_status weft_qos_send(struct weft_qos_channel *channel,
                                               const struct weft_qos_message *message);

/* Asks for prompt acknowledgement of all that has been sent. Does nothing if there is none. */
void weft_qos_hurry(struct weft_qos_channel *channel);

/*
 * Demands an answer from the peer, and gives up as for a message if none comes.
 * WEFT_ERR_UNSUPPORTED on a noop channel.
 */
enum weft_status weft_qos_probe(struct weft_qos_channel *channel);

/*
 * Starts the closing handshake; `ended` follows. It may be repeated. Errors: WEFT_ERR_BUSY while
 * sends are outstanding, and nothing changes; WEFT_ERR_ARGUMENT for NULL.
 */
WEFT_MUST_CHECK enum weft_status weft_qos_close(struct weft_qos_channel *channel);

/* Gives the channel up without telling the peer. Its sends, then itself, end as cancelled. */
void weft_qos_abort(struct weft_qos_channel *channel);

/* The sends that have not yet been reported through `sent`. */
size_t weft_qos_outstanding(const struct weft_qos_channel *channel);

/* How many segments it has sent again. */
uint64_t weft_qos_resends(const struct weft_qos_channel *channel);

#endif
