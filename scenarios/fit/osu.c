#include "scenarios/fit/osu.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "scenarios/format/numeral.h"

enum { MAX_COLUMNS = 16 };

struct reader {
    struct weft_osu *osu;
    const struct weft_source *source;
    char *text;                     /* A copy, which is cut into fields. */
    char separator;                 /* Of the table being read: a space stands for any blanks. */
    size_t columns[WEFT_OSU_TESTS]; /* 0 if it has none for that test. */
    bool found;
};

static char *complain(const struct reader *reader, const char *at, const char *help,
                      const char *problem)
{
    return weft_place_error(weft_place_of_byte(reader->source, (size_t)(at - reader->text)), help,
                            "%s", problem);
}

static size_t split(char *line, char separator, char *fields[MAX_COLUMNS])
{
    const char *separators = separator == ' ' ? " \t" : (char[]){separator, '\0'};
    size_t count = 0;
    for (char *field; count < MAX_COLUMNS && (field = strsep(&line, separators));) {
        field += strspn(field, " \t\"");
        field[strcspn(field, "\"")] = '\0';
        if (*field || separator != ' ') {
            fields[count++] = field;
        }
    }
    return count;
}

/* Titles may hold single spaces, as "Avg Latency (us)" does. */
static void join_words(char *line)
{
    for (char *at = line + strcspn(line, " \t") + 1; at[-1] && *at; at++) {
        if (*at == ' ' && !isblank((unsigned char)at[-1]) && !isblank((unsigned char)at[1])) {
            *at = '_';
        }
    }
}

static void read_titles(struct reader *reader, char *line)
{
    const char *separator = strpbrk(line, ",;");
    reader->separator = (char)(separator ? *separator : ' ');
    if (!separator) {
        join_words(line);
    }
    char *titles[MAX_COLUMNS];
    memset(reader->columns, 0, sizeof reader->columns);
    for (size_t i = split(line, reader->separator, titles); i-- > 1;) {
        if (strcasestr(titles[i], "latency")) {
            reader->columns[WEFT_OSU_LATENCY] = i;
        } else if (strcasestr(titles[i], "bandwidth") || strcasestr(titles[i], "bw")) {
            reader->columns[WEFT_OSU_BANDWIDTH] = i;
        }
    }
}

/* A number from 0 to 1e12, or else -1. */
static double read_number(const struct reader *reader, char *field)
{
    weft_numeral_simplify(field, reader->separator != ',' && !strchr(field, '.') ? ',' : '.');
    char *end;
    double value = strtod(field, &end);
    return end != field && end[strspn(end, " \t")] == '\0' && value >= 0 && value <= 1e12 ? value
                                                                                          : -1;
}

static char *add_point(struct reader *reader, enum weft_osu_test test, uint64_t bytes, char *field)
{
    struct weft_osu_point *points = reader->osu->points[test];
    size_t *count = &reader->osu->counts[test];
    double value = read_number(reader, field);
    if (value <= 0) {
        return complain(reader, field, NULL, "this is not a number above 0");
    }
    if (*count == WEFT_OSU_MAX_SIZES) {
        return complain(reader, field, "keep one size for each power of two",
                        "a test has 256 sizes at most");
    }
    size_t place = *count;
    for (; place > 0 && points[place - 1].bytes >= bytes; place--) {
        if (points[place - 1].bytes == bytes) {
            return complain(reader, field, "give one run of each test",
                            "this size has been measured already");
        }
    }
    memmove(points + place + 1, points + place, (*count - place) * sizeof *points);
    points[place] = (struct weft_osu_point){bytes, value};
    ++*count;
    reader->found = true;
    return NULL;
}

static char *read_row(struct reader *reader, char *line)
{
    char *fields[MAX_COLUMNS];
    size_t count = split(line, reader->separator, fields);
    double bytes = read_number(reader, fields[0]);
    if (bytes < 0 || bytes > 1 << 30) {
        return complain(reader, line, NULL, "a size is a number of bytes, up to 1 GiB");
    }
    char *error = NULL;
    for (enum weft_osu_test test = 0; !error && bytes >= 1 && test < WEFT_OSU_TESTS; test++) {
        size_t column = reader->columns[test];
        if (column > 0 && column < count && *fields[column]) {
            error = add_point(reader, test, (uint64_t)bytes, fields[column]);
        }
    }
    return error;
}

/* Any other line is a comment, or something that mpirun said. */
static char *read_line(struct reader *reader, char *line)
{
    char *start = line + strspn(line, " \t\"");
    char *word = start + strspn(start, "# \t");
    if (strcasestr(line, "Bi-Directional")) {
        return complain(reader, line, "use osu_bw",
                        "these figures are for both directions at once");
    }
    if (strncasecmp(word, "size", 4) == 0 || strncasecmp(word, "bytes", 5) == 0) {
        read_titles(reader, word);
    } else if (reader->separator && isdigit((unsigned char)*start)) {
        return read_row(reader, start);
    }
    return NULL;
}

char *weft_osu_read(struct weft_osu *osu, const char *path)
{
    struct weft_arena *arena = weft_arena_create();
    char *error = NULL;
    struct reader reader = {.osu = osu, .source = weft_source_load(arena, path, "it", &error)};
    if (reader.source) {
        char *rest = reader.text =
            weft_arena_copy(arena, reader.source->text, reader.source->length);
        for (char *line; !error && (line = strsep(&rest, "\r\n"));) {
            error = read_line(&reader, line);
        }
    }
    if (!error && !reader.found) {
        error = weft_place_error((struct weft_place){.source = reader.source},
                                 "give the output of osu_latency or osu_bw, with its '# Size' line",
                                 "it has no table of latency or bandwidth");
    }
    weft_arena_destroy(arena);
    return error;
}
