/* Copies of control messages that cannot be sent yet, in order. */
#ifndef WEFT_JOB_LETTERS_H
#define WEFT_JOB_LETTERS_H

#include "core/base/control.h"
#include "core/qos/qos.h"

struct weft_letter {
    STAILQ_ENTRY(weft_letter) link;
    enum weft_control_tag tag;
    size_t length;
    uint8_t bytes[];
};

STAILQ_HEAD(weft_letters, weft_letter);

/* Error: WEFT_ERR_MEMORY. */
WEFT_MUST_CHECK enum weft_status weft_letters_keep(struct weft_letters *letters,
                                                   struct weft_system *system,
                                                   const struct weft_qos_message *message);

/* The oldest, for the caller to free, or NULL. */
struct weft_letter *weft_letters_take(struct weft_letters *letters);

/* Returns how many there were. */
size_t weft_letters_drop(struct weft_letters *letters, struct weft_system *system);

#endif
