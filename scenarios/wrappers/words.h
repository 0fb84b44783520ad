/* A command line that a wrapper builds and then becomes. Its memory is never freed. */
#ifndef WEFT_WRAPPERS_WORDS_H
#define WEFT_WRAPPERS_WORDS_H

#include "core/base/macros.h"

/* Zero is empty. */
struct weft_words {
    char **words; /* Ends with NULL. */
    size_t count;
};

WEFT_PRINTF(2, 3) void weft_words_add(struct weft_words *list, const char *format, ...);
void weft_words_append(struct weft_words *list, char *const *words, size_t count);

/* Adds the words of an environment variable, split as a shell would, if it is set. */
void weft_words_add_variable(struct weft_words *list, const char *name);

/* On one line, quoted where a shell needs it. */
char *weft_words_quote(const struct weft_words *list);

[[noreturn]] void weft_words_execute(const struct weft_words *list);

/* Whether `word` is one of `choices`, which are separated by spaces. */
bool weft_word_among(const char *word, const char *choices);

/* The folder that holds bin, lib and include. */
const char *weft_wrapper_prefix(void);

/* Prints an error and exits with status 2. */
[[noreturn]] WEFT_PRINTF(1, 2) void weft_wrapper_refuse(const char *format, ...);

#endif
