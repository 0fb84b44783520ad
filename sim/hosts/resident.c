#include "sim/hosts/resident.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "sim/device/client.h"
#include "sim/engine/journal.h"
#include "sim/engine/verdict.h"
#include "sim/hosts/resident_state.h"

WEFT_EVENT_TYPE(weft_event_resident_exit, "host.exit", {"code"}, {"signal"});

static struct weft_resident *current;

static struct weft_engine *engine_of(const struct weft_resident *resident)
{
    return resident->residents->world->engine;
}

static void schedule_turn(struct weft_resident *resident, uint64_t at_ns)
{
    struct weft_engine *engine = engine_of(resident);
    at_ns = WEFT_MAX(at_ns, WEFT_MAX(engine->now_ns, resident->held_until_ns));
    if (at_ns != WEFT_NEVER && (!weft_task_scheduled(&resident->turn) ||
                                at_ns < weft_engine_task_ns(engine, &resident->turn))) {
        weft_engine_schedule(engine, &resident->turn, at_ns);
    }
}

static void wake(struct weft_descriptors *table)
{
    struct weft_resident *resident = WEFT_CONTAINER_OF(table, struct weft_resident, descriptors);
    if (resident != current && resident->phase == WEFT_RESIDENT_LIVING) {
        schedule_turn(resident, 0);
        if (resident->turn.at_ns == engine_of(resident)->now_ns) {
            weft_engine_schedule_next(engine_of(resident), &resident->turn);
        }
    }
}

/* With `judged`, what it still holds fails the run. */
static void reclaim(struct weft_resident *resident, const struct weft_exit *exit, bool judged)
{
    struct weft_engine *engine = engine_of(resident);
    const char *name = resident->inhabitant.actor->name;
    resident->phase = WEFT_RESIDENT_ENDED;
    resident->residents->living--;
    TAILQ_REMOVE(&resident->residents->world->inhabitants, &resident->inhabitant, link);
    weft_engine_cancel(engine, &resident->turn);

    char *objects = judged ? weft_client_leaks(resident->client) : NULL;
    if (objects) {
        weft_verdict_fail(engine, WEFT_FAILURE_INVARIANT, "%s leaked %s", name, objects);
        free(objects);
    }
    /* The device goes first, since it reads the payloads of sends that are still on the wire. */
    weft_client_destroy(resident->client);
    resident->client = NULL;
    resident->program->ended(resident->program, exit);
    weft_verbs_port_release(&resident->port);
    weft_descriptors_release(&resident->descriptors);
    if (judged && resident->blocks > 0) {
        weft_verdict_fail(engine, WEFT_FAILURE_INVARIANT, "%s leaked %zu blocks of memory", name,
                          resident->blocks);
    }
}

static void end(struct weft_resident *resident)
{
    weft_record(resident->inhabitant.actor,
                WEFT_EVENT(weft_event_resident_exit, resident->exit.code, resident->exit.signal));
    reclaim(resident, &resident->exit, resident->tidy);
    /* As on real processes, where each child asks to die with its parent. */
    struct weft_resident *child;
    SLIST_FOREACH(child, &resident->children, sibling) {
        weft_resident_kill(child, SIGKILL);
    }
    if (resident->parent) {
        weft_descriptors_set_flag(&resident->parent->descriptors, resident->exit_descriptor, true);
    }
}

/* Whether a stall or a pause puts this turn off. */
static bool is_held(struct weft_resident *resident)
{
    uint64_t now_ns = engine_of(resident)->now_ns;
    if (!resident->stalled && resident->held_until_ns <= now_ns) {
        resident->held_until_ns =
            now_ns + weft_choose(resident->inhabitant.actor, WEFT_CHOICE_STALL, WEFT_STALL_MAX_NS);
    }
    resident->stalled = resident->held_until_ns > now_ns;
    return resident->stalled;
}

static struct weft_footprint *prepare_turn(struct weft_task *task, unsigned)
{
    return &WEFT_CONTAINER_OF(task, struct weft_resident, turn)->heap->footprint;
}

static void take_turn(struct weft_task *task)
{
    struct weft_resident *resident = WEFT_CONTAINER_OF(task, struct weft_resident, turn);
    uint64_t next_ns = 0;
    weft_cache_visit(&engine_of(resident)->cache, &resident->heap->footprint);
    if (resident->phase == WEFT_RESIDENT_LIVING && !is_held(resident)) {
        current = resident;
        weft_verbs_use_port(&resident->port);
        next_ns = resident->program->step(resident->program);
        weft_verbs_use_port(NULL);
        current = NULL;
    }
    if (resident->phase == WEFT_RESIDENT_ENDING) {
        end(resident);
    } else {
        schedule_turn(resident, next_ns);
    }
}

void weft_resident_exit(struct weft_resident *resident, struct weft_exit exit, bool tidy)
{
    if (resident->phase == WEFT_RESIDENT_LIVING) {
        resident->phase = WEFT_RESIDENT_ENDING;
        resident->exit = exit;
        resident->tidy = tidy;
        resident->held_until_ns = 0;
        schedule_turn(resident, 0);
    }
}

void weft_resident_kill(struct weft_resident *resident, int signal)
{
    weft_resident_exit(resident, (struct weft_exit){.signal = signal}, false);
}

static void crash(struct weft_inhabitant *inhabitant)
{
    weft_resident_kill(WEFT_CONTAINER_OF(inhabitant, struct weft_resident, inhabitant), SIGKILL);
}

static void pause_until(struct weft_inhabitant *inhabitant, uint64_t until_ns)
{
    struct weft_resident *resident =
        WEFT_CONTAINER_OF(inhabitant, struct weft_resident, inhabitant);
    if (resident->phase == WEFT_RESIDENT_LIVING) {
        resident->held_until_ns = WEFT_MAX(resident->held_until_ns, until_ns);
    }
}

void weft_resident_hold(struct weft_resident *resident, uint64_t duration_ns)
{
    struct weft_engine *engine = engine_of(resident);
    pause_until(&resident->inhabitant, engine->now_ns + duration_ns);
    if (resident->held_until_ns > engine->now_ns) {
        resident->stalled = true;
        resident->program->yield(resident->program, engine->now_ns);
    }
}

static void describe(const struct weft_actor *actor, FILE *out)
{
    struct weft_resident *resident = actor->owner;
    if (resident->phase != WEFT_RESIDENT_LIVING || !resident->program->describe) {
        return;
    }
    struct weft_text text = {.system = &resident->system};
    resident->residents->describing = true;
    resident->program->describe(resident->program, &text);
    resident->residents->describing = false;
    for (const char *line = weft_text_string(&text); *line;) {
        size_t length = strcspn(line, "\n");
        fprintf(out, "%s %.*s\n", actor->name, (int)length, line);
        line += length + (line[length] == '\n');
    }
    weft_text_release(&text);
}

struct weft_resident *weft_resident_create(struct weft_residents *residents, struct weft_name name,
                                           uint32_t node)
{
    struct weft_actor *actor =
        weft_actor_create_housed(residents->world->engine, node, weft_name_format(name).text,
                                 name.job == WEFT_JOB_APPLICATION);
    struct weft_resident *resident = WEFT_HEAP_NEW(actor->heap, struct weft_resident);
    resident->heap = actor->heap;
    actor->describe = describe;
    actor->owner = resident;
    resident->system.ops = &weft_resident_system_ops;
    resident->inhabitant =
        (struct weft_inhabitant){.actor = actor, .pause = pause_until, .crash = crash};
    resident->residents = residents;
    resident->name = name;
    resident->turn.run = take_turn;
    resident->turn.prepare = prepare_turn;
    weft_descriptors_init(&resident->descriptors, actor->heap, wake);
    weft_resident_attach_device(resident);

    TAILQ_INSERT_TAIL(&residents->world->inhabitants, &resident->inhabitant, link);
    WEFT_RESERVE(residents->all, residents->capacity, residents->count + 1);
    residents->all[residents->count++] = resident;
    residents->living++;
    schedule_turn(resident, 0);
    return resident;
}

struct weft_resident *weft_resident_start(struct weft_residents *residents, struct weft_name name,
                                          uint32_t node, struct weft_program *program)
{
    struct weft_resident *resident = weft_resident_create(residents, name, node);
    for (int stream = 0; stream < 3; stream++) {
        weft_descriptors_console(&resident->descriptors);
    }
    resident->program = program;
    return resident;
}

struct weft_residents *weft_residents_create(struct weft_world *world,
                                             const struct weft_resident_hooks *hooks)
{
    struct weft_residents *residents = WEFT_NEW(struct weft_residents);
    residents->world = world;
    residents->hooks = *hooks;
    return residents;
}

void weft_residents_destroy(struct weft_residents *residents)
{
    for (size_t i = residents->count; i-- > 0;) {
        if (residents->all[i]->phase != WEFT_RESIDENT_ENDED) {
            reclaim(residents->all[i], NULL, false);
        }
    }
    for (size_t i = 0; i < residents->count; i++) {
        residents->all[i]->inhabitant.actor->describe = NULL;
    }
    free(residents->all);
    free(residents);
}

size_t weft_residents_living(const struct weft_residents *residents)
{
    return residents->living;
}

struct weft_resident *weft_resident_current(void)
{
    return current;
}

struct weft_system *weft_resident_system(struct weft_resident *resident)
{
    return &resident->system;
}

struct weft_actor *weft_resident_actor(const struct weft_resident *resident)
{
    return resident->inhabitant.actor;
}

struct weft_name weft_resident_name(const struct weft_resident *resident)
{
    return resident->name;
}

void weft_resident_set_locator(struct weft_resident *resident, weft_memory_locator *locate)
{
    resident->locate = locate;
}
