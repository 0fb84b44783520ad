#include "scenarios/report/judge.h"

#include <inttypes.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>

#include "scenarios/format/counter.h"
#include "scenarios/format/quantity.h"

/* Every expectation that is not met joins one message. */
struct trial {
    const struct weft_expect *expect;
    struct weft_result *result;
    char *complaints;
};

WEFT_PRINTF(2, 3) static void complain(struct trial *trial, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *line = weft_string_vformat(format, arguments);
    va_end(arguments);
    if (trial->complaints) {
        char *all = weft_string_format("%s\n%s", trial->complaints, line);
        free(trial->complaints);
        free(line);
        line = all;
    }
    trial->complaints = line;
}

static void leave_out(struct trial *trial, const char *key, const char *name)
{
    struct weft_result_lines *lines = &trial->result->left_out;
    *WEFT_APPEND(lines->items, lines->count) =
        weft_string_format("%s%s%s", key, name ? "." : "", name ? name : "");
}

static void check_bounds(struct trial *trial, const char *subject, const char *name,
                         enum weft_dimension dimension, uint64_t value, struct weft_bounds bounds)
{
    if (value >= bounds.min && value <= bounds.max) {
        return;
    }
    bool low = value < bounds.min;
    const char *relation = bounds.min == bounds.max ? "" : low ? "at least " : "at most ";
    complain(trial, "%s %s is %s, but should be %s%s", subject, name,
             weft_quantity_show(dimension, value).text, relation,
             weft_quantity_show(dimension, low ? bounds.min : bounds.max).text);
}

static void check_counts(struct trial *trial)
{
    const struct weft_result *result = trial->result;
    for (size_t i = 0; i < trial->expect->counters.count; i++) {
        const struct weft_named_bounds *entry = &trial->expect->counters.items[i];
        if (!result->simulated && weft_counter_type_find(entry->name)->simulated) {
            leave_out(trial, "counters", entry->name);
        } else {
            check_bounds(trial, "counter", entry->name, WEFT_DIMENSION_COUNT,
                         weft_result_counter(result, entry->name), entry->bounds);
        }
    }
    for (size_t i = 0; i < trial->expect->probes.count; i++) {
        const struct weft_named_bounds *entry = &trial->expect->probes.items[i];
        if (!result->simulated) {
            leave_out(trial, "probes", entry->name);
        } else {
            check_bounds(trial, "the count of probe", entry->name, WEFT_DIMENSION_COUNT,
                         weft_result_probe(result, entry->name), entry->bounds);
        }
    }
}

static void check_item(struct trial *trial, const struct weft_item_bounds *bounds)
{
    const struct weft_result_item *item = &trial->result->items.items[bounds->item];
    for (enum weft_measure measure = 0; measure < WEFT_MEASURES; measure++) {
        if (!bounds->measures[measure].given) {
            continue;
        }
        if (measure < WEFT_MEASURE_DURATION ? item->samples == 0 : item->messages == 0) {
            complain(trial, "%s measured no %s", item->name, weft_measure_name(measure));
            continue;
        }
        check_bounds(trial, item->name, weft_measure_name(measure),
                     measure == WEFT_MEASURE_THROUGHPUT ? WEFT_DIMENSION_BANDWIDTH
                                                        : WEFT_DIMENSION_DURATION,
                     item->measures[measure], bounds->measures[measure]);
    }
}

static void check_calm_schedule(struct trial *trial)
{
    for (size_t i = 0; i < trial->expect->traffic.count; i++) {
        check_item(trial, &trial->expect->traffic.items[i]);
    }
    const char *digest = trial->expect->digest;
    if (digest && strtoull(digest, NULL, 16) != trial->result->digest) {
        complain(trial, "the digest is %016" PRIx64 ", but should be %s", trial->result->digest,
                 digest);
    }
}

static bool matches(const char *pattern, const char *text)
{
    regex_t compiled;
    weft_need(regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB | REG_NEWLINE) == 0 ? &compiled
                                                                                       : NULL);
    bool found = regexec(&compiled, text, 0, NULL, 0) == 0;
    regfree(&compiled);
    return found;
}

static void check_output(struct trial *trial)
{
    const struct weft_output_expect *expect = &trial->expect->output;
    if (expect->contains.count + expect->matches.count == 0) {
        return;
    }
    char *output = weft_utf8_repair(trial->result->output, trial->result->output_length);
    for (size_t i = 0; i < expect->contains.count; i++) {
        if (!strstr(output, expect->contains.items[i])) {
            complain(trial, "the output does not contain '%s'", expect->contains.items[i]);
        }
    }
    for (size_t i = 0; i < expect->matches.count; i++) {
        if (!matches(expect->matches.items[i], output)) {
            complain(trial, "the output does not match '%s'", expect->matches.items[i]);
        }
    }
    free(output);
}

static bool shows(const struct weft_result *result, const struct weft_foreseen *failure)
{
    return failure->given && result->outcome == WEFT_OUTCOME_FAIL &&
           result->kind == failure->kind &&
           (!failure->matches || matches(failure->matches, result->message));
}

static void check_failure(struct trial *trial, const char *objection)
{
    const struct weft_foreseen *failure = &trial->expect->failure;
    struct weft_result *result = trial->result;
    const char *kind = weft_failure_names[failure->kind];
    if (shows(result, failure)) {
        weft_result_conclude(result, WEFT_OUTCOME_PASS, "expected failure (%s): %s", kind,
                             result->message);
        if (objection) {
            weft_result_note(result, "%s", result->message);
            complain(trial, "%s", objection);
        }
    } else if (failure->given && result->outcome == WEFT_OUTCOME_FAIL) {
        weft_result_note(result, "the scenario expects a failure of kind '%s'%s%s", kind,
                         failure->matches ? " that matches " : "",
                         failure->matches ? failure->matches : "");
    } else if (failure->given && result->outcome == WEFT_OUTCOME_PASS) {
        complain(trial, "the run should have failed with '%s', but did not", kind);
    }
}

static void list_simulated_only(struct trial *trial, const struct weft_scenario *scenario)
{
    static const char *const keys[] = {"finish_within", "traffic", "digest"};
    for (size_t i = 0; i < WEFT_COUNT_OF(keys); i++) {
        if (weft_node_get(weft_node_get(scenario->root, "expect"), keys[i])) {
            leave_out(trial, keys[i], NULL);
        }
    }
}

void weft_judge_strictly(struct weft_result *result)
{
    const char *reason = result->warnings.count ? result->warnings.items[0] : result->inexact;
    if (result->outcome == WEFT_OUTCOME_SKIP) {
        weft_result_fail(result, WEFT_FAILURE_EXPECTATION, "--strict allows no skip: %s",
                         result->message);
    } else if (result->outcome == WEFT_OUTCOME_PASS && reason) {
        weft_result_fail(result, WEFT_FAILURE_EXPECTATION, "--strict: %s", reason);
    }
}

void weft_judge(const struct weft_scenario *scenario, struct weft_judging judging,
                struct weft_result *result)
{
    struct trial trial = {&scenario->expect, result};
    check_failure(&trial, judging.objection);
    if (result->outcome == WEFT_OUTCOME_PASS) {
        check_counts(&trial);
        check_output(&trial);
        if (!result->simulated) {
            list_simulated_only(&trial, scenario);
        } else if (judging.calm) {
            check_calm_schedule(&trial);
        }
    }
    if (trial.complaints) {
        weft_result_fail(result, WEFT_FAILURE_EXPECTATION, "%s", trial.complaints);
        free(trial.complaints);
    }
    if (shows(result, &scenario->known_failure)) {
        result->known_failure = true;
        weft_result_conclude(result, WEFT_OUTCOME_SKIP, "known failure (%s): %s",
                             weft_failure_names[result->kind], result->message);
    }
    if (judging.strict) {
        weft_judge_strictly(result);
    }
}
