/* How the engine makes and frees its parts. Private to sim/engine. */
#ifndef WEFT_ENGINE_PARTS_H
#define WEFT_ENGINE_PARTS_H

#include "sim/engine/choice.h"

struct weft_actors *weft_actors_create(struct weft_engine *engine);
void weft_sites_destroy(struct weft_sites *sites);
struct weft_journal *weft_journal_create(void);
void weft_journal_destroy(struct weft_journal *journal);
void weft_verdict_destroy(struct weft_verdict *verdict);

/* Shows an event to the listeners without hashing it. */
void weft_journal_announce(struct weft_actor *actor, const struct weft_event *event);

#endif
