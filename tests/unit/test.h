/* CUnit tests that register themselves. Each runs in its own process, from the project's root. */
#ifndef WEFT_TEST_H
#define WEFT_TEST_H

#include <CUnit/CUnit.h>
#include <stdint.h>

#include "core/base/probe.h"
#include "core/base/status.h"

struct weft_test {
    const char *name;
    void (*run)(void);
};

#define WEFT_TEST(suite, behaviour)                                                                \
    static void test_##suite##_##behaviour(void);                                                  \
    static struct weft_test entry_##suite##_##behaviour = {#suite "." #behaviour,                  \
                                                           test_##suite##_##behaviour};            \
    WEFT_REGISTER(weft_tests, entry_##suite##_##behaviour);                                        \
    static void test_##suite##_##behaviour(void)

/* These print the values, which CUnit's own assertions do not, and end the test on failure. */
#define CHECK(condition) weft_test_check((condition), __FILE__, __LINE__, "%s", #condition)
#define CHECK_EQUAL(actual, expected)                                                              \
    weft_test_check_range((int64_t)(actual), (int64_t)(expected), 0, __FILE__, __LINE__, #actual)
#define CHECK_NEAR(actual, expected, tolerance)                                                    \
    weft_test_check_range((int64_t)(actual), (int64_t)(expected), (int64_t)(tolerance), __FILE__,  \
                          __LINE__, #actual)
#define CHECK_STATUS(call, expected)                                                               \
    weft_test_check_text(weft_status_name(call), weft_status_name(expected), true, __FILE__,       \
                         __LINE__, #call)
#define CHECK_OK(call) CHECK_STATUS(call, WEFT_OK)
#define CHECK_TEXT(actual, expected)                                                               \
    weft_test_check_text((actual), (expected), true, __FILE__, __LINE__, #actual)
#define CHECK_CONTAINS(actual, part)                                                               \
    weft_test_check_text((actual), (part), false, __FILE__, __LINE__, #actual)

WEFT_PRINTF(4, 5)
void weft_test_check(bool holds, const char *file, unsigned line, const char *format, ...);
void weft_test_check_range(int64_t actual, int64_t expected, int64_t tolerance, const char *file,
                           unsigned line, const char *what);
void weft_test_check_text(const char *actual, const char *expected, bool whole, const char *file,
                          unsigned line, const char *what);

#endif
