#include "core/wire/buffer.h"

#include <string.h>

#include "core/base/probe.h"

enum { FIRST_CAPACITY = 128, COUNT_BYTES = 4 };

void weft_buffer_init(struct weft_buffer *buffer, struct weft_system *system,
                      enum weft_buffer_mode mode)
{
    *buffer = (struct weft_buffer){.system = system, .mode = mode};
}

static void forget(struct weft_buffer *buffer)
{
    *buffer = (struct weft_buffer){
        .system = buffer->system, .types = buffer->types, .mode = buffer->mode};
}

void weft_buffer_release(struct weft_buffer *buffer)
{
    if (buffer->capacity > 0) {
        weft_free(buffer->system, buffer->bytes);
    }
    forget(buffer);
}

static bool grow(struct weft_buffer *buffer, size_t needed)
{
    size_t capacity = WEFT_MAX(needed, WEFT_MAX(2 * buffer->capacity, (size_t)FIRST_CAPACITY));
    bool borrowed = buffer->capacity == 0;
    uint8_t *bytes =
        buffer->system->ops->resize(buffer->system, borrowed ? NULL : buffer->bytes, capacity);
    if (!bytes) {
        return false;
    }
    if (borrowed && buffer->length > 0) {
        memcpy(bytes, buffer->bytes, buffer->length);
    }
    buffer->bytes = bytes;
    buffer->capacity = capacity;
    return true;
}

/* Where to write `length` more bytes, or NULL. */
static inline uint8_t *extend(struct weft_buffer *buffer, size_t length)
{
    size_t needed = buffer->length + length;
    if (WEFT_UNLIKELY(needed > buffer->capacity) && !grow(buffer, needed)) {
        return NULL;
    }
    buffer->length = needed;
    return buffer->bytes + needed - length;
}

enum weft_status weft_encode_bytes(struct weft_buffer *buffer, struct weft_span bytes)
{
    if (bytes.length == 0) {
        return WEFT_OK;
    }
    uint8_t *at = extend(buffer, bytes.length);
    if (!at) {
        return WEFT_ERR_MEMORY;
    }
    memcpy(at, bytes.data, bytes.length);
    return WEFT_OK;
}

enum weft_status weft_decode_bytes(struct weft_buffer *buffer, size_t length, const uint8_t **bytes)
{
    if (length > buffer->length - buffer->cursor) {
        return WEFT_ERR_END;
    }
    *bytes = buffer->bytes + buffer->cursor;
    buffer->cursor += length;
    return WEFT_OK;
}

enum weft_status weft_encode_integer(struct weft_buffer *buffer, uint64_t value, unsigned width)
{
    uint8_t *at = extend(buffer, width);
    if (!at) {
        return WEFT_ERR_MEMORY;
    }
    weft_put(at, value, width);
    return WEFT_OK;
}

enum weft_status weft_decode_integer(struct weft_buffer *buffer, unsigned width, uint64_t *value)
{
    struct weft_reader reader = {.left = width};
    WEFT_WIRE_TRY(weft_decode_bytes(buffer, width, &reader.at));
    *value = weft_get(&reader, width);
    return WEFT_OK;
}

enum weft_status weft_encode_count(struct weft_buffer *buffer, size_t count)
{
    return count > INT32_MAX ? WEFT_ERR_LIMIT : weft_encode_integer(buffer, count, COUNT_BYTES);
}

enum weft_status weft_decode_count(struct weft_buffer *buffer, const struct weft_type *type,
                                   size_t *count)
{
    uint64_t claimed;
    WEFT_WIRE_TRY(weft_decode_integer(buffer, COUNT_BYTES, &claimed));
    if (claimed > INT32_MAX) {
        return WEFT_ERR_MALFORMED;
    }
    if (claimed * type->least_wire_bytes > buffer->length - buffer->cursor) {
        WEFT_PROBE("wire.count_past_end");
        return WEFT_ERR_END;
    }
    *count = claimed;
    return WEFT_OK;
}

static bool too_deep(const struct weft_buffer *buffer)
{
    if (buffer->depth < WEFT_WIRE_MAX_DEPTH) {
        return false;
    }
    WEFT_PROBE("wire.too_deep");
    return true;
}

enum weft_status weft_encode(struct weft_buffer *buffer, const struct weft_type *type,
                             const void *item)
{
    if (too_deep(buffer)) {
        return WEFT_ERR_LIMIT;
    }
    buffer->depth++;
    enum weft_status status = type->ops->encode(type, buffer, item);
    buffer->depth--;
    return status;
}

enum weft_status weft_decode(struct weft_buffer *buffer, const struct weft_type *type, void *item)
{
    if (too_deep(buffer)) {
        return WEFT_ERR_LIMIT;
    }
    buffer->depth++;
    enum weft_status status = type->ops->decode(type, buffer, item);
    buffer->depth--;
    return status;
}

static enum weft_status append_items(struct weft_buffer *buffer, const struct weft_type *type,
                                     const char *items, size_t count)
{
    if (buffer->length == 0) {
        WEFT_WIRE_TRY(weft_encode_integer(buffer, buffer->mode, 1));
        buffer->cursor = 1;
    }
    if (buffer->mode == WEFT_BUFFER_DESCRIBED) {
        WEFT_WIRE_TRY(weft_encode_integer(buffer, type->code, 1));
    }
    WEFT_WIRE_TRY(weft_encode_count(buffer, count));
    for (size_t i = 0; i < count; i++) {
        WEFT_WIRE_TRY(weft_encode(buffer, type, items + i * type->item_bytes));
    }
    return WEFT_OK;
}

enum weft_status weft_pack(struct weft_buffer *buffer, const struct weft_type *type,
                           const void *items, size_t count)
{
    size_t length = buffer->length;
    size_t cursor = buffer->cursor;
    enum weft_status status = append_items(buffer, type, items, count);
    if (status != WEFT_OK) {
        WEFT_PROBE("wire.pack_undone");
        buffer->length = length;
        buffer->cursor = cursor;
    }
    return status;
}

static enum weft_status read_items(struct weft_buffer *buffer, const struct weft_type *type,
                                   char *items, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        void *item = memset(items + i * type->item_bytes, 0, type->item_bytes);
        enum weft_status status = weft_decode(buffer, type, item);
        if (status != WEFT_OK) {
            for (size_t undone = 0; undone <= i; undone++) {
                weft_item_release(type, buffer->system, items + undone * type->item_bytes);
            }
            return status;
        }
    }
    return WEFT_OK;
}

static enum weft_status read_pack(struct weft_buffer *buffer, const struct weft_type *type,
                                  void *items, size_t *count)
{
    if (buffer->mode == WEFT_BUFFER_DESCRIBED) {
        uint64_t code;
        WEFT_WIRE_TRY(weft_decode_integer(buffer, 1, &code));
        if (code != type->code) {
            return WEFT_ERR_MISMATCH;
        }
    }
    size_t room = *count;
    WEFT_WIRE_TRY(weft_decode_count(buffer, type, count));
    return *count > room ? WEFT_ERR_SPACE : read_items(buffer, type, items, *count);
}

enum weft_status weft_unpack(struct weft_buffer *buffer, const struct weft_type *type, void *items,
                             size_t *count)
{
    size_t cursor = buffer->cursor;
    enum weft_status status = read_pack(buffer, type, items, count);
    if (status != WEFT_OK) {
        buffer->cursor = cursor;
        *count = status == WEFT_ERR_SPACE ? *count : 0;
    }
    return status;
}

enum weft_status weft_unpack_one(struct weft_buffer *buffer, const struct weft_type *type,
                                 void *item)
{
    size_t cursor = buffer->cursor;
    size_t count = 1;
    enum weft_status status = weft_unpack(buffer, type, item, &count);
    if (status == WEFT_ERR_SPACE || (status == WEFT_OK && count == 0)) {
        buffer->cursor = cursor;
        return WEFT_ERR_MALFORMED;
    }
    return status;
}

enum weft_status weft_peek(const struct weft_buffer *buffer, uint8_t *code, size_t *count)
{
    if (buffer->mode != WEFT_BUFFER_DESCRIBED) {
        return WEFT_ERR_UNSUPPORTED;
    }
    struct weft_buffer ahead = *buffer;
    uint64_t label;
    WEFT_WIRE_TRY(weft_decode_integer(&ahead, 1, &label));
    *code = (uint8_t)label;
    /* Callers size an array by the count, so bound it even if the type is unknown here. */
    const struct weft_type *type = weft_type_find(buffer->types, *code);
    return weft_decode_count(&ahead, type ? type : &weft_type_byte, count);
}

enum weft_status weft_buffer_borrow(struct weft_buffer *buffer, struct weft_span payload)
{
    const uint8_t *bytes = payload.data;
    unsigned mode = payload.length > 0 ? bytes[0] : buffer->mode;
    if (mode != WEFT_BUFFER_PLAIN && mode != WEFT_BUFFER_DESCRIBED) {
        return WEFT_ERR_MALFORMED;
    }
    weft_buffer_release(buffer);
    buffer->mode = mode;
    buffer->bytes = (uint8_t *)bytes;
    buffer->length = payload.length;
    buffer->cursor = payload.length > 0;
    return WEFT_OK;
}

enum weft_status weft_buffer_load(struct weft_buffer *buffer, void *bytes, size_t length)
{
    WEFT_WIRE_TRY(weft_buffer_borrow(buffer, (struct weft_span){bytes, length}));
    buffer->capacity = length;
    if (length == 0) {
        weft_free(buffer->system, bytes);
        buffer->bytes = NULL;
    }
    return WEFT_OK;
}

enum weft_status weft_buffer_unload(struct weft_buffer *buffer, void **bytes, size_t *length)
{
    if (buffer->capacity == 0 && buffer->bytes) {
        return WEFT_ERR_STATE;
    }
    *bytes = buffer->bytes;
    *length = buffer->length;
    forget(buffer);
    return WEFT_OK;
}
