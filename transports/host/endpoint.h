/* The system, loop and transport of one real process, set up as its environment says. */
#ifndef WEFT_HOST_ENDPOINT_H
#define WEFT_HOST_ENDPOINT_H

#include "core/job/member.h"
#include "transports/posix/system.h"
#include "transports/verbs/verbs.h"

#define WEFT_VARIABLE_DEVICE "WEFT_DEVICE"
#define WEFT_VARIABLE_PORT "WEFT_PORT"
#define WEFT_VARIABLE_GID_INDEX "WEFT_GID_INDEX"
#define WEFT_VARIABLE_SPIN "WEFT_SPIN_US"
#define WEFT_VARIABLE_TICKET "WEFT_TICKET"

struct weft_endpoint {
    struct weft_posix posix;
    struct weft_loop loop;
    struct weft_verbs *verbs;
    struct weft_settings settings;
    struct weft_member_options options;
    char why[1024]; /* After an error: what is wrong and what to do, without a last newline. */
};

/* Makes the system and the loop, so that the system can be altered before it is used. */
void weft_endpoint_init(struct weft_endpoint *endpoint);

/*
 * Opens the transport and fills in `options`. `senders` is how many processes may write to this
 * one at once. A rank polls for a while before it sleeps; other processes sleep at once.
 * Errors: those of weft_verbs_open, and WEFT_ERR_ARGUMENT for a bad variable.
 */
WEFT_MUST_CHECK enum weft_status weft_endpoint_open(struct weft_endpoint *endpoint, bool rank,
                                                    uint32_t senders);

void weft_endpoint_release(struct weft_endpoint *endpoint);

/* Puts the settings in the environment, where the endpoints of child processes find them. */
void weft_endpoint_export(const struct weft_settings *settings);

#endif
