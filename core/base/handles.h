/* Generation-checked handles: what messages carry instead of pointers. */
#ifndef WEFT_HANDLES_H
#define WEFT_HANDLES_H

#include <stdint.h>

#include "core/base/system.h"

/* Zero is an empty table. No handle is 0. */
struct weft_handles {
    struct weft_handle_slot *slots;
    uint32_t capacity;
    uint32_t used;       /* Slots that have ever held an object. */
    uint32_t first_free; /* Index + 1 of the slot freed last, or 0. */
    uint32_t live;
};

/* WEFT_ERR_MEMORY leaves the table as it was. */
WEFT_MUST_CHECK enum weft_status weft_handles_add(struct weft_handles *handles,
                                                  struct weft_system *system, void *object,
                                                  uint64_t *handle);

/* The object, or NULL if the handle is stale or was never issued. */
void *weft_handles_find(const struct weft_handles *handles, uint64_t handle);

/* The handle must be live. */
void weft_handles_remove(struct weft_handles *handles, uint64_t handle);

/* The object in slot `index`, below `used`, or NULL: for visiting them all. */
void *weft_handles_at(const struct weft_handles *handles, uint32_t index);

/* Frees the table, but not its objects. */
void weft_handles_release(struct weft_handles *handles, struct weft_system *system);

#endif
