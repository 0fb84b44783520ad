/*
 * A program or library that is loaded once and used by many ranks. Its constructors and destructors
 * are taken from the dynamic linker, so that each rank can run them on its own copy of the data.
 */
#ifndef WEFT_FIBER_MODULE_H
#define WEFT_FIBER_MODULE_H

#include <link.h>

#include "core/base/list.h"

typedef void weft_constructor(int argc, char **argv, char **envp);
typedef void weft_destructor(void);

struct weft_module {
    struct weft_module *next;
    RB_ENTRY(weft_module) node;
    const char *path;
    void *handle; /* From dlopen. */
    uintptr_t bias;
    uintptr_t start;
    uintptr_t end;
    const ElfW(Phdr) * segments;
    size_t segment_count;
    const ElfW(Dyn) * dynamic;
    size_t tls_id;
    bool is_program;

    weft_constructor **constructors;
    size_t constructor_count;
    weft_destructor **destructors;
    size_t destructor_count;

    /* These are filled in by the first image that uses it. */
    uintptr_t copies_end;
    struct weft_region *regions;
    size_t region_count;
    unsigned needs; /* See enum weft_library_state. */
};

/* As dlopen, and whatever is newly loaded becomes a module. Nothing is ever unloaded. */
void *weft_module_open(const char *path);

/* NULL if the address is in none, as those of the simulator and the C library are. */
struct weft_module *weft_module_at(const void *address);

/* The library that holds this address, which all ranks share and which does not become a module. */
struct weft_module weft_module_view(const void *address);

/* What an entry of the dynamic section points to. */
const void *weft_module_table(const struct weft_module *module, ElfW(Sxword) tag);

/* The program's copy of a library's variable, which the library is then bound to as well. */
typedef void weft_copy_visitor(const char *name, void *copy, size_t bytes, void *context);
void weft_module_visit_copies(const struct weft_module *program, weft_copy_visitor *visit,
                              void *context);

/* Points each of its references to another function or variable, where `choose` gives one. */
typedef void *weft_binder(const char *name, void *context);
void weft_module_rebind(const struct weft_module *module, weft_binder *choose, void *context);

/* The same for one name. */
void weft_module_redirect(const struct weft_module *module, const char *name, void *target);

#endif
