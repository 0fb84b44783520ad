/* One real process of a run: the launcher, a proxy, or a rank of scenario traffic. */
#ifndef WEFT_VERBS_STATION_H
#define WEFT_VERBS_STATION_H

#include "scenarios/faults/portable/local.h"
#include "scenarios/runner/verbs/brief.h"
#include "scenarios/traffic/tally.h"
#include "transports/host/endpoint.h"

struct weft_station {
    struct weft_endpoint endpoint;
    const struct weft_scenario *scenario;
    struct weft_name name;
    struct weft_result *result; /* This process's part of it. */
    struct weft_tally *tally;
    struct weft_local_faults *faults;
    struct weft_system_ops plain;                     /* Before anything was replaced. */
    void (*last_words)(struct weft_station *station); /* Optional: before a `crash` fault acts. */
};

struct weft_station *weft_station_of(struct weft_system *system);

/*
 * Opens the transport. If it cannot, returns false with the reason in `result`. Warnings become
 * notes there. The caller sets the system's `fail`.
 */
WEFT_MUST_CHECK bool weft_station_open(struct weft_station *station,
                                       const struct weft_scenario *scenario, struct weft_name name,
                                       struct weft_result *result);

/* Adds the count of this process's faults to its result. Once. */
void weft_station_count(struct weft_station *station);

void weft_station_close(struct weft_station *station);

/* A proxy or a rank: a station that starts from a brief and ends with an account. */
struct weft_outpost {
    struct weft_station station;
    struct weft_brief brief;
    struct weft_scenario *scenario;
    struct weft_result result;
    int account; /* Where that goes. */
};

/* If it cannot, the process exits, having said why. So it does when its system fails the run. */
void weft_outpost_open(struct weft_outpost *outpost, int brief, int account, const char *ticket);

/* Writes the account and releases everything. Returns the process's exit status. */
int weft_outpost_close(struct weft_outpost *outpost, enum weft_status status);

#endif
