/* Commands, which register themselves, and the back end that a worker gives them. */
#ifndef WEFT_COMMAND_H
#define WEFT_COMMAND_H

#include <argp.h>

#include "scenarios/report/report.h"

/* What `weft run` asks of a back end. */
struct weft_run_request {
    const struct weft_scenario *scenario;
    uint64_t seed;
    bool strict;
    bool passthrough;
    FILE *trace;            /* Or NULL. */
    const char *trace_path; /* Its name, which says in what format. */
    const char *out;
};

struct weft_backend {
    const char *name;
    /* Signals sent to weft go to the process in which `run` executes, and weft waits on. */
    bool forwards_signals;
    /*
     * Optional. Called once for each scenario, in a process of its own, by `check` too. For bad
     * input returns NULL, with a complete message in `*error` to free.
     */
    void *(*prepare)(const struct weft_scenario *scenario, char **error);
    /* Called in a fork of that process. Initialises `result` and judges it. */
    void (*run)(void *prepared, const struct weft_run_request *request, struct weft_result *result);
};

/* WEFT_REGISTER(weft_commands, variable). */
struct weft_command {
    const char *name;
    const char *summary; /* A phrase for `weft --help`; NULL hides the command. */
    /* argv[0] is "weft NAME". Returns the exit status. */
    int (*main)(int argc, char **argv, const struct weft_backend *backend);
};

/* Options that another folder adds to commands: WEFT_REGISTER(weft_option_groups, variable). */
struct weft_option_group {
    const char *const *commands; /* Ends with NULL. */
    const struct argp *argp;     /* Its parser gets no input. */
    /* Optional, in the command's own process once its options are parsed. False gives status 3. */
    bool (*begin)(void);
    /* Optional, in the command's own process once its runs are over. False gives status 3. */
    bool (*finish)(struct weft_report *report);
    /* Optional, likewise when the command returns, even if it never got to its runs. */
    void (*release)(void);
};

/* A worker's whole main function. */
int weft_cli_main(int argc, char **argv, const struct weft_backend *backend);

/* argp_parse, with the running command's option groups. Bad usage exits with status 2. */
void weft_cli_parse(const struct argp *argp, int argc, char **argv, void *input);

/* Finishes those option groups, and then the report. */
enum weft_exit_status weft_cli_finish(struct weft_report *report);

/* An option's value, spelt as in scenarios. A bad one exits with status 2. */
uint64_t weft_cli_count(struct argp_state *state, const char *option, const char *text);
uint64_t weft_cli_duration(struct argp_state *state, const char *option, const char *text);

/* An argp child for --json, --junit, --out, --verbose and --counters. Its input is a zeroed
 * struct weft_report_options. */
extern const struct argp weft_report_argp;

#endif
