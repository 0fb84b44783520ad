/* What the files that implement residents share. Private to sim/hosts. */
#ifndef WEFT_RESIDENT_STATE_H
#define WEFT_RESIDENT_STATE_H

#include "sim/hosts/descriptors.h"
#include "sim/hosts/resident.h"
#include "sim/verbs/port.h"

struct weft_residents {
    struct weft_world *world;
    struct weft_resident_hooks hooks;
    struct weft_resident **all; /* By child id. Those that have ended stay until the run does. */
    size_t count;
    size_t capacity;
    size_t living;
    bool describing;
};

enum weft_resident_phase { WEFT_RESIDENT_LIVING, WEFT_RESIDENT_ENDING, WEFT_RESIDENT_ENDED };

struct weft_resident {
    struct weft_system system;
    struct weft_inhabitant inhabitant;
    struct weft_residents *residents;
    struct weft_program *program;
    struct weft_name name;
    enum weft_resident_phase phase;

    struct weft_task turn;
    uint64_t held_until_ns; /* By a stall or a pause. */
    bool stalled;           /* This turn has been put off once already. */

    struct weft_descriptors descriptors;
    struct weft_heap *heap;
    size_t blocks; /* That it holds from its system. */
    struct weft_client *client;
    struct weft_verbs_port port;
    weft_memory_locator *locate;

    struct weft_exit exit;
    bool tidy;
    struct weft_resident *parent;
    int exit_descriptor; /* In its parent's table. */
    SLIST_HEAD(, weft_resident) children;
    SLIST_ENTRY(weft_resident) sibling;
};

/* resident.c: one with no descriptors and no program yet. Its id is the count before the call. */
struct weft_resident *weft_resident_create(struct weft_residents *residents, struct weft_name name,
                                           uint32_t node);
/* resident.c: ends it as that signal would. */
void weft_resident_kill(struct weft_resident *resident, int signal);

/* resident_system.c */
extern const struct weft_system_ops weft_resident_system_ops;

/* resident_verbs.c */
void weft_resident_attach_device(struct weft_resident *resident);

#endif
