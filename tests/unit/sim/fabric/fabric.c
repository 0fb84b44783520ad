#include "sim/fabric/fabric.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "sim/explore/strategy.h"
#include "sim/fabric/faults.h"
#include "tests/unit/test.h"

enum { MTU = 4096, MIB = 1 << 20, LINK_NS = 500, MIB_NS = 83886, PACKETS_MAX = 16384 };

static struct weft_platform *platform;
static struct weft_engine *engine;
static struct weft_fabric *fabric;
static struct weft_actor *actor;
static unsigned arrivals;

struct parcel {
    struct weft_transfer transfer;
    uint64_t departed_ns;
    uint64_t arrived_ns;
    unsigned place; /* Among all arrivals. */
    unsigned packets;
    unsigned releases;
    uint8_t copies[PACKETS_MAX];
};

static void on_departed(struct weft_transfer *transfer)
{
    ((struct parcel *)transfer)->departed_ns = engine->now_ns;
}

static void on_arrived(struct weft_transfer *transfer, uint32_t first, uint32_t count)
{
    struct parcel *parcel = (struct parcel *)transfer;
    CHECK_EQUAL(parcel->releases, 0);
    parcel->arrived_ns = engine->now_ns;
    parcel->place = arrivals++;
    parcel->packets += count;
    for (uint32_t i = first; i < first + count; i++) {
        parcel->copies[i]++;
    }
}

static void on_released(struct weft_transfer *transfer)
{
    ((struct parcel *)transfer)->releases++;
}

static void begin_run(enum weft_fabric_model model, struct weft_strategy *strategy)
{
    engine = weft_engine_create(strategy);
    fabric = weft_fabric_create(engine, platform, model);
    actor = weft_actor_create(engine, 0, "sender");
}

static void load(enum weft_topology topology, uint32_t nodes)
{
    char *error;
    platform = weft_platform_load(&(struct weft_platform_config){nodes, NULL, NULL, topology,
                                                                 UINT64_C(100000000000), LINK_NS},
                                  &error);
    CHECK_TEXT(error ? error : "", "");
}

static void begin(void)
{
    load(WEFT_TOPOLOGY_STAR, 4);
    begin_run(WEFT_FABRIC_HYBRID, NULL);
}

static void end(void)
{
    weft_fabric_destroy(fabric);
    weft_engine_destroy(engine);
}

static struct weft_stream *path(uint32_t from, uint32_t to)
{
    return weft_stream_open(fabric, actor, from, to, 0);
}

static void prepare(struct parcel *parcel, uint64_t bytes)
{
    *parcel = (struct parcel){.transfer = {.bytes = bytes,
                                           .mtu = MTU,
                                           .max_delay_ns = 100000,
                                           .departed = on_departed,
                                           .arrived = on_arrived,
                                           .released = on_released}};
}

static void ship(struct weft_stream *stream, struct parcel *parcel, uint64_t bytes)
{
    prepare(parcel, bytes);
    weft_stream_send(stream, &parcel->transfer);
}

static void run_until(uint64_t at_ns)
{
    weft_fabric_run(fabric, at_ns);
    if (at_ns != WEFT_NEVER) {
        weft_engine_advance(engine, at_ns);
    }
}

static struct parcel one, two, many[200];

WEFT_TEST(fabric, idle_path_takes_latency_plus_size_over_bandwidth)
{
    load(WEFT_TOPOLOGY_STAR, 4);
    static const uint64_t sizes[] = {0, 8, 65536, 65537, 64 * MIB};
    for (int model = WEFT_FABRIC_HYBRID; model <= WEFT_FABRIC_FLOWS; model++) {
        for (size_t i = 0; i < WEFT_COUNT_OF(sizes); i++) {
            begin_run(model, NULL);
            ship(path(0, 1), &one, sizes[i]);
            run_until(WEFT_NEVER);
            CHECK_NEAR(one.departed_ns, sizes[i] * 2 / 25, 1);
            CHECK_NEAR(one.arrived_ns, 2 * LINK_NS + sizes[i] * 2 / 25, 1);
            CHECK_EQUAL(one.releases, 1);
            end();
        }
    }
}

WEFT_TEST(fabric, only_a_flow_spoils_the_platform)
{
    begin();
    ship(path(0, 1), &one, 65536);
    run_until(WEFT_NEVER);
    CHECK(weft_platform_pristine(platform));
    ship(path(0, 1), &one, MIB);
    CHECK(!weft_platform_pristine(platform));
    end();
    CHECK_EQUAL(one.releases, 1);
}

WEFT_TEST(fabric, flows_share_a_link_but_not_its_other_direction)
{
    begin();
    ship(path(0, 2), &one, 8 * MIB);
    ship(path(1, 2), &two, 8 * MIB);
    ship(path(2, 0), &many[0], 8 * MIB);
    run_until(WEFT_NEVER);
    CHECK_NEAR(one.departed_ns, 16 * MIB_NS, 10);
    CHECK_NEAR(two.departed_ns, 16 * MIB_NS, 10);
    CHECK_NEAR(many[0].departed_ns, 8 * MIB_NS, 10);
    end();
}

/* Flows of growing size begin 1 us apart. Whatever their shares, the link stays full. */
WEFT_TEST(fabric, a_crowd_of_flows_keeps_a_link_full_and_no_more)
{
    begin();
    uint64_t total = 0;
    for (size_t i = 0; i < WEFT_COUNT_OF(many); i++) {
        ship(path(i % 3, 3), &many[i], MIB / 8 + i * MTU);
        total += many[i].transfer.bytes;
        run_until(engine->now_ns + 1000);
    }
    run_until(WEFT_NEVER);
    for (size_t i = 1; i < WEFT_COUNT_OF(many); i++) {
        CHECK(many[i].departed_ns > many[i - 1].departed_ns);
    }
    CHECK_NEAR(many[WEFT_COUNT_OF(many) - 1].departed_ns, total * 2 / 25, total * 2 / 25 / 25);
    end();
}

WEFT_TEST(fabric, a_flow_among_many_soon_gets_what_another_has_left)
{
    begin();
    for (size_t i = 0; i < 64; i++) {
        ship(path(2, 3), &many[i], MIB);
    }
    ship(path(0, 1), &one, 32 * MIB);
    ship(path(0, 1), &two, MIB);
    run_until(WEFT_NEVER);
    CHECK_NEAR(two.departed_ns, 2 * MIB_NS, 10);
    CHECK(one.departed_ns >= 33 * MIB_NS && one.departed_ns <= 35 * MIB_NS);
    end();
}

/* Slow flows elsewhere make the rates be found seldom, which must not show on this link. */
WEFT_TEST(fabric, a_crowd_elsewhere_neither_widens_nor_narrows_a_link)
{
    enum { CROWD = 112 };
    load(WEFT_TOPOLOGY_STAR, 4);
    for (size_t flows = 2; flows <= 8; flows++) {
        begin_run(WEFT_FABRIC_HYBRID, NULL);
        for (size_t i = 0; i < CROWD; i++) {
            ship(path(2, 3), &many[i], MIB);
        }
        run_until(1000);
        uint64_t total = 0;
        for (size_t i = 0; i < flows; i++) {
            ship(path(0, 1), &many[CROWD + i], MIB / (i + 1));
            total += many[CROWD + i].transfer.bytes;
        }
        run_until(WEFT_NEVER);
        uint64_t least_ns = total * 2 / 25;
        uint64_t took_ns = many[CROWD].departed_ns - 1000;
        CHECK(took_ns >= least_ns && took_ns <= least_ns + least_ns / 16);
        end();
    }
}

WEFT_TEST(fabric, packets_and_a_flow_share_a_links_capacity)
{
    begin();
    ship(path(0, 2), &one, 8 * MIB);
    struct weft_stream *stream = path(1, 2);
    for (int i = 0; i < 128; i++) {
        ship(stream, &many[i], 65536);
    }
    run_until(WEFT_NEVER);
    CHECK_NEAR(one.arrived_ns, 16 * MIB_NS, MIB_NS / 2);
    CHECK_NEAR(many[127].arrived_ns, 16 * MIB_NS, MIB_NS / 2);
    end();
}

WEFT_TEST(fabric, service_levels_get_weighted_shares)
{
    begin();
    ship(path(0, 2), &one, 8 * MIB);
    ship(weft_stream_open(fabric, actor, 1, 2, 2), &two, 4 * MIB);
    run_until(WEFT_NEVER);
    CHECK_NEAR(two.departed_ns, 5 * MIB_NS, 10);
    CHECK_NEAR(one.departed_ns, 12 * MIB_NS, 10);
    end();
}

WEFT_TEST(fabric, a_higher_level_passes_a_queue_of_packets)
{
    begin();
    for (uint32_t i = 0; i < 100; i++) {
        ship(path(i % 2, 3), &many[i], 65536);
    }
    run_until(100000);
    ship(path(2, 3), &one, 64);
    ship(weft_stream_open(fabric, actor, 2, 3, 1), &two, 64);
    run_until(WEFT_NEVER);
    CHECK(one.arrived_ns > 190000);
    CHECK_NEAR(two.arrived_ns, 101000, 50);
    end();
}

WEFT_TEST(fabric, streams_take_turns_at_their_port)
{
    begin();
    struct weft_stream *busy = path(0, 1);
    for (int i = 0; i < 100; i++) {
        ship(busy, &many[i], 65536);
    }
    ship(path(0, 2), &one, 8);
    run_until(WEFT_NEVER);
    CHECK_NEAR(one.arrived_ns, 65536 * 2 / 25 + 2 * LINK_NS, 3);
    end();
}

WEFT_TEST(fabric, a_stream_keeps_its_order_at_any_seed)
{
    load(WEFT_TOPOLOGY_FAT_TREE, 9);
    for (uint64_t seed = 1; seed <= 30; seed++) {
        struct weft_strategy *strategy = weft_strategy_create(seed);
        begin_run(WEFT_FABRIC_HYBRID, strategy);
        arrivals = 0;
        struct weft_stream *stream = path(0, seed % 2 ? 8 : 0);
        for (unsigned i = 0; i < 40; i++) {
            prepare(&many[i], i % 7 == 3 ? MIB : 100 * i);
            many[i].transfer.control = i % 7 == 4;
            many[i].transfer.departed = i % 2 ? on_departed : NULL;
            weft_stream_send(stream, &many[i].transfer);
        }
        weft_stream_close(stream);
        run_until(WEFT_NEVER);
        for (unsigned i = 0; i < 40; i++) {
            CHECK_EQUAL(many[i].place, i);
            CHECK_EQUAL(many[i].releases, 1);
        }
        end();
        weft_strategy_destroy(strategy);
    }
}

WEFT_TEST(fabric, an_outage_splits_a_flow)
{
    begin();
    struct weft_stream *stream = path(0, 1);
    ship(stream, &one, 4 * MIB);
    run_until(MIB_NS + 10);
    weft_fabric_link_down(fabric, 1);
    run_until(2 * MIB_NS);
    weft_fabric_link_up(fabric, 1);
    run_until(WEFT_NEVER);

    CHECK(one.copies[255] == 1 && one.copies[256] == 0 && one.copies[510] == 0);
    CHECK_NEAR(one.packets, 768, 8);
    CHECK_EQUAL(one.releases, 1);
    CHECK(weft_fabric_impaired_transfers(fabric, 1) > 0);
    CHECK_EQUAL(weft_probe_hits("fabric.flow_split"), 1);
    end();
}

WEFT_TEST(fabric, a_brief_outage_loses_a_packet_in_flight)
{
    begin();
    ship(path(0, 1), &one, 8);
    ship(path(1, 1), &two, 8);
    run_until(100);
    weft_fabric_link_down(fabric, 1);
    weft_fabric_link_up(fabric, 1);
    run_until(WEFT_NEVER);
    CHECK(one.packets == 0 && one.releases == 1);
    CHECK_EQUAL(two.packets, 1);
    end();
}

WEFT_TEST(fabric, faults_touch_the_chosen_packets)
{
    begin();
    struct weft_wire_fault drop = {WEFT_WIRE_DROP, .probability = 1, .skip = 100, .limit = 2};
    struct weft_wire_fault repeat = {WEFT_WIRE_DUPLICATE, .probability = 1, .skip = 5, .limit = 1};
    weft_fabric_add_fault(fabric, &drop);
    weft_fabric_add_fault(fabric, &repeat);
    ship(path(0, 1), &one, MIB);
    run_until(WEFT_NEVER);
    for (unsigned i = 0; i < 256; i++) {
        CHECK_EQUAL(one.copies[i], i == 5 ? 2 : i == 100 || i == 101 ? 0 : 1);
    }
    CHECK_NEAR(one.departed_ns, MIB_NS, MIB_NS / 100);
    end();
}

WEFT_TEST(fabric, a_fault_that_begins_reaches_a_flow_under_way)
{
    begin();
    ship(path(0, 1), &one, 2 * MIB);
    run_until(MIB_NS + 10);
    struct weft_wire_fault drop = {WEFT_WIRE_DROP, .probability = 1};
    weft_fabric_add_fault(fabric, &drop);
    run_until(WEFT_NEVER);
    CHECK_EQUAL(one.packets, 256);
    end();
}

WEFT_TEST(fabric, later_datagrams_overtake_a_delayed_one)
{
    begin();
    struct weft_wire_fault delay = {WEFT_WIRE_DELAY, .probability = 1, .limit = 1, .delay_ns = 900};
    weft_fabric_add_fault(fabric, &delay);
    struct weft_stream *stream = path(0, 1);
    for (int i = 0; i < 2; i++) {
        prepare(&many[i], 0);
        many[i].transfer.datagram = true;
        weft_stream_send(stream, &many[i].transfer);
    }
    run_until(WEFT_NEVER);
    CHECK_EQUAL(many[0].arrived_ns, 1900);
    CHECK_EQUAL(many[1].arrived_ns, 1000);
    end();
}

WEFT_TEST(fabric, degrading_reaches_a_flow_and_ends_with_the_run)
{
    begin();
    ship(path(0, 1), &one, 4 * MIB);
    run_until(MIB_NS);
    weft_fabric_degrade(fabric, 1, 0.25, 0);
    run_until(5 * MIB_NS);
    weft_fabric_degrade(fabric, 1, 0.5, 700);
    run_until(WEFT_NEVER);
    CHECK_NEAR(one.arrived_ns, 9 * MIB_NS + 2 * LINK_NS + 700, 10);
    end();

    begin_run(WEFT_FABRIC_HYBRID, NULL);
    CHECK_EQUAL(weft_stream_bytes_per_s(path(0, 1)), 12500000000);
    CHECK_EQUAL(weft_stream_latency_ns(path(0, 1)), 2 * LINK_NS);
    end();
}

WEFT_TEST(fabric, a_flow_begun_on_a_degraded_link_recovers)
{
    begin();
    weft_fabric_degrade(fabric, 1, 0.25, 0);
    ship(path(0, 1), &one, 4 * MIB);
    run_until(4 * MIB_NS);
    weft_fabric_degrade(fabric, 1, 1, 0);
    run_until(WEFT_NEVER);
    CHECK_NEAR(one.arrived_ns, 7 * MIB_NS + 2 * LINK_NS, 10);
    end();
}

WEFT_TEST(fabric, abort_drops_what_has_not_left)
{
    begin();
    struct weft_stream *stream = path(0, 1);
    ship(stream, &one, 2 * MIB);
    ship(stream, &two, 8);
    run_until(MIB_NS + 10);
    weft_stream_abort(stream);
    CHECK_EQUAL(one.releases + two.releases, 0);
    ship(stream, &many[0], MIB);
    run_until(WEFT_NEVER);
    CHECK(one.packets == 256 && two.packets == 0 && one.releases == 1 && two.releases == 1);
    CHECK_NEAR(many[0].departed_ns, 2 * MIB_NS + 10, 5);
    end();
}

static void check_all_pairs(enum weft_topology topology, uint32_t nodes, uint64_t most_links)
{
    load(topology, nodes);
    begin_run(WEFT_FABRIC_HYBRID, NULL);
    uint64_t longest_ns = 0;
    for (uint32_t pair = 0; pair < nodes * nodes; pair++) {
        struct weft_stream *stream = path(pair / nodes, pair % nodes);
        longest_ns = WEFT_MAX(longest_ns, weft_stream_latency_ns(stream));
        ship(stream, &one, 8);
        run_until(WEFT_NEVER);
        CHECK_EQUAL(one.packets, 1);
    }
    CHECK_EQUAL(longest_ns, most_links * LINK_NS);
    end();
}

WEFT_TEST(fabric, fat_tree_joins_all_pairs)
{
    check_all_pairs(WEFT_TOPOLOGY_FAT_TREE, 11, 4);
}

WEFT_TEST(fabric, smallest_fat_tree_joins_all_pairs)
{
    check_all_pairs(WEFT_TOPOLOGY_FAT_TREE, 2, 2);
}

WEFT_TEST(fabric, torus_joins_all_pairs)
{
    check_all_pairs(WEFT_TOPOLOGY_TORUS, 27, 3);
}

WEFT_TEST(fabric, smallest_torus_joins_all_pairs)
{
    check_all_pairs(WEFT_TOPOLOGY_TORUS, 2, 1);
}

WEFT_TEST(fabric, dragonfly_joins_all_pairs)
{
    check_all_pairs(WEFT_TOPOLOGY_DRAGONFLY, 30, 5);
}

WEFT_TEST(fabric, smallest_dragonfly_joins_all_pairs)
{
    check_all_pairs(WEFT_TOPOLOGY_DRAGONFLY, 2, 3);
}
