#include "scenarios/traffic/registry_keys.h"

#include <stdlib.h>
#include <string.h>

/* The five rules of a mode, and then their negations. */
static const char *const rules[] = {"default",   "and",         "or",      "exact",
                                    "xor",       "not_default", "not_and", "not_or",
                                    "not_exact", "not_xor",     NULL};
static const char *const changes[] = {"any", "added", "deleted", "changed", "snapshot", NULL};
/* These two are in the order of their bits. */
static const char *const actions[] = {"added",        "deleted",  "changed", "changed_to",
                                      "changed_from", "existing", "dormant", NULL};
static const char *const parts[] = {"segments", "sizes",     "subscriptions",
                                    "triggers", "callbacks", NULL};
static const char *const tests[] = {"level", "equal", NULL};

#define STEP(member) WEFT_FIELD(struct weft_registry_step, member)
#define STEPS(member) WEFT_LIST_FIELD(struct weft_registry_step, member)

#define SEGMENT_KEY(type, at, ...)                                                                 \
    {"segment", &weft_type_text, WEFT_FIELD(type, at segment), .help = "The segment's name.",      \
     __VA_ARGS__}
#define TOKEN_KEYS(type, at)                                                                       \
    {"tokens", &weft_type_text, WEFT_LIST_FIELD(type, at tokens),                                  \
     .help = "Tokens that choose containers."},                                                    \
        {"token_rule",   &weft_type_word,   WEFT_FIELD(type, at token_rule),                       \
         .words = rules, .fallback = "and", .help = "How they choose."}
#define KEY_KEYS(type, at)                                                                         \
    {"keys", &weft_type_text, WEFT_LIST_FIELD(type, at keys),                                      \
     .help = "Keys that choose containers, and entries in them."},                                 \
        {"key_rule",     &weft_type_word,  WEFT_FIELD(type, at key_rule),                          \
         .words = rules, .fallback = "or", .help = "How they choose containers."}
#define STRIPPED_KEY(type, at)                                                                     \
    {"stripped", &weft_type_bool, WEFT_FIELD(type, at stripped), .fallback = "false",              \
     .help = "Results omit the segment and the tokens."}
#define ADDRESS_KEYS                                                                               \
    SEGMENT_KEY(struct weft_registry_step, record., .required = true),                             \
        TOKEN_KEYS(struct weft_registry_step, record.),                                            \
        KEY_KEYS(struct weft_registry_step, record.)
#define WATCHER_KEYS(type, at)                                                                     \
    {"name", &weft_type_text, WEFT_FIELD(type, at name), .required = true,                         \
     .help = "What later steps call it."},                                                         \
        {"shared", &weft_type_bool, WEFT_FIELD(type, at shared), .fallback = "false",              \
         .help = "The server knows it by that name too, so that others join it."},                 \
        SEGMENT_KEY(type, at record.), TOKEN_KEYS(type, at record.), KEY_KEYS(type, at record.),   \
        STRIPPED_KEY(type, at record.),                                                            \
        {"values", &weft_type_registry_values, WEFT_FIELD(type, at record.values),                 \
         .help = "More keys, with their levels or the values to change to or from."},              \
        {"one_shot", &weft_type_bool, WEFT_FIELD(type, at one_shot), .fallback = "false",          \
         .help = "It ends once it has fired."}
#define ON_KEY(type, at)                                                                           \
    {"on", &weft_type_word, WEFT_LIST_FIELD(type, at on), .words = actions,                        \
     .help = "What it reports."}
#define TABLE(name, type, short_key, ...)                                                          \
    static const struct weft_key name##_keys[] = {__VA_ARGS__, {0}};                               \
    static const struct weft_table name##_table = {name##_keys, sizeof(type),                      \
                                                   .shorthand = short_key}
#define STEP_TABLE(name, short_key, ...)                                                           \
    TABLE(name, struct weft_registry_step, short_key, __VA_ARGS__)

TABLE(expected, struct weft_record_script, NULL,
      {"tokens", &weft_type_text, WEFT_LIST_FIELD(struct weft_record_script, tokens),
       .help = "All the container's tokens; any will do if this is left out."},
      {"values", &weft_type_registry_values, WEFT_FIELD(struct weft_record_script, values),
       .help = "All the record's entries."},
      {"change", &weft_type_word, WEFT_FIELD(struct weft_record_script, change), .words = changes,
       .fallback = "any", .help = "In a notification, what happened to them."});
TABLE(attached, struct weft_watcher_script, NULL, WATCHER_KEYS(struct weft_watcher_script, ),
      ON_KEY(struct weft_watcher_script, ));

#define EXPECT_KEYS                                                                                \
    {"expect", &weft_type_table, STEPS(expect), .table = &expected_table,                          \
     .help = "The records that must come."},                                                       \
        {"records", &weft_type_count_bounds, STEP(records), .help = "How many records must come."}
#define NAME_KEY                                                                                   \
    {"name", &weft_type_text, STEP(name), .required = true, .help = "The subscription or trigger."}

STEP_TABLE(put, NULL, SEGMENT_KEY(struct weft_registry_step, record., .required = true),
           TOKEN_KEYS(struct weft_registry_step, record.),
           {"values", &weft_type_registry_values, STEP(record.values), .required = true,
            .help = "The entries to write."},
           {"overwrite", &weft_type_bool, STEP(record.overwrite), .fallback = "false",
            .help = "They replace those with the same keys."});
STEP_TABLE(get, "segment", ADDRESS_KEYS, STRIPPED_KEY(struct weft_registry_step, record.),
           {"if", &weft_type_registry_values, STEP(conditions),
            .help = "Entries that a container must hold."},
           EXPECT_KEYS);
STEP_TABLE(address, "segment", ADDRESS_KEYS);
STEP_TABLE(segment, "segment", SEGMENT_KEY(struct weft_registry_step, record., .required = true));
STEP_TABLE(index, "segment", SEGMENT_KEY(struct weft_registry_step, record.),
           {"names", &weft_type_text, STEPS(names),
            .help = "All its tokens or, without a segment, some of the segments' names."},
           {"keys", &weft_type_text, STEPS(keys), .help = "All its keys."});
STEP_TABLE(job, "job",
           {"job", &weft_type_count, STEP(subject), .fallback = "1",
            .help = "The job; the scenario's ranks are job 1."});
STEP_TABLE(process, "rank",
           {"rank", &weft_type_rank, STEP(subject), .required = true, .help = "The process."});
STEP_TABLE(dump, "segment", SEGMENT_KEY(struct weft_registry_step, record.),
           {"parts", &weft_type_word, STEPS(parts), .words = parts,
            .help = "What to print; by default, everything."},
           {"contains", &weft_type_text, STEPS(contains), .help = "Text that must be in it."});
STEP_TABLE(subscribe, NULL, WATCHER_KEYS(struct weft_registry_step, watcher.),
           ON_KEY(struct weft_registry_step, watcher.));
STEP_TABLE(trigger, NULL, WATCHER_KEYS(struct weft_registry_step, watcher.),
           {"test", &weft_type_word, STEP(test), .words = tests, .fallback = "level",
            .help = "It fires when its counters reach their levels, or are all equal."},
           {"counters", &weft_type_bool, STEP(counters), .fallback = "false",
            .help = "Its notification includes the counters."},
           {"owner", &weft_type_ranks, STEP(owner),
            .help = "The rank that alone is told, and rebroadcasts to the others."},
           {"attach", &weft_type_table, STEPS(attached), .table = &attached_table,
            .help = "Subscriptions that get a snapshot when it fires."});
STEP_TABLE(name, "name", NAME_KEY);
STEP_TABLE(gate, "name",
           {"name", &weft_type_text, STEP(name), .help = "For a gate that several items share."},
           {"among", &weft_type_ranks, STEP(among),
            .help = "The ranks that it waits for; by default, those that take this step."});
STEP_TABLE(wait, "name", NAME_KEY, EXPECT_KEYS,
           {"any_order", &weft_type_bool, STEP(any_order), .fallback = "false",
            .help = "The records may come in any order."});
STEP_TABLE(sleep, "for",
           {"for", &weft_type_duration, STEP(duration_ns), .required = true, .help = "How long."});
static const struct weft_table bare_table = {(const struct weft_key[]){{0}},
                                             sizeof(struct weft_registry_step)};

static bool decode_statuses(struct weft_decoder *decoder, const struct weft_key *key,
                            const struct weft_node *node, void *field)
{
    const char *words[WEFT_STATUS_COUNT + 1] = {0};
    for (int status = 0; status < WEFT_STATUS_COUNT; status++) {
        words[status] = weft_status_name((enum weft_status)status);
    }
    struct statuses {
        WEFT_LIST_OF(unsigned) all;
    } listed = {0};
    struct weft_key list = {key->name, &weft_type_word, WEFT_LIST_FIELD(struct statuses, all),
                            .words = words};
    bool decoded = weft_decode_key(decoder, &list, node, &listed);
    for (size_t i = 0; decoded && i < listed.all.count; i++) {
        *(uint32_t *)field |= 1U << listed.all.items[i];
    }
    return decoded;
}

static const struct weft_value_type statuses_type = {
    "status, or a list", "{\"type\": [\"string\", \"array\"]}", decode_statuses};

TABLE(terms, struct weft_step_terms, NULL,
      {"only", &weft_type_ranks, WEFT_FIELD(struct weft_step_terms, only),
       .help = "Other ranks pass over this step."},
      {"status", &statuses_type, WEFT_FIELD(struct weft_step_terms, statuses), .fallback = "ok",
       .help = "How it must end, such as not_found."});

static const struct weft_family step_family = {"registry step", &terms_table};

struct step_kind {
    struct weft_kind kind;
    unsigned code;
};

#define KIND(name, keys, step_code, sentence)                                                      \
    static const struct step_kind name##_step = {{&step_family, #name, &keys##_table, sentence},   \
                                                 step_code};                                       \
    WEFT_REGISTER(weft_kinds, name##_step)

KIND(put, put, WEFT_REGISTRY_PUT, "Writes entries.");
KIND(get, get, WEFT_REGISTRY_GET, "Reads entries.");
KIND(delete, address, WEFT_REGISTRY_DELETE, "Removes entries.");
KIND(delete_segment, segment, WEFT_REGISTRY_DELETE_SEGMENT, "Removes a segment.");
KIND(index, index, WEFT_REGISTRY_INDEX, "Lists segments, or one segment's tokens and keys.");
KIND(increment, address, WEFT_REGISTRY_INCREMENT, "Adds one to integers.");
KIND(decrement, address, WEFT_REGISTRY_DECREMENT, "Takes one from integers.");
KIND(cleanup_job, job, WEFT_REGISTRY_CLEANUP_JOB, "Removes a job's segment and watchers.");
KIND(cleanup_process, process, WEFT_REGISTRY_CLEANUP_PROCESS,
     "Removes a process's containers and watchers.");
KIND(dump, dump, WEFT_REGISTRY_DUMP, "Prints the server's state.");
KIND(subscribe, subscribe, WEFT_REGISTRY_SUBSCRIBE, "Watches entries.");
KIND(unsubscribe, name, WEFT_REGISTRY_UNSUBSCRIBE, "Ends a subscription.");
KIND(trigger, trigger, WEFT_REGISTRY_TRIGGER, "Watches counters.");
KIND(cancel_trigger, name, WEFT_REGISTRY_CANCEL_TRIGGER, "Leaves a trigger.");
KIND(gate, gate, WEFT_REGISTRY_ARRIVE, "Waits until all have arrived.");
KIND(begin, bare, WEFT_STEP_BEGIN, "Gathers the commands that follow into one request.");
KIND(execute, bare, WEFT_STEP_EXECUTE, "Sends that request.");
KIND(abandon, bare, WEFT_STEP_ABANDON, "Drops that request.");
KIND(wait, wait, WEFT_STEP_WAIT, "Waits for a subscription's records, or a trigger's firing.");
KIND(quiet, name, WEFT_STEP_QUIET,
     "Checks that a subscription or trigger has nothing more to tell.");
KIND(sleep, sleep, WEFT_STEP_SLEEP, "Lets time pass.");

/* The watchers declared so far. */
struct roll {
    const char **names;
    size_t count;
};

static void enrol(struct roll *roll, struct weft_watcher_script *watcher)
{
    for (size_t i = 0; i < watcher->on.count; i++) {
        watcher->action |= 1U << watcher->on.items[i];
    }
    watcher->action |= watcher->one_shot ? WEFT_NOTIFY_ONE_SHOT : 0;
    watcher->slot = roll->count;
    *WEFT_APPEND(roll->names, roll->count) = watcher->name;
}

static bool resolve(struct weft_decoder *decoder, const struct roll *roll,
                    struct weft_registry_step *step)
{
    for (step->slot = roll->count; step->slot-- > 0;) {
        if (strcmp(roll->names[step->slot], step->name) == 0) {
            return true;
        }
    }
    return weft_reject(decoder, weft_node_at(step->node, "name"),
                       "subscribe, or register it, in an earlier step",
                       "there is no subscription or trigger called '%s'", step->name);
}

static void list_participants(struct weft_decoder *decoder,
                              const struct weft_registry_traffic *traffic,
                              struct weft_registry_step *step)
{
    if (step->among.count == 0) {
        step->among = step->terms->only.count > 0 ? step->terms->only : traffic->from;
    }
    if (step->among.count < weft_decoder_scenario(decoder)->ranks) {
        step->participants = weft_arena_alloc(weft_decoder_arena(decoder), step->among.count,
                                              sizeof *step->participants);
        for (uint32_t i = 0; i < step->among.count; i++) {
            step->participants[i] = WEFT_NAME_OF_RANK(step->among.items[i]);
        }
    }
}

static bool check_step(struct weft_decoder *decoder, const struct weft_registry_traffic *traffic,
                       struct roll *roll, struct weft_registry_step *step)
{
    for (uint32_t i = 0; i < step->terms->only.count; i++) {
        if (!weft_members_has(&traffic->from, step->terms->only.items[i])) {
            return weft_reject(decoder, weft_node_at(step->node, "only"), "add it to 'from'",
                               "rank %u takes no part in this item", step->terms->only.items[i]);
        }
    }
    if (step->code == WEFT_REGISTRY_ARRIVE) {
        list_participants(decoder, traffic, step);
        return true;
    }
    if (step->watcher.name) {
        enrol(roll, &step->watcher);
    }
    for (size_t i = 0; i < step->attached.count; i++) {
        enrol(roll, &step->attached.items[i]);
    }
    return !step->name || resolve(decoder, roll, step);
}

/* `begun` is the step that opened the compound that this one is in, if any. */
static bool check_place(struct weft_decoder *decoder, const struct weft_registry_step *step,
                        const struct weft_registry_step **begun)
{
    bool closes = step->code == WEFT_STEP_EXECUTE || step->code == WEFT_STEP_ABANDON;
    if (closes && !*begun) {
        return weft_reject(decoder, step->node, "put '- begin: {}' before its commands",
                           "no compound has begun");
    }
    if (*begun && !closes && step->code >= WEFT_REGISTRY_ARRIVE) {
        return weft_reject(decoder, step->node, "move it after 'execute'",
                           "this step cannot be part of a compound");
    }
    if ((closes || step->code == WEFT_STEP_BEGIN) && step->terms->only.count > 0) {
        return weft_reject(decoder, weft_node_at(step->node, "only"), "put 'only' on its commands",
                           "every rank begins and ends a compound");
    }
    *begun = closes ? NULL : step->code == WEFT_STEP_BEGIN ? step : *begun;
    return true;
}

/* No value needs more than a struct of its own, and its text with each variable spelt out. */
static size_t scratch_for(const struct weft_node *node)
{
    size_t bytes = 256 + (node->text ? 4 * strlen(node->text) : 0);
    for (size_t i = 0; i < node->count; i++) {
        size_t uses = node->values[i]->kind == WEFT_NODE_LIST ? node->values[i]->count : 1;
        bytes +=
            scratch_for(node->values[i]) + (node->keys ? uses * scratch_for(node->keys[i]) : 0);
    }
    return bytes;
}

static bool check(struct weft_decoder *decoder, void *value, const struct weft_node *)
{
    struct weft_registry_traffic *traffic = value;
    const struct weft_registry_step *begun = NULL;
    struct roll roll = {0};
    bool valid = true;
    for (size_t i = 0; valid && i < traffic->steps.count; i++) {
        const struct weft_item *item = &traffic->steps.items[i];
        struct weft_registry_step *step = item->value;
        step->code = ((const struct step_kind *)item->kind)->code;
        step->code = step->conditions.count > 0 ? WEFT_REGISTRY_GET_IF : step->code;
        step->node = item->node;
        step->terms = item->common;
        traffic->scratch_bytes = WEFT_MAX(traffic->scratch_bytes, scratch_for(item->node));
        valid = check_step(decoder, traffic, &roll, step) && check_place(decoder, step, &begun);
    }
    traffic->watcher_count = roll.count;
    free(roll.names);
    return valid && (!begun || weft_reject(decoder, begun->node, "add 'execute' or 'abandon'",
                                           "this compound never ends"));
}

static const struct weft_key keys[] = {
    {"from", &weft_type_ranks, WEFT_FIELD(struct weft_registry_traffic, from), .fallback = "all",
     .help = "The ranks that each take the steps."},
    {"count", &weft_type_count, WEFT_FIELD(struct weft_registry_traffic, count), .fallback = "1",
     .min = 1, .max = 1000000000, .help = "How many rounds of them."},
    {"steps", &weft_type_item, WEFT_LIST_FIELD(struct weft_registry_traffic, steps),
     .family = &step_family, .required = true, .help = "Commands and waits, taken in order."},
    {0},
};

const struct weft_table weft_registry_traffic_table = {keys, sizeof(struct weft_registry_traffic),
                                                       .check = check};
