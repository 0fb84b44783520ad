#include <string.h>

#include "tests/unit/core/registry/rig.h"

static void submit(unsigned client, enum weft_registry_code code, const char *record)
{
    CHECK_OK(weft_registry_submit(rig.clients[client].registry,
                                  &(struct weft_registry_command){code, *rig_record(0, record)},
                                  rig_log_done, rig.clients[client].log));
}

static void destroy_own_client(void *, enum weft_status, const struct weft_notification_datum *)
{
    weft_registry_destroy(rig.clients[0].registry);
    rig.clients[0].registry = NULL;
}

WEFT_TEST(registry, a_callback_may_destroy_its_client)
{
    rig_start();
    struct weft_subscription attached[] = {rig_subscription(0, NULL, 0, "s"),
                                           rig_subscription(0, NULL, 0, "s")};
    attached[0].callback = destroy_own_client;
    CHECK_OK(rig_register(0, rig_trigger(0, NULL, WEFT_TRIGGER_AT_LEVEL, "s::n=1"), attached, 2));
    submit(0, WEFT_REGISTRY_PUT, "s: a: n=1");
    struct weft_text text = {&rig.fake.system};
    weft_registry_describe(rig.clients[0].registry, &text);
    CHECK_TEXT(text.data, "waits for the registry to answer its put request\n");
    weft_text_release(&text);
    CHECK_TEXT(rig_heard(0), "{cancelled 0}<cancelled>[cancelled]");
    rig_finish();
}

static struct {
    unsigned countdown;
    size_t length;
    bool applied;
} cut;

static bool truncate_one(struct fake_network *, struct fake_message *message)
{
    if (cut.countdown-- == 0 && cut.length < message->length) {
        message->length = cut.length;
        cut.applied = true;
    }
    return true;
}

static uint64_t dropped(void)
{
    return weft_registry_server_dropped(rig.server) +
           weft_registry_dropped(rig.clients[1].registry);
}

WEFT_TEST(registry, every_truncated_message_is_counted_and_serving_goes_on)
{
    /* A put, the notification that it causes, its reply, a get, and that one's reply. */
    for (unsigned victim = 0; victim < 5; victim++) {
        cut.applied = true;
        for (cut.length = 0; cut.applied; cut.length++) {
            rig_start();
            PUT("s: a: k=1");
            CHECK_OK(rig_subscribe(1, rig_subscription(1, NULL, WEFT_NOTIFY_ADDED, "s")));
            rig.network.tap = truncate_one;
            cut.applied = false;
            cut.countdown = victim;
            submit(1, WEFT_REGISTRY_PUT, "s: a: k=2");
            fake_system_run(&rig.fake, 0);
            submit(1, WEFT_REGISTRY_GET, "s");
            bool told = strstr(rig_heard(1), "malformed");
            CHECK_EQUAL(dropped(), cut.applied);
            CHECK_EQUAL(told, cut.applied && cut.length >= 5);
            cut.countdown = UINT32_MAX;
            CHECK_CONTAINS(rig_get(0, "s"), "k=1");
            rig_finish();
        }
    }
}

WEFT_TEST(registry, a_client_believes_only_its_server)
{
    rig_start();
    CHECK_OK(rig_subscribe(1, rig_subscription(1, NULL, WEFT_NOTIFY_ADDED, "s")));
    struct weft_span ended = {(uint8_t[]){0x82, 0, 0, 0, 1, WEFT_STATUS_COUNT}, 6};
    struct weft_span relayed = {"\x81unknown", 9};
    struct weft_name victim = WEFT_NAME_OF_RANK(1);
    fake_network_inject(&rig.network, WEFT_NAME_OF_RANK(2), victim, WEFT_CONTROL_REGISTRY_CLIENT,
                        ended);
    fake_network_inject(&rig.network, WEFT_NAME_OF_RANK(2), victim, WEFT_CONTROL_REGISTRY_CLIENT,
                        relayed);
    CHECK_TEXT(rig_heard(1), "");
    CHECK_EQUAL(dropped(), 2);
    fake_network_inject(&rig.network, WEFT_NAME_LAUNCHER, victim, WEFT_CONTROL_REGISTRY_CLIENT,
                        ended);
    CHECK_TEXT(rig_heard(1), "[malformed]");
    rig_finish();
}

static void fail_next_allocation(struct fake_system *fake, const struct weft_event *event)
{
    if (strcmp(event->type->name, "registry.reply") == 0) {
        fake->failing_allocation = fake->allocations + 1;
    }
}

WEFT_TEST(registry, a_server_that_can_neither_send_nor_queue_fails_the_run)
{
    rig_start();
    rig.control.failing_sends = 1;
    rig.fake.observer = fail_next_allocation;
    submit(1, WEFT_REGISTRY_DELETE, "s");
    CHECK_TEXT(rig_heard(1), "");
    CHECK_TEXT(rig.fake.failure, "exit: the registry is out of memory and cannot answer rank 1");
    rig_finish();
}

/* Runs one of everything, and notes each outcome in client 0's log. */
static void use_everything(void)
{
    char *log = rig.clients[0].log;
    struct weft_subscription attached[] = {rig_subscription(2, "a", WEFT_NOTIFY_EXISTING, "s"),
                                           rig_subscription(2, "b", 0, "s: a b")};
    struct weft_gate gate = {"g", 1, 1};
    rig_log_gate(log,
                 rig_subscribe(1, rig_subscription(1, "n", WEFT_NOTIFY_ADDED | WEFT_NOTIFY_DELETED,
                                                   "s: a: k")));
    rig_log_gate(log, rig_do(WEFT_REGISTRY_PUT, 0, "s: a b: k=1 j=word"));
    rig_log_gate(
        log, rig_register(
                 2, rig_trigger(2, "t", WEFT_TRIGGER_AT_LEVEL | WEFT_TRIGGER_COUNTERS, "s::n=1"),
                 attached, 2));
    rig_log_gate(log, rig_do(WEFT_REGISTRY_PUT, WEFT_TOKENS_OR, "s: a c: n=1 k=2"));
    rig_log_gate(log, rig_do(WEFT_REGISTRY_GET, 0, "s"));
    rig_log_gate(log, rig_do(WEFT_REGISTRY_INDEX, 0, "s"));
    rig_log_gate(log, rig_call(0, (struct weft_registry_command){WEFT_REGISTRY_DUMP,
                                                                 .parts = WEFT_DUMP_ALL}));
    rig_log_gate(log,
                 weft_gate_pass(rig.clients[0].registry, &gate, rig_record(0, "t: a: k=1"), 1));
    rig_log_gate(log, rig_do(WEFT_REGISTRY_DELETE, 0, "s"));
    rig_append(log, "%s", rig_heard(1));
    rig_append(log, "%s", rig_heard(2));
}

WEFT_TEST(registry, every_failed_allocation_reaches_someone_as_lack_of_memory)
{
    bool met = true;
    for (uint64_t nth = 1; met; nth++) {
        rig_start();
        rig.fake.failing_allocation = rig.fake.allocations + nth;
        use_everything();
        met = rig.fake.allocations >= rig.fake.failing_allocation;
        const char *outcomes = rig_heard(0);
        CHECK_EQUAL(strstr(outcomes, "memory") != NULL, met);
        CHECK(!strstr(outcomes, "malformed") && !strstr(outcomes, "internal"));
        rig.fake.failing_allocation = 0;
        rig_finish();
    }
    CHECK(weft_probe_hits("registry.put_undone") && weft_probe_hits("registry.subscription_lost") &&
          weft_probe_hits("registry.trigger_lost") && weft_probe_hits("registry.news_unreadable"));
}

WEFT_TEST(registry, creation_reports_lack_of_memory)
{
    rig_start();
    rig.fake.failing_allocation = rig.fake.allocations + 1;
    CHECK(!weft_registry_server_create(&rig.control.control, NULL));
    rig.fake.failing_allocation++;
    CHECK(!weft_registry_create(&rig.control.control, WEFT_NAME_LAUNCHER, NULL));
    rig.clients[0].control.failing_sends = 1;
    CHECK_STATUS(rig_do(WEFT_REGISTRY_GET, 0, "s"), WEFT_ERR_MEMORY);
    weft_registry_server_destroy(NULL);
    rig_finish();
}

WEFT_TEST(registry, a_muted_subscription_calls_nobody)
{
    rig_start();
    struct weft_subscription other = rig_subscription(2, NULL, WEFT_NOTIFY_ADDED, "s");
    CHECK_OK(rig_subscribe(1, rig_subscription(1, NULL, WEFT_NOTIFY_ADDED, "s")));
    CHECK_OK(rig_subscribe(1, other));
    weft_registry_mute(rig.clients[1].registry, rig.clients[1].log);
    PUT("s: a: k=1");
    CHECK_TEXT(rig_heard(1), "");
    CHECK_TEXT(rig_heard(2), "[2 +(s: a: k=1)]");
    rig_finish();
}

static struct {
    unsigned countdown;
    size_t offset;
    uint8_t value;
} change;

static bool alter_one(struct fake_network *, struct fake_message *message)
{
    if (change.countdown-- == 0) {
        message->bytes[change.offset] = change.value;
    }
    return true;
}

static void alter(unsigned countdown, size_t offset, uint8_t value)
{
    rig.network.tap = alter_one;
    change.countdown = countdown;
    change.offset = offset;
    change.value = value;
}

WEFT_TEST(registry, messages_that_contradict_themselves_are_malformed)
{
    rig_start();
    /* The request's code, its count, its command's code; the reply's code, status and count. */
    const unsigned cases[][3] = {{0, 0, 3},  {0, 8, 0}, {0, 14, 99}, {1, 0, 3},
                                 {1, 5, 99}, {1, 9, 2}, {1, 9, 0}};
    for (size_t i = 0; i < WEFT_COUNT_OF(cases); i++) {
        alter(cases[i][0], cases[i][1], (uint8_t)cases[i][2]);
        CHECK_STATUS(rig_do(WEFT_REGISTRY_GET, 0, "s"), WEFT_ERR_MALFORMED);
    }
    /* A subscription's id. */
    alter(0, 26, 0);
    CHECK_STATUS(rig_subscribe(1, rig_subscription(1, NULL, WEFT_NOTIFY_ADDED, "s")),
                 WEFT_ERR_ARGUMENT);

    /* A notification's kind, when the client cannot even withdraw. */
    CHECK_OK(rig_subscribe(1, rig_subscription(1, NULL, WEFT_NOTIFY_ADDED, "s")));
    alter(1, 10, WEFT_NOTIFICATION_TRIGGER);
    rig.clients[1].control.failing_sends = 1;
    PUT("s: a: k=1");
    PUT("s: a: k=2");
    CHECK_TEXT(rig_heard(1), "[malformed]");
    CHECK_EQUAL(weft_probe_hits("registry.withdrawal_unsent"), 1);
    rig_finish();
}
