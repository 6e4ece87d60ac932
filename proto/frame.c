#include "proto/frame.h"

#include <errno.h>

#include "proto/codec.h"

enum {
    USUAL_BODY_MAX = 1024
};

static int finish_frame(struct buffer *buffer, uint8_t *frame, size_t size)
{
    for (int i = 0; i < FRAME_HEADER_BYTES; i++)
        frame[i] = (uint8_t)(size >> (8 * i));
    buffer_commit(buffer, FRAME_HEADER_BYTES + size);
    return 0;
}

/* For a message that is large, or that the codec does not handle. */
static int write_unusual(struct buffer *buffer, const ProtobufCMessage *message)
{
    size_t size = protobuf_c_message_get_packed_size(message);

    if (size > FRAME_BODY_MAX)
        return -EMSGSIZE;

    uint8_t *frame = buffer_reserve(buffer, FRAME_HEADER_BYTES + size);

    if (!frame)
        return -ENOMEM;
    protobuf_c_message_pack(message, frame + FRAME_HEADER_BYTES);
    return finish_frame(buffer, frame, size);
}

int frame_write(struct buffer *buffer, const ProtobufCMessage *message)
{
    uint8_t *frame = buffer_reserve(buffer, FRAME_HEADER_BYTES + USUAL_BODY_MAX);
    uint8_t *body = frame ? frame + FRAME_HEADER_BYTES : NULL;
    const uint8_t *end = frame ? codec_pack(message, body, body + USUAL_BODY_MAX) : NULL;

    return end ? finish_frame(buffer, frame, (size_t)(end - body)) : write_unusual(buffer, message);
}

int frame_peek(const struct buffer *buffer, struct bytes *body)
{
    if (buffer_size(buffer) < FRAME_HEADER_BYTES)
        return 0;

    const uint8_t *frame = buffer_data(buffer);
    size_t size = 0;

    for (int i = 0; i < FRAME_HEADER_BYTES; i++)
        size |= (size_t)frame[i] << (8 * i);
    if (size > FRAME_BODY_MAX)
        return -EMSGSIZE;
    if (buffer_size(buffer) - FRAME_HEADER_BYTES < size)
        return 0;
    *body = (struct bytes){(const char *)frame + FRAME_HEADER_BYTES, size};
    return 1;
}

/* protobuf-c's allocator. The extra byte is the 0 that follows a `bytes` field. */
static void *allocate(void *arena, size_t size)
{
    char *memory = arena_allocate(arena, size + 1);

    if (memory)
        memory[size] = '\0';
    return memory;
}

/* protobuf-c's deallocator. An arena is only released as a whole. */
static void keep(void *arena, void *memory)
{
    (void)arena;
    (void)memory;
}

void *frame_unpack_another(const ProtobufCMessageDescriptor *type, struct arena *arena,
                           struct bytes body)
{
    ProtobufCAllocator allocator = {.alloc = allocate, .free = keep, .allocator_data = arena};
    void *message = body.size > 0 ? codec_unpack(type, arena, body) : NULL;

    if (message || arena->no_memory)
        return message;
    return protobuf_c_message_unpack(type, &allocator, body.size, (const uint8_t *)body.data);
}

void *frame_unpack(const ProtobufCMessageDescriptor *type, struct arena *arena, struct bytes body)
{
    arena_reset(arena);
    return frame_unpack_another(type, arena, body);
}
