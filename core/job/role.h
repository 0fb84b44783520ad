/* The part of a launcher, a proxy or a runtime that is the same in all three. */
#ifndef WEFT_JOB_ROLE_H
#define WEFT_JOB_ROLE_H

#include "core/iof/iof.h"
#include "core/job/router.h"
#include "core/job/ticket.h"

struct weft_role;

/* What differs. These may be called from within a send, so none may destroy anything. */
struct weft_role_ops {
    /* A valid message, whose contacts have been learnt. False if its sender should not send it. */
    bool (*receive)(struct weft_role *role, struct weft_name from,
                    const struct weft_job_message *message);
    void (*peer_died)(struct weft_role *role, struct weft_name peer);
    /* This process cannot go on. `why` is a phrase, such as "out of memory". */
    void (*broke)(struct weft_role *role, enum weft_status status, const char *why);
    /* After weft_router_drain. */
    void (*drained)(struct weft_role *role);
};

struct weft_role {
    struct weft_member member;
    const struct weft_role_ops *ops;
    struct weft_system *system;
    uint64_t key;
    struct weft_name upstream; /* Whom it asks for addresses: itself, if nobody. */
    struct weft_router router;
    struct weft_control_listener listener;
    struct weft_registry *registry;
    struct weft_iof_proxy *iof;
    LIST_HEAD(, weft_question) questions;
};

/* After an error, only weft_role_release may be called. `role` starts at zero. */
WEFT_MUST_CHECK enum weft_status weft_role_init(struct weft_role *role,
                                                const struct weft_member_options *options,
                                                const struct weft_ticket *ticket,
                                                const struct weft_role_ops *ops);

/* From now on none of `ops` is called: for when its owner starts to come apart. */
void weft_role_silence(struct weft_role *role);

void weft_role_release(struct weft_role *role);

/* True for WEFT_OK. Any error but WEFT_ERR_PEER_DIED goes to `broke`. */
bool weft_role_check(struct weft_role *role, enum weft_status status);

/* The result has been through weft_role_check. */
enum weft_status weft_role_send(struct weft_role *role, struct weft_name to,
                                struct weft_job_message message);

/* Sends RELEASE to a rank or a proxy, with the addresses of the ranks around it at start-up. */
void weft_role_send_release(struct weft_role *role, struct weft_name to, enum weft_job_gate gate,
                            enum weft_status status);

/* Sends DIED for each peer that has. */
void weft_role_send_deaths(struct weft_role *role, struct weft_name to);

/* A ticket for a child, whose upstream is this process or one that it has heard from. */
struct weft_ticket_text weft_role_ticket(struct weft_role *role, struct weft_name child,
                                         struct weft_name upstream, uint8_t streams);

struct weft_iof_config weft_role_iof_config(struct weft_role *role);

void weft_role_observe(struct weft_role *role, struct weft_event *event);

#endif
