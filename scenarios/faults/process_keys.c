#include "scenarios/faults/process_keys.h"

#include <errno.h>
#include <string.h>
#include <strings.h>

static bool check_victims(struct weft_decoder *decoder, void *value, const struct weft_node *map)
{
    const struct weft_process_fault *fault = value;
    return weft_subjects_given(&fault->victims) || weft_node_get(map, "when") ||
           weft_reject(decoder, map, "give 'node', 'rank', 'process' or 'when'",
                       "this fault names no process");
}

static bool check_pause(struct weft_decoder *decoder, void *value, const struct weft_node *map)
{
    return check_victims(decoder, value, map) &&
           (weft_node_get(map, "for") ||
            weft_reject(decoder, map, "for example, for: 1ms", "a pause needs a length"));
}

static const struct weft_key victim_keys[] = {WEFT_SUBJECT_KEYS(struct weft_process_fault, victims),
                                              {0}};
static const struct weft_table pause_table = {victim_keys, sizeof(struct weft_process_fault),
                                              .check = check_pause};
static const struct weft_table crash_table = {victim_keys, sizeof(struct weft_process_fault),
                                              .check = check_victims, .shorthand = "node"};

static bool decode_errno(struct weft_decoder *decoder, const struct weft_key *,
                         const struct weft_node *node, void *field)
{
    const char *names[EHWPOISON + 2] = {""};
    for (int error = 1; error <= EHWPOISON; error++) {
        names[error] = strerrorname_np(error) ? strerrorname_np(error) : "";
    }
    *(int *)field = weft_fault_word(decoder, node, "errno", names);
    return *(int *)field > 0;
}

static const struct weft_value_type errno_type = {"errno name", "{\"type\": \"string\"}",
                                                  decode_errno};

static bool check_call(struct weft_decoder *decoder, void *value, const struct weft_node *map)
{
    struct weft_call_fault *fault = value;
    fault->allocation = strcasecmp(fault->call, "alloc") == 0;
    fault->op = -1;
    return !fault->allocation || fault->error == ENOMEM ||
           weft_reject(decoder, weft_node_at(map, "errno"), "remove it",
                       "an allocation fails only for lack of memory");
}

static const struct weft_key call_keys[] = {
    {"call", &weft_type_text, WEFT_FIELD(struct weft_call_fault, call), .required = true,
     .help = "A verbs call such as ibv_reg_mr, `verbs` for any that may fail, or `alloc` for the "
             "runtime's allocations."},
    {"errno", &errno_type, WEFT_FIELD(struct weft_call_fault, error), .fallback = "ENOMEM",
     .help = "What a verbs call fails with."},
    WEFT_SUBJECT_KEYS(struct weft_call_fault, callers),
    {0},
};
static const struct weft_table call_table = {call_keys, sizeof(struct weft_call_fault),
                                             .check = check_call, .shorthand = "call"};

static const char *const queues[] = {"send", "recv", "any", NULL};

#define WORK(member) WEFT_FIELD(struct weft_work_fault, member)
#define WORK_KEYS                                                                                  \
    WEFT_SUBJECT_KEYS(struct weft_work_fault, owners),                                             \
        {"opcode", &weft_type_text, WORK(opcode_name),                                             \
         .help = "Only work requests with this opcode, such as send or rdma_write."},              \
        {"min_size", &weft_type_size, WORK(min_bytes),                                             \
         .help = "Only work requests at least this long."}

static const struct weft_key completion_keys[] = {
    {"status", &weft_type_text, WORK(status_name), .required = true,
     .help = "What it completes with, such as retry_exc_err."},
    {"queue", &weft_type_word, WORK(queue), .fallback = "send", .words = queues,
     .help = "Which work requests it looks at."},
    WORK_KEYS,
    {0},
};
static const struct weft_table completion_table = {completion_keys, sizeof(struct weft_work_fault),
                                                   .shorthand = "status"};

static const struct weft_key corrupt_keys[] = {
    WORK_KEYS,
    {"offset", &weft_type_integer, WORK(offset), .fallback = "-1", .min = INT32_MIN,
     .max = INT32_MAX, .help = "The byte to invert; a negative number counts from the end."},
    {0},
};
static const struct weft_table corrupt_table = {corrupt_keys, sizeof(struct weft_work_fault)};

static void name_every_part(void *value)
{
    *(struct weft_adapter_fault *)value =
        (struct weft_adapter_fault){.adapter = UINT32_MAX, .port = UINT32_MAX, .qp = UINT32_MAX};
}

#define ADAPTER(member) WEFT_FIELD(struct weft_adapter_fault, member)
#define ADAPTER_KEYS                                                                               \
    {"node", &weft_type_hosts, ADAPTER(nodes), .required = true,                                   \
     .help = "The hosts whose adapters it acts on."},                                              \
        {"adapter", &weft_type_count, ADAPTER(adapter), .max = UINT8_MAX,                          \
         .help = "Only this adapter, counting from 0."}
#define ADAPTER_TABLE(keys)                                                                        \
    {keys, sizeof(struct weft_adapter_fault), .preset = name_every_part, .shorthand = "node"}

static const struct weft_key event_keys[] = {
    {"event", &weft_type_text, ADAPTER(event_name), .required = true,
     .help = "The asynchronous event, such as qp_fatal."},
    ADAPTER_KEYS,
    {"qp", &weft_type_count, ADAPTER(qp), .max = (1 << 24) - 1,
     .help = "Only the queue pair with this number, or the queues that it uses."},
    {0},
};
static const struct weft_table event_table = {event_keys, sizeof(struct weft_adapter_fault),
                                              .preset = name_every_part};

static const struct weft_key port_keys[] = {
    ADAPTER_KEYS,
    {"port", &weft_type_count, ADAPTER(port), .min = 1, .max = UINT8_MAX,
     .help = "Only this port, counting from 1."},
    {0},
};
static const struct weft_table port_table = ADAPTER_TABLE(port_keys);

static const struct weft_key device_keys[] = {ADAPTER_KEYS, {0}};
static const struct weft_table device_table = ADAPTER_TABLE(device_keys);

WEFT_FAULT_KIND(pause, pause_table, "Keeps processes from running; their adapters go on.",
                WEFT_FAULT_SPELL);
WEFT_FAULT_KIND(crash, crash_table, "Ends processes, as SIGKILL does.", WEFT_FAULT_STRIKE);
WEFT_FAULT_KIND(fail_call, call_table, "Fails a verbs call or an allocation.", WEFT_FAULT_FILTER,
                true);
WEFT_FAULT_KIND(fail_completion, completion_table,
                "Completes a work request with an error, which fails its queue pair.",
                WEFT_FAULT_FILTER, true);
WEFT_FAULT_KIND(corrupt, corrupt_table, "Inverts one byte of a send or a remote write in flight.",
                WEFT_FAULT_FILTER, true);
WEFT_FAULT_KIND(async_event, event_table, "Raises an asynchronous event, with what it implies.",
                WEFT_FAULT_STRIKE);
WEFT_FAULT_KIND(port_down, port_table, "Takes ports down.", WEFT_FAULT_SPELL);
WEFT_FAULT_KIND(device_down, device_table, "Fails adapters for good.", WEFT_FAULT_STRIKE);
