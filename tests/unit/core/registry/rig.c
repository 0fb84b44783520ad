#include "tests/unit/core/registry/rig.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct rig rig;

void rig_start(void)
{
    fake_system_init(&rig.fake);
    fake_network_init(&rig.network, &rig.fake.loop);
    fake_control_init(&rig.control, &rig.network, WEFT_NAME_LAUNCHER);
    rig.server = weft_registry_server_create(&rig.control.control, NULL);
    for (uint32_t i = 0; i < RIG_CLIENTS; i++) {
        struct rig_client *client = &rig.clients[i];
        fake_control_init(&client->control, &rig.network, WEFT_NAME_OF_RANK(i));
        client->registry = weft_registry_create(&client->control.control, WEFT_NAME_LAUNCHER, NULL);
        client->log[0] = '\0';
    }
}

void rig_finish(void)
{
    for (unsigned i = 0; i < RIG_CLIENTS; i++) {
        weft_registry_destroy(rig.clients[i].registry);
    }
    weft_registry_server_destroy(rig.server);
    fake_network_release(&rig.network);
    CHECK_EQUAL(rig.fake.live_allocations, 0);
    CHECK(weft_loop_settle(&rig.fake.loop) == WEFT_NEVER);
}

struct parsed {
    char text[256];
    struct weft_value_record record;
    const char *tokens[8];
    struct weft_keyval keyvals[8];
    const char *strings[8];
    int8_t numbers[8];
};

static void parse_keyval(struct parsed *parsed, char *word)
{
    size_t i = parsed->record.keyval_count++;
    parsed->keyvals[i] = (struct weft_keyval){strsep(&word, "=")};
    if (word) {
        char *end;
        parsed->strings[i] = word;
        parsed->numbers[i] = (int8_t)strtol(word, &end, 10);
        parsed->keyvals[i].value = *end
                                       ? (struct weft_value){&weft_type_string, &parsed->strings[i]}
                                       : (struct weft_value){&weft_type_int8, &parsed->numbers[i]};
    }
}

struct weft_value_record *rig_record(unsigned mode, const char *text)
{
    static struct parsed ring[32];
    static unsigned next;
    struct parsed *parsed = &ring[next++ % WEFT_COUNT_OF(ring)];
    char *rest = parsed->text;
    snprintf(parsed->text, sizeof parsed->text, "%s", text);
    parsed->record = (struct weft_value_record){(uint16_t)mode, strsep(&rest, ":"), parsed->tokens,
                                                0, parsed->keyvals};
    char *tokens = strsep(&rest, ":");
    for (char *word; (word = strsep(&tokens, " "));) {
        if (*word) {
            parsed->tokens[parsed->record.token_count++] = word;
        }
    }
    for (char *word; (word = strsep(&rest, " "));) {
        if (*word) {
            parse_keyval(parsed, word);
        }
    }
    return &parsed->record;
}

void rig_append(char *text, const char *format, ...)
{
    size_t length = strlen(text);
    va_list arguments;
    va_start(arguments, format);
    size_t added = (size_t)vsnprintf(text + length, RIG_TEXT - length, format, arguments);
    va_end(arguments);
    if (length + added >= RIG_TEXT) {
        CHECK(!"the text fits");
    }
}

void rig_append_records(char *text, const struct weft_value_record *records, size_t count)
{
    for (const struct weft_value_record *record = records; count-- > 0; record++) {
        rig_append(text, "%s(%s:",
                   record->mode & WEFT_MODE_ADDED     ? "+"
                   : record->mode & WEFT_MODE_DELETED ? "-"
                   : record->mode & WEFT_MODE_CHANGED ? "~"
                                                      : "",
                   record->segment ? record->segment : "");
        for (size_t i = 0; i < record->token_count; i++) {
            rig_append(text, " %s", record->tokens[i]);
        }
        rig_append(text, ":");
        for (size_t i = 0; i < record->keyval_count; i++) {
            struct weft_value value = record->keyvals[i].value;
            rig_append(text, " %s", record->keyvals[i].key);
            if (value.type == &weft_type_string) {
                rig_append(text, "=%s", *(const char *const *)value.datum);
            } else if (value.type == &weft_type_int8) {
                rig_append(text, "=%d", *(const int8_t *)value.datum);
            }
        }
        rig_append(text, ")");
    }
}

enum weft_status rig_call(unsigned client, struct weft_registry_command command)
{
    struct weft_registry_result result;
    enum weft_status status = weft_registry_call(rig.clients[client].registry, &command, &result);
    snprintf(rig.result, sizeof rig.result, "%s", result.text ? result.text : "");
    rig_append_records(rig.result, result.records, result.record_count);
    for (size_t i = 0; i < result.name_count; i++) {
        rig_append(rig.result, "%s ", result.names[i]);
    }
    for (size_t i = 0; i < result.key_count; i++) {
        rig_append(rig.result, "%s= ", result.keys[i]);
    }
    weft_item_release(&weft_type_registry_result, &rig.fake.system, &result);
    return status;
}

enum weft_status rig_do(enum weft_registry_code code, unsigned mode, const char *record)
{
    return rig_call(0, (struct weft_registry_command){code, *rig_record(mode, record)});
}

const char *rig_get(unsigned mode, const char *address)
{
    CHECK_OK(rig_do(WEFT_REGISTRY_GET, mode, address));
    return rig.result;
}

static void log_datum(void *log, enum weft_status status,
                      const struct weft_notification_datum *datum)
{
    if (status != WEFT_OK) {
        rig_append(log, "[%s]", weft_status_name(status));
        return;
    }
    rig_append(log, "[%d ", datum->id);
    rig_append_records(log, datum->records, datum->record_count);
    rig_append(log, "%s]", datum->remove ? " last" : "");
}

static void log_trigger(void *log, enum weft_status status, const struct weft_notification *news)
{
    rig_append(log, "<%s", weft_status_name(status));
    if (news && news->data_slots > 0 && news->data[0]->id == WEFT_COUNTERS_ID) {
        rig_append_records(log, news->data[0]->records, news->data[0]->record_count);
    }
    rig_append(log, "%s>", news && news->remove ? " last" : "");
}

void rig_log_gate(void *log, enum weft_status status)
{
    rig_append(log, "|%s|", weft_status_name(status));
}

void rig_log_done(void *log, enum weft_status status, const struct weft_registry_result *,
                  size_t completed)
{
    rig_append(log, "{%s %zu}", weft_status_name(status), completed);
}

struct weft_subscription rig_subscription(unsigned client, const char *name, unsigned action,
                                          const char *record)
{
    return (struct weft_subscription){
        name,           0,         (uint8_t)action,        record ? rig_record(0, record) : NULL,
        record != NULL, log_datum, rig.clients[client].log};
}

struct weft_trigger rig_trigger(unsigned client, const char *name, unsigned action,
                                const char *record)
{
    return (struct weft_trigger){
        name,           0,           (uint8_t)action,        record ? rig_record(0, record) : NULL,
        record != NULL, log_trigger, rig.clients[client].log};
}

enum weft_status rig_subscribe(unsigned client, struct weft_subscription subscription)
{
    return rig_call(client, (struct weft_registry_command){WEFT_REGISTRY_SUBSCRIBE,
                                                           .subscriptions = &subscription,
                                                           .subscription_count = 1});
}

enum weft_status rig_register(unsigned client, struct weft_trigger trigger,
                              struct weft_subscription *attached, size_t count)
{
    return rig_call(
        client, (struct weft_registry_command){WEFT_REGISTRY_TRIGGER, .subscriptions = attached,
                                               .subscription_count = count, .trigger = &trigger});
}

const char *rig_heard(unsigned client)
{
    static char heard[RIG_TEXT];
    fake_system_run(&rig.fake, 1000000);
    snprintf(heard, sizeof heard, "%s", rig.clients[client].log);
    rig.clients[client].log[0] = '\0';
    return heard;
}
