#include "tests/unit/core/registry/rig.h"

static void subscribe(unsigned client, unsigned action, const char *address)
{
    CHECK_OK(rig_subscribe(client, rig_subscription(client, NULL, action, address)));
}

static enum weft_status unsubscribe(unsigned client, int32_t id)
{
    return rig_call(client, (struct weft_registry_command){WEFT_REGISTRY_UNSUBSCRIBE, .id = id});
}

WEFT_TEST(registry, a_subscriber_hears_the_kinds_of_change_it_asked_for)
{
    rig_start();
    subscribe(1, WEFT_NOTIFY_ADDED | WEFT_NOTIFY_DELETED, "s: a: k");
    subscribe(2, WEFT_NOTIFY_CHANGED, "s");
    PUT("s: a: k=1 k=2 j=1");
    PUT("s: b: k=1");
    SET("s: a: k=5");
    SET("s: a: k=5");
    CHECK_OK(rig_do(WEFT_REGISTRY_INCREMENT, 0, "s: b"));
    CHECK_OK(rig_do(WEFT_REGISTRY_DELETE_SEGMENT, 0, "s"));
    CHECK_TEXT(rig_heard(1), "[1 +(s: a: k=1)+(s: a: k=2)][1 -(s: a: k=2)][1 -(s: a: k=5)]");
    CHECK_TEXT(rig_heard(2), "[1 ~(s: a: k=5)][1 ~(s: b: k=2)]");
    rig_finish();
}

WEFT_TEST(registry, changing_to_a_value_differs_from_changing_from_it)
{
    rig_start();
    subscribe(1, WEFT_NOTIFY_CHANGED_TO, "s: : n=2 n=4");
    subscribe(2, WEFT_NOTIFY_CHANGED_FROM, "s: : n=2");
    PUT("s: a: n=1");
    for (int i = 0; i < 4; i++) {
        CHECK_OK(rig_do(WEFT_REGISTRY_INCREMENT, 0, "s"));
    }
    CHECK_TEXT(rig_heard(1), "[1 ~(s: a: n=2)][1 ~(s: a: n=4)]");
    CHECK_TEXT(rig_heard(2), "[1 ~(s: a: n=3)]");
    rig_finish();
}

WEFT_TEST(registry, existing_entries_come_first_and_one_shot_ends_itself)
{
    rig_start();
    subscribe(2, WEFT_NOTIFY_EXISTING | WEFT_NOTIFY_ADDED | WEFT_NOTIFY_ONE_SHOT, "s");
    PUT("s: a: k=1");
    subscribe(1, WEFT_NOTIFY_EXISTING | WEFT_NOTIFY_ADDED, "s");
    PUT("s: a: k=2");
    CHECK_TEXT(rig_heard(1), "[1 (s: a: k=1)][1 +(s: a: k=2)]");
    CHECK_TEXT(rig_heard(2), "[1 +(s: a: k=1) last]");
    CHECK_STATUS(unsubscribe(2, 1), WEFT_ERR_NOT_FOUND);
    rig_finish();
}

WEFT_TEST(registry, overlapping_addresses_report_a_change_once)
{
    rig_start();
    struct weft_subscription both = rig_subscription(1, NULL, WEFT_NOTIFY_ADDED, NULL);
    both.records =
        (struct weft_value_record[]){*rig_record(WEFT_TOKENS_OR, "s: a b"), *rig_record(0, "s::k")};
    both.record_count = 2;
    CHECK_OK(rig_subscribe(1, both));
    PUT("s: a b: k=1");
    CHECK_TEXT(rig_heard(1), "[1 +(s: a b: k=1)]");
    CHECK_EQUAL(weft_probe_hits("registry.overlapping_addresses"), 2);
    rig_finish();
}

WEFT_TEST(registry, changes_before_an_unsubscribe_arrive_and_later_ones_do_not)
{
    rig_start();
    subscribe(1, WEFT_NOTIFY_ADDED, "s");
    struct weft_registry_command put = {WEFT_REGISTRY_PUT, *rig_record(0, "s: a: k=1")};
    CHECK_STATUS(unsubscribe(2, 1), WEFT_ERR_NOT_FOUND);
    CHECK_STATUS(rig_call(1, (struct weft_registry_command){WEFT_REGISTRY_CANCEL_TRIGGER, .id = 1}),
                 WEFT_ERR_NOT_FOUND);
    CHECK_OK(weft_registry_submit(rig.clients[0].registry, &put, NULL, NULL));
    CHECK_OK(unsubscribe(1, 1));
    PUT("s: a: k=2");
    CHECK_TEXT(rig_heard(1), "[1 +(s: a: k=1)]");
    rig_finish();
}

WEFT_TEST(registry, a_name_joins_the_subscription_that_has_it)
{
    rig_start();
    CHECK_STATUS(rig_subscribe(2, rig_subscription(2, "news", 0, NULL)), WEFT_ERR_ARGUMENT);
    CHECK_OK(rig_subscribe(1, rig_subscription(1, "news", WEFT_NOTIFY_ADDED, "s")));
    CHECK_OK(rig_subscribe(2, rig_subscription(2, "news", 0, NULL)));
    CHECK_OK(unsubscribe(1, 1));
    PUT("s: a: k=1");
    CHECK_TEXT(rig_heard(1), "");
    CHECK_TEXT(rig_heard(2), "[2 +(s: a: k=1)]");
    rig_finish();
}

WEFT_TEST(registry, subscriptions_that_could_never_report_are_refused_together)
{
    rig_start();
    unsigned actions[] = {0, WEFT_NOTIFY_ADDED | WEFT_NOTIFY_DORMANT, WEFT_NOTIFY_CHANGED_TO};
    for (size_t i = 0; i < WEFT_COUNT_OF(actions); i++) {
        struct weft_subscription pair[] = {rig_subscription(1, NULL, WEFT_NOTIFY_ADDED, "s"),
                                           rig_subscription(1, NULL, actions[i], "s")};
        CHECK_STATUS(rig_call(1, (struct weft_registry_command){WEFT_REGISTRY_SUBSCRIBE,
                                                                .subscriptions = pair,
                                                                .subscription_count = 2}),
                     WEFT_ERR_ARGUMENT);
    }
    PUT("s: a: k=1");
    CHECK_TEXT(rig_heard(1), "");
    CHECK_EQUAL(weft_registry_dropped(rig.clients[1].registry), 0);
    rig_finish();
}
