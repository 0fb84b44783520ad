#include "core/job/runtime.h"

#include <string.h>

#include "core/base/assert.h"
#include "core/base/probe.h"
#include "core/job/launcher.h"
#include "core/job/role.h"
#include "core/job/tree.h"
#include "core/p2p/p2p.h"

enum place {
    AT_WORK,
    DRAINING, /* Before it arrives at the shutdown gate. */
    AT_GATE,
    PASSING, /* `done` is about to be called. */
};

struct weft_runtime {
    struct weft_role role;
    struct weft_fragment *fragment;
    struct weft_p2p *p2p;
    bool alone;
    enum weft_status fault; /* Once set, no gate can be passed. */

    unsigned gates_entered;
    enum place place;
    enum weft_status verdict;
    weft_runtime_done *done;
    void *context;
    struct weft_deferred pass;
    struct weft_patience patience;
};

static struct weft_runtime *runtime_of(struct weft_role *role)
{
    return WEFT_CONTAINER_OF(role, struct weft_runtime, role);
}

static enum weft_job_gate current_gate(const struct weft_runtime *runtime)
{
    return (enum weft_job_gate)(runtime->gates_entered - 1);
}

static void pass(struct weft_deferred *deferred)
{
    struct weft_runtime *runtime = WEFT_CONTAINER_OF(deferred, struct weft_runtime, pass);
    runtime->place = AT_WORK;
    if (!runtime->alone) {
        weft_role_observe(&runtime->role,
                          WEFT_EVENT(weft_job_passed, current_gate(runtime),
                                     runtime->role.member.name.rank, runtime->verdict));
    }
    runtime->done(runtime->context, runtime->verdict);
}

static void stop_waiting(struct weft_runtime *runtime, enum weft_status verdict)
{
    runtime->place = PASSING;
    runtime->verdict = verdict;
    weft_patience_stop(&runtime->patience);
    weft_loop_defer(runtime->role.member.loop, &runtime->pass);
}

static void give_up(struct weft_runtime *runtime, enum weft_status fault)
{
    if (runtime->fault == WEFT_OK) {
        runtime->fault = fault;
    }
    if (runtime->place != AT_WORK) {
        stop_waiting(runtime, runtime->fault);
    }
}

static void arrive(void *context)
{
    struct weft_runtime *runtime = context;
    struct weft_role *role = &runtime->role;
    uint8_t contact[WEFT_LISTED_CONTACT_BYTES];
    struct weft_job_message message = {.kind = WEFT_JOB_ARRIVE, .gate = current_gate(runtime)};
    if (message.gate == WEFT_GATE_STARTUP) {
        struct weft_contacts_writer list = {.start = contact};
        weft_contacts_add(&list, role->member.name, &role->router.address);
        message.tail = (struct weft_span){contact, list.length};
    }
    runtime->place = AT_GATE;
    weft_role_observe(role, WEFT_EVENT(weft_job_arrived, message.gate, role->member.name.rank));
    weft_role_send(role, role->upstream, message);
}

static void enter(struct weft_runtime *runtime, enum weft_job_gate gate, weft_runtime_done *done,
                  void *context)
{
    WEFT_ASSERT(runtime->place == AT_WORK && runtime->gates_entered == gate);
    runtime->gates_entered++;
    runtime->done = done;
    runtime->context = context;
    if (runtime->alone || runtime->fault != WEFT_OK) {
        stop_waiting(runtime, runtime->fault);
        return;
    }
    weft_patience_start(&runtime->patience, &runtime->role.member);
    if (gate == WEFT_GATE_STARTUP) {
        weft_loop_aside(runtime->role.member.loop, arrive, runtime);
    } else {
        runtime->place = DRAINING;
        weft_router_drain(&runtime->role.router);
    }
}

static void drained(struct weft_role *role)
{
    if (runtime_of(role)->place == DRAINING) {
        arrive(runtime_of(role));
    }
}

static void probe_proxy(struct weft_patience *patience)
{
    struct weft_role *role = &WEFT_CONTAINER_OF(patience, struct weft_runtime, patience)->role;
    role->member.control->probe(role->member.control, role->upstream);
}

static bool receive(struct weft_role *role, struct weft_name from,
                    const struct weft_job_message *message)
{
    struct weft_runtime *runtime = runtime_of(role);
    if (!weft_name_equal(from, role->upstream)) {
        return false;
    }
    if (message->kind == WEFT_JOB_DIED) {
        weft_router_declare_dead(&role->router, message->subject);
        return true;
    }
    if (message->kind != WEFT_JOB_RELEASE || runtime->place != AT_GATE ||
        message->gate != current_gate(runtime)) {
        return false;
    }
    stop_waiting(runtime, (enum weft_status)message->detail);
    return true;
}

static void peer_died(struct weft_role *role, struct weft_name peer)
{
    if (weft_name_equal(peer, role->upstream)) {
        WEFT_PROBE("job.rank_orphaned");
        give_up(runtime_of(role), WEFT_ERR_UNREACHABLE);
    }
}

static void broke(struct weft_role *role, enum weft_status status, const char *why)
{
    struct weft_runtime *runtime = runtime_of(role);
    /* Away from a gate, no caller is there to take the error, and peers may wait for ever. */
    if (runtime->place == AT_WORK && runtime->fault == WEFT_OK) {
        weft_fail(role->system, WEFT_FAILURE_EXIT, "%s cannot go on: %s",
                  weft_name_format(role->member.name).text, why);
    }
    give_up(runtime, status);
}

static enum weft_status assemble(struct weft_runtime *runtime,
                                 const struct weft_member_options *options,
                                 const struct weft_ticket *ticket)
{
    static const struct weft_role_ops ops = {receive, peer_died, broke, drained};
    struct weft_member *member = &runtime->role.member;
    enum weft_status status = weft_role_init(&runtime->role, options, ticket, &ops);
    if (status == WEFT_OK) {
        status = weft_fragment_create(member->control, options->rdma, member->shape.ranks,
                                      &member->settings.fragment, &runtime->fragment);
    }
    if (status == WEFT_OK) {
        status = weft_p2p_create(weft_fragment_transport(runtime->fragment), &runtime->p2p);
    }
    if (status == WEFT_OK && runtime->alone) {
        weft_router_retire(&runtime->role.router, WEFT_NAME_LAUNCHER);
    }
    return status;
}

enum weft_status weft_runtime_create(const struct weft_member_options *options, const char *ticket,
                                     struct weft_runtime **runtime)
{
    struct weft_ticket parsed = {
        .name = WEFT_NAME_OF_RANK(0), .upstream = WEFT_NAME_OF_RANK(0), .shape = {1, 1}};
    if (ticket &&
        (weft_ticket_parse(ticket, &parsed) != WEFT_OK || !weft_name_is_rank(parsed.name))) {
        return WEFT_ERR_MALFORMED;
    }
    struct weft_runtime *made = weft_alloc_cold(options->loop->system, sizeof *made);
    if (!made) {
        return WEFT_ERR_MEMORY;
    }
    *made =
        (struct weft_runtime){.alone = !ticket, .pass.run = pass, .patience.probe = probe_proxy};
    enum weft_status status = assemble(made, options, &parsed);
    if (status != WEFT_OK) {
        weft_runtime_destroy(made);
        return status;
    }
    *runtime = made;
    return WEFT_OK;
}

void weft_runtime_destroy(struct weft_runtime *runtime)
{
    if (!runtime) {
        return;
    }
    weft_role_silence(&runtime->role);
    weft_p2p_destroy(runtime->p2p);
    weft_fragment_destroy(runtime->fragment);
    weft_role_release(&runtime->role);
    weft_patience_stop(&runtime->patience);
    weft_loop_cancel(runtime->role.member.loop, &runtime->pass);
    weft_free(runtime->role.system, runtime);
}

struct weft_member *weft_runtime_member(struct weft_runtime *runtime)
{
    return &runtime->role.member;
}

struct weft_fragment *weft_runtime_fragment(struct weft_runtime *runtime)
{
    return runtime->fragment;
}

struct weft_p2p *weft_runtime_p2p(struct weft_runtime *runtime)
{
    return runtime->p2p;
}

void weft_runtime_join_async(struct weft_runtime *runtime, weft_runtime_done *done, void *context)
{
    enter(runtime, WEFT_GATE_STARTUP, done, context);
}

void weft_runtime_leave_async(struct weft_runtime *runtime, weft_runtime_done *done, void *context)
{
    enter(runtime, WEFT_GATE_SHUTDOWN, done, context);
}

static void ignore(void *, enum weft_status)
{
}

static enum weft_status wait_at(struct weft_runtime *runtime, enum weft_job_gate gate)
{
    enter(runtime, gate, ignore, NULL);
    while (runtime->place != AT_WORK) {
        weft_loop_turn(runtime->role.member.loop);
    }
    return runtime->verdict;
}

enum weft_status weft_runtime_join(struct weft_runtime *runtime)
{
    return wait_at(runtime, WEFT_GATE_STARTUP);
}

enum weft_status weft_runtime_leave(struct weft_runtime *runtime)
{
    return wait_at(runtime, WEFT_GATE_SHUTDOWN);
}

enum weft_status weft_runtime_abort(struct weft_runtime *runtime, enum weft_failure_kind kind,
                                    int status, const char *message)
{
    if (runtime->alone) {
        return WEFT_ERR_CLOSED;
    }
    return weft_role_send(
        &runtime->role, runtime->role.upstream,
        (struct weft_job_message){.kind = WEFT_JOB_ABORT,
                                  .detail = kind,
                                  .exit.code = status,
                                  .tail = {message, strnlen(message, WEFT_JOB_MESSAGE_BYTES - 1)}});
}

void weft_runtime_describe(const struct weft_runtime *runtime, struct weft_text *text)
{
    if (runtime->place == AT_GATE) {
        weft_text_printf(text, "waits at the %s gate\n",
                         weft_job_gate_names[current_gate(runtime)]);
    } else if (runtime->place == DRAINING) {
        weft_text_printf(text, "waits for its control messages to arrive, in order to leave\n");
    }
}
