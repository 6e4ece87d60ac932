/*
 * A session's replies that wait for a batch to be on disk.
 *
 * They wait in two lanes. One in the durable lane holds up nothing. One in the ordered lane is
 * about the client's own things too, so every later reply that needs no batch waits behind it. What
 * a commit frees leaves in the order in which it came.
 */
#ifndef DAEMON_SERVER_GATE_H
#define DAEMON_SERVER_GATE_H

#include "proto/frame.h"

enum gate_lane {
    GATE_DURABLE,
    GATE_ORDERED,
    GATE_LANES,
};

/* Zeroed is empty. */
struct gate {
    struct buffer lanes[GATE_LANES];
    uint64_t last_batch[GATE_LANES];
    struct gate_run *runs; /* of replies with one lane and batch, oldest first */
    size_t count;
    size_t capacity;
};

void gate_free(struct gate *gate);

static inline size_t gate_size(const struct gate *gate, enum gate_lane lane)
{
    return buffer_size(&gate->lanes[lane]);
}

/*
 * It waits for `batch`, and for all that is ahead in its lane. These return false without memory,
 * and may then be tried again.
 */
bool gate_hold(struct gate *gate, enum gate_lane lane, uint64_t batch,
               const ProtobufCMessage *reply);
bool gate_release(struct gate *gate, uint64_t committed, struct buffer *output);

#endif
