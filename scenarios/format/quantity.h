/* Numbers with units, as people write them: 1_000, 1e3, 1.5 ms, 10µs, 12KiB, 100 Gb/s, 5%. */
#ifndef WEFT_QUANTITY_H
#define WEFT_QUANTITY_H

#include <stdint.h>

enum weft_dimension {
    WEFT_DIMENSION_COUNT,
    WEFT_DIMENSION_SIZE,      /* Bytes. */
    WEFT_DIMENSION_DURATION,  /* Nanoseconds. */
    WEFT_DIMENSION_BANDWIDTH, /* Bits a second. */
    WEFT_DIMENSION_FRACTION,  /* Parts in WEFT_FRACTION_ONE. */
};

#define WEFT_FRACTION_ONE UINT64_C(1000000000000000000)

struct weft_quantity {
    uint64_t magnitude;
    bool negative;
    bool rounded; /* It was not a whole number of the dimension's unit. */
};

/* Returns NULL, or a phrase that can follow the quoted text: "has no unit". */
const char *weft_quantity_parse(enum weft_dimension dimension, const char *text,
                                struct weft_quantity *quantity);

/* The same, for a quantity that must be whole and not negative. */
const char *weft_quantity_parse_whole(enum weft_dimension dimension, const char *text,
                                      uint64_t *value);

/* How to write one. */
const char *weft_quantity_help(enum weft_dimension dimension);

/* Returned by value, for use as a printf argument. */
struct weft_quantity_text {
    char text[32];
};

/* Exact, and readable back: "1500us". */
struct weft_quantity_text weft_quantity_spell(enum weft_dimension dimension, uint64_t value);

/* To three decimals: "1.500 ms". */
struct weft_quantity_text weft_quantity_show(enum weft_dimension dimension, uint64_t value);

#endif
