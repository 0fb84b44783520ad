#include "core/job/directory.h"

struct weft_directory_block {
    RB_ENTRY(weft_directory_block) node;
    uint32_t number;
    uint32_t known; /* A bit for each address. */
    struct weft_address addresses[];
};

static int compare_blocks(const struct weft_directory_block *a,
                          const struct weft_directory_block *b)
{
    return WEFT_ORDER(a->number, b->number);
}

WEFT_RB_GENERATE(weft_directory, weft_directory_block, node, compare_blocks)

static struct weft_directory_block *block_of(struct weft_directory *directory, uint32_t rank)
{
    struct weft_directory_block wanted = {.number = rank / WEFT_BLOCK_RANKS};
    return RB_FIND(weft_directory, directory, &wanted);
}

static bool has(const struct weft_directory_block *block, uint32_t rank)
{
    return block && block->known >> rank % WEFT_BLOCK_RANKS & 1;
}

enum weft_status weft_directory_add(struct weft_directory *directory, struct weft_system *system,
                                    uint32_t rank, const struct weft_address *address)
{
    struct weft_directory_block *block = block_of(directory, rank);
    if (!block) {
        block = weft_alloc_cold(system, sizeof *block + WEFT_BLOCK_RANKS * sizeof *address);
        if (!block) {
            return WEFT_ERR_MEMORY;
        }
        *block = (struct weft_directory_block){.number = rank / WEFT_BLOCK_RANKS};
        RB_INSERT(weft_directory, directory, block);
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
    struct weft_directory_block *block;
    while ((block = RB_ROOT(directory))) {
        RB_REMOVE(weft_directory, directory, block);
        weft_free(system, block);
    }
}
