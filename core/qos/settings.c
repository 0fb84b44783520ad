#include "core/qos/settings.h"

#include <stdarg.h>
#include <stdio.h>

static const struct {
    const char *name;
    enum weft_qos_type type;
    bool local;
} keys[WEFT_QOS_KEY_COUNT] = {
    [WEFT_QOS_POLICY] = {"policy", WEFT_QOS_UINT8, false},
    [WEFT_QOS_WINDOW] = {"window", WEFT_QOS_UINT32, false},
    [WEFT_QOS_SERVICE_LEVEL] = {"service level", WEFT_QOS_UINT8, false},
    [WEFT_QOS_TIMEOUT_US] = {"timeout", WEFT_QOS_UINT32, false},
    [WEFT_QOS_FIRST_SEQUENCE] = {"first sequence", WEFT_QOS_UINT32, false},
    [WEFT_QOS_RETRY] = {"retry", WEFT_QOS_BOOLEAN, true},
    [WEFT_QOS_RETRY_LIMIT] = {"retry limit", WEFT_QOS_UINT32, true},
};

static const struct {
    const char *name;
    uint32_t max;
} types[] = {
    [WEFT_QOS_UINT8] = {"an 8-bit number", UINT8_MAX},
    [WEFT_QOS_UINT32] = {"a 32-bit number", UINT32_MAX},
    [WEFT_QOS_BOOLEAN] = {"a boolean", 1},
};

static bool known(enum weft_qos_key key)
{
    return (unsigned)key < WEFT_QOS_KEY_COUNT;
}

struct weft_qos_attribute weft_qos_attribute_of(enum weft_qos_key key, uint32_t value)
{
    return (struct weft_qos_attribute){key, known(key) ? keys[key].type : WEFT_QOS_UINT32, value};
}

bool weft_qos_key_local(enum weft_qos_key key)
{
    return keys[key].local;
}

enum weft_status weft_qos_reject(struct weft_qos_reason *reason, const char *format, ...)
{
    if (reason) {
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(reason->text, sizeof reason->text, format, arguments);
        va_end(arguments);
    }
    return WEFT_ERR_ARGUMENT;
}

enum weft_status weft_qos_settings_read(struct weft_qos_settings *settings,
                                        const struct weft_qos_attribute *attributes, size_t count,
                                        struct weft_qos_reason *reason)
{
    *settings = (struct weft_qos_settings){0};
    for (size_t i = 0; i < count; i++) {
        enum weft_qos_key key = attributes[i].key;
        if (!known(key)) {
            return weft_qos_reject(reason, "attribute %u is unknown", (unsigned)key);
        }
        enum weft_qos_type type = keys[key].type;
        if (attributes[i].type != type || attributes[i].value > types[type].max) {
            return weft_qos_reject(reason, "%s must be %s", keys[key].name, types[type].name);
        }
        if (weft_qos_given(settings, key)) {
            return weft_qos_reject(reason, "%s is given twice", keys[key].name);
        }
        settings->given |= 1U << key;
        settings->values[key] = attributes[i].value;
    }
    if (!weft_qos_given(settings, WEFT_QOS_POLICY)) {
        return weft_qos_reject(reason, "policy is missing");
    }
    return WEFT_OK;
}

static enum weft_status apply_rule(struct weft_qos_settings *settings,
                                   const struct weft_qos_rule *rule, struct weft_qos_reason *reason)
{
    const char *name = keys[rule->key].name;
    uint32_t *value = &settings->values[rule->key];
    if (!weft_qos_given(settings, rule->key)) {
        *value = rule->fallback;
        return rule->required ? weft_qos_reject(reason, "%s is missing", name) : WEFT_OK;
    }
    if (*value < rule->min || *value > rule->max) {
        return weft_qos_reject(reason, "%s must be from %u to %u, not %u", name, rule->min,
                               rule->max, *value);
    }
    return WEFT_OK;
}

enum weft_status weft_qos_settings_apply(struct weft_qos_settings *settings,
                                         const struct weft_qos_rule *rules, size_t rule_count,
                                         struct weft_qos_reason *reason)
{
    uint32_t applicable = 1U << WEFT_QOS_POLICY;
    for (size_t i = 0; i < rule_count; i++) {
        enum weft_status status = apply_rule(settings, &rules[i], reason);
        if (status != WEFT_OK) {
            return status;
        }
        applicable |= 1U << rules[i].key;
    }
    for (unsigned key = 0; key < WEFT_QOS_KEY_COUNT; key++) {
        if (weft_qos_given(settings, key) && !(applicable >> key & 1)) {
            return weft_qos_reject(reason, "%s does not apply to this policy", keys[key].name);
        }
    }
    return WEFT_OK;
}
