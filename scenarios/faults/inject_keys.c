#include "scenarios/faults/inject_keys.h"

#include <stdlib.h>

#include "core/fragment/packet.h"
#include "core/registry/protocol.h"
#include "scenarios/faults/process_keys.h"

static const char *const channel_packets[] = {"open",  "reply", "data",   "ack",
                                              "probe", "close", "closed", NULL};
static const char *const forwarding_messages[] = {
    "data", "ack", "publish", "unpublish", "subscribe", "unsubscribe", "reply", NULL};
static const char *const handshakes[] = {"request", "accept", "reset", NULL};
static const char *const job_messages[] = {"hello",   "lookup", "contacts", "arrive", "report",
                                           "release", "ended",  "abort",    "lost",   "died",
                                           "signal",  "kill",   "dismiss",  NULL};
static const char *const registry_news[] = {"notify", "relay", "ended", NULL};

static const struct layer {
    const char *name;
    unsigned routes;
    size_t kind_offset;
    const char *const *kinds; /* By value, from `first_kind`. */
    int first_kind;
} layers[] = {
    {"fragment", 1U << WEFT_ROUTE_CONNECTION, 0, weft_packet_names},
    {"qos", 1U << WEFT_ROUTE_DATAGRAM, sizeof(uint64_t), channel_packets},
    {"iof", 1U << WEFT_CONTROL_IOF_SERVICE | 1U << WEFT_CONTROL_IOF_PROXY, 0, forwarding_messages},
    {"connect", 1U << WEFT_CONTROL_CONNECT, 0, handshakes},
    {"job", 1U << WEFT_CONTROL_JOB, 0, job_messages},
    {"registry", 1U << WEFT_CONTROL_REGISTRY_SERVER | 1U << WEFT_CONTROL_REGISTRY_CLIENT, 0,
     weft_registry_code_names},
    {"registry", 1U << WEFT_CONTROL_REGISTRY_CLIENT, 0, registry_news, WEFT_REGISTRY_NOTIFY},
};

struct catalogue {
    const char **words;
    struct weft_message_class *classes;
    size_t count;
};

static void list_class(struct catalogue *catalogue, const char *word, const struct layer *layer,
                       int kind)
{
    size_t count = catalogue->count;
    *WEFT_APPEND(catalogue->words, count) = word;
    *WEFT_APPEND(catalogue->classes, catalogue->count) =
        (struct weft_message_class){layer->routes, layer->kind_offset, kind};
}

static bool decode_class(struct weft_decoder *decoder, const struct weft_key *key,
                         const struct weft_node *node, void *field)
{
    struct catalogue catalogue = {0};
    for (const struct layer *layer = layers; layer < layers + WEFT_COUNT_OF(layers); layer++) {
        if (layer->first_kind == 0) {
            list_class(&catalogue, layer->name, layer, -1);
        }
        for (int i = 0; layer->kinds[i]; i++) {
            list_class(&catalogue,
                       weft_arena_format(weft_decoder_arena(decoder), "%s.%s", layer->name,
                                         layer->kinds[i]),
                       layer, layer->first_kind + i);
        }
    }
    *WEFT_APPEND(catalogue.words, catalogue.count) = NULL;
    int index = weft_fault_word(decoder, node, key->name, catalogue.words);
    if (index >= 0) {
        *(struct weft_message_class *)field = catalogue.classes[index];
    }
    free(catalogue.words);
    free(catalogue.classes);
    return index >= 0;
}

static const struct weft_value_type class_type = {"message", "{\"type\": \"string\"}",
                                                  decode_class};

static void invert(void *value)
{
    ((struct weft_byte_change *)value)->value = -1;
}

static const struct weft_key change_keys[] = {
    {"offset", &weft_type_integer, WEFT_FIELD(struct weft_byte_change, offset), .required = true,
     .min = INT32_MIN, .max = INT32_MAX,
     .help = "The byte to change; a negative number counts from the end."},
    {"value", &weft_type_count, WEFT_FIELD(struct weft_byte_change, value), .max = UINT8_MAX,
     .help = "What it becomes; by default, its inverse."},
    {0},
};
static const struct weft_table change_table = {change_keys, sizeof(struct weft_byte_change),
                                               .preset = invert, .shorthand = "offset"};

static bool check(struct weft_decoder *decoder, void *value, const struct weft_node *map)
{
    struct weft_inject_fault *fault = value;
    fault->truncates = weft_node_get(map, "truncate");
    if (fault->repeat_after > 0 && fault->repeats == 0) {
        return weft_reject(decoder, weft_node_at(map, "repeat_after"), "add 'repeat: 1'",
                           "there is no repeat to put off");
    }
    return fault->truncates || fault->changes.count > 0 || fault->repeats > 0 ||
           weft_reject(decoder, map, "give 'truncate', 'alter' or 'repeat'",
                       "this leaves the message as it was");
}

#define FIELD(member) WEFT_FIELD(struct weft_inject_fault, member)

static const struct weft_key keys[] = {
    {"message", &class_type, FIELD(message), .required = true,
     .help = "A layer's messages, or one kind of them, such as fragment.fin."},
    WEFT_SUBJECT_KEYS(struct weft_inject_fault, senders),
    {"truncate", &weft_type_integer, FIELD(keep), .min = INT32_MIN, .max = INT32_MAX,
     .help = "How many bytes to keep; a negative number is how many to cut."},
    {"alter", &weft_type_table, WEFT_LIST_FIELD(struct weft_inject_fault, changes),
     .table = &change_table, .help = "The bytes to change."},
    {"repeat", &weft_type_count, FIELD(repeats), .min = 1, .max = 1000,
     .help = "The message goes as it is, and then this many copies, which are what is truncated or "
             "altered."},
    {"repeat_after", &weft_type_count, FIELD(repeat_after),
     .help = "How many further messages to the same peer go before the copies."},
    {0},
};
static const struct weft_table table = {keys, sizeof(struct weft_inject_fault), .check = check};

WEFT_FAULT_KIND(inject, table, "Truncates, alters or repeats a runtime message as it is sent.",
                WEFT_FAULT_FILTER, true);

bool weft_faults_alter_messages(const struct weft_scenario *scenario)
{
    const struct weft_fault_list *list = weft_scenario_faults(scenario);
    bool alters = false;
    for (size_t i = 0; i < list->faults.count; i++) {
        const struct weft_fault_kind *kind = weft_fault_kind_of(&list->faults.items[i]);
        alters |= kind == &weft_fault_inject || kind == &weft_fault_corrupt;
    }
    return alters;
}
