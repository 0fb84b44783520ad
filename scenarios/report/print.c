/* Verdicts, as the terminal shows them. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "scenarios/format/quantity.h"
#include "scenarios/report/report.h"

/* How much a failure shows of a long list of waits, or of the output, without --verbose. */
enum { MESSAGE_LINES = 60, OUTPUT_LINES = 200 };

static FILE *verdicts(const struct weft_report *report)
{
    const struct weft_report_options *options = report->options;
    bool taken = options->passthrough || (options->json && strcmp(options->json, "-") == 0) ||
                 (options->junit && strcmp(options->junit, "-") == 0);
    return taken ? stderr : stdout;
}

static size_t count_lines(const char *text)
{
    size_t count = 0;
    for (; *text; text++) {
        count += *text == '\n' || text[1] == '\0';
    }
    return count;
}

/* Prints `count` lines from line `first` on, with `rest` before all but the first of them. */
static void print_lines(FILE *out, const char *text, size_t first, size_t count, const char *lead,
                        const char *rest)
{
    for (size_t line = 0; *text && line < first + count; line++) {
        size_t length = strcspn(text, "\n");
        if (line >= first) {
            fprintf(out, "%s%.*s\n", line == first ? lead : rest, (int)length, text);
        }
        text += length + (text[length] == '\n');
    }
}

static void print_list(FILE *out, const char *lead, const struct weft_result_lines *lines)
{
    for (size_t i = 0; i < lines->count; i++) {
        print_lines(out, lines->items[i], 0, MESSAGE_LINES, lead, "  ");
    }
}

static void print_output(FILE *out, const struct weft_result *result, bool whole)
{
    char *text = weft_utf8_repair(result->output, result->output_length);
    size_t lines = count_lines(text);
    size_t skipped = whole || lines <= OUTPUT_LINES ? 0 : lines - OUTPUT_LINES;
    if (skipped) {
        fprintf(out, "  | (%zu earlier lines; --verbose shows them)\n", skipped);
    }
    print_lines(out, text, skipped, lines, "  | ", "  | ");
    free(text);
}

static void print_message(FILE *out, const struct weft_result *result, bool whole)
{
    size_t lines = count_lines(result->message);
    size_t shown = whole ? lines : WEFT_MIN(lines, MESSAGE_LINES);
    bool bad = result->outcome == WEFT_OUTCOME_FAIL || result->outcome == WEFT_OUTCOME_ERROR;
    print_lines(out, result->message, 0, shown, bad ? "error: " : "  ", "  ");
    if (shown < lines) {
        fprintf(out, "  (%zu more lines; --verbose shows them)\n", lines - shown);
    }
}

static void print_item(FILE *out, const struct weft_result_item *item)
{
    const uint64_t *measures = item->measures;
    fprintf(out, "  %s (%s): %s in %s, %s", item->name, item->kind,
            weft_quantity_show(WEFT_DIMENSION_SIZE, item->bytes).text,
            weft_quantity_show(WEFT_DIMENSION_DURATION, measures[WEFT_MEASURE_DURATION]).text,
            weft_quantity_show(WEFT_DIMENSION_BANDWIDTH, measures[WEFT_MEASURE_THROUGHPUT]).text);
    if (item->samples) {
        fprintf(
            out, "; latency p50 %s, p99 %s",
            weft_quantity_show(WEFT_DIMENSION_DURATION, measures[WEFT_MEASURE_LATENCY_P50]).text,
            weft_quantity_show(WEFT_DIMENSION_DURATION, measures[WEFT_MEASURE_LATENCY_P99]).text);
    }
    fputc('\n', out);
}

static void print_counters(FILE *out, const struct weft_result *result)
{
    for (size_t i = 0; i < result->items.count; i++) {
        print_item(out, &result->items.items[i]);
    }
    for (size_t i = 0; i < result->counters.count; i++) {
        fprintf(out, "  %-34s %12" PRIu64 "\n", result->counters.items[i].name,
                result->counters.items[i].value);
    }
}

static void print_headline(FILE *out, const struct weft_result *result, uint64_t runs)
{
    static const char *const words[WEFT_OUTCOMES] = {"PASS", "FAIL", "SKIP", "ERROR"};
    fprintf(out, "%s %.*s", words[result->outcome], (int)strcspn(result->scenario, "\n"),
            result->scenario);
    if (result->outcome == WEFT_OUTCOME_FAIL) {
        fprintf(out, ": %s", weft_failure_names[result->kind]);
    }
    if (runs > 1 && result->outcome == WEFT_OUTCOME_PASS) {
        fprintf(out, " (%" PRIu64 " seeds)\n", runs);
    } else if (result->simulated) {
        fprintf(out, " (seed %" PRIu64 ", %s simulated, digest %016" PRIx64 ")\n", result->seed,
                weft_quantity_show(WEFT_DIMENSION_DURATION, result->virtual_time_ns).text,
                result->digest);
    } else {
        fprintf(out, " (seed %" PRIu64 ", %s back end)\n", result->seed, result->backend);
    }
}

void weft_report_print(const struct weft_report *report, const struct weft_result *result,
                       uint64_t runs)
{
    const struct weft_report_options *options = report->options;
    FILE *out = verdicts(report);
    bool bad = result->outcome == WEFT_OUTCOME_FAIL || result->outcome == WEFT_OUTCOME_ERROR;
    print_headline(out, result, runs);
    if (!options->passthrough && (bad || options->verbose)) {
        print_output(out, result, options->verbose);
    }
    if (options->counters) {
        print_counters(out, result);
    }
    if (bad || options->verbose || options->passthrough) {
        print_list(out, "note: ", &result->notes);
    }
    print_list(out, "warning: ", &result->warnings);
    print_list(out, "  left out: expect.", &result->left_out);
    if (result->inexact) {
        fprintf(out, "warning: this run may not repeat: %s\n", result->inexact);
    }
    if (result->message && (result->outcome != WEFT_OUTCOME_PASS || options->verbose)) {
        /* That weft could not do its job is no verdict, and belongs with the other errors. */
        fflush(out);
        print_message(result->outcome == WEFT_OUTCOME_ERROR ? stderr : out, result,
                      options->verbose);
    }
    if (result->replay) {
        fprintf(out, "recorded: %s\n", result->replay);
    }
    if (result->command && (result->outcome == WEFT_OUTCOME_FAIL || options->counters)) {
        fprintf(out, "%s: %s\n", bad ? "replay" : "repeat", result->command);
    }
    fflush(out);
}

void weft_report_print_summary(const struct weft_report *report)
{
    FILE *out = verdicts(report);
    const uint64_t *counts = report->outcomes;
    fprintf(out, "%" PRIu64 " passed, %" PRIu64 " failed", counts[WEFT_OUTCOME_PASS],
            counts[WEFT_OUTCOME_FAIL]);
    if (counts[WEFT_OUTCOME_SKIP]) {
        fprintf(out, ", %" PRIu64 " skipped", counts[WEFT_OUTCOME_SKIP]);
    }
    if (counts[WEFT_OUTCOME_ERROR]) {
        fprintf(out, ", %" PRIu64 " could not be run", counts[WEFT_OUTCOME_ERROR]);
    }
    fputc('\n', out);
}
