/* The keys of `qos` traffic. */
#ifndef WEFT_TRAFFIC_QOS_KEYS_H
#define WEFT_TRAFFIC_QOS_KEYS_H

#include "core/qos/qos.h"
#include "scenarios/traffic/plan.h"

/* Attributes as the user wrote them, and then as the runtime takes them. */
struct weft_qos_attribute_keys {
    uint32_t policy;
    uint32_t window;
    uint32_t service_level;
    uint64_t timeout_ns;
    uint32_t first_sequence;
    bool retry;
    uint32_t retry_limit;

    struct weft_qos_attribute list[WEFT_QOS_KEY_COUNT];
    size_t count;
};

/* A further open, tried while the item's channel is open. */
struct weft_qos_extra_open {
    struct weft_qos_attribute_keys attributes;
    WEFT_LIST_OF(enum weft_qos_key) without;
    uint32_t result_word;
    const char *reason;
    const struct weft_node *node;
    enum weft_status result;
};

enum weft_qos_outcome { WEFT_QOS_OUTCOME_OK, WEFT_QOS_OUTCOME_GIVES_UP, WEFT_QOS_OUTCOME_ANY };

struct weft_qos_traffic {
    struct weft_qos_attribute_keys attributes;
    struct weft_plan plan;
    WEFT_LIST_OF(struct weft_qos_extra_open) opens;
    bool prompt;
    bool close_while_busy;
    uint64_t probe_after_ns;
    enum weft_qos_outcome outcome;
};

extern const struct weft_table weft_qos_traffic_table;

#endif
