#include "core/wire/type.h"

#include <string.h>

#include "core/wire/codes.h"

static const struct weft_type *const built_in[WEFT_TYPE_FIRST_REGISTRY] = {
    [WEFT_CODE_BYTE] = &weft_type_byte,      [WEFT_CODE_BOOLEAN] = &weft_type_boolean,
    [WEFT_CODE_INT8] = &weft_type_int8,      [WEFT_CODE_INT16] = &weft_type_int16,
    [WEFT_CODE_INT32] = &weft_type_int32,    [WEFT_CODE_INT64] = &weft_type_int64,
    [WEFT_CODE_UINT8] = &weft_type_uint8,    [WEFT_CODE_UINT16] = &weft_type_uint16,
    [WEFT_CODE_UINT32] = &weft_type_uint32,  [WEFT_CODE_UINT64] = &weft_type_uint64,
    [WEFT_CODE_SIZE] = &weft_type_wire_size, [WEFT_CODE_COUNT] = &weft_type_wire_count,
    [WEFT_CODE_STRING] = &weft_type_string,  [WEFT_CODE_BLOB] = &weft_type_blob,
    [WEFT_CODE_NAME] = &weft_type_name,      [WEFT_CODE_CODE] = &weft_type_code,
    [WEFT_CODE_VALUE] = &weft_type_value,
};

enum weft_status weft_type_register(struct weft_type_table *table, const struct weft_type *type)
{
    const struct weft_type_ops *ops = type->ops;
    if (type->code < WEFT_TYPE_FIRST_REGISTRY || !type->name || type->item_bytes == 0 ||
        type->least_wire_bytes == 0 || !ops || !ops->encode || !ops->decode || !ops->compare ||
        !ops->print || !ops->copy != !ops->release) {
        return WEFT_ERR_ARGUMENT;
    }
    if (table->by_code[type->code] && table->by_code[type->code] != type) {
        return WEFT_ERR_DUPLICATE;
    }
    table->by_code[type->code] = type;
    return WEFT_OK;
}

const struct weft_type *weft_type_find(const struct weft_type_table *table, uint8_t code)
{
    if (code < WEFT_TYPE_FIRST_REGISTRY) {
        return built_in[code];
    }
    return table ? table->by_code[code] : NULL;
}

enum weft_status weft_item_copy(const struct weft_type *type, struct weft_system *system, void *to,
                                const void *from)
{
    if (!type->ops->copy) {
        memcpy(to, from, type->item_bytes);
        return WEFT_OK;
    }
    enum weft_status status = type->ops->copy(type, system, memset(to, 0, type->item_bytes), from);
    if (status != WEFT_OK) {
        weft_item_release(type, system, to);
    }
    return status;
}

int weft_item_compare(const struct weft_type *type, const void *a, const void *b)
{
    int order = type->ops->compare(type, a, b);
    return WEFT_ORDER(order, 0);
}

size_t weft_item_size(const struct weft_type *type, const void *item)
{
    return type->item_bytes + (type->ops->size ? type->ops->size(type, item) : 0);
}

void weft_item_print(const struct weft_type *type, struct weft_text *text, const void *item)
{
    type->ops->print(type, text, item);
}

void weft_item_release(const struct weft_type *type, struct weft_system *system, void *item)
{
    if (type->ops->release) {
        type->ops->release(type, system, item);
    }
    memset(item, 0, type->item_bytes);
}
