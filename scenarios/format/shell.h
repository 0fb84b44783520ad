/* Words as a POSIX shell needs them. */
#ifndef WEFT_SHELL_H
#define WEFT_SHELL_H

#include <stdio.h>

/* The folder that weftexec has entered, if any. */
#define WEFT_ENTERED_VARIABLE "WEFT_ENTERED"

/* For the caller to free. A word that needs no quotes gets none. */
char *weft_shell_quote(const char *word);

/* Writes `before` as it is, and then the quoted word. If `word` is NULL, writes neither. */
void weft_shell_write(FILE *out, const char *before, const char *word);

/* Takes a command for this folder, and returns one for where the user is. The caller frees it. */
char *weft_shell_from_outside(char *command);

#endif
