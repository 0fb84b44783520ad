/*
 * The types that buffers carry. An item is a C object of its type. What an item points to is
 * const, so that callers can build one from literals; one that was unpacked or copied owns that
 * memory until it is released. An item of all zero bytes is valid and owns nothing.
 */
#ifndef WEFT_WIRE_TYPE_H
#define WEFT_WIRE_TYPE_H

#include "core/base/bytes.h"
#include "core/base/text.h"

struct weft_buffer;
struct weft_type;

/* Call these through the functions below and in buffer.h, which undo what a failure leaves. */
struct weft_type_ops {
    enum weft_status (*encode)(const struct weft_type *type, struct weft_buffer *buffer,
                               const void *item);
    /* These two fill a zeroed item, and on failure leave it fit to be released. */
    enum weft_status (*decode)(const struct weft_type *type, struct weft_buffer *buffer,
                               void *item);
    enum weft_status (*copy)(const struct weft_type *type, struct weft_system *system, void *to,
                             const void *from);
    int (*compare)(const struct weft_type *type, const void *a, const void *b);
    /* The bytes that the item points to, at any depth. */
    size_t (*size)(const struct weft_type *type, const void *item);
    void (*print)(const struct weft_type *type, struct weft_text *text, const void *item);
    void (*release)(const struct weft_type *type, struct weft_system *system, void *item);
    /* `copy`, `size` and `release` may be NULL if items point to nothing. */
};

/* Codes below the first belong to this folder, and those below the second to the runtime. */
enum { WEFT_TYPE_FIRST_REGISTRY = 32, WEFT_TYPE_FIRST_USER = 64 };

struct weft_type {
    const char *name;
    uint8_t code;
    size_t item_bytes;
    /* No encoding is shorter. At least 1: it bounds the count that a message can claim. */
    size_t least_wire_bytes;
    const struct weft_type_ops *ops;
    const void *detail; /* For the operations' own use. */
};

/* A datum with its type. `datum` may be NULL; so may `type`, if `datum` is. */
struct weft_value {
    const struct weft_type *type;
    const void *datum;
};

/* A temporary value: WEFT_VALUE(weft_type_int64, int64_t, 7). */
#define WEFT_VALUE(wire_type, c_type, ...)                                                         \
    ((struct weft_value){&(wire_type), (c_type[]){__VA_ARGS__}})

extern const struct weft_type weft_type_byte;    /* uint8_t */
extern const struct weft_type weft_type_boolean; /* bool */
extern const struct weft_type weft_type_int8, weft_type_int16, weft_type_int32, weft_type_int64;
extern const struct weft_type weft_type_uint8, weft_type_uint16, weft_type_uint32, weft_type_uint64;
extern const struct weft_type weft_type_wire_size;  /* size_t */
extern const struct weft_type weft_type_wire_count; /* int32_t */
extern const struct weft_type weft_type_string;     /* const char *, which may be NULL */
extern const struct weft_type weft_type_blob;       /* struct weft_span */
extern const struct weft_type weft_type_name;       /* struct weft_name */
extern const struct weft_type weft_type_code;       /* uint8_t */
extern const struct weft_type weft_type_value;      /* struct weft_value */

/* The further types that a typed value may hold. Zero is an empty table. */
struct weft_type_table {
    const struct weft_type *by_code[UINT8_MAX + 1];
};

/*
 * WEFT_ERR_ARGUMENT   It lacks a name, a size or an operation, or its code is reserved.
 * WEFT_ERR_DUPLICATE  Another type has its code.
 */
WEFT_MUST_CHECK enum weft_status weft_type_register(struct weft_type_table *table,
                                                    const struct weft_type *type);

/* A type declared above or registered in `table`, which may be NULL; otherwise NULL. */
const struct weft_type *weft_type_find(const struct weft_type_table *table, uint8_t code);

/* A deep copy. After WEFT_ERR_MEMORY, `to` is zero. */
WEFT_MUST_CHECK enum weft_status weft_item_copy(const struct weft_type *type,
                                                struct weft_system *system, void *to,
                                                const void *from);

/* -1, 0 or 1. Null comes before empty, and typed values are ordered by their codes first. */
int weft_item_compare(const struct weft_type *type, const void *a, const void *b);

/* The bytes that it takes in memory, with all that it points to. */
size_t weft_item_size(const struct weft_type *type, const void *item);

/* Appends it on one line, the same way on every machine. */
void weft_item_print(const struct weft_type *type, struct weft_text *text, const void *item);

/* Frees what it owns and zeroes it. */
void weft_item_release(const struct weft_type *type, struct weft_system *system, void *item);

#endif
