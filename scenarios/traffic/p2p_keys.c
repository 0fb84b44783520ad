#include "scenarios/traffic/p2p_keys.h"

#include <string.h>
#include <strings.h>

#include "scenarios/format/memory.h"

#define FIELD(member) WEFT_FIELD(struct weft_p2p_step, member)
#define LIST_FIELD(member) WEFT_LIST_FIELD(struct weft_p2p_step, member)

enum { LARGEST_BYTES = 1 << 30, MOST_STEPS = 10000 };

static bool decode_selector(struct weft_decoder *decoder, const struct weft_key *key,
                            const struct weft_node *node, void *field)
{
    if (node->text && strcasecmp(node->text, "any") == 0) {
        *(int32_t *)field = WEFT_ANY_SOURCE;
        return true;
    }
    return weft_type_integer.decode(decoder, key, node, field);
}

static const struct weft_value_type type_selector = {
    .name = "integer or any",
    .schema = "{\"type\": [\"integer\", \"string\"]}",
    .decode = decode_selector,
};

static bool decode_status(struct weft_decoder *decoder, const struct weft_key *key,
                          const struct weft_node *node, void *field)
{
    const char *names[WEFT_STATUS_COUNT + 1] = {0};
    for (int status = 0; status < WEFT_STATUS_COUNT; status++) {
        names[status] = weft_status_name((enum weft_status)status);
    }
    struct weft_key word = *key;
    word.words = names;
    return weft_type_word.decode(decoder, &word, node, field);
}

static const struct weft_value_type type_status = {
    .name = "status",
    .schema = "{\"type\": \"string\"}",
    .decode = decode_status,
};

static const struct weft_key common_keys[] = {
    {"rank", &weft_type_ranks, FIELD(ranks),
     .help = "Who takes this step; by default each of the item's ranks."},
    {"expect", &type_status, FIELD(expected), .fallback = "ok",
     .help = "The result that it must have, such as `truncated`, `cancelled` or `unreachable`."},
    {0},
};

static const struct weft_table common_table = {.keys = common_keys,
                                               .size = sizeof(struct weft_p2p_step)};
static const struct weft_family step_family = {"p2p step", &common_table};

#define COMMUNICATOR_KEY                                                                           \
    {"communicator",                                                                               \
     &weft_type_count,                                                                             \
     FIELD(communicator),                                                                          \
     .fallback = "0",                                                                              \
     .max = WEFT_CONTEXTS_PER_ITEM - 1,                                                            \
     .help = "Its number; 0 exists from the start and holds the whole job."}

#define SELECTOR_KEYS                                                                              \
    {"from",           &type_selector,                                                             \
     FIELD(peer),      .fallback = "any",                                                          \
     .max = INT32_MAX, .help = "The sender's rank in the communicator."},                          \
        {"tag",                                                                                    \
         &type_selector,                                                                           \
         FIELD(tag),                                                                               \
         .fallback = "any",                                                                        \
         .min = INT32_MIN,                                                                         \
         .max = INT32_MAX,                                                                         \
         .help = "The tag to match."}

#define REQUEST_KEYS                                                                               \
    {"size",           &weft_type_size,      FIELD(bytes),                                         \
     .fallback = "8B", .max = LARGEST_BYTES, .help = "The length of the buffer."},                 \
        {"request", &weft_type_text, FIELD(request),                                               \
         .help = "Makes the call non-blocking, and names its request for later steps."},           \
        {"persistent", &weft_type_bool, FIELD(persistent), .fallback = "false",                    \
         .help = "The named request stays inactive until a `start`."}

#define OUTCOME_KEYS                                                                               \
    {"got_from", &weft_type_count, FIELD(got_from), .max = INT32_MAX,                              \
     .help = "The source that the status must give."},                                             \
        {"got_tag",        &weft_type_integer, FIELD(got_tag),                                     \
         .min = INT32_MIN, .max = INT32_MAX,   .help = "The tag that the status must give."},      \
        {"got_size", &weft_type_size, FIELD(got_bytes), .max = LARGEST_BYTES,                      \
         .help = "The length that the status must give."}

#define NAMED_REQUEST_KEY                                                                          \
    {"request", &weft_type_text, FIELD(request), .required = true,                                 \
     .help = "The name that the latest `send` or `receive` to use it gave."}

static const struct weft_key no_keys[] = {{0}};

static const struct weft_key peer_keys[] = {
    {"peers", &weft_type_count, LIST_FIELD(processes), .required = true,
     .help = "Ranks of the job; they need not exist."},
    {0},
};

static const struct weft_key add_communicator_keys[] = {
    COMMUNICATOR_KEY,
    {"members", &weft_type_count, LIST_FIELD(processes), .required = true,
     .help = "The job's ranks that it holds, in its own order."},
    {0},
};

static const struct weft_key remove_communicator_keys[] = {COMMUNICATOR_KEY, {0}};

static const struct weft_key dump_keys[] = {
    COMMUNICATOR_KEY,
    {"verbosity", &weft_type_count, FIELD(verbosity), .fallback = "2", .max = 2,
     .help = "0 gives totals, 1 adds the peers, and 2 each request and message."},
    {"contains", &weft_type_text, LIST_FIELD(contains), .required = true,
     .help = "Texts that the dump must contain."},
    {0},
};

static const struct weft_key send_keys[] = {
    COMMUNICATOR_KEY,
    {"to", &weft_type_count, FIELD(peer), .required = true, .max = INT32_MAX,
     .help = "The receiver's rank in the communicator."},
    {"tag", &weft_type_integer, FIELD(tag), .fallback = "0", .min = INT32_MIN, .max = INT32_MAX,
     .help = "The message's tag; those below -1 are internal."},
    {"mode", &weft_type_word, FIELD(mode), .fallback = "standard", .words = weft_send_mode_words,
     .help = "The send mode."},
    REQUEST_KEYS,
    {0},
};

static const struct weft_key receive_keys[] = {
    COMMUNICATOR_KEY, SELECTOR_KEYS, REQUEST_KEYS, OUTCOME_KEYS, {0},
};

static const struct weft_key probe_keys[] = {
    COMMUNICATOR_KEY,
    SELECTOR_KEYS,
    {"wait", &weft_type_bool, FIELD(waits), .fallback = "true",
     .help = "Waits for a message; without that, finding none gives `again`."},
    OUTCOME_KEYS,
    {0},
};

static const struct weft_key request_keys[] = {NAMED_REQUEST_KEY, {0}};
static const struct weft_key wait_keys[] = {NAMED_REQUEST_KEY, OUTCOME_KEYS, {0}};

static const struct weft_key attach_keys[] = {
    {"size", &weft_type_size, FIELD(bytes), .required = true, .max = LARGEST_BYTES,
     .help = "How much space."},
    {0},
};

static const struct weft_key sleep_keys[] = {
    {"for", &weft_type_duration, FIELD(duration_ns), .required = true, .help = "How long."},
    {0},
};

struct step_kind {
    struct weft_kind kind;
    enum weft_p2p_call call;
};

static void leave_unchecked(void *value)
{
    struct weft_p2p_step *step = value;
    step->got_from = step->got_tag = step->got_bytes = WEFT_P2P_UNCHECKED;
}

#define STEP(word, step_call, step_keys, short_key, sentence)                                      \
    static const struct weft_table word##_table = {.keys = step_keys,                              \
                                                   .size = sizeof(struct weft_p2p_step),           \
                                                   .preset = leave_unchecked,                      \
                                                   .shorthand = short_key};                        \
    static const struct step_kind word##_step = {{&step_family, #word, &word##_table, sentence},   \
                                                 step_call};                                       \
    WEFT_REGISTER(weft_kinds, word##_step)

STEP(add_peers, WEFT_P2P_ADD_PEERS, peer_keys, "peers", "Adds peers, all or none.");
STEP(remove_peers, WEFT_P2P_REMOVE_PEERS, peer_keys, "peers", "Removes peers, all or none.");
STEP(add_communicator, WEFT_P2P_ADD_COMMUNICATOR, add_communicator_keys, NULL,
     "Adds a communicator.");
STEP(remove_communicator, WEFT_P2P_REMOVE_COMMUNICATOR, remove_communicator_keys, "communicator",
     "Removes a communicator; its pending requests carry on.");
STEP(enable, WEFT_P2P_ENABLE, no_keys, NULL, "Switches the process's communication on.");
STEP(disable, WEFT_P2P_DISABLE, no_keys, NULL,
     "Switches the process's communication off, for other items too.");
STEP(dump, WEFT_P2P_DUMP, dump_keys, "contains", "Checks a communicator's dump.");
STEP(send, WEFT_P2P_SEND, send_keys, NULL, "Sends a message.");
STEP(receive, WEFT_P2P_RECEIVE, receive_keys, NULL, "Receives a message and verifies its bytes.");
STEP(probe, WEFT_P2P_PROBE, probe_keys, NULL, "Looks for a message without receiving it.");
STEP(start, WEFT_P2P_START, request_keys, "request",
     "Starts a persistent request; a send's buffer is filled anew.");
STEP(wait, WEFT_P2P_WAIT, wait_keys, "request", "Waits for a request and checks its status.");
STEP(cancel, WEFT_P2P_CANCEL, request_keys, "request", "Asks to cancel a request.");
STEP(attach, WEFT_P2P_ATTACH, attach_keys, "size", "Attaches space for buffered sends.");
STEP(detach, WEFT_P2P_DETACH, no_keys, NULL, "Detaches it, once the copies have left.");
STEP(sleep, WEFT_P2P_SLEEP, sleep_keys, "for", "Waits, while the runtime keeps working.");
STEP(barrier, WEFT_P2P_BARRIER, no_keys, NULL,
     "Waits for all the item's ranks, through control messages.");

static bool makes_request(const struct weft_p2p_step *step)
{
    return step->call == WEFT_P2P_SEND || step->call == WEFT_P2P_RECEIVE;
}

static bool find_origin(struct weft_decoder *decoder, struct weft_p2p_script *script, size_t index)
{
    struct weft_p2p_step *step = &script->steps[index];
    const struct weft_node *map = script->items.items[index].node;
    step->origin = index;
    if (makes_request(step) && step->persistent && !step->request) {
        return weft_reject(decoder, weft_node_at(map, "persistent"), "add 'request: NAME'",
                           "a persistent request needs a name");
    }
    if (makes_request(step) || !step->request) {
        return true;
    }
    while (step->origin-- > 0) {
        const struct weft_p2p_step *earlier = &script->steps[step->origin];
        if (makes_request(earlier) && earlier->request &&
            strcmp(earlier->request, step->request) == 0) {
            return true;
        }
    }
    return weft_reject(decoder, weft_node_at(map, "request"),
                       "name it with 'request' in an earlier send or receive",
                       "there is no request '%s'", step->request);
}

static bool check_takers(struct weft_decoder *decoder, const struct weft_p2p_script *script,
                         const struct weft_p2p_step *step, const struct weft_node *map)
{
    if (step->call == WEFT_P2P_BARRIER && step->ranks.count > 0) {
        return weft_reject(decoder, weft_node_at(map, "rank"), "remove 'rank'",
                           "all the item's ranks take a barrier");
    }
    for (uint32_t i = 0; i < step->ranks.count; i++) {
        if (!weft_members_has(&script->ranks, step->ranks.items[i])) {
            return weft_reject(decoder, weft_node_at(map, "rank"), "add it to 'ranks'",
                               "rank %u is not among the item's ranks", step->ranks.items[i]);
        }
    }
    bool checks = step->got_from != WEFT_P2P_UNCHECKED || step->got_tag != WEFT_P2P_UNCHECKED ||
                  step->got_bytes != WEFT_P2P_UNCHECKED;
    if (checks && makes_request(step) && step->request) {
        return weft_reject(decoder, map, "move the 'got_' keys to its 'wait'",
                           "a non-blocking receive has no status yet");
    }
    return true;
}

static bool check(struct weft_decoder *decoder, void *value, const struct weft_node *map)
{
    struct weft_p2p_script *script = value;
    size_t count = script->items.count;
    if (count == 0 || count > MOST_STEPS) {
        return weft_reject(decoder, weft_node_at(map, "steps"),
                           "for many messages, use fragment traffic",
                           "a script has from 1 to %d steps", MOST_STEPS);
    }
    script->steps = weft_arena_alloc(weft_decoder_arena(decoder), count, sizeof *script->steps);
    for (size_t i = 0; i < count; i++) {
        const struct weft_item *item = &script->items.items[i];
        const struct weft_p2p_step *common = item->common;
        struct weft_p2p_step *step = &script->steps[i];
        *step = *(const struct weft_p2p_step *)item->value;
        step->call = WEFT_CONTAINER_OF(item->kind, struct step_kind, kind)->call;
        step->name = item->kind->name;
        step->ranks = common->ranks;
        step->expected = common->expected;
        if (!check_takers(decoder, script, step, item->node) || !find_origin(decoder, script, i)) {
            return false;
        }
    }
    return true;
}

static const struct weft_key script_keys[] = {
    {"ranks", &weft_type_ranks, WEFT_FIELD(struct weft_p2p_script, ranks), .fallback = "all",
     .help = "Who runs the script."},
    {"steps", &weft_type_item, WEFT_LIST_FIELD(struct weft_p2p_script, items), .required = true,
     .family = &step_family, .help = "The calls; each rank makes its own, in this order."},
    {0},
};

const struct weft_table weft_p2p_script_table = {
    .keys = script_keys,
    .size = sizeof(struct weft_p2p_script),
    .check = check,
};
