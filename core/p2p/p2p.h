/*
 * The point-to-point layer: peers, communicators and requests, over a matching transport.
 *
 * A process is a rank of the job; a rank is a place in a communicator. Callbacks run from the loop,
 * never from within a call made here, and may call anything but the blocking forms and `destroy`.
 */
#ifndef WEFT_P2P_H
#define WEFT_P2P_H

#include "core/p2p/transport.h"

struct weft_p2p;
struct weft_communicator;

/* It starts enabled. The transport must outlive it. */
WEFT_MUST_CHECK enum weft_status weft_p2p_create(struct weft_matching_transport *transport,
                                                 struct weft_p2p **p2p);

/*
 * Finalizes the transport, so that pending requests complete with WEFT_ERR_CLOSED, runs their
 * callbacks, and frees every request and communicator. `p2p` may be NULL.
 */
void weft_p2p_destroy(struct weft_p2p *p2p);

uint32_t weft_p2p_max_context(const struct weft_p2p *p2p);
int32_t weft_p2p_max_tag(const struct weft_p2p *p2p);

/* While it is off, nothing starts (WEFT_ERR_DISABLED). What has started carries on. */
void weft_p2p_enable(struct weft_p2p *p2p, bool enabled);

/* Polls once, without blocking, and returns how many requests completed. */
unsigned weft_p2p_progress(struct weft_p2p *p2p);

/* Peers */

/*
 * All or nothing: WEFT_ERR_UNREACHABLE, WEFT_ERR_MEMORY. Those present already are left alone.
 * A peer that was never added or removed is added on first use.
 */
WEFT_MUST_CHECK enum weft_status weft_p2p_add_peers(struct weft_p2p *p2p, const uint32_t *processes,
                                                    size_t count);

/*
 * They are WEFT_ERR_UNREACHABLE until added again. Removing twice is harmless. All or nothing:
 * WEFT_ERR_BUSY if a pending request names one, WEFT_ERR_MEMORY.
 */
WEFT_MUST_CHECK enum weft_status weft_p2p_remove_peers(struct weft_p2p *p2p,
                                                       const uint32_t *processes, size_t count);

/* Communicators */

struct weft_communicator_spec {
    uint32_t context;
    uint32_t rank; /* This process's, in its own group. */
    /* The remote group: `processes`, which is copied, or if that is NULL `first`, `first + 1`... */
    uint32_t size;
    uint32_t first;
    const uint32_t *processes;
};

/*
 * Messages that arrive for a context before it is added wait for it. Each context that was ever
 * used keeps a few bytes for each peer, so reuse the numbers. A
 * removed communicator's pending requests simply share the context with its successor.
 *
 * WEFT_ERR_DUPLICATE  A communicator that is not removed has that context.
 * WEFT_ERR_ARGUMENT   The context is too large, or the group is empty.
 * WEFT_ERR_MEMORY
 */
WEFT_MUST_CHECK enum weft_status
weft_p2p_add_communicator(struct weft_p2p *p2p, const struct weft_communicator_spec *spec,
                          struct weft_communicator **communicator);

/* Start nothing new on it. It is freed when its last request is; persistent ones still start. */
void weft_p2p_remove_communicator(struct weft_communicator *communicator);

/* Verbosity 0 prints one line of totals, 1 adds the peers, and 2 each request and message. */
void weft_p2p_dump(struct weft_communicator *communicator, unsigned verbosity,
                   struct weft_text *text);

/* A line for each pending request, such as "waits to receive from rank 1, tag 7". */
void weft_p2p_describe_waits(struct weft_p2p *p2p, struct weft_text *text);

/* Requests */

struct weft_p2p_status {
    enum weft_status error; /* WEFT_ERR_TRUNCATED for a short buffer. WEFT_OK if cancelled. */
    bool cancelled;
    int32_t source;
    int32_t tag;
    size_t length;      /* Bytes delivered; for a probe or a send, the whole message's. */
    size_t sent_length; /* Bytes that the sender offered. */
    uint64_t signature;
};

struct weft_request;
typedef void weft_request_callback(struct weft_request *request, void *context);

/* The layer allocates it, with more behind. Read only. */
struct weft_request {
    bool active;                   /* Started and not yet complete. */
    struct weft_p2p_status status; /* Of the latest completion. */
    struct weft_message *claimed;  /* What a claiming probe found. */
};

/* What to send or receive. */
struct weft_transfer {
    struct weft_communicator *communicator;
    int32_t rank; /* A receive or probe may give WEFT_ANY_SOURCE, and WEFT_ANY_TAG. */
    int32_t tag;
    void *buffer; /* A send only reads it. */
    size_t length;
    enum weft_send_mode mode;
    uint64_t signature; /* Travels with a send, into the receiver's status. */
    /* Optional; called once after each completion, unless the request is released by then. */
    weft_request_callback *done;
    void *context;
};

/*
 * The non-blocking forms. After WEFT_OK the request completes once, perhaps already, and must be
 * released. After an error there is no request.
 *
 * WEFT_ERR_ARGUMENT     No such rank, or a bad tag.
 * WEFT_ERR_SPACE        A buffered send does not fit the attached space.
 * WEFT_ERR_DISABLED, WEFT_ERR_UNREACHABLE, WEFT_ERR_MEMORY, or what the peer failed with.
 */
WEFT_MUST_CHECK enum weft_status weft_p2p_isend(const struct weft_transfer *transfer,
                                                struct weft_request **request);
WEFT_MUST_CHECK enum weft_status weft_p2p_ireceive(const struct weft_transfer *transfer,
                                                   struct weft_request **request);

/* The persistent forms make an inactive request. */
WEFT_MUST_CHECK enum weft_status weft_p2p_send_init(const struct weft_transfer *transfer,
                                                    struct weft_request **request);
WEFT_MUST_CHECK enum weft_status weft_p2p_receive_init(const struct weft_transfer *transfer,
                                                       struct weft_request **request);

/*
 * Starts them in order, and stops at the first error, which is one of the above or WEFT_ERR_STATE:
 * it is not persistent, is active, or its callback has yet to run.
 */
WEFT_MUST_CHECK enum weft_status weft_p2p_start(struct weft_request *const *requests, size_t count);

/*
 * The request still completes, and its status says whether it was cancelled. An unmatched receive
 * or probe always is. A send is unless it has been matched or has left whole.
 */
void weft_p2p_cancel(struct weft_request *request);

/* An active request carries on unseen, and is recycled when it completes. */
void weft_p2p_release(struct weft_request *request);

/* The blocking forms. Each returns the status's error; `status` may be NULL. */
enum weft_status weft_p2p_wait(struct weft_request *request);
WEFT_MUST_CHECK enum weft_status weft_p2p_send(const struct weft_transfer *transfer);
WEFT_MUST_CHECK enum weft_status weft_p2p_receive(const struct weft_transfer *transfer,
                                                  struct weft_p2p_status *status);

/* Probes: they look only at the transfer's communicator, rank and tag. */

/*
 * Reports the message that a receive would match, or WEFT_ERR_AGAIN. It does not poll. Unless
 * `claimed` is NULL, the message is taken out of matching, for weft_p2p_ireceive_claimed.
 */
WEFT_MUST_CHECK enum weft_status weft_p2p_iprobe(const struct weft_transfer *transfer,
                                                 struct weft_p2p_status *status,
                                                 struct weft_message **claimed);

/* Blocks until there is one. */
WEFT_MUST_CHECK enum weft_status weft_p2p_probe(const struct weft_transfer *transfer,
                                                struct weft_p2p_status *status,
                                                struct weft_message **claimed);

/* A request that completes when there is one. */
WEFT_MUST_CHECK enum weft_status weft_p2p_probe_request(const struct weft_transfer *transfer,
                                                        bool claim, struct weft_request **request);

/* Ignores the transfer's rank and tag. After an error the message is still claimed. */
WEFT_MUST_CHECK enum weft_status weft_p2p_ireceive_claimed(const struct weft_transfer *transfer,
                                                           struct weft_message *claimed,
                                                           struct weft_request **request);

/* Visits the messages that have arrived and that no receive has taken, in every context. */
void weft_p2p_visit_unexpected(struct weft_p2p *p2p, weft_envelope_visitor *visit, void *context);

/* Tells `visit`, which must not call the layer, of each ready send that finds no receive. */
void weft_p2p_watch_ready_sends(struct weft_p2p *p2p, weft_envelope_visitor *visit, void *context);

/* Memory */

/* Space for buffered sends, which take their length and no more. WEFT_ERR_STATE if it has some. */
WEFT_MUST_CHECK enum weft_status weft_p2p_attach(struct weft_p2p *p2p, void *space, size_t length);

/* Gives it back. WEFT_ERR_BUSY while copies are travelling; WEFT_ERR_STATE if there is none. */
WEFT_MUST_CHECK enum weft_status weft_p2p_try_detach(struct weft_p2p *p2p, void **space,
                                                     size_t *length);

/* Blocks until the copies have left. */
WEFT_MUST_CHECK enum weft_status weft_p2p_detach(struct weft_p2p *p2p, void **space,
                                                 size_t *length);

/*
 * Memory that stays registered between transfers, which makes long ones faster; or NULL. What is
 * not freed goes with the transport.
 */
WEFT_MUST_CHECK void *weft_p2p_allocate(struct weft_p2p *p2p, size_t bytes);

/* WEFT_ERR_NOT_FOUND if it did not come from there; WEFT_ERR_BUSY during a transfer. */
enum weft_status weft_p2p_free(struct weft_p2p *p2p, void *memory);

#endif
