/* Gathers commands into requests, and completes them when their replies come. */
#include "core/registry/client_state.h"

struct weft_registry_batch *weft_registry_begin(struct weft_registry *registry)
{
    struct weft_registry_batch *batch = weft_alloc(registry->system, sizeof *batch);
    if (batch) {
        *batch = (struct weft_registry_batch){.registry = registry, .code = WEFT_REGISTRY_COMPOUND};
        weft_buffer_init(&batch->body, registry->system, WEFT_BUFFER_PLAIN);
    }
    return batch;
}

static enum weft_status reserve_step(struct weft_registry_batch *batch)
{
    if (batch->count < batch->capacity) {
        return WEFT_OK;
    }
    struct weft_system *system = batch->registry->system;
    size_t capacity = 2 * batch->capacity + 4;
    void *steps = system->ops->resize(system, batch->steps, capacity * sizeof *batch->steps);
    if (!steps) {
        return WEFT_ERR_MEMORY;
    }
    batch->steps = steps;
    batch->capacity = capacity;
    return WEFT_OK;
}

enum weft_status weft_registry_add(struct weft_registry_batch *batch,
                                   const struct weft_registry_command *command)
{
    WEFT_WIRE_TRY(batch->registry->closed);
    if ((unsigned)command->code >= WEFT_REGISTRY_COMPOUND ||
        (weft_registry_has_trigger(command->code) && !command->trigger)) {
        return WEFT_ERR_ARGUMENT;
    }
    WEFT_WIRE_TRY(reserve_step(batch));
    struct weft_batch_step step = {.code = command->code};
    enum weft_status status = weft_handlers_add(batch->registry, command, &step);
    if (status == WEFT_OK) {
        status = weft_pack(&batch->body, &weft_type_registry_command, command, 1);
    }
    if (status != WEFT_OK) {
        weft_handlers_forget(batch->registry, &step);
        return status;
    }
    if (weft_registry_withdraws(command->code)) {
        step = (struct weft_batch_step){command->code, command->id, 1};
    }
    batch->steps[batch->count++] = step;
    return WEFT_OK;
}

/* Forgets the handlers that the commands ended, and those that they did not get to register. */
static void settle_handlers(struct weft_registry_batch *batch, enum weft_status status,
                            size_t completed)
{
    for (size_t i = 0; i < batch->count; i++) {
        bool gone = i < completed || (i == completed && status == WEFT_ERR_NOT_FOUND);
        if (weft_registry_withdraws(batch->steps[i].code) ? gone : i >= completed) {
            weft_handlers_forget(batch->registry, &batch->steps[i]);
        }
    }
}

static void destroy(struct weft_registry_batch *batch)
{
    struct weft_system *system = batch->registry->system;
    for (size_t i = 0; batch->results && i < batch->count; i++) {
        if (weft_registry_has_result(batch->steps[i].code)) {
            weft_item_release(&weft_type_registry_result, system, &batch->results[i]);
        }
    }
    weft_buffer_release(&batch->body);
    weft_free(system, batch->results);
    weft_free(system, batch->steps);
    weft_free(system, batch);
}

void weft_registry_abandon(struct weft_registry_batch *batch)
{
    settle_handlers(batch, WEFT_ERR_CANCELLED, 0);
    destroy(batch);
}

static enum weft_status send_request(struct weft_registry_batch *batch)
{
    struct weft_registry *registry = batch->registry;
    WEFT_WIRE_TRY(registry->closed);
    batch->results =
        weft_calloc(registry->system, WEFT_MAX(batch->count, 1), sizeof *batch->results);
    if (!batch->results) {
        return WEFT_ERR_MEMORY;
    }
    batch->id = ++registry->requests_made;
    uint8_t header[9] = {batch->code};
    weft_put(weft_put(header + 1, batch->id, 4), batch->count, 4);
    struct weft_span parts[] = {{header, sizeof header}, weft_buffer_payload(&batch->body)};
    return registry->control->send(registry->control, registry->server,
                                   WEFT_CONTROL_REGISTRY_SERVER, parts,
                                   parts[1].length > 0 ? 2 : 1);
}

enum weft_status weft_registry_execute(struct weft_registry_batch *batch, weft_registry_done *done,
                                       void *context)
{
    struct weft_registry *registry = batch->registry;
    enum weft_status status = send_request(batch);
    if (status != WEFT_OK) {
        weft_registry_abandon(batch);
        return status;
    }
    weft_buffer_release(&batch->body);
    batch->done = done;
    batch->context = context;
    TAILQ_INSERT_TAIL(&registry->requests, batch, link);
    weft_registry_wait_more(registry);
    weft_observe(registry->system,
                 WEFT_EVENT(weft_event_registry_submit, weft_name_key(registry->control->self),
                            batch->id, batch->code));
    return WEFT_OK;
}

enum weft_status weft_registry_submit(struct weft_registry *registry,
                                      const struct weft_registry_command *command,
                                      weft_registry_done *done, void *context)
{
    struct weft_registry_batch *batch = weft_registry_begin(registry);
    if (!batch) {
        return WEFT_ERR_MEMORY;
    }
    enum weft_status status = weft_registry_add(batch, command);
    if (status != WEFT_OK) {
        weft_registry_abandon(batch);
        return status;
    }
    batch->code = command->code;
    return weft_registry_execute(batch, done, context);
}

void weft_request_finish(struct weft_registry_batch *request, enum weft_status status,
                         size_t completed)
{
    struct weft_registry *registry = request->registry;
    TAILQ_REMOVE(&registry->requests, request, link);
    weft_registry_wait_less(registry);
    settle_handlers(request, status, completed);
    weft_observe(registry->system,
                 WEFT_EVENT(weft_event_registry_complete, weft_name_key(registry->control->self),
                            request->id, status));
    if (request->done) {
        request->done(request->context, status, request->results, completed);
    }
    destroy(request);
}

/* On failure, cuts `*completed` back to the commands whose results are in hand. */
static enum weft_status read_results(struct weft_registry_batch *request,
                                     const struct weft_reader *reader, size_t *completed)
{
    const struct weft_registry *registry = request->registry;
    struct weft_buffer body;
    enum weft_status status =
        weft_registry_open_body(&body, registry->system, registry->types, reader);
    size_t read = 0;
    while (status == WEFT_OK && read < *completed) {
        if (weft_registry_has_result(request->steps[read].code)) {
            status = weft_unpack_one(&body, &weft_type_registry_result, &request->results[read]);
        }
        read += status == WEFT_OK;
    }
    *completed = read;
    if (status == WEFT_OK && !weft_buffer_exhausted(&body)) {
        return WEFT_ERR_MALFORMED;
    }
    return weft_registry_body_status(status);
}

void weft_request_reply(struct weft_registry *registry, unsigned code, struct weft_reader *reader)
{
    uint64_t id = weft_get(reader, 4);
    /* Replies come in the order of their requests, so this finds the first. */
    struct weft_registry_batch *request = TAILQ_FIRST(&registry->requests);
    while (request && request->id != id) {
        request = TAILQ_NEXT(request, link);
    }
    if (reader->overrun || !request) {
        weft_registry_note_dropped(registry);
        return;
    }
    uint64_t status = weft_get(reader, 1);
    size_t completed = weft_get(reader, 4);
    enum weft_status reading = WEFT_ERR_MALFORMED;
    if (code == request->code && status < WEFT_STATUS_COUNT && completed <= request->count &&
        (status != WEFT_OK || completed == request->count)) {
        reading = read_results(request, reader, &completed);
    } else {
        completed = 0;
    }
    if (reading == WEFT_ERR_MALFORMED) {
        weft_registry_note_dropped(registry);
    }
    /* Callers rely on an error belonging to one of the commands. */
    completed -=
        completed > 0 && completed == request->count && (reading != WEFT_OK || status != WEFT_OK);
    weft_request_finish(request, reading != WEFT_OK ? reading : (enum weft_status)status,
                        completed);
}

struct blocked {
    bool done;
    enum weft_status status;
    struct weft_registry_result *results;
    size_t completed;
};

static void unblock(void *context, enum weft_status status,
                    const struct weft_registry_result *results, size_t completed)
{
    struct blocked *blocked = context;
    *blocked = (struct blocked){true, status, blocked->results, completed};
    for (size_t i = 0; blocked->results && i < completed; i++) {
        /* Taking them over saves a copy, which could fail. */
        blocked->results[i] = results[i];
        ((struct weft_registry_result *)results)[i] = (struct weft_registry_result){0};
    }
}

static enum weft_status await(struct weft_loop *loop, const struct blocked *blocked)
{
    while (!blocked->done) {
        weft_loop_turn(loop);
    }
    return blocked->status;
}

enum weft_status weft_registry_call(struct weft_registry *registry,
                                    const struct weft_registry_command *command,
                                    struct weft_registry_result *result)
{
    struct blocked blocked = {.results = result};
    if (result) {
        *result = (struct weft_registry_result){0};
    }
    WEFT_WIRE_TRY(weft_registry_submit(registry, command, unblock, &blocked));
    return await(registry->control->loop, &blocked);
}

enum weft_status weft_registry_execute_call(struct weft_registry_batch *batch,
                                            struct weft_registry_result *results, size_t *completed)
{
    struct weft_loop *loop = batch->registry->control->loop;
    struct blocked blocked = {.results = results};
    for (size_t i = 0; results && i < batch->count; i++) {
        results[i] = (struct weft_registry_result){0};
    }
    enum weft_status status = weft_registry_execute(batch, unblock, &blocked);
    if (status == WEFT_OK) {
        status = await(loop, &blocked);
    }
    if (completed) {
        *completed = blocked.completed;
    }
    return status;
}
