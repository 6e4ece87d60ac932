/*
 * Messages on the socket. Each is a frame: a 4-byte little-endian length, and then that many bytes
 * of protobuf. This header also has the macros for reading and writing the optional fields of
 * protobuf-c's generated structs.
 */
#ifndef PROTO_FRAME_H
#define PROTO_FRAME_H

#include <protobuf-c/protobuf-c.h>

#include "common/arena.h"
#include "common/buffer.h"
#include "common/bytes.h"

enum {
    PROTOCOL_VERSION = 1,
    FRAME_HEADER_BYTES = 4,
    FRAME_BODY_MAX = 1 << 20,
};

/* Sets an optional field of a generated message, which is dropped without its `has_` flag. */
#define PUT(message, field, value) ((message).has_##field = 1, (message).field = (value))

/* As PUT(), but it leaves out a zero, which is what an absent field reads as. */
#define PUT_NONZERO(message, field, value)                                                         \
    ((message).has_##field = ((message).field = (value)) != 0)

/* As PUT() for a struct bytes, which the message borrows. Absent bytes leave the field out. */
#define PUT_BYTES(message, field, value)                                                           \
    ((message).has_##field = ((message).field = frame_binary(value)).data != NULL)

/* Borrows a `bytes` field as a struct bytes, which is absent if the field is. */
#define GET_BYTES(message, field) frame_bytes((message).has_##field, (message).field)

/* An enum field, or 0 if it is absent: protobuf-c gives it the first value, which need not be 0. */
#define GET_ENUM(message, field) ((message).has_##field ? (int)(message).field : 0)

static inline ProtobufCBinaryData frame_binary(struct bytes bytes)
{
    return (ProtobufCBinaryData){.len = bytes.size, .data = (uint8_t *)bytes.data};
}

static inline struct bytes frame_bytes(bool present, ProtobufCBinaryData binary)
{
    if (!present)
        return (struct bytes){0};
    return (struct bytes){binary.len ? (const char *)binary.data : "", binary.len};
}

/*
 * Packs a message and appends its frame. Returns 0, -EMSGSIZE or -ENOMEM. A failure appends
 * nothing.
 */
int frame_write(struct buffer *buffer, const ProtobufCMessage *message);

/*
 * Looks at the frame that the buffer starts with. Returns 1 and lends its body, 0 if the frame is
 * not complete yet, or -EMSGSIZE. To take the frame, consume FRAME_HEADER_BYTES + body->size.
 */
int frame_peek(const struct buffer *buffer, struct bytes *body);

/*
 * For looking ahead: takes a frame off `rest`, which must be a shallow copy of a buffer. Returns
 * false if no complete frame is left.
 */
static inline bool frame_take(struct buffer *rest, struct bytes *body)
{
    if (frame_peek(rest, body) <= 0)
        return false;
    rest->start += FRAME_HEADER_BYTES + body->size;
    return true;
}

/*
 * Resets the arena, and unpacks a body into it. The message keeps no pointer into `body`. A 0 byte
 * follows each `bytes` field that is not empty. Returns NULL if the body is malformed or too large
 * for an arena, or if memory ran out; only the last sets the arena's `no_memory`.
 */
void *frame_unpack(const ProtobufCMessageDescriptor *type, struct arena *arena, struct bytes body);

/* As frame_unpack(), but it keeps what the arena already holds. */
void *frame_unpack_another(const ProtobufCMessageDescriptor *type, struct arena *arena,
                           struct bytes body);

#endif
