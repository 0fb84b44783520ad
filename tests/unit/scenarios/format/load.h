/* Scenarios from text, for the tests of the format. */
#ifndef WEFT_TEST_LOAD_H
#define WEFT_TEST_LOAD_H

#include <stdlib.h>
#include <string.h>

#include "scenarios/format/scenario.h"
#include "tests/unit/test.h"

/* Gives a scenario something to run. */
#define SOME_TRAFFIC "traffic: [{fragment: {from: 0, to: 1}}]\n"

static inline struct weft_scenario *load_with(const char *text,
                                              const struct weft_overrides *overrides)
{
    char *error = NULL;
    struct weft_scenario *scenario = weft_scenario_load_text(
        &(struct weft_source){"test.yaml", "/", text, strlen(text)}, overrides, &error);
    CHECK_TEXT(error ? error : "", "");
    return scenario;
}

static inline struct weft_scenario *load(const char *text)
{
    return load_with(text, NULL);
}

static inline void check_refused_with(const char *text, const struct weft_overrides *overrides,
                                      const char *part)
{
    char *error = NULL;
    struct weft_scenario *scenario = weft_scenario_load_text(
        &(struct weft_source){"test.yaml", "/", text, strlen(text)}, overrides, &error);
    CHECK_CONTAINS(scenario ? "accepted" : error, part);
    free(error);
}

static inline void check_refused(const char *text, const char *part)
{
    check_refused_with(text, NULL, part);
}

#endif
