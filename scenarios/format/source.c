#include "scenarios/format/source.h"

#include <errno.h>
#include <iconv.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* Characters of a long line that a message shows, and bytes of the message itself. */
enum { EXCERPT_BEFORE = 80, EXCERPT_WIDTH = 120, MESSAGE_BYTES = 1000 };

static const char *read_stream(FILE *in, FILE *out)
{
    static const char too_long[] = "it is longer than the limit of 128 MiB";
    struct stat status;
    if (fstat(fileno(in), &status) == 0 && status.st_size > WEFT_MAX_FILE_BYTES) {
        return too_long;
    }
    char chunk[BUFSIZ];
    size_t total = 0;
    for (size_t length; (length = fread(chunk, 1, sizeof chunk, in)) > 0;) {
        total += length;
        if (total > WEFT_MAX_FILE_BYTES) {
            return too_long;
        }
        if (fwrite(chunk, 1, length, out) != length) {
            return strerror(ENOMEM);
        }
    }
    return ferror(in) ? strerror(errno) : NULL;
}

static const char *folder_of(struct weft_arena *arena, const char *path)
{
    char *folder = realpath(dirname(weft_arena_copy(arena, path, strlen(path))), NULL);
    return folder ? weft_arena_adopt(arena, folder) : "/";
}

const char *weft_source_read(struct weft_arena *arena, const char *path, struct weft_source *source)
{
    FILE *in = fopen(path, "rbe");
    if (!in) {
        return strerror(errno);
    }
    char *text = NULL;
    size_t length = 0;
    FILE *out = weft_need(open_memstream(&text, &length));
    const char *problem = read_stream(in, out);
    fclose(in);
    fclose(out);
    if (!problem) {
        *source = (struct weft_source){path, folder_of(arena, path),
                                       weft_arena_copy(arena, text, length), length};
    }
    free(text);
    return problem;
}

static bool starts_with(const struct weft_source *source, const char *mark)
{
    return source->length >= strlen(mark) && memcmp(source->text, mark, strlen(mark)) == 0;
}

/* A failure leaves the text as it was, which is then refused as not being UTF-8. */
static void convert_utf16(struct weft_arena *arena, struct weft_source *source)
{
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if (converter == (iconv_t)-1) {
        return;
    }
    size_t in_left = source->length;
    size_t out_left = 2 * source->length;
    char *in = (char *)source->text;
    char *start = weft_arena_alloc(arena, out_left + 1, 1);
    char *out = start;
    if (iconv(converter, &in, &in_left, &out, &out_left) != (size_t)-1) {
        source->text = start;
        source->length = (size_t)(out - start);
    }
    iconv_close(converter);
}

const struct weft_source *weft_source_decode(struct weft_arena *arena,
                                             const struct weft_source *raw, char **error)
{
    struct weft_source *source = weft_arena_alloc(arena, 1, sizeof *source);
    *source = (struct weft_source){
        weft_arena_format(arena, "%s", raw->name), weft_arena_format(arena, "%s", raw->folder),
        weft_arena_copy(arena, raw->text, raw->length), raw->length, raw->unseen};
    if (starts_with(source, "\xff\xfe") || starts_with(source, "\xfe\xff")) {
        convert_utf16(arena, source);
    }
    if (starts_with(source, "\xef\xbb\xbf")) {
        source->text += 3;
        source->length -= 3;
    }
    size_t good = weft_utf8_span(source->text, source->length);
    if (good < source->length) {
        *error = weft_place_error(weft_place_of_byte(source, good), "save the file as UTF-8",
                                  "byte 0x%02x is not UTF-8 text", (uint8_t)source->text[good]);
        return NULL;
    }
    return source;
}

const struct weft_source *weft_source_load(struct weft_arena *arena, const char *path,
                                           const char *what, char **error)
{
    struct weft_source raw = {path};
    const char *problem = weft_source_read(arena, path, &raw);
    if (problem) {
        *error =
            weft_place_error((struct weft_place){&raw}, NULL, "cannot read %s: %s", what, problem);
        return NULL;
    }
    return weft_source_decode(arena, &raw, error);
}

/* Lines end with LF, CR LF or CR. */
static bool ends_line(const char *at)
{
    return at[0] == '\n' || (at[0] == '\r' && at[1] != '\n');
}

struct weft_place weft_place_of_byte(const struct weft_source *source, size_t offset)
{
    struct weft_place place = {source, 1, 1, 1};
    for (size_t i = 0; i < offset && i < source->length; i++) {
        if (ends_line(source->text + i)) {
            place.line++;
            place.column = 1;
        } else if ((source->text[i] & 0xc0) != 0x80) {
            place.column++;
        }
    }
    return place;
}

const char *weft_place_line(struct weft_place place)
{
    const char *at = place.source->text;
    for (uint32_t line = 1; line < place.line && *at; at++) {
        line += ends_line(at);
    }
    return at;
}

/* Prints one character so that it fills one column, and returns where the next starts. */
static const char *print_character(FILE *out, const char *at, const char *end)
{
    size_t length = weft_utf8_character(at, (size_t)(end - at));
    if (length == 0 || (uint8_t)*at < ' ' || *at == '\x7f') {
        fputc(*at == '\t' || *at == '\n' ? ' ' : '?', out);
        return at + 1;
    }
    fwrite(at, 1, length, out);
    return at + length;
}

static void print_excerpt(FILE *out, struct weft_place place)
{
    const char *at = weft_place_line(place);
    const char *end = at + strcspn(at, "\r\n");
    uint32_t before = place.column - 1;
    for (; before > EXCERPT_BEFORE && at < end; before--) {
        size_t length = weft_utf8_character(at, (size_t)(end - at));
        at += WEFT_MAX(length, 1);
    }
    int margin = fprintf(out, "%5u", place.line);
    fputs(" | ", out);
    uint32_t shown = 0;
    for (; at < end && shown < EXCERPT_WIDTH; shown++) {
        at = print_character(out, at, end);
    }
    before = WEFT_MIN(before, shown);
    fprintf(out, "\n%*s | %*s^", margin, "", (int)before, "");
    for (uint32_t i = 1; i < place.width && before + i < shown; i++) {
        fputc('~', out);
    }
    fputc('\n', out);
}

/* Messages quote the user's values, which may be long or hold control characters. */
static void print_message(FILE *out, const char *message)
{
    const char *end = message + strlen(message);
    const char *at = message;
    while (at < end && at < message + MESSAGE_BYTES) {
        at = print_character(out, at, end);
    }
    fputs(at < end ? "...\n" : "\n", out);
}

char *weft_place_error(struct weft_place place, const char *help, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *message = weft_string_vformat(format, arguments);
    va_end(arguments);

    char *text = NULL;
    size_t length;
    FILE *out = weft_need(open_memstream(&text, &length));
    if (place.source->unseen) {
        place.line = 0;
    } else if (place.line) {
        fprintf(out, "%s:%u:%u: ", place.source->name, place.line, place.column);
    } else {
        fprintf(out, "%s: ", place.source->name);
    }
    fputs("error: ", out);
    print_message(out, message);
    if (place.line) {
        print_excerpt(out, place);
    }
    if (help) {
        fputs("help: ", out);
        print_message(out, help);
    }
    fclose(out);
    free(message);
    return weft_need(text);
}
