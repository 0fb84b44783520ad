/* Writes the pieces of traces, which come by the million: fprintf would take most of the run. */
#ifndef WEFT_PRINT_H
#define WEFT_PRINT_H

#include <stdint.h>
#include <stdio.h>

/* Pads it with spaces on the right to at least `width`. */
static inline void weft_print_padded(FILE *out, const char *text, int width)
{
    for (; *text; width--) {
        putc_unlocked(*text++, out);
    }
    while (width-- > 0) {
        putc_unlocked(' ', out);
    }
}

static inline void weft_print_text(FILE *out, const char *text)
{
    weft_print_padded(out, text, 0);
}

/* Pads it with `fill` on the left to at least `width`. */
static inline void weft_print_digits(FILE *out, uint64_t value, int width, char fill)
{
    char digits[20];
    int count = 0;
    do {
        digits[count++] = (char)('0' + value % 10);
        value /= 10;
    } while (value > 0);
    while (width-- > count) {
        putc_unlocked(fill, out);
    }
    while (count > 0) {
        putc_unlocked(digits[--count], out);
    }
}

static inline void weft_print_number(FILE *out, const char *before, int64_t value)
{
    weft_print_text(out, before);
    if (value < 0) {
        putc_unlocked('-', out);
    }
    weft_print_digits(out, value < 0 ? -(uint64_t)value : (uint64_t)value, 0, ' ');
}

/* With three decimals, and at least `width` places before the point. */
static inline void weft_print_microseconds(FILE *out, uint64_t ns, int width)
{
    weft_print_digits(out, ns / 1000, width, ' ');
    putc_unlocked('.', out);
    weft_print_digits(out, ns % 1000, 3, '0');
}

#endif
