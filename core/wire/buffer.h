/*
 * Buffers append typed items at the end and read them from a cursor. Every failure leaves the
 * contents and the cursor as they were.
 */
#ifndef WEFT_WIRE_BUFFER_H
#define WEFT_WIRE_BUFFER_H

#include "core/wire/type.h"

/* The first byte of a payload. */
enum weft_buffer_mode {
    WEFT_BUFFER_PLAIN = 1,
    WEFT_BUFFER_DESCRIBED = 2, /* Each pack is labelled with its type's code. */
};

/* How deep items may lie within items. */
enum { WEFT_WIRE_MAX_DEPTH = 32 };

struct weft_buffer {
    struct weft_system *system;
    const struct weft_type_table *types; /* Optional: set it to unpack values of further types. */
    enum weft_buffer_mode mode;
    uint8_t *bytes; /* The payload, which is empty until something is packed. */
    size_t length;
    size_t capacity; /* 0 if the bytes are borrowed. */
    size_t cursor;
    unsigned depth;
};

/* Allocates nothing. */
void weft_buffer_init(struct weft_buffer *buffer, struct weft_system *system,
                      enum weft_buffer_mode mode);

/* Leaves it empty and usable. */
void weft_buffer_release(struct weft_buffer *buffer);

/*
 * Appends a count and that many items.
 *
 * WEFT_ERR_MEMORY
 * WEFT_ERR_LIMIT     A count or length needs more than 31 bits, or items are nested too deeply.
 * WEFT_ERR_ARGUMENT  An item is not valid, such as a datum without a type.
 */
WEFT_MUST_CHECK enum weft_status weft_pack(struct weft_buffer *buffer, const struct weft_type *type,
                                           const void *items, size_t count);

/*
 * Reads what one pack appended. `*count` is the room in `items` on entry, and the number read on
 * return. The caller releases each item.
 *
 * WEFT_ERR_SPACE        There is too little room; `*count` says how much is needed.
 * WEFT_ERR_MISMATCH     A described buffer holds another type there.
 * WEFT_ERR_END          The data ends before the items do.
 * WEFT_ERR_MALFORMED    The bytes are no encoding of the type.
 * WEFT_ERR_UNSUPPORTED  A typed value has a code that is not registered.
 * WEFT_ERR_LIMIT        Items are nested too deeply.
 * WEFT_ERR_MEMORY
 */
WEFT_MUST_CHECK enum weft_status
weft_unpack(struct weft_buffer *buffer, const struct weft_type *type, void *items, size_t *count);

/* As weft_unpack, for a pack of exactly one item; any other count is WEFT_ERR_MALFORMED. */
WEFT_MUST_CHECK enum weft_status weft_unpack_one(struct weft_buffer *buffer,
                                                 const struct weft_type *type, void *item);

/* What comes next. WEFT_ERR_END, WEFT_ERR_MALFORMED, or WEFT_ERR_UNSUPPORTED if it is plain. */
WEFT_MUST_CHECK enum weft_status weft_peek(const struct weft_buffer *buffer, uint8_t *code,
                                           size_t *count);

static inline bool weft_buffer_exhausted(const struct weft_buffer *buffer)
{
    return buffer->cursor == buffer->length;
}

/* What to send. Valid until the buffer changes. */
static inline struct weft_span weft_buffer_payload(const struct weft_buffer *buffer)
{
    return (struct weft_span){buffer->bytes, buffer->length};
}

/*
 * Replaces the contents and the mode with a payload's, and rewinds. `load` takes over memory that
 * came from the buffer's system. `borrow` copies nothing unless more is packed, so the payload must
 * last. WEFT_ERR_MALFORMED: it names no mode, and is still the caller's.
 */
WEFT_MUST_CHECK enum weft_status weft_buffer_load(struct weft_buffer *buffer, void *bytes,
                                                  size_t length);
WEFT_MUST_CHECK enum weft_status weft_buffer_borrow(struct weft_buffer *buffer,
                                                    struct weft_span payload);

/* Hands the whole payload over, and leaves the buffer empty. WEFT_ERR_STATE if it is borrowed. */
WEFT_MUST_CHECK enum weft_status weft_buffer_unload(struct weft_buffer *buffer, void **bytes,
                                                    size_t *length);

/* Returns from the calling function with any error, for steps that have nothing to undo. */
#define WEFT_WIRE_TRY(call)                                                                        \
    do {                                                                                           \
        enum weft_status tried = (call);                                                           \
        if (tried != WEFT_OK) {                                                                    \
            return tried;                                                                          \
        }                                                                                          \
    } while (0)

/* For the `encode` and `decode` of a type: one item with no count or label, or raw bytes. */
WEFT_MUST_CHECK enum weft_status weft_encode(struct weft_buffer *buffer,
                                             const struct weft_type *type, const void *item);
WEFT_MUST_CHECK enum weft_status weft_decode(struct weft_buffer *buffer,
                                             const struct weft_type *type, void *item);
WEFT_MUST_CHECK enum weft_status weft_encode_bytes(struct weft_buffer *buffer,
                                                   struct weft_span bytes);
WEFT_MUST_CHECK enum weft_status weft_decode_bytes(struct weft_buffer *buffer, size_t length,
                                                   const uint8_t **bytes);
WEFT_MUST_CHECK enum weft_status weft_encode_integer(struct weft_buffer *buffer, uint64_t value,
                                                     unsigned width);
WEFT_MUST_CHECK enum weft_status weft_decode_integer(struct weft_buffer *buffer, unsigned width,
                                                     uint64_t *value);

/* A count of items. Decoding refuses one that the remaining bytes could not hold. */
WEFT_MUST_CHECK enum weft_status weft_encode_count(struct weft_buffer *buffer, size_t count);
WEFT_MUST_CHECK enum weft_status weft_decode_count(struct weft_buffer *buffer,
                                                   const struct weft_type *type, size_t *count);

#endif
