/*
 * A fast way to pack and unpack the messages that protobuf-c generates.
 *
 * protobuf-c measures a message before it packs it, examines every member of a oneof, and scans a
 * message before it unpacks it. That would be most of the time that a request takes. This codec
 * handles optional and repeated varints, strings, bytes and messages directly. At anything else it
 * gives up, and the caller falls back on protobuf-c, as frame.h does.
 */
#ifndef PROTO_CODEC_H
#define PROTO_CODEC_H

#include <protobuf-c/protobuf-c.h>

#include "common/arena.h"
#include "common/bytes.h"

/*
 * Writes the same bytes as protobuf-c would, from `out` to at most `end`. Returns the end of what
 * it wrote, or NULL if there is too little room or the message has a field of another kind.
 */
uint8_t *codec_pack(const ProtobufCMessage *message, uint8_t *out, const uint8_t *end);

/*
 * Unpacks `body` into the arena. A 0 byte follows each string and `bytes` field. Returns NULL
 * without memory, and for anything unusual: a field that is malformed, unknown or of another kind,
 * a message or a oneof that is given twice, or an unknown value of an enum. So a message that it
 * returns holds nothing that its descriptors do not know.
 */
void *codec_unpack(const ProtobufCMessageDescriptor *type, struct arena *arena, struct bytes body);

/* How many values a message has for one of its fields: 0 if the field is absent. */
size_t codec_count(const ProtobufCMessage *message, const ProtobufCFieldDescriptor *field);

/* The address of one of those values, which has the C type that protobuf-c gives the field. */
const void *codec_value(const ProtobufCMessage *message, const ProtobufCFieldDescriptor *field,
                        size_t index);

/* A field as it is on the wire, for looking into a message without unpacking it. */
struct codec_field {
    uint64_t number;
    uint64_t value;     /* a varint's value, without any zigzag undone; or the length of `bytes` */
    struct bytes bytes; /* borrowed from the message; empty for a varint */
};

/*
 * Takes the first field off `rest`, a packed message. Returns false at the end, and at a field that
 * is malformed or has a fixed width.
 */
bool codec_next_field(struct bytes *rest, struct codec_field *field);

#endif
