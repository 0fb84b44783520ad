/* --pcap FILE */
#include <stdlib.h>

#include "scenarios/cli/command.h"
#include "scenarios/report/files.h"
#include "scenarios/runner/hook.h"
#include "scenarios/timeline/roce.h"
#include "sim/device/events.h"

enum { OPTION_PCAP = 0x730, OPTION_PAYLOADS };

/* Opened by the command. Each run, in its fork, appends to it. */
static struct weft_draft capture;
static const char *path;
static struct weft_roce_file file;

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    if (key == OPTION_PCAP) {
        path = argument;
    } else if (key == OPTION_PAYLOADS) {
        file.payloads = true;
    } else if (key == ARGP_KEY_END && file.payloads && !path) {
        argp_error(state, "--payloads needs --pcap FILE");
    } else {
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

static bool begin(void)
{
    if (!path) {
        return true;
    }
    if (!weft_draft_open(&capture, path)) {
        return false;
    }
    file.out = capture.stream;
    weft_roce_write_header(file.out);
    return true;
}

static bool finish(struct weft_report *report)
{
    return !capture.stream || weft_report_settle_draft(report, &capture);
}

static void abandon(void)
{
    if (capture.stream) {
        weft_draft_abandon(&capture);
    }
}

static const struct argp_option options[] = {
    {"pcap", OPTION_PCAP, "FILE", 0, "Write the packets' headers to FILE as RoCEv2, for Wireshark"},
    {"payloads", OPTION_PAYLOADS, NULL, 0, "With --pcap: keep the packets' payloads too"},
    {0},
};

static struct weft_option_group group = {(const char *const[]){"run", "replay", NULL},
                                         &(const struct argp){options, parse_option},
                                         .begin = begin, .finish = finish, .release = abandon};
WEFT_REGISTER(weft_option_groups, group);

static void *start(struct weft_run *run)
{
    if (!capture.stream) {
        return NULL;
    }
    weft_journal_listen(run->world.engine, &weft_event_send, weft_roce_capture, &file);
    return run;
}

static void report(void *, struct weft_result *)
{
    fflush(capture.stream);
}

static struct weft_run_hook hook = {"pcap", WEFT_STAGE_CHECKS, .start = start, .report = report};
WEFT_REGISTER(weft_run_hooks, hook);
