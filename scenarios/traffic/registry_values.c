#include "scenarios/traffic/registry_values.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/assert.h"
#include "core/wire/integer.h"
#include "scenarios/traffic/payload.h"

enum { LARGEST_BLOB = 1 << 20, RULES = 5, RECORDS_SHOWN = 8 };

void *weft_spelling_alloc(struct weft_spelling *spelling, size_t bytes)
{
    char *memory = spelling->scratch + spelling->used;
    spelling->used += (bytes + 7) & ~(size_t)7;
    WEFT_ASSERT(spelling->used <= spelling->capacity);
    return memset(memory, 0, bytes);
}

const char *weft_spell_text(struct weft_spelling *spelling, const char *text)
{
    static const char *const names[] = {"$rank", "$next", "$size", "$round"};
    const uint64_t values[] = {spelling->rank, spelling->next, spelling->size, spelling->round};
    if (!text || !strchr(text, '$')) {
        return text;
    }
    char *spelt = weft_spelling_alloc(spelling, 2 * strlen(text) + 1);
    for (char *at = spelt; *text;) {
        size_t i = 0;
        while (i < WEFT_COUNT_OF(names) && strncmp(text, names[i], strlen(names[i])) != 0) {
            i++;
        }
        if (i < WEFT_COUNT_OF(names)) {
            at += sprintf(at, "%" PRIu64, values[i]);
            text += strlen(names[i]);
        } else {
            *at++ = *text++;
        }
    }
    return spelt;
}

static bool read_number(const char *text, weft_wide *number)
{
    char *end;
    errno = 0;
    *number =
        text[0] == '-' ? (weft_wide)strtoll(text, &end, 10) : (weft_wide)strtoull(text, &end, 10);
    return errno == 0 && end != text && *end == '\0';
}

static bool is_number(struct weft_arena *arena, const char *text, weft_wide *number)
{
    size_t capacity = 2 * strlen(text) + 8;
    struct weft_spelling zeros = {.scratch = weft_arena_alloc(arena, capacity, 1),
                                  .capacity = capacity};
    return read_number(weft_spell_text(&zeros, text), number);
}

/* Takes "int8(5)" apart, if it has that form. */
static void read_cast(struct weft_arena *arena, struct weft_keyval_script *script)
{
    static const struct weft_type *const types[] = {
        &weft_type_int8,  &weft_type_int16,     &weft_type_int32,      &weft_type_int64,
        &weft_type_uint8, &weft_type_uint16,    &weft_type_uint32,     &weft_type_uint64,
        &weft_type_byte,  &weft_type_wire_size, &weft_type_wire_count, &weft_type_string,
        &weft_type_blob};
    const char *text = script->text;
    size_t length = strlen(text);
    for (size_t i = 0; i < WEFT_COUNT_OF(types); i++) {
        size_t name = strlen(types[i]->name);
        if (strncmp(text, types[i]->name, name) == 0 && text[name] == '(' &&
            text[length - 1] == ')') {
            script->type = types[i];
            script->text = weft_arena_copy(arena, text + name + 1, length - name - 2);
        }
    }
}

static bool read_value(struct weft_decoder *decoder, const struct weft_node *node,
                       struct weft_keyval_script *script)
{
    struct weft_arena *arena = weft_decoder_arena(decoder);
    if (node->kind != WEFT_NODE_SCALAR) {
        return node->kind == WEFT_NODE_EMPTY ||
               weft_reject(decoder, node, "for example 7, text, int8(7) or blob(4096)",
                           "this is no registry value");
    }
    script->text = node->text;
    read_cast(arena, script);
    weft_wide number;
    bool numeric = is_number(arena, script->text, &number);
    if (!script->type) {
        bool truth = strcmp(script->text, "true") == 0 || strcmp(script->text, "false") == 0;
        script->type = numeric ? &weft_type_int64 : truth ? &weft_type_boolean : &weft_type_string;
    }
    if (script->type == &weft_type_blob) {
        if (!read_number(script->text, &number) || number < 0 || number > LARGEST_BLOB) {
            return weft_reject(decoder, node, "for example blob(4096)",
                               "a blob needs a length of at most %d bytes", LARGEST_BLOB);
        }
        script->blob =
            (struct weft_span){weft_arena_alloc(arena, (size_t)number + 1, 1), (size_t)number};
        weft_payload_fill((void *)script->blob.data, script->blob.length, script->blob.length, 0);
        return true;
    }
    return script->type == &weft_type_string || script->type == &weft_type_boolean ||
           (numeric && weft_integer_fits(script->type, number)) ||
           weft_reject(decoder, node, NULL, "'%s' is not a value of type %s", script->text,
                       script->type->name);
}

static size_t values_in(const struct weft_node *node)
{
    return node->kind == WEFT_NODE_LIST ? node->count : 1;
}

static bool decode_values(struct weft_decoder *decoder, const struct weft_key *key,
                          const struct weft_node *map, void *field)
{
    struct weft_keyvals_script *values = field;
    if (map->kind != WEFT_NODE_MAP) {
        return weft_reject(decoder, map, "for example {port: 80, state: [up, busy]}",
                           "'%s' must be a map", key->name);
    }
    size_t total = 0;
    for (size_t i = 0; i < map->count; i++) {
        total += values_in(map->values[i]);
    }
    values->items = weft_arena_alloc(weft_decoder_arena(decoder), total + 1, sizeof *values->items);
    for (size_t i = 0; i < map->count; i++) {
        const struct weft_node *node = map->values[i];
        for (size_t k = 0; k < values_in(node); k++) {
            struct weft_keyval_script *script = &values->items[values->count++];
            script->key = map->keys[i]->text;
            if (!read_value(decoder, node->kind == WEFT_NODE_LIST ? node->values[k] : node,
                            script)) {
                return false;
            }
        }
    }
    return true;
}

const struct weft_value_type weft_type_registry_values = {"map of registry values",
                                                          "{\"type\": \"object\"}", decode_values};

static struct weft_value spell_value(struct weft_spelling *spelling,
                                     const struct weft_keyval_script *script)
{
    if (!script->type || script->type == &weft_type_blob) {
        return (struct weft_value){script->type, script->type ? &script->blob : NULL};
    }
    const char *text = weft_spell_text(spelling, script->text);
    void *datum = weft_spelling_alloc(spelling, script->type->item_bytes);
    weft_wide number;
    if (script->type == &weft_type_string) {
        *(const char **)datum = text;
    } else {
        weft_integer_store(script->type, datum,
                           read_number(text, &number) ? number : strcmp(text, "true") == 0);
    }
    return (struct weft_value){script->type, datum};
}

static unsigned rule_bits(unsigned rule)
{
    return rule % RULES | (rule >= RULES ? WEFT_TOKENS_NOT : 0);
}

struct weft_value_record weft_spell_record(struct weft_spelling *spelling,
                                           const struct weft_record_script *script)
{
    size_t count = script->keys.count + script->values.count;
    const char **tokens = weft_spelling_alloc(spelling, script->tokens.count * sizeof *tokens);
    struct weft_keyval *keyvals = weft_spelling_alloc(spelling, count * sizeof *keyvals);
    for (size_t i = 0; i < script->tokens.count; i++) {
        tokens[i] = weft_spell_text(spelling, script->tokens.items[i]);
    }
    for (size_t i = 0; i < script->values.count; i++) {
        keyvals[i].key = weft_spell_text(spelling, script->values.items[i].key);
        keyvals[i].value = spell_value(spelling, &script->values.items[i]);
    }
    for (size_t i = 0; i < script->keys.count; i++) {
        keyvals[script->values.count + i].key = weft_spell_text(spelling, script->keys.items[i]);
    }
    unsigned mode = rule_bits(script->token_rule) | rule_bits(script->key_rule) * WEFT_KEYS_AND |
                    (script->overwrite ? WEFT_MODE_OVERWRITE : 0) |
                    (script->stripped ? WEFT_MODE_STRIPPED : 0);
    return (struct weft_value_record){(uint16_t)mode, weft_spell_text(spelling, script->segment),
                                      tokens,         script->tokens.count,
                                      keyvals,        count};
}

static bool lists(const char *const *words, size_t count, const char *word)
{
    while (count > 0 && (!words[count - 1] || strcmp(words[count - 1], word) != 0)) {
        count--;
    }
    return count > 0;
}

static size_t occurrences(const struct weft_value_record *record, const struct weft_keyval *keyval)
{
    size_t count = 0;
    for (size_t i = 0; i < record->keyval_count; i++) {
        count += weft_item_compare(&weft_type_keyval, &record->keyvals[i], keyval) == 0;
    }
    return count;
}

static bool fits(const struct weft_value_record *found, const struct weft_value_record *wanted,
                 unsigned change)
{
    static const unsigned modes[] = {0, WEFT_MODE_ADDED, WEFT_MODE_DELETED, WEFT_MODE_CHANGED, 0};
    bool same = (change == 0 || (found->mode & ~WEFT_MODE_STRIPPED) == modes[change]) &&
                (wanted->token_count == 0 || wanted->token_count == found->token_count) &&
                wanted->keyval_count == found->keyval_count;
    for (size_t i = 0; same && i < wanted->token_count; i++) {
        same = lists(found->tokens, found->token_count, wanted->tokens[i]);
    }
    for (size_t i = 0; same && i < wanted->keyval_count; i++) {
        same = occurrences(found, &wanted->keyvals[i]) == occurrences(wanted, &wanted->keyvals[i]);
    }
    return same;
}

static void show(struct weft_text *text, const struct weft_value_record *records, size_t count)
{
    for (const struct weft_value_record *record = records;
         record < records + WEFT_MIN(count, (size_t)RECORDS_SHOWN); record++) {
        weft_text_printf(text, " %s[",
                         record->mode & WEFT_MODE_ADDED     ? "added "
                         : record->mode & WEFT_MODE_DELETED ? "deleted "
                         : record->mode & WEFT_MODE_CHANGED ? "changed "
                                                            : "");
        for (size_t i = 0; i < record->token_count; i++) {
            weft_text_printf(text, "%s%s", i > 0 ? " " : "",
                             record->tokens[i] ? record->tokens[i] : "null");
        }
        weft_text_printf(text, ":");
        for (size_t i = 0; i < record->keyval_count; i++) {
            weft_text_printf(text,
                             " %s=", record->keyvals[i].key ? record->keyvals[i].key : "null");
            weft_item_print(&weft_type_value, text, &record->keyvals[i].value);
        }
        weft_text_printf(text, "]");
    }
}

void weft_compare_records(struct weft_spelling *spelling, const struct weft_registry_step *step,
                          const struct weft_value_record *records, size_t count, bool ordered,
                          struct weft_text *complaint)
{
    bool listed = weft_node_get(step->node, "expect");
    if ((listed && count != step->expect.count) ||
        (step->records.given && (count < step->records.min || count > step->records.max))) {
        weft_text_printf(complaint, "the number of records is %zu:", count);
        show(complaint, records, count);
        return;
    }
    bool *taken = weft_spelling_alloc(spelling, step->expect.count);
    for (size_t i = 0; i < step->expect.count; i++) {
        struct weft_value_record wanted = weft_spell_record(spelling, &step->expect.items[i]);
        size_t at = ordered ? i : 0;
        size_t end = ordered ? i + 1 : count;
        while (at < end &&
               (taken[at] || !fits(&records[at], &wanted, step->expect.items[i].change))) {
            at++;
        }
        if (at == end) {
            weft_text_printf(complaint, "record %zu should be", i + 1);
            show(complaint, &wanted, 1);
            weft_text_printf(complaint, ", but these came:");
            show(complaint, records, count);
            return;
        }
        taken[at] = true;
    }
}

static void compare_words(struct weft_spelling *spelling, const char *const *wanted,
                          size_t wanted_count, const char *const *found, size_t found_count,
                          bool whole, struct weft_text *complaint)
{
    bool same = !whole || wanted_count == found_count;
    for (size_t i = 0; i < wanted_count; i++) {
        same &= lists(found, found_count, weft_spell_text(spelling, wanted[i]));
    }
    if (!same) {
        weft_text_printf(complaint, "the index lists");
        show(complaint, &(struct weft_value_record){.tokens = found, .token_count = found_count},
             1);
    }
}

void weft_compare_result(struct weft_spelling *spelling, const struct weft_registry_step *step,
                         const struct weft_registry_result *result, struct weft_text *complaint)
{
    weft_compare_records(spelling, step, result->records, result->record_count, false, complaint);
    if (step->code == WEFT_REGISTRY_INDEX) {
        compare_words(spelling, step->names.items, step->names.count, result->names,
                      result->name_count,
                      step->record.segment && weft_node_get(step->node, "names"), complaint);
        compare_words(spelling, step->keys.items, step->keys.count, result->keys, result->key_count,
                      weft_node_get(step->node, "keys"), complaint);
    }
    for (size_t i = 0; i < step->contains.count; i++) {
        const char *part = weft_spell_text(spelling, step->contains.items[i]);
        if (!result->text || !strstr(result->text, part)) {
            weft_text_printf(complaint, "the dump lacks '%s':\n%s", part,
                             result->text ? result->text : "");
            return;
        }
    }
}
