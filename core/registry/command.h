/* The registry's commands and their results. docs/runtime/registry.md gives their full meaning. */
#ifndef WEFT_REGISTRY_COMMAND_H
#define WEFT_REGISTRY_COMMAND_H

#include "core/registry/types.h"

/* Each names the fields of a command that it reads. One that fails has changed nothing. */
enum weft_registry_code {
    WEFT_REGISTRY_PUT,             /* record */
    WEFT_REGISTRY_GET,             /* record. Finding nothing is no error. */
    WEFT_REGISTRY_GET_IF,          /* record, conditions */
    WEFT_REGISTRY_DELETE,          /* record */
    WEFT_REGISTRY_DELETE_SEGMENT,  /* record.segment */
    WEFT_REGISTRY_INDEX,           /* record.segment, or NULL for the segments' names */
    WEFT_REGISTRY_INCREMENT,       /* record */
    WEFT_REGISTRY_DECREMENT,       /* record */
    WEFT_REGISTRY_CLEANUP_JOB,     /* process.job */
    WEFT_REGISTRY_CLEANUP_PROCESS, /* process */
    WEFT_REGISTRY_DUMP,            /* parts, and record.segment or NULL for all */
    WEFT_REGISTRY_SUBSCRIBE,       /* subscriptions */
    WEFT_REGISTRY_UNSUBSCRIBE,     /* id */
    WEFT_REGISTRY_TRIGGER,         /* trigger, and the subscriptions to attach to it */
    WEFT_REGISTRY_CANCEL_TRIGGER,  /* id */
    WEFT_REGISTRY_ARRIVE,          /* gate, and trigger for its callback: see gate.h */
    WEFT_REGISTRY_COMPOUND,        /* Only on the wire: see weft_registry_begin. */
};

/* "put", "get_if": by code, ending with NULL. */
extern const char *const weft_registry_code_names[];

enum {
    WEFT_DUMP_SEGMENTS = 0x01,
    WEFT_DUMP_SIZES = 0x02,
    WEFT_DUMP_SUBSCRIPTIONS = 0x04,
    WEFT_DUMP_TRIGGERS = 0x08,
    WEFT_DUMP_CALLBACKS = 0x10, /* Messages that the server has yet to send. */
    WEFT_DUMP_ALL = 0x1f,
};

/* Everyone who arrives describes the gate alike, apart from `arrivals`. */
struct weft_gate {
    const char *name;
    uint32_t size;     /* It opens at this many arrivals. */
    uint32_t arrivals; /* How many the caller stands for, as a proxy may. At least 1. */
    /* Whose death fails it: those listed or, if none is, ranks 0 to size - 1 of `job`. */
    uint32_t job;
    const struct weft_name *participants;
    size_t participant_count;
};

struct weft_registry_command {
    enum weft_registry_code code;
    struct weft_value_record record;
    const struct weft_keyval *conditions;
    size_t condition_count;
    struct weft_subscription *subscriptions;
    size_t subscription_count;
    struct weft_trigger *trigger;
    struct weft_gate gate;
    struct weft_name process;
    int32_t id;
    uint8_t parts;
};

struct weft_registry_result {
    /* Get: one for each container, oldest first, with keys in strcmp order. */
    const struct weft_value_record *records;
    size_t record_count;
    /* Index, in strcmp order: the segments' names, or one segment's tokens; and its keys. */
    const char *const *names;
    size_t name_count;
    const char *const *keys;
    size_t key_count;
    const char *text; /* Dump. */
};

extern const struct weft_type weft_type_registry_result;

/* The segment that cleaning up a job removes, and the token that marks a process's containers. */
struct weft_registry_word {
    char text[32];
};
struct weft_registry_word weft_registry_job_segment(uint32_t job);
struct weft_registry_word weft_registry_process_token(struct weft_name process);

#endif
