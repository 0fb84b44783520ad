#include "core/base/assert.h"

#include <assert.h>

static weft_assert_reporter *current_reporter;

void weft_assert_set_reporter(weft_assert_reporter *reporter)
{
    current_reporter = reporter;
}

void weft_assert_fail(const char *condition, const char *file, int line)
{
    if (current_reporter) {
        current_reporter(condition, file, line);
    }
    __assert_fail(condition, file, (unsigned)line, NULL);
}
