#include "common/pool.h"

#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "common/prefetch.h"

enum {
    SLAB_BYTES = 64 << 10, /* whole pages, whether those have 4, 16 or 64 KiB */
    REGION_BYTES = 2 << 20,
    SLABS_PER_REGION = REGION_BYTES / SLAB_BYTES,
    SPARE_SLABS_KEPT = 64, /* further empty slabs give their memory back to the system */
};

/* A slab's header. A slab is aligned to its size, so an object's address gives its slab. */
struct slab {
    struct pool *pool;
    struct region *region;
    struct slab *next;
    struct slab **link; /* the pointer that points here; NULL while the slab is full */
    void *released;     /* a list of free objects; each holds the address of the next */
    uint32_t untouched; /* the offset from which nothing has been handed out yet */
    uint32_t used;
    uint32_t size;
};

/* Lists an empty slab. It lies outside the slab, so that the whole slab can be given back. */
struct empty_slab {
    struct empty_slab *next;
    struct region *region;
};

struct region {
    struct region *older;
    char *memory;
    size_t slabs_used;
    size_t slabs_spare;                          /* how many of the used slabs are empty again */
    struct empty_slab entries[SLABS_PER_REGION]; /* one for each slab, in the same order */
};

static struct slab *slab_at(const struct region *region, size_t index)
{
    return (void *)(region->memory + SLAB_BYTES * index);
}

static struct slab *slab_of_entry(const struct empty_slab *entry)
{
    return slab_at(entry->region, (size_t)(entry - entry->region->entries));
}

static struct region *add_region(struct pool *pool)
{
    struct region *region = malloc(sizeof *region);
    char *mapped = region ? mmap(NULL, 2 * REGION_BYTES, PROT_READ | PROT_WRITE,
                                 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                          : MAP_FAILED;

    if (mapped == MAP_FAILED) {
        free(region);
        return NULL;
    }

    size_t lead = -(uintptr_t)mapped % REGION_BYTES;

    if (lead > 0)
        munmap(mapped, lead);
    munmap(mapped + lead + REGION_BYTES, REGION_BYTES - lead);
    *region = (struct region){.older = pool->regions, .memory = mapped + lead};
    pool->regions = region;
    return region;
}

static struct slab *take_empty_slab(struct pool *pool)
{
    struct empty_slab **list = pool->spare ? &pool->spare : &pool->bare;
    struct empty_slab *entry = *list;
    struct region *region = pool->regions;
    struct slab *slab;

    if (entry) {
        *list = entry->next;
        pool->spare_count -= list == &pool->spare;
        slab = slab_of_entry(entry);
        slab->region = entry->region;
        slab->region->slabs_spare--;
        return slab;
    }
    if (!region || region->slabs_used == SLABS_PER_REGION)
        region = add_region(pool);
    if (!region)
        return NULL;
    slab = slab_at(region, region->slabs_used++);
    slab->region = region;
#ifdef MADV_POPULATE_WRITE
    /* A pool this large will fill the slab, and one call is cheaper than its page faults. */
    if (region->older)
        madvise(slab, SLAB_BYTES, MADV_POPULATE_WRITE);
#endif
    return slab;
}

static void link_slab(struct slab *slab)
{
    slab->link = &slab->pool->partial[slab->size / POOL_STEP - 1];
    slab->next = *slab->link;
    if (slab->next)
        slab->next->link = &slab->next;
    *slab->link = slab;
}

static void unlink_slab(struct slab *slab)
{
    *slab->link = slab->next;
    if (slab->next)
        slab->next->link = slab->link;
    slab->link = NULL;
}

void *pool_allocate(struct pool *pool, size_t size)
{
    size_t steps = (size + POOL_STEP - 1) / POOL_STEP;

#ifdef __SANITIZE_ADDRESS__
    steps = 0; /* the sanitizer checks only memory that comes from malloc */
#endif
    if (!pool || steps == 0 || size > POOL_BYTES_MAX)
        return NULL;

    struct slab *slab = pool->partial[steps - 1];

    if (!slab) {
        slab = take_empty_slab(pool);
        if (!slab)
            return NULL;
        /* Starting at offset 64, objects of 128 bytes lie on two cache lines, not three. */
        *slab = (struct slab){.pool = pool,
                              .region = slab->region,
                              .untouched = 64,
                              .size = (uint32_t)(steps * POOL_STEP)};
        link_slab(slab);
    }

    void *memory = slab->released;

    if (memory) {
        slab->released = *(void **)memory;
        prefetch_bytes(slab->released, slab->size);
    } else {
        memory = (char *)slab + slab->untouched;
        slab->untouched += slab->size;
    }
    slab->used++;
    pool->allocated_bytes += slab->size;
    if (!slab->released && slab->untouched + slab->size > SLAB_BYTES)
        unlink_slab(slab);
    return memory;
}

static struct slab *slab_of(const void *memory)
{
    return (void *)((const char *)memory - (uintptr_t)memory % SLAB_BYTES);
}

void pool_prefetch_release(const void *memory)
{
    prefetch_line(slab_of(memory));
}

bool pool_has_surplus(const struct pool *pool)
{
    return pool->spare_count > SPARE_SLABS_KEPT;
}

void pool_give_back(struct pool *pool, int most_slabs)
{
    for (; most_slabs > 0 && pool_has_surplus(pool); most_slabs--) {
        struct empty_slab *entry = pool->spare;

        pool->spare = entry->next;
        pool->spare_count--;
        entry->next = pool->bare;
        pool->bare = entry;
        madvise(slab_of_entry(entry), SLAB_BYTES, MADV_DONTNEED);
    }
}

void pool_release(void *memory)
{
    struct slab *slab = slab_of(memory);
    struct pool *pool = slab->pool;

    *(void **)memory = slab->released;
    slab->released = memory;
    pool->allocated_bytes -= slab->size;
    if (!slab->link)
        link_slab(slab);
    if (--slab->used > 0)
        return;
    unlink_slab(slab);

    struct region *region = slab->region;
    struct empty_slab *entry = &region->entries[((char *)slab - region->memory) / SLAB_BYTES];

    *entry = (struct empty_slab){pool->spare, region};
    pool->spare = entry;
    pool->has_emptied |= ++region->slabs_spare == region->slabs_used;
    pool->spare_count++;
    if (!pool->is_paced)
        pool_give_back(pool, 1);
}

static bool is_empty(const struct region *region)
{
    return region->slabs_spare == region->slabs_used;
}

static void remove_region(struct region **link)
{
    struct region *region = *link;

    *link = region->older;
    munmap(region->memory, REGION_BYTES);
    free(region);
}

/* Returns how many slabs it took off the list. */
static size_t forget_slabs_of_empty_regions(struct empty_slab **link)
{
    size_t count = 0;

    while (*link) {
        if (is_empty((*link)->region)) {
            *link = (*link)->next;
            count++;
        } else {
            link = &(*link)->next;
        }
    }
    return count;
}

bool pool_trim(struct pool *pool)
{
    if (!pool->has_emptied)
        return false;

    size_t spare = forget_slabs_of_empty_regions(&pool->spare);
    size_t bare = forget_slabs_of_empty_regions(&pool->bare);

    pool->has_emptied = false;
    pool->spare_count -= spare;
    for (struct region **link = &pool->regions; *link;) {
        if (is_empty(*link))
            remove_region(link);
        else
            link = &(*link)->older;
    }
    return spare + bare > 0;
}

void pool_free(struct pool *pool)
{
    while (pool->regions)
        remove_region(&pool->regions);
    *pool = (struct pool){0};
}
