/* What a parent tells a child so that it can join the job, as one word of text. */
#ifndef WEFT_JOB_TICKET_H
#define WEFT_JOB_TICKET_H

#include "core/job/member.h"

/* What a proxy does with its ranks' streams. It closes any input that it does not publish. */
enum {
    WEFT_STREAMS_FIRST_INPUT = 1,
    WEFT_STREAMS_EVERY_INPUT = 2,
    /* They go to outputs that no end-of-file closes, so an empty one needs no message. */
    WEFT_STREAMS_SHARED_OUTPUTS = 4,
    WEFT_STREAMS_ALL = 7,
};

struct weft_ticket {
    uint64_t key;
    struct weft_name name;
    struct weft_job_shape shape;
    uint8_t streams;
    /* A rank's proxy, or a proxy's parent in the tree. */
    struct weft_name upstream;
    struct weft_address upstream_address;
    struct weft_address launcher_address;
};

struct weft_ticket_text {
    char text[176];
} weft_ticket_format(const struct weft_ticket *ticket);

/* WEFT_ERR_MALFORMED if it is not a ticket of this version for a proxy or rank of its job. */
WEFT_MUST_CHECK enum weft_status weft_ticket_parse(const char *text, struct weft_ticket *ticket);

#endif
