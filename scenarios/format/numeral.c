#include "scenarios/format/numeral.h"

#include <string.h>

#include "core/base/macros.h"

#define DIGITS "0123456789"

/* The length of the separator at `text`, if exactly three digits follow it; otherwise 0. */
static size_t separator_at(const char *text)
{
    static const char *const separators[] = {",", ".", " ", "'", "\u00a0", "\u202f"};
    for (size_t i = 0; *text && i < WEFT_COUNT_OF(separators); i++) {
        size_t length = strlen(separators[i]);
        if (strncmp(text, separators[i], length) == 0 && strspn(text + length, DIGITS) == 3) {
            return length;
        }
    }
    return 0;
}

/* Where the leading digits end, with any groups of three that one kind of separator sets off. */
static const char *end_of_groups(const char *text, size_t *groups)
{
    size_t lead = strspn(text, DIGITS);
    const char *at = text + lead;
    *groups = 0;
    while (lead >= 1 && lead <= 3 && *text != '0' && *at == text[lead] && separator_at(at)) {
        at += separator_at(at) + 3;
        ++*groups;
    }
    return at;
}

struct weft_numeral weft_numeral_study(const char *text)
{
    size_t groups;
    const char *end = end_of_groups(text, &groups);
    char separator = text[strspn(text, DIGITS)];
    struct weft_numeral numeral = {.has_unit = end[strspn(end, DIGITS ".,")] != '\0'};
    if (*end == '.' || *end == ',') {
        numeral.decimal_mark = *end;
    } else if (groups == 1 && (separator == '.' || separator == ',')) {
        numeral.unsure = separator;
    }
    return numeral;
}

void weft_numeral_simplify(char *text, char decimal_mark)
{
    size_t groups;
    const char *end = end_of_groups(text, &groups);
    char *out = text;
    for (const char *at = text; *at; at++) {
        if (*at == decimal_mark) {
            *out++ = '.';
        } else if (at >= end || (*at >= '0' && *at <= '9')) {
            *out++ = *at;
        }
    }
    *out = '\0';
}
