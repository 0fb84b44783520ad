/* Assertions, which stay on in every build. */
#ifndef WEFT_ASSERT_H
#define WEFT_ASSERT_H

#include "core/base/macros.h"

#define WEFT_ASSERT(condition)                                                                     \
    (WEFT_UNLIKELY(!(condition)) ? weft_assert_fail(#condition, __FILE__, __LINE__) : (void)0)

typedef void weft_assert_reporter(const char *condition, const char *file, int line);

/* Sets who is told of a broken assertion just before the process aborts. */
void weft_assert_set_reporter(weft_assert_reporter *reporter);

_Noreturn void weft_assert_fail(const char *condition, const char *file, int line);

#endif
