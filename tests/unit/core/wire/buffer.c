#include "core/wire/buffer.h"

#include <string.h>

#include "core/wire/integer.h"
#include "core/wire/struct.h"
#include "tests/unit/support/fake_system.h"
#include "tests/unit/test.h"

static struct fake_system fake;
static struct weft_buffer buffer;

static void start(enum weft_buffer_mode mode)
{
    fake_system_init(&fake);
    weft_buffer_init(&buffer, &fake.system, mode);
}

static void finish(void)
{
    weft_buffer_release(&buffer);
    CHECK_EQUAL(fake.live_allocations, 0);
}

#define BYTES(...) ((struct weft_span){(uint8_t[]){__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__})})

static bool holds(struct weft_span bytes)
{
    return weft_item_compare(&weft_type_blob, &bytes,
                             &(struct weft_span){buffer.bytes, buffer.length}) == 0;
}

static enum weft_status unpack_from(struct weft_span payload, const struct weft_type *type)
{
    uint64_t item[8];
    CHECK_OK(weft_buffer_borrow(&buffer, payload));
    enum weft_status status = weft_unpack_one(&buffer, type, item);
    if (status == WEFT_OK) {
        weft_item_release(type, &fake.system, item);
    }
    return status;
}

WEFT_TEST(wire, integers_are_big_endian_after_the_mode_and_a_count)
{
    start(WEFT_BUFFER_PLAIN);
    CHECK_OK(weft_pack(&buffer, &weft_type_int16, (int16_t[]){0x0102, -2}, 2));
    CHECK(holds(BYTES(1, 0, 0, 0, 2, 1, 2, 0xff, 0xfe)));
    finish();
}

WEFT_TEST(wire, described_buffers_detect_a_mismatch_and_can_be_peeked_at)
{
    start(WEFT_BUFFER_DESCRIBED);
    uint8_t code;
    size_t count;
    uint32_t numbers[2];
    CHECK_STATUS(weft_peek(&buffer, &code, &count), WEFT_ERR_END);
    CHECK_OK(weft_pack(&buffer, &weft_type_uint32, (uint32_t[]){7, 8}, 2));
    CHECK_OK(weft_peek(&buffer, &code, &count));
    CHECK(code == weft_type_uint32.code && count == 2);
    CHECK_STATUS(weft_unpack(&buffer, &weft_type_int32, numbers, &count), WEFT_ERR_MISMATCH);

    count = 1;
    CHECK_STATUS(weft_unpack(&buffer, &weft_type_uint32, numbers, &count), WEFT_ERR_SPACE);
    CHECK_EQUAL(count, 2);
    CHECK_STATUS(weft_unpack_one(&buffer, &weft_type_uint32, numbers), WEFT_ERR_MALFORMED);
    CHECK_OK(weft_unpack(&buffer, &weft_type_uint32, numbers, &count));
    CHECK(numbers[0] == 7 && numbers[1] == 8 && weft_buffer_exhausted(&buffer));
    CHECK_STATUS(weft_unpack(&buffer, &weft_type_uint32, numbers, &count), WEFT_ERR_END);
    finish();
}

WEFT_TEST(wire, plain_buffers_have_no_labels)
{
    start(WEFT_BUFFER_PLAIN);
    uint8_t code;
    size_t count;
    int32_t number;
    CHECK_OK(weft_pack(&buffer, &weft_type_uint32, &(uint32_t){UINT32_MAX}, 1));
    CHECK_OK(weft_pack(&buffer, &weft_type_uint32, NULL, 0));
    CHECK_STATUS(weft_peek(&buffer, &code, &count), WEFT_ERR_UNSUPPORTED);
    CHECK_OK(weft_unpack_one(&buffer, &weft_type_int32, &number));
    CHECK_EQUAL(number, -1);
    CHECK_STATUS(weft_unpack_one(&buffer, &weft_type_int32, &number), WEFT_ERR_MALFORMED);
    CHECK(!weft_buffer_exhausted(&buffer));
    finish();
}

WEFT_TEST(wire, unload_and_load_move_the_bytes_and_the_mode)
{
    start(WEFT_BUFFER_DESCRIBED);
    void *bytes;
    size_t length;
    bool flag;
    CHECK_OK(weft_pack(&buffer, &weft_type_boolean, &(bool){true}, 1));
    CHECK_OK(weft_buffer_unload(&buffer, &bytes, &length));
    CHECK_EQUAL(buffer.length, 0);

    weft_buffer_init(&buffer, &fake.system, WEFT_BUFFER_PLAIN);
    CHECK_STATUS(weft_buffer_load(&buffer, (uint8_t[]){9}, 1), WEFT_ERR_MALFORMED);
    CHECK_OK(weft_buffer_load(&buffer, bytes, length));
    CHECK(buffer.mode == WEFT_BUFFER_DESCRIBED && fake.allocations == 1);
    CHECK_OK(weft_unpack_one(&buffer, &weft_type_boolean, &flag));
    CHECK(flag);
    CHECK_OK(weft_buffer_load(&buffer, weft_alloc(&fake.system, 1), 0));
    finish();
}

WEFT_TEST(wire, a_borrowed_payload_is_copied_before_it_is_added_to)
{
    start(WEFT_BUFFER_PLAIN);
    void *bytes;
    size_t length;
    CHECK_OK(weft_buffer_borrow(&buffer, BYTES(1, 0, 0, 0, 0)));
    CHECK_STATUS(weft_buffer_unload(&buffer, &bytes, &length), WEFT_ERR_STATE);
    CHECK_OK(weft_pack(&buffer, &weft_type_byte, "x", 1));
    CHECK(holds(BYTES(1, 0, 0, 0, 0, 0, 0, 0, 1, 'x')));
    finish();
}

WEFT_TEST(wire, a_failed_pack_leaves_no_bytes_behind)
{
    start(WEFT_BUFFER_PLAIN);
    static char big[1000];
    struct weft_span blobs[] = {{"a", 1}, {big, sizeof big}, {NULL, 1}};
    CHECK_STATUS(weft_pack(&buffer, &weft_type_blob, blobs + 2, 1), WEFT_ERR_ARGUMENT);
    CHECK(buffer.length == 0 && buffer.cursor == 0);
    CHECK_OK(weft_pack(&buffer, &weft_type_byte, "x", 1));
    fake.failing_allocation = fake.allocations + 1;
    CHECK_STATUS(weft_pack(&buffer, &weft_type_blob, blobs, 2), WEFT_ERR_MEMORY);
    CHECK_STATUS(weft_pack(&buffer, &weft_type_byte, big, 1UL << 31), WEFT_ERR_LIMIT);
    CHECK_STATUS(weft_pack(&buffer, &weft_type_value, &(struct weft_value){NULL, big}, 1),
                 WEFT_ERR_ARGUMENT);
    CHECK(holds(BYTES(1, 0, 0, 0, 1, 'x')));
    CHECK_EQUAL(weft_probe_hits("wire.pack_undone"), 4);
    finish();
}

WEFT_TEST(wire, bad_encodings_are_refused_before_allocating)
{
    start(WEFT_BUFFER_PLAIN);
    CHECK_STATUS(unpack_from(BYTES(1, 0, 0, 0, 1, 2), &weft_type_boolean), WEFT_ERR_MALFORMED);
    CHECK_STATUS(unpack_from(BYTES(1, 0x80, 0, 0, 1, 2), &weft_type_byte), WEFT_ERR_MALFORMED);
    CHECK_STATUS(unpack_from(BYTES(1, 0, 0, 0, 1, 0x7f, 0, 0, 0, 1), &weft_type_blob),
                 WEFT_ERR_END);
    CHECK_STATUS(unpack_from(BYTES(1, 0, 0, 0, 1, 0x7f, 0, 0, 0, 1), &weft_type_string),
                 WEFT_ERR_END);
    CHECK_STATUS(unpack_from(BYTES(1, 0, 0, 0, 1, 0, 0, 0, 2, 0), &weft_type_string),
                 WEFT_ERR_MALFORMED);
    CHECK_STATUS(unpack_from(BYTES(1, 0, 0, 0, 1, 0, 1), &weft_type_value), WEFT_ERR_MALFORMED);
    CHECK_STATUS(unpack_from(BYTES(1, 0, 0, 0, 1, 99, 1), &weft_type_value), WEFT_ERR_UNSUPPORTED);
    CHECK_EQUAL(weft_probe_hits("wire.count_past_end"), 1);
    CHECK_EQUAL(fake.allocations, 0);
    finish();
}

WEFT_TEST(wire, nesting_is_bounded_both_ways)
{
    start(WEFT_BUFFER_PLAIN);
    struct weft_value values[WEFT_WIRE_MAX_DEPTH + 1] = {0};
    uint8_t bytes[5 + 2 * WEFT_COUNT_OF(values)] = {1, 0, 0, 0, 1};
    for (size_t i = 0; i < WEFT_WIRE_MAX_DEPTH; i++) {
        values[i] = (struct weft_value){&weft_type_value, &values[i + 1]};
        weft_put(bytes + 5 + 2 * i, weft_type_value.code << 8 | 1, 2);
    }
    CHECK_OK(weft_pack(&buffer, &weft_type_value, values + 1, 1));
    CHECK_STATUS(weft_pack(&buffer, &weft_type_value, values, 1), WEFT_ERR_LIMIT);
    CHECK_STATUS(unpack_from((struct weft_span){bytes, sizeof bytes}, &weft_type_value),
                 WEFT_ERR_LIMIT);
    CHECK_EQUAL(weft_probe_hits("wire.too_deep"), 2);
    finish();
}

static void check_print(const struct weft_type *type, const void *item, const char *expected)
{
    struct weft_text text = {.system = &fake.system};
    weft_item_print(type, &text, item);
    CHECK_TEXT(weft_text_string(&text), expected);
    weft_text_release(&text);
}

WEFT_TEST(wire, printing_is_one_plain_line)
{
    start(WEFT_BUFFER_PLAIN);
    check_print(&weft_type_string, &(const char *){"a\"\n\xe9"}, "\"a\\x22\\x0a\\xe9\"");
    check_print(&weft_type_string, &(const char *){NULL}, "null");
    check_print(&weft_type_blob, &BYTES(0, 0xab), "<00ab>");
    check_print(&weft_type_int8, &(int8_t){-128}, "-128");
    check_print(&weft_type_uint64, &(uint64_t){UINT64_MAX}, "18446744073709551615");
    check_print(&weft_type_name, &WEFT_NAME_OF_RANK(4), "{job: 1, rank: 4}");
    check_print(&weft_type_value, &WEFT_VALUE(weft_type_boolean, bool, true), "boolean(true)");
    check_print(&weft_type_value, &(struct weft_value){&weft_type_wire_size}, "size()");
    check_print(&weft_type_value, &(struct weft_value){0}, "null");
}

WEFT_TEST(wire, comparison_is_by_value_with_null_before_empty)
{
    const char *strings[] = {NULL, "", "a", "b"};
    struct weft_value values[] = {{0},
                                  {&weft_type_int8},
                                  WEFT_VALUE(weft_type_int8, int8_t, -1),
                                  WEFT_VALUE(weft_type_int8, int8_t, 1),
                                  WEFT_VALUE(weft_type_int16, int16_t, 0)};
    struct weft_span blobs[] = {{0}, {"a", 1}, {"ab", 2}, {"b", 1}};
    for (int a = 0; a < 4; a++) {
        for (int b = 0; b < 4; b++) {
            CHECK_EQUAL(weft_item_compare(&weft_type_string, strings + a, strings + b),
                        WEFT_ORDER(a, b));
            CHECK_EQUAL(weft_item_compare(&weft_type_blob, blobs + a, blobs + b), WEFT_ORDER(a, b));
            CHECK_EQUAL(weft_item_compare(&weft_type_value, values + a + 1, values + b),
                        WEFT_ORDER(a + 1, b));
        }
    }
    CHECK_EQUAL(weft_item_size(&weft_type_string, strings + 2), sizeof(char *) + 2);
    CHECK_EQUAL(weft_item_size(&weft_type_value, values + 4), sizeof *values + 2);
}

struct route {
    uint16_t port;
    const char *const *hops;
    size_t hop_count;
};

static const struct weft_type route_type =
    WEFT_STRUCT_TYPE("route", WEFT_TYPE_FIRST_USER, struct route, 6,
                     WEFT_WIRE_ONE(struct route, port, weft_type_uint16),
                     WEFT_WIRE_ARRAY(struct route, hops, hop_count, weft_type_string));

WEFT_TEST(wire, a_further_type_travels_in_values_once_registered)
{
    start(WEFT_BUFFER_DESCRIBED);
    struct weft_type_table table = {0};
    struct weft_value sent = {&route_type, &(struct route){80, (const char *[]){"a", "b"}, 2}};
    struct weft_value received;
    CHECK_OK(weft_pack(&buffer, &weft_type_value, &sent, 1));
    CHECK_STATUS(weft_pack(&buffer, &route_type, &(struct route){.hop_count = 1}, 1),
                 WEFT_ERR_ARGUMENT);
    buffer.types = &table;
    CHECK_STATUS(weft_unpack_one(&buffer, &weft_type_value, &received), WEFT_ERR_UNSUPPORTED);

    struct weft_type rival =
        WEFT_INTEGER_TYPE("rival", route_type.code, uint8_t, weft_unsigned_ops);
    CHECK_OK(weft_type_register(&table, &route_type));
    CHECK_OK(weft_type_register(&table, &route_type));
    CHECK_STATUS(weft_type_register(&table, &rival), WEFT_ERR_DUPLICATE);
    CHECK_STATUS(weft_type_register(&table, &weft_type_byte), WEFT_ERR_ARGUMENT);

    CHECK_OK(weft_unpack_one(&buffer, &weft_type_value, &received));
    check_print(&weft_type_value, &received, "route({port: 80, hops: [\"a\", \"b\"]})");
    CHECK_EQUAL(weft_item_size(&route_type, received.datum),
                sizeof(struct route) + 2 * (sizeof(char *) + 2));
    weft_item_release(&weft_type_value, &fake.system, &received);
    finish();
}

WEFT_TEST(wire, a_type_that_lacks_any_part_is_refused)
{
    struct weft_type_ops ops[5];
    struct weft_type types[4 + WEFT_COUNT_OF(ops)];
    for (size_t i = 0; i < WEFT_COUNT_OF(types); i++) {
        types[i] = route_type;
        if (i < WEFT_COUNT_OF(ops)) {
            ops[i] = *route_type.ops;
            types[i].ops = &ops[i];
        }
    }
    ops[0].encode = NULL;
    ops[1].decode = NULL;
    ops[2].compare = NULL;
    ops[3].print = NULL;
    ops[4].release = NULL;
    types[5].ops = NULL;
    types[6].name = NULL;
    types[7].item_bytes = 0;
    types[8].least_wire_bytes = 0;
    struct weft_type_table empty = {0};
    for (size_t i = 0; i < WEFT_COUNT_OF(types); i++) {
        CHECK_STATUS(weft_type_register(&empty, &types[i]), WEFT_ERR_ARGUMENT);
    }
    CHECK(!weft_type_find(&empty, route_type.code));
}
