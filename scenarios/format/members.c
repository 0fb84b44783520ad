/* Sets of ranks and of hosts. */
#include <stdlib.h>
#include <string.h>

#include "scenarios/format/decoder.h"
#include "scenarios/format/scenario.h"

#define ONE_OR_LIST                                                                                \
    "{\"type\": [\"integer\", \"string\", \"array\"], "                                            \
    "\"items\": {\"type\": [\"integer\", \"string\"]}}"

enum flavour { RANKS, PROCESSES, HOSTS };

struct reading {
    struct weft_decoder *decoder;
    const struct weft_key *key;
    enum flavour flavour;
    uint32_t limit;
    WEFT_LIST_OF(uint32_t) found;
    bool launcher;
};

/* `sorted` holds member << 32 | position. Without it, the members count up from the first. */
int64_t weft_members_find(const struct weft_members *members, uint32_t member)
{
    if (!members->sorted) {
        uint32_t first = members->count ? members->items[0] : 0;
        return member >= first && member - first < members->count ? (int64_t)(member - first) : -1;
    }
    uint32_t low = 0;
    for (uint32_t high = members->count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (members->sorted[middle] >> 32 < member) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    bool found = low < members->count && members->sorted[low] >> 32 == member;
    return found ? (int64_t)(uint32_t)members->sorted[low] : -1;
}

static int ascending(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return WEFT_ORDER(a, b);
}

static struct weft_members make_members(struct weft_arena *arena, const uint32_t *items,
                                        size_t count)
{
    uint64_t *sorted = weft_arena_alloc(arena, count, sizeof *sorted);
    uint32_t *copy = weft_arena_alloc(arena, count, sizeof *copy);
    for (size_t i = 0; i < count; i++) {
        copy[i] = items[i];
        sorted[i] = (uint64_t)items[i] << 32 | i;
    }
    qsort(sorted, count, sizeof *sorted, ascending);
    return (struct weft_members){.items = copy, .count = (uint32_t)count, .sorted = sorted};
}

struct weft_members weft_members_of_flags(struct weft_arena *arena, const bool *flags,
                                          uint32_t limit)
{
    WEFT_LIST_OF(uint32_t) found = {0};
    for (uint32_t i = 0; i < limit; i++) {
        if (flags[i]) {
            *WEFT_APPEND(found.items, found.count) = i;
        }
    }
    struct weft_members members = make_members(arena, found.items, found.count);
    free(found.items);
    return members;
}

static const char *parse_member(enum flavour flavour, uint32_t limit, const char *text,
                                uint32_t *member)
{
    text += strspn(text, " ");
    bool prefixed = (*text == 'n' || *text == 'N') && text[1] >= '0' && text[1] <= '9';
    if (prefixed && flavour != HOSTS) {
        return "is a host, where a rank is needed";
    }
    uint64_t value;
    if (weft_quantity_parse_whole(WEFT_DIMENSION_COUNT, text + prefixed, &value)) {
        return flavour == HOSTS ? "is not a host" : "is not a rank";
    }
    *member = (uint32_t)value;
    return value < limit ? NULL : "does not exist";
}

const char *weft_rank_parse(const struct weft_scenario *scenario, const char *text, uint32_t *rank)
{
    return parse_member(RANKS, scenario->ranks, text, rank);
}

static struct reading start_reading(struct weft_decoder *decoder, const struct weft_key *key,
                                    enum flavour flavour)
{
    const struct weft_scenario *scenario = decoder->scenario;
    return (struct reading){decoder, key, flavour,
                            flavour == HOSTS ? scenario->nodes : scenario->ranks};
}

static const char *existing(const struct reading *reading)
{
    return weft_arena_format(
        reading->decoder->arena,
        reading->flavour == HOSTS
            ? "the hosts are n0 to n%u; 'nodes' sets how many"
            : "the ranks are 0 to %u; 'nodes' and 'ranks_per_node' set how many",
        reading->limit - 1);
}

static bool read_member(const struct reading *reading, const struct weft_node *node,
                        const char *text, uint32_t *member)
{
    const char *problem = parse_member(reading->flavour, reading->limit, text, member);
    const char *help = !problem ? NULL
                       : strchr(text, ',')
                           ? "write a list in brackets, as in [1, 2], or a range: 1-2"
                           : existing(reading);
    return !problem ||
           weft_reject(reading->decoder, node, help, "%s: %s'%s' %s", reading->key->name,
                       *problem != 'd'             ? ""
                       : reading->flavour == HOSTS ? "host "
                                                   : "rank ",
                       text, problem);
}

static bool is_scalar(const struct reading *reading, const struct weft_node *node)
{
    return node->kind == WEFT_NODE_SCALAR ||
           weft_decode_scalar(reading->decoder, reading->key, node, existing(reading));
}

/* 3, 0-7, 0..7, all or launcher. */
static bool read_entry(struct reading *reading, const struct weft_node *node)
{
    if (!is_scalar(reading, node)) {
        return false;
    }
    const char *text = node->text;
    if (reading->flavour == PROCESSES && strcasecmp(text, "launcher") == 0) {
        reading->launcher = true;
        return true;
    }
    uint32_t first = 0, last = reading->limit - 1;
    if (strcasecmp(text, "all") != 0) {
        const char *dots = strstr(text, "..");
        const char *split = dots ? dots : *text ? strchr(text + 1, '-') : NULL;
        const char *head =
            split ? weft_arena_copy(reading->decoder->arena, text, (size_t)(split - text)) : text;
        if (!read_member(reading, node, head, &first) ||
            !read_member(reading, node, split ? split + (dots ? 2 : 1) : text, &last)) {
            return false;
        }
    }
    if (first > last) {
        return weft_reject(reading->decoder, node, "write the lower end first",
                           "%s: the range '%s' is empty", reading->key->name, text);
    }
    /* One more than the limit is enough to show a repeat. */
    for (; first <= last && reading->found.count <= reading->limit; first++) {
        *WEFT_APPEND(reading->found.items, reading->found.count) = first;
    }
    return true;
}

static bool finish_reading(struct reading *reading, const struct weft_node *node,
                           struct weft_members *members)
{
    if (reading->found.count == 0 && !reading->launcher) {
        return weft_reject(reading->decoder, node, existing(reading), "'%s' is an empty list",
                           reading->key->name);
    }
    *members = make_members(reading->decoder->arena, reading->found.items, reading->found.count);
    members->launcher = reading->launcher;
    for (uint32_t i = 1; i < members->count; i++) {
        uint32_t member = (uint32_t)(members->sorted[i] >> 32);
        if (member == members->sorted[i - 1] >> 32) {
            return weft_reject(reading->decoder, node, "list each once", "%s: %s%u is repeated",
                               reading->key->name, reading->flavour == HOSTS ? "n" : "rank ",
                               member);
        }
    }
    return true;
}

static const uint32_t *counting(struct weft_decoder *decoder)
{
    if (!decoder->counting) {
        uint32_t *numbers =
            weft_arena_alloc(decoder->arena, decoder->scenario->ranks, sizeof *numbers);
        for (uint32_t i = 0; i < decoder->scenario->ranks; i++) {
            numbers[i] = i;
        }
        decoder->counting = numbers;
    }
    return decoder->counting;
}

static bool decode_members(struct reading reading, const struct weft_node *node,
                           struct weft_members *members)
{
    if (strcasecmp(node->text, "all") == 0) {
        *members = (struct weft_members){counting(reading.decoder), reading.limit, .all = true};
        return true;
    }
    bool several = node->kind == WEFT_NODE_LIST;
    bool good = true;
    for (size_t i = 0; good && i < (several ? node->count : 1); i++) {
        good = read_entry(&reading, several ? node->values[i] : node);
    }
    good = good && finish_reading(&reading, node, members);
    free(reading.found.items);
    return good;
}

static bool decode_ranks(struct weft_decoder *decoder, const struct weft_key *key,
                         const struct weft_node *node, void *field)
{
    return decode_members(start_reading(decoder, key, RANKS), node, field);
}

static bool decode_processes(struct weft_decoder *decoder, const struct weft_key *key,
                             const struct weft_node *node, void *field)
{
    return decode_members(start_reading(decoder, key, PROCESSES), node, field);
}

static bool decode_hosts(struct weft_decoder *decoder, const struct weft_key *key,
                         const struct weft_node *node, void *field)
{
    return decode_members(start_reading(decoder, key, HOSTS), node, field);
}

static bool decode_rank(struct weft_decoder *decoder, const struct weft_key *key,
                        const struct weft_node *node, void *field)
{
    struct reading reading = start_reading(decoder, key, RANKS);
    return is_scalar(&reading, node) && read_member(&reading, node, node->text, field);
}

static bool decode_host(struct weft_decoder *decoder, const struct weft_key *key,
                        const struct weft_node *node, void *field)
{
    struct reading reading = start_reading(decoder, key, HOSTS);
    return is_scalar(&reading, node) && read_member(&reading, node, node->text, field);
}

const struct weft_value_type weft_type_ranks = {"ranks", ONE_OR_LIST, decode_ranks};
const struct weft_value_type weft_type_processes = {"ranks or launcher", ONE_OR_LIST,
                                                    decode_processes};
const struct weft_value_type weft_type_hosts = {"hosts", ONE_OR_LIST, decode_hosts};
const struct weft_value_type weft_type_rank = {"rank", "{\"type\": [\"integer\", \"string\"]}",
                                               decode_rank};
const struct weft_value_type weft_type_host = {"host", "{\"type\": [\"integer\", \"string\"]}",
                                               decode_host};
