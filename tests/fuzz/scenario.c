/*
 * Any bytes as a scenario, and those after a zero as a --set: it is refused, or its own text loads
 * and gives the same text.
 */
#include <stdlib.h>
#include <string.h>

#include "core/base/assert.h"
#include "scenarios/format/scenario.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Returns the text of the scenario, or NULL. */
static char *reload(const char *text, size_t length, const struct weft_overrides *overrides)
{
    char *error = NULL;
    struct weft_scenario *scenario = weft_scenario_load_text(
        &(struct weft_source){"fuzz.yaml", "/nonexistent", text, length}, overrides, &error);
    char *again = scenario ? weft_scenario_text(scenario) : NULL;
    weft_scenario_destroy(scenario);
    free(error);
    return again;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* A scenario can name files, and some of this machine's never end. */
    if (memmem(data, size, "/dev", 4) || memmem(data, size, "/proc", 5)) {
        return -1;
    }
    size_t length = strnlen((const char *)data, size);
    char *setting =
        length < size ? strndup((const char *)data + length + 1, size - length - 1) : NULL;
    struct weft_overrides overrides = {.settings = {(const char *[]){setting}, setting != NULL}};
    char *first = reload((const char *)data, length, &overrides);
    char *second = first ? reload(first, strlen(first), NULL) : NULL;
    WEFT_ASSERT(!first || (second && strcmp(first, second) == 0));
    free(setting);
    free(first);
    free(second);
    return 0;
}
