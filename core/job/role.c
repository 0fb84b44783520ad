#include "core/job/role.h"

#include "core/base/probe.h"
#include "core/iof/proxy.h"
#include "core/job/tree.h"
#include "core/registry/client.h"

/* A lookup on behalf of a process further down the tree. */
struct weft_question {
    struct weft_lookup lookup;
    struct weft_role *role;
    struct weft_name asker;
    struct weft_name subject;
    LIST_ENTRY(weft_question) link;
};

static struct weft_role *role_of_member(struct weft_member *member)
{
    return WEFT_CONTAINER_OF(member, struct weft_role, member);
}

bool weft_role_check(struct weft_role *role, enum weft_status status)
{
    if (status != WEFT_OK && status != WEFT_ERR_PEER_DIED && role->ops) {
        role->ops->broke(role, status, weft_status_text(status));
    }
    return status == WEFT_OK;
}

enum weft_status weft_role_send(struct weft_role *role, struct weft_name to,
                                struct weft_job_message message)
{
    uint8_t header[WEFT_JOB_HEADER_BYTES];
    weft_job_message_encode(&message, header);
    struct weft_span parts[] = {{header, sizeof header}, message.tail};
    struct weft_control *control = role->member.control;
    enum weft_status status =
        control->send(control, to, WEFT_CONTROL_JOB, parts, message.tail.length > 0 ? 2 : 1);
    weft_role_check(role, status);
    return status;
}

void weft_role_send_release(struct weft_role *role, struct weft_name to, enum weft_job_gate gate,
                            enum weft_status status)
{
    uint8_t contacts[WEFT_BLOCK_BYTES];
    struct weft_job_message message = {
        .kind = WEFT_JOB_RELEASE, .gate = gate, .detail = status, .tail.data = contacts};
    if (gate == WEFT_GATE_STARTUP) {
        uint32_t rank = weft_name_is_rank(to)
                            ? to.rank
                            : weft_node_of_proxy(to) * role->member.shape.ranks_per_node;
        struct weft_contacts_writer list = {.start = contacts};
        weft_directory_list_block(&role->router.directory, rank, &list);
        message.tail.length = list.length;
    }
    weft_role_send(role, to, message);
}

struct obituaries {
    struct weft_role *role;
    struct weft_name to;
};

static void send_death(void *context, struct weft_name dead)
{
    const struct obituaries *obituaries = context;
    WEFT_PROBE("job.death_told_late");
    weft_role_send(obituaries->role, obituaries->to,
                   (struct weft_job_message){.kind = WEFT_JOB_DIED, .subject = dead});
}

void weft_role_send_deaths(struct weft_role *role, struct weft_name to)
{
    weft_router_visit_dead(&role->router, send_death, &(struct obituaries){role, to});
}

struct weft_ticket_text weft_role_ticket(struct weft_role *role, struct weft_name child,
                                         struct weft_name upstream, uint8_t streams)
{
    return weft_ticket_format(&(struct weft_ticket){
        .key = role->key,
        .name = child,
        .shape = role->member.shape,
        .streams = streams,
        .upstream = upstream,
        .upstream_address = *weft_router_address(&role->router, upstream),
        .launcher_address = *weft_router_address(&role->router, WEFT_NAME_LAUNCHER),
    });
}

void weft_role_observe(struct weft_role *role, struct weft_event *event)
{
    event->detail = &role->key;
    weft_observe(role->system, event);
}

static void forget_question(struct weft_question *question)
{
    LIST_REMOVE(question, link);
    weft_free(question->role->system, question);
}

/* The dead get no answer: everyone is told of a death, or else it ends the job. */
static void answer(struct weft_lookup *lookup, enum weft_status status,
                   const struct weft_address *address)
{
    struct weft_question *question = WEFT_CONTAINER_OF(lookup, struct weft_question, lookup);
    struct weft_role *role = question->role;
    if (status == WEFT_OK) {
        uint8_t contacts[WEFT_LISTED_CONTACT_BYTES + WEFT_BLOCK_BYTES];
        struct weft_contacts_writer list = {.start = contacts};
        weft_contacts_add(&list, question->subject, address);
        if (weft_name_is_rank(question->subject)) {
            weft_directory_list_block(&role->router.directory, question->subject.rank, &list);
        }
        weft_role_send(role, question->asker,
                       (struct weft_job_message){.kind = WEFT_JOB_CONTACTS,
                                                 .subject = question->subject,
                                                 .tail = {contacts, list.length}});
    }
    forget_question(question);
}

static void take_question(struct weft_role *role, struct weft_name asker, struct weft_name subject)
{
    struct weft_question *question = weft_alloc_cold(role->system, sizeof *question);
    if (!question) {
        weft_role_check(role, WEFT_ERR_MEMORY);
        return;
    }
    *question = (struct weft_question){
        .lookup.done = answer, .role = role, .asker = asker, .subject = subject};
    LIST_INSERT_HEAD(&role->questions, question, link);
    if (!weft_role_check(role, weft_router_lookup(&role->router, subject, &question->lookup))) {
        forget_question(question);
    }
}

static void learn_contacts(struct weft_role *role, struct weft_span contacts)
{
    struct weft_contacts_reader list = {.bytes = weft_reader_of(contacts)};
    struct weft_name name;
    struct weft_address address;
    while (weft_contacts_next(&list, &name, &address)) {
        weft_role_check(role, weft_router_learn(&role->router, name, &address));
    }
}

static void learn(struct weft_role *role, const struct weft_job_message *message)
{
    if (message->kind == WEFT_JOB_REPORT) {
        struct weft_reader reader = weft_reader_of(message->tail);
        for (struct weft_node_report report; weft_node_report_get(&reader, &report);) {
            learn_contacts(role, report.contacts);
        }
    } else if (message->kind == WEFT_JOB_CONTACTS || message->kind == WEFT_JOB_ARRIVE ||
               message->kind == WEFT_JOB_RELEASE) {
        learn_contacts(role, message->tail);
    }
}

static void receive(struct weft_control_listener *listener, struct weft_name from,
                    struct weft_span payload)
{
    struct weft_role *role = WEFT_CONTAINER_OF(listener, struct weft_role, listener);
    struct weft_job_message message;
    if (!weft_job_message_decode(payload, role->member.shape, &message)) {
        WEFT_PROBE("job.malformed");
        return;
    }
    learn(role, &message);
    if (message.kind == WEFT_JOB_LOOKUP) {
        take_question(role, from, message.subject);
    } else if (message.kind == WEFT_JOB_CONTACTS) {
        weft_router_answered(&role->router, message.subject);
    } else if (!role->ops->receive(role, from, &message)) {
        WEFT_PROBE("job.unexpected");
    }
}

static void peer_died(struct weft_control_listener *listener, struct weft_name peer)
{
    struct weft_role *role = WEFT_CONTAINER_OF(listener, struct weft_role, listener);
    role->ops->peer_died(role, peer);
}

static void ask(struct weft_router *router, struct weft_name peer)
{
    struct weft_role *role = role_of_member(router->member);
    /* The launcher has nobody to ask. Every address reaches it before the start-up gate opens. */
    if (!weft_name_equal(role->upstream, role->member.name)) {
        weft_role_send(role, role->upstream,
                       (struct weft_job_message){.kind = WEFT_JOB_LOOKUP, .subject = peer});
    }
}

static void router_broke(struct weft_router *router, enum weft_status status)
{
    weft_role_check(role_of_member(router->member), status);
}

static void router_drained(struct weft_router *router)
{
    struct weft_role *role = role_of_member(router->member);
    role->ops->drained(role);
}

static bool settings_valid(const struct weft_job_settings *settings)
{
    return settings->fanout >= 1 && settings->fanout <= WEFT_JOB_MAX_FANOUT &&
           settings->probe_after_ns > 0 && settings->control_window >= 1 &&
           settings->control_window <= 100 && settings->control_timeout_ns >= 1000 &&
           settings->control_timeout_ns <= 1000000000;
}

enum weft_status weft_role_init(struct weft_role *role, const struct weft_member_options *options,
                                const struct weft_ticket *ticket, const struct weft_role_ops *ops)
{
    static const struct weft_router_user router_user = {ask, router_broke, router_drained};
    struct weft_member *member = &role->member;
    *member = (struct weft_member){
        .loop = options->loop,
        .name = ticket->name,
        .shape = ticket->shape,
        .settings = options->settings ? *options->settings : weft_settings_default(),
    };
    role->system = options->loop->system;
    role->key = ticket->key;
    role->upstream = ticket->upstream;
    if (!settings_valid(&member->settings.job)) {
        return WEFT_ERR_ARGUMENT;
    }
    struct weft_qos_config config = {
        .loop = options->loop, .port = options->port, .self = ticket->name, .job_key = ticket->key};
    enum weft_status status = weft_qos_create(&config, &member->qos);
    if (status != WEFT_OK) {
        return status;
    }
    weft_router_init(&role->router, member, options, &router_user);
    role->listener = (struct weft_control_listener){.receive = receive, .peer_died = peer_died};
    member->control->listeners[WEFT_CONTROL_JOB] = &role->listener;
    role->ops = ops;
    if (weft_name_equal(ticket->upstream, ticket->name)) {
        return WEFT_OK;
    }
    status = weft_router_learn(&role->router, WEFT_NAME_LAUNCHER, &ticket->launcher_address);
    return status == WEFT_OK
               ? weft_router_learn(&role->router, ticket->upstream, &ticket->upstream_address)
               : status;
}

void weft_role_silence(struct weft_role *role)
{
    role->ops = NULL;
    role->listener = (struct weft_control_listener){0};
}

void weft_role_release(struct weft_role *role)
{
    if (!role->member.control) {
        return;
    }
    weft_role_silence(role);
    weft_iof_proxy_destroy(role->iof);
    weft_registry_destroy(role->registry);
    weft_router_release(&role->router);
    while (!LIST_EMPTY(&role->questions)) {
        forget_question(LIST_FIRST(&role->questions));
    }
}

static void forwarding_failed(void *owner, enum weft_status status, const char *message)
{
    struct weft_role *role = owner;
    if (role->ops) {
        role->ops->broke(role, status, message);
    }
}

struct weft_iof_config weft_role_iof_config(struct weft_role *role)
{
    return (struct weft_iof_config){.control = role->member.control,
                                    .failed = forwarding_failed,
                                    .owner = role,
                                    .job_key = role->key,
                                    .probe_after_ns = role->member.settings.job.probe_after_ns,
                                    .window_bytes = role->member.settings.iof_window_bytes};
}

struct weft_registry *weft_member_registry(struct weft_member *member)
{
    struct weft_role *role = role_of_member(member);
    if (!role->registry) {
        role->registry = weft_registry_create(member->control, WEFT_NAME_LAUNCHER, NULL);
    }
    return role->registry;
}

struct weft_iof_proxy *weft_member_iof(struct weft_member *member)
{
    struct weft_role *role = role_of_member(member);
    struct weft_iof_config config = weft_role_iof_config(role);
    if (!role->iof && weft_iof_proxy_create(&config, &role->iof) != WEFT_OK) {
        role->iof = NULL;
    }
    return role->iof;
}

enum weft_status weft_member_lookup(struct weft_member *member, struct weft_name name,
                                    struct weft_lookup *lookup)
{
    return weft_router_lookup(&role_of_member(member)->router, name, lookup);
}
