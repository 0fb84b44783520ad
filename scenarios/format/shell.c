#include "scenarios/format/shell.h"

#include <stdlib.h>
#include <string.h>

#include "scenarios/format/memory.h"

char *weft_shell_quote(const char *word)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:@%";
    if (*word && !word[strspn(word, plain)]) {
        return weft_string_copy(word);
    }
    char *quoted = weft_need(malloc(4 * strlen(word) + 3));
    char *out = stpcpy(quoted, "'");
    for (; *word; word++) {
        out = stpcpy(out, *word == '\'' ? "'\\''" : (char[]){*word, '\0'});
    }
    memcpy(out, "'", 2);
    return quoted;
}

void weft_shell_write(FILE *out, const char *before, const char *word)
{
    if (word) {
        char *quoted = weft_shell_quote(word);
        fprintf(out, "%s%s", before, quoted);
        free(quoted);
    }
}

char *weft_shell_from_outside(char *command)
{
    const char *entered = getenv(WEFT_ENTERED_VARIABLE);
    if (!entered) {
        return command;
    }
    char *folder = weft_shell_quote(entered);
    char *whole = weft_string_format("(cd %s && %s)", folder, command);
    free(folder);
    free(command);
    return whole;
}
