/* Joins result files: the shards of sweeps, or the results of different tests. */
#ifndef WEFT_MERGE_H
#define WEFT_MERGE_H

#include "scenarios/report/report.h"

struct weft_merge;

struct weft_merge *weft_merge_create(void);
void weft_merge_destroy(struct weft_merge *merge);

/* Each returns NULL, or for bad input a complete message for the caller to free. */

/* Takes one parsed file, which `path` names in messages. */
WEFT_MUST_CHECK char *weft_merge_add(struct weft_merge *merge, const char *path, json_t *file);

/* If every sweep has each of its shards once, fills `report` and prints the verdicts. */
WEFT_MUST_CHECK char *weft_merge_finish(struct weft_merge *merge, struct weft_report *report);

/* An array of the files' `coverage` members, which `merge` owns. */
json_t *weft_merge_coverage(const struct weft_merge *merge);

#endif
