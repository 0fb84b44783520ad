/* A scenario's tree: read from its file, with --with and --set laid over it. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "scenarios/format/decoder.h"

static bool holds_aliased(const struct weft_node *node)
{
    bool found = node->aliased;
    for (size_t i = 0; !found && i < node->count; i++) {
        found = node->values[i]->aliased;
    }
    return found;
}

static bool is_top_level_key(struct weft_decoder *decoder, const char *name)
{
    for (size_t i = 0; i < decoder->target_count; i++) {
        for (const struct weft_key *key = decoder->targets[i].table->keys; key->name; key++) {
            if (strcmp(key->name, name) == 0) {
                return true;
            }
        }
    }
    return false;
}

/* Anchors need somewhere to live. Any other unknown key may be a slip, and will be refused. */
static bool only_holds_anchors(struct weft_decoder *decoder, const char *key,
                               const struct weft_node *value)
{
    static const char *const usual[] = {"anchors", "common", "defaults", "definitions",
                                        "templates"};
    if (*key == '.' || *key == '_' || strncmp(key, "x-", 2) == 0) {
        return true;
    }
    for (size_t i = 0; i < WEFT_COUNT_OF(usual); i++) {
        if (strcmp(key, usual[i]) == 0) {
            return holds_aliased(value);
        }
    }
    return value->aliased && !is_top_level_key(decoder, key);
}

/* Before the keys, since a later version may have keys that this one lacks. */
static bool check_version(struct weft_decoder *decoder, const struct weft_node *node)
{
    uint64_t version;
    return !node || weft_quantity_parse_whole(WEFT_DIMENSION_COUNT, node->text, &version) ||
           version <= WEFT_SCENARIO_VERSION ||
           weft_reject(decoder, node,
                       "use a newer weft; 'version' is that of the format, not of your scenario",
                       "this scenario has version %s, and this weft reads up to %d", node->text,
                       WEFT_SCENARIO_VERSION);
}

/* `source` is NULL if it was refused. */
static const struct weft_node *parse(struct weft_decoder *decoder, const struct weft_source *source)
{
    const struct weft_node *tree =
        source ? weft_tree_parse(decoder->arena, source, &decoder->error) : NULL;
    if (!tree || !check_version(decoder, weft_node_get(tree, "version"))) {
        return NULL;
    }
    if (tree->kind != WEFT_NODE_MAP && tree->kind != WEFT_NODE_EMPTY) {
        weft_reject(decoder, tree, "a scenario is YAML with keys such as 'nodes:' and 'traffic:'",
                    "this is not a scenario");
        return NULL;
    }
    struct weft_node *root =
        weft_node_collection(decoder->arena, tree->place, WEFT_NODE_MAP, tree->count);
    for (size_t i = 0; i < tree->count; i++) {
        if (!only_holds_anchors(decoder, tree->keys[i]->text, tree->values[i])) {
            weft_node_append(root, tree->keys[i], tree->values[i]);
        }
    }
    return weft_decode_check_keys(decoder, root, decoder->targets, decoder->target_count) ? root
                                                                                          : NULL;
}

const struct weft_node *weft_document_read(struct weft_decoder *decoder, const char *path)
{
    return parse(decoder, weft_source_load(decoder->arena, path, "the scenario", &decoder->error));
}

const struct weft_node *weft_document_parse(struct weft_decoder *decoder,
                                            const struct weft_source *raw)
{
    return parse(decoder, weft_source_decode(decoder->arena, raw, &decoder->error));
}

static void append_all(struct weft_node *list, const struct weft_node *node)
{
    if (node->kind == WEFT_NODE_MAP) {
        weft_node_append(list, NULL, node);
    }
    for (size_t i = 0; node->kind == WEFT_NODE_LIST && i < node->count; i++) {
        weft_node_append(list, NULL, node->values[i]);
    }
}

/* Maps merge key by key, `traffic` and `faults` grow, and anything else is replaced. */
static const struct weft_node *overlay(struct weft_arena *arena, const struct weft_node *below,
                                       const struct weft_node *above, bool top)
{
    if (!below || below->kind != WEFT_NODE_MAP || above->kind != WEFT_NODE_MAP) {
        return above;
    }
    for (size_t i = 0; i < above->count; i++) {
        const char *key = above->keys[i]->text;
        const struct weft_node *old = weft_node_get(below, key);
        const struct weft_node *value = above->values[i];
        if (top && old && value->kind != WEFT_NODE_SCALAR &&
            (strcmp(key, "traffic") == 0 || strcmp(key, "faults") == 0)) {
            struct weft_node *list = weft_node_collection(arena, old->place, WEFT_NODE_LIST,
                                                          old->count + value->count + 2);
            append_all(list, old);
            append_all(list, value);
            value = list;
        } else {
            value = overlay(arena, old, value, false);
        }
        below = weft_node_with(arena, below, above->keys[i], value);
    }
    return below;
}

static const struct weft_node *apply_file(struct weft_decoder *decoder,
                                          const struct weft_node *root, const char *path)
{
    const struct weft_node *above = weft_document_read(decoder, path);
    const struct weft_node *programs = weft_node_get(above, "programs");
    if (programs) {
        weft_reject(decoder, programs, "give this file as the scenario instead",
                    "a --with file cannot have 'programs'");
        return NULL;
    }
    return above ? overlay(decoder->arena, root, above, true) : NULL;
}

struct setting {
    struct weft_decoder *decoder;
    const struct weft_node *value;
    struct weft_place place;
};

static const struct weft_node *set_at(const struct setting *setting, const struct weft_node *node,
                                      const char *path, bool last);

static const struct weft_node *set_in_list(const struct setting *setting,
                                           const struct weft_node *list,
                                           const struct weft_node *name, const char *rest)
{
    char *end;
    unsigned long index = strtoul(name->text, &end, 10);
    if (*end || index >= list->count) {
        weft_reject(setting->decoder, name, "count a list's items from 0: traffic[0].fragment.size",
                    "the list has %zu items, and none is '%s'", list->count, name->text);
        return NULL;
    }
    struct weft_node *copy =
        weft_node_collection(setting->decoder->arena, list->place, WEFT_NODE_LIST, list->count);
    append_all(copy, list);
    copy->values[index] = set_at(setting, list->values[index], rest, false);
    return copy->values[index] ? copy : NULL;
}

/* With `last`, the rest of the path is one key: the names of counters and probes hold dots. */
static const struct weft_node *set_at(const struct setting *setting, const struct weft_node *node,
                                      const char *path, bool last)
{
    path += strspn(path, ".[]");
    if (!*path) {
        return setting->value;
    }
    struct weft_arena *arena = setting->decoder->arena;
    size_t length = last ? strlen(path) : strcspn(path, ".[]");
    const struct weft_node *name =
        weft_node_scalar(arena, setting->place, weft_arena_copy(arena, path, length));
    if (node && node->kind == WEFT_NODE_LIST) {
        return set_in_list(setting, node, name, path + length);
    }
    bool dotted = strcmp(name->text, "counters") == 0 || strcmp(name->text, "probes") == 0;
    const struct weft_node *value =
        set_at(setting, weft_node_get(node, name->text), path + length, dotted);
    return value ? weft_node_with(arena, node, name, value) : NULL;
}

/* Its paths are relative to the current folder. */
static struct weft_source *option_source(struct weft_arena *arena, const char *name,
                                         const char *text)
{
    char *folder = getcwd(NULL, 0);
    struct weft_source *source = weft_arena_alloc(arena, 1, sizeof *source);
    *source = (struct weft_source){name, folder ? weft_arena_adopt(arena, folder) : "/", text,
                                   strlen(text)};
    return source;
}

/* It replaces the whole network, which --set may then adjust. */
static const struct weft_node *apply_platform(struct weft_arena *arena,
                                              const struct weft_node *root, const char *path)
{
    struct weft_source *source = option_source(arena, "--platform", "");
    source->unseen = true;
    struct weft_place place = {source};
    const struct weft_node *network =
        weft_node_with(arena, NULL, weft_node_scalar(arena, place, "platform"),
                       weft_node_scalar(arena, place, weft_arena_format(arena, "%s", path)));
    return weft_node_with(arena, root, weft_node_scalar(arena, place, "network"), network);
}

static const struct weft_node *apply_setting(struct weft_decoder *decoder,
                                             const struct weft_node *root, const char *given)
{
    enum { LONGEST_KEY = 200 };
    struct weft_arena *arena = decoder->arena;
    const char *text = weft_arena_adopt(arena, weft_utf8_repair(given, strlen(given)));
    size_t length = strcspn(text, "=");
    const char *path = weft_arena_copy(arena, text, length);
    const char *value = text + length + (text[length] == '=');
    struct weft_source *source =
        option_source(arena, weft_arena_format(arena, "--set %s", path), value);
    struct setting setting = {decoder, .place = {source}};
    if (!text[length] || !path[strspn(path, ".[]")] || length > LONGEST_KEY) {
        decoder->error = weft_place_error(setting.place, "write --set device.link_layer=roce",
                                          "a setting is KEY=VALUE");
        return NULL;
    }
    setting.value = weft_tree_parse(arena, source, &decoder->error);
    return setting.value ? set_at(&setting, root, path, false) : NULL;
}

const struct weft_node *weft_overrides_apply(struct weft_decoder *decoder,
                                             const struct weft_node *root,
                                             const struct weft_overrides *overrides)
{
    for (size_t i = 0; root && i < overrides->files.count; i++) {
        root = apply_file(decoder, root, overrides->files.items[i]);
    }
    if (root && overrides->platform) {
        root = apply_platform(decoder->arena, root, overrides->platform);
    }
    for (size_t i = 0; root && i < overrides->settings.count; i++) {
        root = apply_setting(decoder, root, overrides->settings.items[i]);
    }
    return root;
}
