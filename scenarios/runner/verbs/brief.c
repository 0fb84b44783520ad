#include "scenarios/runner/verbs/brief.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "scenarios/format/memory.h"
#include "scenarios/runner/verbs/streams.h"

/* The first line holds the length of the rest, which is fields that each end with a zero byte. */
#define GREETING "weft brief " WEFT_VERSION " "
enum { LENGTH_DIGITS = 10, HEADER_BYTES = sizeof GREETING + LENGTH_DIGITS };

static void put_text(FILE *out, const char *text)
{
    fwrite(text, 1, strlen(text) + 1, out);
}

static void put_number(FILE *out, uint64_t number)
{
    fprintf(out, "%" PRIu64 "%c", number, '\0');
}

static void put_list(FILE *out, char *const *words)
{
    size_t count = 0;
    while (words && words[count]) {
        count++;
    }
    put_number(out, count);
    for (size_t i = 0; i < count; i++) {
        put_text(out, words[i]);
    }
}

bool weft_brief_write(const struct weft_brief *brief, int descriptor)
{
    char *body;
    size_t length;
    FILE *out = weft_need(open_memstream(&body, &length));
    put_text(out, brief->ticket);
    put_number(out, brief->seed);
    put_number(out, brief->ranks);
    put_number(out, brief->ranks_on_host);
    put_text(out, brief->cwd);
    put_text(out, brief->scenario.name);
    put_text(out, brief->scenario.folder);
    put_text(out, brief->scenario.text);
    put_list(out, brief->program);
    put_list(out, brief->environment);
    fclose(out);

    char *header = weft_string_format(GREETING "%0*zu\n", LENGTH_DIGITS, length);
    weft_stream_make_room(descriptor, HEADER_BYTES + length);
    bool written = weft_stream_write(descriptor, header, HEADER_BYTES) &&
                   weft_stream_write(descriptor, body, length);
    free(header);
    free(body);
    return written;
}

static char *get_text(struct weft_reader *reader)
{
    static char none[1];
    char *text = (char *)weft_take(reader, strnlen((const char *)reader->at, reader->left) + 1);
    return text ? text : none;
}

static uint64_t get_number(struct weft_reader *reader)
{
    return strtoull(get_text(reader), NULL, 10);
}

static char **get_list(struct weft_reader *reader)
{
    uint64_t count = get_number(reader);
    reader->overrun |= count > reader->left;
    if (count == 0 || reader->overrun) {
        return NULL;
    }
    char **words = weft_need(calloc(count + 1, sizeof *words));
    for (uint64_t i = 0; i < count; i++) {
        words[i] = get_text(reader);
    }
    return words;
}

bool weft_brief_read(struct weft_brief *brief, int descriptor)
{
    *brief = (struct weft_brief){0};
    char header[HEADER_BYTES + 1] = {0};
    if (!weft_stream_read(descriptor, header, HEADER_BYTES) ||
        strncmp(header, GREETING, strlen(GREETING)) != 0) {
        return false;
    }
    size_t length = strtoull(header + strlen(GREETING), NULL, 10);
    brief->storage = malloc(length);
    if (!brief->storage || !weft_stream_read(descriptor, brief->storage, length)) {
        return false;
    }
    struct weft_reader reader = weft_reader_of((struct weft_span){brief->storage, length});
    brief->ticket = get_text(&reader);
    brief->seed = get_number(&reader);
    brief->ranks = (uint32_t)get_number(&reader);
    brief->ranks_on_host = (uint32_t)get_number(&reader);
    brief->cwd = get_text(&reader);
    brief->scenario.name = get_text(&reader);
    brief->scenario.folder = get_text(&reader);
    brief->scenario.text = get_text(&reader);
    brief->scenario.length = strlen(brief->scenario.text);
    brief->program = get_list(&reader);
    brief->environment = get_list(&reader);
    return !reader.overrun && reader.left == 0;
}

void weft_brief_release(struct weft_brief *brief)
{
    free(brief->storage);
    free(brief->program);
    free(brief->environment);
}
