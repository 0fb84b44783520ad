/* Line and branch coverage of users' programs, through lcov. On failure each function says why. */
#ifndef WEFT_COVERAGE_LINES_H
#define WEFT_COVERAGE_LINES_H

#include <jansson.h>

/*
 * Reads the counts that programs wrote with GCOV_PREFIX set to `folder`. Returns an lcov tracefile
 * as a JSON string, which is empty if they wrote none; or NULL.
 */
json_t *weft_lines_capture(const char *folder);

/*
 * Adds up an array of such strings, using `folder` for scratch. Sources that are missing are looked
 * for below the current folder. NULL on failure.
 */
json_t *weft_lines_merge(json_t *tracefiles, const char *folder);

/* Writes FOLDER/lcov.info and FOLDER/html, and prints the totals to `out`. */
bool weft_lines_write(json_t *tracefile, const char *folder, FILE *out);

#endif
