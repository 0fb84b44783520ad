/* Remedies for mistyped words. */
#include <ctype.h>
#include <string.h>

#include "scenarios/format/keys.h"

enum { LONGEST_WORD = 63, MOST_LISTED = 30 };

/* Edits that turn `a` into `b`, ignoring case. Swapping neighbours is one. */
static size_t distance(const char *a, const char *b)
{
    size_t rows = strnlen(a, LONGEST_WORD);
    size_t columns = strnlen(b, LONGEST_WORD);
    size_t cost[LONGEST_WORD + 1][LONGEST_WORD + 1];
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            bool differ = tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]);
            size_t best = WEFT_MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
            best = WEFT_MIN(best, cost[i - 1][j - 1] + differ);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
                best = WEFT_MIN(best, cost[i - 2][j - 2] + 1);
            }
            cost[i][j] = best;
        }
    }
    return cost[rows][columns];
}

const char *weft_suggest(struct weft_arena *arena, const char *word, const char *const *words)
{
    const char *nearest = NULL;
    size_t least = strnlen(word, LONGEST_WORD) / 3 + 1;
    size_t count = 0;
    for (; words[count]; count++) {
        size_t edits = distance(word, words[count]);
        if (edits < least) {
            least = edits;
            nearest = words[count];
        }
    }
    if (nearest) {
        return weft_arena_format(arena, "did you mean '%s'?", nearest);
    }
    if (count == 0) {
        return "there are none to choose from";
    }
    const char *choices = words[0];
    for (size_t i = 1; i < WEFT_MIN(count, MOST_LISTED); i++) {
        choices = weft_arena_format(arena, "%s, %s", choices, words[i]);
    }
    return weft_arena_format(arena, "the choices are %s%s", choices,
                             count > MOST_LISTED ? ", ..." : "");
}
