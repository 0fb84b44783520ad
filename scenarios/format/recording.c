#include "scenarios/format/recording.h"

#include <csv.h>
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "scenarios/format/decoder.h"
#include "scenarios/format/headings.h"
#include "scenarios/format/numeral.h"

enum { MOST_TITLE_ROWS = 100 };

struct row {
    struct weft_recorded message;
    size_t order;
};

/* Of the rows that were taken for titles, the one that came nearest to being a header. */
struct near_miss {
    unsigned columns;
    char *error;
};

struct cells {
    size_t count;
    size_t last_filled;
    bool comment;
    char texts[WEFT_COLUMNS][2 * WEFT_LONGEST_CELL]; /* With room for the heading's unit. */
};

struct reader {
    struct weft_decoder *decoder;
    const struct weft_key *key;
    const struct weft_source *file;
    char delimiter;
    struct near_miss *near_miss;
    size_t row_offset;
    size_t line_end;
    size_t title_rows;
    bool has_header;
    bool surveying; /* It only looks for a number that shows the file's decimal mark. */
    bool surveyed;
    char decimal_mark;
    struct weft_headings header;
    size_t width;
    struct cells cells;
    WEFT_LIST_OF(struct row) rows;
};

static struct weft_place place_of_cell(const struct reader *reader, size_t position)
{
    const char *text = reader->file->text;
    size_t at = reader->row_offset;
    for (bool quoted = false; position > 1 && text[at] && (quoted || !strchr("\r\n", text[at]));
         at++) {
        quoted ^= text[at] == '"';
        position -= !quoted && text[at] == reader->delimiter;
    }
    struct weft_place place = weft_place_of_byte(reader->file, at);
    place.width = (uint32_t)strcspn(text + at, (char[]){reader->delimiter, '\r', '\n', '\0'});
    return place;
}

/* A spreadsheet's errors, such as #REF!, #N/A and ####, are not comments. */
static bool is_comment(const char *cell)
{
    bool error = cell[0] && cell[1] && !cell[strspn(cell, "#ABCDEFGHIJKLMNOPQRSTUVWXYZ/0!?")] &&
                 (strpbrk(cell, "/!?") || cell[1] == '#');
    return *cell == '#' && !error;
}

static void on_cell(void *data, size_t length, void *context)
{
    struct reader *reader = context;
    struct cells *cells = &reader->cells;
    char text[WEFT_LONGEST_CELL] = "";
    if (length) {
        memcpy(text, data, WEFT_MIN(length, sizeof text - 1));
    }
    /* The dots keep the start of a long cell from passing for the whole. */
    if (length >= sizeof text) {
        memcpy(text + sizeof text - sizeof "...", "...", sizeof "...");
    }
    cells->count++;
    cells->last_filled = length ? cells->count : cells->last_filled;
    cells->comment |= cells->count == 1 && is_comment(text);
    if (!reader->has_header) {
        weft_headings_add(&reader->header, cells->count, text);
        return;
    }
    for (enum weft_column column = 0; column < WEFT_COLUMNS; column++) {
        if (reader->header.positions[column] == cells->count) {
            memcpy(cells->texts[column], text, sizeof text);
        }
    }
}

static void read_rows(struct reader *reader);

/* Most files never need this, so the rows are searched only when a number could go either way. */
static char decimal_mark(struct reader *reader)
{
    if (!reader->surveyed) {
        struct reader survey = {reader->decoder,   reader->key,       reader->file,
                                reader->delimiter, reader->near_miss, .surveying = true};
        read_rows(&survey);
        reader->surveyed = true;
        reader->decimal_mark = survey.decimal_mark;
    }
    return reader->decimal_mark;
}

/* Rewrites a cell as a scenario would spell it. False if its point or comma could mean either. */
static bool normalise_number(struct reader *reader, enum weft_column column, char *text)
{
    struct weft_numeral numeral = weft_numeral_study(text);
    if (numeral.unsure) {
        bool whole =
            column != WEFT_COLUMN_TIME && !*reader->header.units[column] && !numeral.has_unit;
        char mark = decimal_mark(reader);
        /* Without evidence, semicolons speak for a decimal comma, and commas for a point. */
        if (!mark && !whole && reader->delimiter == ';' && numeral.unsure == ',') {
            mark = ',';
        } else if (!mark && reader->delimiter == ',') {
            mark = '.';
        }
        if (!mark && !whole) {
            return false;
        }
        if (mark == numeral.unsure) {
            numeral.decimal_mark = mark;
        }
    }
    weft_numeral_simplify(text, numeral.decimal_mark);
    return true;
}

static const char *parse_cell(struct reader *reader, enum weft_column column, uint64_t *value)
{
    char text[sizeof reader->cells.texts[column]];
    memcpy(text, reader->cells.texts[column], sizeof text);
    if (!*text) {
        return column == WEFT_COLUMN_TAG ? NULL : "is empty";
    }
    if (!normalise_number(reader, column, text)) {
        return "could have thousands or decimals; write it without a separator, or with a fourth "
               "decimal";
    }
    size_t length = strlen(text);
    if (isdigit((unsigned char)text[length - 1])) {
        memcpy(text + length, reader->header.units[column], WEFT_LONGEST_CELL);
    }
    if (column == WEFT_COLUMN_FROM || column == WEFT_COLUMN_TO) {
        uint32_t rank = 0;
        const char *problem = weft_rank_parse(reader->decoder->scenario, text, &rank);
        *value = rank;
        return problem;
    }
    if (column == WEFT_COLUMN_TIME) {
        struct weft_quantity time;
        const char *problem = weft_quantity_parse(WEFT_DIMENSION_DURATION, text, &time);
        *value = time.magnitude;
        return problem || !time.negative ? problem : "is negative";
    }
    const char *problem = weft_quantity_parse_whole(weft_column_dimension(column), text, value);
    uint64_t limit = column == WEFT_COLUMN_TAG ? INT32_MAX
                     : reader->key->max        ? reader->key->max
                                               : UINT64_MAX;
    return problem || *value <= limit ? problem : "is above the limit";
}

static const char *help_for(struct reader *reader, enum weft_column column)
{
    if (column == WEFT_COLUMN_TIME) {
        return "write times such as 1.5us, or give the unit in the heading: time_us; convert dates "
               "and times of day to numbers, such as seconds since an epoch";
    }
    if (column == WEFT_COLUMN_FROM || column == WEFT_COLUMN_TO) {
        return weft_arena_format(reader->decoder->arena,
                                 "the ranks are 0 to %u; 'nodes' and 'ranks_per_node' set how many",
                                 reader->decoder->scenario->ranks - 1);
    }
    return weft_quantity_help(weft_column_dimension(column));
}

static char *read_message(struct reader *reader)
{
    if (reader->cells.last_filled > reader->width) {
        return weft_place_error(place_of_cell(reader, reader->width + 1),
                                "put quotes around a number that holds a comma",
                                "this row has more cells than the header");
    }
    if (reader->rows.count == WEFT_MAX_RECORDED_MESSAGES) {
        return weft_place_error(place_of_cell(reader, 1), "split it among several scenarios",
                                "the recording passes the limit of %d messages",
                                WEFT_MAX_RECORDED_MESSAGES);
    }
    uint64_t values[WEFT_COLUMNS] = {0};
    for (enum weft_column column = 0; column < WEFT_COLUMNS; column++) {
        const char *problem = parse_cell(reader, column, &values[column]);
        if (problem) {
            return weft_place_error(place_of_cell(reader, reader->header.positions[column]),
                                    *reader->cells.texts[column] ? help_for(reader, column)
                                                                 : "fill it in, or remove the row",
                                    "%s: '%s' %s", weft_column_name(column),
                                    reader->cells.texts[column], problem);
        }
    }
    struct row row = {{values[WEFT_COLUMN_TIME], values[WEFT_COLUMN_SIZE],
                       (uint32_t)values[WEFT_COLUMN_FROM], (uint32_t)values[WEFT_COLUMN_TO],
                       (int32_t)values[WEFT_COLUMN_TAG]},
                      reader->rows.count};
    *WEFT_APPEND(reader->rows.items, reader->rows.count) = row;
    return NULL;
}

static char *explain_title(const struct reader *reader)
{
    const struct weft_headings *header = &reader->header;
    enum weft_column column = weft_headings_missing(header);
    if (header->doubtful[column]) {
        return weft_place_error(place_of_cell(reader, header->doubtful[column]),
                                weft_column_help(column), "%s: this heading %s",
                                weft_column_name(column),
                                weft_column_dimension(column) == WEFT_DIMENSION_COUNT
                                    ? "has more than the column's name"
                                    : header->doubts[column]);
    }
    return weft_place_error(place_of_cell(reader, 1), weft_column_help(column),
                            "the header has no column '%s'", weft_column_name(column));
}

/* Rows above the header are titles. */
static char *read_header(struct reader *reader)
{
    struct weft_headings *header = &reader->header;
    unsigned columns = weft_headings_count(header);
    reader->has_header = columns == WEFT_COLUMN_TAG;
    reader->width = reader->cells.last_filled;
    if (reader->has_header) {
        return header->repeated ? weft_place_error(place_of_cell(reader, header->repeated),
                                                   "rename one of the two",
                                                   "an earlier column has the same meaning")
                                : NULL;
    }
    if (columns > reader->near_miss->columns) {
        free(reader->near_miss->error);
        *reader->near_miss = (struct near_miss){columns, explain_title(reader)};
    }
    *header = (struct weft_headings){0};
    reader->title_rows += reader->cells.last_filled > 0;
    return NULL;
}

static void on_row(int, void *context)
{
    struct reader *reader = context;
    if (!reader->has_header) {
        reader->decoder->error = read_header(reader);
    } else if (reader->surveying) {
        for (enum weft_column column = 0; !reader->decimal_mark && column < WEFT_COLUMNS;
             column++) {
            reader->decimal_mark = weft_numeral_study(reader->cells.texts[column]).decimal_mark;
        }
    } else if (reader->cells.last_filled && !reader->cells.comment) {
        reader->decoder->error = read_message(reader);
    }
    reader->cells = (struct cells){0};
    reader->row_offset = reader->line_end;
}

static int is_space(unsigned char character)
{
    return character == ' ';
}

/* libcsv is fed a line at a time, so that each row knows where it was. */
static void read_rows(struct reader *reader)
{
    const struct weft_source *file = reader->file;
    struct csv_parser parser;
    csv_init(&parser, CSV_APPEND_NULL | CSV_REPALL_NL);
    csv_set_blk_size(&parser, 1 << 20);
    csv_set_delim(&parser, (unsigned char)reader->delimiter);
    csv_set_space_func(&parser, reader->delimiter == '\t' ? is_space : NULL);
    while (reader->line_end < file->length && !reader->decoder->error &&
           !(reader->surveying && reader->decimal_mark) &&
           (reader->has_header || reader->title_rows <= MOST_TITLE_ROWS)) {
        const char *line = file->text + reader->line_end;
        size_t length = strcspn(line, "\r\n");
        length += line[length] != '\0';
        reader->line_end += length;
        weft_need(csv_parse(&parser, line, length, on_cell, on_row, reader) == length ? reader
                                                                                      : NULL);
    }
    /* An open quote would have swallowed every later row. */
    csv_set_opts(&parser, CSV_APPEND_NULL | CSV_STRICT | CSV_STRICT_FINI);
    if (!reader->decoder->error && csv_fini(&parser, on_cell, on_row, reader) != 0 &&
        reader->has_header && !reader->surveying) {
        reader->decoder->error = weft_place_error(place_of_cell(reader, 1), "add the closing quote",
                                                  "a quote in this row is never closed");
    }
    csv_free(&parser);
}

static int by_time(const void *left, const void *right)
{
    const struct row *a = left, *b = right;
    if (a->message.time_ns != b->message.time_ns) {
        return a->message.time_ns < b->message.time_ns ? -1 : 1;
    }
    return WEFT_ORDER(a->order, b->order);
}

static void finish(struct reader *reader, struct weft_recording *recording)
{
    struct weft_arena *arena = reader->decoder->arena;
    uint32_t ranks = reader->decoder->scenario->ranks;
    size_t count = reader->rows.count;
    qsort(reader->rows.items, count, sizeof *reader->rows.items, by_time);
    struct weft_recorded *messages = weft_arena_alloc(arena, count, sizeof *messages);
    bool *sends = weft_arena_alloc(arena, ranks, sizeof *sends);
    bool *receives = weft_arena_alloc(arena, ranks, sizeof *receives);
    for (size_t i = 0; i < count; i++) {
        messages[i] = reader->rows.items[i].message;
        messages[i].time_ns -= reader->rows.items[0].message.time_ns;
        sends[messages[i].from] = true;
        receives[messages[i].to] = true;
    }
    *recording =
        (struct weft_recording){messages, count, weft_members_of_flags(arena, sends, ranks),
                                weft_members_of_flags(arena, receives, ranks)};
}

static bool decode_recording(struct weft_decoder *decoder, const struct weft_key *key,
                             const struct weft_node *node, void *field)
{
    struct weft_source file;
    if (!weft_decode_file(decoder, node, &file)) {
        return false;
    }
    /* The delimiter is the one with which a header turns up. */
    struct reader reader = {0};
    struct near_miss near_miss = {.columns = 1};
    for (const char *delimiter = ",;\t|"; *delimiter && !reader.has_header; delimiter++) {
        reader = (struct reader){decoder, key, &file, *delimiter, &near_miss};
        read_rows(&reader);
    }
    if (!reader.has_header && near_miss.error) {
        decoder->error = near_miss.error;
    } else {
        free(near_miss.error);
    }
    if (!decoder->error && reader.rows.count == 0) {
        decoder->error = weft_place_error(
            weft_place_of_byte(&file, 0),
            "start with 'time,from,to,size,tag', and then a row for each message",
            reader.has_header ? "the recording has no messages"
                              : "no header names the columns time, from, to and size");
    }
    if (!decoder->error) {
        finish(&reader, field);
    }
    free(reader.rows.items);
    return !decoder->error;
}

const struct weft_value_type weft_type_recording = {
    "CSV file", "{\"type\": [\"string\", \"object\"]}", decode_recording};
