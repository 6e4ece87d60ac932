/* A queue of bytes in one block: filled at the back, consumed from the front. Zeroed is empty. */
#ifndef COMMON_BUFFER_H
#define COMMON_BUFFER_H

#include <stddef.h>
#include <stdint.h>

struct buffer {
    uint8_t *block;
    size_t start;
    size_t end;
    size_t capacity;
};

void buffer_free(struct buffer *buffer);

static inline size_t buffer_size(const struct buffer *buffer)
{
    return buffer->end - buffer->start;
}

/* Only for a buffer that is not empty. Good until the next reserve or trim. */
static inline uint8_t *buffer_data(const struct buffer *buffer)
{
    return buffer->block + buffer->start;
}

/* Room for `size` more bytes, not 0, or NULL without memory. Commit what was written there. */
uint8_t *buffer_reserve(struct buffer *buffer, size_t size);

static inline void buffer_commit(struct buffer *buffer, size_t size)
{
    buffer->end += size;
}

static inline void buffer_consume(struct buffer *buffer, size_t size)
{
    buffer->start += size;
    if (buffer->start == buffer->end)
        buffer->start = buffer->end = 0;
}

/* Gives the block back if the buffer is empty, and a burst made it larger than `keep`. */
void buffer_trim(struct buffer *buffer, size_t keep);

#endif
