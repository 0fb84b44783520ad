/* The results of one command: verdicts for the terminal, result files and the exit status. */
#ifndef WEFT_REPORT_H
#define WEFT_REPORT_H

#include <stdio.h>

#include "scenarios/report/files.h"
#include "scenarios/report/result.h"

enum weft_exit_status {
    WEFT_EXIT_PASSED,
    WEFT_EXIT_FAILED,
    WEFT_EXIT_USAGE,
    WEFT_EXIT_UNABLE,
};

enum { WEFT_RESULT_VERSION = 1 };

struct weft_report_options {
    const char *json;  /* Or NULL. */
    const char *junit; /* Or NULL. */
    const char *out;
    bool verbose;
    bool counters;
    /* Programs write straight to weft's own streams, so verdicts go to standard error. */
    bool passthrough;
};

/* Set `options` and leave the rest at zero. */
struct weft_report {
    const struct weft_report_options *options;
    uint64_t outcomes[WEFT_OUTCOMES]; /* Add here the runs that are counted but not listed. */
    json_t *runs;
    json_t *extra; /* An object of further top-level members for --json, or NULL. Owned. */
    /* It leaves out a scenario. It must not pass for complete, so no file is written. */
    bool incomplete;
    bool cut_short; /* A simulation ended without finishing what it was writing. */
};

/* Before any work: false, having said why, if a result file could not be written. */
WEFT_MUST_CHECK bool weft_report_check_files(const struct weft_report_options *options);

/* Counts a run and lists it in the result files. */
void weft_report_add(struct weft_report *report, const struct weft_result *result);

/* Prints the verdict of `runs` runs of one scenario, for which `result` stands. */
void weft_report_print(const struct weft_report *report, const struct weft_result *result,
                       uint64_t runs);

/* Prints "3 passed, 1 failed". */
void weft_report_print_summary(const struct weft_report *report);

/* Ends a draft that the runs wrote to, keeping it only if it is whole. False if writing failed. */
WEFT_MUST_CHECK bool weft_report_settle_draft(const struct weft_report *report,
                                              struct weft_draft *draft);

/* Writes the result files and releases the report. */
enum weft_exit_status weft_report_finish(struct weft_report *report);

#endif
