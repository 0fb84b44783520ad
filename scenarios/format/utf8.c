#include "scenarios/format/utf8.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "scenarios/format/memory.h"

size_t weft_utf8_character(const char *text, size_t left)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const uint8_t *at = (const uint8_t *)text;
    if (at[0] < 0x80) {
        return 1;
    }
    size_t length = at[0] >= 0xf0 ? 4 : at[0] >= 0xe0 ? 3 : 2;
    if (at[0] < 0xc0 || at[0] >= 0xf8 || length > left) {
        return 0;
    }
    uint32_t code = at[0] & 0x7fu >> length;
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80) {
            return 0;
        }
        code = code << 6 | (at[i] & 0x3f);
    }
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    return code < smallest[length] || code > 0x10ffff || surrogate ? 0 : length;
}

size_t weft_utf8_span(const char *data, size_t length)
{
    size_t at = 0;
    for (size_t size;
         at < length && data[at] && (size = weft_utf8_character(data + at, length - at));) {
        at += size;
    }
    return at;
}

char *weft_utf8_repair(const char *data, size_t length)
{
    static const char replacement[] = "\ufffd";
    char *text = weft_need(malloc(length * strlen(replacement) + 1));
    char *out = text;
    for (size_t at = 0; at < length;) {
        size_t size = data[at] ? weft_utf8_character(data + at, length - at) : 0;
        out = size ? mempcpy(out, data + at, size) : stpcpy(out, replacement);
        at += WEFT_MAX(size, 1);
    }
    *out = '\0';
    return text;
}
