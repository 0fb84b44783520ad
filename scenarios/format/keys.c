/* Decodes maps, lists and items by their tables. */
#include "scenarios/format/keys.h"

#include <stdlib.h>
#include <string.h>

#include "scenarios/format/decoder.h"
#include "scenarios/format/scenario.h"

struct weft_arena *weft_decoder_arena(struct weft_decoder *decoder)
{
    return decoder->arena;
}

const struct weft_scenario *weft_decoder_scenario(const struct weft_decoder *decoder)
{
    return decoder->scenario;
}

bool weft_reject(struct weft_decoder *decoder, const struct weft_node *node, const char *help,
                 const char *format, ...)
{
    if (!decoder->error) {
        va_list arguments;
        va_start(arguments, format);
        char *message = weft_string_vformat(format, arguments);
        va_end(arguments);
        node = node ? node : decoder->scenario->root;
        decoder->error = weft_place_error(node->place, help, "%s", message);
        free(message);
    }
    return false;
}

const struct weft_node *weft_node_at(const struct weft_node *map, const char *key)
{
    const struct weft_node *value = weft_node_get(map, key);
    return value ? value : map;
}

/* "traffic[0].fragment" */
static const char *path_to(struct weft_arena *arena, const struct weft_step *step)
{
    if (!step) {
        return "the scenario";
    }
    if (!step->parent) {
        return step->key;
    }
    const char *before = path_to(arena, step->parent);
    return step->key ? weft_arena_format(arena, "%s.%s", before, step->key)
                     : weft_arena_format(arena, "%s[%zu]", before, step->index);
}

static const char *current_path(struct weft_decoder *decoder)
{
    return path_to(decoder->arena, decoder->step);
}

/* Some slips leave a key that is no misspelling at all. */
static const char *explain_key(struct weft_arena *arena, const char *key, const char *const *names)
{
    if (*key >= '0' && *key <= '9') {
        return "a comma ends a value here: write 1000 or 1_000, 0.5, and lists in [brackets]";
    }
    if (strstr(key, "\u00a0")) {
        return "this has a no-break space, where YAML needs an ordinary one";
    }
    if (strchr(key, ':') || strchr(key, '=')) {
        return "write 'key: value', with a space after the colon";
    }
    return weft_suggest(arena, key, names);
}

static bool listed(const char *const *names, const char *name)
{
    while (*names && strcmp(*names, name) != 0) {
        names++;
    }
    return *names != NULL;
}

bool weft_decode_check_keys(struct weft_decoder *decoder, const struct weft_node *map,
                            const struct weft_target *targets, size_t count)
{
    WEFT_LIST_OF(const char *) names = {0};
    for (size_t i = 0; i < count; i++) {
        for (const struct weft_key *key = targets[i].table->keys; key->name; key++) {
            *WEFT_APPEND(names.items, names.count) = key->name;
        }
    }
    *WEFT_APPEND(names.items, names.count) = NULL;
    bool good = true;
    for (size_t i = 0; good && i < map->count; i++) {
        const char *name = map->keys[i]->text;
        good = listed(names.items, name) ||
               weft_reject(decoder, map->keys[i], explain_key(decoder->arena, name, names.items),
                           "unknown key '%s' in %s", name, current_path(decoder));
    }
    free(names.items);
    return good;
}

static bool decode_value(struct weft_decoder *decoder, const struct weft_key *key,
                         const struct weft_node *node, void *field)
{
    if (weft_arena_bytes(decoder->arena) > WEFT_MAX_DECODED_BYTES) {
        return weft_reject(decoder, node, "split it into smaller scenarios",
                           "the scenario passes the limit of 512 MiB of memory once read");
    }
    return key->type->decode(decoder, key, node, field);
}

static bool decode_list(struct weft_decoder *decoder, const struct weft_key *key,
                        const struct weft_node *node, void *field)
{
    bool single = node->kind == WEFT_NODE_SCALAR || node->kind == WEFT_NODE_MAP;
    WEFT_LIST_OF(char) list = {.count = single ? 1 : node->count};
    list.items = weft_arena_alloc(decoder->arena, list.count, key->size);
    struct weft_step step = {decoder->step};
    decoder->step = &step;
    while (step.index < list.count &&
           decode_value(decoder, key, single ? node : node->values[step.index],
                        list.items + step.index * key->size)) {
        step.index++;
    }
    decoder->step = step.parent;
    memcpy(field, &list, sizeof list);
    return step.index == list.count;
}

bool weft_decode_key(struct weft_decoder *decoder, const struct weft_key *key,
                     const struct weft_node *node, void *base)
{
    struct weft_step step = {decoder->step, key->name};
    decoder->step = &step;
    bool good =
        (key->list ? decode_list : decode_value)(decoder, key, node, (char *)base + key->offset);
    decoder->step = step.parent;
    return good;
}

/* Defaults are blamed on the map that left them out. */
static void relocate(const struct weft_node *node, struct weft_place place)
{
    ((struct weft_node *)node)->place = place;
    for (size_t i = 0; i < node->count; i++) {
        relocate(node->values[i], place);
    }
}

static const struct weft_node *fallback_node(struct weft_decoder *decoder,
                                             const struct weft_key *key, struct weft_place place)
{
    if (*key->fallback != '[' && *key->fallback != '{') {
        return weft_node_scalar(decoder->arena, place, key->fallback);
    }
    struct weft_source *source = weft_arena_alloc(decoder->arena, 1, sizeof *source);
    *source = (struct weft_source){key->name, "/", key->fallback, strlen(key->fallback)};
    const struct weft_node *node = weft_tree_parse(decoder->arena, source, &decoder->error);
    if (node) {
        relocate(node, place);
    }
    return node;
}

/* A table that is left out still has its defaults, but no required keys and no check. */
static bool decode_absent(struct weft_decoder *decoder, const struct weft_key *key,
                          const struct weft_node *map, void *base)
{
    if (key->fallback) {
        const struct weft_node *node = fallback_node(decoder, key, map->place);
        return node && weft_decode_key(decoder, key, node, base);
    }
    if (key->type != &weft_type_table || key->list) {
        return true;
    }
    void *value = (char *)base + key->offset;
    if (key->table->preset) {
        key->table->preset(value);
    }
    for (const struct weft_key *inner = key->table->keys; inner->name; inner++) {
        if (!decode_absent(decoder, inner, map, value)) {
            return false;
        }
    }
    return true;
}

bool weft_decode_target(struct weft_decoder *decoder, const struct weft_node *map,
                        struct weft_target target)
{
    if (target.table->preset) {
        target.table->preset(target.value);
    }
    for (const struct weft_key *key = target.table->keys; key->name; key++) {
        const struct weft_node *node = weft_node_get(map, key->name);
        if (!node && key->required) {
            return weft_reject(
                decoder, map,
                weft_arena_format(decoder->arena, "add '%s': %s", key->name, key->help),
                "%s needs '%s'", current_path(decoder), key->name);
        }
        if (node ? !weft_decode_key(decoder, key, node, target.value)
                 : !decode_absent(decoder, key, map, target.value)) {
            return false;
        }
    }
    return !target.table->check || target.table->check(decoder, target.value, map);
}

/* The map that `node` is or stands for, or NULL once rejected. */
static const struct weft_node *as_map(struct weft_decoder *decoder, const struct weft_table *table,
                                      const struct weft_node *node)
{
    if (node->kind == WEFT_NODE_MAP) {
        return node;
    }
    if (node->kind == WEFT_NODE_EMPTY) {
        return weft_node_collection(decoder->arena, node->place, WEFT_NODE_MAP, 0);
    }
    if (table->shorthand) {
        return weft_node_with(decoder->arena, NULL,
                              weft_node_scalar(decoder->arena, node->place, table->shorthand),
                              node);
    }
    weft_reject(decoder, node,
                node->kind == WEFT_NODE_LIST
                    ? "write 'key: value' lines, without dashes"
                    : "write 'key: value' lines under it, with a space after each colon",
                "%s needs keys and values", current_path(decoder));
    return NULL;
}

static bool decode_table(struct weft_decoder *decoder, const struct weft_key *key,
                         const struct weft_node *node, void *field)
{
    struct weft_target target = {key->table, field};
    const struct weft_node *map = as_map(decoder, key->table, node);
    return map && weft_decode_check_keys(decoder, map, &target, 1) &&
           weft_decode_target(decoder, map, target);
}

const struct weft_value_type weft_type_table = {"map", "{}", decode_table};

static int by_name(const void *a, const void *b)
{
    return strcmp((*(const struct weft_kind *const *)a)->name,
                  (*(const struct weft_kind *const *)b)->name);
}

const struct weft_kind **weft_family_kinds(struct weft_arena *arena,
                                           const struct weft_family *family)
{
    size_t count = 0;
    const struct weft_kind **kinds = weft_arena_alloc(
        arena, (size_t)(__stop_weft_kinds - __start_weft_kinds) + 1, sizeof *kinds);
    WEFT_REGISTERED_FOREACH(weft_kinds, const struct weft_kind, kind) {
        if (kind->family == family) {
            kinds[count++] = kind;
        }
    }
    qsort(kinds, count, sizeof *kinds, by_name);
    return kinds;
}

static const struct weft_kind *find_kind(const struct weft_family *family, const char *name)
{
    WEFT_REGISTERED_FOREACH(weft_kinds, const struct weft_kind, kind) {
        if (kind->family == family && strcmp(kind->name, name) == 0) {
            return kind;
        }
    }
    return NULL;
}

static bool reject_kind(struct weft_decoder *decoder, const struct weft_family *family,
                        const struct weft_node *node)
{
    const struct weft_kind **kinds = weft_family_kinds(decoder->arena, family);
    const char **names = weft_arena_alloc(
        decoder->arena, (size_t)(__stop_weft_kinds - __start_weft_kinds) + 1, sizeof *names);
    for (size_t i = 0; kinds[i]; i++) {
        names[i] = kinds[i]->name;
    }
    if (node->kind != WEFT_NODE_MAP || node->count == 0) {
        return weft_reject(decoder, node, weft_suggest(decoder->arena, "", names),
                           "%s must name its kind, as in '- KIND: {...}'", current_path(decoder));
    }
    const struct weft_node *name = node->keys[0];
    for (size_t i = 0; i < node->count; i++) {
        if (node->values[i]->kind == WEFT_NODE_MAP) {
            name = node->keys[i];
            break;
        }
    }
    return weft_reject(decoder, name, explain_key(decoder->arena, name->text, names),
                       "unknown kind of %s '%s' in %s", family->noun, name->text,
                       current_path(decoder));
}

static bool choose_kind(struct weft_decoder *decoder, const struct weft_family *family,
                        const struct weft_node *node, struct weft_item *item)
{
    for (size_t i = 0; node->kind == WEFT_NODE_MAP && i < node->count; i++) {
        const struct weft_kind *kind = find_kind(family, node->keys[i]->text);
        if (kind && item->kind) {
            return weft_reject(decoder, node->keys[i], "start each item with a dash of its own",
                               "%s is both '%s' and '%s'", current_path(decoder), item->kind->name,
                               kind->name);
        }
        item->kind = kind ? kind : item->kind;
    }
    return item->kind || reject_kind(decoder, family, node);
}

/* Keys written beside the kind count as if they were under it. */
static const struct weft_node *gather_keys(struct weft_decoder *decoder,
                                           const struct weft_node *node,
                                           const struct weft_kind *kind)
{
    const struct weft_node *inner = as_map(decoder, kind->table, weft_node_get(node, kind->name));
    if (!inner || node->count == 1) {
        return inner;
    }
    struct weft_node *map = weft_node_collection(decoder->arena, inner->place, WEFT_NODE_MAP,
                                                 inner->count + node->count);
    for (size_t i = 0; i < inner->count; i++) {
        weft_node_append(map, inner->keys[i], inner->values[i]);
    }
    for (size_t i = 0; i < node->count; i++) {
        if (strcmp(node->keys[i]->text, kind->name) != 0) {
            weft_node_append(map, node->keys[i], node->values[i]);
        }
    }
    return map;
}

/* Its keys are known by now, and so few. */
static bool check_repeats(struct weft_decoder *decoder, const struct weft_node *map)
{
    for (size_t i = 0; i < map->count; i++) {
        if (weft_node_get(map, map->keys[i]->text) != map->values[i]) {
            return weft_reject(decoder, map->keys[i], "keep one", "key '%s' is repeated in %s",
                               map->keys[i]->text, current_path(decoder));
        }
    }
    return true;
}

static bool decode_item(struct weft_decoder *decoder, const struct weft_key *key,
                        const struct weft_node *node, void *field)
{
    struct weft_item *item = field;
    if (!choose_kind(decoder, key->family, node, item)) {
        return false;
    }
    const struct weft_table *common = key->family->common;
    item->value = weft_arena_alloc(decoder->arena, 1, item->kind->table->size);
    item->common = common ? weft_arena_alloc(decoder->arena, 1, common->size) : NULL;
    struct weft_target targets[] = {{item->kind->table, item->value}, {common, item->common}};

    struct weft_step step = {decoder->step, item->kind->name};
    decoder->step = &step;
    item->node = gather_keys(decoder, node, item->kind);
    bool good = item->node &&
                weft_decode_check_keys(decoder, item->node, targets, common ? 2 : 1) &&
                check_repeats(decoder, item->node) &&
                (!common || weft_decode_target(decoder, item->node, targets[1])) &&
                weft_decode_target(decoder, item->node, targets[0]);
    decoder->step = step.parent;
    return good;
}

const struct weft_value_type weft_type_item = {"item", "{}", decode_item};
