/*
 * The ranks' addresses that a process has heard of. They are kept, and passed on, in blocks of
 * neighbours, so that one lookup usually saves the next few.
 */
#ifndef WEFT_JOB_DIRECTORY_H
#define WEFT_JOB_DIRECTORY_H

#include "core/base/map.h"
#include "core/job/message.h"

enum { WEFT_BLOCK_RANKS = 16, WEFT_BLOCK_BYTES = WEFT_BLOCK_RANKS * WEFT_LISTED_CONTACT_BYTES };

struct weft_directory {
    struct weft_map blocks;
};

#define WEFT_DIRECTORY_EMPTY ((struct weft_directory){.blocks.cold = true})

/* The first address given for a rank stands. Error: WEFT_ERR_MEMORY. */
WEFT_MUST_CHECK enum weft_status weft_directory_add(struct weft_directory *directory,
                                                    struct weft_system *system, uint32_t rank,
                                                    const struct weft_address *address);

/* NULL if it is not known. */
const struct weft_address *weft_directory_find(struct weft_directory *directory, uint32_t rank);

/* Adds the contacts known in that rank's block. */
void weft_directory_list_block(struct weft_directory *directory, uint32_t rank,
                               struct weft_contacts_writer *list);

void weft_directory_release(struct weft_directory *directory, struct weft_system *system);

#endif
