/*
 * Packing and unpacking of protobuf-c's generated messages, in one pass.
 *
 * protobuf-c measures a message before it packs it, looks at every member of a oneof, and scans
 * before it unpacks, which came to most of a request's time. This takes the kinds of field that our
 * messages have, and leaves all else to protobuf-c.
 */
#ifndef PROTO_CODEC_H
#define PROTO_CODEC_H

#include <protobuf-c/protobuf-c.h>

#include "common/arena.h"
#include "common/bytes.h"

/* Returns the end of what it wrote, or NULL: there is too little room, or a field of another kind.
 */
uint8_t *codec_pack(const ProtobufCMessage *message, uint8_t *out, const uint8_t *end);

/*
 * A 0 byte follows each string and `bytes` field. Returns NULL without memory, and for anything
 * unusual: a field that is unknown, repeated, given twice as a message, or malformed, or an unknown
 * value of an enum. So a message that it returns holds nothing that its descriptors do not know.
 */
void *codec_unpack(const ProtobufCMessageDescriptor *type, struct arena *arena, struct bytes body);

/* How many values a message has for one of its fields: 0 if it is absent. */
size_t codec_count(const ProtobufCMessage *message, const ProtobufCFieldDescriptor *field);

/* The address of one of those values, which has the C type that protobuf-c gives the field. */
const void *codec_value(const ProtobufCMessage *message, const ProtobufCFieldDescriptor *field,
                        size_t index);

struct codec_field {
    uint64_t number;
    uint64_t value;     /* a varint, as it is on the wire */
    struct bytes bytes; /* empty for a varint */
};

/* Takes a field off a packed message. Returns false at its end, and at anything unusual. */
bool codec_next_field(struct bytes *rest, struct codec_field *field);

#endif
