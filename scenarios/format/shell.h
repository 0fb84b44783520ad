/* Words as a POSIX shell needs them. */
#ifndef WEFT_SHELL_H
#define WEFT_SHELL_H

#include <stdio.h>

/* For the caller to free. A word that needs no quotes gets none. */
char *weft_shell_quote(const char *word);

/* Writes `before` as it is, and then the quoted word. If `word` is NULL, writes neither. */
void weft_shell_write(FILE *out, const char *before, const char *word);

#endif
