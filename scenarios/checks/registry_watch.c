#include "scenarios/checks/registry_watch.h"

#include <string.h>

#include "core/base/assert.h"
#include "core/base/list.h"
#include "core/wire/buffer.h"
#include "scenarios/checks/checker.h"

/* A count, or a list of hooks, under the hash of what it is for. */
struct cell {
    uint64_t key;
    int64_t count;
    LIST_HEAD(, weft_oracle_hook) hooks;
    UT_hash_handle hh;
};

/* Files one of a subscription's records, or its name, where a search will come across it. */
struct weft_oracle_hook {
    struct weft_expectation *expectation;
    const struct weft_value_record *address;
    struct cell *cell;
    LIST_ENTRY(weft_oracle_hook) link;
};

/* Its keyvals are the entry before and the entry after; if only one exists, both are that one. */
struct noted_change {
    int64_t container;
    struct weft_value_record record;
};

enum purpose { ENTRIES_OF_KEY, KEYS_OF_CONTAINER, HOOKS_ON_TOKEN, HOOKS_ON_ALL, HOOKS_ON_NAME };

struct weft_oracle {
    struct weft_system system;
    struct cell *cells;
    struct noted_change *changes;
    size_t change_count;
    size_t change_capacity;
    uint64_t changes_settled;
    size_t expectations;
    size_t debts;
};

void weft_hash_queue_push(struct weft_hash_queue *queue, uint64_t hash)
{
    if (queue->first == queue->end) {
        queue->first = queue->end = 0;
    }
    WEFT_RESERVE(queue->items, queue->capacity, queue->end + 1);
    queue->items[queue->end++] = hash;
}

bool weft_hash_queue_pop(struct weft_hash_queue *queue, uint64_t hash)
{
    return queue->first < queue->end && queue->items[queue->first++] == hash;
}

static void *resize(struct weft_system *, void *memory, size_t bytes)
{
    return weft_need(realloc(memory, bytes + 1));
}

static void release(struct weft_system *, void *memory)
{
    free(memory);
}

struct weft_oracle *weft_oracle_create(void)
{
    static const struct weft_system_ops ops = {.resize = resize, .release = release};
    struct weft_oracle *oracle = WEFT_NEW(struct weft_oracle);
    oracle->system.ops = &ops;
    return oracle;
}

void weft_oracle_destroy(struct weft_oracle *oracle)
{
    weft_oracle_settle(oracle);
    WEFT_HASH_DRAIN(oracle->cells, free);
    free(oracle->changes);
    free(oracle);
}

static void copy(struct weft_oracle *oracle, const struct weft_type *type, void *to,
                 const void *from)
{
    enum weft_status status = weft_item_copy(type, &oracle->system, to, from);
    WEFT_ASSERT(status == WEFT_OK);
}

uint64_t weft_oracle_hash(struct weft_oracle *oracle, const struct weft_value_record *records,
                          size_t count)
{
    struct weft_buffer buffer;
    weft_buffer_init(&buffer, &oracle->system, WEFT_BUFFER_PLAIN);
    enum weft_status status = weft_pack(&buffer, &weft_type_value_record, records, count);
    uint64_t hash = status == WEFT_OK ? weft_hash_bytes(buffer.bytes, buffer.length) : 0;
    weft_buffer_release(&buffer);
    return hash;
}

static struct cell *cell_of(struct weft_oracle *oracle, enum purpose purpose, int64_t number,
                            const char *word)
{
    uint64_t key =
        weft_mix(weft_mix(purpose, (uint64_t)number), weft_hash_bytes(word, strlen(word)));
    struct cell *cell;
    WEFT_RECORD_OF(oracle->cells, &key, cell);
    return cell;
}

static void hang(struct weft_oracle_hook *hook, struct cell *cell)
{
    hook->cell = cell;
    cell->count++;
    LIST_INSERT_HEAD(&cell->hooks, hook, link);
}

/* If a container must have all its tokens, looking under any one of them will find it. */
static struct cell *home_of(struct weft_oracle *oracle, const struct weft_value_record *address)
{
    unsigned rule = address->mode & 0xf;
    bool needs_all = rule == 0 || rule == WEFT_TOKENS_AND || rule == WEFT_TOKENS_EXACT;
    struct cell *home = NULL;
    for (size_t i = 0; needs_all && i < address->token_count; i++) {
        struct cell *cell = cell_of(oracle, HOOKS_ON_TOKEN, 0, address->tokens[i]);
        home = !home || cell->count < home->count ? cell : home;
    }
    return home ? home : cell_of(oracle, HOOKS_ON_ALL, 0, address->segment);
}

void weft_oracle_add(struct weft_oracle *oracle, struct weft_expectation *expectation,
                     const struct weft_subscription *asked)
{
    struct cell *named = asked->name ? cell_of(oracle, HOOKS_ON_NAME, 0, asked->name) : NULL;
    if (named && named->count > 0) {
        asked = &LIST_FIRST(&named->hooks)->expectation->definition;
    }
    copy(oracle, &weft_type_subscription, &expectation->definition, asked);
    expectation->dormant = asked->action & WEFT_NOTIFY_DORMANT;
    size_t count = asked->record_count;
    expectation->hooks = weft_sim_calloc(count + 1, sizeof *expectation->hooks);
    for (size_t i = 0; i < count; i++) {
        expectation->hooks[i] =
            (struct weft_oracle_hook){expectation, &expectation->definition.records[i]};
        hang(&expectation->hooks[i], home_of(oracle, &asked->records[i]));
    }
    if (named) {
        expectation->hooks[count].expectation = expectation;
        hang(&expectation->hooks[count], named);
    }
    oracle->expectations++;
}

void weft_oracle_remove(struct weft_oracle *oracle, struct weft_expectation *expectation)
{
    for (size_t i = 0; i <= expectation->definition.record_count; i++) {
        struct weft_oracle_hook *hook = &expectation->hooks[i];
        if (hook->cell) {
            hook->cell->count--;
            LIST_REMOVE(hook, link);
        }
    }
    oracle->expectations--;
    oracle->debts -= expectation->owed.end - expectation->owed.first;
    weft_item_release(&weft_type_subscription, &oracle->system, &expectation->definition);
    free(expectation->hooks);
    free(expectation->owed.items);
    *expectation = (struct weft_expectation){0};
}

static void count_entry(struct weft_oracle *oracle, int64_t container, const char *key, int step)
{
    struct cell *entries = cell_of(oracle, ENTRIES_OF_KEY, container, key);
    bool had = entries->count > 0;
    entries->count += step;
    cell_of(oracle, KEYS_OF_CONTAINER, container, "")->count += (entries->count > 0) - had;
}

/* Rules see the keys that a command adds and those that it deletes, so deletions are put off. */
void weft_oracle_note(struct weft_oracle *oracle, int64_t container,
                      const struct weft_registry_change *change)
{
    if (!change->before || (!change->after && oracle->expectations == 0)) {
        count_entry(oracle, container, change->key, change->after ? 1 : -1);
    }
    if (oracle->expectations == 0) {
        return;
    }
    struct weft_keyval entries[] = {
        {change->key, *(change->before ? change->before : change->after)},
        {change->key, *(change->after ? change->after : change->before)}};
    struct weft_value_record record = {change->before && change->after ? WEFT_MODE_CHANGED
                                       : change->after                 ? WEFT_MODE_ADDED
                                                                       : WEFT_MODE_DELETED,
                                       change->segment,
                                       change->tokens,
                                       change->token_count,
                                       entries,
                                       2};
    WEFT_RESERVE(oracle->changes, oracle->change_capacity, oracle->change_count + 1);
    struct noted_change *noted = &oracle->changes[oracle->change_count++];
    noted->container = container;
    copy(oracle, &weft_type_value_record, &noted->record, &record);
}

/* `absent` words are listed but not held, and `unlisted` ones held but not listed. */
static bool passes(unsigned rule, int64_t shared, int64_t absent, int64_t unlisted)
{
    bool answers[] = {[WEFT_TOKENS_AND] = !absent,
                      [WEFT_TOKENS_OR] = shared,
                      [WEFT_TOKENS_EXACT] = !absent && !unlisted,
                      [WEFT_TOKENS_XOR] = shared && !unlisted};
    return shared + absent == 0 || answers[rule & 7] != (bool)(rule & WEFT_TOKENS_NOT);
}

static bool tokens_pass(const struct weft_value_record *address,
                        const struct weft_value_record *place)
{
    int64_t shared = 0;
    for (size_t i = 0; i < address->token_count; i++) {
        for (size_t k = 0; k < place->token_count; k++) {
            shared += strcmp(address->tokens[i], place->tokens[k]) == 0;
        }
    }
    unsigned rule = address->mode & 0xf;
    return passes(rule & 7 ? rule : rule | WEFT_TOKENS_AND, shared,
                  (int64_t)address->token_count - shared, (int64_t)place->token_count - shared);
}

/* The server has sorted the address by the time that it reports the command. */
static bool keys_pass(struct weft_oracle *oracle, const struct weft_value_record *address,
                      int64_t container)
{
    int64_t shared = 0;
    int64_t absent = 0;
    for (size_t i = 0; i < address->keyval_count; i++) {
        const char *key = address->keyvals[i].key;
        if (i == 0 || strcmp(key, address->keyvals[i - 1].key) != 0) {
            *(cell_of(oracle, ENTRIES_OF_KEY, container, key)->count > 0 ? &shared : &absent) += 1;
        }
    }
    unsigned rule = address->mode >> 4 & 0xf;
    return passes(rule & 7 ? rule : rule | WEFT_TOKENS_OR, shared, absent,
                  cell_of(oracle, KEYS_OF_CONTAINER, container, "")->count - shared);
}

/* The notify actions that the change answers to, for one address. */
static unsigned actions_met(const struct weft_value_record *address,
                            const struct weft_value_record *change)
{
    bool selected = address->keyval_count == 0;
    unsigned actions = WEFT_NOTIFY_CHANGED;
    for (const struct weft_keyval *each = address->keyvals;
         each && each < address->keyvals + address->keyval_count; each++) {
        selected |= strcmp(each->key, change->keyvals[0].key) == 0;
        actions |= weft_item_compare(&weft_type_keyval, each, &change->keyvals[0])
                       ? 0
                       : WEFT_NOTIFY_CHANGED_FROM;
        actions |= weft_item_compare(&weft_type_keyval, each, &change->keyvals[1])
                       ? 0
                       : WEFT_NOTIFY_CHANGED_TO;
    }
    return !selected                           ? 0
           : change->mode == WEFT_MODE_ADDED   ? WEFT_NOTIFY_ADDED
           : change->mode == WEFT_MODE_DELETED ? WEFT_NOTIFY_DELETED
                                               : actions;
}

/* Leaves out where it happened, which a stripped address would not be told. */
static uint64_t hash_change(struct weft_oracle *oracle, unsigned mode,
                            const struct weft_keyval *entry)
{
    struct weft_value_record record = {
        .mode = mode & ~WEFT_MODE_STRIPPED, .keyvals = entry, .keyval_count = 1};
    return weft_oracle_hash(oracle, &record, 1);
}

static void owe(struct weft_oracle *oracle, const struct cell *cell,
                const struct noted_change *noted)
{
    const struct weft_value_record *change = &noted->record;
    const struct weft_oracle_hook *hook;
    LIST_FOREACH(hook, &cell->hooks, link) {
        struct weft_expectation *expectation = hook->expectation;
        if (!expectation->dormant && expectation->last_change != oracle->changes_settled &&
            strcmp(hook->address->segment, change->segment) == 0 &&
            expectation->definition.action & actions_met(hook->address, change) &&
            tokens_pass(hook->address, change) &&
            keys_pass(oracle, hook->address, noted->container)) {
            expectation->last_change = oracle->changes_settled;
            weft_hash_queue_push(&expectation->owed,
                                 hash_change(oracle, change->mode, &change->keyvals[1]));
            oracle->debts++;
        }
    }
}

void weft_oracle_settle(struct weft_oracle *oracle)
{
    for (size_t i = 0; i < oracle->change_count; i++) {
        const struct noted_change *noted = &oracle->changes[i];
        oracle->changes_settled++;
        owe(oracle, cell_of(oracle, HOOKS_ON_ALL, 0, noted->record.segment), noted);
        for (size_t k = 0; k < noted->record.token_count; k++) {
            owe(oracle, cell_of(oracle, HOOKS_ON_TOKEN, 0, noted->record.tokens[k]), noted);
        }
    }
    while (oracle->change_count > 0) {
        struct noted_change *noted = &oracle->changes[--oracle->change_count];
        if (noted->record.mode == WEFT_MODE_DELETED) {
            count_entry(oracle, noted->container, noted->record.keyvals[0].key, -1);
        }
        weft_item_release(&weft_type_value_record, &oracle->system, &noted->record);
    }
}

bool weft_oracle_pay(struct weft_oracle *oracle, struct weft_expectation *expectation,
                     const struct weft_value_record *record)
{
    oracle->debts -= expectation->owed.first < expectation->owed.end;
    return weft_hash_queue_pop(&expectation->owed,
                               hash_change(oracle, record->mode, record->keyvals));
}

size_t weft_oracle_debts(const struct weft_oracle *oracle)
{
    return oracle->debts;
}
