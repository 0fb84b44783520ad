#include "tests/unit/core/registry/rig.h"

enum { LEVEL = WEFT_TRIGGER_AT_LEVEL };

static void watch(unsigned client, const char *name, unsigned action, const char *counters)
{
    CHECK_OK(rig_register(client, rig_trigger(client, name, action, counters), NULL, 0));
}

static enum weft_status withdraw(unsigned client, enum weft_registry_code code, int32_t id)
{
    return rig_call(client, (struct weft_registry_command){code, .id = id});
}

WEFT_TEST(registry, a_trigger_fires_on_becoming_true_and_not_while_it_stays_so)
{
    rig_start();
    watch(1, NULL, LEVEL | WEFT_TRIGGER_COUNTERS, "s: : m=1 n=2");
    PUT("s: a: n=3");
    PUT("s: b: m=word");
    SET("s: b: m=0");
    CHECK_TEXT(rig_heard(1), "");
    SET("s: b: m=1");
    SET("s: b: m=2");
    CHECK_TEXT(rig_heard(1), "<ok(s: a: n=3)(s: b: m=1)>");
    SET("s: a: n=1");
    SET("s: a: n=2");
    CHECK_TEXT(rig_heard(1), "<ok(s: a: n=2)(s: b: m=2)>");
    CHECK_OK(withdraw(1, WEFT_REGISTRY_CANCEL_TRIGGER, 1));
    SET("s: a: n=1");
    SET("s: a: n=2");
    CHECK_TEXT(rig_heard(1), "");
    rig_finish();
}

WEFT_TEST(registry, a_trigger_sees_only_whole_commands)
{
    rig_start();
    PUT("s: a: m=1 n=2");
    watch(1, NULL, WEFT_TRIGGER_ALL_EQUAL | WEFT_TRIGGER_ONE_SHOT, "s: a: m n");
    CHECK_OK(rig_do(WEFT_REGISTRY_INCREMENT, 0, "s"));
    CHECK_TEXT(rig_heard(1), "");
    CHECK_OK(rig_do(WEFT_REGISTRY_DECREMENT, 0, "s::n"));
    CHECK_TEXT(rig_heard(1), "<ok last>");
    CHECK_STATUS(withdraw(1, WEFT_REGISTRY_CANCEL_TRIGGER, 1), WEFT_ERR_NOT_FOUND);
    rig_finish();
}

WEFT_TEST(registry, whoever_registers_a_true_trigger_is_told_alone)
{
    rig_start();
    PUT("s: a: n=1");
    watch(1, "t", LEVEL, "s::n=1");
    CHECK_TEXT(rig_heard(1), "<ok>");
    watch(2, "t", 0, NULL);
    CHECK_STATUS(rig_register(2, rig_trigger(2, "t", 0, NULL), NULL, 0), WEFT_ERR_DUPLICATE);
    CHECK_TEXT(rig_heard(1), "");
    CHECK_TEXT(rig_heard(2), "<ok>");
    CHECK_EQUAL(weft_probe_hits("registry.joined_when_true"), 1);
    rig_finish();
}

WEFT_TEST(registry, bad_triggers_are_refused)
{
    rig_start();
    struct weft_trigger bad[] = {
        rig_trigger(1, "t", LEVEL, NULL),
        rig_trigger(1, "t", 0, "s::n=1"),
        rig_trigger(1, "t", LEVEL | WEFT_TRIGGER_ALL_EQUAL, "s::n=1"),
        rig_trigger(1, "t", LEVEL | 0x80, "s::n=1"),
        rig_trigger(1, "t", LEVEL, "s::n=word"),
        rig_trigger(1, "t", LEVEL, "s"),
        rig_trigger(1, NULL, LEVEL | WEFT_TRIGGER_ROUTED, "s::n=1"),
    };
    for (size_t i = 0; i < WEFT_COUNT_OF(bad); i++) {
        CHECK_STATUS(rig_register(1, bad[i], NULL, 0), WEFT_ERR_ARGUMENT);
    }
    struct weft_subscription nameless = rig_subscription(1, NULL, 0, "s");
    struct weft_trigger routed = rig_trigger(2, "t", LEVEL | WEFT_TRIGGER_ROUTED, "s::n=1");
    CHECK_STATUS(rig_register(2, routed, &nameless, 1), WEFT_ERR_ARGUMENT);
    CHECK_OK(rig_register(1, rig_trigger(1, "t", LEVEL, "s::n=1"), &nameless, 1));
    CHECK_STATUS(rig_register(2, routed, NULL, 0), WEFT_ERR_ARGUMENT);
    rig_finish();
}

WEFT_TEST(registry, firing_follows_subscriptions_and_gives_each_attached_one_a_snapshot)
{
    rig_start();
    struct weft_subscription attached[] = {
        rig_subscription(1, NULL, WEFT_NOTIFY_ADDED, "gone"),
        rig_subscription(1, NULL, WEFT_NOTIFY_ADDED | WEFT_NOTIFY_DORMANT, "data"),
        rig_subscription(1, NULL, WEFT_NOTIFY_ADDED | WEFT_NOTIFY_ONE_SHOT, "s"),
        rig_subscription(1, NULL, 0, "empty"),
    };
    CHECK_OK(rig_register(1, rig_trigger(1, NULL, LEVEL | WEFT_TRIGGER_ONE_SHOT, "s::n=1"),
                          attached, 4));
    CHECK_OK(withdraw(1, WEFT_REGISTRY_UNSUBSCRIBE, attached[0].id));
    PUT("data: a: k=1");
    PUT("s: a: n=1");
    CHECK_TEXT(rig_heard(1), "[4 +(s: a: n=1)][3 (data: a: k=1)][4 (s: a: n=1) last][5 ]<ok last>");
    CHECK_EQUAL(weft_probe_hits("wire.sparse_hole"), 1);
    PUT("data: a: k=2");
    PUT("s: a: n=2");
    CHECK_TEXT(rig_heard(1), "[3 +(data: a: k=2)]");
    rig_finish();
}

static size_t data_routed;

static void pass_on(void *, enum weft_status status, const struct weft_notification *news)
{
    for (uint32_t rank = 1; status == WEFT_OK && rank < RIG_CLIENTS; rank++) {
        data_routed = news->data_slots;
        CHECK_OK(weft_registry_rebroadcast(rig.clients[0].registry, WEFT_NAME_OF_RANK(rank), news));
    }
}

WEFT_TEST(registry, a_routed_trigger_goes_to_its_owner_until_that_leaves)
{
    rig_start();
    PUT("data: a: k=1");
    for (unsigned client = 0; client < RIG_CLIENTS; client++) {
        struct weft_subscription shared = rig_subscription(client, "shared", 0, "data");
        struct weft_trigger trigger =
            rig_trigger(client, "t", LEVEL | WEFT_TRIGGER_ROUTED, "s::n=1");
        trigger.callback = client == 0 ? pass_on : trigger.callback;
        CHECK_OK(rig_register(client, trigger, &shared, client > 0));
    }
    unsigned sent = rig.control.sent;
    PUT("s: a: n=1");
    CHECK(rig.control.sent == sent + 2 && data_routed == 1);
    CHECK_TEXT(rig_heard(1), "[2 (data: a: k=1)]<ok>");
    CHECK_TEXT(rig_heard(2), "[2 (data: a: k=1)]<ok>");

    CHECK_OK(withdraw(0, WEFT_REGISTRY_CANCEL_TRIGGER, 1));
    SET("s: a: n=0");
    SET("s: a: n=1");
    CHECK_TEXT(rig_heard(2), "[2 (data: a: k=1)]<ok>");
    CHECK_STATUS(weft_registry_rebroadcast(rig.clients[0].registry, WEFT_NAME_OF_RANK(1),
                                           &(struct weft_notification){0}),
                 WEFT_ERR_ARGUMENT);
    rig_finish();
}
