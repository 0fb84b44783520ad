#include "core/job/launcher.h"

#include <signal.h>
#include <stdarg.h>
#include <stdio.h>

#include "core/base/probe.h"
#include "core/iof/service.h"
#include "core/job/console.h"
#include "core/job/gates.h"
#include "core/job/tree.h"
#include "core/registry/server.h"

/* Proxies that may be starting at once, which bounds the burst of their greetings. */
enum { SPAWN_WINDOW = 64 };

/* After a failure: how long ranks that have left the job get to finish, and then proxies. */
static const uint64_t rank_grace_ns = 1000000000;
static const uint64_t proxy_grace_ns = 10000000000;

enum node_state { NODE_UNSTARTED, NODE_STARTING, NODE_RUNNING, NODE_ENDED };

struct node {
    struct weft_launcher *launcher;
    enum node_state state;
    uint32_t children_ended;
    struct weft_child child;
    struct weft_watch exit;
};

struct weft_launcher {
    struct weft_role role;
    struct weft_gates gates;
    struct weft_job_description job;
    struct weft_launcher_user *user;
    struct weft_registry_server *server;
    struct weft_iof_service *service;
    struct weft_job_result result;
    bool failure_told;
    bool killing;
    int last_signal; /* For proxies that had not greeted when it was sent. */
    struct weft_deferred advance;
    struct weft_timer grace;

    uint32_t spawned;
    uint32_t starting;
    uint32_t ended;
    uint32_t node_count;
    struct node nodes[];
};

static struct weft_launcher *launcher_of(struct weft_role *role)
{
    return WEFT_CONTAINER_OF(role, struct weft_launcher, role);
}

static void advance_soon(struct weft_launcher *launcher)
{
    weft_loop_defer(launcher->role.member.loop, &launcher->advance);
}

static bool living(const struct node *node)
{
    return node->state == NODE_STARTING || node->state == NODE_RUNNING;
}

static void broadcast(struct weft_launcher *launcher, struct weft_job_message message)
{
    for (uint32_t node = 0; node < launcher->spawned; node++) {
        if (launcher->nodes[node].state == NODE_RUNNING) {
            weft_role_send(&launcher->role, WEFT_NAME_PROXY(node), message);
        }
    }
}

static void kill_proxy(struct node *node)
{
    struct weft_system *system = node->launcher->role.system;
    if (living(node)) {
        system->ops->signal(system, &node->child, SIGKILL);
    }
}

static void kill_ranks(struct weft_launcher *launcher)
{
    if (!launcher->killing) {
        launcher->killing = true;
        weft_gates_stop(&launcher->gates);
        weft_timer_start(launcher->role.member.loop, &launcher->grace, proxy_grace_ns);
        broadcast(launcher, (struct weft_job_message){.kind = WEFT_JOB_KILL});
        advance_soon(launcher);
    }
}

static void grace_ended(struct weft_timer *timer)
{
    struct weft_launcher *launcher = WEFT_CONTAINER_OF(timer, struct weft_launcher, grace);
    if (!launcher->killing) {
        kill_ranks(launcher);
        return;
    }
    WEFT_PROBE("job.proxies_killed");
    for (uint32_t node = 0; node < launcher->spawned; node++) {
        kill_proxy(&launcher->nodes[node]);
    }
}

WEFT_PRINTF(4, 5)
static void record_failure(struct weft_launcher *launcher, enum weft_failure_kind kind, int status,
                           const char *format, ...)
{
    struct weft_job_result *result = &launcher->result;
    if (!result->failed) {
        result->failed = true;
        result->kind = kind;
        result->status = status;
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(result->message, sizeof result->message, format, arguments);
        va_end(arguments);
        advance_soon(launcher);
    }
}

/* `circumstance` follows "exited with status N". */
static void record_end(struct weft_launcher *launcher, const char *who, struct weft_exit exit,
                       const char *circumstance)
{
    if (exit.signal != 0) {
        record_failure(launcher, WEFT_FAILURE_CRASH, 128 + exit.signal,
                       "%s was killed by signal %d", who, exit.signal);
    } else {
        record_failure(launcher, WEFT_FAILURE_EXIT, exit.code != 0 ? exit.code : 1,
                       "%s exited with status %d%s", who, exit.code, circumstance);
    }
}

static void broke(struct weft_role *role, enum weft_status, const char *why)
{
    record_failure(launcher_of(role), WEFT_FAILURE_EXIT, 1, "the launcher cannot go on: %s", why);
    kill_ranks(launcher_of(role));
}

static void outlive(struct weft_launcher *launcher, struct weft_name dead)
{
    WEFT_PROBE("job.death_outlived");
    broadcast(launcher, (struct weft_job_message){.kind = WEFT_JOB_DIED, .subject = dead});
    weft_router_declare_dead(&launcher->role.router, dead);
}

static void rank_ended(struct weft_launcher *launcher, const struct weft_job_message *message)
{
    struct weft_exit exit = message->exit;
    bool part_way = message->detail == WEFT_RANK_JOINED;
    if (exit.signal == SIGKILL && launcher->job.outlive_kills) {
        outlive(launcher, message->subject);
        return;
    }
    if (exit.signal == 0 && exit.code == launcher->job.expected_status && !part_way) {
        launcher->result.status = launcher->result.failed ? launcher->result.status : exit.code;
        return;
    }
    char who[48];
    snprintf(who, sizeof who, "rank %u on n%u", message->subject.rank,
             message->subject.rank / launcher->job.shape.ranks_per_node);
    record_end(launcher, who, exit, part_way ? " without finalizing" : "");
    /* After the shutdown gate the others are about to exit, and their last words may explain. */
    if (!launcher->gates.gates[WEFT_GATE_SHUTDOWN].open) {
        kill_ranks(launcher);
    } else if (!weft_timer_running(&launcher->grace) && !launcher->killing) {
        weft_timer_start(launcher->role.member.loop, &launcher->grace, rank_grace_ns);
    }
}

static void dismiss_if_childless(struct weft_launcher *launcher, uint32_t node)
{
    struct weft_name proxy = WEFT_NAME_PROXY(node);
    uint32_t children = weft_tree_children(&launcher->role.member, proxy).count;
    if (children > 0 && launcher->nodes[node].children_ended == children &&
        launcher->nodes[node].state == NODE_RUNNING) {
        weft_role_send(&launcher->role, proxy, (struct weft_job_message){.kind = WEFT_JOB_DISMISS});
    }
}

static void outlive_proxy(struct weft_launcher *launcher, uint32_t dead)
{
    outlive(launcher, WEFT_NAME_PROXY(dead));
    for (uint32_t node = 0; node < launcher->spawned; node++) {
        if (launcher->nodes[node].state == NODE_ENDED) {
            weft_gates_excuse(&launcher->gates, node);
        }
    }
}

static void judge_proxy(struct weft_launcher *launcher, uint32_t node, struct weft_exit exit)
{
    if (exit.signal == SIGKILL && launcher->job.outlive_kills && !launcher->killing) {
        outlive_proxy(launcher, node);
        return;
    }
    weft_router_retire(&launcher->role.router, WEFT_NAME_PROXY(node));
    if (exit.signal != 0 || exit.code != 0) {
        char who[48];
        snprintf(who, sizeof who, "the proxy of n%u", node);
        record_end(launcher, who, exit, "");
        kill_ranks(launcher);
    } else if (launcher->gates.flat) {
        weft_gates_excuse(&launcher->gates, node);
    }
}

static void proxy_ended(struct weft_watch *watch)
{
    struct node *node = WEFT_CONTAINER_OF(watch, struct node, exit);
    struct weft_launcher *launcher = node->launcher;
    struct weft_role *role = &launcher->role;
    uint32_t index = (uint32_t)(node - launcher->nodes);
    role->system->ops->unwatch(role->system, watch);
    struct weft_exit exit = role->system->ops->reap(role->system, &node->child);
    weft_role_observe(role, WEFT_EVENT(weft_job_proxy_ended, index, exit.code, exit.signal));
    if (node->state == NODE_STARTING) {
        launcher->starting--;
        if (exit.signal == 0) {
            launcher->result.unstarted |= !launcher->result.failed;
            record_end(launcher, weft_name_format(WEFT_NAME_PROXY(index)).text, exit,
                       " before it reached the launcher");
            kill_ranks(launcher);
        }
    }
    node->state = NODE_ENDED;
    launcher->ended++;
    judge_proxy(launcher, index, exit);

    struct weft_name parent = weft_tree_parent(&role->member, index);
    if (weft_name_is_proxy(parent)) {
        launcher->nodes[weft_node_of_proxy(parent)].children_ended++;
        dismiss_if_childless(launcher, weft_node_of_proxy(parent));
    }
    advance_soon(launcher);
}

static uint8_t streams_of(const struct weft_job_description *job)
{
    return (job->forward_input ? WEFT_STREAMS_FIRST_INPUT : 0) |
           (job->publish_inputs ? WEFT_STREAMS_EVERY_INPUT : 0) |
           (job->forward_output ? WEFT_STREAMS_SHARED_OUTPUTS : 0);
}

/* False if it must wait: a proxy's ticket holds its parent's address. */
static bool spawn_next(struct weft_launcher *launcher)
{
    struct weft_role *role = &launcher->role;
    uint32_t index = launcher->spawned;
    struct weft_name parent =
        launcher->gates.flat ? WEFT_NAME_LAUNCHER : weft_tree_parent(&role->member, index);
    if (!weft_router_address(&role->router, parent)) {
        return false;
    }
    struct node *node = &launcher->nodes[index];
    struct weft_ticket_text ticket =
        weft_role_ticket(role, WEFT_NAME_PROXY(index), parent, streams_of(&launcher->job));
    struct weft_spawn request = {WEFT_NAME_PROXY(index), index, ticket.text};
    enum weft_status status = role->system->ops->spawn(role->system, &request, &node->child);
    if (status == WEFT_OK) {
        node->exit = (struct weft_watch){node->child.exit_descriptor, false, proxy_ended};
        status = role->system->ops->watch(role->system, &node->exit);
        if (status != WEFT_OK) {
            role->system->ops->signal(role->system, &node->child, SIGKILL);
            role->system->ops->close(role->system, node->child.exit_descriptor);
        }
    }
    if (status != WEFT_OK) {
        WEFT_PROBE("job.proxy_not_started");
        record_failure(launcher, WEFT_FAILURE_EXIT, 1, "the proxy of n%u could not be started: %s",
                       index, weft_status_text(status));
        kill_ranks(launcher);
        return false;
    }
    node->launcher = launcher;
    node->state = NODE_STARTING;
    launcher->spawned++;
    launcher->starting++;
    return true;
}

static bool wants_more_proxies(const struct weft_launcher *launcher)
{
    return launcher->spawned < launcher->node_count && !launcher->killing;
}

static void advance(struct weft_deferred *deferred)
{
    struct weft_launcher *launcher = WEFT_CONTAINER_OF(deferred, struct weft_launcher, advance);
    struct weft_launcher_user *user = launcher->user;
    while (wants_more_proxies(launcher) && launcher->starting < SPAWN_WINDOW &&
           spawn_next(launcher)) {
    }
    if (user && launcher->result.failed && !launcher->failure_told) {
        launcher->failure_told = true;
        if (user->failed) {
            user->failed(user, &launcher->result);
        }
    }
    if (user && launcher->ended == launcher->spawned && !wants_more_proxies(launcher)) {
        launcher->user = NULL;
        weft_timer_stop(launcher->role.member.loop, &launcher->grace);
        weft_gates_stop(&launcher->gates);
        struct weft_job_result result = launcher->result;
        user->finished(user, &result);
    }
}

static void output_lost(void *context, enum weft_status status)
{
    struct weft_launcher *launcher = context;
    if (status == WEFT_ERR_CLOSED) {
        /* As in any pipeline, or else a job whose reader has gone might never end. */
        weft_launcher_signal(launcher, SIGPIPE);
    } else {
        broke(&launcher->role, status, "it cannot write the ranks' output");
    }
}

static bool greet(struct weft_launcher *launcher, struct weft_name proxy)
{
    uint32_t node = weft_node_of_proxy(proxy);
    if (launcher->nodes[node].state != NODE_STARTING) {
        return false;
    }
    launcher->nodes[node].state = NODE_RUNNING;
    launcher->starting--;
    advance_soon(launcher);
    if (launcher->killing) {
        weft_role_send(&launcher->role, proxy, (struct weft_job_message){.kind = WEFT_JOB_KILL});
        return true;
    }
    if (launcher->last_signal != 0) {
        weft_role_send(&launcher->role, proxy,
                       (struct weft_job_message){.kind = WEFT_JOB_SIGNAL,
                                                 .exit.signal = launcher->last_signal});
    }
    weft_role_send_deaths(&launcher->role, proxy);
    dismiss_if_childless(launcher, node);
    if (node == 0 && launcher->job.forward_input) {
        weft_role_check(&launcher->role, weft_console_push_input(launcher->role.iof));
    }
    return true;
}

static void lose_node(struct weft_launcher *launcher, struct weft_name proxy,
                      struct weft_name witness)
{
    struct node *node = &launcher->nodes[weft_node_of_proxy(proxy)];
    if (living(node)) {
        WEFT_PROBE("job.node_lost");
        record_failure(launcher, WEFT_FAILURE_CRASH, 1, "node n%u is lost: it does not answer %s%s",
                       weft_node_of_proxy(proxy), weft_name_is_proxy(witness) ? "" : "the ",
                       weft_name_format(witness).text);
        kill_proxy(node);
        kill_ranks(launcher);
    }
}

static bool receive(struct weft_role *role, struct weft_name from,
                    const struct weft_job_message *message)
{
    struct weft_launcher *launcher = launcher_of(role);
    if (!weft_name_is_proxy(from)) {
        return false;
    }
    if (message->kind == WEFT_JOB_HELLO) {
        return greet(launcher, from);
    }
    if (message->kind == WEFT_JOB_REPORT) {
        weft_gates_receive(&launcher->gates, from, message);
    } else if (message->kind == WEFT_JOB_ENDED) {
        rank_ended(launcher, message);
    } else if (message->kind == WEFT_JOB_LOST) {
        lose_node(launcher, message->subject, from);
    } else if (message->kind == WEFT_JOB_ABORT) {
        record_failure(launcher, (enum weft_failure_kind)message->detail, message->exit.code,
                       "%.*s", (int)message->tail.length, (const char *)message->tail.data);
        kill_ranks(launcher);
    } else {
        return false;
    }
    return true;
}

static void peer_died(struct weft_role *role, struct weft_name peer)
{
    if (weft_name_is_proxy(peer)) {
        lose_node(launcher_of(role), peer, role->member.name);
    }
}

static void gate_opened(struct weft_gates *gates, enum weft_job_gate gate)
{
    struct weft_launcher *launcher = launcher_of(gates->role);
    if (gate == WEFT_GATE_SHUTDOWN) {
        weft_router_retire_all(&launcher->role.router, weft_name_is_rank);
    } else if (launcher->user->opened) {
        launcher->user->opened(launcher->user);
    }
}

static void gate_deserted(struct weft_gates *gates, uint32_t rank)
{
    struct weft_launcher *launcher = launcher_of(gates->role);
    record_failure(launcher, WEFT_FAILURE_EXIT, 1,
                   "rank %u on n%u exited without initializing, while other ranks wait for it",
                   rank, rank / launcher->job.shape.ranks_per_node);
    kill_ranks(launcher);
}

static enum weft_status assemble(struct weft_launcher *launcher,
                                 const struct weft_member_options *options)
{
    static const struct weft_role_ops ops = {
        .receive = receive, .peer_died = peer_died, .broke = broke};
    static const struct weft_gates_user gates_user = {gate_opened, gate_deserted};
    struct weft_role *role = &launcher->role;
    struct weft_ticket own = {.key = launcher->job.key, .shape = launcher->job.shape};
    enum weft_status status = weft_role_init(role, options, &own, &ops);
    if (status != WEFT_OK) {
        return status;
    }
    struct weft_iof_config config = weft_role_iof_config(role);
    launcher->server = weft_registry_server_create(role->member.control, NULL);
    if (!launcher->server || weft_iof_service_create(&config, &launcher->service) != WEFT_OK ||
        !weft_member_registry(&role->member) || !weft_member_iof(&role->member)) {
        return WEFT_ERR_MEMORY;
    }
    status = weft_gates_init(&launcher->gates, role, &gates_user);
    if (status == WEFT_OK && launcher->job.forward_output) {
        status = weft_console_pull_outputs(role->iof, output_lost, launcher);
    }
    return status;
}

enum weft_status weft_launcher_create(const struct weft_member_options *options,
                                      const struct weft_job_description *job,
                                      struct weft_launcher_user *user,
                                      struct weft_launcher **launcher)
{
    if (!weft_job_shape_valid(job->shape)) {
        return WEFT_ERR_ARGUMENT;
    }
    uint32_t nodes = weft_job_nodes(job->shape);
    struct weft_launcher *made =
        weft_calloc(options->loop->system, 1, sizeof *made + nodes * sizeof(struct node));
    if (!made) {
        return WEFT_ERR_MEMORY;
    }
    made->job = *job;
    made->user = user;
    made->node_count = nodes;
    made->advance.run = advance;
    made->grace.fire = grace_ended;
    enum weft_status status = assemble(made, options);
    if (status != WEFT_OK) {
        weft_launcher_destroy(made);
        return status;
    }
    weft_role_observe(&made->role,
                      WEFT_EVENT(weft_job_launched, job->shape.ranks, job->shape.ranks_per_node));
    advance_soon(made);
    *launcher = made;
    return WEFT_OK;
}

void weft_launcher_destroy(struct weft_launcher *launcher)
{
    if (!launcher) {
        return;
    }
    struct weft_system *system = launcher->role.system;
    weft_role_silence(&launcher->role);
    for (struct node *node = launcher->nodes; node < launcher->nodes + launcher->spawned; node++) {
        if (living(node)) {
            kill_proxy(node);
            system->ops->unwatch(system, &node->exit);
            system->ops->close(system, node->child.exit_descriptor);
        }
    }
    weft_gates_release(&launcher->gates);
    weft_iof_service_destroy(launcher->service);
    weft_registry_server_destroy(launcher->server);
    weft_role_release(&launcher->role);
    weft_timer_stop(launcher->role.member.loop, &launcher->grace);
    weft_loop_cancel(launcher->role.member.loop, &launcher->advance);
    weft_free(system, launcher);
}

struct weft_member *weft_launcher_member(struct weft_launcher *launcher)
{
    return &launcher->role.member;
}

void weft_launcher_signal(struct weft_launcher *launcher, int signal)
{
    launcher->last_signal = signal;
    broadcast(launcher, (struct weft_job_message){.kind = WEFT_JOB_SIGNAL, .exit.signal = signal});
}

void weft_launcher_abort(struct weft_launcher *launcher, enum weft_failure_kind kind, int status,
                         const char *message)
{
    record_failure(launcher, kind, status, "%s", message);
    kill_ranks(launcher);
}

void weft_launcher_describe(const struct weft_launcher *launcher, struct weft_text *text)
{
    for (uint32_t node = 0; node < launcher->spawned; node++) {
        if (launcher->nodes[node].state == NODE_STARTING) {
            weft_text_printf(text, "waits to hear from the proxy of n%u\n", node);
        }
    }
    weft_iof_service_describe(launcher->service, text);
}
