#include "sim/hosts/fiber/sites.h"

#include <unwind.h>

/*
 * Unwinding takes microseconds, so a chain is remembered with where on the stack each of its return
 * addresses lay. While those places hold the same addresses, it is the same chain.
 */
struct chain {
    const char *call;
    const struct weft_site *site; /* NULL until this run has asked for it. */
    size_t count;
    struct weft_frame frames[WEFT_SITE_FRAMES];
    uintptr_t addresses[WEFT_SITE_FRAMES];
    size_t depths[WEFT_SITE_FRAMES]; /* Below the top of the stack; 0 if it could not be found. */
    size_t depth;                    /* Of the frame that looked it up. */
    struct chain *next;
};

enum { BUCKETS = 1021, ENTRY_CODE_BYTES = 40 };
static struct chain *chains[BUCKETS];

struct unwinding {
    struct weft_frame *frames;
    size_t capacity;
    size_t count;
    struct chain *chain; /* Optional. */
};

static struct weft_frame frame_in(const struct weft_module *module, uintptr_t address)
{
    return (struct weft_frame){module->path, address - module->bias};
}

/* The frames of other functions are not this one's to read, as far as a sanitizer knows. */
__attribute__((no_sanitize("address"))) static uintptr_t stack_word(size_t depth)
{
    return *(const uintptr_t *)(const void *)(weft_fiber_running->stack_top - depth);
}

static _Unwind_Reason_Code visit_frame(struct _Unwind_Context *context, void *argument)
{
    struct unwinding *unwinding = argument;
    int interrupted = 0;
    uintptr_t address = _Unwind_GetIPInfo(context, &interrupted);
    const struct weft_module *module = weft_module_at((void *)address);
    /* The entry code, which is the outermost frame, is not the user's. */
    if (!module ||
        address - (uintptr_t)weft_fiber_running->globals.image->entry < ENTRY_CODE_BYTES) {
        return _URC_NO_REASON;
    }
    if (unwinding->chain) {
        size_t depth =
            (uintptr_t)weft_fiber_running->stack_top - _Unwind_GetCFA(context) + sizeof address;
        unwinding->chain->addresses[unwinding->count] = address;
        unwinding->chain->depths[unwinding->count] = stack_word(depth) == address ? depth : 0;
    }
    /* A frame is named by the address after its instruction. */
    unwinding->frames[unwinding->count++] = frame_in(module, address + (interrupted != 0));
    return unwinding->count < unwinding->capacity ? _URC_NO_REASON : _URC_END_OF_STACK;
}

size_t weft_fiber_backtrace(struct weft_frame *frames, size_t capacity)
{
    struct unwinding unwinding = {frames, capacity, 0, NULL};
    _Unwind_Backtrace(visit_frame, &unwinding);
    return unwinding.count;
}

static bool is_recognisable(const struct chain *chain)
{
    for (size_t i = 0; i < chain->count; i++) {
        if (chain->depths[i] == 0 || stack_word(chain->depths[i]) != chain->addresses[i]) {
            return false;
        }
    }
    return true;
}

const struct weft_site *weft_fiber_site(struct weft_fiber *fiber, const char *call,
                                        const void *return_address)
{
    struct weft_engine *engine = fiber->actor->engine;
    size_t depth = (size_t)(fiber->stack_top - (char *)__builtin_frame_address(0));
    struct chain **bucket = &chains[(uintptr_t)return_address % BUCKETS];
    struct chain *chain = *bucket;
    while (chain && !(chain->depth == depth && chain->call == call && is_recognisable(chain))) {
        chain = chain->next;
    }
    if (!chain) {
        struct chain found = {.call = call, .depth = depth, .next = *bucket};
        struct unwinding unwinding = {found.frames, WEFT_SITE_FRAMES, 0, &found};
        _Unwind_Backtrace(visit_frame, &unwinding);
        found.count = unwinding.count;
        if (!is_recognisable(&found)) {
            return weft_site_get(engine, call, found.frames, found.count);
        }
        chain = *bucket = WEFT_NEW(struct chain);
        *chain = found;
    }
    if (!chain->site) {
        chain->site = weft_site_get(engine, call, chain->frames, chain->count);
    }
    return chain->site;
}

void weft_fiber_sites_forget(void)
{
    for (size_t i = 0; i < BUCKETS; i++) {
        for (struct chain *chain = chains[i]; chain; chain = chain->next) {
            chain->site = NULL;
        }
    }
}

char *weft_fiber_describe_call(struct weft_engine *engine, const char *call,
                               const void *return_address)
{
    const struct weft_module *module = weft_module_at(return_address);
    if (!module) {
        return weft_string_format("%s", call);
    }
    struct weft_frame frame = frame_in(module, (uintptr_t)return_address);
    return weft_site_describe(weft_site_get(engine, call, &frame, 1));
}
