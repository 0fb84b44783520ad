#include "scenarios/faults/portable/local.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/rdma.h"
#include "core/fragment/events.h"
#include "tests/unit/support/fake_system.h"
#include "tests/unit/test.h"

/* Rank r, on node r, with a port whose datagrams all go to the other at once. */
static struct process {
    struct weft_datagram_port wire;
    struct weft_datagram_user user;
    struct weft_rdma rdma;
    struct weft_member_options options;
    struct weft_local_faults *faults;
    char heard[64];
    uint64_t paused_ns;
    bool crashed;
} processes[2];

static struct fake_system fake;
static struct weft_scenario *scenario;

static enum weft_status carry(struct weft_datagram_port *port, const struct weft_datagram *datagram)
{
    struct weft_datagram_user *user = processes[port == &processes[0].wire].wire.user;
    char bytes[64];
    char *end = bytes;
    for (size_t i = 0; i < datagram->part_count; i++) {
        end = mempcpy(end, datagram->parts[i].data, datagram->parts[i].length);
    }
    user->receive(user, &port->address, (struct weft_span){bytes, (size_t)(end - bytes)});
    return WEFT_OK;
}

static void hear(struct weft_datagram_user *user, const struct weft_address *,
                 struct weft_span payload)
{
    strncat(WEFT_CONTAINER_OF(user, struct process, user)->heard, payload.data, payload.length);
}

static void note_pause(void *process, uint64_t duration_ns)
{
    ((struct process *)process)->paused_ns += duration_ns;
}

static void note_crash(void *process)
{
    ((struct process *)process)->crashed = true;
}

static void load(const char *faults)
{
    char *error = NULL;
    char *text =
        weft_string_format("traffic: [fragment: {from: 0, to: 1}]\nfaults: [%s]\n", faults);
    scenario = weft_scenario_load_text(&(struct weft_source){"test", "/", text, strlen(text)}, NULL,
                                       &error);
    CHECK_TEXT(error ? error : "", "");
    free(text);
}

static void start(const char *faults)
{
    load(faults);
    fake_system_init(&fake);
    for (uint32_t rank = 0; rank < 2; rank++) {
        struct process *process = &processes[rank];
        *process = (struct process){.wire = {carry, .mtu = 64}, .user = {hear}};
        process->options = (struct weft_member_options){&fake.loop, &process->wire, &process->rdma};
        struct weft_local_process self = {
            WEFT_NAME_OF_RANK(rank), rank, 0, note_pause, note_crash, process};
        process->faults = weft_local_faults_create(scenario, &self, &process->options);
        process->options.port->user = &process->user;
    }
}

static void finish(void)
{
    weft_local_faults_destroy(processes[0].faults);
    weft_local_faults_destroy(processes[1].faults);
    weft_scenario_destroy(scenario);
    CHECK(weft_loop_settle(&fake.loop) == WEFT_NEVER);
}

static enum weft_status say(unsigned rank, const char *text)
{
    struct weft_datagram_port *port = processes[rank].options.port;
    return port->send(port, &(struct weft_datagram){
                                &port->address, .parts = &(struct weft_span){text, strlen(text)},
                                .part_count = 1});
}

WEFT_TEST(local_faults, datagrams_are_lost_repeated_and_delayed_by_their_hosts)
{
    start("drop: {from: n0, skip: 1, count: 1}, duplicate: {to: n0, count: 1}, delay: {from: n1, "
          "by: 1ms, skip: 1}");
    for (const char *const *word = (const char *[]){"a", "b", "c", NULL}; *word; word++) {
        CHECK_OK(say(0, *word));
        CHECK_OK(say(1, *word));
    }
    fake_system_run(&fake, 999999);
    CHECK_TEXT(processes[1].heard, "ac");
    CHECK_TEXT(processes[0].heard, "aa");
    fake_system_run(&fake, 1);
    CHECK_TEXT(processes[0].heard, "aabc");
    CHECK(weft_local_faults_fired(processes[0].faults) == 3 &&
          processes[0].options.port->mtu == 60);
    CHECK_OK(say(1, "still on its way"));
    finish();
}

WEFT_TEST(local_faults, calls_and_allocations_fail_in_the_processes_named)
{
    start("fail_call: {call: ibv_post_send, rank: 0, count: 2}, fail_call: {call: alloc, node: "
          "n1}, fail_call: ibv_reg_mr, "
          "fail_call: {call: ibv_create_qp, errno: EIO}, fail_call: ibv_modify_qp");
    struct weft_rdma *rdma = processes[0].options.rdma;
    CHECK_STATUS(rdma->ops->write(rdma, NULL, NULL), WEFT_ERR_TRANSPORT);
    CHECK_STATUS(rdma->ops->register_region(rdma, (struct weft_span){0}, false, NULL),
                 WEFT_ERR_MEMORY);
    CHECK_STATUS(rdma->ops->open(rdma, NULL, NULL, NULL), WEFT_ERR_TRANSPORT);
    CHECK_STATUS(rdma->ops->connect(rdma, NULL, NULL), WEFT_ERR_MEMORY);
    CHECK_STATUS(say(0, "a"), WEFT_ERR_TRANSPORT);
    CHECK_OK(say(0, "b"));
    CHECK(!weft_local_faults_fail_allocation(processes[0].faults));
    CHECK(weft_local_faults_fail_allocation(processes[1].faults));
    CHECK(!weft_local_faults_fail_allocation(processes[1].faults));
    finish();
}

WEFT_TEST(local_faults, pauses_and_crashes_wait_for_the_gate_or_their_event)
{
    start("pause: {rank: 0, at: 1ms, jitter: 1ms, for: 7ns}, crash: {when: {event: fragment.send, "
          "where: {kind: fin}, rank: 1}}");
    fake_system_run(&fake, 5000000);
    CHECK_EQUAL(processes[0].paused_ns, 0);
    for (unsigned rank = 0; rank < 2; rank++) {
        weft_local_faults_gate_opened(processes[rank].faults);
        weft_local_faults_observe(processes[rank].faults,
                                  WEFT_EVENT(weft_fragment_transmitted, 0, 0));
        CHECK(!processes[rank].crashed);
        weft_local_faults_observe(processes[rank].faults,
                                  WEFT_EVENT(weft_fragment_transmitted, 0, 4));
        CHECK_EQUAL(processes[rank].crashed, rank == 1);
    }
    fake_system_run(&fake, 3000000);
    CHECK(processes[0].paused_ns == 7 && processes[1].paused_ns == 0);
    finish();
}

static void check_obstacle(const char *faults, const char *expected)
{
    load(faults);
    char *obstacle = weft_local_faults_obstacle(scenario);
    CHECK_CONTAINS(obstacle ? obstacle : "none", expected);
    free(obstacle);
    weft_scenario_destroy(scenario);
}

WEFT_TEST(local_faults, those_that_need_the_simulator_say_why)
{
    check_obstacle("drop: {}, crash: n1, fail_call: alloc, inject: {message: qos, repeat: 1}",
                   "none");
    check_obstacle(
        "fail_call: {call: alloc, process: launcher, when: {probe: qos.gap, process: launcher}}",
        "none");
    check_obstacle("drop: {}, link_down: n1", "faults[1] (link_down) needs control of");
    check_obstacle("drop: {traffic: connections}", "packets of connections");
    check_obstacle("drop: {when: qos.resend}", "another process");
    check_obstacle("crash: {rank: 0, when: {event: qos.resend, rank: 1}}", "another process");
    check_obstacle("fail_call: ibv_poll_cq", "cannot be failed from above");
}
