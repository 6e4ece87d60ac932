#include "common/buffer.h"

#include <stdlib.h>
#include <string.h>

enum {
    MIN_CAPACITY = 1024
};

void buffer_free(struct buffer *buffer)
{
    free(buffer->block);
    *buffer = (struct buffer){0};
}

uint8_t *buffer_reserve(struct buffer *buffer, size_t size)
{
    size_t held = buffer_size(buffer);

    if (buffer->capacity - buffer->end >= size)
        return buffer->block + buffer->end;

    /*
     * The bytes move to the front only if as many were consumed, so each byte costs a constant
     * time.
     */
    if (buffer->start > 0 && buffer->start >= held) {
        memcpy(buffer->block, buffer_data(buffer), held);
        buffer->start = 0;
        buffer->end = held;
    }
    if (buffer->capacity - buffer->end < size) {
        size_t capacity = buffer->capacity ? 2 * buffer->capacity : MIN_CAPACITY;

        if (capacity < buffer->end + size)
            capacity = buffer->end + size;

        uint8_t *block = realloc(buffer->block, capacity);

        if (!block)
            return NULL;
        buffer->block = block;
        buffer->capacity = capacity;
    }
    return buffer->block + buffer->end;
}

bool buffer_append(struct buffer *buffer, const void *data, size_t size)
{
    if (!buffer_reserve(buffer, size))
        return false;
    memcpy(buffer->block + buffer->end, data, size);
    buffer_commit(buffer, size);
    return true;
}

void buffer_trim(struct buffer *buffer, size_t keep)
{
    if (buffer_size(buffer) == 0 && buffer->capacity > keep)
        buffer_free(buffer);
}
