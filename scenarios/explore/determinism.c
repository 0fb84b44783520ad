#include "scenarios/explore/determinism.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "scenarios/cli/command.h"

enum { OPTION_VERIFY = 0x700 };

static bool wanted;

static error_t parse_option(int key, char *, struct argp_state *)
{
    wanted |= key == OPTION_VERIFY;
    return key == OPTION_VERIFY ? 0 : ARGP_ERR_UNKNOWN;
}

static const struct argp_option options[] = {
    {"verify-determinism", OPTION_VERIFY, NULL, 0,
     "Do each run twice, and fail at the first event that differs"},
    {0},
};

static struct weft_option_group group = {(const char *const[]){"run", "explore", NULL},
                                         &(const struct argp){options, parse_option}};
WEFT_REGISTER(weft_option_groups, group);

bool weft_determinism_verified(void)
{
    return wanted;
}

static FILE *open_scratch(void)
{
    return weft_need(fdopen(memfd_create("weft-trace", MFD_CLOEXEC), "w+"));
}

/* NULL if they are equal. Otherwise says how they differ, for the caller to free. */
static char *compare_traces(FILE *traces[2], FILE *copy)
{
    char *lines[2] = {NULL, NULL};
    size_t capacities[2] = {0, 0};
    char *difference = NULL;
    rewind(traces[0]);
    rewind(traces[1]);
    for (uint64_t event = 1;; event++) {
        const char *texts[2];
        bool any = false;
        for (int i = 0; i < 2; i++) {
            bool more = getline(&lines[i], &capacities[i], traces[i]) > 0;
            texts[i] = more ? lines[i] + strspn(lines[i], " ") : "(it had ended)\n";
            any |= more;
            if (more && i == 1 && copy) {
                fputs(lines[i], copy);
            }
        }
        if (!any) {
            break;
        }
        if (!difference && strcmp(texts[0], texts[1]) != 0) {
            difference = weft_string_format("two runs of one seed differ\nThe first event that "
                                            "differs is number %" PRIu64 ":\n  %s  %.*s",
                                            event, texts[0], (int)strlen(texts[1]) - 1, texts[1]);
        }
    }
    free(lines[0]);
    free(lines[1]);
    return difference;
}

void weft_trial_run_verified(const struct weft_subject *subject, const struct weft_plan *plan,
                             struct weft_trial *trial)
{
    if (!wanted) {
        weft_trial_run(subject, plan, trial);
        return;
    }
    FILE *traces[2] = {open_scratch(), open_scratch()};
    struct weft_plan traced = *plan;
    traced.trace = (struct weft_trace_file){traces[0]};
    traced.passthrough = false;
    weft_trial_isolate(subject, &traced, trial);
    enum weft_outcome first_outcome = trial->result.outcome;
    weft_trial_release(trial);

    traced.trace.stream = traces[1];
    traced.passthrough = plan->passthrough;
    weft_trial_run(subject, &traced, trial);
    char *difference = compare_traces(traces, plan->trace.stream);
    if (difference || first_outcome != trial->result.outcome) {
        weft_result_fail(&trial->result, WEFT_FAILURE_INVARIANT, "%s",
                         difference ? difference
                                    : "two runs of one seed have equal events but not one verdict");
    }
    free(difference);
    fclose(traces[0]);
    fclose(traces[1]);
}
