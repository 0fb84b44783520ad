#include "core/registry/gate.h"

#include "core/registry/client_state.h"

/* The reply and the gate's own news come in either order; a refusal means no news will. */
struct passage {
    struct weft_system *system;
    weft_gate_done *done;
    void *context;
    bool answered;
    bool decided;
};

static void progress(struct passage *passage, bool decisive, enum weft_status status)
{
    struct passage before = *passage;
    passage->decided |= decisive;
    if (passage->answered && passage->decided) {
        weft_free(passage->system, passage);
    }
    if (decisive && !before.decided) {
        before.done(before.context, status);
    }
}

static void answered(void *context, enum weft_status status, const struct weft_registry_result *,
                     size_t)
{
    struct passage *passage = context;
    passage->answered = true;
    progress(passage, status != WEFT_OK, status);
}

static void decided(void *context, enum weft_status status, const struct weft_notification *)
{
    progress(context, true, status);
}

static enum weft_status gather(struct weft_registry_batch *batch, const struct weft_gate *gate,
                               const struct weft_value_record *records, size_t record_count,
                               struct passage *passage)
{
    for (size_t i = 0; i < record_count; i++) {
        WEFT_WIRE_TRY(
            weft_registry_add(batch, &(struct weft_registry_command){.code = WEFT_REGISTRY_PUT,
                                                                     .record = records[i]}));
    }
    struct weft_trigger trigger = {.callback = decided, .context = passage};
    return weft_registry_add(batch, &(struct weft_registry_command){.code = WEFT_REGISTRY_ARRIVE,
                                                                    .gate = *gate,
                                                                    .trigger = &trigger});
}

static enum weft_status request(struct weft_registry *registry, const struct weft_gate *gate,
                                const struct weft_value_record *records, size_t record_count,
                                struct passage *passage)
{
    struct weft_registry_batch *batch = weft_registry_begin(registry);
    if (!batch) {
        return WEFT_ERR_MEMORY;
    }
    enum weft_status status = gather(batch, gate, records, record_count, passage);
    if (status != WEFT_OK) {
        weft_registry_abandon(batch);
        return status;
    }
    return weft_registry_execute(batch, answered, passage);
}

enum weft_status weft_gate_arrive(struct weft_registry *registry, const struct weft_gate *gate,
                                  const struct weft_value_record *records, size_t record_count,
                                  weft_gate_done *done, void *context)
{
    struct passage *passage = weft_alloc(registry->system, sizeof *passage);
    if (!passage) {
        return WEFT_ERR_MEMORY;
    }
    *passage = (struct passage){.system = registry->system, .done = done, .context = context};
    enum weft_status status = request(registry, gate, records, record_count, passage);
    if (status != WEFT_OK) {
        weft_free(registry->system, passage);
    }
    return status;
}

struct blocked {
    bool done;
    enum weft_status status;
};

static void unblock(void *context, enum weft_status status)
{
    *(struct blocked *)context = (struct blocked){true, status};
}

enum weft_status weft_gate_pass(struct weft_registry *registry, const struct weft_gate *gate,
                                const struct weft_value_record *records, size_t record_count)
{
    struct weft_loop *loop = registry->control->loop;
    struct blocked blocked = {0};
    WEFT_WIRE_TRY(weft_gate_arrive(registry, gate, records, record_count, unblock, &blocked));
    while (!blocked.done) {
        weft_loop_turn(loop);
    }
    return blocked.status;
}
