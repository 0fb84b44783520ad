#include "core/registry/protocol.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "core/wire/struct.h"

const char *const weft_registry_code_names[] = {
    "put",         "get",       "get_if",         "delete",          "delete_segment", "index",
    "increment",   "decrement", "cleanup_job",    "cleanup_process", "dump",           "subscribe",
    "unsubscribe", "trigger",   "cancel_trigger", "arrive",          "compound",       NULL,
};

struct weft_registry_word weft_registry_job_segment(uint32_t job)
{
    struct weft_registry_word word;
    snprintf(word.text, sizeof word.text, "job.%" PRIu32, job);
    return word;
}

struct weft_registry_word weft_registry_process_token(struct weft_name process)
{
    struct weft_registry_word word;
    snprintf(word.text, sizeof word.text, "process.%" PRIu32 ".%" PRIu32, process.job,
             process.rank);
    return word;
}

#define ONE(member, type) WEFT_WIRE_ONE(struct weft_registry_command, member, type)
#define ARRAY(member, count, type)                                                                 \
    WEFT_WIRE_ARRAY(struct weft_registry_command, member, count, type)
#define ARGUMENTS(...) WEFT_STRUCT_TYPE("", 0, struct weft_registry_command, 1, __VA_ARGS__)
#define RECORD ONE(record, weft_type_value_record)
#define SEGMENT ONE(record.segment, weft_type_string)
#define SUBSCRIPTIONS ARRAY(subscriptions, subscription_count, weft_type_subscription)

/* What follows each code, and the trigger if it has one. */
static const struct weft_type arguments[WEFT_REGISTRY_COMPOUND] = {
    [WEFT_REGISTRY_PUT] = ARGUMENTS(RECORD),
    [WEFT_REGISTRY_GET] = ARGUMENTS(RECORD),
    [WEFT_REGISTRY_GET_IF] =
        ARGUMENTS(RECORD, ARRAY(conditions, condition_count, weft_type_keyval)),
    [WEFT_REGISTRY_DELETE] = ARGUMENTS(RECORD),
    [WEFT_REGISTRY_DELETE_SEGMENT] = ARGUMENTS(SEGMENT),
    [WEFT_REGISTRY_INDEX] = ARGUMENTS(SEGMENT),
    [WEFT_REGISTRY_INCREMENT] = ARGUMENTS(RECORD),
    [WEFT_REGISTRY_DECREMENT] = ARGUMENTS(RECORD),
    [WEFT_REGISTRY_CLEANUP_JOB] = ARGUMENTS(ONE(process.job, weft_type_uint32)),
    [WEFT_REGISTRY_CLEANUP_PROCESS] = ARGUMENTS(ONE(process, weft_type_name)),
    [WEFT_REGISTRY_DUMP] = ARGUMENTS(ONE(parts, weft_type_uint8), SEGMENT),
    [WEFT_REGISTRY_SUBSCRIBE] = ARGUMENTS(SUBSCRIPTIONS),
    [WEFT_REGISTRY_UNSUBSCRIBE] = ARGUMENTS(ONE(id, weft_type_subscription_id)),
    [WEFT_REGISTRY_TRIGGER] = ARGUMENTS(SUBSCRIPTIONS),
    [WEFT_REGISTRY_CANCEL_TRIGGER] = ARGUMENTS(ONE(id, weft_type_trigger_id)),
    [WEFT_REGISTRY_ARRIVE] =
        ARGUMENTS(ONE(gate.name, weft_type_string), ONE(gate.size, weft_type_uint32),
                  ONE(gate.arrivals, weft_type_uint32), ONE(gate.job, weft_type_uint32),
                  ARRAY(gate.participants, gate.participant_count, weft_type_name)),
};

static enum weft_status encode_command(const struct weft_type *, struct weft_buffer *buffer,
                                       const void *item)
{
    const struct weft_registry_command *command = item;
    WEFT_WIRE_TRY(weft_encode_integer(buffer, command->code, 1));
    if (weft_registry_has_trigger(command->code)) {
        WEFT_WIRE_TRY(weft_encode(buffer, &weft_type_trigger, command->trigger));
    }
    return weft_encode(buffer, &arguments[command->code], command);
}

static enum weft_status decode_command(const struct weft_type *, struct weft_buffer *buffer,
                                       void *item)
{
    struct weft_registry_command *command = item;
    uint64_t code;
    WEFT_WIRE_TRY(weft_decode_integer(buffer, 1, &code));
    if (code >= WEFT_COUNT_OF(arguments)) {
        return WEFT_ERR_MALFORMED;
    }
    command->code = code;
    if (weft_registry_has_trigger(command->code)) {
        command->trigger = weft_calloc(buffer->system, 1, sizeof *command->trigger);
        if (!command->trigger) {
            return WEFT_ERR_MEMORY;
        }
        WEFT_WIRE_TRY(weft_decode(buffer, &weft_type_trigger, command->trigger));
    }
    return weft_decode(buffer, &arguments[code], command);
}

static void release_command(const struct weft_type *, struct weft_system *system, void *item)
{
    struct weft_registry_command *command = item;
    if (command->trigger) {
        weft_item_release(&weft_type_trigger, system, command->trigger);
        weft_free(system, command->trigger);
    }
    weft_item_release(&arguments[command->code], system, command);
}

static const struct weft_type_ops command_ops = {
    .encode = encode_command, .decode = decode_command, .release = release_command};

const struct weft_type weft_type_registry_command = {
    .name = "registry_command",
    .code = WEFT_TYPE_FIRST_USER - 1,
    .item_bytes = sizeof(struct weft_registry_command),
    .least_wire_bytes = 5,
    .ops = &command_ops,
};

enum weft_status weft_registry_open_body(struct weft_buffer *buffer, struct weft_system *system,
                                         const struct weft_type_table *types,
                                         const struct weft_reader *reader)
{
    weft_buffer_init(buffer, system, WEFT_BUFFER_PLAIN);
    buffer->types = types;
    return reader->overrun
               ? WEFT_ERR_MALFORMED
               : weft_buffer_borrow(buffer, (struct weft_span){reader->at, reader->left});
}

enum weft_status weft_registry_body_status(enum weft_status status)
{
    return status == WEFT_ERR_END || status == WEFT_ERR_MISMATCH ? WEFT_ERR_MALFORMED : status;
}

enum weft_status weft_registry_pack_news(struct weft_registry_news *news,
                                         struct weft_system *system,
                                         const struct weft_notification *notification, bool relayed)
{
    news->header[0] = relayed ? WEFT_REGISTRY_RELAY : WEFT_REGISTRY_NOTIFY;
    weft_put(news->header + 1, (uint32_t)notification->id, 4);
    news->parts[0] = (struct weft_span){news->header, 1};
    news->parts[1] = relayed
                         ? (struct weft_span){notification->name, strlen(notification->name) + 1}
                         : (struct weft_span){news->header + 1, 4};
    weft_buffer_init(&news->body, system, WEFT_BUFFER_PLAIN);
    enum weft_status status = weft_pack(&news->body, &weft_type_notification, notification, 1);
    news->parts[2] = weft_buffer_payload(&news->body);
    return status;
}
