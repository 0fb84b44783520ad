/* The system interface, as a resident has it. */
#include "sim/hosts/resident_state.h"

#include <signal.h>

#include "core/base/assert.h"
#include "sim/engine/journal.h"
#include "sim/engine/verdict.h"

static struct weft_resident *resident_of(struct weft_system *system)
{
    return WEFT_CONTAINER_OF(system, struct weft_resident, system);
}

static struct weft_actor *actor_of(struct weft_system *system)
{
    return resident_of(system)->inhabitant.actor;
}

static struct weft_descriptors *table_of(struct weft_system *system)
{
    return &resident_of(system)->descriptors;
}

static uint64_t now_ns(struct weft_system *system)
{
    return actor_of(system)->engine->now_ns;
}

static void release(struct weft_system *system, void *memory)
{
    struct weft_resident *resident = resident_of(system);
    resident->blocks -= memory != NULL;
    weft_heap_free(resident->heap, memory);
}

/* Running out of real memory must not change a run's course, so it ends the simulator. */
static void *resize_in(struct weft_resident *resident, struct weft_heap *heap, void *memory,
                       size_t bytes)
{
    const struct weft_resident_hooks *hooks = &resident->residents->hooks;
    if (bytes > PTRDIFF_MAX || (hooks->fail_allocation && !resident->residents->describing &&
                                hooks->fail_allocation(hooks->context, resident))) {
        return NULL;
    }
    resident->blocks += memory == NULL;
    return weft_heap_resize(heap, memory, bytes);
}

static void *resize(struct weft_system *system, void *memory, size_t bytes)
{
    return resize_in(resident_of(system), resident_of(system)->heap, memory, bytes);
}

static void *allocate_cold(struct weft_system *system, size_t bytes)
{
    return resize_in(resident_of(system), resident_of(system)->heap->cold, NULL, bytes);
}

static uint32_t choice(struct weft_system *system, enum weft_freedom freedom, uint32_t options)
{
    static const enum weft_choice_kind kinds[] = {
        [WEFT_FREEDOM_WILDCARD] = WEFT_CHOICE_WILDCARD,
        [WEFT_FREEDOM_BUFFERING] = WEFT_CHOICE_BUFFERING,
        [WEFT_FREEDOM_SYNCHRONISE] = WEFT_CHOICE_SYNCHRONISE,
        [WEFT_FREEDOM_REQUEST] = WEFT_CHOICE_REQUEST,
    };
    return weft_choose(actor_of(system), kinds[freedom], options - 1);
}

static void observe(struct weft_system *system, const struct weft_event *event)
{
    weft_record(actor_of(system), event);
}

static void warn(struct weft_system *system, const char *message)
{
    weft_verdict_note(actor_of(system)->engine, "%s: %s", actor_of(system)->name, message);
}

static void fail(struct weft_system *system, enum weft_failure_kind kind, const char *message)
{
    weft_verdict_fail(actor_of(system)->engine, kind, "%s", message);
}

static enum weft_status watch(struct weft_system *system, struct weft_watch *interest)
{
    return weft_descriptors_watch(table_of(system), interest);
}

static void unwatch(struct weft_system *system, struct weft_watch *interest)
{
    weft_descriptors_unwatch(table_of(system), interest);
}

static unsigned dispatch(struct weft_system *system)
{
    return weft_descriptors_dispatch(table_of(system));
}

static void wait_until(struct weft_system *system, uint64_t deadline_ns)
{
    struct weft_program *program = resident_of(system)->program;
    WEFT_ASSERT(program->yield);
    if (table_of(system)->ready_count == 0 && deadline_ns > now_ns(system)) {
        program->yield(program, deadline_ns);
    }
}

static enum weft_status make_pipe(struct weft_system *system, int ends[2])
{
    weft_descriptors_pipe(table_of(system), &ends[0], table_of(system), &ends[1]);
    return WEFT_OK;
}

static enum weft_status read_some(struct weft_system *system, int descriptor, void *buffer,
                                  size_t capacity, size_t *length)
{
    if (!weft_descriptors_is_console(table_of(system), descriptor)) {
        return weft_descriptors_read(table_of(system), descriptor, buffer, capacity, length);
    }
    const struct weft_resident_hooks *hooks = &resident_of(system)->residents->hooks;
    *length =
        hooks->input ? hooks->input(hooks->context, resident_of(system), buffer, capacity) : 0;
    return WEFT_OK;
}

static enum weft_status write_some(struct weft_system *system, int descriptor, const void *data,
                                   size_t length, size_t *written)
{
    if (!weft_descriptors_is_console(table_of(system), descriptor)) {
        return weft_descriptors_write(table_of(system), descriptor, data, length, written);
    }
    const struct weft_resident_hooks *hooks = &resident_of(system)->residents->hooks;
    hooks->output(hooks->context, resident_of(system), descriptor, data, length);
    *written = length;
    return WEFT_OK;
}

static void close_descriptor(struct weft_system *system, int descriptor)
{
    weft_descriptors_close(table_of(system), descriptor);
}

static void connect_streams(struct weft_resident *parent, struct weft_resident *born, int ends[3])
{
    for (int stream = 0; stream < 3; stream++) {
        int own;
        if (born->name.job == WEFT_JOB_DAEMONS) {
            weft_descriptors_console(&born->descriptors);
            ends[stream] = -1;
        } else if (stream == 0) {
            weft_descriptors_pipe(&born->descriptors, &own, &parent->descriptors, &ends[stream]);
        } else {
            weft_descriptors_pipe(&parent->descriptors, &ends[stream], &born->descriptors, &own);
        }
    }
}

static enum weft_status spawn(struct weft_system *system, const struct weft_spawn *request,
                              struct weft_child *child)
{
    struct weft_resident *parent = resident_of(system);
    struct weft_residents *residents = parent->residents;
    uint64_t node = (uint64_t)residents->hooks.first_node + request->node;
    if (node >= residents->world->nodes) {
        return WEFT_ERR_ARGUMENT;
    }
    child->id = (int)residents->count;
    struct weft_resident *born = weft_resident_create(residents, request->name, (uint32_t)node);
    connect_streams(parent, born, child->streams);
    born->parent = parent;
    born->exit_descriptor = child->exit_descriptor = weft_descriptors_flag(&parent->descriptors);
    SLIST_INSERT_HEAD(&parent->children, born, sibling);
    born->program = residents->hooks.spawn(residents->hooks.context, born, request);
    return WEFT_OK;
}

static struct weft_resident *child_of(struct weft_system *system, const struct weft_child *child)
{
    return resident_of(system)->residents->all[child->id];
}

/* Residents have no handlers, so a signal does what it does by default. */
static void send_signal(struct weft_system *system, const struct weft_child *child, int signal)
{
    if (signal != 0 && signal != SIGCHLD && signal != SIGCONT && signal != SIGURG &&
        signal != SIGWINCH) {
        weft_resident_kill(child_of(system, child), signal);
    }
}

static struct weft_exit reap(struct weft_system *system, const struct weft_child *child)
{
    struct weft_resident *ended = child_of(system, child);
    WEFT_ASSERT(ended->phase == WEFT_RESIDENT_ENDED);
    close_descriptor(system, child->exit_descriptor);
    return ended->exit;
}

const struct weft_system_ops weft_resident_system_ops = {
    .now_ns = now_ns,
    .resize = resize,
    .release = release,
    .choice = choice,
    .observe = observe,
    .warn = warn,
    .fail = fail,
    .watch = watch,
    .unwatch = unwatch,
    .dispatch = dispatch,
    .wait = wait_until,
    .pipe = make_pipe,
    .read = read_some,
    .write = write_some,
    .close = close_descriptor,
    .spawn = spawn,
    .signal = send_signal,
    .reap = reap,
    .allocate_cold = allocate_cold,
};
