/* Sites in the user's terms, which outlast edits and rebuilds as addresses do not. */
#ifndef WEFT_WHEREABOUTS_H
#define WEFT_WHEREABOUTS_H

#include "sim/engine/choice.h"

/* Each is NULL if unknown. */
struct weft_whereabouts {
    char *call;     /* "ibv_poll_cq" */
    char *function; /* Its callers, innermost first: "poll_once < serve < main". */
    char *text;     /* "ibv_poll_cq (server.c:88)" */
};

void weft_whereabouts_release(struct weft_whereabouts *whereabouts);

/* Remembers what it has looked up, since that reads debugging information. NULL is an empty one. */
struct weft_gazetteer;

/* `site` may be NULL. The gazetteer owns the answer. */
const struct weft_whereabouts *weft_gazetteer_find(struct weft_gazetteer **gazetteer,
                                                   const struct weft_site *site);
void weft_gazetteer_destroy(struct weft_gazetteer *gazetteer);

#endif
