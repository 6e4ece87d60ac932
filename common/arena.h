/*
 * Memory for unpacking one message: handed out by bumping a pointer, and released all at once.
 * It is capped, because protobuf-c can allocate many times the size of its input.
 */
#ifndef COMMON_ARENA_H
#define COMMON_ARENA_H

#include <stdbool.h>
#include <stddef.h>

/* Zeroed is empty. */
struct arena {
    struct arena_block *block; /* the newest */
    size_t used;               /* of that block */
    size_t total;              /* the size of all blocks */
    bool no_memory;            /* malloc has failed since the last reset */
};

enum {
    ARENA_BYTES_MAX = 8 << 20
};

/* Aligned for any message. NULL without memory, or past ARENA_BYTES_MAX. */
void *arena_allocate(struct arena *arena, size_t size);

/* Releases all that was allocated, and keeps a small block for the next message. */
void arena_reset(struct arena *arena);

void arena_free(struct arena *arena);

#endif
