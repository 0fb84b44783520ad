/*
 * The process host: runs unmodified programs as real processes, one thread at a time, under the
 * library in sim/hosts/guest. They have simulated time and a virtual network, and end with weft.
 */
#ifndef WEFT_PROCESSES_H
#define WEFT_PROCESSES_H

#include "sim/hosts/world.h"

struct weft_processes;
/* A program that weft started, with all its descendants. */
struct weft_hosted;

struct weft_command {
    const char *name;  /* In reports, which add the node. */
    const char *actor; /* In traces, faults and replay files. */
    uint32_t node;
    const char *path; /* Absolute. */
    char *const *argv;
    char *const *envp;
    const char *cwd;
    int input; /* Its standard input, which the host closes; -1 for an empty one. */
    void *owner;
};

struct weft_process_hooks {
    void (*output)(void *context, int descriptor, const void *data, size_t length);
    /* One of the program's processes has begun to listen. */
    void (*listening)(void *owner);
    /*
     * Its first process is ending; `victim` if a crash fault struck the program. If the run has
     * failed when this returns, the process is left as it is, for a debugger.
     */
    void (*ended)(void *owner, struct weft_exit exit, bool victim);
    /* Whether a program is due to start on that node, so that a connection should wait for it. */
    bool (*expected)(void *context, uint32_t node);
    void *context;
};

/*
 * `libraries` is the folder of the preloaded libraries; it and `hooks` are copied. `scratch` is a
 * folder in which the host may leave files, and whose name outlasts it.
 */
struct weft_processes *weft_processes_create(struct weft_world *world, const char *libraries,
                                             const char *scratch,
                                             const struct weft_process_hooks *hooks);

/*
 * Kills what is left, after offering a failed run to the debugger. Call it before the devices go.
 */
void weft_processes_destroy(struct weft_processes *processes);

/* It starts from the engine. What `command` points to must last as long as `processes`. */
struct weft_hosted *weft_hosted_start(struct weft_processes *processes,
                                      const struct weft_command *command);

/* Sends a signal to each of its processes. */
void weft_hosted_signal(struct weft_hosted *hosted, int signal);

/*
 * When the last of its processes that is simply asleep will wake, or 0. Sleeping in a loop is not.
 */
uint64_t weft_hosted_waking_ns(const struct weft_hosted *hosted);

/* From `ended` on: who ended, how and where, in several lines, for the caller to free. */
char *weft_hosted_describe_end(const struct weft_hosted *hosted);

/* NULL if the host can control that executable or script; otherwise why not. */
const char *weft_executable_obstacle(const char *path);

#endif
