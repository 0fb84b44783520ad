/* Repeatable pseudo-random numbers and hashes. */
#ifndef WEFT_RANDOM_H
#define WEFT_RANDOM_H

#include <stddef.h>
#include <stdint.h>

/* Its default for gcc reads keys through other types, which the optimiser may then not have stored.
 */
#define XXH_FORCE_MEMORY_ACCESS 0
#define XXH_INLINE_ALL
#include <xxhash.h>

static inline uint64_t weft_hash_bytes(const void *data, size_t length)
{
    return XXH3_64bits(data, length);
}

/* The number that `key` draws from the stream named by `seed`. */
static inline uint64_t weft_mix(uint64_t seed, uint64_t key)
{
    return XXH3_64bits_withSeed(&key, sizeof key, seed);
}

/* A stream: set `seed` and leave `drawn` at 0. */
struct weft_random {
    uint64_t seed;
    uint64_t drawn;
};

static inline uint64_t weft_random_next(struct weft_random *random)
{
    return weft_mix(random->seed, random->drawn++);
}

/* `bound` is not 0. */
static inline uint64_t weft_random_below(struct weft_random *random, uint64_t bound)
{
    return weft_random_next(random) % bound;
}

/* Maps a random number to [0, 1). */
static inline double weft_unit_interval(uint64_t number)
{
    return (double)(number >> 11) * 0x1p-53;
}

#endif
