/* Works out, from the changes that a registry reports, what each subscription ought to be told. */
#ifndef WEFT_CHECK_REGISTRY_WATCH_H
#define WEFT_CHECK_REGISTRY_WATCH_H

#include "core/registry/events.h"

/* Hashes, in the order expected. Zero is an empty queue. */
struct weft_hash_queue {
    uint64_t *items;
    size_t first;
    size_t end;
    size_t capacity;
};

void weft_hash_queue_push(struct weft_hash_queue *queue, uint64_t hash);
/* Removes the first, and says whether it was that one. */
bool weft_hash_queue_pop(struct weft_hash_queue *queue, uint64_t hash);

/* The caller owns it, starts it at zero, and clears `dormant` when its trigger fires. */
struct weft_expectation {
    bool dormant;
    struct weft_subscription definition;
    struct weft_hash_queue owed;
    uint64_t last_change;
    struct weft_oracle_hook *hooks;
};

struct weft_oracle;

struct weft_oracle *weft_oracle_create(void);
/* Every expectation must have been removed. */
void weft_oracle_destroy(struct weft_oracle *oracle);

/* One that shares a living one's name takes its definition, whatever `asked` says. */
void weft_oracle_add(struct weft_oracle *oracle, struct weft_expectation *expectation,
                     const struct weft_subscription *asked);
/* It is owed nothing more. */
void weft_oracle_remove(struct weft_oracle *oracle, struct weft_expectation *expectation);

void weft_oracle_note(struct weft_oracle *oracle, int64_t container,
                      const struct weft_registry_change *change);
/* A command has made all its changes: works out who is owed them. */
void weft_oracle_settle(struct weft_oracle *oracle);

/* Whether this record of a change is the next that it is owed. */
bool weft_oracle_pay(struct weft_oracle *oracle, struct weft_expectation *expectation,
                     const struct weft_value_record *record);
size_t weft_oracle_debts(const struct weft_oracle *oracle);

uint64_t weft_oracle_hash(struct weft_oracle *oracle, const struct weft_value_record *records,
                          size_t count);

#endif
