#include "sim/hosts/fiber/image.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/base/assert.h"
#include "sim/engine/memory.h"
#include "sim/hosts/fiber/executable.h"
#include "sim/hosts/fiber/library.h"

/* About where moving pages becomes cheaper than copying them out and in. */
enum { COPIED_MAX_BYTES = 256 << 10 };

/* dlopen slows down with each object that is loaded, and each takes five memory mappings. */
enum { SWAPPED_MAX_BYTES = 8 << 10, INSTANCES_MAX = 1024 };

struct loaded {
    struct weft_image image;
    struct loaded *next;
    char *path;
    char *error;
    void *handle;
    struct weft_module *binding;
    size_t module_capacity;
    size_t region_capacity;
    struct loaded **instances; /* NULL unless it is worth loading again. */
};

static struct loaded *images;

/* The dynamic linker's own: it allocates a module's thread-local block on first use. */
void *__tls_get_addr(size_t module_and_offset[2]);

struct weft_region weft_image_region(char *address, size_t bytes, const char *initial,
                                     size_t initial_bytes)
{
    return (struct weft_region){
        .address = address,
        .bytes = bytes,
        .initial = memcpy(weft_sim_calloc(initial_bytes + 1, 1), initial, initial_bytes),
        .initial_bytes = initial_bytes};
}

static struct weft_region data_region(uintptr_t start, uintptr_t filled, uintptr_t end)
{
    uintptr_t page = (uintptr_t)getpagesize();
    bool paged = end - start > COPIED_MAX_BYTES;
    if (paged) {
        start -= start % page;
        end += -end % page;
    }
    struct weft_region region = weft_image_region((char *)start, end - start, (char *)start,
                                                  WEFT_MAX(filled, start) - start);
    region.paged = paged;
    return region;
}

/*
 * An executable's code finds its thread-local variables at fixed distances from the thread pointer,
 * where the simulator's own would be. This is the simulator's only one, and it lends it out.
 */
static thread_local alignas(64) char program_thread_room[32 << 10];
static struct weft_tenancy thread_room_tenancy;

/* 0 if they do not fit. */
static uintptr_t thread_block(const struct weft_module *module, const ElfW(Phdr) * segment)
{
    if (!module->is_program) {
        return (uintptr_t)__tls_get_addr((size_t[]){module->tls_id, 0});
    }
    uintptr_t room = (uintptr_t)program_thread_room;
    uintptr_t pointer = (uintptr_t)__builtin_thread_pointer();
    /* The block ends at the pointer, or on some processors starts two words after it. */
    uintptr_t start = room < pointer ? pointer - segment->p_memsz
                                     : pointer + 2 * sizeof pointer + segment->p_align - 1;
    start -= start % segment->p_align;
    return start >= room && start + segment->p_memsz <= room + sizeof program_thread_room ? start
                                                                                          : 0;
}

struct weft_region weft_image_thread_region(const struct weft_module *module)
{
    struct weft_region region = {0};
    for (size_t i = 0; i < module->segment_count; i++) {
        const ElfW(Phdr) *segment = &module->segments[i];
        if (segment->p_type == PT_TLS && segment->p_memsz > 0) {
            region =
                weft_image_region((char *)thread_block(module, segment), segment->p_memsz,
                                  (char *)(module->bias + segment->p_vaddr), segment->p_filesz);
            region.shared = module->is_program ? &thread_room_tenancy : NULL;
        }
    }
    return region;
}

static bool find_regions(struct weft_module *module)
{
    uintptr_t constant_end = 0;
    for (size_t i = 0; i < module->segment_count; i++) {
        const ElfW(Phdr) *segment = &module->segments[i];
        if (segment->p_type == PT_GNU_RELRO) {
            constant_end = module->bias + segment->p_vaddr + segment->p_memsz;
        }
    }
    module->regions = weft_sim_calloc(module->segment_count, sizeof *module->regions);
    for (size_t i = 0; i < module->segment_count; i++) {
        const ElfW(Phdr) *segment = &module->segments[i];
        uintptr_t start = module->bias + segment->p_vaddr;
        uintptr_t end = start + segment->p_memsz;
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_W && end > constant_end) {
            uintptr_t filled =
                WEFT_MAX(start + segment->p_filesz, WEFT_MIN(module->copies_end, end));
            module->regions[module->region_count++] =
                data_region(WEFT_MAX(start, constant_end), filled, end);
        }
    }
    struct weft_region locals = weft_image_thread_region(module);
    if (locals.address) {
        module->regions[module->region_count++] = locals;
    }
    return locals.address || locals.bytes == 0;
}

/* The C++ library and the allocator must each stay one, whoever else defines their names. */
static bool may_be_replaced(const char *name)
{
    static const char *const allocator[] = {"malloc",   "calloc",         "realloc",      "free",
                                            "memalign", "posix_memalign", "aligned_alloc"};
    for (size_t i = 0; i < WEFT_COUNT_OF(allocator); i++) {
        if (strcmp(name, allocator[i]) == 0) {
            return false;
        }
    }
    return strncmp(name, "_Z", 2) != 0;
}

/*
 * dlopen binds a name to the simulator's definition or the C library's before the program's own,
 * which is the reverse of what the program would get by itself.
 */
static void *choose_binding(const char *name, void *context)
{
    struct loaded *loaded = context;
    void *own = may_be_replaced(name) ? dlsym(loaded->handle, name) : NULL;
    return weft_module_at(own) ? own : weft_library_substitute(name, &loaded->binding->needs);
}

static void add_regions(struct loaded *loaded, struct weft_region *regions, size_t count)
{
    struct weft_image *image = &loaded->image;
    for (size_t i = 0; i < count; i++) {
        WEFT_RESERVE(image->regions, loaded->region_capacity, image->region_count + 1);
        image->regions[image->region_count++] = &regions[i];
    }
}

static struct weft_module *module_of(void *handle)
{
    struct link_map *map;
    struct weft_module *module =
        handle && dlinfo(handle, RTLD_DI_LINKMAP, &map) == 0 ? weft_module_at(map->l_ld) : NULL;
    if (module) {
        module->handle = handle;
    }
    return module;
}

/* The modules on the way from the program to one that it needs, which may form a cycle. */
struct chain {
    const struct weft_module *module;
    const struct chain *parent;
};

static bool is_included(const struct weft_image *image, const struct chain *chain,
                        const struct weft_module *module)
{
    for (size_t i = 0; i < image->module_count; i++) {
        if (image->modules[i] == module) {
            return true;
        }
    }
    while (chain && chain->module != module) {
        chain = chain->parent;
    }
    return chain != NULL;
}

static void include(struct loaded *loaded, struct weft_module *module, const struct chain *parent)
{
    struct weft_image *image = &loaded->image;
    if (!module || is_included(image, parent, module)) {
        return;
    }
    const char *names = weft_module_table(module, DT_STRTAB);
    for (const ElfW(Dyn) *entry = module->dynamic; entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == DT_NEEDED) {
            include(loaded, module_of(dlopen(names + entry->d_un.d_val, RTLD_LAZY | RTLD_NOLOAD)),
                    &(struct chain){module, parent});
        }
    }
    WEFT_RESERVE(image->modules, loaded->module_capacity, image->module_count + 1);
    image->modules[image->module_count++] = module;
}

/* The dynamic linker has copied such a variable from itself, unless a shared library defines it. */
static void fill_copy(const char *name, void *copy, size_t bytes, void *context)
{
    const struct weft_image *image = context;
    struct weft_module *program = image->modules[image->module_count - 1];
    program->copies_end = WEFT_MAX(program->copies_end, (uintptr_t)copy + bytes);
    program->needs |= strncmp(name, "_Z", 2) == 0 ? WEFT_NEEDS_CXX : 0;
    for (size_t i = image->module_count - 1; i-- > 0;) {
        const void *original = dlsym(image->modules[i]->handle, name);
        if (weft_module_at(original)) {
            memcpy(copy, original, bytes);
            return;
        }
    }
}

/* Returns why the program cannot be used, or NULL. */
static const char *assemble(struct loaded *loaded, uintptr_t entry)
{
    struct weft_image *image = &loaded->image;
    struct weft_module *program = module_of(loaded->handle);
    WEFT_ASSERT(program);
    /* Debuggers read the name in the link map. */
    struct link_map *map;
    dlinfo(loaded->handle, RTLD_DI_LINKMAP, &map);
    map->l_name = loaded->path;
    program->path = loaded->path;
    program->is_program = true;
    image->entry = (void (*)(void))(program->bias + entry);

    include(loaded, program, NULL);
    weft_module_visit_copies(program, fill_copy, image);
    for (size_t i = 0; i < image->module_count; i++) {
        struct weft_module *module = loaded->binding = image->modules[i];
        if (!module->regions) {
            weft_module_rebind(module, choose_binding, loaded);
            if (!find_regions(module)) {
                return "its thread-local variables take more than 32 KiB";
            }
        }
        image->needs |= module->needs;
        add_regions(loaded, module->regions, module->region_count);
    }
    for (unsigned need = WEFT_NEEDS_GETOPT; need < WEFT_NEEDS_VERBS; need *= 2) {
        size_t count = 0;
        struct weft_region *regions =
            image->needs & need ? weft_library_regions(need, &count) : NULL;
        add_regions(loaded, regions, count);
    }
    weft_library_find_mirrors(image, loaded->handle);
    return NULL;
}

/* dlopen takes a name that it has seen for the same object, so each copy is spelled differently. */
static char *name_copy(int descriptor)
{
    static unsigned copies;
    char detour[2 * sizeof copies * CHAR_BIT + 1] = "";
    char *end = detour;
    for (unsigned bits = copies++; bits != 0; bits /= 2) {
        end = stpcpy(end, bits % 2 ? "./" : "/");
    }
    return weft_string_format("/proc/self/fd/%s%d", detour, descriptor);
}

static struct loaded *load(const char *path)
{
    struct loaded *loaded = WEFT_NEW(struct loaded);
    loaded->path = weft_string_format("%s", path);
    uintptr_t entry;
    const char *why;
    int copy = weft_executable_copy(path, &entry, &why);
    if (copy >= 0) {
        char *name = name_copy(copy);
        loaded->handle = weft_module_open(name);
        why = loaded->handle ? assemble(loaded, entry) : dlerror();
        if (why && strncmp(why, name, strlen(name)) == 0) {
            why += strlen(name) + strlen(": ");
        }
        free(name);
        close(copy);
    }
    loaded->error = why ? weft_string_format("cannot load %s: %s", path, why) : NULL;
    return loaded;
}

/* A library would stay bound to the variables and functions of the first instance. */
static bool is_worth_instances(const struct weft_image *image)
{
    size_t bytes = 0;
    for (size_t i = 0; i < image->region_count; i++) {
        bytes += image->regions[i]->bytes;
    }
    return image->module_count == 1 && bytes > SWAPPED_MAX_BYTES;
}

const struct weft_image *weft_image_load(const char *path, const char **error)
{
    struct loaded *loaded = images;
    while (loaded && strcmp(loaded->path, path) != 0) {
        loaded = loaded->next;
    }
    if (!loaded) {
        loaded = load(path);
        loaded->next = images;
        images = loaded;
        if (!loaded->error && is_worth_instances(&loaded->image)) {
            loaded->instances = weft_sim_calloc(INSTANCES_MAX, sizeof *loaded->instances);
            loaded->instances[0] = loaded;
        }
    }
    *error = loaded->error;
    return loaded->error ? NULL : &loaded->image;
}

const struct weft_image *weft_image_instance(const struct weft_image *first, uint32_t rank)
{
    const struct loaded *original = (const struct loaded *)first;
    if (!original->instances) {
        return first;
    }
    struct loaded **instance = &original->instances[rank % INSTANCES_MAX];
    if (!*instance) {
        *instance = load(original->path);
        (*instance)->image.shift = (uintptr_t)(*instance)->image.entry - (uintptr_t)first->entry;
    }
    return (*instance)->error ? first : &(*instance)->image;
}
