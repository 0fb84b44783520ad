/* Builds a tree from libyaml's events, which leave aliases, merge keys and limits to us. */
#include "scenarios/format/tree.h"

#include <stdlib.h>
#include <string.h>
#include <yaml.h>

#define uthash_fatal(message) weft_need(NULL)
#include <uthash.h>

/* Long texts count as several values, so that aliases cannot multiply them without bound. */
enum { BYTES_PER_VALUE = 256 };

struct anchor {
    struct weft_node *node;
    size_t values;
    unsigned height;
    UT_hash_handle handle;
};

struct parser {
    yaml_parser_t yaml;
    yaml_event_t event;
    struct weft_arena *arena;
    const struct weft_source *source;
    struct anchor *anchors;
    size_t values;
    unsigned depth;
    unsigned deepest;
    char *error;
};

struct entry {
    const struct weft_node *key;
    const struct weft_node *value;
    size_t order;
    bool merged;
};

struct entries {
    struct entry *items;
    size_t count;
};

static struct weft_node *parse_node(struct parser *parser);

static struct weft_place place_of(const struct parser *parser, yaml_mark_t start, yaml_mark_t end)
{
    size_t width = end.line == start.line ? end.column - start.column : 1;
    return (struct weft_place){parser->source, (uint32_t)start.line + 1, (uint32_t)start.column + 1,
                               (uint32_t)width};
}

static struct weft_place here(const struct parser *parser)
{
    return place_of(parser, parser->event.start_mark, parser->event.end_mark);
}

static const char *syntax_help(struct parser *parser, struct weft_place place)
{
    const yaml_parser_t *yaml = &parser->yaml;
    const char *line = weft_place_line(place);
    if (strncmp(line, "```", 3) == 0) {
        return "remove the Markdown fences around the YAML";
    }
    const char *odd_space = strstr(parser->source->text, "\u00a0");
    if (odd_space && odd_space < line + strcspn(line, "\r\n")) {
        size_t offset = (size_t)(odd_space - parser->source->text);
        return weft_arena_format(parser->arena,
                                 "line %u has a no-break space, where YAML needs an ordinary one",
                                 weft_place_of_byte(parser->source, offset).line);
    }
    if (strstr(yaml->problem, "mapping values are not allowed")) {
        return "check the indentation, and put quotes around text that holds ': '";
    }
    if (yaml->context && yaml->context_mark.line != yaml->problem_mark.line) {
        return weft_arena_format(parser->arena,
                                 "check the indentation, quotes and brackets from line %zu on",
                                 yaml->context_mark.line + 1);
    }
    return "check the quotes and brackets; text with YAML's punctuation in it needs quotes";
}

static void report_syntax(struct parser *parser)
{
    const yaml_parser_t *yaml = &parser->yaml;
    if (yaml->error == YAML_MEMORY_ERROR) {
        weft_need(NULL);
    }
    if (yaml->error == YAML_READER_ERROR) {
        parser->error = weft_place_error(weft_place_of_byte(parser->source, yaml->problem_offset),
                                         "remove this character", "%s", yaml->problem);
        return;
    }
    struct weft_place place = place_of(parser, yaml->problem_mark, yaml->problem_mark);
    const char *line = weft_place_line(place);
    if (line[strspn(line, " -")] == '\t') {
        parser->error = weft_place_error(place, "YAML needs spaces here; replace the tab",
                                         "a tab is used for indentation");
        return;
    }
    parser->error = weft_place_error(place, syntax_help(parser, place), "%s%s%s", yaml->problem,
                                     yaml->context ? " " : "", yaml->context ? yaml->context : "");
}

static bool advance(struct parser *parser)
{
    yaml_event_delete(&parser->event);
    if (!yaml_parser_parse(&parser->yaml, &parser->event)) {
        report_syntax(parser);
        return false;
    }
    return true;
}

static bool within_limits(struct parser *parser, size_t values, unsigned height)
{
    parser->values += values;
    parser->deepest = WEFT_MAX(parser->deepest, parser->depth + height);
    if (parser->deepest > WEFT_MAX_NESTING) {
        parser->error = weft_place_error(here(parser), "check for brackets that are never closed",
                                         "nesting passes the limit of %d levels", WEFT_MAX_NESTING);
    } else if (parser->values > WEFT_MAX_VALUES) {
        parser->error = weft_place_error(
            here(parser), "use 'count', or a recording, for many messages",
            "the file passes the limit of %d values, counting aliases in full", WEFT_MAX_VALUES);
    }
    return !parser->error;
}

static struct weft_node *parse_alias(struct parser *parser)
{
    const char *name = (const char *)parser->event.data.alias.anchor;
    struct anchor *anchor;
    HASH_FIND(handle, parser->anchors, name, strlen(name), anchor);
    if (!anchor) {
        parser->error =
            weft_place_error(here(parser), "define it earlier with '&', or put quotes around a '*'",
                             "no finished anchor is named '%s'", name);
        return NULL;
    }
    anchor->node->aliased = true;
    return within_limits(parser, anchor->values, anchor->height) ? anchor->node : NULL;
}

static struct weft_node *parse_scalar(struct parser *parser)
{
    const char *text = (const char *)parser->event.data.scalar.value;
    size_t length = parser->event.data.scalar.length;
    if (strlen(text) != length) {
        parser->error = weft_place_error(here(parser), "remove it", "text cannot hold a zero byte");
        return NULL;
    }
    if (!within_limits(parser, 1 + length / BYTES_PER_VALUE, 0)) {
        return NULL;
    }
    struct weft_node *node =
        weft_node_scalar(parser->arena, here(parser), weft_arena_copy(parser->arena, text, length));
    if (parser->event.data.scalar.plain_implicit && weft_spells_nothing(text)) {
        node->kind = WEFT_NODE_EMPTY;
    }
    return node;
}

static void add_entry(struct entries *entries, const struct weft_node *key,
                      const struct weft_node *value, bool merged)
{
    struct entry entry = {key, value, entries->count, merged};
    *WEFT_APPEND(entries->items, entries->count) = entry;
}

static bool add_merged(struct parser *parser, struct entries *entries, const struct weft_node *from)
{
    bool several = from->kind == WEFT_NODE_LIST;
    for (size_t i = 0; i < (several ? from->count : 1); i++) {
        const struct weft_node *map = several ? from->values[i] : from;
        if (map->kind != WEFT_NODE_MAP) {
            parser->error = weft_place_error(map->place, "write '<<: *anchor'",
                                             "'<<' can merge only maps, and this is not one");
            return false;
        }
        for (size_t j = 0; j < map->count; j++) {
            add_entry(entries, map->keys[j], map->values[j], true);
        }
    }
    return true;
}

static bool parse_pair(struct parser *parser, struct entries *entries)
{
    bool plain = parser->event.type == YAML_SCALAR_EVENT &&
                 parser->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    struct weft_node *key = parse_node(parser);
    if (!key) {
        return false;
    }
    if (key->kind == WEFT_NODE_LIST || key->kind == WEFT_NODE_MAP) {
        parser->error = weft_place_error(key->place, "put quotes around text that starts with '{'",
                                         "a key must be a word, not a list or a map");
        return false;
    }
    key->kind = WEFT_NODE_SCALAR;
    struct weft_node *value = advance(parser) ? parse_node(parser) : NULL;
    if (!value) {
        return false;
    }
    if (value->kind == WEFT_NODE_EMPTY && !*value->text) {
        value->place = key->place;
    }
    if (plain && strcmp(key->text, "<<") == 0) {
        return add_merged(parser, entries, value);
    }
    add_entry(entries, key, value, false);
    return true;
}

static int by_order(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    return WEFT_ORDER(a->order, b->order);
}

/* The entry that wins comes first: a map's own, and then the earliest merged. */
static int by_key(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    int order = strcmp(a->key->text, b->key->text);
    return order ? order : a->merged != b->merged ? a->merged - b->merged : by_order(a, b);
}

static bool drop_repeats(struct parser *parser, struct entries *entries)
{
    if (entries->count < 2) {
        return true;
    }
    qsort(entries->items, entries->count, sizeof *entries->items, by_key);
    size_t kept = 1;
    for (size_t i = 1; i < entries->count; i++) {
        const struct entry *entry = &entries->items[i];
        const struct weft_node *first = entries->items[kept - 1].key;
        if (strcmp(first->text, entry->key->text) != 0) {
            entries->items[kept++] = *entry;
        } else if (!entry->merged) {
            const char *help = weft_arena_format(
                parser->arena, "it is first given on line %u; keep one", first->place.line);
            parser->error =
                weft_place_error(entry->key->place, help, "key '%s' is repeated", first->text);
            return false;
        }
    }
    entries->count = kept;
    qsort(entries->items, kept, sizeof *entries->items, by_order);
    return true;
}

static bool parse_entries(struct parser *parser, enum weft_node_kind kind, struct entries *entries)
{
    while (advance(parser)) {
        if (parser->event.type == YAML_SEQUENCE_END_EVENT) {
            return true;
        }
        if (parser->event.type == YAML_MAPPING_END_EVENT) {
            return drop_repeats(parser, entries);
        }
        if (kind == WEFT_NODE_LIST) {
            add_entry(entries, NULL, parse_node(parser), false);
        } else {
            parse_pair(parser, entries);
        }
        if (parser->error) {
            break;
        }
    }
    return false;
}

static struct weft_node *parse_collection(struct parser *parser, enum weft_node_kind kind)
{
    struct weft_place place = here(parser);
    struct entries entries = {0};
    struct weft_node *node = NULL;
    parser->depth++;
    if (within_limits(parser, 1, 0) && parse_entries(parser, kind, &entries)) {
        node = weft_node_collection(parser->arena, place, kind, entries.count);
        for (size_t i = 0; i < entries.count; i++) {
            weft_node_append(node, entries.items[i].key, entries.items[i].value);
        }
    }
    parser->depth--;
    free(entries.items);
    return node;
}

static void define_anchor(struct parser *parser, const char *name, struct anchor value)
{
    struct anchor *anchor = weft_arena_alloc(parser->arena, 1, sizeof *anchor);
    struct anchor *replaced;
    *anchor = value;
    HASH_FIND(handle, parser->anchors, name, strlen(name), replaced);
    if (replaced) {
        HASH_DELETE(handle, parser->anchors, replaced);
    }
    HASH_ADD_KEYPTR(handle, parser->anchors, name, strlen(name), anchor);
}

static struct weft_node *parse_node(struct parser *parser)
{
    const yaml_event_t *event = &parser->event;
    if (event->type == YAML_ALIAS_EVENT) {
        return parse_alias(parser);
    }
    /* The three kinds of event that start a node all begin with these two members. */
    const char *name = (const char *)event->data.scalar.anchor;
    const char *tag = (const char *)event->data.scalar.tag;
    if (tag && strncmp(tag, "tag:yaml.org,", strlen("tag:yaml.org,")) != 0) {
        parser->error =
            weft_place_error(here(parser), "put quotes around text that starts with '!'",
                             "the tag '%s' is not supported", tag);
        return NULL;
    }
    name = name ? weft_arena_copy(parser->arena, name, strlen(name)) : NULL;
    size_t values_before = parser->values;
    unsigned deepest_before = parser->deepest;
    parser->deepest = parser->depth;

    enum weft_node_kind kind =
        event->type == YAML_MAPPING_START_EVENT ? WEFT_NODE_MAP : WEFT_NODE_LIST;
    struct weft_node *node =
        event->type == YAML_SCALAR_EVENT ? parse_scalar(parser) : parse_collection(parser, kind);
    if (node && name) {
        define_anchor(
            parser, name,
            (struct anchor){node, parser->values - values_before, parser->deepest - parser->depth});
    }
    parser->deepest = WEFT_MAX(parser->deepest, deepest_before);
    return node;
}

/* Empty documents, as a trailing `---` makes, do not count. */
static const struct weft_node *parse_stream(struct parser *parser)
{
    struct weft_node *root =
        weft_node_scalar(parser->arena, (struct weft_place){parser->source}, "");
    root->kind = WEFT_NODE_EMPTY;
    while (advance(parser) && parser->event.type != YAML_STREAM_END_EVENT) {
        if (parser->event.type != YAML_DOCUMENT_START_EVENT) {
            continue;
        }
        struct weft_node *document = advance(parser) ? parse_node(parser) : NULL;
        if (!document) {
            return NULL;
        }
        if (document->kind == WEFT_NODE_EMPTY) {
            continue;
        }
        if (root->kind != WEFT_NODE_EMPTY) {
            parser->error = weft_place_error(document->place, "give each scenario its own file",
                                             "a second document starts here");
            return NULL;
        }
        root = document;
    }
    return parser->error ? NULL : root;
}

const struct weft_node *weft_tree_parse(struct weft_arena *arena, const struct weft_source *source,
                                        char **error)
{
    struct parser parser = {.arena = arena, .source = source};
    weft_need(yaml_parser_initialize(&parser.yaml) ? &parser : NULL);
    yaml_parser_set_input_string(&parser.yaml, (const unsigned char *)source->text, source->length);
    const struct weft_node *root = parse_stream(&parser);
    yaml_event_delete(&parser.event);
    yaml_parser_delete(&parser.yaml);
    HASH_CLEAR(handle, parser.anchors);
    *error = parser.error;
    return root;
}
