/*
 * A queue of bytes in one growing block: it is filled at the back and consumed from the front.
 * Sockets' input and output are kept in these. A zeroed buffer is empty.
 */
#ifndef COMMON_BUFFER_H
#define COMMON_BUFFER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct buffer {
    uint8_t *block;
    size_t start; /* the offset of the first byte that is held */
    size_t end;   /* the offset after the last */
    size_t capacity;
};

/* Frees the block, and leaves the buffer empty and ready for use. */
void buffer_free(struct buffer *buffer);

static inline size_t buffer_size(const struct buffer *buffer)
{
    return buffer->end - buffer->start;
}

/*
 * The first byte of a buffer that is not empty. The pointer lasts until the next reserve or trim.
 */
static inline uint8_t *buffer_data(const struct buffer *buffer)
{
    return buffer->block + buffer->start;
}

/*
 * Makes room for `size` more bytes, which must not be 0, and returns where to write them. NULL
 * without memory. What is written there joins the buffer only with buffer_commit().
 */
uint8_t *buffer_reserve(struct buffer *buffer, size_t size);

static inline void buffer_commit(struct buffer *buffer, size_t size)
{
    buffer->end += size;
}

/* Appends a copy of `size` bytes, which must not be 0. Returns false without memory. */
bool buffer_append(struct buffer *buffer, const void *data, size_t size);

/* Drops `size` bytes from the front. The buffer must hold that many. */
static inline void buffer_consume(struct buffer *buffer, size_t size)
{
    buffer->start += size;
    if (buffer->start == buffer->end)
        buffer->start = buffer->end = 0;
}

/* Gives the block back if the buffer is empty, and a burst made it larger than `keep`. */
void buffer_trim(struct buffer *buffer, size_t keep);

#endif
