#include "core/registry/server.h"

#include "core/base/probe.h"
#include "core/registry/server_state.h"

/* A request being served. */
struct session {
    struct weft_registry_server *server;
    struct weft_name process;
    uint32_t id;
    struct weft_registry_command *commands;
    uint32_t unpacked;
    uint32_t completed;
    struct weft_buffer results;
};

static enum weft_status answer(struct session *session, struct weft_registry_result result)
{
    return weft_pack(&session->results, &weft_type_registry_result, &result, 1);
}

static enum weft_status get(struct session *session, const struct weft_registry_command *command)
{
    struct weft_registry_server *server = session->server;
    for (size_t i = 0; i < command->condition_count; i++) {
        if (!command->conditions[i].key) {
            return WEFT_ERR_ARGUMENT;
        }
    }
    struct weft_record_list found = {0};
    enum weft_status status = weft_store_get(&server->store, &command->record, command->conditions,
                                             command->condition_count, &found);
    if (status == WEFT_OK) {
        status = answer(session, (struct weft_registry_result){.records = found.items,
                                                               .record_count = found.count});
    }
    weft_record_list_release(&found, server->system);
    return status;
}

static enum weft_status list(struct session *session, const char *segment)
{
    struct weft_registry_result result = {0};
    enum weft_status status = weft_store_index(&session->server->store, segment, &result);
    if (status == WEFT_OK) {
        status = answer(session, result);
    }
    weft_free(session->server->system, (void *)result.names);
    weft_free(session->server->system, (void *)result.keys);
    return status;
}

static enum weft_status dump(struct session *session, const struct weft_registry_command *command)
{
    struct weft_text text = {.system = session->server->system};
    enum weft_status status =
        weft_registry_server_dump(session->server, command->parts, command->record.segment, &text);
    if (status == WEFT_OK) {
        status = answer(session, (struct weft_registry_result){.text = weft_text_string(&text)});
    }
    weft_text_release(&text);
    return status;
}

static enum weft_status clean_up_job(struct weft_registry_server *server, uint32_t job)
{
    struct weft_served *client;
    WEFT_HASH_FOREACH(&server->clients, client) {
        if (client->name.job == job) {
            weft_served_end(client, WEFT_ERR_CANCELLED);
        }
    }
    weft_store_delete_segment(&server->store, weft_registry_job_segment(job).text);
    return WEFT_OK;
}

static enum weft_status clean_up_process(struct weft_registry_server *server, struct weft_name name)
{
    struct weft_served *client = weft_served_find(server, name);
    if (client) {
        weft_served_end(client, WEFT_ERR_CANCELLED);
    }
    struct weft_registry_word token = weft_registry_process_token(name);
    struct weft_value_record address = {.tokens = (const char *[]){token.text}, .token_count = 1};
    struct weft_segment *each;
    WEFT_HASH_FOREACH(&server->store.segments, each) {
        address.segment = each->name;
        weft_store_delete(&server->store, &address);
    }
    return WEFT_OK;
}

static bool has_address(enum weft_registry_code code)
{
    return code <= WEFT_REGISTRY_DELETE || code == WEFT_REGISTRY_INCREMENT ||
           code == WEFT_REGISTRY_DECREMENT;
}

static enum weft_status execute(struct session *session, struct weft_registry_command *command)
{
    struct weft_registry_server *server = session->server;
    struct weft_store *store = &server->store;
    const struct weft_value_record *record = &command->record;
    struct weft_name process = session->process;
    struct weft_member *member;
    if (has_address(command->code)) {
        WEFT_WIRE_TRY(
            weft_address_prepare(server->system, record, command->code == WEFT_REGISTRY_PUT));
    }
    switch (command->code) {
    case WEFT_REGISTRY_PUT:
        return weft_store_put(store, record);
    case WEFT_REGISTRY_GET:
    case WEFT_REGISTRY_GET_IF:
        return get(session, command);
    case WEFT_REGISTRY_DELETE:
        weft_store_delete(store, record);
        return WEFT_OK;
    case WEFT_REGISTRY_DELETE_SEGMENT:
        return record->segment ? weft_store_delete_segment(store, record->segment)
                               : WEFT_ERR_ARGUMENT;
    case WEFT_REGISTRY_INDEX:
        return list(session, record->segment);
    case WEFT_REGISTRY_INCREMENT:
        return weft_store_step(store, record, 1);
    case WEFT_REGISTRY_DECREMENT:
        return weft_store_step(store, record, -1);
    case WEFT_REGISTRY_CLEANUP_JOB:
        return clean_up_job(server, command->process.job);
    case WEFT_REGISTRY_CLEANUP_PROCESS:
        return clean_up_process(server, command->process);
    case WEFT_REGISTRY_DUMP:
        return dump(session, command);
    case WEFT_REGISTRY_SUBSCRIBE:
        return weft_subscribers_add(server, process, command, NULL);
    case WEFT_REGISTRY_UNSUBSCRIBE:
        return weft_interest_withdraw(server, WEFT_NOTIFICATION_SUBSCRIPTION, process, command->id);
    case WEFT_REGISTRY_TRIGGER:
        return weft_trigger_join(server, process, command, &member);
    case WEFT_REGISTRY_CANCEL_TRIGGER:
        return weft_interest_withdraw(server, WEFT_NOTIFICATION_TRIGGER, process, command->id);
    case WEFT_REGISTRY_ARRIVE:
        return weft_arrivals_admit(server, process, command);
    case WEFT_REGISTRY_COMPOUND:
        break;
    }
    return WEFT_ERR_INTERNAL;
}

static void tell_watchers(struct weft_registry_server *server)
{
    weft_subscribers_flush(server);
    weft_triggers_evaluate(server);
}

static enum weft_status execute_all(struct session *session)
{
    for (; session->completed < session->unpacked; session->completed++) {
        struct weft_registry_command *command = &session->commands[session->completed];
        enum weft_status status = execute(session, command);
        weft_observe(session->server->system,
                     &(struct weft_event){
                         &weft_event_registry_execute,
                         {weft_name_key(session->process), session->id, command->code, status},
                         command});
        tell_watchers(session->server);
        WEFT_WIRE_TRY(status);
    }
    return WEFT_OK;
}

/* Nothing runs unless the whole request is sound. */
static enum weft_status unpack_all(struct session *session, unsigned code,
                                   struct weft_reader *reader)
{
    struct weft_registry_server *server = session->server;
    uint64_t count = weft_get(reader, 4);
    struct weft_buffer body;
    WEFT_WIRE_TRY(weft_registry_open_body(&body, server->system, server->types, reader));
    if (count * weft_type_registry_command.least_wire_bytes > body.length) {
        return WEFT_ERR_MALFORMED;
    }
    session->commands = weft_alloc(server->system, WEFT_MAX(count, 1) * sizeof *session->commands);
    if (!session->commands) {
        return WEFT_ERR_MEMORY;
    }
    for (; session->unpacked < count; session->unpacked++) {
        WEFT_WIRE_TRY(weft_registry_body_status(weft_unpack_one(
            &body, &weft_type_registry_command, &session->commands[session->unpacked])));
    }
    bool as_announced =
        code == WEFT_REGISTRY_COMPOUND || (count == 1 && session->commands[0].code == code);
    return as_announced && weft_buffer_exhausted(&body) ? WEFT_OK : WEFT_ERR_MALFORMED;
}

static void reply(struct session *session, unsigned code, enum weft_status status)
{
    uint8_t header[WEFT_REGISTRY_HEADER_MAX] = {code};
    weft_put(weft_put(weft_put(header + 1, session->id, 4), status, 1), session->completed, 4);
    struct weft_span parts[] = {{header, sizeof header}, weft_buffer_payload(&session->results)};
    weft_observe(session->server->system,
                 WEFT_EVENT(weft_event_registry_reply, weft_name_key(session->process), session->id,
                            status));
    weft_outbox_send(session->server, session->process, parts, parts[1].length > 0 ? 2 : 1);
}

static void refuse(struct weft_registry_server *server)
{
    WEFT_PROBE("registry.malformed_request");
    server->dropped++;
}

static void receive(struct weft_control_listener *listener, struct weft_name from,
                    struct weft_span payload)
{
    struct weft_registry_server *server =
        WEFT_CONTAINER_OF(listener, struct weft_registry_server, listener);
    struct weft_reader reader = weft_reader_of(payload);
    unsigned code = (unsigned)weft_get(&reader, 1);
    struct session session = {
        .server = server, .process = from, .id = (uint32_t)weft_get(&reader, 4)};
    if (reader.overrun || code > WEFT_REGISTRY_COMPOUND) {
        refuse(server);
        return;
    }
    weft_buffer_init(&session.results, server->system, WEFT_BUFFER_PLAIN);
    const struct weft_served *client = weft_served_find(server, from);
    enum weft_status status =
        client && client->dead ? WEFT_ERR_PEER_DIED : unpack_all(&session, code, &reader);
    if (status == WEFT_OK) {
        status = execute_all(&session);
    } else if (status == WEFT_ERR_MALFORMED) {
        refuse(server);
    }
    reply(&session, code, status);
    for (uint32_t i = 0; i < session.unpacked; i++) {
        weft_item_release(&weft_type_registry_command, server->system, &session.commands[i]);
    }
    weft_free(server->system, session.commands);
    weft_buffer_release(&session.results);
}

void weft_registry_server_peer_died(struct weft_registry_server *server, struct weft_name peer)
{
    struct weft_served *client = weft_served_open(server, peer);
    if (client) {
        client->dead = true;
    } else {
        server->forgot_a_death = true;
    }
    weft_arrivals_mourn(server, peer);
    if (client) {
        weft_served_end(client, WEFT_ERR_PEER_DIED);
    }
    tell_watchers(server);
}

static void peer_died(struct weft_control_listener *listener, struct weft_name peer)
{
    weft_registry_server_peer_died(
        WEFT_CONTAINER_OF(listener, struct weft_registry_server, listener), peer);
}

struct weft_registry_server *weft_registry_server_create(struct weft_control *control,
                                                         const struct weft_type_table *types)
{
    struct weft_system *system = control->loop->system;
    struct weft_registry_server *server = weft_alloc(system, sizeof *server);
    if (!server) {
        return NULL;
    }
    *server =
        (struct weft_registry_server){.listener = {.receive = receive, .peer_died = peer_died},
                                      .control = control,
                                      .system = system,
                                      .types = types,
                                      .store.system = system};
    TAILQ_INIT(&server->due_subscribers);
    TAILQ_INIT(&server->due_triggers);
    weft_arrivals_init(server);
    weft_outbox_init(server);
    control->listeners[WEFT_CONTROL_REGISTRY_SERVER] = &server->listener;
    return server;
}

void weft_registry_server_destroy(struct weft_registry_server *server)
{
    if (!server) {
        return;
    }
    server->control->listeners[WEFT_CONTROL_REGISTRY_SERVER] = NULL;
    weft_served_release_all(server);
    weft_outbox_release(server);
    weft_store_release(&server->store);
    weft_free(server->system, server);
}

uint64_t weft_registry_server_dropped(const struct weft_registry_server *server)
{
    return server->dropped;
}
