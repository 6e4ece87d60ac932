/* A SHA-256 hash, by which tokens and public keys are known, and its form in hex. */
#ifndef COMMON_DIGEST_H
#define COMMON_DIGEST_H

#include <stdint.h>
#include <stdio.h>

#include "common/bytes.h"

struct digest {
    uint8_t bytes[32];
};

/* A struct, so that a function can return it and a call can be an argument of printf. */
struct digest_text {
    char hex[2 * sizeof(struct digest) + 1];
};

/* The time that this takes may tell how much of a hash matches, which helps nobody to a secret. */
static inline bool digest_equal(const struct digest *a, const struct digest *b)
{
    return memcmp(a->bytes, b->bytes, sizeof a->bytes) == 0;
}

static inline struct digest_text digest_format(const struct digest *digest)
{
    struct digest_text text;

    for (size_t i = 0; i < sizeof digest->bytes; i++)
        snprintf(text.hex + 2 * i, 3, "%02x", digest->bytes[i]);
    return text;
}

/* Reads exactly 64 hex digits, in either case. Returns false for anything else. */
static inline bool digest_parse(struct bytes hex, struct digest *digest)
{
    static const char digits[] = "0123456789abcdef0123456789ABCDEF";

    if (hex.size != 2 * sizeof digest->bytes)
        return false;
    *digest = (struct digest){0};
    for (size_t i = 0; i < hex.size; i++) {
        const char *digit = memchr(digits, hex.data[i], sizeof digits - 1);

        if (!digit)
            return false;
        digest->bytes[i / 2] = (uint8_t)(digest->bytes[i / 2] << 4 | (digit - digits) % 16);
    }
    return true;
}

#endif
