/* Checks and repairs UTF-8, whatever the locale. */
#ifndef WEFT_UTF8_H
#define WEFT_UTF8_H

#include <stddef.h>

/* The length of the well-formed UTF-8 character at `text`, or 0. `left` is not 0. */
size_t weft_utf8_character(const char *text, size_t left);

/* How many bytes at the start are well-formed characters other than zero. */
size_t weft_utf8_span(const char *data, size_t length);

/* A copy of any bytes as UTF-8, for the caller to free. U+FFFD replaces zeros and bad bytes. */
char *weft_utf8_repair(const char *data, size_t length);

#endif
