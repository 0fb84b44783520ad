#include "tests/unit/core/registry/rig.h"

#define COMMAND(...) ((struct weft_registry_command){__VA_ARGS__})

WEFT_TEST(registry, put_appends_or_overwrites_in_every_matching_container)
{
    rig_start();
    PUT("s: b a b: k=1 j=x");
    PUT("s: a c: k=2");
    PUT("s: a: k=3");
    CHECK_TEXT(rig_get(0, "s"), "(s: a b: j=x k=1 k=3)(s: a c: k=2 k=3)");
    SET("s: b: k=4 k=5");
    CHECK_TEXT(rig_get(WEFT_MODE_STRIPPED, "s: : k"), "(:: k=4 k=5)(:: k=2 k=3)");
    CHECK_OK(rig_do(WEFT_REGISTRY_PUT, WEFT_TOKENS_EXACT, "s: a: k=6"));
    CHECK_TEXT(rig_get(WEFT_TOKENS_EXACT, "s: a"), "(s: a: k=6)");
    rig_finish();
}

WEFT_TEST(registry, bad_addresses_are_refused_and_create_nothing)
{
    rig_start();
    CHECK_STATUS(rig_do(WEFT_REGISTRY_PUT, 0, "s: : k=1"), WEFT_ERR_ARGUMENT);
    CHECK_STATUS(rig_do(WEFT_REGISTRY_PUT, 0, "s: a"), WEFT_ERR_ARGUMENT);
    CHECK_STATUS(rig_do(WEFT_REGISTRY_PUT, WEFT_TOKENS_NOT, "s: a: k=1"), WEFT_ERR_NOT_FOUND);
    CHECK_STATUS(rig_do(WEFT_REGISTRY_GET, 7, "s"), WEFT_ERR_ARGUMENT);
    CHECK_STATUS(rig_do(WEFT_REGISTRY_GET, WEFT_MODE_ADDED, "s"), WEFT_ERR_ARGUMENT);
    CHECK_STATUS(rig_call(0, COMMAND(WEFT_REGISTRY_GET)), WEFT_ERR_ARGUMENT);
    CHECK_STATUS(rig_call(0, COMMAND(WEFT_REGISTRY_DELETE_SEGMENT)), WEFT_ERR_ARGUMENT);
    CHECK_STATUS(rig_call(0, COMMAND(WEFT_REGISTRY_TRIGGER)), WEFT_ERR_ARGUMENT);
    CHECK_STATUS(rig_call(0, COMMAND(WEFT_REGISTRY_COMPOUND)), WEFT_ERR_ARGUMENT);
    CHECK_STATUS(rig_call(0, COMMAND(WEFT_REGISTRY_GET_IF, *rig_record(0, "s"),
                                     &(struct weft_keyval){0}, 1)),
                 WEFT_ERR_ARGUMENT);
    CHECK_OK(rig_call(0, COMMAND(WEFT_REGISTRY_INDEX)));
    CHECK_TEXT(rig.result, "");
    rig_finish();
}

WEFT_TEST(registry, each_rule_selects_what_it_says)
{
    rig_start();
    PUT("s: a: a=1");
    PUT("s: a b: a=2 b=2");
    PUT("s: a b c: a=3 b=3 c=3");
    PUT("s: d: d=4");
    const unsigned brief = WEFT_MODE_STRIPPED;
    CHECK_TEXT(rig_get(brief, "s: a b: a d"), "(:: a=2)(:: a=3)");
    CHECK_TEXT(rig_get(brief | WEFT_TOKENS_OR, "s: c d: a d"), "(:: a=3)(:: d=4)");
    CHECK_TEXT(rig_get(brief | WEFT_TOKENS_EXACT, "s: a b: a d"), "(:: a=2)");
    CHECK_TEXT(rig_get(brief | WEFT_TOKENS_XOR, "s: a b: a d"), "(:: a=1)(:: a=2)");
    CHECK_TEXT(rig_get(brief | WEFT_TOKENS_NOT, "s: a b: a d"), "(:: a=1)(:: d=4)");
    CHECK_TEXT(rig_get(brief | WEFT_KEYS_AND, "s: : a c"), "(:: a=3 c=3)");
    CHECK_TEXT(rig_get(brief | WEFT_KEYS_EXACT, "s: : b a b"), "(:: a=2 b=2)");
    CHECK_TEXT(rig_get(brief | WEFT_KEYS_XOR, "s: : a d"), "(:: a=1)(:: d=4)");
    CHECK_TEXT(rig_get(WEFT_KEYS_NOT, "s: : a"), "(s: d:)");
    CHECK_TEXT(rig_get(WEFT_TOKENS_NOT, "s: : d"), "(s: d: d=4)");
    CHECK_TEXT(rig_get(0, "missing"), "");
    rig_finish();
}

WEFT_TEST(registry, conditional_get_needs_every_keyval_present_and_equal)
{
    rig_start();
    PUT("s: a: k=1 state=up state=busy");
    PUT("s: b: k=2 state=up");
    PUT("s: c: k=3");
    const struct weft_keyval *conditions = rig_record(0, "::state=up state=busy")->keyvals;
    CHECK_OK(rig_call(1, COMMAND(WEFT_REGISTRY_GET_IF, *rig_record(0, "s::k"), conditions, 1)));
    CHECK_TEXT(rig.result, "(s: a: k=1)(s: b: k=2)");
    CHECK_OK(rig_call(1, COMMAND(WEFT_REGISTRY_GET_IF, *rig_record(0, "s::k"), conditions, 2)));
    CHECK_TEXT(rig.result, "(s: a: k=1)");
    rig_finish();
}

WEFT_TEST(registry, delete_and_index_follow_entries_containers_and_segments)
{
    rig_start();
    PUT("t: z y: k=1 j=1");
    PUT("t: x: k=2");
    PUT("s: a: k=3");
    CHECK_OK(rig_subscribe(1, rig_subscription(1, NULL, WEFT_NOTIFY_ADDED, "unborn: w")));
    CHECK_OK(rig_subscribe(1, rig_subscription(1, NULL, WEFT_NOTIFY_ADDED, "t: w")));
    CHECK_OK(rig_call(0, COMMAND(WEFT_REGISTRY_INDEX)));
    CHECK_TEXT(rig.result, "s t ");
    CHECK_OK(rig_do(WEFT_REGISTRY_INDEX, 0, "t"));
    CHECK_TEXT(rig.result, "x y z j= k= ");
    CHECK_OK(rig_do(WEFT_REGISTRY_DELETE, 0, "t: : k"));
    CHECK_OK(rig_do(WEFT_REGISTRY_INDEX, 0, "t"));
    CHECK_TEXT(rig.result, "y z j= ");
    CHECK_OK(rig_do(WEFT_REGISTRY_DELETE_SEGMENT, 0, "t"));
    CHECK_STATUS(rig_do(WEFT_REGISTRY_DELETE_SEGMENT, 0, "t"), WEFT_ERR_NOT_FOUND);
    CHECK_STATUS(rig_do(WEFT_REGISTRY_INDEX, 0, "t"), WEFT_ERR_NOT_FOUND);
    rig_finish();
}

WEFT_TEST(registry, arithmetic_is_all_or_nothing)
{
    rig_start();
    PUT("s: a: n=126 low=-128 word=x");
    PUT("s: b: n=0");
    CHECK_OK(rig_do(WEFT_REGISTRY_INCREMENT, 0, "s: : n"));
    CHECK_STATUS(rig_do(WEFT_REGISTRY_INCREMENT, 0, "s: : low n"), WEFT_ERR_OVERFLOW);
    CHECK_STATUS(rig_do(WEFT_REGISTRY_DECREMENT, 0, "s: : low"), WEFT_ERR_OVERFLOW);
    CHECK_STATUS(rig_do(WEFT_REGISTRY_DECREMENT, 0, "s: : n word"), WEFT_ERR_MISMATCH);
    CHECK_STATUS(rig_do(WEFT_REGISTRY_DECREMENT, 0, "s: : n other"), WEFT_ERR_NOT_FOUND);
    CHECK_STATUS(rig_do(WEFT_REGISTRY_DECREMENT, 0, "s: c"), WEFT_ERR_NOT_FOUND);
    CHECK_OK(rig_do(WEFT_REGISTRY_DECREMENT, 0, "s: b"));
    CHECK_TEXT(rig_get(0, "s: : n low"), "(s: a: low=-128 n=127)(s: b: n=0)");

    struct weft_value_record *wide = rig_record(0, "s: c: n");
    wide->keyvals =
        &(struct weft_keyval){"n", WEFT_VALUE(weft_type_uint64, uint64_t, UINT64_MAX - 1)};
    CHECK_OK(rig_call(0, COMMAND(WEFT_REGISTRY_PUT, *wide)));
    CHECK_OK(rig_do(WEFT_REGISTRY_INCREMENT, 0, "s: c"));
    CHECK_STATUS(rig_do(WEFT_REGISTRY_INCREMENT, 0, "s: c"), WEFT_ERR_OVERFLOW);
    rig_finish();
}

WEFT_TEST(registry, a_compound_stops_at_its_first_failure_and_keeps_what_came_before)
{
    rig_start();
    struct weft_subscription never = rig_subscription(0, NULL, WEFT_NOTIFY_ADDED, "s");
    struct weft_registry_command commands[] = {
        {WEFT_REGISTRY_PUT, *rig_record(0, "s: a: k=1")},
        {WEFT_REGISTRY_GET, *rig_record(0, "s")},
        {WEFT_REGISTRY_INCREMENT, *rig_record(0, "s: b")},
        {WEFT_REGISTRY_SUBSCRIBE, .subscriptions = &never, .subscription_count = 1},
        {WEFT_REGISTRY_DELETE, *rig_record(0, "s")},
    };
    struct weft_registry_batch *batches[] = {weft_registry_begin(rig.clients[0].registry),
                                             weft_registry_begin(rig.clients[0].registry)};
    for (size_t i = 0; i < 2 * WEFT_COUNT_OF(commands); i++) {
        CHECK_OK(weft_registry_add(batches[i % 2], &commands[i / 2]));
    }
    weft_registry_abandon(batches[0]);
    struct weft_registry_result results[WEFT_COUNT_OF(commands)];
    size_t completed;
    CHECK_STATUS(weft_registry_execute_call(batches[1], results, &completed), WEFT_ERR_NOT_FOUND);
    CHECK(completed == 2 && results[1].record_count == 1 && rig.clients[0].control.sent == 1);
    weft_item_release(&weft_type_registry_result, &rig.fake.system, &results[1]);
    CHECK_TEXT(rig_get(0, "s"), "(s: a: k=1)");
    CHECK_OK(weft_registry_execute_call(weft_registry_begin(rig.clients[0].registry), NULL, NULL));
    rig_finish();
    CHECK_TEXT(rig.clients[0].log, "");
}

WEFT_TEST(registry, cleanup_takes_data_subscriptions_and_triggers)
{
    rig_start();
    PUT("job.1: process.1.1: k=1");
    PUT("job.1: process.1.2: k=2");
    PUT("other: process.1.1 x: k=3");
    for (unsigned client = 1; client <= 2; client++) {
        CHECK_OK(
            rig_subscribe(client, rig_subscription(client, NULL, WEFT_NOTIFY_DELETED, "other")));
        CHECK_OK(rig_register(client, rig_trigger(client, "t", WEFT_TRIGGER_AT_LEVEL, "s::n=1"),
                              NULL, 0));
    }
    CHECK_OK(rig_call(0, COMMAND(WEFT_REGISTRY_CLEANUP_PROCESS, .process = WEFT_NAME_OF_RANK(1))));
    CHECK_TEXT(rig_heard(1), "[cancelled]<cancelled>");
    CHECK_TEXT(rig_heard(2), "[1 -(other: process.1.1 x: k=3)]");
    CHECK_TEXT(rig_get(0, "job.1"), "(job.1: process.1.2: k=2)");

    CHECK_OK(rig_call(0, COMMAND(WEFT_REGISTRY_CLEANUP_JOB, .process.job = 2)));
    CHECK_TEXT(rig_heard(2), "");
    CHECK_OK(rig_call(0, COMMAND(WEFT_REGISTRY_CLEANUP_JOB, .process.job = 1)));
    CHECK_TEXT(rig_heard(2), "[cancelled]<cancelled>");
    CHECK_OK(rig_call(0, COMMAND(WEFT_REGISTRY_DUMP, .parts = WEFT_DUMP_ALL)));
    CHECK_TEXT(rig.result, "segment \"other\": 0 containers, 0 entries, 0 bytes\n");
    rig_finish();
}

WEFT_TEST(registry, dump_prints_the_parts_asked_for)
{
    rig_start();
    PUT("t: b a: k=1 j=x");
    PUT("s: c: n=0");
    struct weft_subscription dormant = rig_subscription(1, "d", WEFT_NOTIFY_DORMANT, "t");
    CHECK_OK(
        rig_register(1, rig_trigger(1, "go", WEFT_TRIGGER_AT_LEVEL | WEFT_TRIGGER_ROUTED, "s::n=1"),
                     &dormant, 1));
    CHECK_OK(rig_call(0, COMMAND(WEFT_REGISTRY_DUMP, .parts = WEFT_DUMP_SEGMENTS)));
    CHECK_TEXT(
        rig.result,
        "segment \"s\"\n  container \"c\"\n    \"n\" = int8(0)\n"
        "segment \"t\"\n  container \"a\" \"b\"\n    \"j\" = string(\"x\")\n    \"k\" = int8(1)\n");
    CHECK_OK(
        rig_call(0, COMMAND(WEFT_REGISTRY_DUMP, .record.segment = "s", .parts = WEFT_DUMP_SIZES)));
    CHECK_TEXT(rig.result, "segment \"s\": 1 containers, 1 entries, 27 bytes\n");
    CHECK_OK(rig_call(0, COMMAND(WEFT_REGISTRY_DUMP, .parts = WEFT_DUMP_SUBSCRIPTIONS)));
    CHECK_TEXT(rig.result,
               "subscription of rank 1, dormant: {name: \"d\", id: 2, action: 64, records: "
               "[{mode: 0, segment: \"t\", tokens: [], keyvals: []}]}\n");
    CHECK_OK(rig_call(0, COMMAND(WEFT_REGISTRY_DUMP, .parts = WEFT_DUMP_TRIGGERS)));
    CHECK_CONTAINS(rig.result, "trigger of rank 1, its owner: {name: \"go\", id: 1,");

    rig.control.failing_sends = 2;
    CHECK_OK(weft_registry_submit(rig.clients[1].registry,
                                  &COMMAND(WEFT_REGISTRY_DELETE, *rig_record(0, "u")), NULL, NULL));
    CHECK_OK(rig_call(0, COMMAND(WEFT_REGISTRY_DUMP, .parts = WEFT_DUMP_CALLBACKS)));
    CHECK_TEXT(rig.result, "callback pending for rank 1: 10 bytes\n");
    CHECK_EQUAL(weft_probe_hits("registry.send_deferred"), 2);
    CHECK_STATUS(rig_call(0, COMMAND(WEFT_REGISTRY_DUMP)), WEFT_ERR_ARGUMENT);
    CHECK_STATUS(rig_call(0, COMMAND(WEFT_REGISTRY_DUMP, .record.segment = "u", .parts = 1)),
                 WEFT_ERR_NOT_FOUND);
    rig_finish();
}
