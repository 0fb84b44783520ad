/*
 * A simulated process that lives in the simulator's own address space: the launcher, a proxy, a
 * rank of scenario traffic, or under a fiber an MPI rank. It implements the system interface with
 * virtual descriptors, pipes and children, and is a client of the virtual device.
 */
#ifndef WEFT_RESIDENT_H
#define WEFT_RESIDENT_H

#include "core/base/text.h"
#include "sim/hosts/world.h"

struct weft_resident;
struct weft_residents;

struct weft_call;

/* For a program with a stack that makes verbs calls of its own. Both may let time pass. */
struct weft_program_verbs {
    /* Before each call. Returns whether it is the program's, rather than its runtime's. */
    bool (*approach)(const struct weft_call *call, const void *return_address);
    /* After a poll of the program's that found nothing. */
    void (*idle)(void);
};

/* What a resident runs. Embed it in the program's own state. */
struct weft_program {
    /*
     * Runs until there is nothing to do, and returns when to call again if no watch becomes ready
     * first: usually `return weft_loop_settle(loop)`. The first call starts the program.
     */
    uint64_t (*step)(struct weft_program *program);
    /* Optional: a line for each thing that it waits on, such as "waits to receive from rank 1". */
    void (*describe)(struct weft_program *program, struct weft_text *text);
    /* Optional, for a program with a stack: makes `step` return `deadline_ns`, until the next. */
    void (*yield)(struct weft_program *program, uint64_t deadline_ns);
    /*
     * The resident has ended, or the run has (`exit` is then NULL). Free only what did not come
     * from its system: that memory, its descriptors and its verbs objects are reclaimed.
     */
    void (*ended)(struct weft_program *program, const struct weft_exit *exit);
    const struct weft_program_verbs *verbs; /* Optional. */
};

/* What the runner decides for all residents. */
struct weft_resident_hooks {
    /* The program for a child that a resident spawns. It must not start before its first step. */
    struct weft_program *(*spawn)(void *context, struct weft_resident *child,
                                  const struct weft_spawn *request);
    /* Takes what a resident without a piped stream writes to descriptor 1 or 2. */
    void (*output)(void *context, struct weft_resident *resident, int descriptor, const void *data,
                   size_t length);
    /* Optional: supplies descriptor 0 of such a resident. Returns 0 at the end. */
    size_t (*input)(void *context, struct weft_resident *resident, void *buffer, size_t capacity);
    /* Optional: whether this allocation is to fail. */
    bool (*fail_allocation)(void *context, struct weft_resident *resident);
    void *context;
    uint32_t first_node; /* The world's node that spawn requests call 0. */
};

struct weft_residents *weft_residents_create(struct weft_world *world,
                                             const struct weft_resident_hooks *hooks);

/* Ends those that are left. Call it before destroying the fabric and the devices. */
void weft_residents_destroy(struct weft_residents *residents);

/* How many have not ended. */
size_t weft_residents_living(const struct weft_residents *residents);

/* Starts one without a parent, such as the launcher. Its first step comes from the engine. */
struct weft_resident *weft_resident_start(struct weft_residents *residents, struct weft_name name,
                                          uint32_t node, struct weft_program *program);

/* The one whose step is running, or NULL. */
struct weft_resident *weft_resident_current(void);

struct weft_system *weft_resident_system(struct weft_resident *resident);
struct weft_actor *weft_resident_actor(const struct weft_resident *resident);
struct weft_name weft_resident_name(const struct weft_resident *resident);

/*
 * Ends it once its current step returns. With `tidy`, the program claims to have released
 * everything, and memory or verbs objects that it still holds fail the run as a leak.
 */
void weft_resident_exit(struct weft_resident *resident, struct weft_exit exit, bool tidy);

/* From a program with a stack: runs no code for that long, or until a pause is over, come what may.
 */
void weft_resident_hold(struct weft_resident *resident, uint64_t duration_ns);

/* For a fiber: lets the device reach memory that is swapped out. Returns where it is now. */
typedef void *weft_memory_locator(struct weft_program *program, uint64_t address, size_t length);
void weft_resident_set_locator(struct weft_resident *resident, weft_memory_locator *locate);

#endif
