#include "scenarios/faults/faults_keys.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "scenarios/format/counter.h"
#include "scenarios/programs/programs_keys.h"

WEFT_SIMULATED_COUNTER(fired, "faults.fired",
                       "Packets, messages, calls, links and processes that faults acted on.");

WEFT_REGISTERED_DECLARE(weft_fault_checks, const struct weft_fault_check);

static bool is_named(const char *name, const char *process)
{
    size_t length = strlen(process);
    return strncmp(name, process, length) == 0 &&
           (name[length] == '\0' || strchr(" #/[@", name[length]));
}

bool weft_subjects_include(const struct weft_subjects *selector, const char *name, uint32_t node)
{
    static const char rank[] = "rank ";
    if (selector->ranks.count > 0 &&
        (strncmp(name, rank, strlen(rank)) != 0 || !isdigit((unsigned char)name[strlen(rank)]) ||
         !weft_members_has(&selector->ranks, (uint32_t)strtoul(name + strlen(rank), NULL, 10)))) {
        return false;
    }
    return (selector->nodes.count == 0 || weft_members_has(&selector->nodes, node)) &&
           (!selector->process || is_named(name, selector->process));
}

int weft_fault_word(struct weft_decoder *decoder, const struct weft_node *node, const char *noun,
                    const char *const *words)
{
    const char *text = node->text ? node->text : "";
    for (int i = 0; words[i]; i++) {
        if (words[i][0] != '\0' && strcasecmp(words[i], text) == 0) {
            return i;
        }
    }
    weft_reject(decoder, node, weft_suggest(weft_decoder_arena(decoder), text, words),
                "unknown %s '%s'", noun, text);
    return -1;
}

#define FIELD(member) WEFT_FIELD(struct weft_fault_timing, member)

/* A year, which keeps sums of these far from overflowing. */
#define LONGEST_NS UINT64_C(31536000000000000)

static const struct weft_key timing_keys[] = {
    {"at", &weft_type_duration, FIELD(at_ns), .max = LONGEST_NS,
     .help = "When it begins, from the opening of the start-up gate; with `when`, earlier events "
             "do not count."},
    {"when", &weft_type_table, FIELD(when), .table = &weft_aim_table,
     .help = "The event or probe at which it begins."},
    {"jitter", &weft_type_duration, FIELD(jitter_ns), .max = LONGEST_NS,
     .help = "It begins later by a random time, up to this."},
    {"for", &weft_type_duration, FIELD(for_ns), .min = 1, .max = LONGEST_NS,
     .help = "How long it lasts; without this, to the end of the run."},
    {"every", &weft_type_duration, FIELD(every_ns), .min = 1, .max = LONGEST_NS,
     .help = "It begins again at this interval."},
    {"times", &weft_type_count, FIELD(times), .min = 1, .max = 1000000,
     .help = "With `every`, how many times it begins."},
    {"probability", &weft_type_fraction, FIELD(probability), .fallback = "1",
     .help = "The chance that it acts on each packet, message or call, or else that it happens."},
    {"skip", &weft_type_count, FIELD(skip),
     .help = "How many of the packets, messages or calls that it names go by first."},
    {"count", &weft_type_count, FIELD(count), .min = 1,
     .help = "The most packets, messages or calls that it acts on."},
    {"optional", &weft_type_bool, FIELD(optional), .fallback = "false",
     .help = "The run may pass at seed 0 though the fault touched nothing."},
    {0},
};

static const struct weft_table timing_table = {timing_keys, sizeof(struct weft_fault_timing)};

const struct weft_family weft_fault_family = {"fault", &timing_table};

static bool takes(enum weft_fault_style style, const char *key)
{
    bool counts = strcmp(key, "skip") == 0 || strcmp(key, "count") == 0;
    switch (style) {
    case WEFT_FAULT_FILTER:
        return true;
    case WEFT_FAULT_SPELL:
        return !counts;
    case WEFT_FAULT_STRIKE:
        return !counts && strcmp(key, "for") != 0;
    case WEFT_FAULT_STANDING:
        break;
    }
    return strcmp(key, "optional") == 0;
}

static bool check_period(struct weft_decoder *decoder, const struct weft_item *item)
{
    const struct weft_fault_timing *timing = item->common;
    if (!timing->every_ns != !timing->times) {
        return weft_reject(decoder, weft_node_at(item->node, timing->times ? "times" : "every"),
                           "write both, as in 'every: 1ms, times: 5'",
                           "'every' and 'times' go together");
    }
    bool ends = weft_fault_kind_of(item)->style == WEFT_FAULT_STRIKE || timing->for_ns > 0;
    if (timing->every_ns && (!ends || timing->every_ns <= timing->for_ns)) {
        return weft_reject(decoder, weft_node_at(item->node, "every"),
                           "give it a 'for' that is shorter than 'every'",
                           "this fault would begin again before it had ended");
    }
    return true;
}

static const char *const roles[] = {"launcher", "proxy", "rank"};

static const char *process_name(const struct weft_program_specs *programs, size_t index)
{
    return index < WEFT_COUNT_OF(roles) ? roles[index]
                                        : programs->list.items[index - WEFT_COUNT_OF(roles)].name;
}

/* Refuses a name that goes on from `prefix` with anything but a number below `limit`. */
static bool check_number(struct weft_decoder *decoder, const struct weft_node *node,
                         const char *prefix, const char *suffix, uint32_t limit)
{
    if (strncmp(node->text, prefix, strlen(prefix)) != 0) {
        return true;
    }
    const char *digits = node->text + strlen(prefix);
    if (isdigit((unsigned char)*digits) && strtoull(digits, NULL, 10) < limit) {
        return true;
    }
    const char *help =
        weft_arena_format(weft_decoder_arena(decoder), "they go from '%s0%s' to '%s%u%s'", prefix,
                          suffix, prefix, limit - 1, suffix);
    return weft_reject(decoder, node, help, "no process of this scenario is called '%s'",
                       node->text);
}

bool weft_fault_check_member(struct weft_decoder *decoder, const struct weft_node *node)
{
    const struct weft_scenario *scenario = weft_decoder_scenario(decoder);
    return check_number(decoder, node, "rank ", "", scenario->ranks) &&
           check_number(decoder, node, "proxy n", "", scenario->nodes);
}

static bool check_copy(struct weft_decoder *decoder, const struct weft_node *node,
                       const struct weft_program_spec *program)
{
    const char *prefix = weft_arena_format(weft_decoder_arena(decoder), "%s[", program->name);
    return check_number(decoder, node, prefix, "]", WEFT_MAX(program->ranks, 1U));
}

/* `node` is a `process`, or NULL. It may go on from a name, as "rank 2" and "server[1]" do. */
static bool check_process(struct weft_decoder *decoder, const struct weft_node *node)
{
    if (!node || node->kind != WEFT_NODE_SCALAR) {
        return true;
    }
    const struct weft_program_specs *programs =
        weft_scenario_section(weft_decoder_scenario(decoder), &weft_section_programs);
    struct weft_arena *arena = weft_decoder_arena(decoder);
    size_t count = WEFT_COUNT_OF(roles) + programs->list.count;
    const struct weft_program_spec *largest = NULL; /* Programs may share a name. */
    for (size_t i = 0; i < programs->list.count; i++) {
        const struct weft_program_spec *program = &programs->list.items[i];
        if (is_named(node->text, program->name) && (!largest || program->ranks > largest->ranks)) {
            largest = program;
        }
    }
    if (largest) {
        return check_copy(decoder, node, largest);
    }
    for (size_t i = 0; i < WEFT_COUNT_OF(roles); i++) {
        if (is_named(node->text, roles[i])) {
            return weft_fault_check_member(decoder, node);
        }
    }
    const char **names = weft_arena_alloc(arena, count + 1, sizeof *names);
    for (size_t i = 0; i < count; i++) {
        names[i] = process_name(programs, i);
    }
    return weft_reject(decoder, node, weft_suggest(arena, node->text, names),
                       "no process of this scenario is called '%s'", node->text);
}

static bool check_fault(struct weft_decoder *decoder, const struct weft_item *item)
{
    const struct weft_fault_kind *kind = weft_fault_kind_of(item);
    struct weft_fault_timing *timing = item->common;
    for (const struct weft_key *key = timing_keys; key->name; key++) {
        const struct weft_node *given = weft_node_get(item->node, key->name);
        if (given && !takes(kind->style, key->name)) {
            return weft_reject(decoder, given, "remove it", "'%s' does not apply to %s", key->name,
                               kind->kind.name);
        }
    }
    bool sudden = kind->style == WEFT_FAULT_SPELL || kind->style == WEFT_FAULT_STRIKE;
    timing->aimed = timing->when.event || timing->when.probe;
    timing->timed = weft_node_get(item->node, "at") ||
                    (!timing->aimed && (sudden || timing->for_ns || timing->jitter_ns));
    if (kind->once && !timing->count && !timing->for_ns &&
        !weft_node_get(item->node, "probability")) {
        timing->count = 1;
    }
    WEFT_REGISTERED_FOREACH(weft_fault_checks, const struct weft_fault_check, each) {
        if (each->kind == kind && !each->check(decoder, item->value, item->node)) {
            return false;
        }
    }
    return check_process(decoder, weft_node_get(item->node, "process")) &&
           check_process(decoder, weft_node_get(weft_node_get(item->node, "when"), "process")) &&
           check_period(decoder, item);
}

static bool check_faults(struct weft_decoder *decoder, void *value, const struct weft_node *)
{
    const struct weft_fault_list *list = value;
    for (size_t i = 0; i < list->faults.count; i++) {
        if (!check_fault(decoder, &list->faults.items[i])) {
            return false;
        }
    }
    return true;
}

static const struct weft_section section = {
    .key = {"faults", &weft_type_item, WEFT_LIST_FIELD(struct weft_fault_list, faults),
            .family = &weft_fault_family, .help = "What goes wrong during the run."},
    .size = sizeof(struct weft_fault_list),
    .check = check_faults,
};
WEFT_REGISTER(weft_sections, section);

const struct weft_fault_list *weft_scenario_faults(const struct weft_scenario *scenario)
{
    return weft_scenario_section(scenario, &section);
}
