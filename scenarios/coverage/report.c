#include "scenarios/coverage/report.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "scenarios/coverage/lines.h"
#include "scenarios/coverage/protocol.h"
#include "scenarios/report/files.h"
#include "scenarios/report/scratch.h"

char *weft_coverage_scratch(void)
{
    char *error;
    char *scratch = weft_scratch_create("weft-", &error);
    if (!scratch) {
        fprintf(stderr, "error: %s\n", error);
        free(error);
    }
    return scratch;
}

/* Making the folder claims its name, so that commands running side by side never share one. */
static char *claim_folder(const char *out)
{
    for (unsigned number = 1;; number++) {
        char *folder = number == 1 ? weft_string_format("%s/coverage", out)
                                   : weft_string_format("%s/coverage-%u", out, number);
        if (weft_make_parent_folders(folder) && mkdir(folder, 0777) == 0) {
            return folder;
        }
        int error = errno;
        if (error != EEXIST) {
            fprintf(stderr, "error: cannot make %s: %s\n", folder, strerror(error));
        }
        free(folder);
        if (error != EEXIST) {
            return NULL;
        }
    }
}

bool weft_coverage_report(json_t *coverage, struct weft_report *report)
{
    report->extra = report->extra ? report->extra : json_object();
    json_object_set_new(report->extra, "coverage", coverage);
    FILE *out = report->options->passthrough ? stderr : stdout;
    char *folder = claim_folder(report->options->out);
    json_t *lines = json_object_get(coverage, "lcov");
    bool written = folder &&
                   weft_protocol_write(json_object_get(coverage, "protocol"), folder, out) &&
                   (!lines || weft_lines_write(lines, folder, out));
    free(folder);
    return written;
}

bool weft_coverage_report_sum(json_t *parts, struct weft_report *report)
{
    json_t *protocol = json_object();
    json_t *tracefiles = json_array();
    size_t i;
    json_t *part;
    json_array_foreach(parts, i, part) {
        weft_protocol_merge(protocol, json_object_get(part, "protocol"));
        json_array_append(tracefiles, json_object_get(part, "lcov"));
    }
    char *scratch = weft_coverage_scratch();
    json_t *lines = scratch ? weft_lines_merge(tracefiles, scratch) : NULL;
    if (scratch) {
        weft_scratch_destroy(scratch);
    }
    json_decref(tracefiles);
    return weft_coverage_report(json_pack("{s:o, s:o*}", "protocol", protocol, "lcov", lines),
                                report) &&
           lines;
}
