#include "sim/engine/journal.h"

#include <stdlib.h>

#include "tests/unit/test.h"

static const char *const colours[] = {"red", "green", NULL};
WEFT_EVENT_TYPE(painted, "test.paint", {"colour", colours}, {"coats"});
WEFT_EVENT_TYPE(dried, "test.dry", {"colour", colours}, {"coats"});

/* The event is followed by enough others to fill several batches. */
static uint64_t digest_of(const char *name, uint64_t at_ns, const struct weft_event *event)
{
    struct weft_engine *engine = weft_engine_create(NULL);
    struct weft_actor *actor = weft_actor_create(engine, 0, "%s", name);
    struct weft_actor *other = weft_actor_create(engine, 0, "other");
    weft_engine_advance(engine, at_ns);
    weft_record(actor, event);
    weft_engine_advance(engine, 1000);
    for (int i = 0; i < 200; i++) {
        weft_record(other, WEFT_EVENT(painted, 0, i));
    }
    uint64_t digest = weft_journal_digest(engine);
    weft_engine_destroy(engine);
    return digest;
}

WEFT_TEST(journal, digest_follows_actor_time_type_and_values_but_not_detail)
{
    uint64_t digest = digest_of("a", 5, WEFT_EVENT(painted, 1, 2));
    CHECK_EQUAL(digest_of("a", 5, &(struct weft_event){&painted, {1, 2}, &digest}), digest);
    CHECK(digest_of("b", 5, WEFT_EVENT(painted, 1, 2)) != digest);
    CHECK(digest_of("a", 6, WEFT_EVENT(painted, 1, 2)) != digest);
    CHECK(digest_of("a", 5, WEFT_EVENT(dried, 1, 2)) != digest);
    CHECK(digest_of("a", 5, WEFT_EVENT(painted, 1, 3)) != digest);
}

WEFT_TEST(journal, trace_names_actors_apart_and_spells_values)
{
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    struct weft_engine *engine = weft_engine_create(NULL);
    weft_journal_listen(engine, &painted, weft_trace_text, out);
    weft_engine_advance(engine, 1204007);
    weft_record(weft_actor_create(engine, 0, "brush"), WEFT_EVENT(dried, 0, 0));
    weft_record(weft_actor_create(engine, 0, "brush"), WEFT_EVENT(painted, 1, -2));
    weft_record(weft_actor_create(engine, 0, "brush"), WEFT_EVENT(painted, 7, 0));
    fclose(out);
    CHECK_TEXT(text, "      1204.007 us  brush#2            test.paint colour=green coats=-2\n"
                     "      1204.007 us  brush#3            test.paint colour=7 coats=0\n");
    free(text);
    weft_engine_destroy(engine);
}
