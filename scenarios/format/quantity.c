#include "scenarios/format/quantity.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdckdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/macros.h"

__extension__ typedef unsigned __int128 wide;

/* digits * 10^exponent. Integers keep "0.3 ms" exact, which a double would not. */
struct decimal {
    wide digits;
    long exponent;
    bool grouped; /* Like 1.000, which is a thousand in much of the world. */
};

struct unit {
    const char *spellings; /* Each followed by a space. The first is the one to print. */
    uint64_t factor;
};

#define GIGA UINT64_C(1000000000)

static const struct unit durations[] = {
    {"ns nsec nanosecond ", 1},
    {"us µs μs usec µsec μsec microsecond ", 1000},
    {"ms msec millisecond ", 1000000},
    {"s sec second ", GIGA},
    {"min m minute ", 60 * GIGA},
    {"h hr hour ", 3600 * GIGA},
    {0},
};
static const struct unit sizes[] = {
    {"B byte ", 1},       {"KiB Ki ", 1 << 10},           {"MiB Mi ", 1 << 20},
    {"GiB Gi ", 1 << 30}, {"TiB Ti ", UINT64_C(1) << 40}, {0},
};
static const struct unit bandwidths[] = {
    {"bps ", 1}, {"kbps ", 1000}, {"Mbps ", 1000000}, {"Gbps ", GIGA}, {"Tbps ", 1000 * GIGA}, {0},
};
static const struct unit no_units[] = {{" ", 1}, {0}};

static const struct {
    const struct unit *units;
    const char *wrong;
    const char *help;
} dimensions[] = {
    [WEFT_DIMENSION_COUNT] = {no_units, "is not a number",
                              "write a whole number, such as 16, 1_000 or 1e6"},
    [WEFT_DIMENSION_SIZE] = {sizes, "is not a size",
                             "write a size such as 200B, 12KiB or 1.5MiB; kB, MB and GB are powers "
                             "of 1000"},
    [WEFT_DIMENSION_DURATION] = {durations, "is not a duration",
                                 "write a duration such as 500ns, 10us, 1.5ms, 2s or 10min"},
    [WEFT_DIMENSION_BANDWIDTH] =
        {bandwidths, "is not a bandwidth",
         "write a bandwidth such as 100Gbps in bits, or 12.5GB/s in bytes"},
    [WEFT_DIMENSION_FRACTION] = {no_units, "is not a fraction",
                                 "write a number from 0 to 1, such as 0.05, or a percentage: 5%"},
};

/* With no-break and thin spaces, which word processors put before units. */
static const char *skip_spaces(const char *at)
{
    for (;;) {
        if (isspace((unsigned char)*at)) {
            at++;
        } else if (strncmp(at, "\u00a0", 2) == 0) {
            at += 2;
        } else if (strncmp(at, "\u202f", 3) == 0 || strncmp(at, "\u2009", 3) == 0) {
            at += 3;
        } else {
            return at;
        }
    }
}

static bool digit(char character)
{
    return character >= '0' && character <= '9';
}

/* Returns how many digits there were. Those past 22 significant ones cannot matter. */
static size_t read_digits(const char **text, struct decimal *number, bool fraction)
{
    size_t count = 0;
    for (const char *at = *text; digit(*at) || (*at == '_' && count && digit(at[1]));
         *text = ++at) {
        if (*at == '_') {
            continue;
        }
        count++;
        if (number->digits < (wide)GIGA * GIGA * 1000) {
            number->digits = number->digits * 10 + (unsigned)(*at - '0');
            number->exponent -= fraction;
        } else {
            number->exponent += !fraction;
        }
    }
    return count;
}

/* Returns where the number ends, or NULL if none starts here. */
static const char *read_number(const char *at, struct decimal *number)
{
    char *end;
    if (at[0] == '0' && tolower((unsigned char)at[1]) == 'x' && isxdigit((unsigned char)at[2])) {
        errno = 0;
        number->digits = strtoull(at, &end, 16);
        number->exponent = errno != 0;
        return end;
    }
    size_t whole = read_digits(&at, number, false);
    size_t decimals = 0;
    if (*at == '.') {
        bool leading = number->digits != 0 && whole <= 3;
        at++;
        decimals = read_digits(&at, number, true);
        number->grouped = leading && decimals == 3;
    }
    if ((*at == 'e' || *at == 'E') && digit(at[1 + (at[1] == '-' || at[1] == '+')])) {
        long exponent = strtol(at + 1, &end, 10);
        number->exponent += WEFT_MAX(WEFT_MIN(exponent, 1000), -1000);
        number->grouped = false;
        at = end;
    }
    return whole + decimals ? at : NULL;
}

static uint64_t find_unit(const struct unit *units, const char *word)
{
    size_t length = strlen(word);
    for (; units->spellings; units++) {
        for (const char *at = units->spellings; *at; at = strchr(at, ' ') + 1) {
            size_t size = strcspn(at, " ");
            bool plural = length == size + 1 && size > 2 && tolower((uint8_t)word[size]) == 's';
            if ((length == size || plural) && strncasecmp(at, word, size) == 0) {
                return units->factor;
            }
        }
    }
    return 0;
}

/* Takes k, M, G or T, or their binary forms, off the front of `*word`. */
static uint64_t take_prefix(const char **word)
{
    static const char prefixes[] = "kmgt";
    const char *found = **word ? strchr(prefixes, tolower((unsigned char)**word)) : NULL;
    if (!found) {
        return 1;
    }
    bool binary = tolower((unsigned char)(*word)[1]) == 'i';
    *word += 1 + binary;
    uint64_t factor = 1;
    for (const char *at = prefixes; at <= found; at++) {
        factor *= binary ? 1024 : 1000;
    }
    return factor;
}

static const char *size_factor(const char *word, uint64_t *factor)
{
    *factor = *word ? find_unit(sizes, word) : 1;
    if (*factor) {
        return NULL;
    }
    const char *rest = word;
    *factor = take_prefix(&rest);
    /* Only the SI spellings are sure to mean powers of 1000. */
    if (strcmp(rest, "B") == 0 && strchr("kMGT", *word)) {
        return NULL;
    }
    return !*rest || strcasecmp(rest, "b") == 0 ? "could mean powers of 1000 or of 1024"
                                                : "has an unknown unit";
}

static const char *bandwidth_factor(const char *word, uint64_t *factor)
{
    static const struct unit spelt_out[] = {
        {"bit bit/s bits/s bit/sec bits/sec bitps ", 1},
        {"byte/s bytes/s byte/sec bytes/sec ", 8},
        {0},
    };
    static const struct unit per_second[] = {{"ps /s /sec ", 1}, {0}};
    uint64_t prefix = take_prefix(&word);
    *factor = prefix * find_unit(spelt_out, word);
    if (*factor) {
        return NULL;
    }
    if (!*word || strcmp(word, "BPS") == 0 || strcmp(word, "B/S") == 0) {
        return "could mean bits or bytes";
    }
    *factor = prefix * (*word == 'B' ? 8 : 1);
    bool known = tolower((unsigned char)*word) == 'b' && find_unit(per_second, word + 1);
    return known ? NULL : "has an unknown unit";
}

static const char *unit_factor(enum weft_dimension dimension, const char *word,
                               struct decimal *number, uint64_t *factor)
{
    *factor = 1;
    switch (dimension) {
    case WEFT_DIMENSION_COUNT:
        break;
    case WEFT_DIMENSION_SIZE:
        return size_factor(word, factor);
    case WEFT_DIMENSION_BANDWIDTH:
        return *word ? bandwidth_factor(word, factor) : "has no unit";
    case WEFT_DIMENSION_DURATION:
        if (!*word) {
            return number->digits ? "has no unit" : NULL;
        }
        *factor = find_unit(durations, word);
        return *factor ? NULL : "has an unknown unit";
    case WEFT_DIMENSION_FRACTION:
        number->exponent += *word ? 16 : 18;
        word += *word == '%';
        break;
    }
    return *word ? dimensions[dimension].wrong : NULL;
}

static bool scale(struct decimal number, uint64_t factor, struct weft_quantity *quantity)
{
    wide value;
    if (ckd_mul(&value, number.digits, (wide)factor)) {
        return false;
    }
    for (; number.exponent > 0 && value && value <= UINT64_MAX; number.exponent--) {
        value *= 10;
    }
    unsigned dropped = 0;
    for (; number.exponent < 0 && (value || dropped); number.exponent++) {
        dropped = (unsigned)(value % 10);
        quantity->rounded |= dropped != 0;
        value /= 10;
    }
    value += dropped >= 5;
    quantity->magnitude = (uint64_t)value;
    return value <= UINT64_MAX;
}

const char *weft_quantity_parse(enum weft_dimension dimension, const char *text,
                                struct weft_quantity *quantity)
{
    const char *at = skip_spaces(text);
    *quantity = (struct weft_quantity){.negative = *at == '-'};
    struct decimal number = {0};
    at = read_number(at + (*at == '-' || *at == '+'), &number);
    if (!at) {
        return dimensions[dimension].wrong;
    }
    if (*at == ',' && digit(at[1])) {
        return "has a comma, which could mark thousands or decimals";
    }
    char word[16];
    size_t length = 0;
    for (at = skip_spaces(at); *at; at = skip_spaces(at + 1)) {
        if (length == sizeof word - 1 || digit(*at)) {
            return dimensions[dimension].wrong;
        }
        word[length++] = *at;
    }
    word[length] = '\0';

    uint64_t factor;
    const char *problem = unit_factor(dimension, word, &number, &factor);
    if (problem) {
        return problem;
    }
    if (number.grouped && factor == 1 && dimension <= WEFT_DIMENSION_SIZE) {
        return "has a point, which could mark thousands or decimals";
    }
    quantity->negative &= number.digits != 0;
    return scale(number, factor, quantity) ? NULL : "is too large";
}

const char *weft_quantity_parse_whole(enum weft_dimension dimension, const char *text,
                                      uint64_t *value)
{
    struct weft_quantity quantity;
    const char *problem = weft_quantity_parse(dimension, text, &quantity);
    if (problem) {
        return problem;
    }
    if (quantity.negative) {
        return "is negative";
    }
    if (quantity.rounded && dimension <= WEFT_DIMENSION_DURATION) {
        return dimension == WEFT_DIMENSION_DURATION ? "is not a whole number of nanoseconds"
               : dimension == WEFT_DIMENSION_SIZE   ? "is not a whole number of bytes"
                                                    : "is not a whole number";
    }
    *value = quantity.magnitude;
    return NULL;
}

const char *weft_quantity_help(enum weft_dimension dimension)
{
    return dimensions[dimension].help;
}

/* The largest unit that `value` reaches, and if `exact` is a multiple of. */
static const struct unit *best_unit(enum weft_dimension dimension, uint64_t value, bool exact)
{
    const struct unit *best = dimensions[dimension].units;
    for (const struct unit *unit = best; unit->spellings; unit++) {
        if (value >= unit->factor && (!exact || value % unit->factor == 0)) {
            best = unit;
        }
    }
    return best;
}

struct weft_quantity_text weft_quantity_spell(enum weft_dimension dimension, uint64_t value)
{
    struct weft_quantity_text out;
    const struct unit *unit = best_unit(dimension, value, true);
    snprintf(out.text, sizeof out.text, "%" PRIu64 "%.*s", value / unit->factor,
             (int)strcspn(unit->spellings, " "), unit->spellings);
    return out;
}

struct weft_quantity_text weft_quantity_show(enum weft_dimension dimension, uint64_t value)
{
    if (dimension == WEFT_DIMENSION_COUNT) {
        return weft_quantity_spell(dimension, value);
    }
    struct weft_quantity_text out;
    const struct unit *unit = best_unit(dimension, value, false);
    snprintf(out.text, sizeof out.text, "%.*f %.*s", unit->factor == 1 ? 0 : 3,
             (double)value / (double)unit->factor, (int)strcspn(unit->spellings, " "),
             unit->spellings);
    return out;
}
