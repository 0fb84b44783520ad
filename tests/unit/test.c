#include "tests/unit/test.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void weft_test_check(bool holds, const char *file, unsigned line, const char *format, ...)
{
    char message[4096] = "";
    if (!holds) {
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(message, sizeof message, format, arguments);
        va_end(arguments);
    }
    CU_assertImplementation(holds, line, message, file, "", CU_TRUE);
}

void weft_test_check_range(int64_t actual, int64_t expected, int64_t tolerance, const char *file,
                           unsigned line, const char *what)
{
    weft_test_check(actual >= expected - tolerance && actual <= expected + tolerance, file, line,
                    "%s is %" PRId64 ", not %" PRId64 " +/- %" PRId64, what, actual, expected,
                    tolerance);
}

void weft_test_check_text(const char *actual, const char *expected, bool whole, const char *file,
                          unsigned line, const char *what)
{
    bool holds = actual && (whole ? strcmp(actual, expected) == 0 : !!strstr(actual, expected));
    weft_test_check(holds, file, line, "%s is \"%s\", %s \"%s\"", what, actual ? actual : "(null)",
                    whole ? "not" : "without", expected);
}
