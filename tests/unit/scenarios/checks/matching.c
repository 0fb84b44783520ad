#include "scenarios/checks/matching.h"

#include "core/fragment/events.h"
#include "core/p2p/transport.h"
#include "sim/engine/journal.h"
#include "sim/engine/verdict.h"
#include "tests/unit/test.h"

/* Sequence numbers start just short of the wrap. */
#define FIRST (UINT32_MAX - 1)
#define ANY WEFT_ANY_TAG

/* What rank 1's message of that position and tag met with. Both lengths are 8 unless given. */
struct happening {
    const struct weft_event_type *type;
    uint32_t position;
    int32_t tag;
    int32_t wanted_tag;
    int32_t wanted_source;
    uint32_t wanted_context;
    int64_t delivered;
};

#define MATCH(at, label, wanted, ...)                                                              \
    {&weft_fragment_matched, at, label, .wanted_tag = wanted, __VA_ARGS__}
#define TAKE(at, label, wanted) MATCH(at, label, wanted, .delivered = 8)
#define CLAIM(at, label, wanted) {&weft_fragment_claimed, at, label, .wanted_tag = wanted}
#define WITHDRAW(at) {&weft_fragment_withdrawn, .position = at}
#define CHECK_HISTORY(expected, ...) check_history(expected, (struct happening[]){__VA_ARGS__, {0}})

static void check_history(const char *expected, const struct happening *history)
{
    struct weft_engine *engine = weft_engine_create(NULL);
    void *checker = weft_matching_checker_start(engine, FIRST);
    struct weft_actor *actor = weft_actor_create(engine, 0, "rank 0");
    for (const struct happening *next = history; next->type; next++) {
        struct weft_operation receive = {
            .selector = {next->wanted_context, next->wanted_source, next->wanted_tag},
            .length = 8,
        };
        struct weft_event event = {
            .type = next->type,
            .values = {1, 0, next->tag, (uint32_t)(FIRST + next->position), 8, next->delivered},
            .detail = next->type == &weft_fragment_claimed ? (void *)&receive.selector : &receive,
        };
        weft_record(actor, &event);
    }
    CHECK_CONTAINS(engine->verdict->failure ? engine->verdict->failure : "sound", expected);
    weft_matching_checker_destroy(checker);
    weft_engine_destroy(engine);
}

WEFT_TEST(matching_checker, accepts_sound_histories)
{
    CHECK_HISTORY("sound", TAKE(0, 5, 5), TAKE(1, 5, ANY), TAKE(2, 5, 5), TAKE(3, 5, 5));
    CHECK_HISTORY("sound", TAKE(3, 7, 7), TAKE(1, 6, 6), TAKE(0, 5, ANY), TAKE(2, 6, 6),
                  TAKE(4, 7, 7));
    CHECK_HISTORY("sound", TAKE(1, 5, ANY), TAKE(0, -5, -5));
    CHECK_HISTORY("sound", CLAIM(0, 5, 5), TAKE(1, 5, 5), TAKE(0, 5, ANY));
    CHECK_HISTORY("sound", TAKE(1, 6, 6), WITHDRAW(0), TAKE(2, 5, ANY));
}

WEFT_TEST(matching_checker, names_each_breach)
{
    CHECK_HISTORY("rank 0: message 0 from rank 1 in context 0 was overtaken", TAKE(2, 5, 5),
                  TAKE(0, 5, 5));
    CHECK_HISTORY("overtaken", TAKE(2, 6, ANY), TAKE(1, 5, 5));
    CHECK_HISTORY("overtaken", CLAIM(1, 5, 5), CLAIM(0, 5, 5));
    CHECK_HISTORY("taken twice", TAKE(0, 5, 5), TAKE(0, 5, 5));
    CHECK_HISTORY("taken twice", TAKE(3, 5, 5), TAKE(3, 5, 5));
    CHECK_HISTORY("cancelled after", TAKE(0, 5, 5), WITHDRAW(0));
    CHECK_HISTORY("tag does not fit", TAKE(0, 5, 6));
    CHECK_HISTORY("tag does not fit", TAKE(0, -5, ANY));
    CHECK_HISTORY("another context", MATCH(0, 5, 5, .wanted_context = 1));
    CHECK_HISTORY("another rank", MATCH(0, 5, 5, .wanted_source = 2));
    CHECK_HISTORY("more bytes", MATCH(0, 5, 5, .delivered = 9));
}
