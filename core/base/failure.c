#include "core/base/failure.h"

#include <stddef.h>

const char *const weft_failure_names[] = {
    [WEFT_FAILURE_DEADLOCK] = "deadlock",
    [WEFT_FAILURE_TIMEOUT] = "timeout",
    [WEFT_FAILURE_CRASH] = "crash",
    [WEFT_FAILURE_EXIT] = "exit",
    [WEFT_FAILURE_CORRUPTION] = "corruption",
    [WEFT_FAILURE_INVARIANT] = "invariant",
    [WEFT_FAILURE_MISUSE] = "misuse",
    [WEFT_FAILURE_EXPECTATION] = "expectation",
    NULL,
};
