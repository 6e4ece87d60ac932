/*
 * The payload of a move: a Move of timerd.proto, as one word of ASCII, so that pipes, JSON and
 * scripts pass it on unharmed. It is MOVE_MARK, and then the base64 of a checksum and the packed
 * message. The checksum shows a payload that was cut short, which could otherwise read as a smaller
 * group.
 *
 * Payloads wait in stores, so every later release must be able to read this format.
 */
#ifndef PROTO_MOVE_PAYLOAD_H
#define PROTO_MOVE_PAYLOAD_H

#include "common/arena.h"
#include "proto/move_mark.h"
#include "proto/timerd.pb-c.h"

/* Returns the payload, which lives in the arena. It is absent without memory. */
struct bytes move_payload_write(const Timerd__Move *move, struct arena *arena);

/*
 * Unpacks a payload into the arena. Returns NULL if it is not a move's or is damaged, and without
 * memory, which sets the arena's `no_memory`. The move's group and target are valid text.
 */
Timerd__Move *move_payload_read(struct bytes payload, struct arena *arena);

#endif
