#include "scenarios/runner/verbs/station.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "core/job/events.h"
#include "core/job/ticket.h"
#include "core/job/tree.h"
#include "scenarios/format/memory.h"
#include "scenarios/format/settings.h"
#include "scenarios/report/report.h"
#include "scenarios/runner/verbs/account.h"

struct weft_station *weft_station_of(struct weft_system *system)
{
    return WEFT_CONTAINER_OF(system, struct weft_station, endpoint.posix.system);
}

static void warn(struct weft_system *system, const char *message)
{
    weft_result_note(weft_station_of(system)->result, "%s", message);
}

static void observe(struct weft_system *system, const struct weft_event *event)
{
    struct weft_station *station = weft_station_of(system);
    bool gate = event->type == &weft_job_opened || event->type == &weft_job_relayed ||
                event->type == &weft_job_passed;
    if (gate && event->values[0] == WEFT_GATE_STARTUP) {
        weft_local_faults_gate_opened(station->faults);
    }
    weft_local_faults_observe(station->faults, event);
}

static void *resize(struct weft_system *system, void *memory, size_t bytes)
{
    struct weft_station *station = weft_station_of(system);
    return weft_local_faults_fail_allocation(station->faults)
               ? NULL
               : station->plain.resize(system, memory, bytes);
}

static void pause_process(void *, uint64_t duration_ns)
{
    nanosleep(
        &(struct timespec){(time_t)(duration_ns / 1000000000), (long)(duration_ns % 1000000000)},
        NULL);
}

static void crash_process(void *context)
{
    struct weft_station *station = context;
    if (weft_name_equal(station->name, WEFT_NAME_LAUNCHER)) {
        /* This process has yet to report the run. */
        weft_fail(&station->endpoint.posix.system, WEFT_FAILURE_CRASH,
                  "the launcher was killed, and the job with it");
        return;
    }
    if (station->last_words) {
        station->last_words(station);
    }
    raise(SIGKILL);
}

static void apply_faults(struct weft_station *station)
{
    struct weft_local_process process = {.name = station->name,
                                         .seed = station->result->seed,
                                         .pause = pause_process,
                                         .crash = crash_process,
                                         .context = station};
    if (weft_name_is_rank(station->name)) {
        process.node = station->name.rank / station->scenario->ranks_per_node;
    } else if (weft_name_is_proxy(station->name)) {
        process.node = weft_node_of_proxy(station->name);
    }
    station->faults =
        weft_local_faults_create(station->scenario, &process, &station->endpoint.options);
    if (station->faults) {
        station->endpoint.posix.ops.observe = observe;
        station->endpoint.posix.ops.resize = resize;
    }
}

/* The launcher holds three descriptors for each node, and a proxy four for each rank. */
static void allow_descriptors(const struct weft_scenario *scenario)
{
    rlim_t needed = 64 + 4 * (rlim_t)WEFT_MAX(scenario->nodes, scenario->ranks_per_node);
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < needed) {
        limit.rlim_cur = WEFT_MIN(needed, limit.rlim_max);
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

bool weft_station_open(struct weft_station *station, const struct weft_scenario *scenario,
                       struct weft_name name, struct weft_result *result)
{
    *station = (struct weft_station){
        .scenario = scenario, .name = name, .result = result, .tally = weft_tally_create(scenario)};
    struct weft_endpoint *endpoint = &station->endpoint;
    weft_endpoint_init(endpoint);
    station->plain = endpoint->posix.ops;
    endpoint->posix.ops.warn = warn;
    signal(SIGPIPE, SIG_IGN);
    allow_descriptors(scenario);

    bool launcher = weft_name_equal(name, WEFT_NAME_LAUNCHER);
    bool rank = weft_name_is_rank(name);
    uint32_t senders = launcher ? scenario->nodes : scenario->ranks_per_node;
    if (weft_endpoint_open(endpoint, rank, rank ? 0 : senders) != WEFT_OK) {
        weft_result_conclude(result, WEFT_OUTCOME_ERROR, "%s%s%s",
                             launcher ? "" : weft_name_format(name).text, launcher ? "" : ": ",
                             endpoint->why);
        return false;
    }
    endpoint->settings = *weft_scenario_settings(scenario);
    apply_faults(station);
    return true;
}

void weft_station_count(struct weft_station *station)
{
    if (station->faults) {
        weft_result_count(station->result, "faults.fired",
                          weft_local_faults_fired(station->faults));
    }
}

void weft_station_close(struct weft_station *station)
{
    weft_endpoint_release(&station->endpoint);
    weft_local_faults_destroy(station->faults);
    weft_tally_destroy(station->tally);
}

static void give_account(struct weft_station *station)
{
    weft_station_count(station);
    weft_account_write(WEFT_CONTAINER_OF(station, struct weft_outpost, station)->account,
                       station->result, station->tally);
}

static void fail_outpost(struct weft_system *system, enum weft_failure_kind kind,
                         const char *message)
{
    weft_result_fail(weft_station_of(system)->result, kind, "%s", message);
    give_account(weft_station_of(system));
    _exit(WEFT_EXIT_FAILED);
}

[[noreturn]] static void refuse(const char *why)
{
    fprintf(stderr, "weft: error: %s\n", why);
    _exit(WEFT_EXIT_UNABLE);
}

static void adopt(char *const *environment)
{
    for (; environment && *environment; environment++) {
        char *value = weft_string_copy(*environment);
        char *name = strsep(&value, "=");
        setenv(name, value ? value : "", 1);
        free(name);
    }
}

void weft_outpost_open(struct weft_outpost *outpost, int brief, int account, const char *ticket)
{
    *outpost = (struct weft_outpost){.account = account};
    struct weft_ticket parsed;
    if (!weft_brief_read(&outpost->brief, brief) ||
        weft_ticket_parse(ticket ? ticket : outpost->brief.ticket, &parsed) != WEFT_OK) {
        refuse("this command is started by `weft run --backend verbs`, of version " WEFT_VERSION
               "\nhelp: install the same weft, at the same path, on every host");
    }
    char *error;
    outpost->scenario = weft_scenario_load_text(&outpost->brief.scenario, NULL, &error);
    if (!outpost->scenario) {
        refuse(error);
    }
    /* A rank has inherited this from its proxy. */
    adopt(ticket ? NULL : outpost->brief.environment);
    weft_result_init(&outpost->result, outpost->scenario, "verbs", outpost->brief.seed);
    if (!weft_station_open(&outpost->station, outpost->scenario, parsed.name, &outpost->result)) {
        give_account(&outpost->station);
        _exit(WEFT_EXIT_UNABLE);
    }
    outpost->station.endpoint.posix.ops.fail = fail_outpost;
    outpost->station.last_words = give_account;
}

int weft_outpost_close(struct weft_outpost *outpost, enum weft_status status)
{
    give_account(&outpost->station);
    weft_station_close(&outpost->station);
    weft_result_release(&outpost->result);
    weft_scenario_destroy(outpost->scenario);
    weft_brief_release(&outpost->brief);
    return status == WEFT_OK ? WEFT_EXIT_PASSED : WEFT_EXIT_FAILED;
}
