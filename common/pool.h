/*
 * Memory for millions of small things: slabs of one size each, with no header for a thing and sizes
 * in steps of 8 bytes. malloc would add 15 bytes to each on average. Zeroed is empty.
 */
#ifndef COMMON_POOL_H
#define COMMON_POOL_H

#include <stdbool.h>
#include <stddef.h>

enum {
    POOL_STEP = 8,
    POOL_BYTES_MAX = 512,
};

struct pool {
    struct slab *partial[POOL_BYTES_MAX / POOL_STEP]; /* by size: those with room */
    size_t allocated_bytes;                           /* of the things that are in use */
    struct region *regions;
    struct empty_slab *spare; /* empty ones */
    size_t spare_count;
    struct empty_slab *bare; /* empty ones that have given their memory back */
    bool is_paced;           /* only pool_give_back does that, and not a release */
    bool has_emptied;        /* a region, since it was last trimmed */
};

/* NULL without memory, without a pool, and for more than POOL_BYTES_MAX. */
void *pool_allocate(struct pool *pool, size_t size);
void pool_release(void *memory);

/* Prefetches what releasing it needs. Memory that is not from a pool does no harm. */
void pool_prefetch_release(const void *memory);

/*
 * Things that end in random order empty nearly all their slabs at the very last, and each costs a
 * system call. So an owner that minds its latency paces the pool, and gives back a few at a time.
 */
bool pool_has_surplus(const struct pool *pool);
void pool_give_back(struct pool *pool, int most_slabs);

/* Unmaps the regions that hold nothing. Returns whether there were any. */
bool pool_trim(struct pool *pool);

/* All that was allocated must have been released. */
void pool_free(struct pool *pool);

#endif
