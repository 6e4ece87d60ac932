/*
 * An arena: memory for one message that is being unpacked or built. It is handed out by bumping a
 * pointer, and released all at once. Its size is capped, because protobuf-c can allocate many times
 * the size of its input.
 */
#ifndef COMMON_ARENA_H
#define COMMON_ARENA_H

#include <stdbool.h>
#include <stddef.h>

/* A zeroed arena is empty and ready for use. */
struct arena {
    struct arena_block *block; /* the newest block, which links to the older ones */
    size_t used;               /* the bytes of the newest block that are handed out */
    size_t total;              /* the size of all blocks */
    bool no_memory;            /* malloc has failed since the last reset */
};

enum {
    ARENA_BYTES_MAX = 8 << 20
};

/*
 * Returns memory that is aligned for any message, and that the arena owns until its next reset.
 * NULL if malloc fails, which sets `no_memory`, or if the arena would pass ARENA_BYTES_MAX.
 */
void *arena_allocate(struct arena *arena, size_t size);

/* Releases all that was allocated, and keeps a small block for the next message. */
void arena_reset(struct arena *arena);

/* Releases all of its memory. The arena can be used again. */
void arena_free(struct arena *arena);

#endif
