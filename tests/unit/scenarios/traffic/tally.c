#include "scenarios/traffic/tally.h"

#include "tests/unit/scenarios/format/load.h"

static struct weft_span span_of(const char *text)
{
    return (struct weft_span){text, strlen(text)};
}

/* Latencies of 1 to 10,000 us, alternately in two processes whose clocks differ. */
WEFT_TEST(tally, merged_percentiles_are_within_half_a_percent)
{
    struct weft_scenario *scenario = load(SOME_TRAFFIC);
    const struct weft_counter_type *counter = weft_counter_type_find("fragment.bytes_delivered");
    struct weft_tally *tallies[] = {weft_tally_create(scenario), weft_tally_create(scenario)};
    const uint64_t origins_ns[] = {5, 7000000000};
    for (size_t i = 0; i < 2; i++) {
        weft_tally_gate_opened(tallies[i], origins_ns[i]);
        weft_tally_started(tallies[i], 0, origins_ns[i] + 1000);
    }
    for (uint64_t n = 1; n <= 10000; n++) {
        weft_tally_latency(tallies[n % 2], 0, n * 1000);
        weft_tally_delivered(tallies[n % 2], 0, 100, origins_ns[n % 2] + 1000 + n * 100);
        *weft_tally_counter(tallies[n % 2], counter) += 100;
    }
    char *encoded = weft_tally_encode(tallies[1]);
    CHECK(weft_tally_merge(tallies[0], span_of(encoded)));

    struct weft_result result = {0};
    weft_tally_report(tallies[0], &result);
    const uint64_t *measures = result.items.items[0].measures;
    CHECK_EQUAL(measures[WEFT_MEASURE_LATENCY_MIN], 1000);
    CHECK_NEAR(measures[WEFT_MEASURE_LATENCY_P50], 5000000, 25000);
    CHECK_NEAR(measures[WEFT_MEASURE_LATENCY_P90], 9000000, 45000);
    CHECK_NEAR(measures[WEFT_MEASURE_LATENCY_P99], 9900000, 49500);
    CHECK_EQUAL(measures[WEFT_MEASURE_LATENCY_MAX], 10000000);
    CHECK_EQUAL(measures[WEFT_MEASURE_DURATION], 1000000);
    CHECK_EQUAL(measures[WEFT_MEASURE_THROUGHPUT], 8000000000);
    CHECK_EQUAL(weft_result_counter(&result, counter->name), 1000000);

    static const char *const malformed[] = {"", "[{}, []]", "[{\"x\": 1}, [0]]", "[{}, [0]]",
                                            "[{}, [[0, 0, 0, 0, 0, 0, [1]]]]"};
    for (size_t i = 0; i < WEFT_COUNT_OF(malformed); i++) {
        CHECK(!weft_tally_merge(tallies[0], span_of(malformed[i])));
    }
    weft_result_release(&result);
    free(encoded);
    weft_tally_destroy(tallies[0]);
    weft_tally_destroy(tallies[1]);
    weft_scenario_destroy(scenario);
}
