/*
 * The runtime as one rank holds it. Its life is create, join, the program's work, leave, destroy.
 * A rank that joins and then exits without leaving fails the job.
 */
#ifndef WEFT_JOB_RUNTIME_H
#define WEFT_JOB_RUNTIME_H

#include "core/base/text.h"
#include "core/job/member.h"

struct weft_fragment;
struct weft_p2p;
struct weft_runtime;

/* The runtime may be destroyed from within it. */
typedef void weft_runtime_done(void *context, enum weft_status status);

/*
 * `ticket` is the text that the proxy gave to spawn, or NULL for a job of this rank alone, which
 * has no launcher and so no registry or forwarding. Nothing is sent yet. The name and the job's
 * shape are known at once, so set up whatever must be ready for peers before joining.
 * Errors: WEFT_ERR_MALFORMED (the ticket), WEFT_ERR_ARGUMENT, WEFT_ERR_MEMORY, the transport's.
 */
WEFT_MUST_CHECK enum weft_status weft_runtime_create(const struct weft_member_options *options,
                                                     const char *ticket,
                                                     struct weft_runtime **runtime);

/* Releases everything and waits for nothing. Not from a subsystem's callback. It may be NULL. */
void weft_runtime_destroy(struct weft_runtime *runtime);

struct weft_member *weft_runtime_member(struct weft_runtime *runtime);
struct weft_fragment *weft_runtime_fragment(struct weft_runtime *runtime);
struct weft_p2p *weft_runtime_p2p(struct weft_runtime *runtime);

/*
 * The start-up and shutdown gates. `done` is called once, from the loop, when every rank has
 * arrived; until then this rank keeps serving its peers. Its status is WEFT_OK,
 *
 * WEFT_ERR_PEER_DIED    a rank died, the job outlives it, and all the others have arrived;
 * WEFT_ERR_UNREACHABLE  this rank has lost its proxy; or
 * WEFT_ERR_MEMORY.
 *
 * Each is called once, and leave only after join's `done`. Control messages sent before leaving
 * are delivered before the shutdown gate opens.
 */
void weft_runtime_join_async(struct weft_runtime *runtime, weft_runtime_done *done, void *context);
void weft_runtime_leave_async(struct weft_runtime *runtime, weft_runtime_done *done, void *context);

/* The same, blocking. */
WEFT_MUST_CHECK enum weft_status weft_runtime_join(struct weft_runtime *runtime);
WEFT_MUST_CHECK enum weft_status weft_runtime_leave(struct weft_runtime *runtime);

/*
 * Asks the launcher to fail the job with this status and message. Keep the loop turning until this
 * rank is killed; on an error, exit with the status instead.
 */
WEFT_MUST_CHECK enum weft_status weft_runtime_abort(struct weft_runtime *runtime,
                                                    enum weft_failure_kind kind, int status,
                                                    const char *message);

/* Appends a line, such as "waits at the shutdown gate", if it is at a gate. */
void weft_runtime_describe(const struct weft_runtime *runtime, struct weft_text *text);

#endif
