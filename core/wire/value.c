/* Typed values: a code, whether a datum follows, and the datum. */
#include "core/wire/buffer.h"
#include "core/wire/codes.h"

static unsigned code_of(const struct weft_value *value)
{
    return value->type ? value->type->code : WEFT_CODE_NONE;
}

static enum weft_status encode(const struct weft_type *, struct weft_buffer *buffer,
                               const void *item)
{
    const struct weft_value *value = item;
    if (value->datum && !value->type) {
        return WEFT_ERR_ARGUMENT;
    }
    WEFT_WIRE_TRY(weft_encode_integer(buffer, code_of(value) << 8 | (value->datum != NULL), 2));
    return value->datum ? weft_encode(buffer, value->type, value->datum) : WEFT_OK;
}

static void *make_datum(struct weft_system *system, struct weft_value *value)
{
    void *datum = weft_calloc(system, 1, value->type->item_bytes);
    value->datum = datum;
    return datum;
}

static enum weft_status decode(const struct weft_type *, struct weft_buffer *buffer, void *item)
{
    struct weft_value *value = item;
    const uint8_t *head;
    WEFT_WIRE_TRY(weft_decode_bytes(buffer, 2, &head));
    if (head[1] > (head[0] != WEFT_CODE_NONE)) {
        return WEFT_ERR_MALFORMED;
    }
    value->type = weft_type_find(buffer->types, head[0]);
    if (!value->type) {
        return head[0] == WEFT_CODE_NONE ? WEFT_OK : WEFT_ERR_UNSUPPORTED;
    }
    if (!head[1]) {
        return WEFT_OK;
    }
    void *datum = make_datum(buffer->system, value);
    return datum ? weft_decode(buffer, value->type, datum) : WEFT_ERR_MEMORY;
}

static enum weft_status copy(const struct weft_type *, struct weft_system *system, void *to,
                             const void *from)
{
    const struct weft_value *original = from;
    ((struct weft_value *)to)->type = original->type;
    if (!original->datum) {
        return WEFT_OK;
    }
    void *datum = make_datum(system, to);
    return datum ? weft_item_copy(original->type, system, datum, original->datum) : WEFT_ERR_MEMORY;
}

static int compare(const struct weft_type *, const void *first, const void *second)
{
    const struct weft_value *a = first;
    const struct weft_value *b = second;
    if (code_of(a) != code_of(b)) {
        return WEFT_ORDER(code_of(a), code_of(b));
    }
    if (!a->datum || !b->datum) {
        return WEFT_ORDER(a->datum != NULL, b->datum != NULL);
    }
    return weft_item_compare(a->type, a->datum, b->datum);
}

static size_t size(const struct weft_type *, const void *item)
{
    const struct weft_value *value = item;
    return value->datum ? weft_item_size(value->type, value->datum) : 0;
}

static void print(const struct weft_type *, struct weft_text *text, const void *item)
{
    const struct weft_value *value = item;
    if (!value->type) {
        weft_text_printf(text, "null");
        return;
    }
    weft_text_printf(text, "%s(", value->type->name);
    if (value->datum) {
        weft_item_print(value->type, text, value->datum);
    }
    weft_text_printf(text, ")");
}

static void release(const struct weft_type *, struct weft_system *system, void *item)
{
    struct weft_value *value = item;
    if (value->datum) {
        weft_item_release(value->type, system, (void *)value->datum);
        weft_free(system, (void *)value->datum);
    }
}

static const struct weft_type_ops ops = {encode, decode, copy, compare, size, print, release};
const struct weft_type weft_type_value = {
    "value", WEFT_CODE_VALUE, sizeof(struct weft_value), 2, &ops, NULL};
