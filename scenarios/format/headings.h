/* The columns of a recording, and the headings that people give them. */
#ifndef WEFT_HEADINGS_H
#define WEFT_HEADINGS_H

#include <stddef.h>

#include "scenarios/format/quantity.h"

/* Those before the tag are required. */
enum weft_column {
    WEFT_COLUMN_TIME,
    WEFT_COLUMN_FROM,
    WEFT_COLUMN_TO,
    WEFT_COLUMN_SIZE,
    WEFT_COLUMN_TAG,
    WEFT_COLUMNS,
};

enum { WEFT_LONGEST_CELL = 64 };

/* What one row names. Starts as zeros. Positions count from 1, so that 0 means none. */
struct weft_headings {
    size_t positions[WEFT_COLUMNS];
    char units[WEFT_COLUMNS][WEFT_LONGEST_CELL];
    size_t repeated; /* A cell that names a column for the second time. */
    /* A cell with a column's name but an unreadable unit, and what is wrong with that. */
    size_t doubtful[WEFT_COLUMNS];
    const char *doubts[WEFT_COLUMNS];
};

/* Takes a cell such as "time", "Time (us)", "time_us", "size [KiB]" or "from_rank". */
void weft_headings_add(struct weft_headings *headings, size_t position, const char *cell);

/* How many of the required columns are named. */
unsigned weft_headings_count(const struct weft_headings *headings);

/* The first required column that is not named, or else WEFT_COLUMN_TAG. */
enum weft_column weft_headings_missing(const struct weft_headings *headings);

const char *weft_column_name(enum weft_column column);
enum weft_dimension weft_column_dimension(enum weft_column column);

/* A remedy for a heading that was not understood. */
const char *weft_column_help(enum weft_column column);

#endif
