/* `weft-verbs rank BRIEF ACCOUNT`: one rank of scenario traffic. The arguments are descriptors. */
#include <stdlib.h>

#include "scenarios/cli/command.h"
#include "scenarios/runner/verbs/station.h"
#include "scenarios/traffic/traffic.h"

struct rank {
    struct weft_outpost outpost;
    struct weft_traffic_rank_user user;
    bool finished;
    enum weft_status status;
};

static void finished(struct weft_traffic_rank_user *user, enum weft_status status)
{
    struct rank *rank = WEFT_CONTAINER_OF(user, struct rank, user);
    rank->finished = true;
    rank->status = status;
}

static int rank_main(int count, char **arguments, const struct weft_backend *)
{
    const char *ticket = getenv(WEFT_VARIABLE_TICKET);
    bool proper = count == 3 && ticket;
    struct rank rank = {.user.finished = finished};
    weft_outpost_open(&rank.outpost, proper ? (int)strtol(arguments[1], NULL, 10) : -1,
                      proper ? (int)strtol(arguments[2], NULL, 10) : -1, ticket);
    struct weft_station *station = &rank.outpost.station;

    struct weft_traffic *traffic = NULL;
    rank.status =
        weft_traffic_create_rank(station->scenario, station->tally, &station->endpoint.options,
                                 ticket, &rank.user, &traffic);
    while (rank.status == WEFT_OK && !rank.finished) {
        weft_loop_turn(&station->endpoint.loop);
    }
    weft_traffic_destroy(traffic);
    if (rank.status != WEFT_OK) {
        weft_result_fail(station->result, WEFT_FAILURE_EXIT, "%s cannot go on: %s",
                         weft_name_format(station->name).text, weft_status_text(rank.status));
    }
    return weft_outpost_close(&rank.outpost, rank.status);
}

static struct weft_command command = {.name = "rank", .main = rank_main};
WEFT_REGISTER(weft_commands, command);
