/*
 * A pool is an allocator for millions of small objects, to each of which malloc would add 15 bytes
 * on average. It maps regions from the system and cuts them into slabs. Each slab holds objects of
 * one size, a multiple of 8 bytes, without a header for each. A zeroed pool is empty.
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
    struct slab *partial[POOL_BYTES_MAX / POOL_STEP]; /* by size: the slabs that have room */
    size_t allocated_bytes;                           /* of the objects that are in use */
    struct region *regions;
    struct empty_slab *spare; /* empty slabs that keep their memory */
    size_t spare_count;
    struct empty_slab *bare; /* empty slabs that have given their memory back */
    bool is_paced;           /* memory goes back only in pool_give_back, not in pool_release */
    bool has_emptied;        /* a region has become empty since the last pool_trim */
};

/* Returns NULL without memory, if `pool` is NULL, and for more than POOL_BYTES_MAX bytes. */
void *pool_allocate(struct pool *pool, size_t size);
void pool_release(void *memory);

/* Prefetches what pool_release will need. Memory that is not from a pool does no harm. */
void pool_prefetch_release(const void *memory);

/*
 * Objects that end in random order empty nearly all their slabs at the very end, and giving a slab
 * back costs a system call. So an owner that minds its latency sets `is_paced`, and gives back a
 * few slabs at a time for as long as the pool has a surplus of empty ones.
 */
bool pool_has_surplus(const struct pool *pool);
void pool_give_back(struct pool *pool, int most_slabs);

/* Unmaps the regions that hold nothing. Returns whether there were any. */
bool pool_trim(struct pool *pool);

/* Unmaps all regions. Every object must have been released. */
void pool_free(struct pool *pool);

#endif
