/*
 * What a program with a `main` of its own needs in order to create its runtime. core only declares
 * this: on real verbs the library implements it, and in simulation the rank's fiber does.
 */
#ifndef WEFT_JOB_HOST_H
#define WEFT_JOB_HOST_H

#include "core/job/member.h"

/* The arguments of weft_runtime_create. */
struct weft_host {
    struct weft_member_options options;
    const char *ticket; /* NULL if no proxy started this process. */
};

/*
 * Opens this process's system, loop and transport, once. On an error, such as WEFT_ERR_NO_DEVICE,
 * it has told the user why on standard error.
 */
WEFT_MUST_CHECK enum weft_status weft_host_open(struct weft_host **host);

/* After weft_runtime_destroy. */
void weft_host_close(struct weft_host *host);

#endif
