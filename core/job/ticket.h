/* What a parent tells a child so that it can join the job, as one word of text. */
#ifndef WEFT_JOB_TICKET_H
#define WEFT_JOB_TICKET_H

#include "core/job/member.h"

/* The ranks whose standard input a proxy publishes. It closes that of the others. */
enum weft_job_inputs { WEFT_INPUTS_NONE, WEFT_INPUTS_FIRST, WEFT_INPUTS_ALL };

struct weft_ticket {
    uint64_t key;
    struct weft_name name;
    struct weft_job_shape shape;
    enum weft_job_inputs inputs;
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
