/*
 * Finds the chain of callers behind a call.
 *
 * Unwinding takes microseconds, so each chain is remembered with the places on the stack that held
 * its return addresses. If those hold them again, it is the same chain. What is cached depends
 * on addresses, so a miss must take no simulated time.
 */
#include <dlfcn.h>
#include <link.h>
#include <unwind.h>

#include "core/base/random.h"
#include "sim/engine/site.h"
#include "sim/hosts/guest/guest.h"

enum { CHECKED_FRAMES = 14, CACHE_SETS = 256, CACHE_WAYS = 4 };

struct cached {
    uint64_t key;
    uintptr_t ip;
    uintptr_t sp;
    size_t count;
    struct {
        const uintptr_t *place;
        uintptr_t address;
    } returns[CHECKED_FRAMES];
};

/* Entries are handed out in order, so that a small program touches few pages. */
static struct cached entries[CACHE_SETS * CACHE_WAYS];
static size_t entries_used;
static struct cached *sets[CACHE_SETS][CACHE_WAYS];

struct walk {
    struct cached *cached; /* NULL for a whole backtrace. */
    size_t limit;
    size_t text_bytes;
};

static const struct link_map *module_of(uintptr_t address)
{
    struct dl_find_object found;
    return _dl_find_object((void *)address, &found) == 0 ? found.dlfo_link_map : NULL;
}

static bool is_named(const struct link_map *module, const char *prefix)
{
    const char *name = module->l_name;
    for (const char *letter = name; *letter; letter++) {
        name = *letter == '/' ? letter + 1 : name;
    }
    return weft_starts_with(name, prefix);
}

bool guest_in_libc(uintptr_t address)
{
    const struct link_map *module = module_of(address);
    return module && is_named(module, "libc.so");
}

/* A site names the program's own code, and is the same whichever version of these it runs on. */
static bool is_plumbing(const struct link_map *module)
{
    static const char *const names[] = {"libc.so",      "libibverbs.so", "librdmacm.so",
                                        "libstdc++.so", "libasan.so",    "ld-linux"};
    for (size_t i = 0; i < WEFT_COUNT_OF(names); i++) {
        if (is_named(module, names[i])) {
            return true;
        }
    }
    return false;
}

static _Unwind_Reason_Code visit(struct _Unwind_Context *context, void *opaque)
{
    struct walk *walk = opaque;
    struct weft_guest_frames *frames = &guest_self.channel->frames;
    int interrupted = 0;
    uintptr_t address = _Unwind_GetIPInfo(context, &interrupted);
    const uintptr_t *place = (const uintptr_t *)_Unwind_GetCFA(context) - 1;

    struct cached *cached = walk->cached;
    if (cached && (uintptr_t)place >= cached->sp && !interrupted && *place == address) {
        if (cached->count == CHECKED_FRAMES) {
            return _URC_END_OF_STACK;
        }
        cached->returns[cached->count].place = place;
        cached->returns[cached->count++].address = address;
    }
    const struct link_map *module = module_of(address);
    if (!module || guest_owns_code(address) || (cached && is_plumbing(module))) {
        return _URC_NO_REASON;
    }
    size_t bytes = strlen(module->l_name) + 1;
    if (walk->text_bytes + bytes > sizeof frames->modules) {
        return _URC_END_OF_STACK;
    }
    memcpy(frames->modules + walk->text_bytes, module->l_name, bytes);
    walk->text_bytes += bytes;
    /* Readers look just before a return address, so an interrupted instruction needs one more. */
    frames->offsets[frames->count++] = address - module->l_addr + (interrupted != 0);
    return frames->count < walk->limit ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static void unwind(struct walk walk)
{
    /* The unwinder's first use makes a system call, which passes through the same state. */
    struct guest_thread *self = &guest_self;
    const char *name = self->name;
    ucontext_t *context = self->context;
    uintptr_t ip = self->ip;
    uintptr_t sp = self->sp;
    self->channel->frames.count = 0;
    self->unwinding = true;
    _Unwind_Backtrace(visit, &walk);
    self->unwinding = false;
    self->name = name;
    self->context = context;
    self->ip = ip;
    self->sp = sp;
}

void guest_backtrace(void)
{
    unwind((struct walk){.limit = WEFT_BACKTRACE_FRAMES});
}

static bool is_current(const struct cached *cached)
{
    if (!cached || cached->ip != guest_self.ip || cached->sp != guest_self.sp) {
        return false;
    }
    for (size_t i = 0; i < cached->count; i++) {
        if (*cached->returns[i].place != cached->returns[i].address) {
            return false;
        }
    }
    return true;
}

static uint64_t key_of(const struct weft_guest_frames *frames)
{
    uint64_t key = 0;
    const char *module = frames->modules;
    for (uint32_t i = 0; i < frames->count; i++) {
        size_t length = strlen(module);
        key = weft_mix(key + weft_hash_bytes(module, length), frames->offsets[i]);
        module += length + 1;
    }
    return key | 1;
}

static struct cached *find(void)
{
    struct cached **set = sets[(guest_self.ip ^ guest_self.sp >> 4) % CACHE_SETS];
    for (size_t way = 0; way < CACHE_WAYS; way++) {
        if (is_current(set[way])) {
            return set[way];
        }
    }
    struct cached *cached = set[CACHE_WAYS - 1] ? set[CACHE_WAYS - 1] : &entries[entries_used++];
    for (size_t way = CACHE_WAYS - 1; way > 0; way--) {
        set[way] = set[way - 1];
    }
    set[0] = cached;
    *cached = (struct cached){.ip = guest_self.ip, .sp = guest_self.sp};
    unwind((struct walk){.cached = cached, .limit = WEFT_SITE_FRAMES});
    cached->key = key_of(&guest_self.channel->frames);
    return cached;
}

void guest_locate(void)
{
    struct cached *cached = find();
    guest_self.channel->chain = cached->key;
    weft_append(guest_self.channel->name, guest_self.name);
}
