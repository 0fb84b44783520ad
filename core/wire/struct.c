#include "core/wire/struct.h"

#include <string.h>

#include "core/base/probe.h"
#include "core/wire/buffer.h"
#include "core/wire/codes.h"

/* Walks the live items of one field, whatever its shape. */
struct walk {
    const struct weft_wire_field *field;
    char *slots;
    size_t left;
};

static struct walk walk_of(const struct weft_wire_field *field, const void *item)
{
    struct walk walk = {field, (char *)item + field->offset, 1};
    if (field->shape != WEFT_SHAPE_ONE) {
        memcpy(&walk.slots, (const char *)item + field->offset, sizeof walk.slots);
        memcpy(&walk.left, (const char *)item + field->count_offset, sizeof walk.left);
    }
    return walk;
}

static void *walk_next(struct walk *walk)
{
    void *element = NULL;
    for (; !element && walk->left > 0; walk->left--) {
        if (walk->field->shape == WEFT_SHAPE_SPARSE) {
            memcpy(&element, walk->slots, sizeof element);
            walk->slots += sizeof element;
        } else {
            element = walk->slots;
            walk->slots += walk->field->type->item_bytes;
        }
    }
    return element;
}

static size_t count_live(struct walk walk)
{
    if (walk.field->shape != WEFT_SHAPE_SPARSE) {
        return walk.left;
    }
    size_t slots = walk.left;
    size_t live = 0;
    while (walk_next(&walk)) {
        live++;
    }
    if (live < slots) {
        WEFT_PROBE("wire.sparse_hole");
    }
    return live;
}

/* Gives an array field `count` zeroed items. */
static enum weft_status make_room(const struct weft_wire_field *field, struct weft_system *system,
                                  void *item, size_t count)
{
    if (count == 0) {
        return WEFT_OK;
    }
    bool sparse = field->shape == WEFT_SHAPE_SPARSE;
    void **slots = weft_calloc(system, count, sparse ? sizeof(void *) : field->type->item_bytes);
    if (!slots) {
        return WEFT_ERR_MEMORY;
    }
    memcpy((char *)item + field->offset, &slots, sizeof slots);
    memcpy((char *)item + field->count_offset, &count, sizeof count);
    for (size_t i = 0; sparse && i < count; i++) {
        slots[i] = weft_calloc(system, 1, field->type->item_bytes);
        if (!slots[i]) {
            return WEFT_ERR_MEMORY;
        }
    }
    return WEFT_OK;
}

static enum weft_status encode(const struct weft_type *type, struct weft_buffer *buffer,
                               const void *item)
{
    for (const struct weft_wire_field *field = type->detail; field->name; field++) {
        struct walk walk = walk_of(field, item);
        if (!walk.slots && walk.left > 0) {
            return WEFT_ERR_ARGUMENT;
        }
        if (field->shape != WEFT_SHAPE_ONE) {
            WEFT_WIRE_TRY(weft_encode_count(buffer, count_live(walk)));
        }
        for (const void *element; (element = walk_next(&walk));) {
            WEFT_WIRE_TRY(weft_encode(buffer, field->type, element));
        }
    }
    return WEFT_OK;
}

static enum weft_status decode(const struct weft_type *type, struct weft_buffer *buffer, void *item)
{
    for (const struct weft_wire_field *field = type->detail; field->name; field++) {
        if (field->shape != WEFT_SHAPE_ONE) {
            size_t count;
            WEFT_WIRE_TRY(weft_decode_count(buffer, field->type, &count));
            WEFT_WIRE_TRY(make_room(field, buffer->system, item, count));
        }
        struct walk walk = walk_of(field, item);
        for (void *element; (element = walk_next(&walk));) {
            WEFT_WIRE_TRY(weft_decode(buffer, field->type, element));
        }
    }
    return WEFT_OK;
}

static enum weft_status copy(const struct weft_type *type, struct weft_system *system, void *to,
                             const void *from)
{
    for (const struct weft_wire_field *field = type->detail; field->name; field++) {
        struct walk originals = walk_of(field, from);
        if (field->shape != WEFT_SHAPE_ONE) {
            WEFT_WIRE_TRY(make_room(field, system, to, count_live(originals)));
        }
        struct walk copies = walk_of(field, to);
        for (void *element; (element = walk_next(&copies));) {
            WEFT_WIRE_TRY(weft_item_copy(field->type, system, element, walk_next(&originals)));
        }
    }
    return WEFT_OK;
}

static int compare_walks(struct walk first, struct walk second)
{
    for (;;) {
        const void *a = walk_next(&first);
        const void *b = walk_next(&second);
        if (!a || !b) {
            return WEFT_ORDER(a != NULL, b != NULL);
        }
        int order = weft_item_compare(first.field->type, a, b);
        if (order != 0) {
            return order;
        }
    }
}

static int compare(const struct weft_type *type, const void *a, const void *b)
{
    for (const struct weft_wire_field *field = type->detail; field->name; field++) {
        int order = compare_walks(walk_of(field, a), walk_of(field, b));
        if (order != 0) {
            return order;
        }
    }
    return 0;
}

static size_t size(const struct weft_type *type, const void *item)
{
    size_t bytes = 0;
    for (const struct weft_wire_field *field = type->detail; field->name; field++) {
        struct walk walk = walk_of(field, item);
        for (const void *element; (element = walk_next(&walk));) {
            bytes += weft_item_size(field->type, element);
            bytes += field->shape == WEFT_SHAPE_SPARSE ? sizeof element : 0;
        }
        bytes -= field->shape == WEFT_SHAPE_ONE ? field->type->item_bytes : 0;
    }
    return bytes;
}

static void print(const struct weft_type *type, struct weft_text *text, const void *item)
{
    for (const struct weft_wire_field *field = type->detail; field->name; field++) {
        bool many = field->shape != WEFT_SHAPE_ONE;
        weft_text_printf(text, "%s%s: %s", field == type->detail ? "{" : ", ", field->name,
                         many ? "[" : "");
        struct walk walk = walk_of(field, item);
        const char *separator = "";
        for (const void *element; (element = walk_next(&walk)); separator = ", ") {
            weft_text_printf(text, "%s", separator);
            weft_item_print(field->type, text, element);
        }
        weft_text_printf(text, "%s", many ? "]" : "");
    }
    weft_text_printf(text, "}");
}

static void release(const struct weft_type *type, struct weft_system *system, void *item)
{
    for (const struct weft_wire_field *field = type->detail; field->name; field++) {
        struct walk walk = walk_of(field, item);
        void *slots = walk.slots;
        for (void *element; (element = walk_next(&walk));) {
            weft_item_release(field->type, system, element);
            if (field->shape == WEFT_SHAPE_SPARSE) {
                weft_free(system, element);
            }
        }
        if (field->shape != WEFT_SHAPE_ONE && slots) {
            weft_free(system, slots);
        }
    }
}

const struct weft_type_ops weft_struct_ops = {encode, decode, copy, compare, size, print, release};

const struct weft_type weft_type_name =
    WEFT_STRUCT_TYPE("name", WEFT_CODE_NAME, struct weft_name, 8,
                     WEFT_WIRE_ONE(struct weft_name, job, weft_type_uint32),
                     WEFT_WIRE_ONE(struct weft_name, rank, weft_type_uint32));
