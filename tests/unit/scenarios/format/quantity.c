#include "scenarios/format/quantity.h"

#include "core/base/random.h"
#include "tests/unit/test.h"

#define COUNT WEFT_DIMENSION_COUNT
#define SIZE WEFT_DIMENSION_SIZE
#define TIME WEFT_DIMENSION_DURATION
#define RATE WEFT_DIMENSION_BANDWIDTH
#define SHARE WEFT_DIMENSION_FRACTION

WEFT_TEST(quantity, reads_what_people_write)
{
    static const struct {
        enum weft_dimension dimension;
        const char *text;
        uint64_t value;
    } cases[] = {
        {COUNT, "0", 0},
        {COUNT, "-0", 0},
        {COUNT, "+16", 16},
        {COUNT, " 16 ", 16},
        {COUNT, "1_000", 1000},
        {COUNT, "1e3", 1000},
        {COUNT, "1.5E+3", 1500},
        {COUNT, "16.0", 16},
        {COUNT, "1.000e3", 1000},
        {COUNT, "0x10", 16},
        {COUNT, "010", 10},
        {COUNT, "18446744073709551615", UINT64_MAX},
        {SIZE, "200", 200},
        {SIZE, "200B", 200},
        {SIZE, "200 bytes", 200},
        {SIZE, "12KiB", 12288},
        {SIZE, "12 kib", 12288},
        {SIZE, "1.5MiB", 1572864},
        {SIZE, "4Gi", UINT64_C(4) << 30},
        {SIZE, "2kB", 2000},
        {SIZE, "1 MB", 1000000},
        {SIZE, "1.500 KiB", 1536},
        {TIME, "0", 0},
        {TIME, "500ns", 500},
        {TIME, "10 us", 10000},
        {TIME, "10µs", 10000},
        {TIME, "10μs", 10000},
        {TIME, "10\u00a0us", 10000},
        {TIME, "10\u202fus", 10000},
        {TIME, "0.3ms", 300000},
        {TIME, ".5 MS", 500000},
        {TIME, "1e-6s", 1000},
        {TIME, "2 seconds", 2000000000},
        {TIME, "10min", 600000000000},
        {TIME, "1h", 3600000000000},
        {TIME, "1700000000.123456789s", 1700000000123456789},
        {RATE, "100Gbps", 100000000000},
        {RATE, "100 Gb/s", 100000000000},
        {RATE, "100gbps", 100000000000},
        {RATE, "100 Gbit/s", 100000000000},
        {RATE, "12.5GB/s", 100000000000},
        {RATE, "12.5GBps", 100000000000},
        {RATE, "1 GiB/s", UINT64_C(8) << 30},
        {RATE, "3 bytes/s", 24},
        {RATE, "1e9bps", 1000000000},
        {SHARE, "1", WEFT_FRACTION_ONE},
        {SHARE, "0.05", WEFT_FRACTION_ONE / 20},
        {SHARE, "5%", WEFT_FRACTION_ONE / 20},
        {SHARE, "5 %", WEFT_FRACTION_ONE / 20},
        {SHARE, "5e-2", WEFT_FRACTION_ONE / 20},
        {SHARE, "0.33333333333333333333333333333", WEFT_FRACTION_ONE / 3},
    };
    for (size_t i = 0; i < WEFT_COUNT_OF(cases); i++) {
        uint64_t value = 1;
        const char *problem = weft_quantity_parse_whole(cases[i].dimension, cases[i].text, &value);
        weft_test_check(!problem && value == cases[i].value, __FILE__, __LINE__, "%s",
                        cases[i].text);
    }
}

WEFT_TEST(quantity, refuses_what_is_wrong_or_ambiguous)
{
    static const struct {
        enum weft_dimension dimension;
        const char *text;
        const char *problem;
    } cases[] = {
        {COUNT, "", "not a number"},
        {COUNT, ".", "not a number"},
        {COUNT, "1k", "not a number"},
        {COUNT, "1 000", "not a number"},
        {COUNT, "1,000", "comma"},
        {COUNT, "1.000", "point"},
        {COUNT, "1.5", "whole"},
        {COUNT, "1e-999999", "whole"},
        {COUNT, "-1", "negative"},
        {COUNT, "18446744073709551616", "too large"},
        {COUNT, "1e99999999999999999999", "too large"},
        {COUNT, "0x10000000000000000", "too large"},
        {SIZE, "4K", "1024"},
        {SIZE, "4KB", "1024"},
        {SIZE, "4mb", "1024"},
        {SIZE, "4ms", "unknown unit"},
        {SIZE, "1.1KiB", "whole number of bytes"},
        {SIZE, "9999999999999999999999TiB", "too large"},
        {TIME, "10", "no unit"},
        {TIME, "0.5ns", "nanoseconds"},
        {TIME, "3 weeks", "unknown unit"},
        {TIME, "1m30s", "not a duration"},
        {RATE, "100", "no unit"},
        {RATE, "100G", "bits or bytes"},
        {RATE, "100GBPS", "bits or bytes"},
        {RATE, "100GB", "unknown unit"},
        {SHARE, "5%%", "not a fraction"},
    };
    for (size_t i = 0; i < WEFT_COUNT_OF(cases); i++) {
        uint64_t value;
        const char *problem = weft_quantity_parse_whole(cases[i].dimension, cases[i].text, &value);
        CHECK_CONTAINS(problem ? problem : cases[i].text, cases[i].problem);
    }
}

WEFT_TEST(quantity, spelling_reads_back)
{
    struct weft_random random = {1};
    for (unsigned i = 0; i < 4000; i++) {
        enum weft_dimension dimension = i % 4;
        uint64_t value = weft_random_below(&random, 4000) * (i % 3 ? 1000000 : 1024), read;
        CHECK(!weft_quantity_parse_whole(dimension, weft_quantity_spell(dimension, value).text,
                                         &read));
        CHECK_EQUAL(read, value);
    }
    CHECK_TEXT(weft_quantity_show(TIME, 1204000).text, "1.204 ms");
}
