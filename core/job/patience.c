#include "core/job/patience.h"

static const uint64_t longest_interval_ns = 64 * UINT64_C(1000000000);

static void expire(struct weft_timer *timer)
{
    struct weft_patience *patience = WEFT_CONTAINER_OF(timer, struct weft_patience, timer);
    if (patience->interval_ns < longest_interval_ns) {
        patience->interval_ns *= 2;
    }
    weft_timer_start(patience->loop, timer, patience->interval_ns);
    patience->probe(patience);
}

void weft_patience_start(struct weft_patience *patience, const struct weft_member *member)
{
    if (!weft_timer_running(&patience->timer)) {
        patience->timer.fire = expire;
        patience->loop = member->loop;
        patience->interval_ns = member->settings.job.probe_after_ns;
        weft_timer_start(patience->loop, &patience->timer, patience->interval_ns);
    }
}

void weft_patience_stop(struct weft_patience *patience)
{
    weft_timer_stop(patience->loop, &patience->timer);
}
