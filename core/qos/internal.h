/* What the files of core/qos share: the endpoint, the two ends of a channel, and policies. */
#ifndef WEFT_QOS_INTERNAL_H
#define WEFT_QOS_INTERNAL_H

#include "core/base/handles.h"
#include "core/qos/events.h"
#include "core/qos/index.h"
#include "core/qos/packet.h"
#include "core/qos/qos.h"
#include "core/qos/settings.h"

/* Whatever has a packet to send while the port is full. */
struct weft_qos_waiter {
    void (*resume)(struct weft_qos_waiter *waiter);
    bool waiting;
    TAILQ_ENTRY(weft_qos_waiter) link;
};

struct weft_qos {
    struct weft_datagram_user user;
    struct weft_qos_config config;
    struct weft_system *system;
    struct weft_handles channels;
    struct weft_handles incoming;
    struct weft_handles noop_sends;     /* Those that the transport has not yet reported on. */
    struct weft_map channels_by_peer;   /* Of entries, numbered by label. */
    struct weft_map incoming_by_opener; /* Of entries, numbered by the opener's slot. */
    LIST_HEAD(, weft_qos_listener) listeners;
    TAILQ_HEAD(, weft_qos_waiter) waiters;
    struct weft_qos_counters counters;
    bool destroying;
};

/* One segment of a message on an acknowledged channel. */
struct weft_qos_piece {
    STAILQ_ENTRY(weft_qos_piece) link;
    struct weft_qos_send *send;
    uint32_t sequence;
    uint32_t stamp;
    uint32_t resends;
    bool due; /* To be sent again when the port has room. */
};

/* An accepted message. Its bytes follow its pieces, in the same allocation. */
struct weft_qos_send {
    TAILQ_ENTRY(weft_qos_send) link;
    struct weft_qos_channel *channel;
    void *cookie;
    struct weft_span bytes;
    uint64_t transport_cookie;
    enum weft_status status;
    uint32_t tag;
    uint32_t piece_count;
    bool prompt;
    struct weft_qos_piece pieces[];
};

TAILQ_HEAD(weft_qos_sends, weft_qos_send);

struct weft_qos_ack_sender {
    STAILQ_HEAD(, weft_qos_piece) pieces; /* Not yet acknowledged, in order. */
    struct weft_qos_piece *unsent;        /* The first of them that was never transmitted. */
    uint32_t acknowledged;
    uint32_t in_flight;
    uint32_t due;
    uint32_t last_sequence; /* Of the newest piece. */
    uint32_t last_stamp;
    bool probing;
    bool probe_due;
};

enum weft_qos_state { WEFT_QOS_OPENING, WEFT_QOS_OPEN, WEFT_QOS_CLOSING, WEFT_QOS_ENDED };

struct weft_qos_channel {
    struct weft_qos_entry entry;
    struct weft_name peer;
    struct weft_qos *qos;
    const struct weft_qos_policy *policy;
    const struct weft_qos_callbacks *callbacks;
    void *owner;
    struct weft_qos_settings settings;
    struct weft_address address;
    uint32_t label;
    uint64_t number;
    uint64_t peer_number;
    enum weft_qos_state state;
    enum weft_status outcome; /* Once ended. */
    bool closing;             /* It takes no more sends, and is not in `channels_by_peer`. */
    bool handshake_due;
    bool opened_due;
    uint32_t attempts; /* Repeats of the current handshake or probe. */
    uint64_t resends;
    size_t outstanding;
    struct weft_qos_sends pending;
    struct weft_qos_sends finished; /* Not yet reported. */
    union {
        struct weft_qos_ack_sender ack;
        struct weft_qos_send *noop_unsent;
    };
    struct weft_timer timer;
    struct weft_deferred report;
    struct weft_qos_waiter waiter;
};

struct weft_qos_ack_receiver {
    SLIST_HEAD(, weft_qos_early) early; /* In order. */
    uint32_t cumulative;
    uint32_t highest;
    uint32_t stamp;
    uint32_t unacknowledged;
    uint8_t *partial; /* The segments so far of a message that has several. */
    uint32_t partial_bytes;
    uint32_t partial_capacity;
    enum weft_qos_ack_reason reason;
    struct weft_timer timer;
};

/* The accepting end. It outlives its close, so that a delayed OPEN cannot revive the channel. */
struct weft_qos_incoming {
    struct weft_qos_entry entry;
    struct weft_qos_origin origin;
    struct weft_qos *qos;
    const struct weft_qos_policy *policy;
    struct weft_qos_settings settings;
    uint32_t label;
    uint64_t number; /* 0 once closed. */
    bool reply_due;
    bool ack_due;
    bool closed_due;
    struct weft_qos_ack_receiver ack;
    struct weft_qos_waiter waiter;
};

enum weft_qos_comparison { WEFT_QOS_EQUAL, WEFT_QOS_DIFFERENT, WEFT_QOS_INCOMPARABLE };

/* Hooks that a policy has no use for are NULL. */
struct weft_qos_policy {
    void (*start)(struct weft_qos *qos);
    void (*shutdown)(struct weft_qos *qos);
    /* Validates the settings and fills in defaults. */
    enum weft_status (*create)(struct weft_qos_settings *settings, struct weft_qos_reason *reason);
    enum weft_qos_comparison (*compare)(const struct weft_qos_settings *a,
                                        const struct weft_qos_settings *b);

    /* The sending end. */
    bool segments;
    void (*init_sender)(struct weft_qos_channel *channel);
    /* Completes an OPEN that has `room` bytes to spare, and sends it. False if the port is full. */
    bool (*open)(struct weft_qos_channel *channel, struct weft_qos_packet *packet, size_t room);
    /* Takes on the newest of the pending sends. */
    void (*send)(struct weft_qos_channel *channel, struct weft_qos_send *send);
    /* These four are called only while the channel is open. */
    void (*transmit)(struct weft_qos_channel *channel);
    void (*acknowledged)(struct weft_qos_channel *channel, const struct weft_qos_ack *ack);
    void (*expired)(struct weft_qos_channel *channel);
    void (*probe)(struct weft_qos_channel *channel);
    void (*hurry)(struct weft_qos_channel *channel);
    void (*sent)(struct weft_qos *qos, uint64_t cookie, enum weft_status status);
    /* Lets go of the pending sends. */
    void (*close)(struct weft_qos_channel *channel);

    /* The accepting end. */
    void (*init_receiver)(struct weft_qos_incoming *incoming);
    void (*receive)(struct weft_qos_incoming *incoming, const struct weft_qos_segment *segment);
    void (*probed)(struct weft_qos_incoming *incoming, uint32_t stamp);
    /* Fills in the acknowledgement that is due; its missing numbers go to `missing`. */
    void (*acknowledge)(struct weft_qos_incoming *incoming, struct weft_qos_ack *ack,
                        uint8_t missing[WEFT_QOS_MAX_ACK_WINDOW]);
    void (*close_receiver)(struct weft_qos_incoming *incoming);
};

extern const struct weft_qos_policy weft_qos_noop_policy;
extern const struct weft_qos_policy weft_qos_ack_policy;

#define WEFT_QOS_OBSERVE(qos, type, opener, number, ...)                                           \
    weft_observe((qos)->system,                                                                    \
                 &(struct weft_event){&(type),                                                     \
                                      {weft_name_key(opener), (int64_t)(number), __VA_ARGS__},     \
                                      &(qos)->config.job_key})
#define WEFT_QOS_OBSERVE_CHANNEL(channel, type, ...)                                               \
    WEFT_QOS_OBSERVE((channel)->qos, type, (channel)->qos->config.self, (channel)->number,         \
                     __VA_ARGS__)
#define WEFT_QOS_OBSERVE_INCOMING(incoming, type, ...)                                             \
    WEFT_QOS_OBSERVE((incoming)->qos, type, (incoming)->origin.name, (incoming)->origin.channel,   \
                     __VA_ARGS__)

/* How far `a` is ahead of `b`, across wraparound. */
static inline int32_t weft_qos_distance(uint32_t a, uint32_t b)
{
    return (int32_t)(a - b);
}

/* qos.c */

enum weft_status weft_qos_configure(const struct weft_qos_attribute *attributes, size_t count,
                                    struct weft_qos_settings *settings,
                                    const struct weft_qos_policy **policy,
                                    struct weft_qos_reason *reason);
struct weft_qos_listener *weft_qos_listener_of(const struct weft_qos *qos, uint32_t label);
size_t weft_qos_segment_bytes(const struct weft_qos *qos);
void weft_qos_count_stale(struct weft_qos *qos);
void weft_qos_count_malformed(struct weft_qos *qos);

/* Sends a packet as `datagram` directs. After WEFT_ERR_AGAIN, `waiter`, if any, is resumed. */
enum weft_status weft_qos_transmit(struct weft_qos *qos, struct weft_datagram datagram,
                                   struct weft_qos_packet *packet, struct weft_qos_waiter *waiter);
void weft_qos_stop_waiting(struct weft_qos *qos, struct weft_qos_waiter *waiter);

/* channel.c */

/* Only WEFT_ERR_AGAIN needs handling: any other error is as good as a loss. */
enum weft_status weft_qos_channel_transmit(struct weft_qos_channel *channel,
                                           struct weft_qos_packet *packet, uint64_t cookie);
/* Starts the channel's timer for something that has been repeated that often. */
void weft_qos_channel_wait(struct weft_qos_channel *channel, uint32_t repeats);
/* Counts another attempt at a handshake or probe, or gives up on the channel and returns false. */
bool weft_qos_channel_try_again(struct weft_qos_channel *channel);
void weft_qos_channel_finish(struct weft_qos_send *send, enum weft_status status);
void weft_qos_channel_end(struct weft_qos_channel *channel, enum weft_status outcome);
void weft_qos_channel_receive(struct weft_qos *qos, const struct weft_qos_packet *packet);
void weft_qos_channels_destroy(struct weft_qos *qos);
/* The number of resends whose waits add up to more than 30 s. */
uint32_t weft_qos_default_limit(uint32_t timeout_us);

/* incoming.c */

void weft_qos_incoming_receive(struct weft_qos *qos, const struct weft_address *from,
                               const struct weft_qos_packet *packet);
/* False if the label has no listener. */
bool weft_qos_incoming_deliver(struct weft_qos_incoming *incoming, uint32_t tag,
                               struct weft_span payload);
/* Sends whatever is due. */
void weft_qos_incoming_answer(struct weft_qos_incoming *incoming);
void weft_qos_incoming_destroy_all(struct weft_qos *qos);

/* ack_receiver.c: the accepting end's hooks of the acknowledged policy. */

void weft_qos_ack_init_receiver(struct weft_qos_incoming *incoming);
void weft_qos_ack_receive(struct weft_qos_incoming *incoming,
                          const struct weft_qos_segment *segment);
void weft_qos_ack_probed(struct weft_qos_incoming *incoming, uint32_t stamp);
void weft_qos_ack_acknowledge(struct weft_qos_incoming *incoming, struct weft_qos_ack *ack,
                              uint8_t missing[WEFT_QOS_MAX_ACK_WINDOW]);
void weft_qos_ack_close_receiver(struct weft_qos_incoming *incoming);

#endif
