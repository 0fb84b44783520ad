/*
 * The acknowledged channel against its model, a queue: the rig checks that message n arrives n-th
 * and whole, and that no send succeeds before its message has arrived.
 */
#include "core/base/random.h"
#include "tests/unit/core/qos/rig.h"

enum { SEEDS = 300, MESSAGES = 60 };

struct weather {
    struct qos_rig rig;
    struct weft_random random;
    uint64_t loss, duplication, delay; /* In percent. */
};

static bool chance(struct weather *weather, uint64_t percent)
{
    return weft_random_below(&weather->random, 100) < percent;
}

static unsigned fate(struct qos_rig *rig, const struct weft_qos_packet *, uint64_t *delay_ns)
{
    struct weather *weather = WEFT_CONTAINER_OF(rig, struct weather, rig);
    if (chance(weather, weather->delay)) {
        *delay_ns += weft_random_below(&weather->random, 5 * RIG_TIMEOUT_US * US);
    }
    return chance(weather, weather->loss) ? 0 : 1 + chance(weather, weather->duplication);
}

static void play(uint64_t seed)
{
    struct weather weather = {.random.seed = seed};
    struct weft_random *random = &weather.random;
    struct qos_rig *rig = &weather.rig;
    qos_rig_init(rig);
    rig->fate = fate;
    weather.loss = weft_random_below(random, 4) * 10;
    weather.duplication = weft_random_below(random, 3) * 15;
    weather.delay = weft_random_below(random, 3) * 20;
    uint32_t window = 1 + (uint32_t)weft_random_below(random, seed % 2 ? 100 : 6);
    uint32_t first = (seed % 3 ? 0 : 1U << 31) - (uint32_t)weft_random_below(random, 100);
    bool impatient = seed % 5 == 0;
    CHECK_OK(qos_rig_open(rig, ATTRIBUTES(ACK(window), ATTRIBUTE(FIRST_SEQUENCE, first),
                                          ATTRIBUTE(RETRY_LIMIT, impatient ? 2 : 100))));
    uint64_t bytes = 0;
    while (rig->channel && rig->sends < MESSAGES) {
        size_t size = weft_random_below(random, chance(&weather, 20) ? 8 * RIG_MTU : RIG_MTU);
        CHECK_OK(qos_rig_send(rig, size, chance(&weather, 10)));
        bytes += size;
        if (chance(&weather, 10)) {
            weft_qos_hurry(rig->channel);
            CHECK_OK(weft_qos_probe(rig->channel));
        }
        if (chance(&weather, 30)) {
            qos_rig_run(rig, weft_random_below(random, 60 * US));
        }
    }
    qos_rig_run(rig, 1000 * SECOND);
    CHECK_EQUAL(rig->succeeded + rig->failed, rig->sends);
    if (!impatient) {
        CHECK_EQUAL(rig->succeeded, MESSAGES);
        CHECK_EQUAL(rig->received_bytes, bytes);
        CHECK(weather.loss + weather.delay > 0 || weft_qos_resends(rig->channel) == 0);
        CHECK_OK(weft_qos_close(rig->channel));
        qos_rig_run(rig, 1000 * SECOND);
        CHECK_OK(rig->outcome);
        CHECK_EQUAL(rig->closed, 1);
    }
    CHECK_EQUAL(weft_qos_counters(rig->sender.qos)->malformed, 0);
    CHECK_EQUAL(weft_qos_counters(rig->receiver.qos)->malformed, 0);
    qos_rig_release(rig);
}

WEFT_TEST(qos_ack, behaves_as_a_queue_under_loss_duplication_reordering_and_wraparound)
{
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        play(seed);
    }
    CHECK(weft_probe_hits("qos.sequence_wrapped") > SEEDS / 3);
    CHECK(weft_probe_hits("qos.gave_up") > 0);
    CHECK(weft_probe_hits("qos.ack_overtaken") > 0);
}
