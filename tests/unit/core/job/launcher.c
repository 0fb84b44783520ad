/* Whole jobs: the launcher, its proxies and their ranks together. */
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "core/base/random.h"
#include "core/job/message.h"
#include "core/registry/client.h"
#include "tests/unit/support/fake_cluster.h"
#include "tests/unit/test.h"

#define MS UINT64_C(1000000)
#define SECOND (1000 * MS)

static struct fake_cluster cluster;

static struct fake_process *rank_of(uint32_t rank)
{
    return fake_cluster_find(&cluster, WEFT_NAME_OF_RANK(rank));
}

static void run_to_end(void)
{
    fake_cluster_run(&cluster, 600 * SECOND);
    CHECK(cluster.finished);
    for (size_t i = 0; i < cluster.process_count; i++) {
        CHECK(cluster.processes[i]->ended);
    }
}

static void check_passes(void)
{
    run_to_end();
    CHECK_TEXT(cluster.result.message, "");
    CHECK(!cluster.result.failed);
}

static void check_fails(enum weft_failure_kind kind, int status, const char *message)
{
    run_to_end();
    CHECK_CONTAINS(cluster.result.message, message);
    CHECK_EQUAL(cluster.result.kind, kind);
    CHECK_EQUAL(cluster.result.status, status);
    fake_cluster_release(&cluster);
}

static void stay(struct fake_process *)
{
}

static enum weft_status send_number(struct fake_process *from, struct weft_name to, uint8_t number)
{
    struct weft_control *control = fake_process_member(from)->control;
    return control->send(control, to, WEFT_CONTROL_USER, &(struct weft_span){&number, 1}, 1);
}

static void count_in_order(struct weft_control_listener *listener, struct weft_name,
                           struct weft_span payload)
{
    struct fake_process *rank = WEFT_CONTAINER_OF(listener, struct fake_process, listener);
    CHECK_EQUAL(*(const uint8_t *)payload.data, rank->received++);
}

static void count_death(struct weft_control_listener *listener, struct weft_name peer)
{
    WEFT_CONTAINER_OF(listener, struct fake_process, listener)->deaths_heard +=
        peer.job == WEFT_JOB_APPLICATION;
}

static void listen_and_join(struct fake_process *rank)
{
    rank->listener =
        (struct weft_control_listener){.receive = count_in_order, .peer_died = count_death};
    fake_process_member(rank)->control->listeners[WEFT_CONTROL_USER] = &rank->listener;
    fake_rank_join(rank);
}

/* Sends three messages half-way round the job, and leaves without waiting for anything. */
static void talk(struct fake_process *rank)
{
    uint32_t ranks = cluster.job.shape.ranks;
    for (uint8_t i = 0; i < 3; i++) {
        if (send_number(rank, WEFT_NAME_OF_RANK((rank->name.rank + ranks / 2) % ranks), i) ==
            WEFT_ERR_MEMORY) {
            fake_process_end(rank, (struct weft_exit){.code = 1});
            return;
        }
    }
    fake_rank_print(rank, "hello\n");
    fake_rank_leave(rank);
}

static void init_talkers(uint32_t ranks, uint32_t ranks_per_node, uint32_t fanout)
{
    fake_cluster_init(&cluster, ranks, ranks_per_node);
    cluster.settings.job.fanout = fanout;
    cluster.rank_started = listen_and_join;
    cluster.rank_joined = talk;
}

static void check_everyone_heard(void)
{
    check_passes();
    for (uint32_t rank = 0; rank < cluster.job.shape.ranks; rank++) {
        CHECK_EQUAL(rank_of(rank)->received, 3);
        CHECK_OK(rank_of(rank)->gates[0]);
        CHECK_OK(rank_of(rank)->gates[1]);
    }
    CHECK_EQUAL(strlen(cluster.output), cluster.job.shape.ranks * strlen("hello\n"));
    fake_cluster_release(&cluster);
}

WEFT_TEST(job, every_shape_of_tree_starts_talks_and_ends)
{
    static const uint32_t shapes[][3] = {{1, 1, 64}, {4, 1, 64}, {7, 3, 1},   {40, 40, 2},
                                         {40, 1, 2}, {67, 2, 3}, {150, 1, 64}};
    for (size_t i = 0; i < WEFT_COUNT_OF(shapes); i++) {
        init_talkers(shapes[i][0], shapes[i][1], shapes[i][2]);
        check_everyone_heard();
        CHECK(cluster.finished_ns < MS);
    }
    CHECK(weft_probe_hits("job.lookup") > 0);
    CHECK_EQUAL(weft_probe_hits("job.unexpected") + weft_probe_hits("job.malformed"), 0);
}

WEFT_TEST(job, a_small_job_looks_nothing_up)
{
    init_talkers(16, 1, 64);
    check_everyone_heard();
    CHECK_EQUAL(weft_probe_hits("job.lookup"), 0);
}

WEFT_TEST(job, datagrams_for_each_rank_do_not_grow_with_the_job)
{
    for (uint32_t ranks = 4; ranks <= 200; ranks *= 7) {
        fake_cluster_init(&cluster, ranks, 1);
        cluster.settings.job.fanout = 8;
        check_passes();
        CHECK_NEAR(cluster.datagrams / ranks, 10, 10);
        fake_cluster_release(&cluster);
    }
}

static bool lose_one(struct fake_cluster *lossy, struct fake_process *, struct fake_process *)
{
    return lossy->datagrams == lossy->parameter;
}

WEFT_TEST(job, no_lost_datagram_delays_the_end)
{
    for (uint64_t lost = 1; lost == 1 || lost <= cluster.datagrams; lost++) {
        init_talkers(5, 1, 2);
        cluster.loses = lose_one;
        cluster.parameter = lost;
        check_everyone_heard();
        CHECK(cluster.finished_ns < 10 * MS);
    }
}

static bool lose_many(struct fake_cluster *lossy, struct fake_process *, struct fake_process *)
{
    return weft_mix(lossy->parameter, lossy->datagrams) % 5 == 0;
}

WEFT_TEST(job, survives_heavy_loss)
{
    for (uint64_t seed = 0; seed < 40; seed++) {
        init_talkers(20, 1 + seed % 3, 1 + seed % 4);
        cluster.settings.job.control_first_sequence = UINT32_MAX - 1;
        cluster.loses = lose_many;
        cluster.parameter = seed;
        check_everyone_heard();
    }
}

WEFT_TEST(job, any_allocation_may_fail)
{
    for (uint64_t failing = 1;
         failing == 1 || failing <= cluster.allocations + 1 || cluster.result.failed; failing++) {
        init_talkers(18, 6, 1);
        cluster.failing_allocation = failing;
        run_to_end();
        if (cluster.result.failed) {
            fake_cluster_release(&cluster);
        } else {
            check_everyone_heard();
        }
    }
    CHECK(cluster.allocations < cluster.failing_allocation);
}

static void exit_at_once(struct fake_process *rank)
{
    fake_rank_print(rank, "bye\n");
    fake_process_end(rank, (struct weft_exit){.code = (int)cluster.parameter});
}

WEFT_TEST(job, ranks_need_not_join)
{
    fake_cluster_init(&cluster, 6, 1);
    cluster.settings.job.fanout = 2;
    cluster.rank_started = exit_at_once;
    cluster.job.expected_status = 3;
    cluster.parameter = 3;
    check_passes();
    CHECK_EQUAL(cluster.result.status, 3);
    CHECK_EQUAL(strlen(cluster.output), 6 * strlen("bye\n"));
    fake_cluster_release(&cluster);
}

static void third_exits_first(struct fake_process *rank)
{
    (rank->name.rank == 3 ? exit_at_once : fake_rank_join)(rank);
}

WEFT_TEST(job, a_rank_that_never_joins_fails_those_that_wait)
{
    fake_cluster_init(&cluster, 6, 2);
    cluster.rank_started = third_exits_first;
    check_fails(WEFT_FAILURE_EXIT, 1, "rank 3 on n1 exited without initializing");
    CHECK_EQUAL(weft_probe_hits("job.rank_never_joined"), 1);
}

static void third_exits_later(struct fake_process *rank)
{
    (rank->name.rank == 3 ? exit_at_once : fake_rank_leave)(rank);
}

WEFT_TEST(job, a_rank_that_exits_part_way_is_named_and_its_output_kept)
{
    for (int code = 0; code <= 7; code += 7) {
        fake_cluster_init(&cluster, 6, 1);
        cluster.settings.job.fanout = 2;
        cluster.rank_joined = third_exits_later;
        cluster.parameter = (uint64_t)code;
        char message[80];
        snprintf(message, sizeof message, "rank 3 on n3 exited with status %d without finalizing",
                 code);
        check_fails(WEFT_FAILURE_EXIT, code ? code : 1, message);
        CHECK_TEXT(cluster.output, "bye\n");
        CHECK(cluster.finished_ns < MS);
    }
}

/* Leaves the ranks of a job, in a tree of three levels, at work between the gates. */
static void start_idlers(void)
{
    init_talkers(8, 1, 2);
    cluster.rank_joined = stay;
    fake_cluster_run(&cluster, SECOND);
}

static void make_leave(uint32_t rank)
{
    fake_rank_leave(rank_of(rank));
    rank_of(rank)->wake_ns = 0;
}

WEFT_TEST(job, a_killed_rank_or_proxy_ends_the_job)
{
    start_idlers();
    fake_process_end(rank_of(5), (struct weft_exit){.signal = SIGSEGV});
    check_fails(WEFT_FAILURE_CRASH, 139, "rank 5 on n5 was killed by signal 11");
    start_idlers();
    fake_process_end(rank_of(1)->parent, (struct weft_exit){.signal = SIGKILL});
    check_fails(WEFT_FAILURE_CRASH, 137, "the proxy of n1 was killed by signal 9");
    CHECK(cluster.finished_ns < 10 * MS);
}

WEFT_TEST(job, after_the_shutdown_gate_a_failure_gives_the_others_a_moment)
{
    start_idlers();
    for (uint32_t rank = 0; rank < 8; rank++) {
        make_leave(rank);
    }
    while (rank_of(0)->gates_passed < 2) {
        fake_cluster_run(&cluster, cluster.now_ns + 1000);
    }
    rank_of(6)->paused_until_ns = WEFT_NEVER - 1;
    fake_process_end(rank_of(7), (struct weft_exit){.code = 5});
    check_fails(WEFT_FAILURE_EXIT, 5, "rank 7 on n7 exited with status 5");
    CHECK_NEAR(cluster.finished_ns, SECOND, 10 * MS);
}

static enum weft_status refuse_write(struct weft_system *, int, const void *, size_t,
                                     size_t *written)
{
    *written = 0;
    return (enum weft_status)cluster.parameter;
}

WEFT_TEST(job, output_that_cannot_be_written_ends_the_job)
{
    for (int closed = 0; closed <= 1; closed++) {
        start_idlers();
        cluster.processes[0]->fake.ops.write = refuse_write;
        cluster.parameter = closed ? WEFT_ERR_CLOSED : WEFT_ERR_SYSTEM;
        fake_rank_print(rank_of(3), "lost\n");
        check_fails(closed ? WEFT_FAILURE_CRASH : WEFT_FAILURE_EXIT, closed ? 128 + SIGPIPE : 1,
                    closed ? "killed by signal 13" : "cannot write the ranks' output");
    }
}

WEFT_TEST(job, signals_reach_the_ranks_even_during_start_up)
{
    for (uint64_t at_ns = 0; at_ns < 20000; at_ns += 3000) {
        fake_cluster_init(&cluster, 4, 1);
        cluster.rank_joined = stay;
        fake_cluster_run(&cluster, at_ns);
        weft_launcher_signal(cluster.processes[0]->launcher, SIGTERM);
        check_fails(WEFT_FAILURE_CRASH, 143, "was killed by signal 15");
    }
}

WEFT_TEST(job, a_rank_or_the_caller_can_abort)
{
    start_idlers();
    CHECK_OK(weft_runtime_abort(rank_of(6)->runtime, WEFT_FAILURE_MISUSE, 42, "100% wrong"));
    check_fails(WEFT_FAILURE_MISUSE, 42, "100% wrong");

    fake_cluster_init(&cluster, 8, 1);
    cluster.settings.job.fanout = 2;
    fake_cluster_run(&cluster, 0);
    weft_launcher_abort(cluster.processes[0]->launcher, WEFT_FAILURE_TIMEOUT, 2, "enough");
    check_fails(WEFT_FAILURE_TIMEOUT, 2, "enough");
    CHECK(cluster.finished_ns < MS);
}

WEFT_TEST(job, what_cannot_be_started_is_named)
{
    fake_cluster_init(&cluster, 6, 2);
    cluster.unspawnable = &WEFT_NAME_OF_RANK(3);
    check_fails(WEFT_FAILURE_EXIT, 1, "rank 3 could not be started on n1");
    fake_cluster_init(&cluster, 6, 2);
    cluster.unspawnable = &WEFT_NAME_PROXY(2);
    check_fails(WEFT_FAILURE_EXIT, 1, "the proxy of n2 could not be started");
    CHECK(weft_probe_hits("job.rank_not_started") && weft_probe_hits("job.proxy_not_started"));
}

static void check_outlived(const struct fake_process *victim)
{
    check_passes();
    for (uint32_t i = 0; i < cluster.job.shape.ranks; i++) {
        const struct fake_process *rank = rank_of(i);
        if (rank && rank != victim && rank->parent != victim) {
            CHECK_EQUAL(rank->gates_passed, 2);
            CHECK_EQUAL(rank->exit.code + rank->exit.signal, 0);
        }
    }
    CHECK(cluster.finished_ns < SECOND);
    fake_cluster_release(&cluster);
}

WEFT_TEST(job, outlives_any_kill_at_any_time)
{
    for (size_t victim = 1; victim <= 7 + 20; victim++) {
        for (uint64_t at_ns = 0; at_ns < 60000; at_ns += 1000) {
            init_talkers(20, 3, 2);
            cluster.job.outlive_kills = true;
            fake_cluster_run(&cluster, at_ns);
            if (cluster.processes[victim]) {
                fake_process_end(cluster.processes[victim], (struct weft_exit){.signal = SIGKILL});
            }
            check_outlived(cluster.processes[victim]);
        }
    }
    CHECK(weft_probe_hits("job.tree_abandoned") && weft_probe_hits("job.release_repeated"));
    CHECK(weft_probe_hits("job.death_told_late") && weft_probe_hits("job.message_from_the_gone"));
}

WEFT_TEST(job, survivors_hear_of_a_death_and_their_gate_fails_when_all_have_arrived)
{
    init_talkers(8, 1, 2);
    cluster.job.outlive_kills = true;
    cluster.rank_joined = stay;
    fake_cluster_run(&cluster, SECOND);
    fake_process_end(rank_of(0)->parent, (struct weft_exit){.signal = SIGKILL});
    for (uint32_t rank = 1; rank < 8; rank++) {
        fake_cluster_run(&cluster, cluster.now_ns + MS);
        CHECK_EQUAL(rank_of(1)->gates_passed, 1);
        CHECK_EQUAL(rank_of(rank)->deaths_heard, 1);
        CHECK_STATUS(send_number(rank_of(rank), WEFT_NAME_OF_RANK(0), 0), WEFT_ERR_PEER_DIED);
        make_leave(rank);
    }
    check_passes();
    CHECK_STATUS(rank_of(2)->gates[1], WEFT_ERR_PEER_DIED);
    CHECK_EQUAL(weft_probe_hits("job.gate_failed"), 1);
    fake_cluster_release(&cluster);
}

WEFT_TEST(job, a_rank_may_compute_for_minutes_without_answering)
{
    start_idlers();
    rank_of(7)->paused_until_ns = 300 * SECOND;
    CHECK_OK(send_number(rank_of(0), WEFT_NAME_OF_RANK(7), 0));
    for (uint32_t rank = 0; rank < 7; rank++) {
        make_leave(rank);
    }
    fake_cluster_run(&cluster, 310 * SECOND);
    CHECK_EQUAL(rank_of(7)->received, 1);
    struct weft_text text = {.system = &rank_of(0)->fake.system};
    weft_runtime_describe(rank_of(0)->runtime, &text);
    CHECK_TEXT(weft_text_string(&text), "waits at the shutdown gate\n");
    weft_text_release(&text);
    make_leave(7);
    check_passes();
    /* Each waiter has probed about ten times, not once a second. */
    CHECK(weft_probe_hits("job.silent_rank") > 0);
    CHECK_NEAR(weft_probe_hits("job.probe"), 150, 100);
    fake_cluster_release(&cluster);
}

static bool cut_off(struct fake_cluster *lossy, struct fake_process *from, struct fake_process *to)
{
    const struct fake_process *proxy = rank_of((uint32_t)lossy->parameter)->parent;
    return (from == proxy || from->parent == proxy) != (to == proxy || to->parent == proxy);
}

WEFT_TEST(job, waiters_find_a_node_that_is_cut_off)
{
    for (uint32_t lost = 0; lost < 8; lost += 5) {
        start_idlers();
        cluster.loses = cut_off;
        cluster.parameter = lost;
        for (uint32_t rank = 0; rank < 8; rank++) {
            if (rank != lost) {
                make_leave(rank);
            }
        }
        check_fails(WEFT_FAILURE_CRASH, 1, lost == 0 ? "node n0 is lost" : "node n5 is lost");
    }
    CHECK(weft_probe_hits("job.node_lost") && weft_probe_hits("job.channel_gave_up"));
}

static bool lose_all(struct fake_cluster *, struct fake_process *, struct fake_process *)
{
    return true;
}

WEFT_TEST(job, without_a_network_everything_still_ends)
{
    fake_cluster_init(&cluster, 2, 1);
    cluster.loses = lose_all;
    fake_cluster_run(&cluster, SECOND);
    struct weft_text text = {.system = &cluster.processes[0]->fake.system};
    weft_launcher_describe(cluster.processes[0]->launcher, &text);
    CHECK_CONTAINS(weft_text_string(&text), "waits to hear from the proxy of n1\n");
    weft_text_release(&text);
    check_fails(WEFT_FAILURE_EXIT, 1, "before it reached the launcher");
    CHECK(weft_probe_hits("job.proxy_orphaned"));

    start_idlers();
    cluster.loses = lose_all;
    weft_launcher_abort(cluster.processes[0]->launcher, WEFT_FAILURE_TIMEOUT, 1, "enough");
    cluster.processes[0]->wake_ns = 0;
    check_fails(WEFT_FAILURE_TIMEOUT, 1, "enough");
    CHECK_EQUAL(weft_probe_hits("job.proxies_killed"), 1);
}

WEFT_TEST(job, a_rank_gives_up_on_a_proxy_that_hangs)
{
    start_idlers();
    rank_of(7)->parent->paused_until_ns = 100 * SECOND;
    make_leave(7);
    check_fails(WEFT_FAILURE_EXIT, 1, "rank 7 on n7 exited with status 1");
    CHECK_EQUAL(weft_probe_hits("job.rank_orphaned"), 1);
}

WEFT_TEST(job, input_goes_to_rank_zero_alone)
{
    fake_cluster_init(&cluster, 2, 1);
    cluster.job.forward_input = true;
    cluster.input = "typed";
    cluster.rank_joined = stay;
    fake_cluster_run(&cluster, SECOND);
    for (uint32_t rank = 0; rank < 2; rank++) {
        struct weft_system *system = &rank_of(rank)->fake.system;
        char bytes[16] = {0};
        size_t length;
        CHECK_OK(system->ops->read(system, rank_of(rank)->streams[0], bytes, 15, &length));
        CHECK_TEXT(bytes, rank == 0 ? "typed" : "");
        CHECK_OK(system->ops->read(system, rank_of(rank)->streams[0], bytes, 15, &length));
        CHECK_EQUAL(length, 0);
    }
    fake_cluster_release(&cluster);
}

static void check_addresses(void *context, enum weft_status status,
                            const struct weft_registry_result *results, size_t completed)
{
    CHECK_OK(status);
    CHECK_EQUAL(completed, 1);
    CHECK_EQUAL(results->record_count, 8);
    const struct weft_span *address = results->records[5].keyvals[0].value.datum;
    CHECK(memcmp(address->data, &rank_of(5)->port.address, address->length) == 0);
    *(bool *)context = true;
}

static void check_found(struct weft_lookup *lookup, enum weft_status status,
                        const struct weft_address *address)
{
    CHECK_OK(status);
    CHECK(memcmp(address, &rank_of(6)->parent->port.address, sizeof *address) == 0);
    lookup->done = NULL;
}

WEFT_TEST(job, addresses_can_be_read_from_the_registry_or_looked_up)
{
    start_idlers();
    struct weft_member *member = fake_process_member(rank_of(2));
    struct weft_registry_word segment = weft_registry_job_segment(WEFT_JOB_APPLICATION);
    struct weft_registry_command get = {.code = WEFT_REGISTRY_GET, .record.segment = segment.text};
    bool answered = false;
    CHECK_OK(weft_registry_submit(weft_member_registry(member), &get, check_addresses, &answered));
    struct weft_lookup lookup = {.done = check_found};
    CHECK_STATUS(weft_member_lookup(member, WEFT_NAME_OF_RANK(8), &lookup), WEFT_ERR_ARGUMENT);
    CHECK_OK(weft_member_lookup(member, WEFT_NAME_PROXY(6), &lookup));
    fake_cluster_run(&cluster, 2 * SECOND);
    CHECK(answered && !lookup.done);
    fake_cluster_release(&cluster);
}

WEFT_TEST(job, a_rank_cannot_give_orders)
{
    start_idlers();
    struct weft_control *control = fake_process_member(rank_of(1))->control;
    const struct weft_name targets[] = {WEFT_NAME_LAUNCHER, WEFT_NAME_PROXY(1), WEFT_NAME_PROXY(2),
                                        WEFT_NAME_OF_RANK(2)};
    uint8_t header[WEFT_JOB_HEADER_BYTES];
    weft_job_message_encode(&(struct weft_job_message){.kind = WEFT_JOB_KILL}, header);
    for (size_t i = 0; i < 2 * WEFT_COUNT_OF(targets); i++) {
        struct weft_span part = {header, sizeof header - i % 2};
        CHECK_OK(control->send(control, targets[i / 2], WEFT_CONTROL_JOB, &part, 1));
    }
    for (uint32_t rank = 0; rank < 8; rank++) {
        make_leave(rank);
    }
    check_passes();
    CHECK_EQUAL(weft_probe_hits("job.unexpected"), 4);
    CHECK_EQUAL(weft_probe_hits("job.malformed"), 4);
    fake_cluster_release(&cluster);
}

WEFT_TEST(job, bad_shapes_and_settings_are_refused)
{
    for (int bad = 0; bad < 3; bad++) {
        fake_cluster_init(&cluster, bad == 0 ? 0 : 2, bad == 1 ? 0 : 1);
        cluster.settings.job.fanout = bad == 2 ? 0 : 2;
        run_to_end();
        CHECK(cluster.result.failed && cluster.process_count == 1);
        fake_cluster_release(&cluster);
    }
}

WEFT_TEST(job, a_rank_without_a_ticket_is_a_job_of_its_own)
{
    struct fake_system fake;
    fake_system_init(&fake);
    struct weft_datagram_port port = {.mtu = 1024};
    struct weft_rdma rdma = {0};
    struct weft_member_options options = {&fake.loop, &port, &rdma, NULL};
    struct weft_runtime *runtime;
    CHECK_STATUS(weft_runtime_create(&options, "weft2-00", &runtime), WEFT_ERR_MALFORMED);
    CHECK_OK(weft_runtime_create(&options, NULL, &runtime));
    CHECK_EQUAL(weft_runtime_member(runtime)->shape.ranks, 1);
    CHECK_OK(weft_runtime_join(runtime));
    CHECK_STATUS(weft_runtime_abort(runtime, WEFT_FAILURE_EXIT, 1, ""), WEFT_ERR_CLOSED);
    CHECK_OK(weft_runtime_leave(runtime));
    weft_runtime_destroy(runtime);
    CHECK_EQUAL(fake.live_allocations, 0);
}
