/*
 * How to tell the payload and the queues of a move from any other, without protobuf. move_payload.h
 * has the rest of the payload's format.
 */
#ifndef PROTO_MOVE_MARK_H
#define PROTO_MOVE_MARK_H

#include "common/bytes.h"

#define MOVE_MARK "timerd-move:"
#define MOVE_MARK_BYTES (sizeof MOVE_MARK - 1)

/* The queues of `timerctl move`. A worker that serves a group above them gets none of their tasks.
 */
#define MOVE_QUEUES "timerd/moves/"

static inline bool payload_is_move(struct bytes payload)
{
    return payload.size >= MOVE_MARK_BYTES && memcmp(payload.data, MOVE_MARK, MOVE_MARK_BYTES) == 0;
}

static inline bool is_in_move_queues(struct bytes path)
{
    return path.size >= sizeof MOVE_QUEUES - 1 &&
           memcmp(path.data, MOVE_QUEUES, sizeof MOVE_QUEUES - 1) == 0;
}

#endif
