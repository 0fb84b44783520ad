/* Properties of every wire type, on random items. */
#include <string.h>

#include "core/base/random.h"
#include "core/registry/types.h"
#include "core/wire/buffer.h"
#include "core/wire/struct.h"
#include "tests/unit/support/fake_system.h"
#include "tests/unit/test.h"

enum { SEEDS = 30, MAX_ITEM_WORDS = 16 };

static struct fake_system fake;
static struct weft_type_table table;
static const struct weft_type *types[UINT8_MAX];
static size_t type_count;
static struct weft_random draws;

static size_t below(size_t bound)
{
    return weft_random_below(&draws, bound);
}

static void *random_bytes(size_t length)
{
    uint8_t *bytes = weft_calloc(&fake.system, length + 1, 1);
    for (size_t i = 0; i < length; i++) {
        bytes[i] = (uint8_t)(1 + below(UINT8_MAX));
    }
    return bytes;
}

static void invent(const struct weft_type *type, void *item, unsigned depth);

static void *invent_many(const struct weft_type *type, size_t count, unsigned depth)
{
    char *items = weft_calloc(&fake.system, count, type->item_bytes);
    for (size_t i = 0; i < count; i++) {
        invent(type, items + i * type->item_bytes, depth + 1);
    }
    return items;
}

static void invent_field(const struct weft_wire_field *field, char *item, unsigned depth)
{
    size_t count = depth < 4 ? below(4) : 0;
    if (field->shape == WEFT_SHAPE_ONE) {
        invent(field->type, item + field->offset, depth);
    } else if (count > 0) {
        bool sparse = field->shape == WEFT_SHAPE_SPARSE;
        void **slots = sparse ? weft_calloc(&fake.system, count, sizeof *slots)
                              : invent_many(field->type, count, depth);
        for (size_t i = 0; sparse && i < count; i++) {
            slots[i] = below(2) ? invent_many(field->type, 1, depth) : NULL;
        }
        memcpy(item + field->offset, &slots, sizeof slots);
        memcpy(item + field->count_offset, &count, sizeof count);
    }
}

static void invent(const struct weft_type *type, void *item, unsigned depth)
{
    if (type->ops == &weft_struct_ops) {
        for (const struct weft_wire_field *field = type->detail; field->name; field++) {
            invent_field(field, item, depth);
        }
    } else if (type == &weft_type_string) {
        *(char **)item = below(4) ? random_bytes(below(6)) : NULL;
    } else if (type == &weft_type_blob) {
        size_t length = below(6);
        *(struct weft_span *)item = (struct weft_span){random_bytes(length), length};
    } else if (type == &weft_type_value) {
        const struct weft_type *held = below(8) ? types[below(type_count)] : NULL;
        *(struct weft_value *)item =
            (struct weft_value){held, held && below(8) ? invent_many(held, 1, depth) : NULL};
    } else {
        uint64_t bits = type == &weft_type_boolean ? below(2) : weft_random_next(&draws);
        memcpy(item, &bits, type->item_bytes);
    }
}

typedef void property(const struct weft_type *type, const void *item, struct weft_buffer *packed);

static void for_every_type(property *check)
{
    fake_system_init(&fake);
    for (size_t i = 0; weft_registry_types[i]; i++) {
        CHECK_OK(weft_type_register(&table, weft_registry_types[i]));
    }
    type_count = 0;
    for (unsigned code = 0; code <= UINT8_MAX; code++) {
        types[type_count] = weft_type_find(&table, (uint8_t)code);
        type_count += types[type_count] != NULL;
    }
    CHECK_EQUAL(type_count, 31);
    for (size_t run = 0; run < SEEDS * type_count; run++) {
        const struct weft_type *type = types[run % type_count];
        uint64_t item[MAX_ITEM_WORDS] = {0};
        struct weft_buffer packed;
        draws = (struct weft_random){run};
        invent(type, item, 0);
        weft_buffer_init(&packed, &fake.system,
                         below(2) ? WEFT_BUFFER_PLAIN : WEFT_BUFFER_DESCRIBED);
        packed.types = &table;
        CHECK_OK(weft_pack(&packed, type, item, 1));
        check(type, item, &packed);
        weft_buffer_release(&packed);
        weft_item_release(type, &fake.system, item);
        CHECK_EQUAL(fake.live_allocations, 0);
    }
}

static void check_same_and_release(const struct weft_type *type, const void *item, void *twin)
{
    struct weft_text texts[2] = {{&fake.system}, {&fake.system}};
    CHECK_EQUAL(weft_item_compare(type, item, twin), 0);
    CHECK_EQUAL(weft_item_size(type, item), weft_item_size(type, twin));
    weft_item_print(type, &texts[0], item);
    weft_item_print(type, &texts[1], twin);
    CHECK_TEXT(texts[0].data, texts[1].data);
    weft_text_release(&texts[0]);
    weft_text_release(&texts[1]);
    weft_item_release(type, &fake.system, twin);
}

static void survives(const struct weft_type *type, const void *item, struct weft_buffer *packed)
{
    uint64_t twin[MAX_ITEM_WORDS] = {0};
    uint64_t other[MAX_ITEM_WORDS] = {0};
    invent(type, other, 0);
    CHECK_EQUAL(weft_item_compare(type, item, other), -weft_item_compare(type, other, item));
    weft_item_release(type, &fake.system, other);

    CHECK_OK(weft_unpack_one(packed, type, twin));
    CHECK(weft_buffer_exhausted(packed));
    check_same_and_release(type, item, twin);
    CHECK_OK(weft_item_copy(type, &fake.system, twin, item));
    check_same_and_release(type, item, twin);
}

WEFT_TEST(wire, round_trips_and_copies_compare_equal)
{
    for_every_type(survives);
    CHECK(weft_probe_hits("wire.sparse_hole") > 0);
}

static void fails_when_cut(const struct weft_type *type, const void *, struct weft_buffer *packed)
{
    uint64_t twin[MAX_ITEM_WORDS];
    for (size_t length = 0; length < packed->length; length++) {
        struct weft_buffer cut = {&fake.system, &table, packed->mode};
        CHECK_OK(
            weft_buffer_load(&cut, weft_duplicate(&fake.system, packed->bytes, length), length));
        CHECK_STATUS(weft_unpack_one(&cut, type, twin), WEFT_ERR_END);
        CHECK_EQUAL(cut.cursor, length > 0);
        weft_buffer_release(&cut);
    }
}

WEFT_TEST(wire, every_truncation_fails_cleanly)
{
    for_every_type(fails_when_cut);
}

/* Whether the call was the one to meet the failure, which it must then have reported as such. */
static bool ran_out(enum weft_status status)
{
    bool met = fake.allocations >= fake.failing_allocation;
    CHECK_STATUS(status, met ? WEFT_ERR_MEMORY : WEFT_OK);
    fake.failing_allocation = 0;
    return met;
}

static void reports_memory(const struct weft_type *type, const void *item,
                           struct weft_buffer *packed)
{
    uint64_t twin[MAX_ITEM_WORDS];
    size_t length = packed->length;
    uint64_t nth = 0;
    do {
        CHECK_EQUAL(packed->length, length);
        fake.failing_allocation = fake.allocations + ++nth;
    } while (ran_out(weft_pack(packed, type, item, 1)));
    nth = 0;
    do {
        CHECK_EQUAL(packed->cursor, 1);
        fake.failing_allocation = fake.allocations + ++nth;
    } while (ran_out(weft_unpack_one(packed, type, twin)));
    check_same_and_release(type, item, twin);
    nth = 0;
    do {
        fake.failing_allocation = fake.allocations + ++nth;
    } while (ran_out(weft_item_copy(type, &fake.system, twin, item)));
    check_same_and_release(type, item, twin);
}

WEFT_TEST(wire, every_failed_allocation_is_reported_as_such_and_changes_nothing)
{
    for_every_type(reports_memory);
}

static void meets_its_least_size(const struct weft_type *type, const void *,
                                 struct weft_buffer *packed)
{
    size_t length = packed->length;
    CHECK_OK(weft_encode(packed, type, (uint64_t[MAX_ITEM_WORDS]){0}));
    CHECK_EQUAL(packed->length - length, type->least_wire_bytes);
}

WEFT_TEST(wire, each_type_states_its_shortest_encoding)
{
    for_every_type(meets_its_least_size);
}
