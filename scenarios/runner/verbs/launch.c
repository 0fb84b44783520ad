#include "scenarios/runner/verbs/launch.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "scenarios/runner/verbs/account.h"
#include "scenarios/runner/verbs/hosts.h"
#include "scenarios/runner/verbs/station.h"
#include "scenarios/runner/verbs/streams.h"
#include "scenarios/traffic/traffic.h"
#include "transports/posix/process.h"

/* How much of the ranks' output a result keeps. */
enum { OUTPUT_LIMIT_BYTES = 64 << 20 };

/* How long ranks have to end after a signal that asks them to. */
static const uint64_t signal_grace_ns = 2000000000;

/* The pipes to one proxy, or to the agent that runs it. */
struct tether {
    struct launch *launch;
    int lifeline;
    struct weft_watch accounts; /* Its descriptor is -1 once closed. */
    char *unread;
    size_t unread_length;
};

struct launch {
    struct weft_station station;
    const struct weft_real_job *job;
    const struct weft_run_request *request;
    struct weft_arena *arena;
    struct weft_brief brief;
    struct weft_launcher *launcher;
    struct weft_launcher_user user;
    struct weft_traffic *traffic;
    struct tether *tethers;
    FILE *output; /* NULL if nobody will read it. */
    struct weft_watch signals;
    struct weft_timer grace;
    int stop_signal;
    bool finished;
    struct weft_job_result outcome;
};

static struct launch *launch_of(struct weft_system *system)
{
    return WEFT_CONTAINER_OF(weft_station_of(system), struct launch, station);
}

static void take_lines(struct tether *tether)
{
    struct weft_station *station = &tether->launch->station;
    char *line = tether->unread;
    char *limit = line + tether->unread_length;
    for (char *end; (end = memchr(line, '\n', (size_t)(limit - line))); line = end + 1) {
        struct weft_span text = {line, (size_t)(end - line)};
        if (text.length > 0 && !weft_account_merge(text, station->result, station->tally)) {
            fwrite(line, 1, text.length + 1, stderr);
        }
    }
    tether->unread_length = (size_t)(limit - line);
    memmove(tether->unread, line, tether->unread_length);
}

static void cut(struct tether *tether)
{
    struct weft_system *system = &tether->launch->station.endpoint.posix.system;
    system->ops->unwatch(system, &tether->accounts);
    close(tether->accounts.descriptor);
    close(tether->lifeline);
    tether->accounts.descriptor = -1;
    free(tether->unread);
}

static void read_accounts(struct weft_watch *watch)
{
    enum { CHUNK_BYTES = 1 << 16 };
    struct tether *tether = WEFT_CONTAINER_OF(watch, struct tether, accounts);
    for (;;) {
        tether->unread = weft_need(realloc(tether->unread, tether->unread_length + CHUNK_BYTES));
        ssize_t length =
            read(watch->descriptor, tether->unread + tether->unread_length, CHUNK_BYTES);
        if (length == 0) {
            cut(tether);
        }
        if (length <= 0) {
            return;
        }
        tether->unread_length += (size_t)length;
        take_lines(tether);
    }
}

static enum weft_status spawn(struct weft_system *system, const struct weft_spawn *request,
                              struct weft_child *child)
{
    struct launch *launch = launch_of(system);
    uint32_t node = launch->job->first_node + request->node;
    struct weft_posix_command command = {.words = weft_hosts_command(launch->arena, node),
                                         .shares_stderr = true,
                                         .orphan_signal = SIGTERM};
    enum weft_status status = weft_posix_start(&command, child);
    if (status != WEFT_OK) {
        weft_result_conclude(launch->station.result, WEFT_OUTCOME_ERROR,
                             "cannot start the proxy of n%u: %s", node, strerror(errno));
        return status;
    }
    struct tether *tether = &launch->tethers[request->node];
    *tether = (struct tether){.launch = launch,
                              .lifeline = child->streams[STDIN_FILENO],
                              .accounts = {child->streams[STDOUT_FILENO], false, read_accounts}};
    child->streams[STDIN_FILENO] = child->streams[STDOUT_FILENO] = -1;
    if (system->ops->watch(system, &tether->accounts) != WEFT_OK) {
        weft_need(NULL);
    }
    launch->brief.ticket = request->ticket;
    launch->brief.ranks_on_host = weft_hosts_crowd(launch->job->description.shape, request->node);
    /* If the agent has gone already, its exit status will say more than this could. */
    weft_brief_write(&launch->brief, tether->lifeline);
    return WEFT_OK;
}

static enum weft_status write_output(struct weft_system *system, int descriptor, const void *data,
                                     size_t length, size_t *written)
{
    struct launch *launch = launch_of(system);
    bool output = descriptor == STDOUT_FILENO || descriptor == STDERR_FILENO;
    enum weft_status status = WEFT_OK;
    *written = length;
    if (!output || launch->request->passthrough) {
        status = launch->station.plain.write(system, descriptor, data, length, written);
    }
    if (output && status == WEFT_OK && launch->output &&
        ftell(launch->output) < OUTPUT_LIMIT_BYTES) {
        fwrite(data, 1, *written, launch->output);
    }
    return status;
}

static void fail(struct weft_system *system, enum weft_failure_kind kind, const char *message)
{
    struct launch *launch = launch_of(system);
    if (launch->station.result->outcome == WEFT_OUTCOME_PASS) {
        weft_result_fail(launch->station.result, kind, "%s", message);
    }
    if (launch->launcher && !launch->finished) {
        weft_launcher_abort(launch->launcher, kind, 1, message);
    }
}

static void grace_ended(struct weft_timer *timer)
{
    struct launch *launch = WEFT_CONTAINER_OF(timer, struct launch, grace);
    const char *message =
        weft_arena_format(launch->arena, "the job was stopped by signal %d", launch->stop_signal);
    weft_launcher_abort(launch->launcher, WEFT_FAILURE_CRASH, 128 + launch->stop_signal, message);
}

static void forward_signal(struct weft_watch *watch)
{
    struct launch *launch = WEFT_CONTAINER_OF(watch, struct launch, signals);
    int number = weft_stream_next_signal(watch->descriptor);
    weft_launcher_signal(launch->launcher, number);
    if (number != SIGUSR1 && number != SIGUSR2 && launch->stop_signal == 0) {
        launch->stop_signal = number;
        weft_timer_start(&launch->station.endpoint.loop, &launch->grace, signal_grace_ns);
    }
}

static void opened(struct weft_launcher_user *user)
{
    struct launch *launch = WEFT_CONTAINER_OF(user, struct launch, user);
    if (launch->traffic) {
        weft_traffic_open(launch->traffic);
    }
}

static void finished(struct weft_launcher_user *user, const struct weft_job_result *outcome)
{
    struct launch *launch = WEFT_CONTAINER_OF(user, struct launch, user);
    launch->finished = true;
    launch->outcome = *outcome;
}

/* These describe the host, the login or the Slurm step that a process is in. */
static bool belongs_to_host(const char *variable)
{
    static const char *const starts[] = {"HOSTNAME=",
                                         "DISPLAY=",
                                         "SSH_",
                                         "SLURM",
                                         "XDG_SESSION_",
                                         "XDG_RUNTIME_DIR=",
                                         "DBUS_SESSION_BUS_ADDRESS="};
    for (size_t i = 0; i < WEFT_COUNT_OF(starts); i++) {
        if (strncmp(variable, starts[i], strlen(starts[i])) == 0) {
            return true;
        }
    }
    return false;
}

static void prepare_brief(struct launch *launch)
{
    const struct weft_real_job *job = launch->job;
    const struct weft_scenario *scenario = launch->request->scenario;
    size_t count = 0;
    while (job->environment[count]) {
        count++;
    }
    char **forwarded = weft_arena_alloc(launch->arena, count + 1, sizeof *forwarded);
    for (size_t i = 0, kept = 0; i < count; i++) {
        if (!belongs_to_host(job->environment[i])) {
            forwarded[kept++] = job->environment[i];
        }
    }
    launch->brief = (struct weft_brief){
        .seed = launch->request->seed,
        .ranks = job->description.shape.ranks,
        .cwd = job->cwd,
        .scenario = {.name = scenario->file,
                     .folder = scenario->folder,
                     .text = weft_arena_adopt(launch->arena, weft_scenario_text(scenario))},
        .program = job->program,
        .environment = forwarded,
    };
}

static enum weft_status start(struct launch *launch)
{
    struct weft_station *station = &launch->station;
    struct weft_system *system = &station->endpoint.posix.system;
    struct weft_job_description description = launch->job->description;
    if (getrandom(&description.key, sizeof description.key, 0) != sizeof description.key) {
        return WEFT_ERR_SYSTEM;
    }
    enum weft_status status = system->ops->watch(system, &launch->signals);
    if (status == WEFT_OK) {
        status = weft_launcher_create(&station->endpoint.options, &description, &launch->user,
                                      &launch->launcher);
    }
    if (status == WEFT_OK && !launch->job->program) {
        status = weft_traffic_create(station->scenario, station->tally,
                                     weft_launcher_member(launch->launcher), &launch->traffic);
    }
    return status;
}

static void collect_accounts(struct launch *launch)
{
    for (uint32_t node = 0; node < weft_job_nodes(launch->job->description.shape); node++) {
        struct tether *tether = &launch->tethers[node];
        if (tether->launch && tether->accounts.descriptor >= 0) {
            read_accounts(&tether->accounts);
        }
        if (tether->launch && tether->accounts.descriptor >= 0) {
            cut(tether);
        }
    }
}

static void see_through(struct launch *launch)
{
    struct weft_station *station = &launch->station;
    enum weft_status status = start(launch);
    while (status == WEFT_OK && !launch->finished) {
        weft_loop_turn(&station->endpoint.loop);
    }
    collect_accounts(launch);
    /* An account says why a process gave up, where the launcher saw only its exit status. */
    if (station->result->outcome != WEFT_OUTCOME_PASS) {
        return;
    }
    if (status != WEFT_OK) {
        weft_result_fail(station->result, WEFT_FAILURE_EXIT, "the launcher cannot start: %s",
                         weft_status_text(status));
    } else if (launch->outcome.unstarted) {
        weft_result_conclude(station->result, WEFT_OUTCOME_ERROR, "%s", launch->outcome.message);
    } else if (launch->outcome.failed) {
        weft_result_fail(station->result, launch->outcome.kind, "%s", launch->outcome.message);
    } else if (launch->traffic) {
        weft_traffic_require_done(launch->traffic);
    }
}

static void keep_output(struct weft_result *result, const char *output, size_t length)
{
    result->output = weft_need(realloc(result->output, result->output_length + length + 1));
    memcpy(result->output + result->output_length, output, length + 1);
    result->output_length += length;
}

static void run_opened(struct launch *launch)
{
    struct weft_station *station = &launch->station;
    struct weft_system_ops *ops = &station->endpoint.posix.ops;
    ops->spawn = spawn;
    ops->write = write_output;
    ops->fail = fail;

    const struct weft_output_expect *expected = &station->scenario->expect.output;
    char *output = NULL;
    size_t length = 0;
    if (!launch->request->passthrough || expected->contains.count + expected->matches.count > 0) {
        launch->output = weft_need(open_memstream(&output, &length));
    }
    prepare_brief(launch);
    see_through(launch);
    weft_traffic_destroy(launch->traffic);
    weft_launcher_destroy(launch->launcher);
    weft_station_count(station);
    weft_tally_report(station->tally, station->result);
    if (launch->output) {
        fclose(launch->output);
        keep_output(station->result, output, length);
        free(output);
    }
}

int weft_real_job_run(const struct weft_real_job *job, const struct weft_run_request *request,
                      struct weft_result *result)
{
    static const int forwarded[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, 0};
    struct launch launch = {
        .job = job,
        .request = request,
        .arena = weft_arena_create(),
        .user = {.opened = opened, .finished = finished},
        .signals = {weft_stream_of_signals(forwarded), false, forward_signal},
        .grace.fire = grace_ended,
    };
    launch.tethers = weft_arena_alloc(launch.arena, weft_job_nodes(job->description.shape),
                                      sizeof *launch.tethers);
    if (weft_station_open(&launch.station, request->scenario, WEFT_NAME_LAUNCHER, result)) {
        run_opened(&launch);
    }
    weft_station_close(&launch.station);
    close(launch.signals.descriptor);
    weft_arena_destroy(launch.arena);
    return launch.outcome.status;
}
