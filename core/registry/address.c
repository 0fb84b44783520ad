#include "core/registry/address.h"

#include <stdlib.h>
#include <string.h>

enum { RULE_MASK = 7, RULE_NOT = 8, KEY_RULE_SHIFT = 4, LAST_MODE_BIT = WEFT_MODE_STRIPPED };

static struct weft_rule rule_of(unsigned bits, enum weft_rule_kind fallback)
{
    return (struct weft_rule){bits & RULE_MASK ? bits & RULE_MASK : fallback, bits & RULE_NOT};
}

struct weft_rule weft_token_rule(const struct weft_value_record *address)
{
    return rule_of(address->mode, WEFT_RULE_AND);
}

struct weft_rule weft_key_rule(const struct weft_value_record *address)
{
    return rule_of(address->mode >> KEY_RULE_SHIFT, WEFT_RULE_OR);
}

bool weft_rule_holds(struct weft_rule rule, size_t listed, size_t found, size_t held)
{
    bool holds = false;
    switch (rule.kind) {
    case WEFT_RULE_AND:
        holds = found == listed;
        break;
    case WEFT_RULE_OR:
        holds = found > 0;
        break;
    case WEFT_RULE_EXACT:
        holds = found == listed && found == held;
        break;
    case WEFT_RULE_XOR:
        holds = found > 0 && found == held;
        break;
    }
    return listed == 0 || holds != rule.negated;
}

int weft_compare_words(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static int compare_keyvals(const void *a, const void *b)
{
    return weft_item_compare(&weft_type_keyval, a, b);
}

static bool well_formed(const struct weft_value_record *record)
{
    bool valid = record->segment && record->mode < 2 * LAST_MODE_BIT &&
                 weft_token_rule(record).kind <= WEFT_RULE_XOR &&
                 weft_key_rule(record).kind <= WEFT_RULE_XOR;
    for (size_t i = 0; i < record->token_count; i++) {
        valid &= record->tokens[i] != NULL;
    }
    for (size_t i = 0; i < record->keyval_count; i++) {
        valid &= record->keyvals[i].key != NULL;
    }
    return valid;
}

static size_t sort_tokens(struct weft_system *system, const char **tokens, size_t count)
{
    qsort(tokens, count, sizeof *tokens, weft_compare_words);
    size_t kept = 1;
    for (size_t i = 1; i < count; i++) {
        if (strcmp(tokens[i], tokens[kept - 1]) == 0) {
            weft_free(system, (void *)tokens[i]);
        } else {
            tokens[kept++] = tokens[i];
        }
    }
    return kept;
}

enum weft_status weft_address_prepare(struct weft_system *system,
                                      const struct weft_value_record *record, bool keep_order)
{
    if (!well_formed(record)) {
        return WEFT_ERR_ARGUMENT;
    }
    struct weft_value_record *owned = (struct weft_value_record *)record;
    if (record->token_count > 1) {
        owned->token_count =
            sort_tokens(system, (const char **)record->tokens, record->token_count);
    }
    if (record->keyval_count > 1 && !keep_order) {
        qsort((void *)record->keyvals, record->keyval_count, sizeof *record->keyvals,
              compare_keyvals);
    }
    return WEFT_OK;
}

size_t weft_address_next_key(const struct weft_value_record *address, size_t index)
{
    const char *key = address->keyvals[index].key;
    while (++index < address->keyval_count && strcmp(address->keyvals[index].key, key) == 0) {
    }
    return index;
}

size_t weft_address_find_key(const struct weft_value_record *address, const char *key)
{
    size_t low = 0;
    size_t high = address->keyval_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(address->keyvals[middle].key, key) < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    bool found = low < address->keyval_count && strcmp(address->keyvals[low].key, key) == 0;
    return found ? low : address->keyval_count;
}
