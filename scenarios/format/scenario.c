#include "scenarios/format/scenario.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/assert.h"
#include "scenarios/format/decoder.h"
#include "scenarios/format/profile.h"
#include "scenarios/format/traffic.h"
#include "sim/fabric/fabric.h"

WEFT_REGISTERED_DECLARE(weft_sections, const struct weft_section);

/* A section as a table of one key. */
struct weft_section_value {
    const struct weft_section *section;
    struct weft_key keys[2];
    struct weft_table table;
    void *value;
};

static bool decode_platform(struct weft_decoder *decoder, const struct weft_key *,
                            const struct weft_node *node, void *field)
{
    return weft_decode_file(decoder, node, field);
}

static const struct weft_value_type platform_type = {"file", "{\"type\": [\"string\", \"object\"]}",
                                                     decode_platform};

static bool check_network(struct weft_decoder *decoder, void *value, const struct weft_node *map)
{
    static const char *const replaced[] = {"topology", "bandwidth", "latency"};
    struct weft_network *network = value;
    weft_profile_set_links(network, map);
    for (size_t i = 0; network->platform.text && i < WEFT_COUNT_OF(replaced); i++) {
        const struct weft_node *node = weft_node_get(map, replaced[i]);
        if (node) {
            return weft_reject(decoder, node, "remove it, or change the platform's XML",
                               "'%s' has no effect beside 'platform'", replaced[i]);
        }
    }
    return true;
}

static const char *const topologies[] = {
    [WEFT_TOPOLOGY_STAR] = "star",
    [WEFT_TOPOLOGY_FAT_TREE] = "fat-tree",
    [WEFT_TOPOLOGY_TORUS] = "torus",
    [WEFT_TOPOLOGY_DRAGONFLY] = "dragonfly",
    NULL,
};
static const char *const models[] = {
    [WEFT_FABRIC_HYBRID] = "hybrid", [WEFT_FABRIC_FLOWS] = "flows", NULL};

static const struct weft_key network_keys[] = {
    {"topology", &weft_type_word, WEFT_FIELD(struct weft_network, topology), .fallback = "star",
     .words = topologies, .help = "How the hosts are joined."},
    {"platform", &platform_type, WEFT_FIELD(struct weft_network, platform),
     .help = "A SimGrid XML file to use instead, whose first hosts by name become n0, n1, ..."},
    {"bandwidth", &weft_type_bandwidth, WEFT_FIELD(struct weft_network, bandwidth_bits_per_s),
     .fallback = "100Gbps", .min = 1000, .max = 1000000000000000,
     .help = "The speed of each link, in each direction."},
    {"latency", &weft_type_duration, WEFT_FIELD(struct weft_network, latency_ns),
     .fallback = "500ns", .max = 1000000000, .help = "The delay of each link."},
    {"profile", &weft_type_profile, WEFT_FIELD(struct weft_network, profile),
     .table = &weft_profile_table,
     .help = "A calibrated adapter: `cx4-ib-edr100`, `cx4-roce25`, or what `weft fit` prints."},
    {"model", &weft_type_word, WEFT_FIELD(struct weft_network, model), .fallback = "hybrid",
     .words = models,
     .help = "`hybrid` moves short transfers hop by hop; `flows` makes every one a SimGrid flow."},
    {0},
};
static const struct weft_table network_table = {network_keys, sizeof(struct weft_network),
                                                .check = check_network};

static bool check_shape(struct weft_decoder *decoder, void *value, const struct weft_node *map)
{
    struct weft_scenario *scenario = value;
    uint64_t ranks = (uint64_t)scenario->nodes * scenario->ranks_per_node;
    if (ranks > WEFT_MAX_RANKS) {
        return weft_reject(decoder, weft_node_at(map, "ranks_per_node"), "use fewer of either",
                           "nodes times ranks_per_node passes the limit of %d ranks",
                           WEFT_MAX_RANKS);
    }
    scenario->ranks = (uint32_t)ranks;
    return true;
}

static const struct weft_key shape_keys[] = {
    {"version", &weft_type_count, WEFT_FIELD(struct weft_scenario, version), .fallback = "1",
     .min = 1, .max = WEFT_SCENARIO_VERSION, .help = "The version of the scenario format."},
    {"name", &weft_type_text, WEFT_FIELD(struct weft_scenario, name),
     .help = "What results call it; otherwise the file's name, less its extension."},
    {"description", &weft_type_text, WEFT_FIELD(struct weft_scenario, description),
     .help = "What it shows, for the reader."},
    {"seed", &weft_type_count, WEFT_FIELD(struct weft_scenario, seed), .fallback = "0",
     .help = "The seed that `weft run` uses; 0 is the calm schedule."},
    {"seeds", &weft_type_count, WEFT_FIELD(struct weft_scenario, seeds), .max = 100000,
     .help = "Makes `weft run` try seeds 0 to this, stopping at the first failure."},
    {"nodes", &weft_type_count, WEFT_FIELD(struct weft_scenario, nodes), .fallback = "2", .min = 1,
     .max = WEFT_MAX_NODES, .help = "How many hosts there are, named n0, n1, ..."},
    {"ranks_per_node", &weft_type_count, WEFT_FIELD(struct weft_scenario, ranks_per_node),
     .fallback = "1", .min = 1, .max = WEFT_MAX_RANKS,
     .help = "How many ranks each host has; rank 0 is the first on n0."},
    {"network", &weft_type_table, WEFT_FIELD(struct weft_scenario, network),
     .table = &network_table, .help = "The links between the hosts."},
    {0},
};
static const struct weft_table shape_table = {shape_keys, sizeof(struct weft_scenario),
                                              .check = check_shape};

static bool check_traffic(struct weft_decoder *decoder, void *, const struct weft_node *)
{
    return weft_traffic_resolve(decoder);
}

static const struct weft_key traffic_keys[] = {
    {"traffic", &weft_type_item, WEFT_LIST_FIELD(struct weft_scenario, traffic),
     .family = &weft_traffic_family,
     .help =
         "What the runtime's ranks do. Items run at once, unless `start` or `after` orders them."},
    {0},
};
static const struct weft_table traffic_table = {traffic_keys, sizeof(struct weft_scenario),
                                                .check = check_traffic};

static int stage_of(const struct weft_section *section)
{
    return section->setting ? 0 : section->workload ? 1 : 2;
}

static int by_stage(const void *left, const void *right)
{
    const struct weft_section *a = ((const struct weft_section_value *)left)->section;
    const struct weft_section *b = ((const struct weft_section_value *)right)->section;
    return stage_of(a) != stage_of(b) ? stage_of(a) - stage_of(b)
                                      : strcmp(a->key.name, b->key.name);
}

static void make_sections(struct weft_scenario *scenario)
{
    size_t count = (size_t)(__stop_weft_sections - __start_weft_sections);
    struct weft_section_value *sections =
        weft_arena_alloc(scenario->arena, count, sizeof *sections);
    for (size_t i = 0; i < count; i++) {
        sections[i].section = __start_weft_sections[i];
    }
    qsort(sections, count, sizeof *sections, by_stage);
    for (struct weft_section_value *entry = sections; entry < sections + count; entry++) {
        entry->keys[0] = entry->section->key;
        entry->table = (struct weft_table){entry->keys, entry->section->size};
        entry->value = weft_arena_alloc(scenario->arena, 1, entry->section->size);
    }
    scenario->sections = sections;
    scenario->section_count = count;
}

size_t weft_scenario_targets(struct weft_scenario *scenario, struct weft_target **targets)
{
    make_sections(scenario);
    struct weft_section_value *entry = scenario->sections;
    struct weft_section_value *end = entry + scenario->section_count;
    struct weft_target *next =
        weft_arena_alloc(scenario->arena, scenario->section_count + 3, sizeof *next);
    *targets = next;
    *next++ = (struct weft_target){&shape_table, scenario};
    for (; entry < end && entry->section->setting; entry++) {
        *next++ = (struct weft_target){&entry->table, entry->value};
    }
    *next++ = (struct weft_target){&traffic_table, scenario};
    for (; entry < end; entry++) {
        *next++ = (struct weft_target){&entry->table, entry->value};
    }
    *next++ = (struct weft_target){&weft_expectation_table, scenario};
    return (size_t)(next - *targets);
}

const void *weft_scenario_section(const struct weft_scenario *scenario,
                                  const struct weft_section *section)
{
    const struct weft_section_value *entry = scenario->sections;
    while (entry->section != section) {
        entry++;
        WEFT_ASSERT(entry < scenario->sections + scenario->section_count);
    }
    return entry->value;
}

static bool check_section(struct weft_decoder *decoder, struct weft_target target)
{
    if (target.value == decoder->scenario) {
        return true;
    }
    const struct weft_section *section =
        WEFT_CONTAINER_OF(target.table, struct weft_section_value, table)->section;
    return !section->check ||
           section->check(decoder, target.value,
                          weft_node_get(decoder->scenario->root, section->key.name));
}

static bool check_workload(struct weft_decoder *decoder)
{
    const struct weft_scenario *scenario = decoder->scenario;
    bool found = scenario->traffic.count > 0;
    for (size_t i = 0; i < scenario->section_count; i++) {
        const struct weft_section *section = scenario->sections[i].section;
        const struct weft_node *node = weft_node_get(scenario->root, section->key.name);
        found |= section->workload && node && node->count > 0;
    }
    return found || weft_reject(decoder, scenario->root, "add 'traffic' or 'programs'",
                                "the scenario has nothing to run");
}

static const char *name_from_file(struct weft_arena *arena, const char *path)
{
    const char *name = basename(path);
    const char *dot = strrchr(name, '.');
    size_t length = dot && dot != name ? (size_t)(dot - name) : strlen(name);
    return weft_arena_adopt(arena, weft_utf8_repair(name, length));
}

/* Makes the tree say all that was taken from elsewhere. */
static void settle_tree(struct weft_decoder *decoder, struct weft_scenario *scenario)
{
    struct weft_arena *arena = scenario->arena;
    for (struct weft_rewrite *entry = decoder->rewrites; entry; entry = entry->next) {
        *(struct weft_node *)entry->node = *entry->replacement;
    }
    if (!scenario->name || !*scenario->name) {
        struct weft_place place = scenario->root->place;
        scenario->name = name_from_file(arena, scenario->file);
        scenario->root =
            weft_node_with(arena, scenario->root, weft_node_scalar(arena, place, "name"),
                           weft_node_scalar(arena, place, scenario->name));
    }
}

static bool decode_scenario(struct weft_decoder *decoder, struct weft_scenario *scenario)
{
    if (!weft_decode_check_keys(decoder, scenario->root, decoder->targets, decoder->target_count)) {
        return false;
    }
    for (size_t i = 0; i < decoder->target_count; i++) {
        if (!weft_decode_target(decoder, scenario->root, decoder->targets[i]) ||
            !check_section(decoder, decoder->targets[i])) {
            return false;
        }
    }
    return check_workload(decoder);
}

static struct weft_scenario *load(const char *path, const struct weft_source *source,
                                  const struct weft_overrides *overrides, char **error)
{
    struct weft_arena *arena = weft_arena_create();
    struct weft_scenario *scenario = weft_arena_alloc(arena, 1, sizeof *scenario);
    scenario->arena = arena;
    struct weft_decoder decoder = {.arena = arena, .scenario = scenario};
    decoder.target_count = weft_scenario_targets(scenario, &decoder.targets);

    const struct weft_node *root =
        path ? weft_document_read(&decoder, path) : weft_document_parse(&decoder, source);
    if (root) {
        scenario->file = root->place.source->name;
        scenario->folder = root->place.source->folder;
        scenario->root = overrides ? weft_overrides_apply(&decoder, root, overrides) : root;
    }
    bool good = scenario->root && decode_scenario(&decoder, scenario);
    WEFT_ASSERT(good == !decoder.error);
    *error = decoder.error;
    if (!good) {
        weft_arena_destroy(arena);
        return NULL;
    }
    settle_tree(&decoder, scenario);
    return scenario;
}

struct weft_scenario *weft_scenario_load(const char *path, const struct weft_overrides *overrides,
                                         char **error)
{
    return load(path, NULL, overrides, error);
}

struct weft_scenario *weft_scenario_load_text(const struct weft_source *source,
                                              const struct weft_overrides *overrides, char **error)
{
    return load(NULL, source, overrides, error);
}

char *weft_scenario_text(const struct weft_scenario *scenario)
{
    return weft_tree_emit(scenario->root);
}

bool weft_scenario_uses(const struct weft_scenario *scenario, const char *list, const char *kind)
{
    const struct weft_node *items = weft_node_get(scenario->root, list);
    bool found = weft_node_get(items, kind) != NULL;
    for (size_t i = 0; items && items->kind == WEFT_NODE_LIST && i < items->count; i++) {
        found |= weft_node_get(items->values[i], kind) != NULL;
    }
    return found;
}

void weft_scenario_destroy(struct weft_scenario *scenario)
{
    if (scenario) {
        weft_arena_destroy(scenario->arena);
    }
}
