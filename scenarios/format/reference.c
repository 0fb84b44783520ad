#include "scenarios/format/reference.h"

#include <stdlib.h>
#include <string.h>

#include "scenarios/format/counter.h"
#include "scenarios/format/decoder.h"

struct described {
    const void *subject; /* A table or a family. */
    const char *title;
};

struct writer {
    FILE *out;
    struct weft_arena *arena;
    WEFT_LIST_OF(struct described) described;
};

static const char introduction[] =
    "# Scenario reference\n\n"
    "Every key of a scenario file. [Scenarios](scenarios.md) explains the types of value. `weft "
    "keys`\n"
    "prints this page from the parser's own tables, and `make reference` updates it. A key that\n"
    "takes a list also takes a single value.\n";

static const char table_head[] = "\n| Key | Type | Default | Meaning |\n|---|---|---|---|\n";

static void print_type(FILE *out, const struct weft_key *key)
{
    fputs(key->list ? "list: " : "", out);
    if (key->words) {
        for (const char *const *word = key->words; *word; word++) {
            fprintf(out, "%s`%s`", word == key->words ? "" : ", ", *word);
        }
        return;
    }
    fputs(key->type->name, out);
    if (key->type->spell && (key->min || key->max)) {
        char *min = key->type->spell((uint64_t)key->min);
        char *max = key->type->spell(key->max);
        fprintf(out, ", %s %s %s", min, key->max ? "to" : "or", key->max ? max : "more");
        free(min);
        free(max);
    }
}

/* A preset that no user could write only marks the key as not given. */
static bool is_writable(const struct weft_key *key, uint64_t value)
{
    if (key->type == &weft_type_integer) {
        return (int64_t)value >= key->min && (!key->max || (int64_t)value <= (int64_t)key->max);
    }
    return value >= (uint64_t)key->min && (!key->max || value <= key->max);
}

/* `preset` is the struct with its preset values, or NULL. */
static void print_default(FILE *out, const struct weft_key *key, const char *preset)
{
    if (key->required) {
        fputs("required", out);
    } else if (key->fallback) {
        fprintf(out, "`%s`", key->fallback);
    } else if (key->list || !preset) {
        fputs(key->type == &weft_type_bool ? "`false`" : "none", out);
    } else if (key->type == &weft_type_word) {
        fprintf(out, "`%s`", key->words[weft_field_load(preset + key->offset, key->size)]);
    } else if (key->type->spell && key->size <= sizeof(uint64_t) &&
               is_writable(key, weft_field_load(preset + key->offset, key->size))) {
        char *text = key->type->spell(weft_field_load(preset + key->offset, key->size));
        fprintf(out, "`%s`", text);
        free(text);
    } else {
        fputs("none", out);
    }
}

static const char *title_of(const struct writer *writer, const void *subject)
{
    for (size_t i = 0; i < writer->described.count; i++) {
        if (writer->described.items[i].subject == subject) {
            return writer->described.items[i].title;
        }
    }
    return NULL;
}

static const void *subject_of(const struct weft_key *key)
{
    return key->family ? (const void *)key->family : key->table;
}

static void print_rows(struct writer *writer, const struct weft_table *table)
{
    char *preset = table->preset ? weft_arena_alloc(writer->arena, 1, table->size) : NULL;
    if (preset) {
        table->preset(preset);
    }
    for (const struct weft_key *key = table->keys; key->name; key++) {
        fprintf(writer->out, "| `%s` | ", key->name);
        print_type(writer->out, key);
        fputs(" | ", writer->out);
        print_default(writer->out, key, preset);
        fprintf(writer->out, " | %s", key->help);
        const char *earlier = title_of(writer, subject_of(key));
        if (earlier) {
            fprintf(writer->out, " See `%s`.", earlier);
        }
        fputs(" |\n", writer->out);
    }
}

static void print_inner(struct writer *writer, const char *path, const struct weft_table *table);

static void print_section(struct writer *writer, const char *title, const char *help,
                          const struct weft_table *table)
{
    fprintf(writer->out, "\n%s `%s`\n\n%s", strchr(title, '.') ? "###" : "##", title, help);
    if (table && table->shorthand) {
        fprintf(writer->out, " A value that is not a map stands for `%s`.", table->shorthand);
    }
    fputc('\n', writer->out);
    if (table && table->keys->name) {
        fputs(table_head, writer->out);
        print_rows(writer, table);
        print_inner(writer, title, table);
    }
}

static void print_family(struct writer *writer, const char *title, const struct weft_key *key)
{
    const struct weft_family *family = key->family;
    print_section(writer, title,
                  weft_arena_format(writer->arena, "%s Each item is `- KIND: {...}`.%s", key->help,
                                    family->common ? " Every kind takes these keys too." : ""),
                  family->common);
    for (const struct weft_kind **kind = weft_family_kinds(writer->arena, family); *kind; kind++) {
        print_section(writer, weft_arena_format(writer->arena, "%s.%s", title, (*kind)->name),
                      (*kind)->help, (*kind)->table);
    }
}

/* Each table is described once, under the first key that uses it. */
static void print_inner(struct writer *writer, const char *path, const struct weft_table *table)
{
    for (const struct weft_key *key = table->keys; key->name; key++) {
        if (!subject_of(key) || title_of(writer, subject_of(key))) {
            continue;
        }
        const char *title =
            path ? weft_arena_format(writer->arena, "%s.%s", path, key->name) : key->name;
        *WEFT_APPEND(writer->described.items, writer->described.count) =
            (struct described){subject_of(key), title};
        if (key->family) {
            print_family(writer, title, key);
        } else {
            print_section(writer, title, key->help, key->table);
        }
    }
}

static void print_counters(struct writer *writer)
{
    fputs("\n## Counters\n\n| Counter | Back ends | Counts |\n|---|---|---|\n", writer->out);
    for (const char **name = weft_counter_names(writer->arena); *name; name++) {
        const struct weft_counter_type *counter = weft_counter_type_find(*name);
        fprintf(writer->out, "| `%s` | %s | %s |\n", *name, counter->simulated ? "sim" : "both",
                counter->help);
    }
}

void weft_reference_print(FILE *out)
{
    struct weft_scenario scenario = {.arena = weft_arena_create()};
    struct writer writer = {out, scenario.arena};
    struct weft_target *targets;
    size_t count = weft_scenario_targets(&scenario, &targets);
    fputs(introduction, out);
    fputs(table_head, out);
    for (size_t i = 0; i < count; i++) {
        print_rows(&writer, targets[i].table);
    }
    for (size_t i = 0; i < count; i++) {
        print_inner(&writer, NULL, targets[i].table);
    }
    print_counters(&writer);
    free(writer.described.items);
    weft_arena_destroy(scenario.arena);
}
