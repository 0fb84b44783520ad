/* Value records as addresses: checking them, and the rules of their modes. */
#ifndef WEFT_REGISTRY_ADDRESS_H
#define WEFT_REGISTRY_ADDRESS_H

#include "core/registry/types.h"

/* The low four bits of a mode hold the rule for tokens, and the next four that for keys. */
enum weft_rule_kind { WEFT_RULE_AND = 1, WEFT_RULE_OR, WEFT_RULE_EXACT, WEFT_RULE_XOR };

struct weft_rule {
    enum weft_rule_kind kind;
    bool negated;
};

struct weft_rule weft_token_rule(const struct weft_value_record *address);
struct weft_rule weft_key_rule(const struct weft_value_record *address);

/* Whether a set of `held` words passes, when `found` of the `listed` ones are in it. */
bool weft_rule_holds(struct weft_rule rule, size_t listed, size_t found, size_t held);

/* Whether a set passes only if it has every listed word. */
static inline bool weft_rule_needs_all(struct weft_rule rule)
{
    return !rule.negated && (rule.kind == WEFT_RULE_AND || rule.kind == WEFT_RULE_EXACT);
}

/*
 * Makes an unpacked record fit to be an address: sorts its tokens and drops repeats and, unless
 * their order matters, sorts its keyvals. WEFT_ERR_ARGUMENT for a null word or an unknown mode.
 */
WEFT_MUST_CHECK enum weft_status weft_address_prepare(struct weft_system *system,
                                                      const struct weft_value_record *record,
                                                      bool keep_order);

/* The index of the first keyval after `index` that has another key, or the count. */
size_t weft_address_next_key(const struct weft_value_record *address, size_t index);

/* The index of the first keyval with that key, or the count. */
size_t weft_address_find_key(const struct weft_value_record *address, const char *key);

/* For qsort, over an array of strings. */
int weft_compare_words(const void *a, const void *b);

#endif
