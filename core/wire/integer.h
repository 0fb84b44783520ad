/* Types whose items are C integers, and arithmetic on typed values. */
#ifndef WEFT_WIRE_INTEGER_H
#define WEFT_WIRE_INTEGER_H

#include "core/wire/type.h"

/* Holds any signed or unsigned 64-bit number, and the sum of two. */
typedef __int128 weft_wide;

extern const struct weft_type_ops weft_signed_ops, weft_unsigned_ops;

/* Initialises a type: WEFT_INTEGER_TYPE("port", 64, uint16_t, weft_unsigned_ops). */
#define WEFT_INTEGER_TYPE(type_name, type_code, c_type, operations)                                \
    {type_name, type_code, sizeof(c_type), sizeof(c_type), &(operations), NULL}

/* False unless it holds a signed or unsigned integer, a size or a count. */
bool weft_value_number(struct weft_value value, weft_wide *number);

bool weft_integer_fits(const struct weft_type *type, weft_wide number);

/* The number must fit. */
void weft_integer_store(const struct weft_type *type, void *item, weft_wide number);

#endif
