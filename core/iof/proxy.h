/*
 * A process's sources and sinks, and its requests to the service. Each node's proxy has one for its
 * ranks, and the launcher one for its own descriptors; any process with a control may have one.
 *
 * Callbacks come from the loop, except where a destroy cancels them. They may call anything here
 * but weft_iof_proxy_destroy. Data that no route takes is discarded, so start a source only once
 * its sinks are published and subscribed.
 */
#ifndef WEFT_IOF_PROXY_H
#define WEFT_IOF_PROXY_H

#include "core/base/text.h"
#include "core/iof/iof.h"

struct weft_iof_proxy;
struct weft_iof_source;
struct weft_iof_sink;

/* Called once if the operation was accepted. WEFT_ERR_PEER_DIED: the service has gone. */
typedef void weft_iof_done(void *context, enum weft_status status);

/* Takes the control slot WEFT_CONTROL_IOF_PROXY. Sends nothing. Error: WEFT_ERR_MEMORY. */
WEFT_MUST_CHECK enum weft_status weft_iof_proxy_create(const struct weft_iof_config *config,
                                                       struct weft_iof_proxy **proxy);

/* Destroys its sources and sinks and cancels its requests. Sends nothing. May be given NULL. */
void weft_iof_proxy_destroy(struct weft_iof_proxy *proxy);

const struct weft_iof_counters *weft_iof_proxy_counters(const struct weft_iof_proxy *proxy);

/* Appends a line for each source, sink and request that waits. */
void weft_iof_proxy_describe(const struct weft_iof_proxy *proxy, struct weft_text *text);

struct weft_iof_source_config {
    struct weft_iof_stream stream;
    int descriptor;
    bool borrowed; /* Never close the descriptor; otherwise it is closed at the end. */
    bool lines;    /* Hold an unfinished line back briefly, to keep it whole on a shared output. */
    bool quiet_if_empty; /* A stream without a byte ends without a message, unseen by its sinks. */
    /* Optional: every sink has taken the end of the stream, or WEFT_ERR_PEER_DIED. */
    weft_iof_done *closed;
    void *context;
};

/*
 * Starts reading. On an error the descriptor stays the caller's: WEFT_ERR_DUPLICATE if the stream
 * has a source here, WEFT_ERR_ARGUMENT for a negative tag, WEFT_ERR_MEMORY, or the watch's error.
 */
WEFT_MUST_CHECK enum weft_status weft_iof_source_create(struct weft_iof_proxy *proxy,
                                                        const struct weft_iof_source_config *config,
                                                        struct weft_iof_source **source);

/* The source here of that stream, or NULL. */
struct weft_iof_source *weft_iof_source_find(const struct weft_iof_proxy *proxy,
                                             struct weft_iof_stream stream);

/* Ends the stream once the descriptor runs dry, though a writer remains; `closed` follows. */
void weft_iof_source_finish(struct weft_iof_source *source);

/* Ends the stream where it is, and cancels its flushes. `closed` is not called. May be NULL. */
void weft_iof_source_destroy(struct weft_iof_source *source);

/*
 * Calls `done` once all that was written to the descriptor beforehand has been acknowledged: that
 * is, all that is read until it next runs dry. Error: WEFT_ERR_MEMORY.
 */
WEFT_MUST_CHECK enum weft_status weft_iof_flush(struct weft_iof_source *source, weft_iof_done *done,
                                                void *context);

struct weft_iof_sink_config {
    struct weft_iof_selector endpoint; /* What it is published as. */
    /*
     * If set, it is called instead of writing a descriptor, and returns how many bytes it took.
     * After taking too few it is not called until weft_iof_sink_resume. No bytes: the stream's end.
     */
    size_t (*deliver)(void *context, struct weft_iof_stream stream, uint64_t offset,
                      struct weft_span bytes);
    int descriptor; /* No other sink or watch may use it. */
    /* The descriptor is the sink's, and the end of a stream closes both: for a process's stdin. */
    bool exclusive;
    /* Optional: it has unpublished itself, at such an end (WEFT_OK) or because a write failed. */
    weft_iof_done *closed;
    void *context;
};

/* On an error the descriptor stays the caller's: WEFT_ERR_ARGUMENT, WEFT_ERR_MEMORY. */
WEFT_MUST_CHECK enum weft_status weft_iof_sink_create(struct weft_iof_proxy *proxy,
                                                      const struct weft_iof_sink_config *config,
                                                      struct weft_iof_sink **sink);

void weft_iof_sink_resume(struct weft_iof_sink *sink);

/* Unpublishes it, and drops what it has not written. `closed` is not called. May be NULL. */
void weft_iof_sink_destroy(struct weft_iof_sink *sink);

/*
 * Requests to the service, which takes a proxy's requests and data in order. Repeating a publish or
 * a subscribe is harmless; undoing what does not exist completes with WEFT_ERR_NOT_FOUND. If `done`
 * is NULL, a refusal goes to the configuration's `failed`.
 * Errors: WEFT_ERR_ARGUMENT, WEFT_ERR_MEMORY, WEFT_ERR_PEER_DIED; WEFT_ERR_CLOSED for a closed
 * sink.
 */
WEFT_MUST_CHECK enum weft_status weft_iof_publish(struct weft_iof_sink *sink, weft_iof_done *done,
                                                  void *context);
WEFT_MUST_CHECK enum weft_status weft_iof_unpublish(struct weft_iof_sink *sink, weft_iof_done *done,
                                                    void *context);
WEFT_MUST_CHECK enum weft_status weft_iof_subscribe(struct weft_iof_proxy *proxy,
                                                    struct weft_iof_selector origin,
                                                    struct weft_iof_selector target,
                                                    weft_iof_done *done, void *context);
WEFT_MUST_CHECK enum weft_status weft_iof_unsubscribe(struct weft_iof_proxy *proxy,
                                                      struct weft_iof_selector origin,
                                                      struct weft_iof_selector target,
                                                      weft_iof_done *done, void *context);

/* Subscribes the sinks that match `target` to a source. Call it before returning to the loop. */
WEFT_MUST_CHECK enum weft_status weft_iof_push(struct weft_iof_source *source,
                                               struct weft_iof_selector target, weft_iof_done *done,
                                               void *context);

/* Publishes a sink, and subscribes its endpoint to the streams that match `origin`. */
WEFT_MUST_CHECK enum weft_status weft_iof_pull(struct weft_iof_sink *sink,
                                               struct weft_iof_selector origin, weft_iof_done *done,
                                               void *context);

#endif
