/* Keyed hashing, so that whoever chooses names cannot make them collide. */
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

/* For numbers that a counter gives out, which nobody can choose. Neighbours stay together. */
static inline uint32_t hash_id(uint64_t id)
{
    return (uint32_t)(((id >> 6) * UINT64_C(0x9e3779b97f4a7c15)) >> 32) + (uint32_t)(id & 63);
}

#endif
