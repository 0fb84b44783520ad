#include "scenarios/traffic/qos_keys.h"

#include <inttypes.h>

#include "core/qos/packet.h"
#include "scenarios/format/settings.h"
#include "sim/device/devices.h"

#define LONGEST_NS ((uint64_t)3600 * 1000000000)

static const char *const policies[] = {"noop", "ack", NULL};
static const char *const any_policies[] = {"noop", "ack", "other", NULL};
static const char *const outcomes[] = {"ok", "gives_up", "any", NULL};
static const char *const results[] = {"duplicate", "ok", "argument", "unsupported", NULL};
static const enum weft_status result_statuses[] = {WEFT_ERR_DUPLICATE, WEFT_OK, WEFT_ERR_ARGUMENT,
                                                   WEFT_ERR_UNSUPPORTED};
/* By enum weft_qos_key. */
static const char *const attribute_names[] = {
    "policy", "window", "service_level", "timeout", "first_sequence", "retry", "retry_limit", NULL,
};

/* Both tables' structs start with these. */
#define ATTRIBUTE(member) WEFT_FIELD(struct weft_qos_attribute_keys, member)
#define OPEN(member) WEFT_FIELD(struct weft_qos_extra_open, member)
#define FIELD(member) WEFT_FIELD(struct weft_qos_traffic, member)

static bool check_open(struct weft_decoder *, void *value, const struct weft_node *map)
{
    struct weft_qos_extra_open *open = value;
    open->node = map;
    open->result = result_statuses[open->result_word];
    return true;
}

static const struct weft_key open_keys[] = {
    {"policy", &weft_type_word, ATTRIBUTE(policy), .words = any_policies,
     .help = "Replaces the item's; `other` is one that the runtime lacks."},
    {"window", &weft_type_count, ATTRIBUTE(window), .help = "Replaces the item's."},
    {"timeout", &weft_type_duration, ATTRIBUTE(timeout_ns), .max = LONGEST_NS,
     .help = "Replaces the item's."},
    {"retry", &weft_type_bool, ATTRIBUTE(retry), .help = "Replaces the item's."},
    {"retry_limit", &weft_type_count, ATTRIBUTE(retry_limit), .help = "Replaces the item's."},
    {"service_level", &weft_type_count, ATTRIBUTE(service_level), .help = "Replaces the item's."},
    {"first_sequence", &weft_type_count, ATTRIBUTE(first_sequence), .help = "Replaces the item's."},
    {"without", &weft_type_word, WEFT_LIST_FIELD(struct weft_qos_extra_open, without),
     .words = attribute_names, .help = "Attributes of the item's that are left out."},
    {"result", &weft_type_word, OPEN(result_word), .fallback = "duplicate", .words = results,
     .help = "What the open must report; a channel that opens is closed again."},
    {"reason", &weft_type_text, OPEN(reason), .help = "Text that a refusal's reason must contain."},
    {0},
};

static const struct weft_table open_table = {open_keys, sizeof(struct weft_qos_extra_open),
                                             .check = check_open, .shorthand = "result"};

static const struct weft_key keys[] = {
    {"from", &weft_type_ranks, FIELD(plan.from),
     .help = "The senders; each opens a channel to each of `to`."},
    {"to", &weft_type_ranks, FIELD(plan.to), .help = "The receivers."},
    {"policy", &weft_type_word, ATTRIBUTE(policy), .fallback = "ack", .words = policies,
     .help = "Pass-through, which may lose messages, or acknowledged."},
    {"window", &weft_type_count, ATTRIBUTE(window), .fallback = "16", .min = 1, .max = 1000,
     .help = "Segments that may be unacknowledged, 100 at most; `noop` does not enforce it."},
    {"timeout", &weft_type_duration, ATTRIBUTE(timeout_ns), .fallback = "1ms", .min = 1000,
     .max = LONGEST_NS, .help = "The wait before the first resend, in whole microseconds."},
    {"retry", &weft_type_bool, ATTRIBUTE(retry), .fallback = "true",
     .help = "Whether to resend; without it, the first timeout fails the channel."},
    {"retry_limit", &weft_type_count, ATTRIBUTE(retry_limit),
     .help = "Resends of one segment before giving up; by default they outlast 30 s of silence."},
    {"service_level", &weft_type_count, ATTRIBUTE(service_level), .fallback = "0", .max = 15,
     .help = "The service level of the channel's datagrams, in both directions."},
    {"first_sequence", &weft_type_count, ATTRIBUTE(first_sequence), .fallback = "1",
     .help = "The number of the first segment; it wraps at 2^32."},
    {"size", &weft_type_sizes, FIELD(plan.sizes), .fallback = "8B",
     .max = WEFT_QOS_MAX_MESSAGE_BYTES,
     .help = "The length of each message: a size, a list used in turn, or a range."},
    {"count", &weft_type_count, FIELD(plan.count), .fallback = "1", .max = 1000000000,
     .help = "Messages on each channel."},
    {"interval", &weft_type_duration, FIELD(plan.interval_ns), .fallback = "0ns", .max = LONGEST_NS,
     .help = "Message n leaves no sooner than n intervals after the start."},
    {"csv", &weft_type_recording, FIELD(plan.recording), .max = WEFT_QOS_MAX_MESSAGE_BYTES,
     .help = "A file of recorded messages, with the columns time, from, to, size and tag."},
    {"prompt", &weft_type_bool, FIELD(prompt), .fallback = "false",
     .help = "Each message asks to be acknowledged on arrival."},
    {"opens", &weft_type_table, WEFT_LIST_FIELD(struct weft_qos_traffic, opens),
     .table = &open_table, .help = "Further opens to the same peer, each with its result."},
    {"close_while_busy", &weft_type_bool, FIELD(close_while_busy), .fallback = "false",
     .help = "Tries to close after each send, which must report busy."},
    {"probe_after", &weft_type_duration, FIELD(probe_after_ns), .min = 1, .max = LONGEST_NS,
     .help = "Stays idle this long after the last message, then probes the peer and closes."},
    {"outcome", &weft_type_word, FIELD(outcome), .fallback = "ok", .words = outcomes,
     .help = "How each channel must end: closed, having given up on its peer, or either."},
    {0},
};

static uint32_t value_of(const struct weft_qos_attribute_keys *attributes, enum weft_qos_key key)
{
    const uint32_t values[WEFT_QOS_KEY_COUNT] = {
        [WEFT_QOS_POLICY] = attributes->policy,
        [WEFT_QOS_WINDOW] = attributes->window,
        [WEFT_QOS_SERVICE_LEVEL] = attributes->service_level,
        [WEFT_QOS_TIMEOUT_US] = (uint32_t)((attributes->timeout_ns + 999) / 1000),
        [WEFT_QOS_FIRST_SEQUENCE] = attributes->first_sequence,
        [WEFT_QOS_RETRY] = attributes->retry,
        [WEFT_QOS_RETRY_LIMIT] = attributes->retry_limit,
    };
    return values[key];
}

static bool item_has(const struct weft_qos_traffic *traffic, const struct weft_node *map,
                     enum weft_qos_key key)
{
    return key == WEFT_QOS_POLICY || key == WEFT_QOS_WINDOW ||
           (key == WEFT_QOS_TIMEOUT_US && traffic->attributes.policy == WEFT_QOS_ACK) ||
           weft_node_get(map, attribute_names[key]);
}

static void append(struct weft_qos_attribute_keys *to, const struct weft_qos_attribute_keys *from,
                   enum weft_qos_key key)
{
    to->list[to->count++] = weft_qos_attribute_of(key, value_of(from, key));
}

static void derive_open(struct weft_qos_extra_open *open, const struct weft_qos_traffic *traffic,
                        const struct weft_node *map)
{
    for (unsigned key = 0; key < WEFT_QOS_KEY_COUNT; key++) {
        bool inherited = item_has(traffic, map, key);
        for (size_t i = 0; i < open->without.count; i++) {
            inherited &= open->without.items[i] != key;
        }
        if (weft_node_get(open->node, attribute_names[key])) {
            append(&open->attributes, &open->attributes, key);
        } else if (inherited) {
            append(&open->attributes, &traffic->attributes, key);
        }
    }
}

static bool check_attributes(struct weft_decoder *decoder, struct weft_qos_traffic *traffic,
                             const struct weft_node *map)
{
    struct weft_qos_attribute_keys *attributes = &traffic->attributes;
    for (unsigned key = 0; key < WEFT_QOS_KEY_COUNT; key++) {
        if (item_has(traffic, map, key)) {
            append(attributes, attributes, key);
        }
    }
    if (attributes->policy == WEFT_QOS_ACK && attributes->window > WEFT_QOS_MAX_ACK_WINDOW) {
        return weft_reject(decoder, weft_node_at(map, "window"), "use a window from 1 to 100",
                           "an acknowledged channel's window cannot be %u", attributes->window);
    }
    static const char *const acknowledged[] = {"timeout",     "first_sequence", "retry",
                                               "retry_limit", "prompt",         "probe_after"};
    for (size_t i = 0; attributes->policy == WEFT_QOS_NOOP && i < WEFT_COUNT_OF(acknowledged);
         i++) {
        if (weft_node_get(map, acknowledged[i])) {
            return weft_reject(decoder, weft_node_at(map, acknowledged[i]),
                               "remove it, or write 'policy: ack'",
                               "'%s' does not apply to the noop policy", acknowledged[i]);
        }
    }
    return true;
}

static bool check_fits_datagram(struct weft_decoder *decoder, const struct weft_plan *plan,
                                const struct weft_node *map)
{
    uint64_t largest = plan->sizes.count == 0 ? plan->sizes.max : 0;
    for (size_t i = 0; i < plan->sizes.count; i++) {
        largest = WEFT_MAX(largest, plan->sizes.items[i]);
    }
    for (size_t i = 0; i < plan->recording.count; i++) {
        largest = WEFT_MAX(largest, plan->recording.messages[i].bytes);
    }
    uint64_t room =
        weft_scenario_device(weft_decoder_scenario(decoder))->mtu - WEFT_QOS_DATA_HEADER_BYTES;
    return largest <= room ||
           weft_reject(decoder, weft_node_at(map, plan->by_pair ? "csv" : "size"),
                       "write 'policy: ack', which segments long messages",
                       "a noop message holds %" PRIu64 " bytes at this MTU, not %" PRIu64, room,
                       largest);
}

static bool check(struct weft_decoder *decoder, void *value, const struct weft_node *map)
{
    struct weft_qos_traffic *traffic = value;
    struct weft_plan *plan = &traffic->plan;
    if (!weft_plan_check(decoder, plan, map, (const char *[]){NULL}) ||
        !check_attributes(decoder, traffic, map)) {
        return false;
    }
    if (plan->from.count == 0 || plan->to.count == 0) {
        return weft_reject(decoder, map, "name a rank, a list of ranks, or all",
                           "qos traffic needs '%s'", plan->from.count == 0 ? "from" : "to");
    }
    for (size_t i = 0; i < traffic->opens.count; i++) {
        derive_open(&traffic->opens.items[i], traffic, map);
    }
    return traffic->attributes.policy == WEFT_QOS_ACK || check_fits_datagram(decoder, plan, map);
}

const struct weft_table weft_qos_traffic_table = {keys, sizeof(struct weft_qos_traffic),
                                                  .check = check};
