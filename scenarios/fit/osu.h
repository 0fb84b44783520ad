/* Reads what osu_latency and osu_bw print, or a CSV table of the same figures. */
#ifndef WEFT_OSU_H
#define WEFT_OSU_H

#include "scenarios/format/source.h"

enum weft_osu_test { WEFT_OSU_LATENCY, WEFT_OSU_BANDWIDTH, WEFT_OSU_TESTS };

enum { WEFT_OSU_MAX_SIZES = 256 };

/* Zero is empty. Each test's points are in order of size, and none is for size 0. */
struct weft_osu {
    struct weft_osu_point {
        uint64_t bytes;
        double value; /* In microseconds, or in MB/s. */
    } points[WEFT_OSU_TESTS][WEFT_OSU_MAX_SIZES];
    size_t counts[WEFT_OSU_TESTS];
};

/* Adds the file's figures. Returns NULL, or a complete message for the caller to free. */
char *weft_osu_read(struct weft_osu *osu, const char *path);

#endif
