/*
 * The registry's messages: a fixed header, which can be read and written with no memory to spare,
 * and then a buffer's payload.
 *
 *   request  code, request id, commands           a pack for each command
 *   reply    code, request id, status, completed  a pack for each result that holds anything
 *   NOTIFY   id                                   a notification
 *   RELAY    the trigger's name, and a zero       a notification, which names select from
 *   ENDED    id, status
 */
#ifndef WEFT_REGISTRY_PROTOCOL_H
#define WEFT_REGISTRY_PROTOCOL_H

#include "core/registry/command.h"
#include "core/wire/buffer.h"

/* What the first byte of a message to a client is, if not a command's code. */
enum { WEFT_REGISTRY_NOTIFY = 0x80, WEFT_REGISTRY_RELAY, WEFT_REGISTRY_ENDED };

enum { WEFT_REGISTRY_HEADER_MAX = 10 };

/* Whoever waits on a gate probes after this long, and then half as often each time. */
#define WEFT_REGISTRY_FIRST_PROBE_NS UINT64_C(2000000000)
#define WEFT_REGISTRY_LAST_PROBE_NS UINT64_C(64000000000)

/* It has no copy, compare, size or print. */
extern const struct weft_type weft_type_registry_command;

static inline bool weft_registry_has_result(enum weft_registry_code code)
{
    return code == WEFT_REGISTRY_GET || code == WEFT_REGISTRY_GET_IF ||
           code == WEFT_REGISTRY_INDEX || code == WEFT_REGISTRY_DUMP;
}

static inline bool weft_registry_withdraws(enum weft_registry_code code)
{
    return code == WEFT_REGISTRY_UNSUBSCRIBE || code == WEFT_REGISTRY_CANCEL_TRIGGER;
}

static inline bool weft_registry_has_trigger(enum weft_registry_code code)
{
    return code == WEFT_REGISTRY_TRIGGER || code == WEFT_REGISTRY_ARRIVE;
}

/* Points `buffer` at what is left in `reader`. */
WEFT_MUST_CHECK enum weft_status weft_registry_open_body(struct weft_buffer *buffer,
                                                         struct weft_system *system,
                                                         const struct weft_type_table *types,
                                                         const struct weft_reader *reader);

/* What to tell the caller of a body that failed to unpack with this status. */
enum weft_status weft_registry_body_status(enum weft_status status);

/* The parts of a message that carries a notification. */
struct weft_registry_news {
    uint8_t header[WEFT_REGISTRY_HEADER_MAX];
    struct weft_buffer body;
    struct weft_span parts[3];
};

/* Release `news->body` afterwards, whatever this returns. */
WEFT_MUST_CHECK enum weft_status
weft_registry_pack_news(struct weft_registry_news *news, struct weft_system *system,
                        const struct weft_notification *notification, bool relayed);

#endif
