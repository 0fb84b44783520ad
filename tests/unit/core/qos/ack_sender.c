/* The acknowledged policy, at both ends. */
#include "tests/unit/core/qos/rig.h"

static const struct weft_qos_ack *ack_seen(const struct qos_rig *rig, int index)
{
    return &qos_rig_seen(rig, WEFT_QOS_PACKET_ACK, index)->packet.ack;
}

WEFT_TEST(qos_ack, a_full_window_queues_and_the_timer_takes_the_rest)
{
    struct qos_rig rig;
    qos_rig_connect(&rig, ATTRIBUTES(ACK(4)));
    qos_rig_send_many(&rig, 6);
    CHECK_EQUAL(rig.counts[WEFT_QOS_PACKET_DATA], 4);
    CHECK_EQUAL(qos_rig_seen(&rig, WEFT_QOS_PACKET_DATA, 0)->packet.segment.sequence, 1);
    qos_rig_run(&rig, SECOND);
    CHECK_EQUAL(rig.counts[WEFT_QOS_PACKET_ACK], 2);
    CHECK_EQUAL(ack_seen(&rig, 0)->reason, WEFT_QOS_ACK_WINDOW);
    CHECK_EQUAL(ack_seen(&rig, 1)->reason, WEFT_QOS_ACK_TIMER);
    CHECK_EQUAL(ack_seen(&rig, 1)->cumulative, 6);
    CHECK_EQUAL(qos_rig_seen(&rig, WEFT_QOS_PACKET_ACK, 1)->at_ns -
                    qos_rig_seen(&rig, WEFT_QOS_PACKET_DATA, 4)->at_ns,
                RIG_LATENCY_NS + RIG_TIMEOUT_US * US / 4);
    CHECK_EQUAL(weft_qos_resends(rig.channel), 0);
    qos_rig_release(&rig);
}

WEFT_TEST(qos_ack, a_gap_is_reported_and_only_it_is_resent)
{
    struct qos_rig rig;
    qos_rig_connect(&rig, ATTRIBUTES(ACK(8)));
    qos_rig_send_many(&rig, 1);
    rig.losses[WEFT_QOS_PACKET_DATA] = 2;
    qos_rig_send_many(&rig, 5);
    qos_rig_run(&rig, 5 * US);
    CHECK_EQUAL(rig.succeeded, 6);
    CHECK_EQUAL(ack_seen(&rig, 0)->reason, WEFT_QOS_ACK_GAP);
    CHECK_EQUAL(ack_seen(&rig, 0)->cumulative, 1);
    CHECK_EQUAL(ack_seen(&rig, 0)->missing.length, 2);
    CHECK_EQUAL(qos_rig_seen(&rig, WEFT_QOS_PACKET_ACK, 0)->first_missing, 1);
    CHECK_EQUAL(ack_seen(&rig, -1)->reason, WEFT_QOS_ACK_FILLED);
    CHECK_EQUAL(weft_qos_resends(rig.channel), 2);
    qos_rig_release(&rig);
}

WEFT_TEST(qos_ack, a_lost_acknowledgement_is_repeated_for_the_duplicate)
{
    struct qos_rig rig;
    qos_rig_connect(&rig, ATTRIBUTES(ACK(4)));
    rig.losses[WEFT_QOS_PACKET_ACK] = 1;
    qos_rig_send_many(&rig, 4);
    qos_rig_run(&rig, SECOND);
    CHECK_EQUAL(ack_seen(&rig, 1)->reason, WEFT_QOS_ACK_DUPLICATE);
    CHECK_EQUAL(rig.received, 4);
    CHECK_EQUAL(weft_qos_resends(rig.channel), 1);
    qos_rig_release(&rig);
}

WEFT_TEST(qos_ack, one_timeout_repairs_a_whole_lost_window)
{
    struct qos_rig rig;
    qos_rig_connect(&rig, ATTRIBUTES(ACK(100)));
    rig.losses[WEFT_QOS_PACKET_DATA] = 100;
    qos_rig_send_many(&rig, 100);
    qos_rig_run(&rig, (RIG_TIMEOUT_US + 5) * US);
    CHECK_EQUAL(rig.succeeded, 100);
    qos_rig_release(&rig);
}

WEFT_TEST(qos_ack, the_timeout_doubles_to_a_second_and_outlasts_thirty)
{
    struct qos_rig rig;
    qos_rig_connect(&rig, ATTRIBUTES(ACK(2)));
    rig.losses[WEFT_QOS_PACKET_DATA] = 1000;
    qos_rig_send_many(&rig, 1);
    qos_rig_run(&rig, 30 * SECOND);
    CHECK_EQUAL(rig.ended, 0);
    for (int i = 0; i < 20; i++) {
        CHECK_EQUAL(qos_rig_seen(&rig, WEFT_QOS_PACKET_DATA, i + 1)->at_ns -
                        qos_rig_seen(&rig, WEFT_QOS_PACKET_DATA, i)->at_ns,
                    WEFT_MIN(RIG_TIMEOUT_US * US << i, SECOND));
    }
    qos_rig_send_many(&rig, 3);
    qos_rig_run(&rig, 5 * SECOND);
    CHECK_STATUS(rig.outcome, WEFT_ERR_RETRIES);
    CHECK_STATUS(rig.last_status, WEFT_ERR_RETRIES);
    CHECK_EQUAL(rig.failed, 4);
    qos_rig_release(&rig);
}

static void check_resends_before_failing(struct weft_qos_attribute attribute, unsigned resends)
{
    struct qos_rig rig;
    qos_rig_connect(&rig, ATTRIBUTES(ACK(4), attribute));
    rig.losses[WEFT_QOS_PACKET_DATA] = 1;
    qos_rig_send_many(&rig, 2);
    rig.losses[WEFT_QOS_PACKET_DATA] = 1000;
    qos_rig_run(&rig, SECOND);
    CHECK_EQUAL(weft_qos_counters(rig.sender.qos)->resends, resends);
    CHECK_STATUS(rig.outcome, WEFT_ERR_RETRIES);
    qos_rig_release(&rig);
}

WEFT_TEST(qos_ack, resends_stop_at_the_limit_and_need_retry)
{
    check_resends_before_failing(ATTRIBUTE(RETRY_LIMIT, 3), 3);
    check_resends_before_failing(ATTRIBUTE(RETRY_LIMIT, 0), 0);
    check_resends_before_failing(ATTRIBUTE(RETRY, 0), 0);
}

WEFT_TEST(qos_ack, long_messages_are_segmented_and_reassembled)
{
    struct qos_rig rig;
    qos_rig_connect(&rig, ATTRIBUTES(ACK(3)));
    size_t room = RIG_MTU - WEFT_QOS_DATA_HEADER_BYTES;
    const size_t sizes[] = {0, room, room + 1, 100 * room};
    for (size_t i = 0; i < WEFT_COUNT_OF(sizes); i++) {
        CHECK_OK(qos_rig_send(&rig, sizes[i], false));
    }
    struct weft_span huge = {"", (size_t)WEFT_QOS_MAX_MESSAGE_BYTES + 1};
    CHECK_STATUS(weft_qos_send(rig.channel, &(struct weft_qos_message){0, &huge, .part_count = 1}),
                 WEFT_ERR_LIMIT);
    qos_rig_run(&rig, SECOND);
    CHECK_EQUAL(rig.counts[WEFT_QOS_PACKET_DATA], 104);
    CHECK_EQUAL(rig.received, 4);
    CHECK_EQUAL(rig.received_bytes, 102 * room + 1);
    qos_rig_release(&rig);
}

WEFT_TEST(qos_ack, prompt_hurry_and_destroy_wait_for_no_timer)
{
    struct qos_rig rig;
    qos_rig_connect(&rig, ATTRIBUTES(ACK(4)));
    CHECK_OK(qos_rig_send(&rig, 8, true));
    qos_rig_run(&rig, 2 * US);
    CHECK_EQUAL(rig.succeeded, 1);
    for (unsigned count = 1; count <= 5; count += 4) {
        qos_rig_send_many(&rig, count);
        weft_qos_hurry(rig.channel);
        qos_rig_run(&rig, 4 * US);
        CHECK_EQUAL(rig.succeeded, rig.sends);
    }
    CHECK_EQUAL(rig.counts[WEFT_QOS_PACKET_PROBE], 1);

    qos_rig_send_many(&rig, 1);
    qos_rig_run(&rig, US);
    weft_qos_destroy(rig.receiver.qos);
    rig.receiver.qos = NULL;
    qos_rig_run(&rig, US);
    CHECK_EQUAL(rig.succeeded, rig.sends);
    qos_rig_release(&rig);
}

WEFT_TEST(qos_ack, a_probe_is_repeated_until_answered_or_given_up)
{
    struct qos_rig rig;
    qos_rig_connect(&rig, ATTRIBUTES(ACK(4), ATTRIBUTE(RETRY_LIMIT, 2)));
    rig.losses[WEFT_QOS_PACKET_PROBE] = 2;
    CHECK_OK(weft_qos_probe(rig.channel));
    CHECK_OK(weft_qos_probe(rig.channel));
    qos_rig_run(&rig, SECOND);
    CHECK_EQUAL(rig.counts[WEFT_QOS_PACKET_PROBE], 3);
    CHECK_EQUAL(rig.ended, 0);

    rig.losses[WEFT_QOS_PACKET_PROBE] = 3;
    CHECK_OK(weft_qos_probe(rig.channel));
    qos_rig_run(&rig, SECOND);
    CHECK_STATUS(rig.outcome, WEFT_ERR_RETRIES);
    qos_rig_release(&rig);
}

WEFT_TEST(qos_ack, numbers_beyond_the_window_are_malformed)
{
    struct qos_rig rig;
    qos_rig_connect(&rig, ATTRIBUTES(ACK(4)));
    struct weft_qos_packet packet = qos_rig_seen(&rig, WEFT_QOS_PACKET_REPLY, 0)->packet;
    rig.losses[WEFT_QOS_PACKET_DATA] = 1;
    qos_rig_send_many(&rig, 1);
    packet.kind = WEFT_QOS_PACKET_ACK;
    packet.ack = (struct weft_qos_ack){.cumulative = 2};
    qos_rig_forge(&rig.sender, packet);
    packet.kind = WEFT_QOS_PACKET_DATA;
    packet.segment.sequence = 5;
    qos_rig_forge(&rig.receiver, packet);
    CHECK_EQUAL(weft_qos_counters(rig.sender.qos)->malformed, 1);
    CHECK_EQUAL(weft_qos_counters(rig.receiver.qos)->malformed, 1);
    qos_rig_run(&rig, SECOND);
    CHECK_EQUAL(rig.succeeded, 1);
    qos_rig_release(&rig);
}

WEFT_TEST(qos_ack, nothing_is_acknowledged_without_a_listener)
{
    struct qos_rig rig;
    qos_rig_connect(&rig, ATTRIBUTES(ACK(4)));
    weft_qos_unlisten(&rig.listener);
    qos_rig_send_many(&rig, 3);
    qos_rig_run(&rig, SECOND);
    CHECK_EQUAL(rig.succeeded, 0);
    weft_qos_listen(rig.receiver.qos, &rig.listener);
    qos_rig_run(&rig, 2 * SECOND);
    CHECK_EQUAL(rig.succeeded, 3);
    qos_rig_release(&rig);
}

WEFT_TEST(qos_ack, any_allocation_may_fail)
{
    bool reached = true;
    for (uint64_t failing = 1; reached; failing++) {
        struct qos_rig rig;
        qos_rig_init(&rig);
        rig.fake.failing_allocation = rig.fake.allocations + failing;
        rig.losses[WEFT_QOS_PACKET_DATA] = 1;
        enum weft_status status = qos_rig_open(&rig, ATTRIBUTES(ACK(8)));
        for (size_t bytes = 8; status == WEFT_OK && bytes < 2000; bytes *= 6) {
            status = qos_rig_send(&rig, bytes, false);
        }
        CHECK(status == WEFT_OK || status == WEFT_ERR_MEMORY);
        qos_rig_run(&rig, SECOND);
        CHECK_EQUAL(rig.succeeded, rig.sends);
        reached = rig.fake.allocations >= rig.fake.failing_allocation;
        qos_rig_release(&rig);
    }
    CHECK(weft_probe_hits("qos.accept_without_memory") > 0);
    CHECK(weft_probe_hits("qos.receive_without_memory") > 1);
}
