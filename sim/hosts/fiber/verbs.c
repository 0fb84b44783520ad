#include "sim/hosts/fiber/verbs.h"

#include <infiniband/verbs.h>

#include "sim/device/call.h"
#include "sim/hosts/fiber/sites.h"

static bool approach(const struct weft_call *call, const void *return_address)
{
    if (!weft_module_at(return_address)) {
        return false;
    }
    struct weft_fiber *fiber = weft_fiber_running;
    const char *name = weft_call_names[call->op];
    if (!call->continued) {
        weft_resident_hold(fiber->resident, weft_fiber_approach(name, return_address,
                                                                call->op == WEFT_CALL_POLL_CQ));
    }
    /* The device names the site in what it reports, in calm runs too. */
    fiber->actor->site = weft_fiber_site(fiber, name, return_address);
    return true;
}

const struct weft_program_verbs weft_fiber_verbs = {approach, weft_fiber_pause};

/* A channel's descriptor is virtual here, and the program would hand it to the real kernel. */
static struct ibv_comp_channel *refuse_channel(struct ibv_context *)
{
    weft_fiber_refuse("uses a completion channel or the connection manager, which a simulated MPI "
                      "rank cannot; poll the completion queue, and connect through MPI");
}
WEFT_SUBSTITUTE(ibv_create_comp_channel, refuse_channel);
WEFT_SUBSTITUTE_SYMBOL(rdma_create_event_channel, refuse_channel);
WEFT_SUBSTITUTE_SYMBOL(rdma_create_id, refuse_channel);
WEFT_SUBSTITUTE_SYMBOL(rdma_create_ep, refuse_channel);
