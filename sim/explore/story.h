/* Decisions, told in the user's terms. */
#ifndef WEFT_STORY_H
#define WEFT_STORY_H

#include "sim/explore/schedule.h"

/* "n1 stalled 40 us between ibv_poll_cq (server.c:88) and ...". The caller frees it. */
char *weft_story_sentence(const struct weft_decision *decision);

/* An indented line for each decision, with its time; a long schedule gets only its last few. */
void weft_story_tell(const struct weft_schedule *schedule, FILE *out);

#endif
