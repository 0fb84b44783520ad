#include "scenarios/format/headings.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

static const struct {
    const char *names[6];
    enum weft_dimension dimension;
    const char *help;
} columns[WEFT_COLUMNS] = {
    [WEFT_COLUMN_TIME] = {{"time", "timestamp"},
                          WEFT_DIMENSION_DURATION,
                          "head it 'time', 'time_us' or 'Time (ms)'"},
    [WEFT_COLUMN_FROM] = {{"from", "source", "src", "sender"},
                          WEFT_DIMENSION_COUNT,
                          "head the sender's rank 'from', 'source' or 'src'"},
    [WEFT_COLUMN_TO] = {{"to", "destination", "dst", "dest", "receiver"},
                        WEFT_DIMENSION_COUNT,
                        "head the receiver's rank 'to', 'destination' or 'dst'"},
    [WEFT_COLUMN_SIZE] = {{"size", "bytes", "length"},
                          WEFT_DIMENSION_SIZE,
                          "head it 'size', 'bytes', 'Size (KiB)' or 'Size (kB)'"},
    [WEFT_COLUMN_TAG] = {{"tag"}, WEFT_DIMENSION_COUNT, "head it 'tag'"},
};

static bool names_column(enum weft_column column, const char *word, size_t length)
{
    for (const char *const *name = columns[column].names; *name; name++) {
        if (strlen(*name) == length && strncasecmp(*name, word, length) == 0) {
            return true;
        }
    }
    return false;
}

static const char *check_unit(enum weft_column column, const char *unit)
{
    if (isdigit((unsigned char)*unit)) {
        return "has an unknown unit";
    }
    char sample[WEFT_LONGEST_CELL + 1];
    snprintf(sample, sizeof sample, "1%s", unit);
    struct weft_quantity ignored;
    return *unit ? weft_quantity_parse(columns[column].dimension, sample, &ignored) : NULL;
}

void weft_headings_add(struct weft_headings *headings, size_t position, const char *cell)
{
    static const char separators[] = " _([/";
    cell += strspn(cell, "# ");
    size_t length = strcspn(cell, separators);
    enum weft_column column = 0;
    while (!names_column(column, cell, length)) {
        if (++column == WEFT_COLUMNS) {
            return;
        }
    }
    const char *rest = cell + length + strspn(cell + length, separators);
    char unit[WEFT_LONGEST_CELL];
    snprintf(unit, sizeof unit, "%.*s", (int)strcspn(rest, ")]"), rest);
    if (strcasecmp(unit, "rank") == 0) {
        *unit = '\0';
    }
    const char *doubt = check_unit(column, unit);
    if (doubt) {
        headings->doubtful[column] = position;
        headings->doubts[column] = doubt;
        return;
    }
    headings->repeated = headings->positions[column] ? position : headings->repeated;
    headings->positions[column] = position;
    memcpy(headings->units[column], unit, strlen(unit) + 1);
}

unsigned weft_headings_count(const struct weft_headings *headings)
{
    unsigned count = 0;
    for (enum weft_column column = 0; column < WEFT_COLUMN_TAG; column++) {
        count += headings->positions[column] != 0;
    }
    return count;
}

enum weft_column weft_headings_missing(const struct weft_headings *headings)
{
    enum weft_column column = 0;
    while (column < WEFT_COLUMN_TAG && headings->positions[column]) {
        column++;
    }
    return column;
}

const char *weft_column_name(enum weft_column column)
{
    return columns[column].names[0];
}

enum weft_dimension weft_column_dimension(enum weft_column column)
{
    return columns[column].dimension;
}

const char *weft_column_help(enum weft_column column)
{
    return columns[column].help;
}
