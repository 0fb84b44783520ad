/* unit --list names the tests; unit NAME runs one. */
#include <CUnit/Basic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/unit/test.h"

WEFT_REGISTERED_DECLARE(weft_tests, struct weft_test);

static int run(const struct weft_test *test)
{
    if (CU_initialize_registry() != CUE_SUCCESS ||
        !CU_add_test(CU_add_suite("weft", NULL, NULL), test->name, test->run)) {
        fprintf(stderr, "error: %s\n", CU_get_error_msg());
        return EXIT_FAILURE;
    }
    CU_basic_run_tests();
    bool passed = CU_get_number_of_failures() == 0;
    if (CU_get_number_of_asserts() == 0) {
        fprintf(stderr, "error: %s asserted nothing\n", test->name);
        passed = false;
    }
    CU_cleanup_registry();
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}

int main(int argc, char **argv)
{
    bool list = argc == 2 && strcmp(argv[1], "--list") == 0;
    WEFT_REGISTERED_FOREACH(weft_tests, struct weft_test, test) {
        if (list) {
            puts(test->name);
        } else if (argc == 2 && strcmp(argv[1], test->name) == 0) {
            return run(test);
        }
    }
    if (!list) {
        fprintf(stderr, "usage: %s --list | TEST\n", argv[0]);
    }
    return list ? EXIT_SUCCESS : 2;
}
