/* Many keys, containers, subscriptions and triggers, which come and go in no order. */
#include <stdio.h>

#include "tests/unit/core/registry/rig.h"
#include "tests/unit/support/toggles.h"

struct words {
    char text[64];
};

static struct words words(const char *before, unsigned number, const char *after)
{
    struct words out;
    snprintf(out.text, sizeof out.text, "%s%02u%s", before, number, after);
    return out;
}

WEFT_TEST(registry, a_container_lists_the_keys_that_remain_in_order)
{
    rig_start();
    bool present[TOGGLED] = {0};
    PUT("s: a: anchor=1");
    for (unsigned step = 0; step < TOGGLES; step++) {
        unsigned i = toggled_at(step);
        CHECK_OK(present[i] ? rig_do(WEFT_REGISTRY_DELETE, 0, words("s: a: k", i, "").text)
                            : rig_do(WEFT_REGISTRY_PUT, 0, words("s: a: k", i, "=1").text));
        present[i] = !present[i];
    }
    char expected[RIG_TEXT] = "(s: a: anchor=1";
    for (unsigned i = 0; i < TOGGLED; i++) {
        rig_append(expected, "%s", present[i] ? words(" k", i, "=1").text : "");
    }
    rig_append(expected, ")");
    CHECK_TEXT(rig_get(0, "s"), expected);
    rig_finish();
}

static enum weft_status withdraw(enum weft_registry_code code, int32_t id)
{
    return rig_call(1, (struct weft_registry_command){code, .id = id});
}

WEFT_TEST(registry, only_the_subscriptions_that_remain_are_told)
{
    rig_start();
    int32_t ids[TOGGLED] = {0}, made = 0;
    for (unsigned step = 0; step < TOGGLES; step++) {
        unsigned i = toggled_at(step);
        CHECK_OK(ids[i] ? withdraw(WEFT_REGISTRY_UNSUBSCRIBE, ids[i])
                        : rig_subscribe(1, rig_subscription(1, words("news", i, "").text,
                                                            WEFT_NOTIFY_ADDED,
                                                            words("s: : k", i, "").text)));
        ids[i] = ids[i] ? 0 : ++made;
    }
    for (unsigned i = 0; i < TOGGLED; i++) {
        PUT(words("s: a: k", i, "=1").text);
        char expected[RIG_TEXT] = "";
        if (ids[i]) {
            rig_append(expected, "[%d +(s: a: k%02u=1)]", ids[i], i);
        }
        CHECK_TEXT(rig_heard(1), expected);
    }
    rig_finish();
}

WEFT_TEST(registry, only_the_triggers_that_remain_fire)
{
    rig_start();
    int32_t ids[TOGGLED] = {0}, made = 0;
    for (unsigned step = 0; step < TOGGLES; step++) {
        unsigned i = toggled_at(step);
        CHECK_OK(ids[i] ? withdraw(WEFT_REGISTRY_CANCEL_TRIGGER, ids[i])
                        : rig_register(1,
                                       rig_trigger(1, words("t", i, "").text, WEFT_TRIGGER_AT_LEVEL,
                                                   words("s: : n", i, "=1").text),
                                       NULL, 0));
        ids[i] = ids[i] ? 0 : ++made;
    }
    for (unsigned i = 0; i < TOGGLED; i++) {
        PUT(words("s: a: n", i, "=1").text);
        CHECK_TEXT(rig_heard(1), ids[i] ? "<ok>" : "");
    }
    rig_finish();
}
