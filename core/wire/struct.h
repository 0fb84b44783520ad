/* Wire types for C structs, with every operation derived from a list of their fields. */
#ifndef WEFT_WIRE_STRUCT_H
#define WEFT_WIRE_STRUCT_H

#include "core/wire/type.h"

enum weft_wire_shape {
    WEFT_SHAPE_ONE,
    WEFT_SHAPE_ARRAY,  /* A pointer to items, and a size_t that counts them. */
    WEFT_SHAPE_SPARSE, /* A pointer to pointers to items, and a size_t. NULL slots do not exist. */
};

struct weft_wire_field {
    const char *name;
    const struct weft_type *type;
    enum weft_wire_shape shape;
    size_t offset;
    size_t count_offset;
};

#define WEFT_WIRE_FIELD(field_name, wire_type, ...)                                                \
    {.name = field_name, .type = &(wire_type), __VA_ARGS__}
#define WEFT_WIRE_ONE(c_type, member, wire_type)                                                   \
    WEFT_WIRE_FIELD(#member, wire_type, WEFT_SHAPE_ONE, offsetof(c_type, member), 0)
#define WEFT_WIRE_ARRAY(c_type, member, count, wire_type)                                          \
    WEFT_WIRE_FIELD(#member, wire_type, WEFT_SHAPE_ARRAY, offsetof(c_type, member),                \
                    offsetof(c_type, count))
#define WEFT_WIRE_SPARSE(c_type, member, count, wire_type)                                         \
    WEFT_WIRE_FIELD(#member, wire_type, WEFT_SHAPE_SPARSE, offsetof(c_type, member),               \
                    offsetof(c_type, count))

extern const struct weft_type_ops weft_struct_ops;

/* Initialises a type from its fields, in wire order. Members left out do not travel or get copied.
 */
#define WEFT_STRUCT_TYPE(type_name, type_code, c_type, least_bytes, ...)                           \
    {                                                                                              \
        type_name,   type_code,        sizeof(c_type),                                             \
        least_bytes, &weft_struct_ops, (const struct weft_wire_field[]){__VA_ARGS__, {0}},         \
    }

#endif
