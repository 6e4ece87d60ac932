/*
 * How late a timer with `spread` fires. The daemon and the library both work that out.
 *
 * The offset depends on nothing but the timer's name and the spread, so it is the same in every
 * daemon and space. docs/calendars.md states the function, and no release may change it.
 */
#ifndef COMMON_SPREAD_H
#define COMMON_SPREAD_H

#include "common/bytes.h"
#include "common/scale.h"

/*
 * This is 64-bit FNV-1a, followed by the finalizer of SplitMix64. FNV-1a alone gives nearly the
 * same high bits to names that differ only in their last bytes.
 */
static inline uint64_t spread_hash(struct bytes name)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);

    for (size_t i = 0; i < name.size; i++)
        hash = (hash ^ (uint8_t)name.data[i]) * UINT64_C(0x100000001b3);
    hash = (hash ^ hash >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    hash = (hash ^ hash >> 27) * UINT64_C(0x94d049bb133111eb);
    return hash ^ hash >> 31;
}

/* Returns a time in [0, spread_ns), or 0 if `spread_ns` is not positive. */
static inline int64_t spread_offset(struct bytes name, int64_t spread_ns)
{
    return spread_ns > 0 ? (int64_t)((wide_int)spread_hash(name) * spread_ns >> 64) : 0;
}

#endif
