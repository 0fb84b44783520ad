#include "scenarios/report/cause.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/bytes.h"

static bool is_unit(const char *word, size_t length)
{
    while (length > 0 && ispunct((unsigned char)word[length - 1])) {
        length--;
    }
    return length > 0 && length <= 2 && word[length - 1] == 's' &&
           (length == 1 || strchr("num", word[0]));
}

/* As in "(server.c:88)". */
static bool is_source_line(const char *word, size_t length)
{
    const char *colon = memchr(word, ':', length);
    return colon && isdigit((unsigned char)colon[1]) && colon > word &&
           isalpha((unsigned char)colon[-1]) && memchr(word, '.', (size_t)(colon - word));
}

/* Copies a line, leaving out words with digits, but for source lines, and their units of time. */
static void write_gist(FILE *out, const char *line, size_t length)
{
    bool after_number = false;
    for (const char *word = line; word < line + length;) {
        const char *space = memchr(word, ' ', (size_t)(line + length - word));
        size_t word_length = (size_t)((space ? space : line + length) - word);
        bool numeric = false;
        for (size_t i = 0; i < word_length; i++) {
            numeric |= isdigit((unsigned char)word[i]) || !isprint((unsigned char)word[i]);
        }
        bool varies = numeric ? !is_source_line(word, word_length)
                              : after_number && is_unit(word, word_length);
        if (!varies && word_length > 0) {
            fprintf(out, " %.*s", (int)word_length, word);
        }
        after_number = numeric;
        word += word_length + 1;
    }
}

/*
 * A signal says little either. The lines that explain it are indented, and one may name the place.
 */
static void write_crash_place(FILE *out, const char *message)
{
    for (const char *line = message; (line = strchr(line, '\n')) && *++line == ' ';) {
        size_t length = strcspn(line, "\n");
        for (const char *word = line; word < line + length; word += strcspn(word, " \n") + 1) {
            if (is_source_line(word, strcspn(word, " \n"))) {
                fputs(" /", out);
                write_gist(out, line, length);
                return;
            }
        }
    }
}

/* An exit status says little, and a program's last words usually say why. */
static struct weft_span last_words(const struct weft_result *result)
{
    size_t end = result->output_length;
    while (end > 0 && result->output[end - 1] == '\n') {
        end--;
    }
    if (end == 0 || result->outcome != WEFT_OUTCOME_FAIL || result->kind != WEFT_FAILURE_EXIT) {
        return (struct weft_span){0};
    }
    const char *newline = memrchr(result->output, '\n', end);
    const char *last = newline ? newline + 1 : result->output;
    return (struct weft_span){last, (size_t)(result->output + end - last)};
}

char *weft_cause_of(const struct weft_result *result)
{
    char *cause;
    size_t cause_length;
    FILE *out = weft_need(open_memstream(&cause, &cause_length));
    fputs(result->outcome == WEFT_OUTCOME_FAIL ? weft_failure_names[result->kind] : "none", out);
    fputc(':', out);
    if (result->message) {
        write_gist(out, result->message, strcspn(result->message, "\n"));
    }
    if (result->outcome == WEFT_OUTCOME_FAIL && result->kind == WEFT_FAILURE_CRASH) {
        write_crash_place(out, result->message);
    }
    struct weft_span words = last_words(result);
    if (words.length > 0) {
        fputs(" /", out);
        write_gist(out, words.data, words.length);
    }
    fclose(out);
    return cause;
}

/* A line of its own for each process, but not the further indented ones that explain. */
static bool is_wait(const char *line)
{
    return strspn(line, " ") <= 2;
}

char *weft_cause_with_waits(const struct weft_result *result)
{
    char *cause = weft_cause_of(result);
    if (result->outcome != WEFT_OUTCOME_FAIL || result->kind != WEFT_FAILURE_DEADLOCK) {
        return cause;
    }
    for (const char *line = result->message; (line = strchr(line, '\n'));) {
        char *gist;
        size_t length;
        FILE *out = weft_need(open_memstream(&gist, &length));
        line++;
        write_gist(out, line, strcspn(line, "\n"));
        fclose(out);
        if (is_wait(line) && !strstr(cause, gist)) {
            char *longer = weft_string_format("%s /%s", cause, gist);
            free(cause);
            cause = longer;
        }
        free(gist);
    }
    return cause;
}

void weft_cause_trim_output(struct weft_result *result)
{
    struct weft_span words = last_words(result);
    if (words.length > 0) {
        memmove(result->output, words.data, words.length);
    }
    result->output_length = words.length;
}

bool weft_cause_is(const struct weft_result *result, const char *cause)
{
    char *own = weft_cause_of(result);
    bool same = strcmp(own, cause) == 0;
    free(own);
    return same;
}
