/* `weft-verbs proxy`: one node's proxy. It lasts only while its standard input stays open. */
#include "core/job/proxy.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "scenarios/cli/command.h"
#include "scenarios/programs/workspace.h"
#include "scenarios/runner/verbs/hosts.h"
#include "scenarios/runner/verbs/station.h"
#include "scenarios/runner/verbs/streams.h"
#include "transports/posix/process.h"

/* A rank of traffic leaves its account in a file, which is passed on whole once it has ended. */
struct pending_account {
    int child;
    int file;
};

struct node {
    struct weft_outpost outpost;
    struct weft_arena *arena;
    struct weft_proxy_user user;
    struct weft_watch lifeline;
    struct weft_watch signals;
    WEFT_LIST_OF(struct pending_account) accounts;
    bool finished;
    enum weft_status status;
};

static struct node *node_of(struct weft_system *system)
{
    return WEFT_CONTAINER_OF(weft_station_of(system), struct node, outpost.station);
}

static enum weft_status start(struct node *node, struct weft_posix_command command,
                              struct weft_child *child)
{
    command.orphan_signal = SIGKILL;
    enum weft_status status = weft_posix_start(&command, child);
    if (status != WEFT_OK) {
        weft_result_conclude(&node->outpost.result, WEFT_OUTCOME_ERROR, "%s cannot run %s: %s",
                             weft_name_format(node->outpost.station.name).text, command.words[0],
                             strerror(errno));
    }
    return status;
}

static enum weft_status start_traffic(struct node *node, struct weft_child *child)
{
    int files[2] = {weft_stream_scratch(), weft_stream_scratch()};
    weft_brief_write(&node->outpost.brief, files[0]);
    lseek(files[0], 0, SEEK_SET);
    char *words[] = {weft_hosts_worker(node->arena), weft_arena_format(node->arena, "rank"),
                     weft_arena_format(node->arena, "%d", files[0]),
                     weft_arena_format(node->arena, "%d", files[1]), NULL};
    enum weft_status status =
        start(node, (struct weft_posix_command){.words = words, .passed = files, .passed_count = 2},
              child);
    close(files[0]);
    *WEFT_APPEND(node->accounts.items, node->accounts.count) =
        (struct pending_account){status == WEFT_OK ? child->id : 0, files[1]};
    return status;
}

static enum weft_status spawn(struct weft_system *system, const struct weft_spawn *request,
                              struct weft_child *child)
{
    struct node *node = node_of(system);
    const struct weft_brief *brief = &node->outpost.brief;
    setenv(WEFT_VARIABLE_TICKET, request->ticket, 1);
    setenv("WEFT_RANK", weft_arena_format(node->arena, "%u", request->name.rank), 1);
    setenv("WEFT_SIZE", weft_arena_format(node->arena, "%u", brief->ranks), 1);
    if (!brief->program) {
        return start_traffic(node, child);
    }
    if (chdir(brief->cwd) != 0) {
        weft_result_conclude(&node->outpost.result, WEFT_OUTCOME_ERROR, "n%u cannot enter %s: %s",
                             request->node, brief->cwd, strerror(errno));
        return WEFT_ERR_NOT_FOUND;
    }
    return start(node, (struct weft_posix_command){.words = brief->program}, child);
}

static void pass_on(int file)
{
    char bytes[1 << 16];
    lseek(file, 0, SEEK_SET);
    for (ssize_t length; (length = read(file, bytes, sizeof bytes)) > 0;) {
        weft_stream_write(STDOUT_FILENO, bytes, (size_t)length);
    }
}

static struct weft_exit reap(struct weft_system *system, const struct weft_child *child)
{
    struct node *node = node_of(system);
    for (size_t i = 0; i < node->accounts.count; i++) {
        if (node->accounts.items[i].child == child->id) {
            pass_on(node->accounts.items[i].file);
        }
    }
    return weft_posix_reap(system, child);
}

static void stop(struct node *node, enum weft_status status)
{
    node->finished = true;
    node->status = status;
}

static void finished(struct weft_proxy_user *user, enum weft_status status)
{
    stop(WEFT_CONTAINER_OF(user, struct node, user), status);
}

/* Nothing follows the brief, so this is the end of the stream. */
static void launcher_gone(struct weft_watch *watch)
{
    stop(WEFT_CONTAINER_OF(watch, struct node, lifeline), WEFT_ERR_CLOSED);
}

static void signalled(struct weft_watch *watch)
{
    stop(WEFT_CONTAINER_OF(watch, struct node, signals), WEFT_ERR_CANCELLED);
}

/* A rank that polls takes the processor from the peer that it waits for, if they share one. */
static void choose_spin(const struct weft_brief *brief)
{
    cpu_set_t usable;
    if (sched_getaffinity(0, sizeof usable, &usable) == 0 &&
        brief->ranks_on_host > (uint32_t)CPU_COUNT(&usable)) {
        setenv(WEFT_VARIABLE_SPIN, "0", 0);
    }
}

/* The launcher's $WEFT_TMP is on its own host. */
static void provide_tmp(struct node *node, struct weft_workspace *workspace)
{
    const char *tmp = getenv("WEFT_TMP");
    if (!node->outpost.brief.program || !tmp || access(tmp, F_OK) == 0) {
        return;
    }
    unsetenv("TMPDIR");
    char *error = weft_workspace_create(
        workspace, weft_scenario_section(node->outpost.scenario, &weft_section_programs));
    if (error) {
        weft_result_note(&node->outpost.result, "%s", error);
        free(error);
        return;
    }
    setenv("WEFT_TMP", workspace->tmp, 1);
    setenv("TMPDIR", workspace->tmp, 1);
}

static void serve(struct node *node)
{
    struct weft_endpoint *endpoint = &node->outpost.station.endpoint;
    struct weft_system *system = &endpoint->posix.system;
    struct weft_proxy *proxy = NULL;
    node->status = system->ops->watch(system, &node->lifeline);
    if (node->status == WEFT_OK) {
        node->status = system->ops->watch(system, &node->signals);
    }
    if (node->status == WEFT_OK) {
        node->status =
            weft_proxy_create(&endpoint->options, node->outpost.brief.ticket, &node->user, &proxy);
    }
    while (node->status == WEFT_OK && !node->finished) {
        weft_loop_turn(&endpoint->loop);
    }
    weft_proxy_destroy(proxy);
}

static int proxy_main(int, char **, const struct weft_backend *)
{
    struct node node = {.user.finished = finished,
                        .lifeline = {STDIN_FILENO, false, launcher_gone}};
    weft_outpost_open(&node.outpost, STDIN_FILENO, STDOUT_FILENO, NULL);
    node.arena = weft_arena_create();
    node.signals = (struct weft_watch){weft_stream_of_signals((int[]){SIGTERM, SIGHUP, SIGINT, 0}),
                                       false, signalled};
    struct weft_endpoint *endpoint = &node.outpost.station.endpoint;
    endpoint->posix.ops.spawn = spawn;
    endpoint->posix.ops.reap = reap;
    weft_endpoint_export(&endpoint->settings);
    choose_spin(&node.outpost.brief);

    struct weft_workspace workspace = {0};
    provide_tmp(&node, &workspace);

    serve(&node);

    if (workspace.root) {
        weft_workspace_destroy(&workspace);
    }
    free(node.accounts.items);
    weft_arena_destroy(node.arena);
    return weft_outpost_close(&node.outpost, node.status);
}

static struct weft_command command = {.name = "proxy", .main = proxy_main};
WEFT_REGISTER(weft_commands, command);
