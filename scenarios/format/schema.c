/* The JSON Schema. It is for completion and early warnings: the parser checks far more. */
#include "scenarios/format/reference.h"

#include "scenarios/format/decoder.h"

struct writer {
    struct weft_arena *arena;
    json_t *families; /* By noun, since a family may hold lists of itself. */
};

static json_t *schema_of_key(struct writer *writer, const struct weft_key *key);

static void add_properties(struct writer *writer, json_t *properties,
                           const struct weft_table *table)
{
    for (const struct weft_key *key = table ? table->keys : NULL; key && key->name; key++) {
        json_object_set_new(properties, key->name, schema_of_key(writer, key));
    }
}

static json_t *schema_of_table(struct writer *writer, const struct weft_table *table,
                               const struct weft_table *common)
{
    json_t *properties = json_object();
    add_properties(writer, properties, table);
    add_properties(writer, properties, common);
    return json_pack("{so* so sb}", "type",
                     table->shorthand ? NULL : json_pack("[ss]", "object", "null"), "properties",
                     properties, "additionalProperties", false);
}

static json_t *schema_of_family(struct writer *writer, const struct weft_family *family)
{
    if (!json_object_get(writer->families, family->noun)) {
        json_t *kinds = json_object();
        json_object_set_new(
            writer->families, family->noun,
            json_pack("{ss si so}", "type", "object", "minProperties", 1, "properties", kinds));
        for (const struct weft_kind **kind = weft_family_kinds(writer->arena, family); *kind;
             kind++) {
            json_t *schema = schema_of_table(writer, (*kind)->table, family->common);
            json_object_set_new(schema, "description", json_string((*kind)->help));
            json_object_set_new(kinds, (*kind)->name, schema);
        }
    }
    return json_pack("{s[{so}]}", "allOf", "$ref", json_sprintf("#/definitions/%s", family->noun));
}

static json_t *schema_of_value(struct writer *writer, const struct weft_key *key)
{
    if (key->type == &weft_type_item) {
        return schema_of_family(writer, key->family);
    }
    if (key->type == &weft_type_table) {
        return schema_of_table(writer, key->table, NULL);
    }
    json_t *schema = weft_need(json_loads(key->type->schema, 0, NULL));
    /* Not `enum`, since words may be spelt in other cases and with other separators. */
    json_t *words = json_array();
    for (const char *const *word = key->words; word && *word; word++) {
        json_array_append_new(words, json_string(*word));
    }
    if (key->words) {
        json_object_set(schema, "examples", words);
    }
    json_decref(words);
    return schema;
}

static json_t *schema_of_key(struct writer *writer, const struct weft_key *key)
{
    json_t *schema = schema_of_value(writer, key);
    if (key->list) {
        schema = json_pack("{s{ss} s{sO} s{s[o{ss}]}}", "if", "type", "array", "then", "items",
                           schema, "else", "anyOf", schema, "type", "null");
    }
    json_object_set_new(schema, "description", json_string(key->help));
    if (key->fallback) {
        json_object_set_new(schema, "default", json_string(key->fallback));
    }
    return schema;
}

json_t *weft_reference_schema(void)
{
    struct weft_scenario scenario = {.arena = weft_arena_create()};
    struct writer writer = {scenario.arena, json_object()};
    struct weft_target *targets;
    size_t count = weft_scenario_targets(&scenario, &targets);
    json_t *properties = json_object();
    for (size_t i = 0; i < count; i++) {
        add_properties(&writer, properties, targets[i].table);
    }
    weft_arena_destroy(scenario.arena);
    return weft_need(json_pack("{ss ss ss so s{s{}} sb so}", "$schema",
                               "http://json-schema.org/draft-07/schema#", "title", "weft scenario",
                               "type", "object", "properties", properties, "patternProperties",
                               "^(x-|[._]|(anchors|common|defaults|definitions|templates)$)",
                               "additionalProperties", false, "definitions", writer.families));
}
