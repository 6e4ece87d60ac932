/*
 * How to tell the payload of a move from any other, without protobuf. move_payload.h has the rest
 * of its format.
 */
#ifndef PROTO_MOVE_MARK_H
#define PROTO_MOVE_MARK_H

#include "common/bytes.h"

#define MOVE_MARK "timerd-move:"
#define MOVE_MARK_BYTES (sizeof MOVE_MARK - 1)

static inline bool payload_is_move(struct bytes payload)
{
    return payload.size >= MOVE_MARK_BYTES && memcmp(payload.data, MOVE_MARK, MOVE_MARK_BYTES) == 0;
}

#endif
