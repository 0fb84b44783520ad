/* Places in a program that make calls, and their source lines. */
#ifndef WEFT_SITE_H
#define WEFT_SITE_H

#include "sim/engine/engine.h"

struct weft_frame {
    const char *module; /* The path of the executable or library. */
    uint64_t offset;    /* The return address, less the module's load bias. */
};

enum { WEFT_SITE_FRAMES = 6 };

/*
 * A call and the chain of callers that led to it, innermost first. The chain tells a rare path
 * from a common one when both reach verbs through the same helper function.
 */
struct weft_site {
    const char *call; /* "ibv_poll_cq" */
    uint64_t key;     /* The same in every run of one binary, wherever its file is. */
    size_t frame_count;
    struct weft_frame frames[WEFT_SITE_FRAMES];
};

/* The `call` of a site at which a thread has just returned from its previous site's call. */
#define WEFT_SITE_RETURN "the code after it"

/* Finds or adds a site, which the engine owns. Strings are copied; further frames are ignored. */
const struct weft_site *weft_site_get(struct weft_engine *engine, const char *call,
                                      const struct weft_frame *frames, size_t frame_count);

/* Where a frame is in the source. Unknown parts are NULL or 0. The strings are never freed. */
struct weft_source_place {
    const char *function;
    const char *file;
    int line;
};

/*
 * The user's functions at a site, innermost first: inlined ones are included and those of system
 * headers left out. Reads debugging information, so it is for reports, not for hot paths.
 */
size_t weft_site_places(const struct weft_site *site, struct weft_source_place *places,
                        size_t capacity);

/*
 * "ibv_poll_cq (server.c:88)", "ibv_poll_cq (pair.h:212, from server.c:88)", or without debugging
 * information "ibv_poll_cq (in poll_once, from serve)". `site` may be NULL. The caller frees it.
 */
char *weft_site_describe(const struct weft_site *site);

/* The offset of a symbol that a module defines, even a hidden one; 0 if it has none. */
uint64_t weft_module_symbol(const char *module, const char *name);

/* One frame of a backtrace: "serve (server.c:88)". The caller frees it. */
char *weft_frame_describe(struct weft_frame frame);

/*
 * Shell patterns for the headers of libraries and compilers, wherever those are installed, each as
 * `each(pattern)`. Not all of /usr: containers keep projects in /usr/src.
 */
#define WEFT_SYSTEM_HEADERS(each)                                                                  \
    each("/usr/include/*") each("/usr/local/include/*") each("/usr/lib/*") each("*/lib/gcc/*")     \
        each("*/include/c++/*") each("*/lib/clang/*")

#endif
