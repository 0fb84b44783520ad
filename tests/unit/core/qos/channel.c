/* Attributes, handshakes and the pass-through policy. */
#include "tests/unit/core/qos/rig.h"
#include "tests/unit/support/toggles.h"

static void check_rejected(const struct weft_qos_attribute *attributes, size_t count,
                           const char *text)
{
    struct weft_qos_reason reason;
    CHECK_STATUS(weft_qos_validate(attributes, count, &reason), WEFT_ERR_ARGUMENT);
    CHECK_TEXT(reason.text, text);
}

WEFT_TEST(qos, rejects_bad_attributes_with_a_reason)
{
    check_rejected(ATTRIBUTES(ATTRIBUTE(WINDOW, 1)), "policy is missing");
    check_rejected(ATTRIBUTES(ATTRIBUTE(POLICY, WEFT_QOS_NOOP)), "window is missing");
    check_rejected(ATTRIBUTES(NOOP(0)), "window must be from 1 to 1000, not 0");
    check_rejected(ATTRIBUTES(NOOP(1001)), "window must be from 1 to 1000, not 1001");
    check_rejected(ATTRIBUTES(ACK(101)), "window must be from 1 to 100, not 101");
    check_rejected(ATTRIBUTES(ATTRIBUTE(POLICY, WEFT_QOS_ACK), ATTRIBUTE(WINDOW, 1)),
                   "timeout is missing");
    check_rejected(ATTRIBUTES(NOOP(1), ATTRIBUTE(RETRY, 1)), "retry does not apply to this policy");
    check_rejected(ATTRIBUTES(NOOP(1), ATTRIBUTE(WINDOW, 1)), "window is given twice");
    check_rejected(ATTRIBUTES(ACK(1), ATTRIBUTE(RETRY, 2)), "retry must be a boolean");
    check_rejected(ATTRIBUTES({WEFT_QOS_POLICY, WEFT_QOS_UINT32, 0}),
                   "policy must be an 8-bit number");
    check_rejected(ATTRIBUTES(weft_qos_attribute_of(99, 0)), "attribute 99 is unknown");
    CHECK_STATUS(weft_qos_validate(ATTRIBUTES(ATTRIBUTE(POLICY, 2)), NULL), WEFT_ERR_UNSUPPORTED);
    CHECK_OK(weft_qos_validate(ATTRIBUTES(NOOP(1000)), NULL));
    CHECK_OK(weft_qos_validate(ATTRIBUTES(ACK(100)), NULL));
}

WEFT_TEST(qos, local_attributes_stay_home_and_the_service_level_goes_both_ways)
{
    struct qos_rig rig;
    qos_rig_connect(&rig, ATTRIBUTES(ACK(4), ATTRIBUTE(RETRY, 1), ATTRIBUTE(RETRY_LIMIT, 3),
                                     ATTRIBUTE(SERVICE_LEVEL, 9)));
    CHECK_EQUAL(qos_rig_seen(&rig, WEFT_QOS_PACKET_OPEN, 0)->packet.attribute_count, 4);
    CHECK_EQUAL(qos_rig_seen(&rig, WEFT_QOS_PACKET_OPEN, 0)->service_level, 9);
    CHECK_EQUAL(qos_rig_seen(&rig, WEFT_QOS_PACKET_REPLY, 0)->service_level, 9);
    qos_rig_release(&rig);
}

WEFT_TEST(qos, an_equivalent_open_identifies_the_existing_channel)
{
    struct qos_rig rig;
    qos_rig_connect(&rig, ATTRIBUTES(ACK(4)));
    struct weft_qos_channel *first = rig.channel;
    CHECK_OK(qos_rig_open(&rig, ATTRIBUTES(ACK(5))));
    CHECK_OK(qos_rig_open(&rig, ATTRIBUTES(ACK(4), ATTRIBUTE(RETRY_LIMIT, 1))));
    CHECK_OK(qos_rig_open(&rig, ATTRIBUTES(NOOP(4))));
    CHECK_OK(qos_rig_open(&rig, ATTRIBUTES(NOOP(5))));
    CHECK_STATUS(qos_rig_open(&rig, ATTRIBUTES(NOOP(4), ATTRIBUTE(SERVICE_LEVEL, 1))),
                 WEFT_ERR_DUPLICATE);
    CHECK_STATUS(qos_rig_open(&rig, ATTRIBUTES(ACK(4), ATTRIBUTE(RETRY, 1))), WEFT_ERR_DUPLICATE);
    CHECK(rig.channel == first);

    CHECK_OK(weft_qos_close(first));
    CHECK_OK(qos_rig_open(&rig, ATTRIBUTES(ACK(4))));
    qos_rig_release(&rig);
    CHECK_EQUAL(rig.ended, 6);
}

static void close_when_drained(struct qos_rig *rig)
{
    CHECK_STATUS(weft_qos_close(rig->channel),
                 rig->succeeded == rig->sends ? WEFT_OK : WEFT_ERR_BUSY);
}

WEFT_TEST(qos, open_one_message_and_close_take_four_datagrams)
{
    struct qos_rig rig;
    qos_rig_init(&rig);
    rig.on_sent = close_when_drained;
    CHECK_OK(qos_rig_open(&rig, ATTRIBUTES(ACK(4))));
    qos_rig_send_many(&rig, 1);
    qos_rig_run(&rig, 4 * US);
    CHECK_EQUAL(rig.ended, 1);
    CHECK_OK(rig.outcome);
    qos_rig_run(&rig, SECOND);
    CHECK_EQUAL(rig.logged, 4);
    CHECK_EQUAL(rig.closed, 1);
    qos_rig_release(&rig);
}

WEFT_TEST(qos, close_is_busy_until_every_send_is_reported)
{
    struct qos_rig rig;
    qos_rig_connect(&rig, ATTRIBUTES(ACK(2)));
    CHECK_STATUS(weft_qos_close(NULL), WEFT_ERR_ARGUMENT);
    qos_rig_send_many(&rig, 5);
    CHECK_EQUAL(weft_qos_outstanding(rig.channel), 5);
    CHECK_STATUS(weft_qos_close(rig.channel), WEFT_ERR_BUSY);
    qos_rig_run(&rig, 50 * US);
    CHECK_OK(weft_qos_close(rig.channel));
    CHECK_OK(weft_qos_close(rig.channel));
    CHECK_STATUS(qos_rig_send(&rig, 1, false), WEFT_ERR_CLOSED);
    qos_rig_run(&rig, SECOND);
    CHECK_EQUAL(rig.counts[WEFT_QOS_PACKET_CLOSE], 1);
    qos_rig_release(&rig);
}

WEFT_TEST(qos, handshakes_outlast_the_loss_of_each_packet)
{
    struct qos_rig rig;
    qos_rig_init(&rig);
    rig.on_sent = close_when_drained;
    rig.losses[WEFT_QOS_PACKET_OPEN] = rig.losses[WEFT_QOS_PACKET_REPLY] = 2;
    rig.losses[WEFT_QOS_PACKET_CLOSE] = rig.losses[WEFT_QOS_PACKET_CLOSED] = 2;
    CHECK_OK(qos_rig_open(&rig, ATTRIBUTES(ACK(4))));
    qos_rig_send_many(&rig, 3);
    qos_rig_run(&rig, SECOND);
    CHECK_EQUAL(rig.received, 3);
    CHECK_EQUAL(rig.opened + rig.closed + rig.ended, 3);
    CHECK_OK(rig.outcome);
    CHECK_EQUAL(weft_probe_hits("qos.open_repeated"), 2);
    CHECK_EQUAL(weft_probe_hits("qos.close_repeated"), 2);
    qos_rig_release(&rig);
}

WEFT_TEST(qos, packets_of_an_earlier_generation_change_nothing)
{
    struct qos_rig rig;
    qos_rig_connect(&rig, ATTRIBUTES(ACK(4)));
    struct weft_qos_packet open = qos_rig_seen(&rig, WEFT_QOS_PACKET_OPEN, 0)->packet;
    struct weft_qos_packet reply = qos_rig_seen(&rig, WEFT_QOS_PACKET_REPLY, 0)->packet;
    open.carries = open.segment.last = true;
    open.segment.sequence = 1;
    CHECK_OK(weft_qos_close(rig.channel));
    qos_rig_run(&rig, 10 * US);
    qos_rig_forge(&rig.receiver, open);

    CHECK_OK(qos_rig_open(&rig, ATTRIBUTES(ACK(4))));
    qos_rig_run(&rig, 10 * US);
    qos_rig_forge(&rig.receiver, open);
    qos_rig_forge(&rig.receiver, (struct weft_qos_packet){.kind = WEFT_QOS_PACKET_DATA,
                                                          .acceptor = reply.acceptor,
                                                          .segment = open.segment});
    qos_rig_forge(&rig.receiver, qos_rig_seen(&rig, WEFT_QOS_PACKET_CLOSE, 0)->packet);
    qos_rig_forge(&rig.sender, reply);
    qos_rig_run(&rig, 10 * US);
    CHECK_EQUAL(rig.received, 0);
    CHECK_EQUAL(weft_qos_counters(rig.receiver.qos)->stale, 3);
    qos_rig_send_many(&rig, 4);
    qos_rig_run(&rig, 10 * US);
    CHECK_EQUAL(rig.succeeded, 4);
    qos_rig_release(&rig);
}

WEFT_TEST(qos, a_refusal_gives_its_reason_and_fails_the_sends)
{
    struct qos_rig rig;
    qos_rig_init(&rig);
    weft_qos_unlisten(&rig.listener);
    CHECK_OK(qos_rig_open(&rig, ATTRIBUTES(ACK(4))));
    qos_rig_send_many(&rig, 2);
    qos_rig_run(&rig, 10 * US);
    CHECK_STATUS(rig.outcome, WEFT_ERR_NOT_FOUND);
    CHECK_EQUAL(rig.failed, 2);

    qos_rig_forge(&rig.receiver, (struct weft_qos_packet){.kind = WEFT_QOS_PACKET_OPEN,
                                                          .attribute_count = 1,
                                                          .attributes = {ATTRIBUTE(POLICY, 7)}});
    CHECK_EQUAL(qos_rig_seen(&rig, WEFT_QOS_PACKET_REPLY, -1)->packet.status, WEFT_ERR_UNSUPPORTED);
    qos_rig_release(&rig);
}

WEFT_TEST(qos, a_close_waits_for_the_open_and_a_silent_peer_ends_either)
{
    struct qos_rig rig;
    qos_rig_init(&rig);
    struct weft_text text = {.system = &rig.fake.system};
    rig.losses[WEFT_QOS_PACKET_CLOSE] = 1000;
    CHECK_OK(qos_rig_open(&rig, ATTRIBUTES(NOOP(1))));
    CHECK_OK(weft_qos_close(rig.channel));
    weft_qos_describe(rig.sender.qos, &text);
    qos_rig_run(&rig, 30 * SECOND);
    weft_qos_describe(rig.sender.qos, &text);
    CHECK_TEXT(weft_text_string(&text), "waits for rank 1 to accept a channel\n"
                                        "waits for rank 1 to close a channel\n");
    weft_text_release(&text);
    qos_rig_run(&rig, 5 * SECOND);
    CHECK_STATUS(rig.outcome, WEFT_ERR_RETRIES);
    qos_rig_release(&rig);
}

WEFT_TEST(qos, datagrams_with_another_key_are_counted_and_dropped)
{
    struct qos_rig rig;
    qos_rig_connect(&rig, ATTRIBUTES(NOOP(1)));
    struct weft_qos_packet data = {
        RIG_KEY + 1, WEFT_QOS_PACKET_DATA,
        .acceptor = qos_rig_seen(&rig, WEFT_QOS_PACKET_REPLY, 0)->packet.acceptor};
    qos_rig_forge(&rig.receiver, data);
    CHECK_EQUAL(rig.received, 0);
    CHECK_EQUAL(weft_qos_counters(rig.receiver.qos)->wrong_key, 1);
    data.job_key = RIG_KEY;
    qos_rig_forge(&rig.receiver, data);
    CHECK_EQUAL(rig.received, 1);
    data.kind = WEFT_QOS_PACKET_PROBE;
    qos_rig_forge(&rig.receiver, data);
    CHECK_EQUAL(weft_qos_counters(rig.receiver.qos)->malformed, 1);
    qos_rig_release(&rig);
}

WEFT_TEST(qos, noop_ignores_its_window_and_reports_the_transport)
{
    struct qos_rig rig;
    qos_rig_connect(&rig, ATTRIBUTES(NOOP(1)));
    size_t room = RIG_MTU - WEFT_QOS_DATA_HEADER_BYTES;
    rig.losses[WEFT_QOS_PACKET_DATA] = 1;
    qos_rig_send_many(&rig, 9);
    CHECK_OK(qos_rig_send(&rig, room, false));
    CHECK_STATUS(qos_rig_send(&rig, room + 1, false), WEFT_ERR_LIMIT);
    CHECK_STATUS(weft_qos_probe(rig.channel), WEFT_ERR_UNSUPPORTED);
    weft_qos_hurry(rig.channel);
    CHECK_EQUAL(rig.counts[WEFT_QOS_PACKET_DATA], 10);
    qos_rig_run(&rig, SECOND);
    CHECK_EQUAL(rig.succeeded, 10);
    CHECK_EQUAL(rig.received, 9);

    rig.sender.completion = WEFT_ERR_TRANSPORT;
    qos_rig_send_many(&rig, 1);
    qos_rig_run(&rig, 10 * US);
    CHECK_STATUS(rig.last_status, WEFT_ERR_TRANSPORT);
    rig.sender.refusal = WEFT_ERR_UNREACHABLE;
    qos_rig_send_many(&rig, 1);
    qos_rig_run(&rig, 10 * US);
    CHECK_STATUS(rig.last_status, WEFT_ERR_UNREACHABLE);
    qos_rig_release(&rig);
}

static void make_room(struct qos_end *end)
{
    end->refusal = WEFT_OK;
    end->port.user->writable(end->port.user);
    end->refusal = WEFT_ERR_AGAIN;
}

static void check_full_port(const struct weft_qos_attribute *attributes, size_t count)
{
    struct qos_rig rig;
    qos_rig_init(&rig);
    rig.on_sent = close_when_drained;
    rig.sender.refusal = rig.receiver.refusal = WEFT_ERR_AGAIN;
    CHECK_OK(qos_rig_open(&rig, attributes, count));
    qos_rig_send_many(&rig, 7);
    for (unsigned i = 0; i < 20; i++) {
        rig.sender.port.user->writable(rig.sender.port.user);
        make_room(&rig.sender);
        make_room(&rig.receiver);
        qos_rig_run(&rig, 2 * US);
    }
    CHECK_EQUAL(rig.received, 7);
    CHECK_EQUAL(rig.ended, 1);
    CHECK_EQUAL(weft_qos_counters(rig.sender.qos)->resends, 0);
    qos_rig_release(&rig);
}

WEFT_TEST(qos, a_full_port_delays_packets_and_loses_none)
{
    check_full_port(ATTRIBUTES(ACK(2)));
    check_full_port(ATTRIBUTES(NOOP(2)));
}

static void abort_channel(struct qos_rig *rig)
{
    weft_qos_abort(rig->channel);
    CHECK_STATUS(qos_rig_send(rig, 1, false), WEFT_ERR_CLOSED);
}

WEFT_TEST(qos, abort_cancels_what_is_left_even_from_a_callback)
{
    struct qos_rig rig;
    qos_rig_connect(&rig, ATTRIBUTES(ACK(1)));
    rig.on_sent = abort_channel;
    qos_rig_send_many(&rig, 3);
    qos_rig_run(&rig, SECOND);
    CHECK_EQUAL(rig.succeeded, 1);
    CHECK_EQUAL(rig.failed, 2);
    CHECK_STATUS(rig.outcome, WEFT_ERR_CANCELLED);

    rig.on_sent = NULL;
    CHECK_OK(qos_rig_open(&rig, ATTRIBUTES(NOOP(1))));
    qos_rig_run(&rig, 10 * US);
    qos_rig_send_many(&rig, 2);
    weft_qos_abort(rig.channel);
    qos_rig_run(&rig, 10 * US);
    CHECK_EQUAL(rig.failed, 4);
    qos_rig_release(&rig);
}

WEFT_TEST(qos, one_process_holds_many_channels)
{
    struct qos_rig rig;
    qos_rig_init(&rig);
    for (uint32_t rank = 0; rank < 16384; rank++) {
        struct weft_qos_request request = {WEFT_NAME_OF_RANK(rank), rig.receiver.port.address,
                                           .attributes = ATTRIBUTES(ACK(100))};
        CHECK_OK(weft_qos_open(rig.sender.qos, &request, &rig.channel, NULL));
    }
    qos_rig_run(&rig, SECOND);
    CHECK_EQUAL(rig.counts[WEFT_QOS_PACKET_OPEN], 16384);
    /* A block for each end, and for each endpoint itself and its two tables. */
    CHECK_EQUAL(rig.fake.live_allocations, 2 * 16384 + 2 * 3);
    qos_rig_release(&rig);
}

WEFT_TEST(qos, many_channels_to_one_peer_open_and_close_in_any_order)
{
    struct qos_rig rig;
    struct weft_qos_channel *channels[TOGGLED] = {0};
    unsigned closes = 0;
    qos_rig_init(&rig);
    for (unsigned step = 0; step < TOGGLES; step++) {
        unsigned i = toggled_at(step);
        if (channels[i]) {
            rig.channel = channels[i];
            CHECK_OK(qos_rig_send(&rig, 8, false));
            qos_rig_run(&rig, 5 * US);
            CHECK_OK(weft_qos_close(channels[i]));
            channels[i] = NULL;
            closes++;
        } else {
            CHECK_OK(qos_rig_open(&rig, ATTRIBUTES(NOOP(i + 1))));
            channels[i] = rig.channel;
        }
        qos_rig_run(&rig, 5 * US);
    }
    CHECK(rig.received == closes && rig.closed == closes && rig.opened == TOGGLES - closes);
    qos_rig_release(&rig);
}
