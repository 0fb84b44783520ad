#include "scenarios/wrappers/words.h"

#include <errno.h>
#include <libgen.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <wordexp.h>

void weft_wrapper_refuse(const char *format, ...)
{
    fprintf(stderr, "%s: error: ", program_invocation_short_name);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    _exit(2);
}

void weft_words_add(struct weft_words *list, const char *format, ...)
{
    list->words = reallocarray(list->words, list->count + 2, sizeof *list->words);
    va_list arguments;
    va_start(arguments, format);
    if (!list->words || vasprintf(&list->words[list->count], format, arguments) < 0) {
        weft_wrapper_refuse("out of memory");
    }
    va_end(arguments);
    list->words[++list->count] = NULL;
}

void weft_words_append(struct weft_words *list, char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        weft_words_add(list, "%s", words[i]);
    }
}

void weft_words_add_variable(struct weft_words *list, const char *name)
{
    const char *value = getenv(name);
    char *line = strdup(value ? value : "");
    /* A CI file often gives a long value as a block of lines. */
    for (char *end = line; end && (end = strpbrk(end, "\r\n"));) {
        *end = ' ';
    }
    wordexp_t split;
    if (!line || wordexp(line, &split, WRDE_NOCMD) != 0) {
        weft_wrapper_refuse("%s has an unmatched quote, or one of |&;<>(){}` outside quotes", name);
    }
    weft_words_append(list, split.we_wordv, split.we_wordc);
    wordfree(&split);
    free(line);
}

static void print_word(FILE *out, const char *word)
{
    if (*word && !strpbrk(word, " \t\n\"'\\$`|&;<>(){}[]*?#~!")) {
        fputs(word, out);
        return;
    }
    /* CMake expects the quote after an option's letter: -I"my folder". */
    int option = word[0] == '-' && word[1] && strchr("ILD", word[1]) ? 2 : 0;
    option = strncmp(word, "-Wl,", 4) == 0 ? 4 : option;
    fprintf(out, "%.*s\"", option, word);
    for (word += option; *word; word++) {
        fprintf(out, "%s%c", strchr("\"\\$`", *word) ? "\\" : "", *word);
    }
    fputc('"', out);
}

char *weft_words_quote(const struct weft_words *list)
{
    char *line = NULL;
    size_t length;
    FILE *out = open_memstream(&line, &length);
    for (size_t i = 0; out && i < list->count; i++) {
        fputs(i > 0 ? " " : "", out);
        print_word(out, list->words[i]);
    }
    if (!out || fclose(out) != 0) {
        weft_wrapper_refuse("out of memory");
    }
    return line;
}

void weft_words_execute(const struct weft_words *list)
{
    execvp(list->words[0], list->words);
    weft_wrapper_refuse("cannot run %s: %s", list->words[0], strerror(errno));
}

bool weft_word_among(const char *word, const char *choices)
{
    while (*choices) {
        size_t length = strcspn(choices, " ");
        if (strlen(word) == length && strncmp(word, choices, length) == 0) {
            return true;
        }
        choices += length + (choices[length] == ' ');
    }
    return false;
}

const char *weft_wrapper_prefix(void)
{
    static char *self;
    static const char *prefix;
    if (!self) {
        self = realpath("/proc/self/exe", NULL);
        if (!self) {
            weft_wrapper_refuse("cannot find where it is installed: %s", strerror(errno));
        }
        prefix = dirname(dirname(self));
    }
    return prefix;
}
