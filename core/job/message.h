/* The messages of WEFT_CONTROL_JOB. docs/runtime/job.md says who sends each, and when. */
#ifndef WEFT_JOB_MESSAGE_H
#define WEFT_JOB_MESSAGE_H

#include "core/job/contacts.h"
#include "core/job/events.h"
#include "core/job/member.h"

/* Each names the fields that it uses; the others are 0. */
enum weft_job_message_kind {
    WEFT_JOB_HELLO,
    WEFT_JOB_LOOKUP,   /* subject */
    WEFT_JOB_CONTACTS, /* subject; tail: contacts */
    WEFT_JOB_ARRIVE,   /* gate; tail: the rank's own contact, at start-up */
    WEFT_JOB_REPORT,   /* gate; tail: node reports */
    WEFT_JOB_RELEASE,  /* gate; detail: its status; tail: contacts */
    WEFT_JOB_ENDED,    /* subject, exit; detail: how far it had come */
    WEFT_JOB_ABORT,    /* exit.code; detail: a failure kind; tail: text */
    WEFT_JOB_LOST,     /* subject */
    WEFT_JOB_DIED,     /* subject */
    WEFT_JOB_SIGNAL,   /* exit.signal */
    WEFT_JOB_KILL,
    WEFT_JOB_DISMISS,
};

/* The number of gates at which a rank has arrived. */
enum weft_rank_stage { WEFT_RANK_OUTSIDE, WEFT_RANK_JOINED, WEFT_RANK_LEFT };

struct weft_job_message {
    enum weft_job_message_kind kind;
    enum weft_job_gate gate;
    uint8_t detail;
    struct weft_name subject;
    struct weft_exit exit;
    struct weft_span tail;
};

/* One node's ranks have all either arrived at a gate or ended. */
struct weft_node_report {
    uint32_t node;
    uint32_t arrived;
    uint32_t deserter; /* 1 + the lowest rank that exited without ever joining, or 0. */
    struct weft_span contacts;
};

enum {
    WEFT_JOB_HEADER_BYTES = 16,
    WEFT_NODE_REPORT_BYTES = 16, /* Its contacts follow. */
};

/* The tail follows the header. */
void weft_job_message_encode(const struct weft_job_message *message,
                             uint8_t header[WEFT_JOB_HEADER_BYTES]);

/* False unless every field, the tail's too, is in range for a job of that shape. */
WEFT_MUST_CHECK bool weft_job_message_decode(struct weft_span bytes, struct weft_job_shape shape,
                                             struct weft_job_message *message);

/* The first returns the position after what it wrote; the second, false at the end. */
uint8_t *weft_node_report_put(uint8_t *at, const struct weft_node_report *report);
bool weft_node_report_get(struct weft_reader *reader, struct weft_node_report *report);

#endif
