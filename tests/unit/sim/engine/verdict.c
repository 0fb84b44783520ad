#include "sim/engine/verdict.h"

#include "tests/unit/test.h"

WEFT_TEST(verdict, first_failure_stands_and_stops_the_run)
{
    struct weft_engine *engine = weft_engine_create(NULL);
    weft_verdict_fail(engine, WEFT_FAILURE_MISUSE, "first %d", 1);
    weft_verdict_fail(engine, WEFT_FAILURE_CRASH, "second");
    CHECK_TEXT(engine->verdict->failure, "first 1");
    CHECK_EQUAL(engine->verdict->failure_kind, WEFT_FAILURE_MISUSE);
    CHECK(engine->stopped);
    weft_engine_destroy(engine);
}

WEFT_TEST(verdict, notes_are_merged_and_bounded)
{
    struct weft_engine *engine = weft_engine_create(NULL);
    for (int i = 0; i < 2 * 103; i++) {
        weft_verdict_note(engine, "note %d", i / 2);
    }
    CHECK_EQUAL(engine->verdict->note_count, 100);
    CHECK_EQUAL(engine->verdict->notes[99].repeats, 1);
    CHECK_EQUAL(engine->verdict->notes_dropped, 6);
    weft_engine_destroy(engine);
}

WEFT_TEST(verdict, durations_take_the_largest_unit_that_fits)
{
    CHECK_TEXT(weft_duration_format(999).text, "999 ns");
    CHECK_TEXT(weft_duration_format(40000).text, "40 us");
    CHECK_TEXT(weft_duration_format(1204321).text, "1.204 ms");
    CHECK_TEXT(weft_duration_format(UINT64_C(86400000000000)).text, "86400 s");
}
