/*
 * Feeds datagrams to an endpoint that listens, and is opening two channels. The input is a series
 * of records: a length byte, and then that many bytes, which follow the job's key. Length 0 lets
 * time pass, and 1 and 2 send on a channel.
 */
#include <stdlib.h>
#include <string.h>

#include "core/base/assert.h"
#include "core/base/random.h"
#include "core/qos/qos.h"
#include "tests/unit/support/fake_system.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum { KEY_BYTES = 8, MTU = 128 };

static enum weft_status transmit(struct weft_datagram_port *port,
                                 const struct weft_datagram *datagram)
{
    size_t length = 0;
    for (size_t i = 0; i < datagram->part_count; i++) {
        length += datagram->parts[i].length;
    }
    WEFT_ASSERT(length <= port->mtu);
    return WEFT_OK;
}

static void receive(struct weft_qos_listener *, const struct weft_qos_origin *, uint32_t,
                    struct weft_span payload)
{
    volatile uint64_t read_whole = weft_hash_bytes(payload.data, payload.length);
    (void)read_whole;
}

static void ended(void *owner, enum weft_status)
{
    *(struct weft_qos_channel **)owner = NULL;
}

static void open_channel(struct weft_qos *qos, enum weft_qos_policy_id policy,
                         struct weft_qos_channel **channel)
{
    static const struct weft_qos_callbacks callbacks = {.ended = ended};
    const struct weft_qos_attribute attributes[] = {weft_qos_attribute_of(WEFT_QOS_POLICY, policy),
                                                    weft_qos_attribute_of(WEFT_QOS_WINDOW, 4),
                                                    weft_qos_attribute_of(WEFT_QOS_TIMEOUT_US, 10)};
    struct weft_qos_request request = {.attributes = attributes,
                                       .attribute_count = policy == WEFT_QOS_ACK ? 3 : 2,
                                       .callbacks = &callbacks,
                                       .owner = channel};
    enum weft_status status = weft_qos_open(qos, &request, channel, NULL);
    WEFT_ASSERT(status == WEFT_OK);
}

static void send_on(struct weft_qos_channel *channel, size_t bytes)
{
    static const uint8_t zeros[2 * MTU];
    struct weft_qos_message message = {.parts = &(struct weft_span){zeros, bytes}, .part_count = 1};
    if (channel && weft_qos_send(channel, &message) == WEFT_OK) {
        weft_qos_hurry(channel);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct fake_system fake;
    struct weft_datagram_port port = {.send = transmit, .mtu = MTU};
    struct weft_qos_listener listener = {.receive = receive};
    struct weft_qos_channel *channels[2];
    struct weft_qos *qos;
    fake_system_init(&fake);
    enum weft_status status =
        weft_qos_create(&(struct weft_qos_config){.loop = &fake.loop, .port = &port}, &qos);
    WEFT_ASSERT(status == WEFT_OK);
    weft_qos_listen(qos, &listener);
    open_channel(qos, WEFT_QOS_NOOP, &channels[0]);
    open_channel(qos, WEFT_QOS_ACK, &channels[1]);

    struct weft_reader reader = weft_reader_of((struct weft_span){data, size});
    while (reader.left > 0) {
        size_t length = weft_get(&reader, 1);
        if (length == 1 || length == 2) {
            send_on(channels[length - 1], weft_get(&reader, 1));
        } else if (length > 0) {
            length = WEFT_MIN(length, reader.left);
            uint8_t *datagram = calloc(1, KEY_BYTES + length);
            memcpy(datagram + KEY_BYTES, weft_take(&reader, length), length);
            port.user->receive(port.user, &port.address,
                               (struct weft_span){datagram, KEY_BYTES + length});
            free(datagram);
        }
        fake_system_run(&fake, length == 0 ? 20000 : 0);
    }
    weft_qos_destroy(qos);
    WEFT_ASSERT(fake.live_allocations == 0 && weft_loop_settle(&fake.loop) == WEFT_NEVER);
    return 0;
}
