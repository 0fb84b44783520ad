/* One process's share of a scenario's traffic: its parts, and when each of them starts. */
#ifndef WEFT_TRAFFIC_H
#define WEFT_TRAFFIC_H

#include "core/job/launcher.h"
#include "scenarios/traffic/kind.h"
#include "scenarios/traffic/tally.h"

struct weft_traffic;

/* The job that carries a scenario's traffic. The caller sets its `key`. */
struct weft_job_description weft_traffic_job(const struct weft_scenario *scenario);

/*
 * The launcher's share: create it straight after the launcher, and open it when the start-up gate
 * opens. It takes WEFT_CONTROL_USER. WEFT_ERR_MEMORY leaves nothing behind.
 */
WEFT_MUST_CHECK enum weft_status weft_traffic_create(const struct weft_scenario *scenario,
                                                     struct weft_tally *tally,
                                                     struct weft_member *launcher,
                                                     struct weft_traffic **traffic);
void weft_traffic_open(struct weft_traffic *traffic);

/* Whether this process has heard that another was killed. */
bool weft_traffic_bereaved(const struct weft_traffic *traffic);

/* Once the launcher has finished a job that did not fail: fails the run if a part is not done. */
void weft_traffic_require_done(struct weft_traffic *traffic);

/* Set `finished`. It is called once, from the loop: destroy the traffic then, and exit. */
struct weft_traffic_rank_user {
    void (*finished)(struct weft_traffic_rank_user *user, enum weft_status status);
};

/*
 * A rank's whole life: creates its runtime, joins, runs its parts and leaves.
 * Errors are those of weft_runtime_create, and leave nothing behind.
 */
WEFT_MUST_CHECK enum weft_status
weft_traffic_create_rank(const struct weft_scenario *scenario, struct weft_tally *tally,
                         const struct weft_member_options *options, const char *ticket,
                         struct weft_traffic_rank_user *user, struct weft_traffic **traffic);

/* A line for each thing that it waits on. */
void weft_traffic_describe(struct weft_traffic *traffic, struct weft_text *text);

/* Stops the parts, and destroys a rank's runtime. `traffic` may be NULL. */
void weft_traffic_destroy(struct weft_traffic *traffic);

#endif
