#include "tests/unit/core/registry/rig.h"

static const struct weft_gate three = {"g", 3, 1, WEFT_JOB_APPLICATION};

static void arrive(unsigned client, struct weft_gate gate, const char *record)
{
    CHECK_OK(weft_gate_arrive(rig.clients[client].registry, &gate,
                              record ? rig_record(0, record) : NULL, record != NULL, rig_log_gate,
                              rig.clients[client].log));
}

WEFT_TEST(registry, a_gate_opens_once_when_all_have_put_their_data)
{
    rig_start();
    arrive(1, three, "s: b: k=1");
    arrive(2, three, "s: c: k=2");
    arrive(2, three, NULL);
    CHECK_TEXT(rig_heard(1), "");
    CHECK_TEXT(rig_heard(2), "|duplicate|");
    struct weft_text text = {&rig.fake.system};
    weft_registry_describe(rig.clients[1].registry, &text);
    CHECK_TEXT(text.data, "waits at the gate 'g'\n");
    weft_text_release(&text);

    struct weft_registry *last = rig.clients[0].registry;
    CHECK_STATUS(weft_gate_pass(last, &(struct weft_gate){"g", 4, 1}, NULL, 0), WEFT_ERR_MISMATCH);
    CHECK_STATUS(weft_gate_pass(last, &(struct weft_gate){"g", 3, 2}, NULL, 0), WEFT_ERR_STATE);
    CHECK_STATUS(weft_gate_pass(last, &(struct weft_gate){"g", 3, 0}, NULL, 0), WEFT_ERR_ARGUMENT);
    CHECK_OK(weft_gate_pass(last, &three, rig_record(0, "s: a: k=0"), 1));
    CHECK_TEXT(rig_get(0, "s"), "(s: b: k=1)(s: c: k=2)(s: a: k=0)");
    CHECK_STATUS(weft_gate_pass(last, &three, NULL, 0), WEFT_ERR_STATE);
    CHECK_TEXT(rig_heard(1), "|ok|");
    CHECK_TEXT(rig_heard(2), "|ok|");
    CHECK(weft_loop_settle(&rig.fake.loop) == WEFT_NEVER);
    rig_finish();
}

WEFT_TEST(registry, one_arrival_may_stand_for_several)
{
    rig_start();
    arrive(1, (struct weft_gate){"g", 5, 3}, NULL);
    CHECK_TEXT(rig_heard(1), "");
    arrive(2, (struct weft_gate){"g", 5, 2}, NULL);
    CHECK_TEXT(rig_heard(1), "|ok|");
    rig_finish();
}

WEFT_TEST(registry, a_death_fails_the_gates_that_it_takes_part_in_now_and_later)
{
    rig_start();
    struct weft_name pair[] = {WEFT_NAME_OF_RANK(1), WEFT_NAME_OF_RANK(0)};
    struct weft_gate private = {"private", 2, 1, .participants = pair, .participant_count = 2};
    arrive(1, three, NULL);
    arrive(1, private, NULL);
    CHECK_TEXT(rig_heard(1), "");
    fake_control_kill(&rig.clients[2].control, true);
    CHECK_TEXT(rig_heard(1), "|peer_died|");
    arrive(0, three, NULL);
    arrive(0, (struct weft_gate){"later", 3, 1, WEFT_JOB_APPLICATION}, NULL);
    CHECK_TEXT(rig_heard(0), "|peer_died||peer_died|");
    arrive(0, private, NULL);
    CHECK_TEXT(rig_heard(1), "|ok|");
    CHECK_EQUAL(weft_probe_hits("registry.gate_lacks_participant"), 1);
    rig_finish();
}

WEFT_TEST(registry, a_death_that_could_not_be_noted_fails_later_gates)
{
    rig_start();
    rig.fake.failing_allocation = rig.fake.allocations + 1;
    weft_registry_server_peer_died(rig.server, WEFT_NAME_OF_RANK(2));
    CHECK_STATUS(weft_gate_pass(rig.clients[0].registry, &three, NULL, 0), WEFT_ERR_MEMORY);
    weft_registry_server_peer_died(rig.server, WEFT_NAME_OF_RANK(2));
    CHECK_STATUS(weft_gate_pass(rig.clients[2].registry, &three, NULL, 0), WEFT_ERR_PEER_DIED);
    rig_finish();
}

WEFT_TEST(registry, a_long_wait_probes_absentees_and_the_server)
{
    rig_start();
    arrive(0, three, NULL);
    fake_system_run(&rig.fake, 3000000000);
    CHECK(rig.control.probes == 2 && rig.clients[0].control.probes == 1);
    fake_control_kill(&rig.clients[2].control, false);
    fake_system_run(&rig.fake, 4000000000);
    CHECK_TEXT(rig_heard(0), "|peer_died|");

    struct weft_name pair[] = {WEFT_NAME_OF_RANK(0), WEFT_NAME_OF_RANK(1)};
    rig.control.probes = 0;
    arrive(0, (struct weft_gate){"h", 2, 1, .participants = pair, .participant_count = 2}, NULL);
    fake_system_run(&rig.fake, 4000000000);
    CHECK_EQUAL(rig.control.probes, 1);
    fake_control_kill(&rig.control, false);
    fake_system_run(&rig.fake, 3000000000);
    CHECK_TEXT(rig_heard(0), "|peer_died|");
    CHECK_STATUS(rig_do(WEFT_REGISTRY_GET, 0, "s"), WEFT_ERR_PEER_DIED);
    rig_finish();
}

WEFT_TEST(registry, cancelling_a_gates_trigger_answers_whoever_waits)
{
    rig_start();
    arrive(1, three, NULL);
    CHECK_OK(rig_call(1, (struct weft_registry_command){WEFT_REGISTRY_CANCEL_TRIGGER, .id = 1}));
    CHECK_TEXT(rig_heard(1), "|cancelled|");
    rig_finish();
}
