/* Unpacks any bytes as any type. What unpacks must copy, print and pack again to the same bytes. */
#include <stdlib.h>
#include <string.h>

#include "core/base/assert.h"
#include "core/registry/types.h"
#include "core/wire/buffer.h"
#include "tests/unit/support/fake_system.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum { ROOM = 4 };

static void exercise(struct weft_system *system, const struct weft_type *type, void *item)
{
    void *copy = malloc(type->item_bytes);
    struct weft_text text = {.system = system};
    enum weft_status copied = weft_item_copy(type, system, copy, item);
    WEFT_ASSERT(copied == WEFT_OK && weft_item_compare(type, copy, item) == 0);
    WEFT_ASSERT(weft_item_size(type, copy) == weft_item_size(type, item));
    weft_item_print(type, &text, item);
    WEFT_ASSERT(text.length > 0 && !strchr(text.data, '\n'));
    weft_text_release(&text);
    weft_item_release(type, system, copy);
    weft_item_release(type, system, item);
    free(copy);
}

static void unpack(struct weft_buffer *buffer, const struct weft_type *type)
{
    char *items = malloc(ROOM * type->item_bytes);
    size_t count = ROOM;
    size_t cursor = buffer->cursor;
    if (weft_unpack(buffer, type, items, &count) == WEFT_OK) {
        struct weft_buffer again;
        weft_buffer_init(&again, buffer->system, buffer->mode);
        enum weft_status packed = weft_pack(&again, type, items, count);
        WEFT_ASSERT(packed == WEFT_OK && again.length == buffer->cursor);
        WEFT_ASSERT(memcmp(again.bytes, buffer->bytes, again.length) == 0);
        weft_buffer_release(&again);
        for (size_t i = 0; i < count; i++) {
            exercise(buffer->system, type, items + i * type->item_bytes);
        }
    } else {
        WEFT_ASSERT(buffer->cursor == cursor);
    }
    free(items);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct weft_type_table table = {0};
    for (size_t i = 0; weft_registry_types[i]; i++) {
        enum weft_status registered = weft_type_register(&table, weft_registry_types[i]);
        WEFT_ASSERT(registered == WEFT_OK);
    }
    const struct weft_type *type = size > 0 ? weft_type_find(&table, data[0]) : NULL;
    struct fake_system fake;
    struct weft_buffer buffer;
    fake_system_init(&fake);
    weft_buffer_init(&buffer, &fake.system, WEFT_BUFFER_PLAIN);
    buffer.types = &table;
    if (type && weft_buffer_borrow(&buffer, (struct weft_span){data + 1, size - 1}) == WEFT_OK) {
        uint8_t code;
        size_t count;
        WEFT_ASSERT(weft_peek(&buffer, &code, &count) != WEFT_OK || count < size);
        unpack(&buffer, type);
    }
    WEFT_ASSERT(fake.live_allocations == 0);
    return 0;
}
