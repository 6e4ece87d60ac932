#include "daemon/server/gate.h"

#include <stdlib.h>

enum {
    IDLE_BYTES = 64 << 10
};

struct gate_run {
    enum gate_lane lane;
    uint64_t batch;
    size_t size;
};

void gate_free(struct gate *gate)
{
    for (int lane = 0; lane < GATE_LANES; lane++)
        buffer_free(&gate->lanes[lane]);
    free(gate->runs);
    *gate = (struct gate){0};
}

/* The run that a reply belongs at the end of. NULL without memory. */
static struct gate_run *last_run(struct gate *gate, enum gate_lane lane, uint64_t batch)
{
    struct gate_run *last = gate->count > 0 ? &gate->runs[gate->count - 1] : NULL;

    if (last && last->lane == lane && last->batch == batch)
        return last;
    if (!gate->runs || gate->count == gate->capacity) {
        struct gate_run *runs = realloc(gate->runs, (2 * gate->count + 4) * sizeof *runs);

        if (!runs)
            return NULL;
        gate->runs = runs;
        gate->capacity = 2 * gate->count + 4;
    }
    gate->runs[gate->count] = (struct gate_run){.lane = lane, .batch = batch};
    return &gate->runs[gate->count++];
}

bool gate_hold(struct gate *gate, enum gate_lane lane, uint64_t batch,
               const ProtobufCMessage *reply)
{
    size_t size = gate_size(gate, lane);

    if (batch > gate->last_batch[lane])
        gate->last_batch[lane] = batch;

    struct gate_run *run = last_run(gate, lane, gate->last_batch[lane]);

    if (!run || frame_write(&gate->lanes[lane], reply) < 0)
        return false;
    run->size += gate_size(gate, lane) - size;
    return true;
}

/* `to` has the room. */
static void move_bytes(struct buffer *from, size_t size, struct buffer *to)
{
    memcpy(buffer_reserve(to, size), buffer_data(from), size);
    buffer_commit(to, size);
    buffer_consume(from, size);
    buffer_trim(from, IDLE_BYTES);
}

bool gate_release(struct gate *gate, uint64_t committed, struct buffer *output)
{
    size_t kept = 0;
    size_t freed = 0;

    for (size_t i = 0; i < gate->count; i++)
        freed += gate->runs[i].batch <= committed ? gate->runs[i].size : 0;
    if (freed > 0 && !buffer_reserve(output, freed))
        return false;
    for (size_t i = 0; i < gate->count; i++) {
        struct gate_run run = gate->runs[i];

        if (run.batch > committed)
            gate->runs[kept++] = run;
        else if (run.size > 0)
            move_bytes(&gate->lanes[run.lane], run.size, output);
    }
    gate->count = kept;
    return true;
}
