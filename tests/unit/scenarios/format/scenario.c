#include "tests/unit/scenarios/format/load.h"

#include "scenarios/format/settings.h"
#include "scenarios/format/traffic.h"
#include "scenarios/traffic/fragment_keys.h"
#include "sim/device/devices.h"

static const struct weft_fragment_traffic *fragment_at(const struct weft_scenario *scenario,
                                                       size_t index)
{
    return scenario->traffic.items[index].value;
}

WEFT_TEST(scenario, has_the_documented_defaults)
{
    struct weft_scenario *scenario = load(SOME_TRAFFIC);
    CHECK_TEXT(scenario->name, "test");
    CHECK_EQUAL(scenario->nodes, 2);
    CHECK_EQUAL(scenario->ranks, 2);
    CHECK_EQUAL(scenario->network.bandwidth_bits_per_s, 100000000000);
    CHECK_EQUAL(scenario->network.latency_ns, 500);
    CHECK_EQUAL(scenario->expect.finish_within_ns, 600000000000);
    CHECK_EQUAL(weft_scenario_device(scenario)->link_layer, WEFT_LINK_INFINIBAND);
    CHECK(!scenario->expect.failure.given && !scenario->known_failure.given);
    weft_scenario_destroy(scenario);
}

WEFT_TEST(scenario, an_error_shows_the_place_and_a_remedy)
{
    check_refused("network:\r\n  latncy: 2us\r\n",
                  "test.yaml:2:3: error: unknown key 'latncy' in network\n"
                  "    2 |   latncy: 2us\n"
                  "      |   ^~~~~~\n"
                  "help: did you mean 'latency'?\n");
    check_refused("\xef\xbb\xbf{name: \"é\", nodes: two}",
                  "test.yaml:1:20: error: nodes: 'two' is not");
}

WEFT_TEST(scenario, refuses_bad_input)
{
    static const char *const cases[][2] = {
        {"", "nothing to run"},
        {"traffic:\n", "nothing to run"},
        {"- nodes: 2", "not a scenario"},
        {"nodes: 2\nnodes: 3", "2:1: error: key 'nodes' is repeated"},
        {"network:\n\tlatency: 1us", "2:1: error: a tab is used for indentation"},
        {"network:\n  latency: 1us\n\tmodel: flows", "3:1: error: a tab"},
        {"description: a: b", "put quotes around text"},
        {"name: \"a\nnodes: 2", "from line 1 on"},
        {"```yaml\nnodes: 2\n```", "Markdown fences"},
        {"nodes:\u00a02\nname: a", "line 1 has a no-break space"},
        {"name: caf\xe9", "1:10: error: byte 0xe9 is not UTF-8"},
        {"name: \"a\\0b\"", "zero byte"},
        {"name: a\x01", "control characters"},
        {"nodes: 2\n---\nnodes: 3", "a second document"},
        {"nodes: *two", "no finished anchor is named 'two'"},
        {"network: &a {<<: *a}", "no finished anchor"},
        {"network: {<<: 3}", "can merge only maps"},
        {"network: !include x", "tag '!include' is not supported"},
        {"{[a]: 1}", "a key must be a word"},
        {"netwrok: &unused {}", "did you mean 'network'"},
        {"version: 2", "use a newer weft"},
        {"nodes: 0", "use 1 or more"},
        {"nodes:", "1:1: error: 'nodes' has no value"},
        {"nodes: [2]", "needs a single value"},
        {"nodes: 65537", "use 65536 or less"},
        {"nodes: 65536\nranks_per_node: 3", "limit of 131072 ranks"},
        {"network: star", "network needs keys and values"},
        {"network: {topology: tours}", "did you mean 'torus'"},
        {"network: {topology: hypercube}", "the choices are star, fat-tree"},
        {"network: {latency: 5}", "has no unit"},
        {"network: {platform: {content: x}, latency: 1us}", "no effect beside 'platform'"},
        {"network: {platform: missing.xml}", "missing.xml: No such file"},
        {"network: {platform: [a]}", "does not name a file"},
        {"device: {mtu: 1000}", "1:15: error"},
        {"traffic: [fragment]", "must name its kind"},
        {"traffic: [{name: a, fragmnt: {}}]", "did you mean 'fragment'"},
        {"traffic: [{fragment: {}, p2p: {}}]", "is both 'fragment' and 'p2p'"},
        {"traffic: [{fragment: {to: 1}, to: 0}]", "'to' is repeated"},
        {"traffic: [{fragment: {count: 1,000}}]", "a comma ends a value"},
        {"traffic: [{fragment: {count=1}}]", "a space after the colon"},
        {"traffic: [{fragment: {from: 2}}]", "rank '2' does not exist"},
        {"traffic: [{fragment: {from: n1}}]", "is a host, where a rank"},
        {"traffic: [{fragment: {from: [1, 1]}}]", "rank 1 is repeated"},
        {"traffic: [{fragment: {from: []}}]", "empty list"},
        {"traffic: [{fragment: {from: 1-0}}]", "is empty"},
        {"traffic: [{fragment: {from: [[0]]}}]", "single value"},
        {"traffic: [{fragment: {size: []}}]", "empty list"},
        {"traffic: [{fragment: {size: {min: 1}}}]", "both min and max"},
        {"traffic: [{fragment: {size: 9..3}}]", "min is more than max"},
        {"traffic: [{fragment: {tag: 1e10}}]", "out of range"},
        {"traffic: [{fragment: {tag: 0.5}}]", "not a whole number"},
        {"traffic: [{fragment: {any_tag: maybe}}]", "cannot be 'maybe'"},
        {SOME_TRAFFIC "faults: [{drop: {probability: 5}}]", "is more than 1"},
        {SOME_TRAFFIC "faults: [{link_down: {node: x}}]", "is not a host"},
        {SOME_TRAFFIC "expect: {counters: {device.mesages: 1}}", "did you mean 'device.messages'"},
        {SOME_TRAFFIC "expect: {counters: {device.messages: {mni: 1}}}", "did you mean 'min'"},
        {SOME_TRAFFIC "expect: {counters: [[a]]}", "needs names"},
        {SOME_TRAFFIC "expect: {digest: abc}", "16 hexadecimal digits"},
        {SOME_TRAFFIC "expect: {output: {matches: '('}}", "regular expression"},
        {SOME_TRAFFIC "expect: {output: {matches: '((a{99}){99}){99}'}}", "limit on its size"},
        {SOME_TRAFFIC "expect: {traffic: {bulk: {}}}", "no traffic item is named 'bulk'"},
        {SOME_TRAFFIC "expect: {traffic: bulk}", "needs the names of traffic items"},
        {SOME_TRAFFIC "known_failure: {matches: x}", "needs 'kind'"},
    };
    for (size_t i = 0; i < WEFT_COUNT_OF(cases); i++) {
        check_refused(cases[i][0], cases[i][1]);
    }
}

WEFT_TEST(scenario, merge_keys_yield_to_own_keys_and_to_earlier_maps)
{
    struct weft_scenario *scenario = load("%YAML 1.1\n---\n"
                                          "base: &a {from: 0, to: 1, count: 5, size: 1KiB}\n"
                                          "x-more: &b {count: 6, window: 3}\n"
                                          "defaults: [&seven 7]\n"
                                          "traffic:\n"
                                          "- fragment: {size: 2KiB, <<: [*a, *b]}\n"
                                          "- fragment:\n"
                                          "  <<: *a\n"
                                          "  count: *seven\n"
                                          "...\n---\n");
    CHECK_EQUAL(fragment_at(scenario, 0)->plan.count, 5);
    CHECK_EQUAL(fragment_at(scenario, 0)->window, 3);
    CHECK_EQUAL(fragment_at(scenario, 0)->plan.sizes.max, 2048);
    CHECK_EQUAL(fragment_at(scenario, 1)->plan.count, 7);
    weft_scenario_destroy(scenario);
}

WEFT_TEST(scenario, ranks_keep_their_order_and_can_be_found)
{
    struct weft_scenario *scenario =
        load("nodes: 4\nranks_per_node: 2\n"
             "traffic: [{fragment: {from: [6, 1-3, 4..5], to: ALL, size: {min: 10, max: 13}}}]");
    const struct weft_fragment_traffic *traffic = fragment_at(scenario, 0);
    static const int positions[] = {-1, 1, 2, 3, 4, 5, 0, -1, -1};
    for (uint32_t rank = 0; rank < WEFT_COUNT_OF(positions); rank++) {
        CHECK_EQUAL(weft_members_find(&traffic->plan.from, rank), positions[rank]);
        CHECK_EQUAL(weft_members_has(&traffic->plan.to, rank), rank < 8);
    }
    unsigned drawn = 0;
    for (uint64_t i = 0; i < 100; i++) {
        drawn |= 1u << weft_sizes_at(&traffic->plan.sizes, 1, i);
    }
    CHECK_EQUAL(drawn, 0xf << 10);
    weft_scenario_destroy(scenario);
}

#define ITEM(keys) "- fragment: {from: 0, to: 1, " keys "}\n"

WEFT_TEST(scenario, after_names_other_items_and_forms_no_circle)
{
    struct weft_scenario *scenario =
        load("traffic:\n" ITEM("after: [b, 'traffic[2]']") ITEM("name: b") ITEM("after: b"));
    CHECK_EQUAL(weft_traffic_order_of(scenario, 0)->after.items[1], 2);
    CHECK_EQUAL(weft_traffic_order_of(scenario, 1)->followers.count, 2);
    weft_scenario_destroy(scenario);
    check_refused("traffic:\n" ITEM("name: first") ITEM("after: frist"), "did you mean 'first'");
    check_refused("traffic:\n" ITEM("name: a") ITEM("name: a"), "3:36: error: two traffic items");
    check_refused("traffic:\n" ITEM("name: a, after: b") ITEM("name: b, after: a"), "circle");
}

WEFT_TEST(scenario, settings_reach_any_key)
{
    const char *settings[] = {"device.link_layer=RoCE", "traffic[0].fragment.count=9",
                              "traffic.0.fragment.size=[1, 2]",
                              "expect.counters.device.messages=4"};
    struct weft_scenario *scenario =
        load_with(SOME_TRAFFIC, &(struct weft_overrides){.settings = {settings, 4}});
    CHECK_EQUAL(weft_scenario_device(scenario)->link_layer, WEFT_LINK_ROCE);
    CHECK_EQUAL(fragment_at(scenario, 0)->plan.count, 9);
    CHECK_EQUAL(fragment_at(scenario, 0)->plan.sizes.count, 2);
    CHECK_EQUAL(scenario->expect.counters.items[0].bounds.max, 4);
    weft_scenario_destroy(scenario);

    const char *cases[][2] = {{"nodes", "KEY=VALUE"},
                              {"=3", "KEY=VALUE"},
                              {"nodes=[", "--set nodes:"},
                              {"node=3", "did you mean 'nodes'"},
                              {"traffic[1].x=1", "none is '1'"}};
    for (size_t i = 0; i < WEFT_COUNT_OF(cases); i++) {
        check_refused_with(SOME_TRAFFIC, &(struct weft_overrides){.settings = {cases[i], 1}},
                           cases[i][1]);
    }
}

WEFT_TEST(scenario, its_text_loads_as_the_same_scenario)
{
    const char *setting = "nodes=5";
    struct weft_scenario *first = load_with("description: \"null\"\nexpect: {output: [~, \"<<\", "
                                            "\" a\\r\\n\\tb: #\", '', \"\\u2028\"]}\n"
                                            "runtime:\n" SOME_TRAFFIC,
                                            &(struct weft_overrides){.settings = {&setting, 1}});
    char *text = weft_scenario_text(first);
    struct weft_scenario *second = load(text);
    char *again = weft_scenario_text(second);
    CHECK_TEXT(again, text);
    CHECK_EQUAL(second->nodes, 5);
    CHECK_EQUAL(second->expect.output.contains.count, 5);
    for (size_t i = 0; i < 5; i++) {
        CHECK_TEXT(second->expect.output.contains.items[i], first->expect.output.contains.items[i]);
    }
    free(again);
    free(text);
    weft_scenario_destroy(second);
    weft_scenario_destroy(first);
}
