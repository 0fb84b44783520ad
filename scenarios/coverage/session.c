#include "scenarios/coverage/session.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "scenarios/cli/command.h"
#include "scenarios/coverage/features.h"
#include "scenarios/coverage/lines.h"
#include "scenarios/coverage/protocol.h"
#include "scenarios/coverage/report.h"
#include "scenarios/report/json.h"
#include "scenarios/report/scratch.h"

enum { OPTION_COVERAGE = 0x750 };

static bool wanted;
static bool active;
static char *scratch;
static int log_descriptor; /* Forks append a line of JSON for each thing that is new to them. */
static json_t *logged;

static error_t parse_option(int key, char *, struct argp_state *)
{
    wanted |= key == OPTION_COVERAGE;
    return key == OPTION_COVERAGE ? 0 : ARGP_ERR_UNKNOWN;
}

/* Counts go to a folder of this command's own, so that they never mix with older ones. */
static void send_counts_to(const char *name)
{
    char *folder = weft_string_format("%s/%s", scratch, name);
    setenv("GCOV_PREFIX", folder, true);
    unsetenv("GCOV_PREFIX_STRIP");
    free(folder);
}

static bool begin(void)
{
    if (!wanted) {
        return true;
    }
    scratch = weft_coverage_scratch();
    if (!scratch) {
        return false;
    }
    send_counts_to("counts");
    log_descriptor = memfd_create("weft-coverage", MFD_CLOEXEC);
    fcntl(log_descriptor, F_SETFL, O_APPEND);
    logged = json_object();
    active = true;
    return true;
}

bool weft_coverage_active(void)
{
    return active;
}

void weft_coverage_suspend(void)
{
    if (active) {
        send_counts_to("ignored");
        active = false;
    }
}

void weft_coverage_reach(const char *group, const char *name, const char *scenario, uint64_t seed)
{
    if (json_object_get(json_object_get(logged, group), name)) {
        return;
    }
    weft_protocol_note(logged, group, name, json_null());
    json_t *line = json_pack("{s:{s:{s:o, s:o}}}", group, name, "seed",
                             json_sprintf("%" PRIu64, seed), "scenario", weft_json_text(scenario));
    char *text = weft_need(json_dumps(line, JSON_COMPACT));
    dprintf(log_descriptor, "%s\n", text);
    free(text);
    json_decref(line);
}

static json_t *read_log(void)
{
    json_t *protocol = weft_features_list();
    FILE *log = weft_need(fdopen(log_descriptor, "r"));
    rewind(log);
    json_t *line;
    while ((line = json_loadf(log, JSON_DISABLE_EOF_CHECK, NULL))) {
        weft_protocol_merge(protocol, line);
        json_decref(line);
    }
    fclose(log);
    return protocol;
}

static bool finish(struct weft_report *report)
{
    if (!active) {
        return true;
    }
    char *counts = weft_string_format("%s/counts", scratch);
    unsetenv("GCOV_PREFIX");
    json_t *lines = weft_lines_capture(counts);
    free(counts);
    json_t *coverage = json_pack("{s:o, s:o*}", "protocol", read_log(), "lcov", lines);
    json_decref(logged);
    return weft_coverage_report(coverage, report) && lines;
}

static void remove_scratch(void)
{
    if (scratch) {
        weft_scratch_destroy(scratch);
    }
}

static const struct argp_option options[] = {
    {"coverage", OPTION_COVERAGE, NULL, 0,
     "Report the lines of programs built with --coverage, and the protocol, that runs reached"},
    {0},
};

static struct weft_option_group group = {
    (const char *const[]){"run", "explore", NULL}, &(const struct argp){options, parse_option},
    .begin = begin, .finish = finish, .release = remove_scratch};
WEFT_REGISTER(weft_option_groups, group);
