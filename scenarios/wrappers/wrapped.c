#include "scenarios/wrappers/wrapped.h"

#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "scenarios/wrappers/words.h"
#include "sim/hosts/fiber/executable.h"

/* A wrapper script is short. */
enum { HEAD_BYTES = 16 << 10 };

static bool is_executable(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

/* Adds the file to the list if it can be run. */
static void consider(struct weft_words *found, int length, const char *folder, const char *name)
{
    weft_words_add(found, "%.*s/%s", length, folder, name);
    found->count -= !is_executable(found->words[found->count - 1]);
}

char *weft_command_find(const char *name)
{
    if (strchr(name, '/')) {
        return is_executable(name) ? (char *)name : NULL;
    }
    struct weft_words found = {0};
    for (const char *folders = getenv("PATH"); folders && *folders;) {
        size_t length = strcspn(folders, ":");
        consider(&found, (int)length, folders, name);
        folders += length + (folders[length] == ':');
    }
    consider(&found, 1, ".", name);
    return found.count > 0 ? found.words[0] : NULL;
}

/* Ends the text with a null character, and returns its length: 0 unless the file can be run. */
static size_t read_head(const char *path, char head[HEAD_BYTES])
{
    FILE *file = is_executable(path) ? fopen(path, "re") : NULL;
    size_t length = file ? fread(head, 1, HEAD_BYTES - 1, file) : 0;
    head[length] = '\0';
    if (file) {
        (void)fclose(file);
    }
    return length;
}

static bool is_mpi_program(const char *path)
{
    return is_executable(path) && weft_executable_has_note(path);
}

/* A word may also be a path from the script's folder, after something like $(dirname "$0"). */
static bool names_mpi_program(const char *text, const char *folder)
{
    struct weft_words copy = {0};
    struct weft_words beside = {0};
    weft_words_add(&copy, "%s", text);
    for (char *rest = copy.words[0], *word; (word = strsep(&rest, " \t\r\n\"'`;&|<>(){}="));) {
        const char *command = *word ? weft_command_find(word) : NULL;
        if (command && is_mpi_program(command)) {
            return true;
        }
        const char *tail = *word == '$' ? strchrnul(word, '/') : word;
        consider(&beside, -1, folder, tail);
        if (beside.count > 0 && is_mpi_program(beside.words[--beside.count])) {
            return true;
        }
    }
    return false;
}

bool weft_command_wraps(const char *path, char *const *arguments)
{
    if (is_mpi_program(path)) {
        return false;
    }
    char text[HEAD_BYTES];
    struct weft_words copy = {0};
    weft_words_add(&copy, "%s", path);
    const char *folder = dirname(copy.words[0]);
    bool found =
        read_head(path, text) > 2 && memcmp(text, "#!", 2) == 0 && names_mpi_program(text, folder);
    for (; *arguments && !found; arguments++) {
        found = is_mpi_program(*arguments) || names_mpi_program(*arguments, folder);
    }
    return found;
}
