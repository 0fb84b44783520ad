/* Faults of the virtual adapter. */
#include <string.h>
#include <strings.h>

#include "scenarios/faults/effect.h"
#include "scenarios/faults/process_keys.h"
#include "sim/device/faults.h"

#define CHECK(name, function)                                                                      \
    static const struct weft_fault_check name##_check = {&weft_fault_##name, function};            \
    WEFT_REGISTER(weft_fault_checks, name##_check)
#define EFFECT(name, ...)                                                                          \
    static const struct weft_fault_effect name##_effect = {&weft_fault_##name, __VA_ARGS__};       \
    WEFT_REGISTER(weft_fault_effects, name##_effect)

/* Takes the header's spelling too: IBV_WC_RETRY_EXC_ERR for retry_exc_err. */
static int read_constant(struct weft_decoder *decoder, const struct weft_node *map, const char *key,
                         const char *prefix, const char *const *words)
{
    struct weft_node node = *weft_node_at(map, key);
    node.text += strncasecmp(node.text, prefix, strlen(prefix)) == 0 ? strlen(prefix) : 0;
    return weft_fault_word(decoder, &node, key, words);
}

static bool check_call(struct weft_decoder *decoder, void *value, const struct weft_node *map)
{
    struct weft_call_fault *fault = value;
    const char *words[WEFT_CALL_COUNT + 3] = {[WEFT_CALL_COUNT] = "verbs", "alloc"};
    for (int op = 0; op < WEFT_CALL_COUNT; op++) {
        words[op] = op == WEFT_CALL_REFUSE || op == WEFT_CALL_ACK_EVENTS ? "" : weft_call_names[op];
    }
    int index = weft_fault_word(decoder, weft_node_at(map, "call"), "call", words);
    fault->op = index < WEFT_CALL_COUNT ? index : -1;
    return index >= 0;
}

static bool check_work(struct weft_decoder *decoder, void *value, const struct weft_node *map)
{
    struct weft_work_fault *fault = value;
    fault->opcode = -1;
    if (fault->opcode_name) {
        fault->opcode = read_constant(decoder, map, "opcode", "IBV_WR_", weft_wr_opcode_names);
    }
    return !fault->opcode_name || fault->opcode >= 0;
}

static bool check_completion(struct weft_decoder *decoder, void *value, const struct weft_node *map)
{
    struct weft_work_fault *fault = value;
    fault->status = read_constant(decoder, map, "status", "IBV_WC_", weft_wc_status_names);
    if (fault->status == IBV_WC_SUCCESS) {
        return weft_reject(decoder, weft_node_at(map, "status"), "for example, retry_exc_err",
                           "the status must be an error");
    }
    return fault->status > 0 && check_work(decoder, value, map);
}

static bool check_event(struct weft_decoder *decoder, void *value, const struct weft_node *map)
{
    struct weft_adapter_fault *fault = value;
    fault->event = read_constant(decoder, map, "event", "IBV_EVENT_", weft_async_event_names);
    return fault->event >= 0;
}

CHECK(fail_call, check_call);
CHECK(fail_completion, check_completion);
CHECK(corrupt, check_work);
CHECK(async_event, check_event);

struct hooked {
    struct weft_sim_fault sim;
    struct weft_device_hook hook;
};

static struct weft_fault *fault_of(struct weft_device_hook *hook)
{
    return WEFT_CONTAINER_OF(hook, struct hooked, hook)->sim.fault;
}

static int fail_call(struct weft_device_hook *hook, struct weft_actor *caller, enum weft_call_op op)
{
    const struct weft_call_fault *config = fault_of(hook)->config;
    bool named = config->op < 0 ? weft_call_traits[op] & WEFT_CALL_FALLIBLE : config->op == (int)op;
    return named &&
                   weft_subjects_include(&config->callers, weft_process_name(caller),
                                         caller->node) &&
                   weft_fault_strikes(fault_of(hook))
               ? config->error
               : 0;
}

static bool names_work(const struct weft_work_fault *config, const struct weft_work_info *work)
{
    return (config->queue == WEFT_QUEUE_ANY ||
            (config->queue == WEFT_QUEUE_RECEIVE) == work->receive) &&
           (config->opcode < 0 || config->opcode == (int)work->opcode) &&
           work->length >= config->min_bytes &&
           weft_subjects_include(&config->owners, weft_process_name(work->process),
                                 work->process->node);
}

static enum ibv_wc_status fail_work(struct weft_device_hook *hook,
                                    const struct weft_work_info *work)
{
    const struct weft_work_fault *config = fault_of(hook)->config;
    return names_work(config, work) && weft_fault_strikes(fault_of(hook))
               ? (enum ibv_wc_status)config->status
               : IBV_WC_SUCCESS;
}

static void tamper(struct weft_device_hook *hook, const struct weft_work_info *work,
                   uint8_t *payload)
{
    const struct weft_work_fault *config = fault_of(hook)->config;
    uint64_t offset = (uint64_t)config->offset + (config->offset < 0 ? work->length : 0);
    if (offset < work->length && names_work(config, work) && weft_fault_strikes(fault_of(hook))) {
        payload[offset] ^= UINT8_MAX;
    }
}

static void add_hook(struct weft_sim_fault *sim)
{
    struct weft_device_hook *hook = &((struct hooked *)sim)->hook;
    if (sim->fault->kind == &weft_fault_fail_completion) {
        hook->fail_work = fail_work;
    } else if (sim->fault->kind == &weft_fault_corrupt) {
        hook->tamper = tamper;
    } else if (!((const struct weft_call_fault *)sim->fault->config)->allocation) {
        hook->fail_call = fail_call;
    }
    weft_devices_add_hook(sim->run->world.devices, hook);
}

EFFECT(fail_call, sizeof(struct hooked), add_hook);
EFFECT(fail_completion, sizeof(struct hooked), add_hook);
EFFECT(corrupt, sizeof(struct hooked), add_hook);

static void raise_events(struct weft_sim_fault *sim)
{
    const struct weft_adapter_fault *config = sim->fault->config;
    enum ibv_event_type type =
        config->event_name ? (enum ibv_event_type)config->event : IBV_EVENT_DEVICE_FATAL;
    for (uint32_t i = 0; i < config->nodes.count; i++) {
        sim->fault->touched += weft_devices_raise(sim->run->world.devices, config->nodes.items[i],
                                                  config->adapter, config->qp, type) > 0;
    }
}

static void set_ports(struct weft_sim_fault *sim, bool up)
{
    const struct weft_adapter_fault *config = sim->fault->config;
    for (uint32_t i = 0; i < config->nodes.count; i++) {
        uint32_t told = weft_devices_set_port(sim->run->world.devices, config->nodes.items[i],
                                              config->adapter, config->port, up);
        sim->fault->touched += told > 0 && (!up || sim->fault->touched == 0);
    }
}

static void take_ports_down(struct weft_sim_fault *sim)
{
    set_ports(sim, false);
}

static void bring_ports_up(struct weft_sim_fault *sim)
{
    set_ports(sim, true);
}

EFFECT(async_event, .begin = raise_events);
EFFECT(device_down, .begin = raise_events);
EFFECT(port_down, .begin = take_ports_down, .end = bring_ports_up);
