#include "sim/hosts/guest/environment.h"

#include <limits.h>
#include <string.h>

enum { PRELOAD, LIBRARY_PATH, SANITIZER, LISTS };

/* Lists separated by colons, each of which must start with an entry of ours. */
static const char *const list_names[LISTS] = {
    [PRELOAD] = "LD_PRELOAD=", [LIBRARY_PATH] = "LD_LIBRARY_PATH=", [SANITIZER] = "ASAN_OPTIONS="};

char *weft_append_number(char *end, uint32_t number, int width)
{
    if (number >= 10 || width > 1) {
        end = weft_append_number(end, number / 10, width - 1);
    }
    *end++ = (char)('0' + number % 10);
    *end = '\0';
    return end;
}

static size_t count_of(char *const *given)
{
    size_t count = 0;
    while (given[count]) {
        count++;
    }
    return count;
}

static int list_of(const char *variable)
{
    int list = 0;
    while (list < LISTS && !weft_starts_with(variable, list_names[list])) {
        list++;
    }
    return list;
}

size_t weft_guest_environment_bytes(char *const *given)
{
    size_t bytes = (count_of(given) + LISTS + 2) * sizeof(char *) + 4 * (size_t)PATH_MAX;
    for (; *given; given++) {
        bytes += list_of(*given) < LISTS ? strlen(*given) : 0;
    }
    return bytes;
}

static char *append_preloads(char *end, const char *folder)
{
    static const char *const names[] = {"libweft-guest.so", ":", "libibverbs.so.1"};
    /* The loader splits this list at spaces too; it then finds bare names by the library path. */
    bool spaced = false;
    for (const char *letter = folder; *letter; letter++) {
        spaced |= *letter == ' ';
    }
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        if (!spaced && names[i][0] != ':') {
            end = weft_append(weft_append(end, folder), "/");
        }
        end = weft_append(end, names[i]);
    }
    return end;
}

static char *append_list(char *start, int list, const char *folder, const char *given)
{
    char *end = weft_append(start, list_names[list]);
    switch (list) {
    case PRELOAD:
        end = append_preloads(end, folder);
        break;
    case LIBRARY_PATH:
        end = weft_append(end, folder);
        break;
    default:
        end = weft_append(end, "verify_asan_link_order=0");
        break;
    }
    const char *value = given ? given + strlen(list_names[list]) : "";
    if (!*value) {
        return end;
    }
    if (weft_starts_with(given, start) && (given[end - start] == ':' || !given[end - start])) {
        return weft_append(start, given);
    }
    return weft_append(weft_append(end, ":"), value);
}

char **weft_guest_environment(void *memory, char *const *given,
                              const struct weft_guest_address *address)
{
    char **variables = memory;
    char *text = (char *)(variables + count_of(given) + LISTS + 2);
    const char *lists[LISTS] = {NULL};
    size_t count = 0;
    for (; *given; given++) {
        int list = address->libraries ? list_of(*given) : LISTS;
        if (list < LISTS) {
            lists[list] = *given;
        } else if (!weft_starts_with(*given, WEFT_GUEST_VARIABLE)) {
            variables[count++] = *given;
        }
    }
    if (address->libraries) {
        for (int list = 0; list < LISTS; list++) {
            variables[count++] = text;
            text = append_list(text, list, address->libraries, lists[list]) + 1;
        }
        variables[count++] = text;
        text = weft_append(text, WEFT_GUEST_VARIABLE);
        text = weft_append_number(text, address->descriptors, WEFT_GUEST_DIGITS);
        weft_append_number(text, address->slot, WEFT_GUEST_DIGITS);
    }
    variables[count] = NULL;
    return variables;
}
