#include "core/job/proxy.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "core/base/probe.h"
#include "core/iof/proxy.h"
#include "core/job/relay.h"

struct output {
    struct weft_proxy *proxy;
    struct weft_iof_source *source;
    bool open;
};

struct rank {
    struct weft_proxy *proxy;
    struct weft_name name;
    enum weft_rank_stage stage;
    bool running;
    struct weft_child child;
    struct weft_watch exit;
    struct output outputs[2];
};

struct weft_proxy {
    struct weft_role role;
    struct weft_relay relay;
    struct weft_proxy_user *user;
    uint8_t streams;
    struct weft_deferred start;
    struct weft_deferred finish;
    enum weft_status fault;
    bool killed;    /* The job has failed, so only the ranks' output still matters. */
    bool dismissed; /* Its children in the tree have all exited. */
    bool leaving;

    uint32_t running;
    uint32_t open_outputs;
    uint32_t arrived[WEFT_JOB_GATES];
    uint32_t absent[WEFT_JOB_GATES];
    uint32_t deserter;
    uint32_t rank_count;
    struct rank ranks[];
};

static struct weft_proxy *proxy_of(struct weft_role *role)
{
    return WEFT_CONTAINER_OF(role, struct weft_proxy, role);
}

static void finish(struct weft_deferred *deferred)
{
    struct weft_proxy *proxy = WEFT_CONTAINER_OF(deferred, struct weft_proxy, finish);
    struct weft_proxy_user *user = proxy->user;
    proxy->user = NULL;
    if (user) {
        user->finished(user, proxy->fault);
    }
}

static void drained(struct weft_role *role)
{
    weft_loop_defer(role->member.loop, &proxy_of(role)->finish);
}

/* Whoever may wait for its acknowledgements has exited by now, or will see it exit. */
static void leave_if_done(struct weft_proxy *proxy)
{
    bool needed = proxy->relay.children.count > 0 && !proxy->dismissed && !proxy->killed;
    if (proxy->running == 0 && proxy->open_outputs == 0 && !needed && !proxy->leaving) {
        proxy->leaving = true;
        weft_router_drain(&proxy->role.router);
    }
}

static void signal_ranks(struct weft_proxy *proxy, int signal)
{
    struct weft_system *system = proxy->role.system;
    for (uint32_t i = 0; i < proxy->rank_count; i++) {
        if (proxy->ranks[i].running) {
            system->ops->signal(system, &proxy->ranks[i].child, signal);
        }
    }
}

static enum weft_status fail_job(struct weft_proxy *proxy, const char *text)
{
    return weft_role_send(&proxy->role, WEFT_NAME_LAUNCHER,
                          (struct weft_job_message){.kind = WEFT_JOB_ABORT,
                                                    .detail = WEFT_FAILURE_EXIT,
                                                    .exit.code = 1,
                                                    .tail = {text, strlen(text)}});
}

static void give_up(struct weft_role *role, enum weft_status fault, const char *why)
{
    struct weft_proxy *proxy = proxy_of(role);
    if (proxy->fault != WEFT_OK) {
        return;
    }
    proxy->fault = fault;
    proxy->killed = proxy->leaving = true;
    char text[256];
    snprintf(text, sizeof text, "%s cannot go on: %s", weft_name_format(role->member.name).text,
             why);
    if (fail_job(proxy, text) == WEFT_OK) {
        weft_router_drain(&role->router);
    } else {
        weft_warn(role->system, "%s", text);
        weft_loop_defer(role->member.loop, &proxy->finish);
    }
}

static void report_if_complete(struct weft_proxy *proxy, enum weft_job_gate gate)
{
    if (proxy->arrived[gate] + proxy->absent[gate] == proxy->rank_count && !proxy->killed) {
        weft_relay_report(&proxy->relay, gate, proxy->arrived[gate], proxy->deserter);
    }
}

/* The launcher hears at once, before the rank's peers can fail for lack of it. */
static void report_end(struct rank *rank, struct weft_exit exit)
{
    struct weft_proxy *proxy = rank->proxy;
    if (exit.signal != 0 || exit.code != 0 || rank->stage == WEFT_RANK_JOINED) {
        weft_role_send(&proxy->role, WEFT_NAME_LAUNCHER,
                       (struct weft_job_message){.kind = WEFT_JOB_ENDED,
                                                 .subject = rank->name,
                                                 .exit = exit,
                                                 .detail = rank->stage});
    }
    if (rank->stage == WEFT_RANK_OUTSIDE && exit.signal == 0 &&
        (proxy->deserter == 0 || rank->name.rank < proxy->deserter)) {
        proxy->deserter = rank->name.rank + 1;
    }
    for (unsigned gate = rank->stage; gate < WEFT_JOB_GATES; gate++) {
        proxy->absent[gate]++;
        report_if_complete(proxy, (enum weft_job_gate)gate);
    }
}

static void rank_ended(struct weft_watch *watch)
{
    struct rank *rank = WEFT_CONTAINER_OF(watch, struct rank, exit);
    struct weft_proxy *proxy = rank->proxy;
    struct weft_system *system = proxy->role.system;
    system->ops->unwatch(system, watch);
    struct weft_exit exit = system->ops->reap(system, &rank->child);
    rank->running = false;
    proxy->running--;
    weft_role_observe(&proxy->role,
                      WEFT_EVENT(weft_job_rank_ended, rank->name.rank, exit.code, exit.signal));
    weft_router_retire(&proxy->role.router, rank->name);
    if (!proxy->killed) {
        report_end(rank, exit);
    }
    for (size_t i = 0; i < WEFT_COUNT_OF(rank->outputs); i++) {
        if (rank->outputs[i].open) {
            weft_iof_source_finish(rank->outputs[i].source);
        }
    }
    leave_if_done(proxy);
}

static void output_closed(void *context, enum weft_status)
{
    struct output *output = context;
    output->open = false;
    output->proxy->open_outputs--;
    leave_if_done(output->proxy);
}

/* Each of these two takes the descriptor, whatever happens. */
static enum weft_status forward_output(struct rank *rank, int tag)
{
    struct weft_proxy *proxy = rank->proxy;
    struct output *output = &rank->outputs[tag - WEFT_IOF_STDOUT];
    struct weft_iof_source_config config = {.stream = {rank->name, tag},
                                            .descriptor = rank->child.streams[tag],
                                            .lines = true,
                                            .quiet_if_empty =
                                                proxy->streams & WEFT_STREAMS_SHARED_OUTPUTS,
                                            .closed = output_closed,
                                            .context = output};
    enum weft_status status = weft_iof_source_create(proxy->role.iof, &config, &output->source);
    if (status != WEFT_OK) {
        proxy->role.system->ops->close(proxy->role.system, config.descriptor);
        return status;
    }
    output->proxy = proxy;
    output->open = true;
    proxy->open_outputs++;
    return WEFT_OK;
}

static enum weft_status forward_input(struct rank *rank)
{
    struct weft_proxy *proxy = rank->proxy;
    struct weft_iof_sink_config config = {
        .endpoint = {rank->name, WEFT_NAME_EXACT, WEFT_IOF_STDIN},
        .descriptor = rank->child.streams[WEFT_IOF_STDIN],
        .exclusive = true,
    };
    struct weft_iof_sink *sink = NULL;
    enum weft_status status = WEFT_OK;
    if (proxy->streams & WEFT_STREAMS_EVERY_INPUT ||
        (proxy->streams & WEFT_STREAMS_FIRST_INPUT && rank->name.rank == 0)) {
        status = weft_iof_sink_create(proxy->role.iof, &config, &sink);
        if (status == WEFT_OK) {
            return weft_iof_publish(sink, NULL, NULL);
        }
    }
    proxy->role.system->ops->close(proxy->role.system, config.descriptor);
    return status;
}

static void report_spawn_failure(struct rank *rank, enum weft_status status)
{
    struct weft_role *role = &rank->proxy->role;
    char text[128];
    snprintf(text, sizeof text, "rank %u could not be started on n%u: %s", rank->name.rank,
             weft_node_of_proxy(role->member.name), weft_status_text(status));
    WEFT_PROBE("job.rank_not_started");
    fail_job(rank->proxy, text);
}

static bool start_rank(struct rank *rank)
{
    struct weft_proxy *proxy = rank->proxy;
    struct weft_role *role = &proxy->role;
    struct weft_ticket_text ticket = weft_role_ticket(role, rank->name, role->member.name, 0);
    struct weft_spawn request = {rank->name, weft_node_of_proxy(role->member.name), ticket.text};
    enum weft_status status = role->system->ops->spawn(role->system, &request, &rank->child);
    if (status != WEFT_OK) {
        report_spawn_failure(rank, status);
        return false;
    }
    rank->exit = (struct weft_watch){rank->child.exit_descriptor, false, rank_ended};
    rank->running = weft_role_check(role, role->system->ops->watch(role->system, &rank->exit));
    if (rank->running) {
        proxy->running++;
    } else {
        role->system->ops->signal(role->system, &rank->child, SIGKILL);
        role->system->ops->close(role->system, rank->child.exit_descriptor);
    }
    weft_role_check(role, forward_input(rank));
    weft_role_check(role, forward_output(rank, WEFT_IOF_STDOUT));
    weft_role_check(role, forward_output(rank, WEFT_IOF_STDERR));
    return proxy->fault == WEFT_OK;
}

static void start(struct weft_deferred *deferred)
{
    struct weft_proxy *proxy = WEFT_CONTAINER_OF(deferred, struct weft_proxy, start);
    uint32_t started = 0;
    while (started < proxy->rank_count && start_rank(&proxy->ranks[started])) {
        started++;
    }
    /* This follows the sinks on one channel, so the launcher may send input once it has it. */
    weft_role_send(&proxy->role, WEFT_NAME_LAUNCHER,
                   (struct weft_job_message){.kind = WEFT_JOB_HELLO});
}

/* Tells the ranks that are part-way through the job. */
static void tell_of_death(struct weft_proxy *proxy, struct weft_name dead)
{
    if (weft_name_is_proxy(dead)) {
        weft_relay_flatten(&proxy->relay);
    }
    weft_router_declare_dead(&proxy->role.router, dead);
    for (uint32_t i = 0; i < proxy->rank_count; i++) {
        if (proxy->ranks[i].running && proxy->ranks[i].stage != WEFT_RANK_OUTSIDE) {
            weft_role_send(&proxy->role, proxy->ranks[i].name,
                           (struct weft_job_message){.kind = WEFT_JOB_DIED, .subject = dead});
        }
    }
}

static bool release(struct weft_proxy *proxy, const struct weft_job_message *message)
{
    enum weft_status status = (enum weft_status)message->detail;
    if (!weft_relay_open(&proxy->relay, message->gate, status)) {
        return false;
    }
    for (uint32_t i = 0; i < proxy->rank_count; i++) {
        if (proxy->ranks[i].running) {
            weft_role_send_release(&proxy->role, proxy->ranks[i].name, message->gate, status);
        }
    }
    /* This release shows that its parent has had everything, which saves asking. */
    if (message->gate == WEFT_GATE_SHUTDOWN && weft_name_is_proxy(proxy->role.upstream)) {
        weft_router_retire(&proxy->role.router, proxy->role.upstream);
    }
    return true;
}

static bool obey_launcher(struct weft_proxy *proxy, const struct weft_job_message *message)
{
    if (message->kind == WEFT_JOB_DIED) {
        tell_of_death(proxy, message->subject);
    } else if (message->kind == WEFT_JOB_SIGNAL) {
        signal_ranks(proxy, message->exit.signal);
    } else if (message->kind == WEFT_JOB_KILL) {
        proxy->killed = true;
        signal_ranks(proxy, SIGKILL);
        weft_router_retire_all(&proxy->role.router, weft_name_is_proxy);
    } else if (message->kind == WEFT_JOB_DISMISS) {
        proxy->dismissed = true;
        for (uint32_t i = 0; i < proxy->relay.children.count; i++) {
            weft_router_retire(&proxy->role.router,
                               WEFT_NAME_PROXY(proxy->relay.children.first_node + i));
        }
    } else {
        return false;
    }
    leave_if_done(proxy);
    return true;
}

static bool serve_rank(struct weft_proxy *proxy, struct weft_name from,
                       const struct weft_job_message *message)
{
    uint32_t index = from.rank - proxy->ranks[0].name.rank;
    if (index >= proxy->rank_count || !proxy->ranks[index].running) {
        return false;
    }
    if (message->kind == WEFT_JOB_ABORT) {
        weft_role_send(&proxy->role, WEFT_NAME_LAUNCHER, *message);
        return true;
    }
    struct rank *rank = &proxy->ranks[index];
    if (message->kind != WEFT_JOB_ARRIVE || (unsigned)message->gate != (unsigned)rank->stage) {
        return false;
    }
    if (rank->stage++ == WEFT_RANK_OUTSIDE) {
        weft_role_send_deaths(&proxy->role, from);
    }
    proxy->arrived[message->gate]++;
    report_if_complete(proxy, message->gate);
    return true;
}

static bool receive(struct weft_role *role, struct weft_name from,
                    const struct weft_job_message *message)
{
    struct weft_proxy *proxy = proxy_of(role);
    if (weft_name_is_rank(from)) {
        return serve_rank(proxy, from, message);
    }
    if (message->kind == WEFT_JOB_REPORT) {
        return proxy->killed || weft_relay_receive(&proxy->relay, from, message);
    }
    if (message->kind == WEFT_JOB_RELEASE) {
        return weft_name_equal(from, role->upstream) && release(proxy, message);
    }
    return weft_name_equal(from, WEFT_NAME_LAUNCHER) && obey_launcher(proxy, message);
}

static void peer_died(struct weft_role *role, struct weft_name peer)
{
    if (weft_name_equal(peer, WEFT_NAME_LAUNCHER)) {
        WEFT_PROBE("job.proxy_orphaned");
        give_up(role, WEFT_ERR_UNREACHABLE, "the launcher does not answer");
    } else if (weft_name_is_proxy(peer)) {
        weft_role_send(role, WEFT_NAME_LAUNCHER,
                       (struct weft_job_message){.kind = WEFT_JOB_LOST, .subject = peer});
    }
}

static enum weft_status assemble(struct weft_proxy *proxy,
                                 const struct weft_member_options *options,
                                 const struct weft_ticket *ticket)
{
    static const struct weft_role_ops ops = {receive, peer_died, give_up, drained};
    enum weft_status status = weft_role_init(&proxy->role, options, ticket, &ops);
    if (status != WEFT_OK) {
        return status;
    }
    if (!weft_member_iof(&proxy->role.member)) {
        return WEFT_ERR_MEMORY;
    }
    return weft_relay_init(&proxy->relay, &proxy->role);
}

enum weft_status weft_proxy_create(const struct weft_member_options *options, const char *ticket,
                                   struct weft_proxy_user *user, struct weft_proxy **proxy)
{
    struct weft_ticket parsed;
    if (weft_ticket_parse(ticket, &parsed) != WEFT_OK || !weft_name_is_proxy(parsed.name)) {
        return WEFT_ERR_MALFORMED;
    }
    uint32_t node = weft_node_of_proxy(parsed.name);
    uint32_t count = weft_job_ranks_on(parsed.shape, node);
    struct weft_proxy *made =
        weft_calloc(options->loop->system, 1, sizeof *made + count * sizeof(struct rank));
    if (!made) {
        return WEFT_ERR_MEMORY;
    }
    made->user = user;
    made->streams = parsed.streams;
    made->start.run = start;
    made->finish.run = finish;
    made->rank_count = count;
    for (uint32_t i = 0; i < count; i++) {
        made->ranks[i].proxy = made;
        made->ranks[i].name = WEFT_NAME_OF_RANK(node * parsed.shape.ranks_per_node + i);
    }
    enum weft_status status = assemble(made, options, &parsed);
    if (status != WEFT_OK) {
        weft_proxy_destroy(made);
        return status;
    }
    weft_loop_defer(options->loop, &made->start);
    *proxy = made;
    return WEFT_OK;
}

void weft_proxy_destroy(struct weft_proxy *proxy)
{
    if (!proxy) {
        return;
    }
    struct weft_system *system = proxy->role.system;
    proxy->leaving = true;
    signal_ranks(proxy, SIGKILL);
    for (uint32_t i = 0; i < proxy->rank_count; i++) {
        if (proxy->ranks[i].running) {
            system->ops->unwatch(system, &proxy->ranks[i].exit);
            system->ops->close(system, proxy->ranks[i].child.exit_descriptor);
        }
    }
    weft_role_release(&proxy->role);
    weft_relay_release(&proxy->relay);
    weft_loop_cancel(proxy->role.member.loop, &proxy->start);
    weft_loop_cancel(proxy->role.member.loop, &proxy->finish);
    weft_free(system, proxy);
}

struct weft_member *weft_proxy_member(struct weft_proxy *proxy)
{
    return &proxy->role.member;
}
