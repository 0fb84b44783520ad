/* The run's events: hashed into the digest, and shown to whoever listens. */
#ifndef WEFT_JOURNAL_H
#define WEFT_JOURNAL_H

#include "core/base/event.h"
#include "sim/engine/choice.h"

/* An answer other than 0: kind, index, answer. Its detail is the struct weft_choice. Not hashed. */
extern struct weft_event_type weft_event_choice;

/* Records that `actor` caused `event` now. A listener may record further events. */
void weft_record(struct weft_actor *actor, const struct weft_event *event);

typedef void weft_listener(void *context, struct weft_actor *actor, const struct weft_event *event);

/* Calls `listener` for each event of that type, or of every type if it is NULL. */
void weft_journal_listen(struct weft_engine *engine, const struct weft_event_type *type,
                         weft_listener *listener, void *context);

/* Whether anything listens for that type in particular. */
bool weft_journal_is_awaited(const struct weft_engine *engine, const struct weft_event_type *type);

/* Whether anything would hear such an event, and so might read its detail. */
bool weft_journal_is_heard(const struct weft_engine *engine, const struct weft_event_type *type);

/* The digest of the events so far. */
uint64_t weft_journal_digest(const struct weft_engine *engine);

/* The word for an enumerated field's value, or NULL. */
const char *weft_event_word(const struct weft_event_field *field, int64_t value);

/* A listener that writes a readable line for each event to its context, a FILE. */
weft_listener weft_trace_text;

#endif
