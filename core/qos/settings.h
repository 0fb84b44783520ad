/* A channel's attributes, once their keys and types are known to be right. Private to core/qos. */
#ifndef WEFT_QOS_SETTINGS_H
#define WEFT_QOS_SETTINGS_H

#include "core/base/status.h"
#include "core/qos/attributes.h"

struct weft_qos_settings {
    uint32_t values[WEFT_QOS_KEY_COUNT];
    uint32_t given; /* A bit for each key. */
};

/* The keys that a policy takes, and how. Those that are not listed are inapplicable. */
struct weft_qos_rule {
    enum weft_qos_key key;
    bool required;
    uint32_t min;
    uint32_t max;
    uint32_t fallback;
};

static inline bool weft_qos_given(const struct weft_qos_settings *settings, enum weft_qos_key key)
{
    return settings->given >> key & 1;
}

/* Whether it concerns the opener alone, and so does not travel. */
bool weft_qos_key_local(enum weft_qos_key key);

/* These return WEFT_ERR_ARGUMENT with a reason, unless `reason` is NULL. */
enum weft_status weft_qos_settings_read(struct weft_qos_settings *settings,
                                        const struct weft_qos_attribute *attributes, size_t count,
                                        struct weft_qos_reason *reason);
enum weft_status weft_qos_settings_apply(struct weft_qos_settings *settings,
                                         const struct weft_qos_rule *rules, size_t rule_count,
                                         struct weft_qos_reason *reason);

WEFT_PRINTF(2, 3)
enum weft_status weft_qos_reject(struct weft_qos_reason *reason, const char *format, ...);

#endif
