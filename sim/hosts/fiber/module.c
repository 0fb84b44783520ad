#include "sim/hosts/fiber/module.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "sim/engine/memory.h"

/* Runtimes that start threads or hook the whole process, and so must exist only once. */
static const char *const shared_libraries[] = {
    "libgomp.", "libomp.", "libopenblas", "libgfortran.", "libasan.", "libubsan.",  "libmvec.",
    "libdl.",   "librt.",  "libpthread.", "libibverbs.",  "libnl-",   "librdmacm.",
};

static struct weft_module *newest;
static RB_HEAD(modules, weft_module) by_address;

/* Ranges that overlap compare equal, so a search for one byte finds the module around it. */
static int compare_modules(const struct weft_module *a, const struct weft_module *b)
{
    return (a->start >= b->end) - (b->start >= a->end);
}

WEFT_RB_GENERATE(modules, weft_module, node, compare_modules)

/* While a program is being opened: how many objects the process had before, or has been shown. */
static bool opening;
static int objects_seen;

static bool is_shared(const char *path)
{
    for (size_t i = 0; i < WEFT_COUNT_OF(shared_libraries); i++) {
        if (strncmp(basename(path), shared_libraries[i], strlen(shared_libraries[i])) == 0) {
            return true;
        }
    }
    return false;
}

static ElfW(Dyn) * find_entry(const struct weft_module *module, ElfW(Sxword) tag)
{
    for (const ElfW(Dyn) *entry = module->dynamic; entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == tag) {
            return (ElfW(Dyn) *)entry;
        }
    }
    return NULL;
}

/* 0 if there is no such entry. */
static uintptr_t entry_value(const struct weft_module *module, ElfW(Sxword) tag)
{
    const ElfW(Dyn) *entry = find_entry(module, tag);
    return entry ? entry->d_un.d_val : 0;
}

const void *weft_module_table(const struct weft_module *module, ElfW(Sxword) tag)
{
    /* The dynamic linker adds the bias to some of these in place. */
    uintptr_t value = entry_value(module, tag);
    return (const void *)(value < module->start ? value + module->bias : value);
}

/* Makes writable what the dynamic linker protects once it has relocated a module. */
static void unprotect(const struct weft_module *module)
{
    for (size_t i = 0; i < module->segment_count; i++) {
        const ElfW(Phdr) *segment = &module->segments[i];
        uintptr_t start = module->bias + segment->p_vaddr;
        uintptr_t slack = start % (uintptr_t)getpagesize();
        if (segment->p_type == PT_GNU_RELRO) {
            mprotect((void *)(start - slack), segment->p_memsz + slack, PROT_READ | PROT_WRITE);
        }
    }
}

/* Returns the length of an array of functions, which the dynamic linker then sees as empty. */
static size_t take_functions(const struct weft_module *module, ElfW(Sxword) size_tag)
{
    ElfW(Dyn) *entry = find_entry(module, size_tag);
    size_t count = entry ? entry->d_un.d_val / sizeof(void *) : 0;
    if (entry) {
        entry->d_un.d_val = 0;
    }
    return count;
}

static void describe(struct weft_module *module, const struct dl_phdr_info *object)
{
    *module = (struct weft_module){.path = object->dlpi_name,
                                   .bias = object->dlpi_addr,
                                   .start = UINTPTR_MAX,
                                   .segments = object->dlpi_phdr,
                                   .segment_count = object->dlpi_phnum,
                                   .tls_id = object->dlpi_tls_modid};
    for (size_t i = 0; i < module->segment_count; i++) {
        const ElfW(Phdr) *segment = &module->segments[i];
        uintptr_t start = module->bias + segment->p_vaddr;
        if (segment->p_type == PT_LOAD) {
            module->start = WEFT_MIN(module->start, start);
            module->end = WEFT_MAX(module->end, start + segment->p_memsz);
        } else if (segment->p_type == PT_DYNAMIC) {
            module->dynamic = (const ElfW(Dyn) *)start;
        }
    }
}

static bool holds(const struct weft_module *module, const void *address)
{
    return (uintptr_t)address >= module->start && (uintptr_t)address < module->end;
}

struct search {
    const void *address;
    struct weft_module found;
};

static int try_object(struct dl_phdr_info *object, size_t, void *context)
{
    struct search *search = context;
    describe(&search->found, object);
    return holds(&search->found, search->address);
}

struct weft_module weft_module_view(const void *address)
{
    struct search search = {.address = address};
    dl_iterate_phdr(try_object, &search);
    return search.found;
}

static void adopt(const struct dl_phdr_info *object)
{
    struct weft_module *module = WEFT_NEW(struct weft_module);
    describe(module, object);
    module->next = newest;
    newest = module;
    RB_INSERT(modules, &by_address, module);
    unprotect(module);
    module->constructors = (weft_constructor **)weft_module_table(module, DT_INIT_ARRAY);
    module->constructor_count = take_functions(module, DT_INIT_ARRAYSZ);
    module->destructors = (weft_destructor **)weft_module_table(module, DT_FINI_ARRAY);
    module->destructor_count = take_functions(module, DT_FINI_ARRAYSZ);
}

/* Objects are listed in the order loaded. */
static int visit_object(struct dl_phdr_info *object, size_t, void *context)
{
    int *index = context;
    if ((*index)++ >= objects_seen && opening && !is_shared(object->dlpi_name)) {
        adopt(object);
    }
    return 0;
}

static void visit_new_objects(void)
{
    int count = 0;
    dl_iterate_phdr(visit_object, &count);
    objects_seen = count;
}

static void nothing(void)
{
}

/*
 * dlopen maps every object, then relocates them, and then runs their constructors. Every program
 * from weftcc refers to this indirect function, so its resolver is called between the first step
 * and the last: the only moment at which the constructors can be taken away.
 */
__attribute__((used)) static weft_destructor *resolve_mapped(void)
{
    if (opening) {
        visit_new_objects();
    }
    return nothing;
}

void weft_program_mapped(void) __attribute__((ifunc("resolve_mapped")));

void *weft_module_open(const char *path)
{
    struct weft_module *before = newest;
    visit_new_objects();
    opening = true;
    void *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    opening = false;
    while (!handle && newest != before) {
        struct weft_module *unmapped = newest;
        newest = unmapped->next;
        RB_REMOVE(modules, &by_address, unmapped);
        free(unmapped);
    }
    return handle;
}

struct weft_module *weft_module_at(const void *address)
{
    struct weft_module byte = {.start = (uintptr_t)address, .end = (uintptr_t)address + 1};
    return RB_FIND(modules, &by_address, &byte);
}

static bool is_copy(const struct weft_module *module, const ElfW(Rela) * relocation,
                    const ElfW(Sym) * symbol)
{
    return module->is_program && symbol->st_shndx != SHN_UNDEF &&
           symbol->st_value == relocation->r_offset;
}

void weft_module_visit_copies(const struct weft_module *program, weft_copy_visitor *visit,
                              void *context)
{
    const ElfW(Rela) *relocations = weft_module_table(program, DT_RELA);
    const ElfW(Sym) *symbols = weft_module_table(program, DT_SYMTAB);
    const char *names = weft_module_table(program, DT_STRTAB);
    unprotect(program);
    for (size_t i = 0; i < entry_value(program, DT_RELASZ) / sizeof *relocations; i++) {
        const ElfW(Sym) *symbol = &symbols[ELF64_R_SYM(relocations[i].r_info)];
        if (is_copy(program, &relocations[i], symbol)) {
            visit(names + symbol->st_name, (void *)(program->bias + symbol->st_value),
                  symbol->st_size, context);
        }
    }
}

static void rebind_table(const struct weft_module *module, const ElfW(Rela) * relocations,
                         size_t bytes, weft_binder *choose, void *context)
{
    const ElfW(Sym) *symbols = weft_module_table(module, DT_SYMTAB);
    const char *names = weft_module_table(module, DT_STRTAB);
    for (size_t i = 0; i < bytes / sizeof *relocations; i++) {
        /* In position-independent code, any other that names a symbol stores its address. */
        const ElfW(Sym) *symbol = &symbols[ELF64_R_SYM(relocations[i].r_info)];
        if (symbol == symbols || ELF64_ST_TYPE(symbol->st_info) == STT_TLS ||
            is_copy(module, &relocations[i], symbol)) {
            continue;
        }
        void *target = choose(names + symbol->st_name, context);
        if (target) {
            uintptr_t value = (uintptr_t)target + (uintptr_t)relocations[i].r_addend;
            memcpy((void *)(module->bias + relocations[i].r_offset), &value, sizeof value);
        }
    }
}

void weft_module_rebind(const struct weft_module *module, weft_binder *choose, void *context)
{
    unprotect(module);
    rebind_table(module, weft_module_table(module, DT_RELA), entry_value(module, DT_RELASZ), choose,
                 context);
    rebind_table(module, weft_module_table(module, DT_JMPREL), entry_value(module, DT_PLTRELSZ),
                 choose, context);
}

struct redirection {
    const char *name;
    void *target;
};

static void *choose_redirection(const char *name, void *context)
{
    const struct redirection *redirection = context;
    return strcmp(name, redirection->name) == 0 ? redirection->target : NULL;
}

void weft_module_redirect(const struct weft_module *module, const char *name, void *target)
{
    weft_module_rebind(module, choose_redirection, &(struct redirection){name, target});
}
