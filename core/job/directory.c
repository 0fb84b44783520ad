#include "core/job/directory.h"

struct weft_directory_block {
    uint32_t known; /* A bit for each address. */
    struct weft_address addresses[WEFT_BLOCK_RANKS];
};

static struct weft_directory_block *block_of(struct weft_directory *directory, uint32_t rank)
{
    return weft_map_find(&directory->blocks, rank / WEFT_BLOCK_RANKS);
}

static bool has(const struct weft_directory_block *block, uint32_t rank)
{
    return block && block->known >> rank % WEFT_BLOCK_RANKS & 1;
}

enum weft_status weft_directory_add(struct weft_directory *directory, struct weft_system *system,
                                    uint32_t rank, const struct weft_address *address)
{
    struct weft_directory_block *block = block_of(directory, rank);
    if (!block && !(block = weft_map_add_new(&directory->blocks, system, rank / WEFT_BLOCK_RANKS,
                                             sizeof *block))) {
        return WEFT_ERR_MEMORY;
    }
    if (!has(block, rank)) {
        block->known |= 1U << rank % WEFT_BLOCK_RANKS;
        block->addresses[rank % WEFT_BLOCK_RANKS] = *address;
    }
    return WEFT_OK;
}

const struct weft_address *weft_directory_find(struct weft_directory *directory, uint32_t rank)
{
    const struct weft_directory_block *block = block_of(directory, rank);
    return has(block, rank) ? &block->addresses[rank % WEFT_BLOCK_RANKS] : NULL;
}

void weft_directory_list_block(struct weft_directory *directory, uint32_t rank,
                               struct weft_contacts_writer *list)
{
    const struct weft_directory_block *block = block_of(directory, rank);
    uint32_t first = rank - rank % WEFT_BLOCK_RANKS;
    for (uint32_t i = 0; i < WEFT_BLOCK_RANKS; i++) {
        if (has(block, i)) {
            weft_contacts_add(list, WEFT_NAME_OF_RANK(first + i), &block->addresses[i]);
        }
    }
}

void weft_directory_release(struct weft_directory *directory, struct weft_system *system)
{
    weft_map_release(&directory->blocks, system);
}
