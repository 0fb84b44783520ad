/* The variables that bring a program under control. Both sides use this at every exec. */
#ifndef WEFT_GUEST_ENVIRONMENT_H
#define WEFT_GUEST_ENVIRONMENT_H

#include <stddef.h>
#include <stdint.h>

/* Its value is the first reserved descriptor and the thread's slot, five digits each. */
#define WEFT_GUEST_VARIABLE "WEFT_GUEST="
enum { WEFT_GUEST_DIGITS = 5 };

struct weft_guest_address {
    const char *libraries; /* Their folder, or NULL to leave the program uncontrolled. */
    uint32_t descriptors;
    uint32_t slot;
};

/* Enough memory for weft_guest_environment. `given` ends with NULL. */
size_t weft_guest_environment_bytes(char *const *given);

/* Builds `given` with those variables added in `memory`, and returns it. */
char **weft_guest_environment(void *memory, char *const *given,
                              const struct weft_guest_address *address);

/* Whether `text` starts with `prefix`. */
static inline bool weft_starts_with(const char *text, const char *prefix)
{
    while (*prefix && *prefix == *text) {
        prefix++;
        text++;
    }
    return !*prefix;
}

/* Copies `text` and returns the address of the copy's terminator. */
static inline char *weft_append(char *end, const char *text)
{
    while ((*end = *text++)) {
        end++;
    }
    return end;
}

/* Likewise for a number, with leading zeros up to `width` digits. */
char *weft_append_number(char *end, uint32_t number, int width);

#endif
