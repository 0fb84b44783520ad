/* The types of single values: numbers, words, text and files. */
#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "core/base/assert.h"
#include "scenarios/format/decoder.h"
#include "scenarios/format/scenario.h"

#define NUMBER_OR_TEXT "{\"type\": [\"number\", \"string\"]}"
#define ANY_SCALAR "{\"type\": [\"string\", \"number\", \"boolean\", \"null\"]}"

bool weft_decode_scalar(struct weft_decoder *decoder, const struct weft_key *key,
                        const struct weft_node *node, const char *help)
{
    switch (node->kind) {
    case WEFT_NODE_SCALAR:
        break;
    case WEFT_NODE_EMPTY:
        return weft_reject(decoder, node, help, "'%s' has no value", key->name);
    case WEFT_NODE_LIST:
    case WEFT_NODE_MAP:
        return weft_reject(decoder, node, help, "'%s' needs a single value here, not a %s",
                           key->name, node->kind == WEFT_NODE_LIST ? "list" : "map");
    }
    return true;
}

static void store(void *field, size_t size, uint64_t value)
{
    static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the low bytes come first");
    WEFT_ASSERT(size <= sizeof value);
    memcpy(field, &value, size);
}

uint64_t weft_field_load(const void *field, size_t size)
{
    uint64_t value = 0;
    WEFT_ASSERT(size <= sizeof value);
    memcpy(&value, field, size);
    return value;
}

static uint64_t largest(const struct weft_key *key)
{
    return key->size >= sizeof(uint64_t) ? UINT64_MAX : (UINT64_C(1) << 8 * key->size) - 1;
}

bool weft_decode_quantity(struct weft_decoder *decoder, const struct weft_key *key,
                          const struct weft_node *node, enum weft_dimension dimension,
                          uint64_t *value)
{
    /* Times are added together, so they stay far from overflow. */
    static const uint64_t year_ns = UINT64_C(365) * 24 * 3600 * 1000000000;
    if (!weft_decode_scalar(decoder, key, node, weft_quantity_help(dimension))) {
        return false;
    }
    const char *problem = weft_quantity_parse_whole(dimension, node->text, value);
    if (problem) {
        return weft_reject(decoder, node, weft_quantity_help(dimension), "%s: '%s' %s", key->name,
                           node->text, problem);
    }
    uint64_t min = (uint64_t)WEFT_MAX(key->min, 0);
    uint64_t max = dimension == WEFT_DIMENSION_DURATION ? year_ns : UINT64_MAX;
    max = key->max ? key->max : WEFT_MIN(max, largest(key));
    if (*value >= min && *value <= max) {
        return true;
    }
    bool low = *value < min;
    const char *help = weft_arena_format(decoder->arena, "use %s or %s",
                                         weft_quantity_spell(dimension, low ? min : max).text,
                                         low ? "more" : "less");
    return weft_reject(decoder, node, help, "%s: '%s' is %s the limit", key->name, node->text,
                       low ? "below" : "above");
}

static bool decode_field(struct weft_decoder *decoder, const struct weft_key *key,
                         const struct weft_node *node, enum weft_dimension dimension, void *field)
{
    uint64_t value;
    if (!weft_decode_quantity(decoder, key, node, dimension, &value)) {
        return false;
    }
    store(field, key->size, value);
    return true;
}

#define QUANTITY_TYPE(noun, dimension)                                                             \
    static bool decode_##noun(struct weft_decoder *decoder, const struct weft_key *key,            \
                              const struct weft_node *node, void *field)                           \
    {                                                                                              \
        return decode_field(decoder, key, node, dimension, field);                                 \
    }                                                                                              \
    static char *spell_##noun(uint64_t value)                                                      \
    {                                                                                              \
        return weft_string_copy(weft_quantity_spell(dimension, value).text);                       \
    }                                                                                              \
    const struct weft_value_type weft_type_##noun = {#noun, NUMBER_OR_TEXT, decode_##noun,         \
                                                     spell_##noun}

QUANTITY_TYPE(count, WEFT_DIMENSION_COUNT);
QUANTITY_TYPE(size, WEFT_DIMENSION_SIZE);
QUANTITY_TYPE(duration, WEFT_DIMENSION_DURATION);
QUANTITY_TYPE(bandwidth, WEFT_DIMENSION_BANDWIDTH);

static bool decode_integer(struct weft_decoder *decoder, const struct weft_key *key,
                           const struct weft_node *node, void *field)
{
    int64_t max = (int64_t)(key->max ? WEFT_MIN(key->max, INT64_MAX) : largest(key) / 2);
    /* Without any limits it takes all that the field holds. */
    int64_t min = key->min || key->max ? key->min : -max - 1;
    const char *help = weft_arena_format(
        decoder->arena, "write a whole number from %" PRId64 " to %" PRId64, min, max);
    if (!weft_decode_scalar(decoder, key, node, help)) {
        return false;
    }
    struct weft_quantity number;
    const char *problem = weft_quantity_parse(WEFT_DIMENSION_COUNT, node->text, &number);
    int64_t value = (int64_t)(number.negative ? -number.magnitude : number.magnitude);
    if (!problem && number.rounded) {
        problem = "is not a whole number";
    }
    if (!problem && ((value < 0) != number.negative || value < min || value > max)) {
        problem = "is out of range";
    }
    if (problem) {
        return weft_reject(decoder, node, help, "%s: '%s' %s", key->name, node->text, problem);
    }
    store(field, key->size, (uint64_t)value);
    return true;
}

static char *spell_integer(uint64_t value)
{
    return weft_string_format("%" PRId64, (int64_t)value);
}

const struct weft_value_type weft_type_integer = {"integer", NUMBER_OR_TEXT, decode_integer,
                                                  spell_integer};

static bool decode_fraction(struct weft_decoder *decoder, const struct weft_key *key,
                            const struct weft_node *node, void *field)
{
    const char *help = weft_quantity_help(WEFT_DIMENSION_FRACTION);
    if (!weft_decode_scalar(decoder, key, node, help)) {
        return false;
    }
    uint64_t parts = 0;
    const char *problem = weft_quantity_parse_whole(WEFT_DIMENSION_FRACTION, node->text, &parts);
    if (problem || parts > WEFT_FRACTION_ONE) {
        return weft_reject(decoder, node, help, "%s: '%s' %s", key->name, node->text,
                           problem ? problem : "is more than 1");
    }
    *(double *)field = (double)parts / (double)WEFT_FRACTION_ONE;
    return true;
}

const struct weft_value_type weft_type_fraction = {"fraction", NUMBER_OR_TEXT, decode_fraction};

/* Case, and the choice among '-', '_', a space and nothing, make no difference. */
static bool same_word(const char *a, const char *b)
{
    for (;; a++, b++) {
        a += strspn(a, "-_ ");
        b += strspn(b, "-_ ");
        if (!*a || tolower((unsigned char)*a) != tolower((unsigned char)*b)) {
            return !*a && !*b;
        }
    }
}

/* The index of the word, or -1 once rejected. */
static int choose_word(struct weft_decoder *decoder, const struct weft_key *key,
                       const struct weft_node *node, const char *const *words)
{
    for (int i = 0; node->count == 0 && words[i]; i++) {
        if (same_word(node->text, words[i])) {
            return i;
        }
    }
    const char *help = weft_suggest(decoder->arena, node->text, words);
    if (weft_decode_scalar(decoder, key, node, help)) {
        weft_reject(decoder, node, help, "%s cannot be '%s'", key->name, node->text);
    }
    return -1;
}

static bool decode_word(struct weft_decoder *decoder, const struct weft_key *key,
                        const struct weft_node *node, void *field)
{
    int index = choose_word(decoder, key, node, key->words);
    store(field, key->size, (uint64_t)WEFT_MAX(index, 0));
    return index >= 0;
}

const struct weft_value_type weft_type_word = {"word", ANY_SCALAR, decode_word};

static bool decode_bool(struct weft_decoder *decoder, const struct weft_key *key,
                        const struct weft_node *node, void *field)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", NULL};
    int index = choose_word(decoder, key, node, words);
    store(field, key->size, index % 2 == 1);
    return index >= 0;
}

static char *spell_bool(uint64_t value)
{
    return weft_string_copy(value ? "true" : "false");
}

const struct weft_value_type weft_type_bool = {"boolean", "{\"type\": [\"boolean\", \"string\"]}",
                                               decode_bool, spell_bool};

static bool decode_text(struct weft_decoder *decoder, const struct weft_key *key,
                        const struct weft_node *node, void *field)
{
    *(const char **)field = node->text;
    return node->kind == WEFT_NODE_EMPTY ||
           weft_decode_scalar(decoder, key, node, "put quotes around text that holds ': ', [ or {");
}

const struct weft_value_type weft_type_text = {"text", ANY_SCALAR, decode_text};

static void rewrite(struct weft_decoder *decoder, const struct weft_node *node,
                    const struct weft_node *replacement)
{
    struct weft_rewrite *entry = weft_arena_alloc(decoder->arena, 1, sizeof *entry);
    *entry = (struct weft_rewrite){decoder->rewrites, node, replacement};
    decoder->rewrites = entry;
}

static const char *absolute_path(struct weft_decoder *decoder, const struct weft_node *node)
{
    return *node->text == '/'
               ? node->text
               : weft_arena_format(decoder->arena, "%s/%s", node->place.source->folder, node->text);
}

static bool decode_path(struct weft_decoder *decoder, const struct weft_key *key,
                        const struct weft_node *node, void *field)
{
    if (!weft_decode_scalar(decoder, key, node, "write a path, relative to this file")) {
        return false;
    }
    const char *path = absolute_path(decoder, node);
    if (strcmp(node->place.source->folder, decoder->scenario->folder) != 0) {
        const char *text = weft_arena_adopt(decoder->arena, weft_utf8_repair(path, strlen(path)));
        rewrite(decoder, node, weft_node_scalar(decoder->arena, node->place, text));
    }
    *(const char **)field = path;
    return true;
}

const struct weft_value_type weft_type_path = {"path", "{\"type\": \"string\"}", decode_path};

static bool decode_raw(struct weft_decoder *, const struct weft_key *, const struct weft_node *node,
                       void *field)
{
    *(const struct weft_node **)field = node;
    return true;
}

const struct weft_value_type weft_type_raw = {"any", "{}", decode_raw};

static bool decode_pairs(struct weft_decoder *decoder, const struct weft_key *key,
                         const struct weft_node *node, void *field)
{
    if (node->kind != WEFT_NODE_MAP && node->kind != WEFT_NODE_EMPTY) {
        return weft_reject(decoder, node, "write {NAME: value, ...}", "'%s' needs names and values",
                           key->name);
    }
    struct weft_pairs *pairs = field;
    pairs->count = node->count;
    pairs->names = weft_arena_alloc(decoder->arena, node->count, sizeof *pairs->names);
    pairs->values = weft_arena_alloc(decoder->arena, node->count, sizeof *pairs->values);
    for (size_t i = 0; i < node->count; i++) {
        pairs->names[i] = node->keys[i]->text;
        if (!decode_text(decoder, key, node->values[i], &pairs->values[i])) {
            return false;
        }
    }
    return true;
}

const struct weft_value_type weft_type_pairs = {
    "map of text", "{\"type\": \"object\", \"additionalProperties\": " ANY_SCALAR "}",
    decode_pairs};

static bool read_named_file(struct weft_decoder *decoder, const struct weft_node *node,
                            struct weft_source *file)
{
    const char *path = absolute_path(decoder, node);
    const char *problem = weft_source_read(decoder->arena, path, file);
    return !problem || weft_reject(decoder, node, "paths are relative to the file that gives them",
                                   "cannot read %s: %s", path, problem);
}

bool weft_decode_file(struct weft_decoder *decoder, const struct weft_node *node,
                      struct weft_source *file)
{
    struct weft_arena *arena = decoder->arena;
    const struct weft_node *content = weft_node_get(node, "content");
    struct weft_source raw = {0};
    if (content && content->kind == WEFT_NODE_SCALAR && node->count == 1) {
        raw = (struct weft_source){weft_arena_format(arena, "%s:%u: content",
                                                     content->place.source->name,
                                                     content->place.line),
                                   decoder->scenario->folder, content->text, strlen(content->text)};
    } else if (node->kind != WEFT_NODE_SCALAR) {
        return weft_reject(decoder, node, "write a path, or the file itself as {content: TEXT}",
                           "this does not name a file");
    } else if (!read_named_file(decoder, node, &raw)) {
        return false;
    }
    const struct weft_source *source = weft_source_decode(arena, &raw, &decoder->error);
    if (!source) {
        return false;
    }
    *file = *source;
    rewrite(decoder, node,
            weft_node_with(arena, NULL, weft_node_scalar(arena, node->place, "content"),
                           weft_node_scalar(arena, node->place, source->text)));
    return true;
}
