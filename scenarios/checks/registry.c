/*
 * The registry's invariants: each request takes effect once, between its call and its completion;
 * each subscriber is told of each matching change once, in order, and of none after it has
 * unsubscribed; a gate opens once, and only when it is full.
 */
#include <inttypes.h>
#include <string.h>

#include "core/job/events.h"
#include "scenarios/checks/checker.h"
#include "scenarios/checks/registry_watch.h"
#include "scenarios/faults/inject_keys.h"

enum { CHANGE_MODES = WEFT_MODE_ADDED | WEFT_MODE_DELETED | WEFT_MODE_CHANGED };

struct gate {
    char *name;
    uint64_t size;
    uint64_t arrivals;
    UT_hash_handle hh;
};

/* What is known of one of a client's ids. Id 0 stands for the client itself. */
struct entry {
    struct key {
        int64_t process;
        int64_t id;
    } key;
    struct request {
        bool replied;
        bool completed;
        int64_t status;
    } *requests;
    size_t request_count;
    size_t request_capacity;

    struct weft_expectation expectation;
    struct weft_hash_queue in_flight;
    int64_t unsubscribed_by; /* That request. */
    size_t attached;
    struct gate *gate;
    unsigned firings;
    unsigned firings_heard;
    UT_hash_handle hh;
};

struct checker {
    struct weft_engine *engine;
    struct weft_oracle *oracle;
    struct entry *entries;
    struct gate *gates;
    unsigned jobs;
    bool tampered; /* A fault alters messages, so the two ends need not agree. */
    bool rebroadcast;
};

static void breach(struct checker *checker, struct key key, const char *noun, const char *what)
{
    weft_verdict_fail(checker->engine, WEFT_FAILURE_INVARIANT, "registry: %s %" PRId64 " of %s %s",
                      noun, key.id, weft_name_format(weft_name_from_key(key.process)).text, what);
}

static struct entry *entry_of(struct checker *checker, int64_t process, int64_t id)
{
    struct key key = {process, id};
    struct entry *entry;
    WEFT_RECORD_OF(checker->entries, &key, entry);
    return entry;
}

static struct key key_of(const struct weft_event *event)
{
    return (struct key){event->values[0], event->values[1]};
}

static struct entry *subject_of(struct checker *checker, const struct weft_event *event)
{
    return entry_of(checker, event->values[0], event->values[1]);
}

/* NULL if it was never submitted. */
static struct request *request_of(struct checker *checker, struct key key)
{
    struct entry *client = entry_of(checker, key.process, 0);
    return key.id > 0 && (size_t)key.id <= client->request_count ? &client->requests[key.id - 1]
                                                                 : NULL;
}

static void submitted(struct checker *checker, const struct weft_event *event)
{
    struct entry *client = entry_of(checker, event->values[0], 0);
    client->request_count = (size_t)event->values[1];
    WEFT_RESERVE(client->requests, client->request_capacity, client->request_count);
}

static struct request *check_open(struct checker *checker, const struct weft_event *event)
{
    struct request *request = request_of(checker, key_of(event));
    if (!checker->tampered && (!request || request->replied)) {
        breach(checker, key_of(event), "request", "was served before it was made, or twice");
    }
    return request;
}

static void replied(struct checker *checker, const struct weft_event *event)
{
    struct request *request = check_open(checker, event);
    if (request) {
        request->replied = true;
        request->status = event->values[2];
    }
    if (weft_oracle_debts(checker->oracle) > 0) {
        breach(checker, key_of(event), "request",
               "made a change that a subscriber was not told of");
    }
}

static void completed(struct checker *checker, const struct weft_event *event)
{
    struct request *request = request_of(checker, key_of(event));
    if (!request || request->completed) {
        breach(checker, key_of(event), "request", "completed twice");
        return;
    }
    request->completed = true;
    if (!checker->tampered && event->values[2] == WEFT_OK &&
        (!request->replied || request->status != WEFT_OK)) {
        breach(checker, key_of(event), "request", "succeeded, though the server did not say so");
    }
    if (!checker->tampered && event->values[2] == WEFT_ERR_MALFORMED) {
        breach(checker, key_of(event), "request", "met a malformed message that no fault explains");
    }
}

static struct gate *gate_named(struct checker *checker, const char *name)
{
    struct gate *gate;
    HASH_FIND_STR(checker->gates, name, gate);
    if (!gate) {
        gate = WEFT_NEW(struct gate);
        gate->name = weft_string_format("%s", name);
        HASH_ADD_KEYPTR(hh, checker->gates, gate->name, strlen(name), gate);
    }
    return gate;
}

static void executed(struct checker *checker, const struct weft_event *event)
{
    const struct weft_registry_command *command = event->detail;
    int64_t process = event->values[0];
    check_open(checker, event);
    if (event->values[3] != WEFT_OK) {
        return;
    }
    for (size_t i = 0; i < command->subscription_count; i++) {
        weft_oracle_add(checker->oracle,
                        &entry_of(checker, process, command->subscriptions[i].id)->expectation,
                        &command->subscriptions[i]);
    }
    if (command->code == WEFT_REGISTRY_UNSUBSCRIBE) {
        entry_of(checker, process, command->id)->unsubscribed_by = event->values[1];
    } else if (command->code == WEFT_REGISTRY_TRIGGER) {
        entry_of(checker, process, command->trigger->id)->attached = command->subscription_count;
    } else if (command->code == WEFT_REGISTRY_ARRIVE) {
        struct gate *gate = gate_named(checker, command->gate.name);
        gate->size = command->gate.size;
        gate->arrivals += command->gate.arrivals;
        entry_of(checker, process, command->trigger->id)->gate = gate;
    }
}

static void changed(struct checker *checker, const struct weft_event *event)
{
    const struct weft_registry_change *change = event->detail;
    weft_oracle_note(checker->oracle, event->values[0], change);
    if (!change->after && strcmp(change->segment, "weft.gates") == 0) {
        /* Deleting a gate's counters frees its name. */
        gate_named(checker, change->tokens[0])->arrivals = 0;
    }
}

static void check_datum(struct checker *checker, struct entry *entry,
                        const struct weft_notification_datum *datum)
{
    for (size_t i = 0; i < datum->record_count; i++) {
        if (datum->records[i].mode & CHANGE_MODES &&
            !weft_oracle_pay(checker->oracle, &entry->expectation, &datum->records[i])) {
            breach(checker, entry->key, "subscription",
                   "was sent a change that is not the next one that matches it");
        }
    }
    weft_hash_queue_push(&entry->in_flight,
                         weft_oracle_hash(checker->oracle, datum->records, datum->record_count));
}

static void notified(struct checker *checker, const struct weft_event *event)
{
    const struct weft_notification *notification = event->detail;
    bool routed = event->values[3];
    checker->rebroadcast |= routed;
    for (size_t i = 0; !routed && i < notification->data_slots; i++) {
        const struct weft_notification_datum *datum = notification->data[i];
        if (datum && datum->id != WEFT_COUNTERS_ID) {
            check_datum(checker, entry_of(checker, event->values[0], datum->id), datum);
        }
    }
}

static void fired(struct checker *checker, const struct weft_event *event)
{
    struct entry *entry = subject_of(checker, event);
    entry->firings++;
    if (entry->gate && (entry->gate->arrivals != entry->gate->size || entry->firings > 1)) {
        breach(checker, entry->key, "gate", "opened early, or twice");
    }
    for (size_t i = 1; i <= entry->attached; i++) {
        entry_of(checker, entry->key.process, entry->key.id + (int64_t)i)->expectation.dormant =
            false;
    }
}

static void ended(struct checker *checker, const struct weft_event *event)
{
    struct entry *entry = subject_of(checker, event);
    const struct weft_hash_queue *owed = &entry->expectation.owed;
    if (event->values[2] == WEFT_OK && owed->first < owed->end) {
        breach(checker, entry->key, "subscription", "ended without being told of a change");
    }
    if (entry->expectation.hooks) {
        weft_oracle_remove(checker->oracle, &entry->expectation);
    }
}

/* Whether what a client has been told can be compared with what was sent. */
static bool comparable(struct checker *checker, const struct weft_event *event, const char *noun)
{
    if (!checker->tampered && event->values[2] == WEFT_ERR_MALFORMED) {
        breach(checker, key_of(event), noun, "met a malformed message that no fault explains");
    }
    return !checker->tampered && event->values[2] == WEFT_OK;
}

static void delivered(struct checker *checker, const struct weft_event *event)
{
    if (!comparable(checker, event, "subscription")) {
        return;
    }
    const struct weft_notification_datum *datum = event->detail;
    struct entry *entry = subject_of(checker, event);
    const struct request *farewell =
        request_of(checker, (struct key){entry->key.process, entry->unsubscribed_by});
    if (farewell && farewell->completed) {
        breach(checker, entry->key, "subscription", "was told something after it had unsubscribed");
    }
    uint64_t hash = weft_oracle_hash(checker->oracle, datum->records, datum->record_count);
    struct weft_hash_queue rest = entry->in_flight;
    bool snapshot = datum->record_count == 0 || !(datum->records[0].mode & CHANGE_MODES);
    if (weft_hash_queue_pop(&rest, hash)) {
        entry->in_flight = rest;
    } else if (!(snapshot && checker->rebroadcast)) {
        breach(checker, entry->key, "subscription",
               "was told something other than what was sent to it next");
    }
}

static void triggered(struct checker *checker, const struct weft_event *event)
{
    struct entry *entry = subject_of(checker, event);
    if (comparable(checker, event, "trigger") && ++entry->firings_heard > entry->firings &&
        (entry->gate || !checker->rebroadcast)) {
        breach(checker, entry->key, "trigger", "was heard more often than it fired");
    }
}

static void launched(struct checker *checker, const struct weft_event *)
{
    checker->jobs++;
}

static const struct rule {
    const struct weft_event_type *type;
    void (*follow)(struct checker *checker, const struct weft_event *event);
} rules[] = {
    {&weft_event_registry_change, changed},
    {&weft_event_registry_submit, submitted},
    {&weft_event_registry_execute, executed},
    {&weft_event_registry_reply, replied},
    {&weft_event_registry_complete, completed},
    {&weft_event_registry_notify, notified},
    {&weft_event_registry_deliver, delivered},
    {&weft_event_registry_fire, fired},
    {&weft_event_registry_triggered, triggered},
    {&weft_event_registry_end, ended},
    {&weft_job_launched, launched},
};

static void follow(void *context, struct weft_actor *, const struct weft_event *event)
{
    struct checker *checker = context;
    /* Two jobs use the same names, so their events cannot be told apart. */
    if (checker->jobs > 1) {
        return;
    }
    if (event->type != &weft_event_registry_change) {
        weft_oracle_settle(checker->oracle);
    }
    const struct rule *rule = rules;
    while (rule->type != event->type) {
        rule++;
    }
    rule->follow(checker, event);
}

static void *weft_registry_checker_start(const struct weft_run *run)
{
    struct checker *checker = WEFT_NEW(struct checker);
    checker->engine = run->world.engine;
    checker->oracle = weft_oracle_create();
    checker->tampered = weft_faults_alter_messages(run->scenario);
    for (size_t i = 0; i < WEFT_COUNT_OF(rules); i++) {
        weft_journal_listen(checker->engine, rules[i].type, follow, checker);
    }
    return checker;
}

static void free_gate(struct gate *gate)
{
    free(gate->name);
    free(gate);
}

static void weft_registry_checker_destroy(void *state)
{
    struct checker *checker = state;
    for (struct entry *entry = checker->entries; entry; entry = entry->hh.next) {
        if (entry->expectation.hooks) {
            weft_oracle_remove(checker->oracle, &entry->expectation);
        }
        free(entry->in_flight.items);
        free(entry->requests);
    }
    WEFT_HASH_DRAIN(checker->entries, free);
    WEFT_HASH_DRAIN(checker->gates, free_gate);
    weft_oracle_destroy(checker->oracle);
    free(checker);
}

WEFT_CHECKER(registry, run);
