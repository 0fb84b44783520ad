/* Process names. Job 0 holds the launcher and the proxies; the application is job 1. */
#ifndef WEFT_NAME_H
#define WEFT_NAME_H

#include <stdbool.h>
#include <stdint.h>

struct weft_name {
    uint32_t job;
    uint32_t rank;
};

/* Which fields of a name a comparison looks at. */
enum weft_name_mask {
    WEFT_NAME_ANY = 0,
    WEFT_NAME_JOB = 1,
    WEFT_NAME_RANK = 2,
    WEFT_NAME_EXACT = WEFT_NAME_JOB | WEFT_NAME_RANK,
};

enum { WEFT_JOB_DAEMONS = 0, WEFT_JOB_APPLICATION = 1 };

#define WEFT_NAME_LAUNCHER ((struct weft_name){WEFT_JOB_DAEMONS, 0})
#define WEFT_NAME_PROXY(node) ((struct weft_name){WEFT_JOB_DAEMONS, (node) + 1})
#define WEFT_NAME_OF_RANK(rank) ((struct weft_name){WEFT_JOB_APPLICATION, (rank)})

static inline bool weft_name_matches(struct weft_name a, struct weft_name b, unsigned mask)
{
    return (!(mask & WEFT_NAME_JOB) || a.job == b.job) &&
           (!(mask & WEFT_NAME_RANK) || a.rank == b.rank);
}

static inline bool weft_name_equal(struct weft_name a, struct weft_name b)
{
    return weft_name_matches(a, b, WEFT_NAME_EXACT);
}

/* One number that orders names, for keys and event fields. */
static inline int64_t weft_name_key(struct weft_name name)
{
    return (int64_t)((uint64_t)name.job << 32 | name.rank);
}

static inline struct weft_name weft_name_from_key(int64_t key)
{
    return (struct weft_name){(uint32_t)((uint64_t)key >> 32), (uint32_t)key};
}

/* "launcher", "proxy n2" or "rank 5". Returned by value, for use as a printf argument. */
struct weft_name_text {
    char text[40];
} weft_name_format(struct weft_name name);

#endif
