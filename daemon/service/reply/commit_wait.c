#include "daemon/service/reply/commit_wait.h"

#include <assert.h>

enum {
    IDLE_BYTES = 64 << 10
};

void gate_free(struct gate *gate)
{
    for (int i = 0; i < GATE_BATCHES; i++) {
        buffer_free(&gate->batches[i].replies);
        subject_set_clear(&gate->batches[i].blocked);
        gate->batches[i] = (struct gate_batch){0};
    }
}

size_t gate_size(const struct gate *gate)
{
    size_t size = 0;

    for (int i = 0; i < GATE_BATCHES; i++)
        size += buffer_size(&gate->batches[i].replies);
    return size;
}

uint64_t gate_last_batch(const struct gate *gate)
{
    uint64_t last = 0;

    for (int i = 0; i < GATE_BATCHES; i++) {
        if (gate->batches[i].number > last)
            last = gate->batches[i].number;
    }
    return last;
}

uint64_t gate_blocking_batch(const struct gate *gate, const struct subject *subject)
{
    uint64_t last = 0;

    for (int i = 0; i < GATE_BATCHES; i++) {
        const struct gate_batch *batch = &gate->batches[i];

        if (batch->number > last &&
            (batch->blocks_all || subject_set_overlaps(&batch->blocked, gate->hash_key, subject)))
            last = batch->number;
    }
    return last;
}

static struct gate_batch *open_batch(struct gate *gate, uint64_t number)
{
    struct gate_batch *batch = &gate->batches[number % GATE_BATCHES];

    assert(batch->number == 0 || batch->number == number);
    batch->number = number;
    return batch;
}

void gate_block(struct gate *gate, uint64_t batch, const struct subject *subject)
{
    struct gate_batch *blocker = open_batch(gate, batch);

    if (subject->kind == SUBJECT_NONE ||
        !subject_set_add(&blocker->blocked, gate->hash_key, subject))
        blocker->blocks_all = true;
}

bool gate_hold(struct gate *gate, uint64_t batch, const ProtobufCMessage *reply)
{
    return frame_write(&open_batch(gate, batch)->replies, reply) == 0;
}

static bool release_batch(struct gate_batch *batch, struct buffer *output)
{
    size_t size = buffer_size(&batch->replies);

    if (size > 0) {
        uint8_t *room = buffer_reserve(output, size);

        if (!room)
            return false;
        memcpy(room, buffer_data(&batch->replies), size);
        buffer_commit(output, size);
        buffer_consume(&batch->replies, size);
        buffer_trim(&batch->replies, IDLE_BYTES);
    }
    subject_set_clear(&batch->blocked);
    batch->blocks_all = false;
    batch->number = 0;
    return true;
}

bool gate_release(struct gate *gate, uint64_t committed, struct buffer *output)
{
    /* The earlier batch first. */
    for (uint64_t i = 1; i <= GATE_BATCHES; i++) {
        struct gate_batch *batch = &gate->batches[(committed + i) % GATE_BATCHES];

        if (batch->number <= committed && !release_batch(batch, output))
            return false;
    }
    return true;
}
