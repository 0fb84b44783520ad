#include "core/wire/integer.h"

#include <inttypes.h>

#include "core/wire/buffer.h"
#include "core/wire/codes.h"

static uint64_t load_bits(const struct weft_type *type, const void *item)
{
    switch (type->item_bytes) {
    case 1:
        return *(const uint8_t *)item;
    case 2:
        return *(const uint16_t *)item;
    case 4:
        return *(const uint32_t *)item;
    default:
        return *(const uint64_t *)item;
    }
}

void weft_integer_store(const struct weft_type *type, void *item, weft_wide number)
{
    switch (type->item_bytes) {
    case 1:
        *(uint8_t *)item = (uint8_t)number;
        break;
    case 2:
        *(uint16_t *)item = (uint16_t)number;
        break;
    case 4:
        *(uint32_t *)item = (uint32_t)number;
        break;
    default:
        *(uint64_t *)item = (uint64_t)number;
    }
}

/* How many numbers the type can hold. */
static weft_wide span_of(const struct weft_type *type)
{
    return (weft_wide)1 << 8 * type->item_bytes;
}

bool weft_integer_fits(const struct weft_type *type, weft_wide number)
{
    weft_wide least = type->ops == &weft_signed_ops ? -span_of(type) / 2 : 0;
    return number >= least && number < least + span_of(type);
}

static weft_wide load(const struct weft_type *type, const void *item)
{
    weft_wide bits = load_bits(type, item);
    return weft_integer_fits(type, bits) ? bits : bits - span_of(type);
}

bool weft_value_number(struct weft_value value, weft_wide *number)
{
    if (!value.datum || value.type->code < WEFT_CODE_INT8 || value.type->code > WEFT_CODE_COUNT) {
        return false;
    }
    *number = load(value.type, value.datum);
    return true;
}

static enum weft_status encode(const struct weft_type *type, struct weft_buffer *buffer,
                               const void *item)
{
    return weft_encode_integer(buffer, load_bits(type, item), (unsigned)type->item_bytes);
}

static enum weft_status decode(const struct weft_type *type, struct weft_buffer *buffer, void *item)
{
    uint64_t bits;
    WEFT_WIRE_TRY(weft_decode_integer(buffer, (unsigned)type->item_bytes, &bits));
    if (type == &weft_type_boolean && bits > 1) {
        return WEFT_ERR_MALFORMED;
    }
    weft_integer_store(type, item, bits);
    return WEFT_OK;
}

static int compare(const struct weft_type *type, const void *a, const void *b)
{
    return WEFT_ORDER(load(type, a), load(type, b));
}

static void print_signed(const struct weft_type *type, struct weft_text *text, const void *item)
{
    weft_text_printf(text, "%" PRId64, (int64_t)load(type, item));
}

static void print_unsigned(const struct weft_type *type, struct weft_text *text, const void *item)
{
    weft_text_printf(text, "%" PRIu64, load_bits(type, item));
}

static void print_boolean(const struct weft_type *type, struct weft_text *text, const void *item)
{
    weft_text_printf(text, "%s", load_bits(type, item) ? "true" : "false");
}

const struct weft_type_ops weft_signed_ops = {
    .encode = encode, .decode = decode, .compare = compare, .print = print_signed};
const struct weft_type_ops weft_unsigned_ops = {
    .encode = encode, .decode = decode, .compare = compare, .print = print_unsigned};
static const struct weft_type_ops boolean_ops = {
    .encode = encode, .decode = decode, .compare = compare, .print = print_boolean};

static_assert(sizeof(size_t) == 8 && sizeof(bool) == 1, "items are as wide as their encodings");

#define DEFINE(name, code, c_type, operations)                                                     \
    const struct weft_type weft_type_##name =                                                      \
        WEFT_INTEGER_TYPE(#name, WEFT_CODE_##code, c_type, operations)

DEFINE(byte, BYTE, uint8_t, weft_unsigned_ops);
DEFINE(boolean, BOOLEAN, bool, boolean_ops);
DEFINE(int8, INT8, int8_t, weft_signed_ops);
DEFINE(int16, INT16, int16_t, weft_signed_ops);
DEFINE(int32, INT32, int32_t, weft_signed_ops);
DEFINE(int64, INT64, int64_t, weft_signed_ops);
DEFINE(uint8, UINT8, uint8_t, weft_unsigned_ops);
DEFINE(uint16, UINT16, uint16_t, weft_unsigned_ops);
DEFINE(uint32, UINT32, uint32_t, weft_unsigned_ops);
DEFINE(uint64, UINT64, uint64_t, weft_unsigned_ops);
DEFINE(code, CODE, uint8_t, weft_unsigned_ops);
const struct weft_type weft_type_wire_size =
    WEFT_INTEGER_TYPE("size", WEFT_CODE_SIZE, size_t, weft_unsigned_ops);
const struct weft_type weft_type_wire_count =
    WEFT_INTEGER_TYPE("count", WEFT_CODE_COUNT, int32_t, weft_signed_ops);
