#include "scenarios/coverage/protocol.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "scenarios/format/keys.h"
#include "scenarios/report/files.h"

static const char *text_of(json_t *reach, const char *key)
{
    const char *text = json_string_value(json_object_get(reach, key));
    return text ? text : "";
}

static uint64_t seed_of(json_t *reach)
{
    return strtoull(text_of(reach, "seed"), NULL, 10);
}

static bool is_earlier(json_t *reach, json_t *known)
{
    if (!json_is_object(reach) || !json_is_object(known)) {
        return json_is_object(reach) || !known;
    }
    return seed_of(reach) != seed_of(known)
               ? seed_of(reach) < seed_of(known)
               : strcmp(text_of(reach, "scenario"), text_of(known, "scenario")) < 0;
}

void weft_protocol_note(json_t *protocol, const char *group, const char *name, json_t *reach)
{
    if (!json_object_get(protocol, group)) {
        json_object_set_new(protocol, group, json_object());
    }
    json_t *names = json_object_get(protocol, group);
    if (is_earlier(reach, json_object_get(names, name))) {
        json_object_set(names, name, reach);
    }
    json_decref(reach);
}

void weft_protocol_merge(json_t *protocol, json_t *other)
{
    const char *group, *name;
    json_t *names, *reach;
    json_object_foreach(other, group, names) {
        json_object_foreach(names, name, reach) {
            weft_protocol_note(protocol, group, name, json_incref(reach));
        }
    }
}

/* Seeds fall into ranges that double: 0, 1, 2 to 3, 4 to 7, ... */
struct growth {
    unsigned gained[65];
    uint64_t last_seed;
};

/* Returns how many were reached. */
static size_t write_group(FILE *file, json_t *names, struct growth *growth)
{
    WEFT_LIST_OF(const char *) sorted = {0};
    const char *name;
    json_t *reach;
    json_object_foreach(names, name, reach) {
        *WEFT_APPEND(sorted.items, sorted.count) = name;
    }
    if (sorted.count > 0) {
        qsort(sorted.items, sorted.count, sizeof *sorted.items, weft_compare_texts);
    }
    size_t reached = 0;
    for (size_t i = 0; i < sorted.count; i++) {
        reach = json_object_get(names, sorted.items[i]);
        if (!json_is_object(reach)) {
            fprintf(file, "  %-40s never\n", sorted.items[i]);
            continue;
        }
        uint64_t seed = seed_of(reach);
        fprintf(file, "  %-40s seed %" PRIu64 " of %s\n", sorted.items[i], seed,
                text_of(reach, "scenario"));
        growth->gained[seed == 0 ? 0 : 64 - __builtin_clzll(seed)]++;
        growth->last_seed = WEFT_MAX(growth->last_seed, seed);
        reached++;
    }
    free(sorted.items);
    return reached;
}

static void write_growth(FILE *file, const struct growth *growth)
{
    fputs("first reached, by seed\n", file);
    for (unsigned range = 0; range < WEFT_COUNT_OF(growth->gained); range++) {
        uint64_t first = range == 0 ? 0 : UINT64_C(1) << (range - 1);
        if (growth->gained[range] > 0) {
            fprintf(file, "  %" PRIu64 " to %" PRIu64 ": %u\n", first,
                    range == 0 ? 0 : 2 * first - 1, growth->gained[range]);
        }
    }
}

bool weft_protocol_write(json_t *protocol, const char *folder, FILE *out)
{
    char *path = weft_string_format("%s/protocol.txt", folder);
    struct weft_draft draft;
    bool written = weft_draft_open(&draft, path);
    if (written) {
        struct growth growth = {0};
        const char *group;
        json_t *names;
        fputs("protocol coverage:", out);
        json_object_foreach(protocol, group, names) {
            fprintf(draft.stream, "%s\n", group);
            fprintf(out, " %zu of %zu %s,", write_group(draft.stream, names, &growth),
                    json_object_size(names), group);
        }
        write_growth(draft.stream, &growth);
        fprintf(out, " none new after seed %" PRIu64 ": %s\n", growth.last_seed, path);
        written = weft_draft_commit(&draft);
    }
    free(path);
    return written;
}
