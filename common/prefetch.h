/*
 * Prefetching memory into the cache. With a million timers, nearly all of a request's time is spent
 * waiting for memory, and a lone cache miss costs twenty times as much as one that overlaps with
 * others. So code that has a batch of work first prefetches what the whole batch will need.
 * Prefetching changes nothing, and may guess wrong.
 */
#ifndef COMMON_PREFETCH_H
#define COMMON_PREFETCH_H

#include <stddef.h>

enum {
    PREFETCH_BATCH = 32,
    /* Fewer objects than this stay in the cache anyway, and are not worth prefetching. */
    PREFETCH_OBJECTS_MIN = 2048,
    CACHE_LINE_BYTES = 64,
};

/* Any address will do, NULL too. */
static inline void prefetch_line(const void *address)
{
    __builtin_prefetch(address);
    /* GCC takes a function that only prefetches for one without effect, and drops calls to it. */
    __asm__ volatile("");
}

static inline void prefetch_bytes(const void *start, size_t size)
{
    if (!start)
        return;
    for (size_t offset = 0; offset < size; offset += CACHE_LINE_BYTES)
        prefetch_line((const char *)start + offset);
    prefetch_line((const char *)start + size - 1);
}

#endif
