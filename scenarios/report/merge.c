#include "scenarios/report/merge.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/random.h"
#include "scenarios/report/cause.h"
#include "scenarios/report/json.h"
#include "scenarios/report/judge.h"

/* No real count comes near this, and sums of such counts cannot overflow. */
#define MOST_RUNS ((json_int_t)1 << 40)

struct weft_merge {
    WEFT_LIST_OF(struct weft_result) results;
    uint64_t unlisted[WEFT_OUTCOMES];
    json_t *contents; /* For the hash of each file, its path. */
    json_t *coverage; /* That member of each file that has one. */
    json_t *sweeps;   /* Joined so far, in order of appearance. */
    json_t *groups; /* For what identifies a sharded sweep: {sweep, paths by shard, first path}. */
};

struct weft_merge *weft_merge_create(void)
{
    struct weft_merge *merge = weft_need(calloc(1, sizeof *merge));
    merge->contents = json_object();
    merge->coverage = json_array();
    merge->sweeps = json_array();
    merge->groups = json_object();
    return merge;
}

void weft_merge_destroy(struct weft_merge *merge)
{
    for (size_t i = 0; i < merge->results.count; i++) {
        weft_result_release(&merge->results.items[i]);
    }
    free(merge->results.items);
    json_decref(merge->contents);
    json_decref(merge->coverage);
    json_decref(merge->sweeps);
    json_decref(merge->groups);
    free(merge);
}

static json_int_t number_at(json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

static char *damaged(const char *path, const char *part)
{
    return weft_string_format("%s: error: this result file's '%s' is damaged\n"
                              "help: run that test again, with --json\n",
                              path, part);
}

static char *add_runs(struct weft_merge *merge, const char *path, json_t *file)
{
    json_t *summary = json_object_get(file, "summary");
    json_int_t counts[WEFT_OUTCOMES] = {number_at(summary, "passed"), number_at(summary, "failed"),
                                        number_at(summary, "skipped"),
                                        number_at(summary, "errors")};
    for (size_t i = 0; i < WEFT_OUTCOMES; i++) {
        if (counts[i] < 0 || counts[i] > MOST_RUNS) {
            return damaged(path, "summary");
        }
    }
    if (counts[0] + counts[1] + counts[2] != number_at(summary, "runs")) {
        return damaged(path, "summary");
    }
    counts[WEFT_OUTCOME_SKIP] -= counts[WEFT_OUTCOME_ERROR];
    size_t index;
    json_t *run;
    json_array_foreach(json_object_get(file, "runs"), index, run) {
        struct weft_result *result = WEFT_APPEND(merge->results.items, merge->results.count);
        if (!weft_result_from_json(result, run)) {
            return damaged(path, "runs");
        }
        counts[result->outcome]--;
    }
    for (size_t i = 0; i < WEFT_OUTCOMES; i++) {
        if (counts[i] < 0) {
            return damaged(path, "summary");
        }
        merge->unlisted[i] += (uint64_t)counts[i];
    }
    return NULL;
}

/* Machines may hold the scenario in different folders. */
static char *describe(json_t *sweep, bool covered)
{
    return weft_string_format(
        "%s\n%s\n%s\n%s\n%s\n%lld\n%d", weft_json_text_at(sweep, "scenario"),
        basename(weft_json_text_at(sweep, "file")), weft_json_text_at(sweep, "fingerprint"),
        weft_json_text_at(sweep, "first_seed"), weft_json_text_at(sweep, "seeds"),
        (long long)number_at(sweep, "shards"), covered);
}

/* One command may sweep namesakes from several folders. `seen` counts those of its file so far. */
static char *identify(json_t *sweep, bool covered, json_t *seen)
{
    char *description = describe(sweep, covered);
    json_int_t earlier = number_at(seen, description);
    json_object_set_new(seen, description, json_integer(earlier + 1));
    char *identity = weft_string_format("%s\n%lld", description, (long long)earlier);
    free(description);
    return identity;
}

static void accumulate(json_t *whole, json_t *shard)
{
    static const char *const sums[] = {"runs", "failed", "skipped", "wall_time_ns"};
    for (size_t i = 0; i < WEFT_COUNT_OF(sums); i++) {
        uint64_t sum = (uint64_t)number_at(whole, sums[i]) + (uint64_t)number_at(shard, sums[i]);
        if (sum > 0) {
            json_object_set_new(whole, sums[i], json_integer((json_int_t)sum));
        }
    }
    if (json_is_true(json_object_get(shard, "known_failure_seen"))) {
        json_object_set_new(whole, "known_failure_seen", json_true());
    }
}

static char *add_shard(struct weft_merge *merge, const char *path, json_t *sweep,
                       const char *identity)
{
    json_t *group = json_object_get(merge->groups, identity);
    if (group) {
        accumulate(json_object_get(group, "sweep"), sweep);
    } else {
        group = json_pack("{so s{} so}", "sweep", json_deep_copy(sweep), "paths", "path",
                          weft_json_text(path));
        json_object_set_new(merge->groups, identity, group);
        json_array_append(merge->sweeps, json_object_get(group, "sweep"));
    }
    char shard[24];
    snprintf(shard, sizeof shard, "%lld", (long long)number_at(sweep, "shard"));
    json_t *paths = json_object_get(group, "paths");
    if (json_object_get(paths, shard)) {
        return weft_string_format("%s: error: shard %s/%lld of '%s' is repeated\n"
                                  "help: it is in %s too; remove one\n",
                                  path, shard, (long long)number_at(sweep, "shards"),
                                  weft_json_text_at(sweep, "scenario"),
                                  weft_json_text_at(paths, shard));
    }
    json_object_set_new(paths, shard, weft_json_text(path));
    return NULL;
}

static char *add_sweep(struct weft_merge *merge, const char *path, json_t *sweep,
                       const char *identity)
{
    if (number_at(sweep, "shard") < 1 || number_at(sweep, "shard") > number_at(sweep, "shards")) {
        return damaged(path, "sweeps");
    }
    if (json_is_true(json_object_get(sweep, "interrupted"))) {
        return weft_string_format("%s: error: its sweep of '%s' was interrupted\n"
                                  "help: run it again, to its end\n",
                                  path, weft_json_text_at(sweep, "scenario"));
    }
    if (number_at(sweep, "shards") > 1) {
        return add_shard(merge, path, sweep, identity);
    }
    json_array_append(merge->sweeps, sweep);
    return NULL;
}

/* Results hold wall times, so equal files are copies of one. */
static char *check_unseen(struct weft_merge *merge, const char *path, json_t *file)
{
    char *text = weft_need(json_dumps(file, JSON_COMPACT));
    char hash[24];
    snprintf(hash, sizeof hash, "%llx", (unsigned long long)weft_hash_bytes(text, strlen(text)));
    free(text);
    if (json_object_get(merge->contents, hash)) {
        return weft_string_format("%s: error: these results are repeated\n"
                                  "help: %s is the same; remove one\n",
                                  path, weft_json_text_at(merge->contents, hash));
    }
    json_object_set_new(merge->contents, hash, weft_json_text(path));
    return NULL;
}

char *weft_merge_add(struct weft_merge *merge, const char *path, json_t *file)
{
    if (!json_is_object(json_object_get(file, "summary")) ||
        !json_is_array(json_object_get(file, "runs"))) {
        return weft_string_format("%s: error: this is not a result file\n"
                                  "help: give files that --json wrote\n",
                                  path);
    }
    if (number_at(file, "version") != WEFT_RESULT_VERSION) {
        return weft_string_format("%s: error: this weft reads results of version %d, not %lld\n"
                                  "help: merge with the weft that wrote them\n",
                                  path, WEFT_RESULT_VERSION, (long long)number_at(file, "version"));
    }
    char *error = check_unseen(merge, path, file);
    json_t *coverage = json_object_get(file, "coverage");
    if (coverage) {
        json_array_append(merge->coverage, coverage);
    }
    json_t *sweeps = json_object_get(file, "sweeps");
    json_t *seen = json_object();
    for (size_t i = 0; !error && i < json_array_size(sweeps); i++) {
        char *identity = identify(json_array_get(sweeps, i), coverage != NULL, seen);
        error = add_sweep(merge, path, json_array_get(sweeps, i), identity);
        free(identity);
    }
    json_decref(seen);
    return error ? error : add_runs(merge, path, file);
}

static bool is_complete(json_t *group)
{
    return (json_int_t)json_object_size(json_object_get(group, "paths")) ==
           number_at(json_object_get(group, "sweep"), "shards");
}

static char *explain_gap(const struct weft_merge *merge, json_t *group)
{
    json_t *sweep = json_object_get(group, "sweep");
    const char *name = weft_json_text_at(sweep, "scenario"), *identity;
    json_t *other;
    json_object_foreach(merge->groups, identity, other) {
        if (other != group && !is_complete(other) &&
            strcmp(weft_json_text_at(json_object_get(other, "sweep"), "scenario"), name) == 0) {
            return weft_string_format(
                "%s: error: its shard of '%s' does not match the one in %s\n"
                "help: shards need the same weft, scenario, options, seeds and N\n",
                weft_json_text_at(other, "path"), name, weft_json_text_at(group, "path"));
        }
    }
    char shard[24];
    for (size_t number = 1;; number++) {
        snprintf(shard, sizeof shard, "%zu", number);
        if (!json_object_get(json_object_get(group, "paths"), shard)) {
            return weft_string_format("error: shard %s/%lld of '%s' is missing\n"
                                      "help: run it, and merge every shard's file\n",
                                      shard, (long long)number_at(sweep, "shards"), name);
        }
    }
}

/* Makes it the record of one whole sweep, and applies the rule that no single shard could. */
static void close_group(struct weft_merge *merge, json_t *sweep)
{
    json_object_set_new(sweep, "shard", json_integer(1));
    json_object_set_new(sweep, "shards", json_integer(1));
    if (json_is_false(json_object_get(sweep, "known_failure_seen")) &&
        number_at(sweep, "failed") == 0 && merge->unlisted[WEFT_OUTCOME_PASS] > 0) {
        struct weft_result *result = WEFT_APPEND(merge->results.items, merge->results.count);
        struct weft_scenario labels = {.file = weft_json_text_at(sweep, "file"),
                                       .name = weft_json_text_at(sweep, "scenario")};
        weft_result_init(result, &labels, "sim",
                         strtoull(weft_json_text_at(sweep, "first_seed"), NULL, 10));
        weft_result_fail(result, WEFT_FAILURE_EXPECTATION, WEFT_KNOWN_FAILURE_GONE);
        merge->unlisted[WEFT_OUTCOME_PASS]--;
        json_object_set_new(sweep, "failed", json_integer(1));
    }
}

static int by_scenario_and_seed(const void *left, const void *right)
{
    const struct weft_result *a = left, *b = right;
    int order = strcmp(a->scenario, b->scenario);
    order = order ? order : strcmp(a->file ? a->file : "", b->file ? b->file : "");
    return order ? order : WEFT_ORDER(a->seed, b->seed);
}

/* Whether no result in `shown`, which gains this one, has failed in the same way. */
static bool is_news(json_t *shown, const struct weft_result *result)
{
    char *cause = weft_cause_with_waits(result);
    char *key =
        weft_string_format("%s\n%s\n%s", result->file ? result->file : "", result->scenario, cause);
    bool news = !json_object_get(shown, key);
    json_object_set_new_nocheck(shown, key, json_null());
    free(key);
    free(cause);
    return news;
}

/* As explore does, it shows only the first seed of each failure, unless verbose. */
static void report_results(const struct weft_merge *merge, struct weft_report *report)
{
    json_t *shown = json_object();
    for (size_t i = 0; i < merge->results.count; i++) {
        const struct weft_result *result = &merge->results.items[i];
        weft_report_add(report, result);
        if (report->options->verbose ||
            (result->outcome == WEFT_OUTCOME_FAIL ? is_news(shown, result)
                                                  : result->outcome != WEFT_OUTCOME_PASS)) {
            weft_report_print(report, result, 1);
        }
    }
    json_decref(shown);
}

char *weft_merge_finish(struct weft_merge *merge, struct weft_report *report)
{
    const char *identity;
    json_t *group;
    json_object_foreach(merge->groups, identity, group) {
        if (!is_complete(group)) {
            return explain_gap(merge, group);
        }
    }
    json_object_foreach(merge->groups, identity, group) {
        close_group(merge, json_object_get(group, "sweep"));
    }
    if (merge->results.count) {
        qsort(merge->results.items, merge->results.count, sizeof *merge->results.items,
              by_scenario_and_seed);
    }
    report_results(merge, report);
    for (size_t i = 0; i < WEFT_OUTCOMES; i++) {
        report->outcomes[i] += merge->unlisted[i];
    }
    if (json_array_size(merge->sweeps)) {
        report->extra = json_pack("{sO}", "sweeps", merge->sweeps);
    }
    return NULL;
}

json_t *weft_merge_coverage(const struct weft_merge *merge)
{
    return merge->coverage;
}
