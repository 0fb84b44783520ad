/* The messages between proxies and the service. The sending proxy's name comes with the control. */
#ifndef WEFT_IOF_MESSAGE_H
#define WEFT_IOF_MESSAGE_H

#include "core/iof/iof.h"

enum weft_iof_kind {
    WEFT_IOF_DATA,
    WEFT_IOF_ACK,
    WEFT_IOF_PUBLISH,
    WEFT_IOF_UNPUBLISH,
    WEFT_IOF_SUBSCRIBE,
    WEFT_IOF_UNSUBSCRIBE,
    WEFT_IOF_REPLY,
};

struct weft_iof_message {
    enum weft_iof_kind kind;
    /* What the answer echoes: of a source, of a stream's attachment to a sink, or of a request. */
    uint64_t handle;
    uint64_t sink; /* Its handle in its proxy: DATA from the service, PUBLISH and UNPUBLISH. */

    struct weft_iof_stream stream; /* DATA and ACK. */
    uint64_t offset;
    uint32_t serial;          /* DATA from the service, which counts them so that repeats show. */
    struct weft_span payload; /* DATA; empty at the end of the stream. */
    bool closed;              /* ACK: the end has been taken too. */

    struct weft_iof_selector origin; /* SUBSCRIBE and UNSUBSCRIBE. */
    struct weft_iof_selector target; /* Those, and a publication's endpoint. */
    enum weft_status status;         /* REPLY. */
};

/* The payload stays in `bytes`. False unless they are exactly one well-formed message. */
WEFT_MUST_CHECK bool weft_iof_decode(struct weft_span bytes, struct weft_iof_message *message);

/* Returns what the control's `send` does. */
WEFT_MUST_CHECK enum weft_status weft_iof_send(struct weft_control *control, struct weft_name to,
                                               enum weft_control_tag tag,
                                               const struct weft_iof_message *message);

bool weft_iof_selector_valid(struct weft_iof_selector selector);
bool weft_iof_selectors_equal(struct weft_iof_selector a, struct weft_iof_selector b);

static inline struct weft_iof_selector weft_iof_selector_of(struct weft_iof_stream stream)
{
    return (struct weft_iof_selector){stream.origin, WEFT_NAME_EXACT, stream.tag};
}

/* Reports that forwarding has lost something. A peer's death is not that: its own news follows. */
void weft_iof_report(const struct weft_iof_config *config, enum weft_status status,
                     const char *message);

#endif
