/*
 * The root of the gates' tree, in the launcher. Once every node has reported, it enters the
 * registry's gate on behalf of all the ranks that arrived, and sends the outcome down.
 */
#ifndef WEFT_JOB_GATES_H
#define WEFT_JOB_GATES_H

#include "core/job/role.h"

struct weft_gates;

struct weft_gates_user {
    /* No rank knows yet. */
    void (*opened)(struct weft_gates *gates, enum weft_job_gate gate);
    /* That rank exited without joining, so the start-up gate, where others wait, cannot open. */
    void (*deserted)(struct weft_gates *gates, uint32_t rank);
};

struct weft_root_gate {
    struct weft_gates *gates;
    uint32_t nodes_reported;
    uint32_t arrived;
    bool open;
    enum weft_status status;
};

struct weft_gates {
    struct weft_role *role;
    const struct weft_gates_user *user;
    uint8_t *reported; /* For each node, a bit for each gate. */
    uint32_t deserter;
    bool flat; /* A proxy has died, so each of the others deals with the launcher directly. */
    bool stopped;
    struct weft_root_gate gates[WEFT_JOB_GATES];
    struct weft_patience patience;
};

/* Error: WEFT_ERR_MEMORY. `gates` starts at zero, and may be released in that state. */
WEFT_MUST_CHECK enum weft_status weft_gates_init(struct weft_gates *gates, struct weft_role *role,
                                                 const struct weft_gates_user *user);
void weft_gates_release(struct weft_gates *gates);

/* The job has failed: no gate opens from now on. */
void weft_gates_stop(struct weft_gates *gates);

/* Takes REPORT. */
void weft_gates_receive(struct weft_gates *gates, struct weft_name from,
                        const struct weft_job_message *message);

/* A proxy has gone, and its reports may have been lost with the tree. The gates become flat. */
void weft_gates_excuse(struct weft_gates *gates, uint32_t node);

#endif
