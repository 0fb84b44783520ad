/* The verbs transport on the virtual device, with a fake system at each end. */
#include "transports/verbs/verbs.h"

#include <errno.h>
#include <string.h>

#include "tests/unit/support/fake_system.h"
#include "tests/unit/support/verbs_rig.h"

enum { MESSAGE_BYTES = 5000, ROUNDS = 200, ROUND_NS = 20000 };

struct process {
    struct fake_system fake;
    struct weft_watch *watch;
    struct rig_end *end;
    struct weft_verbs *verbs;
    struct weft_datagram_port *port;
    struct weft_datagram_user datagram_user;
    struct weft_rdma *rdma;
    struct weft_rdma_user rdma_user;
    struct weft_rdma_connection *connection;
    struct weft_address from;
    uint8_t last[MESSAGE_BYTES];
    size_t last_length;
    unsigned received;
    unsigned sent;
    unsigned writable;
    enum weft_status send_error;
    enum weft_status failure;
};

static struct rig rig;
static struct process a;
static struct process b;
static uint8_t bytes[MESSAGE_BYTES];
static char why[256];

static enum weft_status watch(struct weft_system *system, struct weft_watch *added)
{
    WEFT_CONTAINER_OF(system, struct process, fake.system)->watch = added;
    return WEFT_OK;
}

static void unwatch(struct weft_system *system, struct weft_watch *)
{
    watch(system, NULL);
}

static bool is_woken(const struct process *process)
{
    return process->watch && process->end->ready[process->watch->descriptor];
}

static unsigned dispatch(struct weft_system *system)
{
    struct process *process = WEFT_CONTAINER_OF(system, struct process, fake.system);
    if (!is_woken(process)) {
        return 0;
    }
    process->watch->ready(process->watch);
    return 1;
}

static void note_arrival(struct process *process, struct weft_span message)
{
    memcpy(process->last, message.data, message.length);
    process->last_length = message.length;
    process->received++;
}

static void note_sent(struct process *process, enum weft_status status)
{
    process->sent++;
    process->send_error = status;
}

static void on_datagram(struct weft_datagram_user *user, const struct weft_address *from,
                        struct weft_span payload)
{
    struct process *process = WEFT_CONTAINER_OF(user, struct process, datagram_user);
    process->from = *from;
    note_arrival(process, payload);
    unsigned received = process->received;
    weft_loop_progress(&process->fake.loop);
    CHECK_EQUAL(process->received, received);
}

static void on_datagram_sent(struct weft_datagram_user *user, uint64_t cookie,
                             enum weft_status status)
{
    CHECK_EQUAL(cookie, 7);
    note_sent(WEFT_CONTAINER_OF(user, struct process, datagram_user), status);
}

static void on_datagram_room(struct weft_datagram_user *user)
{
    WEFT_CONTAINER_OF(user, struct process, datagram_user)->writable++;
}

static void on_message(struct weft_rdma_user *, void *context, struct weft_span message)
{
    note_arrival(context, message);
}

static void on_sent(struct weft_rdma_user *, void *context, uint64_t cookie,
                    enum weft_status status)
{
    CHECK_EQUAL(cookie, 7);
    note_sent(context, status);
}

static void on_room(struct weft_rdma_user *, void *context)
{
    ((struct process *)context)->writable++;
}

static void on_failure(struct weft_rdma_user *, void *context, enum weft_status status)
{
    ((struct process *)context)->failure = status;
}

static void init_process(struct process *process, struct rig_end *end)
{
    *process = (struct process){
        .end = end,
        .datagram_user = {on_datagram, on_datagram_sent, on_datagram_room},
        .rdma_user = {on_message, on_sent, on_room, on_failure},
    };
    fake_system_init(&process->fake);
    process->fake.ops.watch = watch;
    process->fake.ops.unwatch = unwatch;
    process->fake.ops.dispatch = dispatch;
}

static enum weft_status open_with(struct process *process, struct weft_verbs_options options)
{
    struct weft_text text = {.system = &process->fake.system};
    weft_verbs_use_port(&process->end->port);
    enum weft_status status =
        weft_verbs_open(&process->fake.loop, &options, &process->verbs, &text);
    snprintf(why, sizeof why, "%s", weft_text_string(&text));
    weft_text_release(&text);
    if (status == WEFT_OK) {
        process->port = weft_verbs_datagram_port(process->verbs);
        process->port->user = &process->datagram_user;
        process->rdma = weft_verbs_rdma(process->verbs);
        process->rdma->user = &process->rdma_user;
        weft_loop_settle(&process->fake.loop);
    }
    return status;
}

static void create(const struct weft_device_config *config)
{
    /* The rig's own queue pairs go unused, but need the default limits. */
    struct weft_device_config roomy = config ? *config : weft_device_defaults;
    struct weft_device_limits limits = roomy.limits;
    roomy.limits = weft_device_defaults.limits;
    rig_create(&rig,
               (struct rig_options){.config = &roomy, .roce = roomy.link_layer == WEFT_LINK_ROCE});
    ((struct weft_device_config *)weft_devices_config(rig.devices))->limits = limits;
    init_process(&a, &rig.a);
    init_process(&b, &rig.b);
    for (size_t i = 0; i < sizeof bytes; i++) {
        bytes[i] = (uint8_t)(i % 251 + 1);
    }
}

static void set_up(const struct weft_device_config *config, struct weft_verbs_options options)
{
    create(config);
    CHECK_OK(open_with(&a, options));
    CHECK_OK(open_with(&b, options));
}

static void close_process(struct process *process)
{
    if (process->rdma) {
        process->rdma->ops->stop(process->rdma);
    }
    weft_verbs_close(process->verbs);
    CHECK_EQUAL(process->fake.live_allocations, 0);
}

static void tear_down(void)
{
    close_process(&a);
    close_process(&b);
    rig_close(&rig);
}

/* A process runs only if its channel or a timer wakes it, so a missing wake-up shows. */
static void run_if_woken(struct process *process)
{
    process->fake.now_ns += ROUND_NS;
    if (is_woken(process) || !RB_EMPTY(&process->fake.loop.timers)) {
        weft_loop_settle(&process->fake.loop);
    }
}

static void settle(void)
{
    weft_loop_settle(&a.fake.loop);
    weft_loop_settle(&b.fake.loop);
    for (int i = 0; i < ROUNDS; i++) {
        rig_run(&rig, ROUND_NS);
        run_if_woken(&a);
        run_if_woken(&b);
    }
}

static enum weft_status send_datagram(size_t length, uint64_t cookie, uint8_t service_level)
{
    struct weft_span parts[] = {{bytes, length / 2}, {bytes + length / 2, length - length / 2}};
    return a.port->send(a.port,
                        &(struct weft_datagram){&b.port->address, service_level, cookie, parts, 2});
}

static void check_datagram(size_t length)
{
    unsigned before = b.received;
    CHECK_OK(send_datagram(length, 0, 0));
    settle();
    CHECK_EQUAL(b.received, before + 1);
    CHECK(b.last_length == length && memcmp(b.last, bytes, length) == 0);
    CHECK(memcmp(&b.from, &a.port->address, sizeof b.from) == 0);
}

static enum weft_status open_end(struct process *process, uint32_t descriptors,
                                 struct weft_rdma_contact *contact)
{
    struct weft_rdma *rdma = process->rdma;
    enum weft_status status =
        rdma->ops->start(rdma, &(struct weft_rdma_limits){MESSAGE_BYTES, 64, descriptors});
    return status == WEFT_OK ? rdma->ops->open(rdma, process, &process->connection, contact)
                             : status;
}

static enum weft_status try_connecting(uint32_t descriptors)
{
    struct weft_rdma_contact contacts[2];
    enum weft_status status = open_end(&a, descriptors, &contacts[0]);
    if (status == WEFT_OK && (status = open_end(&b, descriptors, &contacts[1])) == WEFT_OK &&
        (status = a.rdma->ops->connect(a.rdma, a.connection, &contacts[1])) == WEFT_OK) {
        status = b.rdma->ops->connect(b.rdma, b.connection, &contacts[0]);
    }
    return status;
}

static enum weft_status send_message(size_t length, uint64_t cookie)
{
    return a.rdma->ops->send(a.rdma, a.connection, (struct weft_span){bytes, 1},
                             (struct weft_span){bytes + 1, length - 1}, cookie);
}

static void check_message(size_t length)
{
    CHECK_OK(send_message(length, 0));
    settle();
    CHECK(b.last_length == length && memcmp(b.last, bytes, length) == 0);
}

static void check_both_halves(void)
{
    const size_t lengths[] = {1, 152, 153, 192, 193, 256, 257};
    CHECK_OK(try_connecting(16));
    for (size_t i = 0; i < WEFT_COUNT_OF(lengths); i++) {
        check_datagram(WEFT_MIN(lengths[i], a.port->mtu));
        check_message(lengths[i]);
    }
    check_datagram(0);
    check_datagram(a.port->mtu);
    check_message(MESSAGE_BYTES);
    CHECK_STATUS(send_datagram(a.port->mtu + 1, 0, 0), WEFT_ERR_ARGUMENT);
    CHECK_STATUS(send_message(MESSAGE_BYTES + 1, 0), WEFT_ERR_ARGUMENT);
}

WEFT_TEST(verbs_transport, carries_both_kinds_of_message_by_lid_and_by_each_gid)
{
    const struct {
        enum weft_link_layer layer;
        struct weft_verbs_options options;
    } cases[] = {
        {WEFT_LINK_INFINIBAND, {0}},
        {WEFT_LINK_INFINIBAND, {.gid_chosen = true}},
        {WEFT_LINK_ROCE, {0}},
        {WEFT_LINK_ROCE, {.gid_chosen = true}},
    };
    for (size_t i = 0; i < WEFT_COUNT_OF(cases); i++) {
        struct weft_device_config config = weft_device_defaults;
        config.link_layer = cases[i].layer;
        set_up(&config, cases[i].options);
        bool ipv4 = memcmp(a.port->address.bytes + 10, "\xff\xff\xc6\x12\x00\x01", 6) == 0;
        CHECK_EQUAL(ipv4, cases[i].layer == WEFT_LINK_ROCE && !cases[i].options.gid_chosen);
        check_both_halves();
        tear_down();
    }
}

WEFT_TEST(verbs_transport, keeps_within_a_small_devices_limits)
{
    struct weft_device_config config = weft_device_defaults;
    config.mtu = 256;
    config.limits.max_sge = 1;
    config.limits.max_inline_data = 0;
    config.limits.max_qp_wr = 2;
    config.limits.max_srq_wr = 2;
    config.limits.max_cqe = 16;
    set_up(&config, (struct weft_verbs_options){0});
    CHECK_EQUAL(a.port->mtu, 256);
    check_both_halves();
    tear_down();
}

WEFT_TEST(verbs_transport, makes_do_with_little_locked_memory)
{
    struct weft_device_config config = weft_device_defaults;
    config.memlock = RIG_BYTES + (64 << 10);
    set_up(&config, (struct weft_verbs_options){0});
    check_both_halves();
    CHECK(weft_probe_hits("verbs.receive_memory_short") > 0);
    tear_down();

    config.memlock = RIG_BYTES + 4096;
    create(&config);
    CHECK_STATUS(open_with(&a, (struct weft_verbs_options){0}), WEFT_ERR_MEMORY);
    CHECK_CONTAINS(why, "ulimit -l");
    tear_down();
}

WEFT_TEST(verbs_transport, says_which_override_fits_nothing)
{
    create(NULL);
    CHECK_STATUS(open_with(&a, (struct weft_verbs_options){.device = "mlx5_9"}),
                 WEFT_ERR_NO_DEVICE);
    CHECK_CONTAINS(why, "no InfiniBand or RoCE device is named 'mlx5_9' (found weft0)");
    CHECK_STATUS(open_with(&a, (struct weft_verbs_options){.port = 2}), WEFT_ERR_NO_DEVICE);
    CHECK_CONTAINS(why, "port 2 is not active");
    CHECK_STATUS(open_with(&a, (struct weft_verbs_options){.gid_chosen = true, .gid_index = 300}),
                 WEFT_ERR_NO_DEVICE);
    CHECK_CONTAINS(why, "no GID at index 300");
    weft_devices_set_port(rig.devices, 0, 0, 1, false);
    CHECK_STATUS(open_with(&a, (struct weft_verbs_options){.device = "weft0"}), WEFT_ERR_NO_DEVICE);
    CHECK_CONTAINS(why, "no port is active on weft0");
    tear_down();
}

WEFT_TEST(verbs_transport, passes_over_ports_that_are_down)
{
    struct weft_device_config config = weft_device_defaults;
    config.adapters = 2;
    config.ports = 2;
    create(&config);
    weft_devices_set_port(rig.devices, 0, 0, WEFT_DEVICE_ALL, false);
    weft_devices_set_port(rig.devices, 0, 1, 1, false);
    CHECK_OK(open_with(&a, (struct weft_verbs_options){0}));
    CHECK_OK(open_with(&b, (struct weft_verbs_options){.device = "weft1", .port = 2}));
    check_datagram(8);
    tear_down();
}

WEFT_TEST(verbs_transport, a_full_datagram_queue_wakes_its_sender_and_arrivals_grow_the_other)
{
    set_up(NULL, (struct weft_verbs_options){0});
    while (send_datagram(1000, 0, 0) == WEFT_OK) {
    }
    CHECK(weft_verbs_datagrams_unsent(a.verbs) > 0);
    settle();
    CHECK(a.writable == 1 && a.sent == 0 && weft_verbs_datagrams_unsent(a.verbs) == 0);
    CHECK(weft_probe_hits("verbs.receive_queue_grows") > 0);

    CHECK_OK(send_datagram(8, 7, 0));
    settle();
    CHECK_EQUAL(a.sent, 1);
    tear_down();
}

WEFT_TEST(verbs_transport, datagrams_of_every_length_arrive_whole_as_the_heads_grow)
{
    set_up(NULL, (struct weft_verbs_options){.datagram_buffers = 1});
    for (size_t length = 1; length <= a.port->mtu; length += 13) {
        for (size_t burst = 0; burst <= length / 128; burst++) {
            CHECK_OK(send_datagram(length, 0, 0));
        }
        memset(b.last, 0, sizeof b.last);
        settle();
        CHECK(b.last_length == length && memcmp(b.last, bytes, length) == 0);
    }
    tear_down();
}

WEFT_TEST(verbs_transport, address_handles_are_recycled_at_the_devices_limit)
{
    struct weft_device_config config = weft_device_defaults;
    config.limits.max_ah = 2;
    set_up(&config, (struct weft_verbs_options){0});
    for (uint8_t level = 0; level < 6; level++) {
        if (send_datagram(8, 0, level) == WEFT_ERR_AGAIN) {
            settle();
            CHECK_OK(send_datagram(8, 0, level));
        }
    }
    settle();
    CHECK(b.received == 6 && a.writable > 0);
    tear_down();
}

WEFT_TEST(verbs_transport, sends_wait_for_slots_or_descriptors_and_none_is_lost)
{
    for (size_t length = 8; length <= MESSAGE_BYTES; length *= 100) {
        set_up(NULL, (struct weft_verbs_options){0});
        CHECK_OK(try_connecting(4));
        unsigned accepted = 0;
        for (unsigned round = 1; round <= 3; round++) {
            while (send_message(length, 0) == WEFT_OK) {
                accepted++;
            }
            settle();
            CHECK_EQUAL(a.writable, round);
        }
        CHECK_EQUAL(b.received, accepted);
        tear_down();
    }
    CHECK_EQUAL(weft_probe_hits("verbs.send_queue_full"), 3);
    CHECK_EQUAL(weft_probe_hits("verbs.send_descriptors_exhausted"), 3);
}

WEFT_TEST(verbs_transport, a_write_lands_and_a_refused_one_breaks_the_connection)
{
    set_up(NULL, (struct weft_verbs_options){0});
    CHECK_OK(try_connecting(4));
    struct weft_rdma_region *source;
    struct weft_rdma_region *target;
    struct weft_span all = {bytes, sizeof bytes};
    CHECK_OK(a.rdma->ops->register_region(a.rdma, all, false, &source));
    CHECK_OK(b.rdma->ops->register_region(b.rdma, (struct weft_span){b.last, sizeof b.last}, true,
                                          &target));
    struct weft_rdma_write write = {source, all, target->remote_offset, target->remote_key, 7};
    CHECK_OK(a.rdma->ops->write(a.rdma, a.connection, &write));
    settle();
    CHECK(a.sent == 1 && a.send_error == WEFT_OK && memcmp(b.last, bytes, sizeof bytes) == 0);

    b.rdma->ops->deregister_region(b.rdma, target);
    CHECK_OK(a.rdma->ops->write(a.rdma, a.connection, &write));
    CHECK_OK(send_message(8, 0));
    CHECK_OK(send_message(8, 7));
    settle();
    CHECK(a.sent == 3 && a.send_error == WEFT_ERR_TRANSPORT && a.failure == WEFT_ERR_TRANSPORT);
    CHECK_STATUS(send_message(8, 0), WEFT_ERR_TRANSPORT);
    a.rdma->ops->deregister_region(a.rdma, source);
    tear_down();
}

WEFT_TEST(verbs_transport, nothing_arrives_after_a_disconnect_and_the_sender_gives_up)
{
    set_up(NULL, (struct weft_verbs_options){0});
    CHECK_OK(try_connecting(4));
    b.rdma->ops->disconnect(b.rdma, b.connection);
    CHECK_OK(send_message(8, 0));
    rig_settle(&rig);
    settle();
    CHECK_EQUAL(b.received, 0);
    CHECK_STATUS(a.failure, WEFT_ERR_RETRIES);
    tear_down();
}

WEFT_TEST(verbs_transport, the_datagram_queue_pair_recovers_from_an_error)
{
    set_up(NULL, (struct weft_verbs_options){0});
    CHECK(weft_devices_raise(rig.devices, 1, 0, WEFT_DEVICE_ALL, IBV_EVENT_QP_FATAL) > 0);
    CHECK(weft_devices_raise(rig.devices, 0, 0, WEFT_DEVICE_ALL, IBV_EVENT_QP_FATAL) > 0);
    CHECK_OK(send_datagram(8, 7, 0));
    settle();
    CHECK_STATUS(a.send_error, WEFT_ERR_TRANSPORT);
    CHECK_EQUAL(weft_probe_hits("verbs.datagrams_recovered"), 2);
    check_datagram(8);
    tear_down();
}

static unsigned calls_left;

static int fail_nth_call(struct weft_device_hook *, struct weft_actor *, enum weft_call_op op)
{
    const char *name = weft_call_names[op];
    bool releases = strstr(name, "destroy") || strstr(name, "ibv_de") || strstr(name, "close");
    return !releases && calls_left > 0 && --calls_left == 0 ? ENOMEM : 0;
}

/* Whatever is accepted must arrive, so a failed repost, poll or arming has to be made good. */
static void use_both_halves(void)
{
    if (open_with(&a, (struct weft_verbs_options){.datagram_buffers = 1}) != WEFT_OK ||
        open_with(&b, (struct weft_verbs_options){.datagram_buffers = 1}) != WEFT_OK) {
        return;
    }
    unsigned accepted = 0;
    bool connected = try_connecting(4) == WEFT_OK;
    for (int i = 0; i < 2; i++) {
        settle();
        accepted += send_datagram(1000, 0, 0) == WEFT_OK;
        accepted += connected && send_message(1000, 0) == WEFT_OK;
    }
    settle();
    CHECK_EQUAL(b.received, accepted);
}

WEFT_TEST(verbs_transport, any_verbs_call_may_fail)
{
    struct weft_device_hook hook = {.fail_call = fail_nth_call};
    for (unsigned nth = 1; calls_left == 0; nth++) {
        create(NULL);
        weft_devices_add_hook(rig.devices, &hook);
        calls_left = nth;
        use_both_halves();
        weft_devices_remove_hook(rig.devices, &hook);
        tear_down();
    }
    CHECK(weft_probe_hits("verbs.repost_failed") > 0);
    CHECK(weft_probe_hits("verbs.arming_failed") > 0);
}

WEFT_TEST(verbs_transport, any_allocation_may_fail)
{
    for (uint64_t nth = 1;; nth++) {
        create(NULL);
        a.fake.failing_allocation = nth;
        use_both_halves();
        tear_down();
        if (a.fake.allocations < nth) {
            break;
        }
    }
}
