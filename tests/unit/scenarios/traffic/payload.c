#include "scenarios/traffic/payload.h"

#include <string.h>

#include "tests/unit/test.h"

enum { LENGTH = 200, KEY = 0x1234 };

WEFT_TEST(payload, any_piece_equals_the_same_bytes_of_the_whole)
{
    uint8_t whole[LENGTH], piece[LENGTH + 1];
    weft_payload_fill(whole, LENGTH, KEY, 0);
    for (size_t offset = 0; offset < 20; offset++) {
        for (size_t length = 0; offset + length <= LENGTH; length++) {
            piece[length] = 0xa5;
            weft_payload_fill(piece, length, KEY, offset);
            CHECK(memcmp(piece, whole + offset, length) == 0 && piece[length] == 0xa5);
            CHECK_EQUAL(weft_payload_match((struct weft_span){piece, length}, KEY, offset), length);
        }
    }
}

WEFT_TEST(payload, every_wrong_byte_is_found_where_it_is)
{
    uint8_t data[LENGTH];
    for (size_t offset = 0; offset < 9; offset++) {
        weft_payload_fill(data, LENGTH, KEY, offset);
        for (size_t wrong = 0; wrong < LENGTH; wrong++) {
            data[wrong] ^= 0x10;
            CHECK_EQUAL(weft_payload_match((struct weft_span){data, LENGTH}, KEY, offset), wrong);
            data[wrong] ^= 0x10;
        }
        CHECK(weft_payload_match((struct weft_span){data, LENGTH}, KEY, offset + 4096) < 16);
    }
}
