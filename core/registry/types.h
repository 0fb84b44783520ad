/* What the registry's messages are made of, and their wire types. */
#ifndef WEFT_REGISTRY_TYPES_H
#define WEFT_REGISTRY_TYPES_H

#include "core/wire/type.h"

/* An address mode: at most one rule for tokens and one for keys, and flags. */
enum {
    WEFT_TOKENS_AND = 0x0001,   /* All listed are present. The default. */
    WEFT_TOKENS_OR = 0x0002,    /* Any is. */
    WEFT_TOKENS_EXACT = 0x0003, /* The sets are equal. */
    WEFT_TOKENS_XOR = 0x0004,   /* Some listed are present, and nothing unlisted. */
    WEFT_TOKENS_NOT = 0x0008,
    WEFT_KEYS_AND = 0x0010,
    WEFT_KEYS_OR = 0x0020, /* The default. */
    WEFT_KEYS_EXACT = 0x0030,
    WEFT_KEYS_XOR = 0x0040,
    WEFT_KEYS_NOT = 0x0080,
    WEFT_MODE_OVERWRITE = 0x0100,
    WEFT_MODE_STRIPPED = 0x0200, /* Results omit the segment and the tokens. */
    /* In a notification: what happened to the record's entry. A snapshot has none of these. */
    WEFT_MODE_ADDED = 0x1000,
    WEFT_MODE_DELETED = 0x2000,
    WEFT_MODE_CHANGED = 0x4000,
};

enum {
    WEFT_NOTIFY_ADDED = 0x01,
    WEFT_NOTIFY_DELETED = 0x02,
    WEFT_NOTIFY_CHANGED = 0x04,
    WEFT_NOTIFY_CHANGED_TO = 0x08, /* These two compare with the values in its records. */
    WEFT_NOTIFY_CHANGED_FROM = 0x10,
    WEFT_NOTIFY_EXISTING = 0x20, /* First reports what is there, if anything is. */
    WEFT_NOTIFY_DORMANT = 0x40,  /* Reports nothing until its trigger fires. */
    /* Ends when its trigger fires or, if it has none, with its first notification. */
    WEFT_NOTIFY_ONE_SHOT = 0x80,
};

enum {
    /* A trigger has one of these two. */
    WEFT_TRIGGER_AT_LEVEL = 0x01, /* Every counter is at or above the level in its record. */
    WEFT_TRIGGER_ALL_EQUAL = 0x02,
    WEFT_TRIGGER_ONE_SHOT = 0x04,
    WEFT_TRIGGER_COUNTERS = 0x08, /* Adds a datum that holds the counters. */
    /* The first to ask for this owns the trigger: it alone is told, and rebroadcasts. */
    WEFT_TRIGGER_ROUTED = 0x10,
};

enum weft_notification_kind { WEFT_NOTIFICATION_TRIGGER, WEFT_NOTIFICATION_SUBSCRIPTION };

/* Subscriptions and triggers have ids from 1. This marks the datum of a trigger's counters. */
enum { WEFT_COUNTERS_ID = -1 };

struct weft_keyval {
    const char *key;
    struct weft_value value;
};

/* Entries, or an address: the values are then left out, unless they are levels or conditions. */
struct weft_value_record {
    uint16_t mode;
    const char *segment;
    const char *const *tokens;
    size_t token_count;
    const struct weft_keyval *keyvals;
    size_t keyval_count;
};

struct weft_notification_datum {
    const char *name; /* The subscription's, if it has one. */
    int32_t id;
    bool remove; /* The subscription has ended. */
    const struct weft_value_record *records;
    size_t record_count;
};

struct weft_notification {
    uint8_t kind;
    const char *name; /* The trigger's, if it has one. */
    int32_t id;
    bool remove;
    /* Sparse: a slot may be NULL, though never once it has been unpacked or copied. */
    const struct weft_notification_datum *const *data;
    size_t data_slots;
};

/* With a status other than WEFT_OK there is no news, and no further call. */
typedef void weft_subscription_callback(void *context, enum weft_status status,
                                        const struct weft_notification_datum *datum);
typedef void weft_trigger_callback(void *context, enum weft_status status,
                                   const struct weft_notification *notification);

/* To join the one that has this name already, or for a trigger too, the records may be left out. */
struct weft_subscription {
    const char *name; /* Optional. */
    int32_t id;       /* The client fills it in. */
    uint8_t action;
    const struct weft_value_record *records;
    size_t record_count;
    weft_subscription_callback *callback; /* Optional. These two stay local. */
    void *context;
};

struct weft_trigger {
    const char *name;
    int32_t id;
    uint8_t action;
    const struct weft_value_record *records;
    size_t record_count;
    weft_trigger_callback *callback; /* Called after those of the attached subscriptions. */
    void *context;
};

extern const struct weft_type weft_type_command_code;      /* uint8_t */
extern const struct weft_type weft_type_notify_action;     /* uint8_t */
extern const struct weft_type weft_type_trigger_action;    /* uint8_t */
extern const struct weft_type weft_type_notification_kind; /* uint8_t */
extern const struct weft_type weft_type_address_mode;      /* uint16_t */
extern const struct weft_type weft_type_subscription_id;   /* int32_t */
extern const struct weft_type weft_type_trigger_id;        /* int32_t */
extern const struct weft_type weft_type_keyval;
extern const struct weft_type weft_type_value_record;
extern const struct weft_type weft_type_subscription;
extern const struct weft_type weft_type_trigger;
extern const struct weft_type weft_type_notification_datum;
extern const struct weft_type weft_type_notification;

/* All of those, ending with NULL. */
extern const struct weft_type *const weft_registry_types[];

#endif
