/* A node's proxy: starts its ranks, and forwards their input, output, signals and exit status. */
#ifndef WEFT_JOB_PROXY_H
#define WEFT_JOB_PROXY_H

#include "core/job/member.h"

struct weft_proxy;

struct weft_proxy_user {
    /*
     * Its ranks have ended and nobody needs it any more; or, with an error, it has lost the
     * launcher or run out of memory, and killed them. Destroy it, here if you like, and exit with
     * status 0 or 1.
     */
    void (*finished)(struct weft_proxy_user *user, enum weft_status status);
};

/*
 * `ticket` is the text that the launcher gave to spawn. Ranks are spawned from the loop.
 * Errors: WEFT_ERR_MALFORMED (the ticket), WEFT_ERR_ARGUMENT, WEFT_ERR_MEMORY.
 */
WEFT_MUST_CHECK enum weft_status weft_proxy_create(const struct weft_member_options *options,
                                                   const char *ticket, struct weft_proxy_user *user,
                                                   struct weft_proxy **proxy);

/* Kills any ranks that are left. `proxy` may be NULL. */
void weft_proxy_destroy(struct weft_proxy *proxy);

struct weft_member *weft_proxy_member(struct weft_proxy *proxy);

#endif
