/*
 * Runs a program from weftcc as a resident with a stack, its own global variables, standard
 * streams and environment, and clocks in simulated time.
 */
#ifndef WEFT_FIBER_H
#define WEFT_FIBER_H

#include "core/base/loop.h"
#include "sim/hosts/fiber/globals.h"
#include "sim/hosts/fiber/library.h"
#include "sim/hosts/resident.h"

struct weft_fiber;

/* The ranks of one job. Fill in the first group of fields, which must outlive it, and open it. */
struct weft_fibers {
    struct weft_engine *engine;
    const struct weft_image *image;
    uint32_t count;
    char **argv;
    char **envp;
    const char *cwd;
    int input; /* Rank 0 reads this real descriptor, or if it is -1 its own descriptor 0. */
    /* A rank is ending by itself. `crash` says why if a signal ended it. Returns whether it has
     * released all that it took from its system. */
    bool (*ending)(struct weft_fiber *fiber, struct weft_exit exit, const char *crash);

    char *stacks;
    size_t stack_bytes; /* Of each, with its guard. */
    struct weft_fiber *newest;
    /* The last line that a rank wrote to its standard error. */
    const struct weft_fiber *last_speaker;
    char last_words[200];
    size_t last_length;
    bool line_ended;
    uint64_t waking_ns; /* The end of the latest sleep that was not just a pause between polls. */
    uint32_t lock_waiters; /* Ranks that are polling for a lock or a semaphore. */
    bool covering;         /* Coverage is being measured. */
};

/* A standard stream of a rank. */
struct weft_stream {
    struct weft_fiber *fiber;
    FILE *file; /* NULL once the program has closed it. */
    int descriptor;
    /* Where it leads, which dup2 changes: to a real descriptor, or to one of its resident's. */
    bool real;
    int target;
    int copy; /* The real descriptor that dup gave for the resident's of this number, or -1. */
};

/* Embed it, zeroed, in memory that lasts until the fibers are closed. */
struct weft_fiber {
    struct weft_program program; /* Its `describe` is the caller's to set. */
    void *context;
    struct weft_resident *resident;
    struct weft_actor *actor;
    uint64_t deadline_ns;
    FILE *standard[3]; /* What stdin, stdout and stderr hold while it runs. */
    char **environment;
    const char *cwd;
    int error_number;
    uint32_t polls_in_vain; /* In a row. */
    struct weft_globals globals;
    struct weft_fibers *fibers;

    uint32_t index;
    bool destructed;
    bool ended;
    uint64_t clock_read_ns; /* When it last read a clock, plus 1. */
    char *stack;            /* The lowest usable byte. */
    char *stack_top;
    struct weft_fiber *older;
    struct weft_stream streams[3];
    struct weft_library library;
};

/* Returns false, having refused the run, if there is no room for the stacks. */
WEFT_MUST_CHECK bool weft_fibers_open(struct weft_fibers *fibers);

/*
 * While any are open: whether the process should do no more runs. Programs leave memory and
 * descriptors for their exit to release, which here would mount up.
 */
bool weft_fibers_littered(void);

/* After every resident has ended. */
void weft_fibers_close(struct weft_fibers *fibers);

/* Makes `fiber->program` the rank with that index. */
void weft_fiber_init(struct weft_fiber *fiber, struct weft_fibers *fibers, uint32_t index,
                     struct weft_resident *resident);

/* Calls a function on the stack of one that is waiting, which then goes on waiting. */
void weft_fiber_visit(struct weft_fiber *fiber, void (*errand)(void));

/* The one that is running, or NULL. Read it only. */
extern struct weft_fiber *weft_fiber_running;

/* The rest are for the running fiber. */

/* As _exit, but that standard output is flushed. */
[[noreturn]] void weft_fiber_quit(int status);

/* As exit: runs the program's exit handlers and destructors first. */
[[noreturn]] void weft_fiber_exit(int status);

/* Ends it as that signal would. It may be called from a signal handler. */
[[noreturn]] void weft_fiber_die(int signal, const char *why);

/* Stops the run, because the rank did something that cannot be simulated. `what` follows its name.
 */
[[noreturn]] void weft_fiber_refuse(const char *what);

/* It has set a timer or started threads, which every wait must allow for from now on. */
void weft_fiber_attend(void);

/*
 * A call that communicates is about to take effect. Returns how long exploration stalls it. The
 * runtime should keep working meanwhile: a rank that accepted no connections would hold its peers
 * back too, and so hide the races that the stall is meant to show.
 */
uint64_t weft_fiber_approach(const char *call, const void *return_address, bool polling);

/* A poll has found nothing: waits for an arrival, for a time that grows with each in a row. */
void weft_fiber_idle(struct weft_loop *loop);

/* The same without a loop, so for the whole of that time. */
void weft_fiber_pause(void);

/* Holds it until every rank that is pausing between polls has polled again. */
void weft_fiber_give_way(void);

/* Neither a child of fork nor one of several threads can hand over to the simulator. */
bool weft_fiber_can_wait(void);

/* Returns how much of the time was left, if a signal handler ended the sleep. */
uint64_t weft_fiber_sleep(uint64_t duration_ns);
#define WEFT_FIBER_FOR_EVER_NS (UINT32_MAX * UINT64_C(1000000000))

/* The simulated time. Reading it again without doing anything else lets time pass likewise. */
uint64_t weft_fiber_read_clock_ns(void);

#endif
