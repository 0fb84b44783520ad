#include "tests/unit/support/fake_system.h"

#include <stdio.h>
#include <stdlib.h>

#include "core/base/assert.h"

static struct fake_system *fake_of(struct weft_system *system)
{
    return WEFT_CONTAINER_OF(system, struct fake_system, system);
}

static uint64_t now_ns(struct weft_system *system)
{
    return fake_of(system)->now_ns;
}

static void *resize(struct weft_system *system, void *memory, size_t bytes)
{
    struct fake_system *fake = fake_of(system);
    if (++fake->allocations == fake->failing_allocation) {
        return NULL;
    }
    bool fresh = !memory;
    void *resized = realloc(memory, WEFT_MAX(bytes, 1));
    fake->live_allocations += fresh && resized;
    return resized;
}

static void release(struct weft_system *system, void *memory)
{
    fake_of(system)->live_allocations -= memory != NULL;
    free(memory);
}

static uint32_t choice(struct weft_system *system, enum weft_freedom, uint32_t options)
{
    return fake_of(system)->choice % options;
}

static void observe(struct weft_system *system, const struct weft_event *event)
{
    struct fake_system *fake = fake_of(system);
    if (fake->observer) {
        fake->observer(fake, event);
    }
}

static void warn(struct weft_system *system, const char *message)
{
    snprintf(fake_of(system)->warning, sizeof fake_of(system)->warning, "%s", message);
}

static void fail(struct weft_system *system, enum weft_failure_kind kind, const char *message)
{
    snprintf(fake_of(system)->failure, sizeof fake_of(system)->failure, "%s: %s",
             weft_failure_names[kind], message);
}

static unsigned dispatch(struct weft_system *)
{
    return 0;
}

static void wait_until(struct weft_system *system, uint64_t deadline_ns)
{
    WEFT_ASSERT(deadline_ns != WEFT_NEVER);
    fake_of(system)->now_ns = WEFT_MAX(deadline_ns, fake_of(system)->now_ns);
}

void fake_system_init(struct fake_system *fake)
{
    *fake = (struct fake_system){
        .system.ops = &fake->ops,
        .ops = {.now_ns = now_ns,
                .resize = resize,
                .release = release,
                .choice = choice,
                .observe = observe,
                .warn = warn,
                .fail = fail,
                .dispatch = dispatch,
                .wait = wait_until},
    };
    weft_loop_init(&fake->loop, &fake->system);
}

void fake_system_run(struct fake_system *fake, uint64_t duration_ns)
{
    uint64_t end_ns = fake->now_ns + duration_ns;
    for (uint64_t next_ns; (next_ns = weft_loop_settle(&fake->loop)) <= end_ns;) {
        fake->now_ns = next_ns;
    }
    fake->now_ns = end_ns;
}
