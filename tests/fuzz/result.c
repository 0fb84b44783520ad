/* Any bytes as result files, parted by zeros: they are refused, or merge into a sound one. */
#include <stdlib.h>
#include <string.h>

#include "core/base/assert.h"
#include "scenarios/coverage/protocol.h"
#include "scenarios/report/merge.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static char *add_files(struct weft_merge *merge, const char *text, size_t size)
{
    char *error = NULL;
    for (size_t at = 0, length; !error && at < size; at += length + 1) {
        length = strnlen(text + at, size - at);
        json_t *file = json_loadb(text + at, length, 0, NULL);
        error = weft_merge_add(merge, "fuzz.json", file);
        json_decref(file);
    }
    return error;
}

static void check_runs_read_back(json_t *runs)
{
    size_t index;
    json_t *run;
    json_array_foreach(runs, index, run) {
        struct weft_result result;
        WEFT_ASSERT(weft_result_from_json(&result, run));
        weft_result_release(&result);
    }
}

static void sum_protocol_coverage(json_t *parts)
{
    json_t *sum = json_object();
    size_t index;
    json_t *part;
    json_array_foreach(parts, index, part) {
        weft_protocol_merge(sum, json_object_get(part, "protocol"));
    }
    json_decref(sum);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct weft_report_options options = {
        .json = "/dev/null", .verbose = true, .counters = true};
    struct weft_report report = {&options};
    struct weft_merge *merge = weft_merge_create();
    char *error = add_files(merge, (const char *)data, size);
    error = error ? error : weft_merge_finish(merge, &report);
    if (!error) {
        check_runs_read_back(report.runs);
        sum_protocol_coverage(weft_merge_coverage(merge));
        weft_report_print_summary(&report);
        weft_report_finish(&report);
    }
    free(error);
    weft_merge_destroy(merge);
    return 0;
}
