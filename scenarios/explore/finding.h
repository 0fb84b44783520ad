/* Turns a failure into something to act on: repeated, shrunk, explained and kept in a file. */
#ifndef WEFT_FINDING_H
#define WEFT_FINDING_H

#include "scenarios/cli/command.h"
#include "scenarios/explore/trial.h"

/*
 * Runs a plan alone. If that fails with the cause of `result`, shrinks it, writes a replay file
 * into `folder`, and replaces `result` with the shrunk run's. Otherwise returns false.
 */
bool weft_finding_investigate(const struct weft_subject *subject, const struct weft_plan *plan,
                              const char *folder, struct weft_result *result);

/* Adds to a failure's message the story of the trial's choices. */
void weft_finding_tell(struct weft_trial *trial, const char *heading);

/* Sets `replay`, taking over `path` if it is not NULL, and the command that replays it. */
void weft_finding_set_replay(struct weft_result *result, char *path);

/* The simulator's side of `weft run`. A failure gets a replay file, unshrunk. */
void weft_run_recorded(struct weft_platform *platform, const struct weft_run_request *request,
                       struct weft_result *result);

#endif
