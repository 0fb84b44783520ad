/* The timer of someone who waits on others: it calls for a probe at intervals that double. */
#ifndef WEFT_JOB_PATIENCE_H
#define WEFT_JOB_PATIENCE_H

#include "core/job/member.h"

/* Set `probe` and leave the rest at zero. */
struct weft_patience {
    void (*probe)(struct weft_patience *patience);
    struct weft_timer timer;
    struct weft_loop *loop;
    uint64_t interval_ns;
};

/* Both may be repeated; starting again does not put the next probe off. */
void weft_patience_start(struct weft_patience *patience, const struct weft_member *member);
void weft_patience_stop(struct weft_patience *patience);

#endif
