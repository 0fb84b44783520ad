#include "scenarios/cli/isolate.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "core/base/assert.h"
#include "tests/unit/test.h"

enum ending { RETURNS, ASSERTS, ABORTS, EXITS, GIVES_UP, IS_KILLED, HANGS, ASKS_FOR_A_SIGNAL };

static json_t *end_by(void *context)
{
    enum ending ending = *(const enum ending *)context;
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    switch (ending) {
    case RETURNS:
        break;
    case ASSERTS:
        WEFT_ASSERT(ending != ASSERTS);
        break;
    case ABORTS:
        abort();
    case EXITS:
        _exit(0);
    case GIVES_UP:
        _exit(3);
    case IS_KILLED:
        raise(SIGKILL);
        break;
    case ASKS_FOR_A_SIGNAL:
        kill(getppid(), SIGTERM);
        pause();
        break;
    case HANGS:
        pause();
        break;
    }
    return json_integer(7);
}

static void check_ending(enum ending ending, enum weft_outcome outcome, const char *message)
{
    struct weft_result casualty = {0};
    CHECK(!weft_isolate(end_by, &ending, ending == HANGS ? 1000000 : 0, &casualty));
    CHECK_EQUAL(casualty.outcome, outcome);
    CHECK_CONTAINS(casualty.message, message);
    weft_result_release(&casualty);
}

WEFT_TEST(isolate, returns_the_childs_value)
{
    json_t *value = weft_isolate(end_by, &(enum ending){RETURNS}, 0, &(struct weft_result){0});
    CHECK_EQUAL(json_integer_value(value), 7);
    json_decref(value);
}

WEFT_TEST(isolate, a_childs_own_fault_is_a_failure)
{
    check_ending(ASSERTS, WEFT_OUTCOME_FAIL, "ending != ASSERTS");
    check_ending(ABORTS, WEFT_OUTCOME_FAIL, "signal 6");
    check_ending(EXITS, WEFT_OUTCOME_FAIL, "exited with status 0");
}

WEFT_TEST(isolate, an_outside_cause_is_no_verdict)
{
    check_ending(GIVES_UP, WEFT_OUTCOME_ERROR, "could not go on");
    check_ending(IS_KILLED, WEFT_OUTCOME_ERROR, "memory may have run out");
    check_ending(HANGS, WEFT_OUTCOME_ERROR, "more than 1ms of real time");
}

WEFT_TEST(isolate, a_forwarded_signal_reaches_the_child_alone)
{
    weft_isolate_forward_signals();
    check_ending(ASKS_FOR_A_SIGNAL, WEFT_OUTCOME_ERROR, "Terminated");
    CHECK(weft_isolate_interrupted());
}
