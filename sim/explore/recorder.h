/* A strategy that passes on another's answers, and writes them down. */
#ifndef WEFT_RECORDER_H
#define WEFT_RECORDER_H

#include "sim/explore/anchors.h"
#include "sim/explore/schedule.h"

enum weft_recording {
    WEFT_RECORD_ANSWERS,
    WEFT_RECORD_PLACES, /* With where each was given, which is slower. */
    /* Instead of answers: with their places, the calls that could be made to fail. */
    WEFT_RECORD_FALLIBLE_CALLS,
};

/* How often each place's call is offered for failing. A loop's later turns are like its third. */
enum { WEFT_FAILURES_PER_PLACE = 3 };

/* `strategy` and `schedule` outlive it. Only plain answers can have an anchoring. */
struct weft_strategy *weft_recorder_create(struct weft_strategy *strategy,
                                           enum weft_recording recording,
                                           enum weft_anchoring anchoring,
                                           struct weft_schedule *schedule);
void weft_recorder_destroy(struct weft_strategy *strategy);

#endif
