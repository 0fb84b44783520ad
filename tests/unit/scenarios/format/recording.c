#include "tests/unit/scenarios/format/load.h"

#include "scenarios/traffic/fragment_keys.h"

/* `csv` is written as inside YAML's double quotes. */
static char *scenario_around(const char *csv)
{
    return weft_string_format("nodes: 3\ntraffic: [{fragment: {csv: {content: \"%s\"}}}]", csv);
}

WEFT_TEST(recording, reads_what_spreadsheets_save)
{
    static const char *const forms[] = {
        "time,from,to,size,tag\\n0,0,1,8,0\\n1.5ms,2,0,1024,7\\n",
        "\\uFEFFTime (us),From,To,Size [B],Tag\\r\\n0,0,1,8,\\r\\n1500,2,0,1024,7",
        "time_ms;from;to;size;tag\\r0;0;1;8;0\\r1,5;2;0;1.024;7\\r",
        "time_us;from;to;size;tag\\n0;0;1;8;0\\n1.500,0;2;0;1024,00;7\\n",
        "time_ms;from;to;size;tag\\n0;0;1;8;0\\n1,500;2;0;1KiB;7\\n",
        "time_ms\\tfrom\\tto\\tsize\\ttag\\n0.0\\t0\\t1\\t8\\t\\n1.500\\t2\\t0\\t1,024\\t7\\n",
        "time_us,from,to,size,tag\\n0,0,1,8,0\\n\\\"1,500\\\",2,0,\\\"1,024\\\",7.0\\n",
        "time_us;from;to;size;tag\\n1.500;2;0;1\\u00a0024;7\\n0,0;0;1;8;0\\n",
        "time_ms,from,to,size,tag\\n\\\"1,500\\\",2,0,1 024,7\\n\\\"0,000\\\",0,1,8,0\\n",
        "sep=,\\nTrace,,\\n\\n time , src , dst , bytes ,tag,,\\n0,0,1,8\\n1.5ms,2,0,1024,7",
        "time,from,to,size,tag\\n\\n# a comment\\n0,0,1,8,0,,\\n,,,,\\n1.5e-3 s,2,0,1 KiB,7\\n\\n",
        "note,tag,size,to_rank,from_rank,time\\n\\\"a,\\nb\\\",7,1024,0,2,1.5ms\\n,0,8,1,0,0\\n",
        "timestamp_s,from,to,size,tag\\n1700000000.0015,2,0,1024,7\\n1700000000,0,1,8,0\\n",
    };
    for (size_t i = 0; i < WEFT_COUNT_OF(forms); i++) {
        char *text = scenario_around(forms[i]);
        struct weft_scenario *scenario = load(text);
        const struct weft_recording *recording =
            &((const struct weft_fragment_traffic *)scenario->traffic.items[0].value)
                 ->plan.recording;
        CHECK_EQUAL(recording->count, 2);
        const struct weft_recorded *a = &recording->messages[0], *b = &recording->messages[1];
        weft_test_check(a->time_ns == 0 && a->from == 0 && a->to == 1 && a->bytes == 8 &&
                            a->tag == 0 && b->time_ns == 1500000 && b->from == 2 && b->to == 0 &&
                            b->bytes == 1024 && b->tag == 7,
                        __FILE__, __LINE__, "%s", forms[i]);
        CHECK(weft_members_has(&recording->senders, 2) &&
              !weft_members_has(&recording->senders, 1));
        weft_scenario_destroy(scenario);
        free(text);
    }
}

#define HEADER "time,from,to,size,tag\\n"

WEFT_TEST(recording, refuses_a_bad_cell_at_its_place)
{
    static const char *const cases[][2] = {
        {"0,0,1,8,0\\n", "no header names the columns"},
        {"Trace\\ntime;from;to;payload\\n0;0;1;8\\n",
         ":2:1: error: the header has no column 'size'"},
        {"time,from,to,Size (KB)\\n0,0,1,8\\n",
         ":1:14: error: size: this heading could mean powers"},
        {"time (ticks),from,to,size\\n0,0,1,8\\n", "time: this heading has an unknown unit"},
        {"time,source host,to,size\\n0,0,1,8\\n", "from: this heading has more than"},
        {HEADER "#REF!,0,1,8,0\\n", "'#REF!' is not a duration"},
        {"time_us;from;to;size\\n1.500;0;1;8\\n", "thousands or decimals"},
        {HEADER, "has no messages"},
        {"time,from,to,size,bytes\\n", ":1:19: error: an earlier column"},
        {HEADER "5,0,1,8,0\\n", "give the unit in the heading"},
        {HEADER "-5us,0,1,8,0\\n", "is negative"},
        {HEADER "0,0,1,8,0\\r\\n\\r\\n0,0,3,8,0\\n", ":4:5: error: to: '3' does not exist"},
        {HEADER "0,0,1\\n", "size: '' is empty"},
        {HEADER "0,0,1,1,024,0\\n", "more cells than the header"},
        {HEADER "0,0,1,1.024,0\\n", "thousands or decimals"},
        {HEADER "0,0,1,5GiB,0\\n", "above the limit"},
        {HEADER "0,0,1,8,-1\\n", "is negative"},
        {HEADER "0,0,1,8,\\\"0\\n0,0,1,8,0\\n", ":2:1: error: a quote in this row is never closed"},
    };
    for (size_t i = 0; i < WEFT_COUNT_OF(cases); i++) {
        char *text = scenario_around(cases[i][0]);
        check_refused(text, cases[i][1]);
        free(text);
    }
}
