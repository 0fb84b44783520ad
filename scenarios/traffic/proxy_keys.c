#include "scenarios/traffic/proxy_keys.h"

#include "core/iof/iof.h"
#include "scenarios/format/memory.h"

#define LARGEST_BYTES ((uint64_t)1 << 40)
#define LONGEST_NS ((uint64_t)3600 * 1000000000)

#define STEP(member) WEFT_FIELD(struct weft_proxy_step, member)
#define SINK(member) WEFT_FIELD(struct weft_proxy_sink_keys, member)
#define FIELD(member) WEFT_FIELD(struct weft_proxy_traffic, member)

enum { MOST_WRITES = 10000000, MOST_STREAMS = 1000, MOST_SINKS = 1000 };

const char *const weft_proxy_action_words[] = {
    "publish", "subscribe", "unpublish", "unsubscribe", "close", NULL,
};
static const char *const origins[] = {"each", "job", "any", NULL};
static const char *const results[] = {"ok", "not_found", NULL};
static const char *const stream_words[] = {"stdin", "stdout", "stderr", "user", NULL};

static bool decode_stream(struct weft_decoder *decoder, const struct weft_key *key,
                          const struct weft_node *node, void *field)
{
    bool numeric = node->kind == WEFT_NODE_SCALAR && node->text[0] >= '0' && node->text[0] <= '9';
    struct weft_key plain = {key->name, numeric ? &weft_type_count : &weft_type_word,
                             .size = key->size, .max = WEFT_PROXY_MAX_STREAM,
                             .words = stream_words};
    return plain.type->decode(decoder, &plain, node, field);
}

static const struct weft_value_type stream_type = {
    "stream",
    "{\"anyOf\": [{\"enum\": [\"stdin\", \"stdout\", \"stderr\", \"user\"]}, "
    "{\"type\": \"integer\", \"minimum\": 0, \"maximum\": 65535}]}",
    .decode = decode_stream,
};

static const struct weft_key step_keys[] = {
    {"do", &weft_type_word, STEP(action), .required = true, .words = weft_proxy_action_words,
     .help = "What the sink does; `close` destroys it, and must come last."},
    {"at", &weft_type_duration, STEP(at_ns), .fallback = "0ns", .max = LONGEST_NS,
     .help = "No sooner than this after the item's start."},
    {"bytes", &weft_type_size, STEP(bytes), .fallback = "0B",
     .help = "Once the sink has taken this much; it then acts from within its own callback."},
    {"result", &weft_type_word, STEP(not_found), .fallback = "ok", .words = results,
     .help = "What the service must answer."},
    {0},
};

static const struct weft_table step_table = {step_keys, sizeof(struct weft_proxy_step),
                                             .shorthand = "do"};

static bool check_sink(struct weft_decoder *decoder, void *value, const struct weft_node *map)
{
    struct weft_proxy_sink_keys *sink = value;
    sink->node = map;
    sink->partial = !sink->published || !sink->subscribed;
    for (size_t i = 0; i < sink->steps.count; i++) {
        enum weft_proxy_action action = sink->steps.items[i].action;
        sink->partial |= action != WEFT_PROXY_PUBLISH && action != WEFT_PROXY_SUBSCRIBE;
        if (action == WEFT_PROXY_CLOSE && i + 1 < sink->steps.count) {
            return weft_reject(decoder, weft_node_at(map, "steps"), "make it the last step",
                               "a sink can do nothing after 'close'");
        }
    }
    return true;
}

static const struct weft_key sink_keys[] = {
    {"at", &weft_type_processes, SINK(at), .required = true,
     .help = "The processes that each hold such a sink."},
    {"origin", &weft_type_word, WEFT_LIST_FIELD(struct weft_proxy_sink_keys, origins),
     .words = origins,
     .help = "Subscribes to each of `from`, to their whole job, or to any process; a list overlaps "
             "them. By default `job` if `from` is all, and otherwise `each`."},
    {"any_tag", &weft_type_bool, SINK(any_tag), .fallback = "false",
     .help = "Its subscriptions name no stream."},
    {"published", &weft_type_bool, SINK(published), .fallback = "true",
     .help = "Whether it is published before anything is written."},
    {"subscribed", &weft_type_bool, SINK(subscribed), .fallback = "true",
     .help = "Whether it is subscribed before anything is written."},
    {"chunk", &weft_type_size, SINK(chunk_bytes), .min = 1,
     .help = "The most that it takes at once; by default all that it is offered."},
    {"pause", &weft_type_duration, SINK(pause_ns), .fallback = "0ns", .max = LONGEST_NS,
     .help = "How long it takes nothing more, each time that it has taken something."},
    {"steps", &weft_type_table, WEFT_LIST_FIELD(struct weft_proxy_sink_keys, steps),
     .table = &step_table, .help = "What it does later, in order."},
    {0},
};

static const struct weft_table sink_table = {sink_keys, sizeof(struct weft_proxy_sink_keys),
                                             .check = check_sink, .shorthand = "at"};

static const struct weft_key keys[] = {
    {"from", &weft_type_processes, FIELD(plan.from),
     .help = "The writers: by default all ranks, or for stdin the launcher."},
    {"stream", &stream_type, WEFT_LIST_FIELD(struct weft_proxy_traffic, streams),
     .fallback = "stdout",
     .help = "stdin, stdout, stderr, or a user stream (`user` or a number from 3); or a list."},
    {"to", &weft_type_processes, FIELD(plan.to),
     .help = "Processes that take every byte: without `sinks`, by default the launcher, or for "
             "stdin rank 0."},
    {"sinks", &weft_type_table, WEFT_LIST_FIELD(struct weft_proxy_traffic, sinks),
     .table = &sink_table, .help = "Sinks that are slow, late, leave or use wildcards."},
    {"size", &weft_type_sizes, FIELD(plan.sizes), .fallback = "1KiB", .max = LARGEST_BYTES,
     .help = "The length of each write: a size, a list used in turn, or a range."},
    {"count", &weft_type_count, FIELD(plan.count), .fallback = "1", .min = 1, .max = MOST_WRITES,
     .help = "Writes by each writer to each stream."},
    {"interval", &weft_type_duration, FIELD(plan.interval_ns), .fallback = "0ns", .max = LONGEST_NS,
     .help = "Write n begins no sooner than n intervals after the start."},
    {"csv", &weft_type_recording, FIELD(plan.recording), .max = LARGEST_BYTES,
     .help = "A file of recorded writes; each pair of `from` and `to` in it has a user stream."},
    {"flush", &weft_type_bool, FIELD(flush), .fallback = "false",
     .help = "Flushes after each write, and checks that the sinks have it. Not stdout or stderr."},
    {0},
};

/* Gives a set of processes its default, as if the user had written that. */
static bool default_to(struct weft_decoder *decoder, const struct weft_node *map, const char *text,
                       struct weft_members *members)
{
    struct weft_node node = *map;
    node.kind = WEFT_NODE_SCALAR;
    node.text = text;
    return weft_type_processes.decode(decoder, &keys[0], &node, members);
}

static bool check_streams(struct weft_decoder *decoder, struct weft_proxy_traffic *traffic,
                          const struct weft_node *map)
{
    const struct weft_node *at = weft_node_at(map, "stream");
    if (traffic->streams.count == 0 || traffic->streams.count > MOST_STREAMS) {
        return weft_reject(decoder, at, NULL, "an item has from 1 to %d streams", MOST_STREAMS);
    }
    for (size_t i = 0; i < traffic->streams.count; i++) {
        uint32_t stream = traffic->streams.items[i];
        bool output = stream == WEFT_IOF_STDOUT || stream == WEFT_IOF_STDERR;
        traffic->input |= stream == WEFT_IOF_STDIN;
        for (size_t j = 0; j < i; j++) {
            if (traffic->streams.items[j] == stream) {
                return weft_reject(decoder, at, "list it once", "stream %u is repeated", stream);
            }
        }
        if (output && (traffic->flush || traffic->plan.from.launcher)) {
            return weft_reject(decoder, weft_node_at(map, traffic->flush ? "flush" : "from"),
                               "write 'stream: user'",
                               traffic->flush ? "a rank cannot flush %s: its node's proxy reads it"
                                              : "the launcher's own %s is not forwarded",
                               stream_words[stream]);
        }
    }
    return !traffic->input || traffic->streams.count == 1 ||
           weft_reject(decoder, at, "give stdin an item of its own",
                       "stdin cannot be listed with other streams");
}

static bool check_input_sink(struct weft_decoder *decoder, const struct weft_proxy_sink_keys *sink)
{
    if (sink->at.launcher) {
        return weft_reject(decoder, sink->node, "name ranks", "stdin cannot go to the launcher");
    }
    bool routed = sink->origins.count > 0 || sink->any_tag || !sink->published || !sink->subscribed;
    for (size_t i = 0; i < sink->steps.count; i++) {
        routed |= sink->steps.items[i].action != WEFT_PROXY_CLOSE;
    }
    return !routed || weft_reject(decoder, sink->node, "use only at, chunk, pause and 'close'",
                                  "a rank's stdin is published and subscribed by its node's proxy");
}

static bool check_input(struct weft_decoder *decoder, const struct weft_proxy_traffic *traffic,
                        const struct weft_node *map)
{
    if (traffic->plan.from.count + traffic->plan.from.launcher != 1) {
        return weft_reject(decoder, weft_node_at(map, "from"), "name the launcher, or one rank",
                           "stdin has one writer");
    }
    for (size_t i = 0; i < traffic->sinks.count; i++) {
        if (!check_input_sink(decoder, &traffic->sinks.items[i])) {
            return false;
        }
    }
    return true;
}

static void add_plain_sink(struct weft_decoder *decoder, struct weft_proxy_traffic *traffic,
                           const struct weft_node *map)
{
    struct weft_proxy_sink_keys *sinks =
        weft_arena_alloc(weft_decoder_arena(decoder), traffic->sinks.count + 1, sizeof *sinks);
    sinks[0] = (struct weft_proxy_sink_keys){.at = traffic->plan.to,
                                             .published = true,
                                             .subscribed = true,
                                             .node = weft_node_at(map, "to")};
    for (size_t i = 0; i < traffic->sinks.count; i++) {
        sinks[i + 1] = traffic->sinks.items[i];
    }
    traffic->sinks.items = sinks;
    traffic->sinks.count++;
}

static bool check_recorded(struct weft_decoder *decoder, struct weft_proxy_traffic *traffic,
                           const struct weft_node *map)
{
    traffic->streams.items[0] = WEFT_IOF_USER;
    add_plain_sink(decoder, traffic, map);
    uint32_t most = WEFT_PROXY_MAX_STREAM - WEFT_IOF_USER;
    return traffic->plan.to.count <= most ||
           weft_reject(decoder, weft_node_at(map, "csv"), "split the file between items",
                       "recorded proxy traffic has %u receivers at most", most);
}

static bool check(struct weft_decoder *decoder, void *value, const struct weft_node *map)
{
    struct weft_proxy_traffic *traffic = value;
    struct weft_plan *plan = &traffic->plan;
    if (!weft_plan_check(decoder, plan, map, (const char *[]){"stream", "sinks", NULL})) {
        return false;
    }
    if (plan->by_pair) {
        return check_recorded(decoder, traffic, map);
    }
    if (traffic->sinks.count > MOST_SINKS) {
        return weft_reject(decoder, weft_node_at(map, "sinks"), "list several processes in 'at'",
                           "an item has %d sinks at most", MOST_SINKS);
    }
    bool lacks_sinks = !weft_node_get(map, "to") && !weft_node_get(map, "sinks");
    if (!check_streams(decoder, traffic, map) ||
        (!weft_node_get(map, "from") &&
         !default_to(decoder, map, traffic->input ? "launcher" : "all", &plan->from)) ||
        (lacks_sinks && !default_to(decoder, map, traffic->input ? "0" : "launcher", &plan->to))) {
        return false;
    }
    if (plan->to.count > 0 || plan->to.launcher) {
        add_plain_sink(decoder, traffic, map);
    }
    for (uint64_t i = 0; i < plan->count; i++) {
        traffic->total_bytes += weft_sizes_at(&plan->sizes, 0, i);
    }
    return !traffic->input || check_input(decoder, traffic, map);
}

const struct weft_table weft_proxy_traffic_table = {keys, sizeof(struct weft_proxy_traffic),
                                                    .check = check};
