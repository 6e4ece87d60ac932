#include "common/arena.h"

#include <stdint.h>
#include <stdlib.h>

enum {
    BLOCK_BYTES = 16 << 10
};

struct arena_block {
    struct arena_block *older;
    size_t size;
    uint64_t words[];
};

void *arena_allocate(struct arena *arena, size_t size)
{
    if (size > ARENA_BYTES_MAX)
        return NULL;
    size = (size + sizeof(uint64_t) - 1) & ~(sizeof(uint64_t) - 1);

    if (!arena->block || arena->block->size - arena->used < size) {
        size_t block_size = size > BLOCK_BYTES ? size : BLOCK_BYTES;

        if (arena->total + block_size > ARENA_BYTES_MAX)
            return NULL;

        struct arena_block *block = malloc(sizeof *block + block_size);

        arena->no_memory |= !block;
        if (!block)
            return NULL;
        block->older = arena->block;
        block->size = block_size;
        arena->block = block;
        arena->used = 0;
        arena->total += block_size;
    }

    void *memory = (char *)arena->block->words + arena->used;

    arena->used += size;
    return memory;
}

static void release_down_to(struct arena *arena, size_t total)
{
    while (arena->total > total) {
        struct arena_block *block = arena->block;

        arena->block = block->older;
        arena->total -= block->size;
        free(block);
    }
    arena->used = 0;
    arena->no_memory = false;
}

void arena_reset(struct arena *arena)
{
    release_down_to(arena, BLOCK_BYTES);
}

void arena_free(struct arena *arena)
{
    release_down_to(arena, 0);
}
