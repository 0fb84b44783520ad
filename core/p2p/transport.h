/* What the point-to-point layer needs beneath it: a transport that matches sends with receives. */
#ifndef WEFT_P2P_TRANSPORT_H
#define WEFT_P2P_TRANSPORT_H

#include "core/base/loop.h"
#include "core/base/text.h"

/* Any-tag matches no negative tag: those are for the runtime's own use, as in collectives. */
enum { WEFT_ANY_SOURCE = -1, WEFT_ANY_TAG = -1 };

enum weft_send_mode {
    WEFT_SEND_STANDARD,    /* Completes when the buffer may be reused. */
    WEFT_SEND_SYNCHRONOUS, /* Also waits for the match. */
    WEFT_SEND_READY,       /* Presumes that the receive is posted. */
    WEFT_SEND_BUFFERED,    /* Completes at once, from a copy in the attached space. */
    WEFT_SEND_COMPLETE,    /* Waits until the adapter has finished sending. */
};

/* Which messages a receive or probe wants, or how a message is labelled. */
struct weft_selector {
    uint32_t context;
    int32_t source; /* The sender's rank in its communicator. */
    int32_t tag;
};

struct weft_envelope {
    struct weft_selector label;
    uint32_t process;   /* The sender's rank in the job. */
    uint64_t length;    /* As sent. */
    uint64_t signature; /* The sender's own word, carried unread. */
    bool ready;         /* Sent in ready mode. */
};

/* The transport's record of a peer, and of a message that has arrived but is not received. */
struct weft_endpoint;
struct weft_message;

enum weft_operation_kind { WEFT_OPERATION_SEND, WEFT_OPERATION_RECEIVE, WEFT_OPERATION_PROBE };

/* The start of a block of `operation_bytes`, the rest of which is the transport's. */
struct weft_operation {
    enum weft_operation_kind kind;
    enum weft_send_mode mode;
    struct weft_selector selector;  /* A send's label, or what a receive wants. */
    struct weft_endpoint *endpoint; /* NULL for any source. */
    void *buffer;
    size_t length; /* A send's length, or a receive's capacity. */
    uint64_t signature;
    /* The transport sets these for a receive that matched. */
    struct weft_envelope matched;
    size_t delivered;
};

/* Both may be called from within `ops`, and may call none of them but `probe`. */
struct weft_matching_user {
    /* Called once for each accepted operation, which is then the user's again. */
    void (*complete)(struct weft_matching_user *user, struct weft_operation *operation,
                     enum weft_status status);
    /* A probe may now give another answer: a message found no receive, or (NULL) a peer failed. */
    void (*unexpected)(struct weft_matching_user *user, const struct weft_envelope *envelope);
};

typedef void weft_envelope_visitor(const struct weft_envelope *envelope, void *context);

struct weft_matching_transport;

struct weft_matching_ops {
    /* Fills the slot, NULL so far, of each process that it can reach. After an error it holds none.
     */
    enum weft_status (*add_peers)(struct weft_matching_transport *transport,
                                  const uint32_t *processes, size_t count,
                                  struct weft_endpoint **endpoints);
    /* Gives back, once each, endpoints that no operation uses. NULL slots are skipped. */
    void (*remove_peers)(struct weft_matching_transport *transport,
                         struct weft_endpoint *const *endpoints, size_t count);

    /* An error refuses the operation; after WEFT_OK it completes. None blocks. */
    enum weft_status (*send)(struct weft_matching_transport *transport,
                             struct weft_operation *operation);
    /* Receives `claimed`, if it is not NULL, and then never refuses. */
    enum weft_status (*receive)(struct weft_matching_transport *transport,
                                struct weft_operation *operation, struct weft_message *claimed);
    /*
     * WEFT_ERR_AGAIN if nothing fits yet, or the peer's error if nothing ever will. Unless
     * `claimed` is NULL, the message is taken out of matching and stored there.
     */
    enum weft_status (*probe)(struct weft_matching_transport *transport,
                              const struct weft_selector *selector, struct weft_endpoint *endpoint,
                              struct weft_envelope *envelope, struct weft_message **claimed);
    /* The operation completes with WEFT_ERR_CANCELLED, now or later, or else as it would have. */
    void (*cancel)(struct weft_matching_transport *transport, struct weft_operation *operation);

    /* Memory whose registration may outlast a transfer. NULL if there is none left. */
    void *(*allocate)(struct weft_matching_transport *transport, size_t bytes);
    /* WEFT_ERR_NOT_FOUND if it did not come from `allocate`; WEFT_ERR_BUSY during a transfer. */
    enum weft_status (*release)(struct weft_matching_transport *transport, void *memory);

    /* Visits the messages that no receive has taken, oldest first. */
    void (*visit_unexpected)(struct weft_matching_transport *transport,
                             weft_envelope_visitor *visit, void *context);
    /* Appends a few words on the state of the connection. */
    void (*describe_endpoint)(struct weft_matching_transport *transport,
                              const struct weft_endpoint *endpoint, struct weft_text *text);
    /* Completes what is pending with WEFT_ERR_CLOSED. Only `remove_peers` and `release` may follow.
     */
    void (*finalize)(struct weft_matching_transport *transport);
};

struct weft_matching_transport {
    const struct weft_matching_ops *ops;
    struct weft_matching_user *user;
    struct weft_loop *loop;
    size_t operation_bytes;
    uint32_t max_context;
    int32_t max_tag;
};

#endif
