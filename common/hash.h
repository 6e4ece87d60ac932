/*
 * The hash functions for table.h. Names are hashed under a secret key, so that a client cannot
 * choose names that collide.
 */
#ifndef COMMON_HASH_H
#define COMMON_HASH_H

#include <stdint.h>

#include "common/bytes.h"

struct hash_key {
    uint64_t k0;
    uint64_t k1;
};

/* SipHash-1-3. */
uint64_t hash_bytes(struct hash_key key, struct bytes bytes);

/*
 * For ids that a counter gives out, which no client can choose. Runs of 64 ids get neighbouring
 * buckets, so that a pass over recent ids stays in the cache.
 */
static inline uint32_t hash_id(uint64_t id)
{
    return (uint32_t)(((id >> 6) * UINT64_C(0x9e3779b97f4a7c15)) >> 32) + (uint32_t)(id & 63);
}

#endif
