/* Two endpoints on one fake system, joined by a wire that the test controls. */
#ifndef WEFT_TEST_QOS_RIG_H
#define WEFT_TEST_QOS_RIG_H

#include "core/qos/packet.h"
#include "core/qos/qos.h"
#include "tests/unit/support/fake_system.h"
#include "tests/unit/test.h"

enum { RIG_MTU = 256, RIG_KEY = 77, RIG_LOG = 4096, RIG_LATENCY_NS = 1000, RIG_TIMEOUT_US = 100 };

#define US UINT64_C(1000)
#define SECOND UINT64_C(1000000000)

/* A list of attributes, as two arguments: ATTRIBUTES(ACK(4), ATTRIBUTE(RETRY, 0)). */
#define ATTRIBUTES(...)                                                                            \
    (struct weft_qos_attribute[]){__VA_ARGS__},                                                    \
        sizeof((struct weft_qos_attribute[]){__VA_ARGS__}) / sizeof(struct weft_qos_attribute)
#define ATTRIBUTE(key, value) weft_qos_attribute_of(WEFT_QOS_##key, value)
#define NOOP(window) ATTRIBUTE(POLICY, WEFT_QOS_NOOP), ATTRIBUTE(WINDOW, window)
#define ACK(window)                                                                                \
    ATTRIBUTE(POLICY, WEFT_QOS_ACK), ATTRIBUTE(WINDOW, window),                                    \
        ATTRIBUTE(TIMEOUT_US, RIG_TIMEOUT_US)

struct qos_end {
    struct weft_datagram_port port;
    struct qos_rig *rig;
    struct weft_qos *qos;
    enum weft_status refusal;    /* What the port's `send` returns. */
    enum weft_status completion; /* What it reports for a cookie. */
};

/* A datagram that was sent. Its packet's spans are not kept. */
struct qos_sighting {
    struct weft_qos_packet packet;
    uint64_t at_ns;
    uint8_t service_level;
    uint8_t first_missing;
};

struct qos_rig {
    struct fake_system fake;
    struct qos_end sender;
    struct qos_end receiver;
    struct weft_qos_listener listener;
    LIST_HEAD(, qos_flight) flights;

    /* Optional: how many copies arrive; it may change the delay of each. */
    unsigned (*fate)(struct qos_rig *rig, const struct weft_qos_packet *packet, uint64_t *delay_ns);
    /* The next `losses[kind]` packets of each kind are lost. */
    unsigned losses[WEFT_QOS_PACKET_CLOSED + 1];
    unsigned counts[WEFT_QOS_PACKET_CLOSED + 1];
    struct qos_sighting *log; /* The first RIG_LOG. */
    size_t logged;

    struct weft_qos_channel *channel; /* The one opened last; NULL once any has ended. */
    uint32_t sends;
    uint32_t received; /* Message n has tag n; those of an acknowledged channel are checked. */
    bool ordered;
    uint64_t received_bytes;
    uint32_t succeeded;
    uint32_t failed;
    enum weft_status last_status;
    unsigned opened;
    unsigned ended;
    unsigned closed;
    enum weft_status outcome;
    void (*on_sent)(struct qos_rig *rig);
};

void qos_rig_init(struct qos_rig *rig);

/* Destroys both endpoints, and checks that nothing leaked. */
void qos_rig_release(struct qos_rig *rig);

enum weft_status qos_rig_open(struct qos_rig *rig, const struct weft_qos_attribute *attributes,
                              size_t count);

/* Opens a channel and completes the handshake. */
void qos_rig_connect(struct qos_rig *rig, const struct weft_qos_attribute *attributes,
                     size_t count);

enum weft_status qos_rig_send(struct qos_rig *rig, size_t bytes, bool prompt);
void qos_rig_send_many(struct qos_rig *rig, unsigned count);
void qos_rig_run(struct qos_rig *rig, uint64_t duration_ns);

/* Hands an endpoint a packet that nobody sent, with the right key. */
void qos_rig_forge(struct qos_end *to, struct weft_qos_packet packet);

/* Sighting number `index` of that kind, or the last if `index` is -1. */
const struct qos_sighting *qos_rig_seen(const struct qos_rig *rig, enum weft_qos_packet_kind kind,
                                        int index);

#endif
