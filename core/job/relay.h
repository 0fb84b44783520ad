/*
 * A proxy's place in the gates' tree. It sends one message up for its whole subtree, and passes
 * the release down.
 */
#ifndef WEFT_JOB_RELAY_H
#define WEFT_JOB_RELAY_H

#include "core/job/role.h"
#include "core/job/tree.h"

struct weft_relay_gate {
    uint8_t *reports; /* Those of the subtree, encoded. */
    size_t length;
    size_t capacity;
    struct {
        size_t start;
        size_t length; /* 0 until this node has reported. */
    } own;
    uint32_t children_reported;
    bool has_waiters;
    bool released;
};

struct weft_relay {
    struct weft_role *role;
    struct weft_tree_children children; /* None, once it is flat. */
    uint8_t *reported;                  /* For each child, a bit for each gate. */
    struct weft_relay_gate gates[WEFT_JOB_GATES];
    struct weft_patience patience;
};

/* Error: WEFT_ERR_MEMORY. `relay` starts at zero, and may be released in that state. */
WEFT_MUST_CHECK enum weft_status weft_relay_init(struct weft_relay *relay, struct weft_role *role);
void weft_relay_release(struct weft_relay *relay);

/* This node's ranks have all arrived or ended. Once for each gate. */
void weft_relay_report(struct weft_relay *relay, enum weft_job_gate which, uint32_t arrived,
                       uint32_t deserter);

/* Takes REPORT. False if it is not from a child, or is a repeat. */
bool weft_relay_receive(struct weft_relay *relay, struct weft_name from,
                        const struct weft_job_message *message);

/* Passes RELEASE down. False if the gate has been released already, or cannot have been. */
bool weft_relay_open(struct weft_relay *relay, enum weft_job_gate which, enum weft_status status);

/* Leaves the tree, which a dead proxy may have cut, and deals with the launcher from now on. */
void weft_relay_flatten(struct weft_relay *relay);

#endif
