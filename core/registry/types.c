#include "core/registry/types.h"

#include "core/registry/command.h"
#include "core/wire/integer.h"
#include "core/wire/struct.h"

enum {
    CODE_COMMAND = WEFT_TYPE_FIRST_REGISTRY,
    CODE_NOTIFY_ACTION,
    CODE_TRIGGER_ACTION,
    CODE_NOTIFICATION_KIND,
    CODE_ADDRESS_MODE,
    CODE_SUBSCRIPTION_ID,
    CODE_TRIGGER_ID,
    CODE_KEYVAL,
    CODE_VALUE_RECORD,
    CODE_SUBSCRIPTION,
    CODE_TRIGGER,
    CODE_DATUM,
    CODE_NOTIFICATION,
    CODE_RESULT,
};

const struct weft_type weft_type_command_code =
    WEFT_INTEGER_TYPE("command", CODE_COMMAND, uint8_t, weft_unsigned_ops);
const struct weft_type weft_type_notify_action =
    WEFT_INTEGER_TYPE("notify_action", CODE_NOTIFY_ACTION, uint8_t, weft_unsigned_ops);
const struct weft_type weft_type_trigger_action =
    WEFT_INTEGER_TYPE("trigger_action", CODE_TRIGGER_ACTION, uint8_t, weft_unsigned_ops);
const struct weft_type weft_type_notification_kind =
    WEFT_INTEGER_TYPE("notification_kind", CODE_NOTIFICATION_KIND, uint8_t, weft_unsigned_ops);
const struct weft_type weft_type_address_mode =
    WEFT_INTEGER_TYPE("address_mode", CODE_ADDRESS_MODE, uint16_t, weft_unsigned_ops);
const struct weft_type weft_type_subscription_id =
    WEFT_INTEGER_TYPE("subscription_id", CODE_SUBSCRIPTION_ID, int32_t, weft_signed_ops);
const struct weft_type weft_type_trigger_id =
    WEFT_INTEGER_TYPE("trigger_id", CODE_TRIGGER_ID, int32_t, weft_signed_ops);

const struct weft_type weft_type_keyval =
    WEFT_STRUCT_TYPE("keyval", CODE_KEYVAL, struct weft_keyval, 6,
                     WEFT_WIRE_ONE(struct weft_keyval, key, weft_type_string),
                     WEFT_WIRE_ONE(struct weft_keyval, value, weft_type_value));

const struct weft_type weft_type_value_record = WEFT_STRUCT_TYPE(
    "value_record", CODE_VALUE_RECORD, struct weft_value_record, 14,
    WEFT_WIRE_ONE(struct weft_value_record, mode, weft_type_address_mode),
    WEFT_WIRE_ONE(struct weft_value_record, segment, weft_type_string),
    WEFT_WIRE_ARRAY(struct weft_value_record, tokens, token_count, weft_type_string),
    WEFT_WIRE_ARRAY(struct weft_value_record, keyvals, keyval_count, weft_type_keyval));

const struct weft_type weft_type_subscription = WEFT_STRUCT_TYPE(
    "subscription", CODE_SUBSCRIPTION, struct weft_subscription, 13,
    WEFT_WIRE_ONE(struct weft_subscription, name, weft_type_string),
    WEFT_WIRE_ONE(struct weft_subscription, id, weft_type_subscription_id),
    WEFT_WIRE_ONE(struct weft_subscription, action, weft_type_notify_action),
    WEFT_WIRE_ARRAY(struct weft_subscription, records, record_count, weft_type_value_record));

const struct weft_type weft_type_trigger = WEFT_STRUCT_TYPE(
    "trigger", CODE_TRIGGER, struct weft_trigger, 13,
    WEFT_WIRE_ONE(struct weft_trigger, name, weft_type_string),
    WEFT_WIRE_ONE(struct weft_trigger, id, weft_type_trigger_id),
    WEFT_WIRE_ONE(struct weft_trigger, action, weft_type_trigger_action),
    WEFT_WIRE_ARRAY(struct weft_trigger, records, record_count, weft_type_value_record));

const struct weft_type weft_type_notification_datum = WEFT_STRUCT_TYPE(
    "notification_datum", CODE_DATUM, struct weft_notification_datum, 13,
    WEFT_WIRE_ONE(struct weft_notification_datum, name, weft_type_string),
    WEFT_WIRE_ONE(struct weft_notification_datum, id, weft_type_subscription_id),
    WEFT_WIRE_ONE(struct weft_notification_datum, remove, weft_type_boolean),
    WEFT_WIRE_ARRAY(struct weft_notification_datum, records, record_count, weft_type_value_record));

const struct weft_type weft_type_notification = WEFT_STRUCT_TYPE(
    "notification", CODE_NOTIFICATION, struct weft_notification, 14,
    WEFT_WIRE_ONE(struct weft_notification, kind, weft_type_notification_kind),
    WEFT_WIRE_ONE(struct weft_notification, name, weft_type_string),
    WEFT_WIRE_ONE(struct weft_notification, id, weft_type_trigger_id),
    WEFT_WIRE_ONE(struct weft_notification, remove, weft_type_boolean),
    WEFT_WIRE_SPARSE(struct weft_notification, data, data_slots, weft_type_notification_datum));

const struct weft_type weft_type_registry_result = WEFT_STRUCT_TYPE(
    "registry_result", CODE_RESULT, struct weft_registry_result, 16,
    WEFT_WIRE_ARRAY(struct weft_registry_result, records, record_count, weft_type_value_record),
    WEFT_WIRE_ARRAY(struct weft_registry_result, names, name_count, weft_type_string),
    WEFT_WIRE_ARRAY(struct weft_registry_result, keys, key_count, weft_type_string),
    WEFT_WIRE_ONE(struct weft_registry_result, text, weft_type_string));

const struct weft_type *const weft_registry_types[] = {
    &weft_type_command_code,      &weft_type_notify_action,   &weft_type_trigger_action,
    &weft_type_notification_kind, &weft_type_address_mode,    &weft_type_subscription_id,
    &weft_type_trigger_id,        &weft_type_keyval,          &weft_type_value_record,
    &weft_type_subscription,      &weft_type_trigger,         &weft_type_notification_datum,
    &weft_type_notification,      &weft_type_registry_result, NULL,
};
