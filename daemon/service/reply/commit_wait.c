#include "daemon/service/reply/commit_wait.h"

#include <assert.h>

enum {
    IDLE_BYTES = 64 << 10
};

void commit_wait_free(struct commit_wait *wait)
{
    for (int i = 0; i < COMMIT_WAIT_BATCHES; i++) {
        buffer_free(&wait->batches[i].replies);
        subject_set_clear(&wait->batches[i].blocked);
        wait->batches[i] = (struct commit_wait_batch){0};
    }
}

uint64_t commit_wait_blocking_batch(const struct commit_wait *wait, const struct subject *subject)
{
    uint64_t last = 0;

    for (int i = 0; i < COMMIT_WAIT_BATCHES; i++) {
        const struct commit_wait_batch *batch = &wait->batches[i];

        if (batch->number > last &&
            (batch->blocks_all || subject_set_overlaps(&batch->blocked, wait->hash_key, subject)))
            last = batch->number;
    }
    return last;
}

static struct commit_wait_batch *open_batch(struct commit_wait *wait, uint64_t number)
{
    struct commit_wait_batch *batch = &wait->batches[number % COMMIT_WAIT_BATCHES];

    assert(batch->number == 0 || batch->number == number);
    batch->number = number;
    return batch;
}

void commit_wait_block(struct commit_wait *wait, uint64_t batch, const struct subject *subject)
{
    struct commit_wait_batch *blocker = open_batch(wait, batch);

    if (subject->kind == SUBJECT_NONE ||
        !subject_set_add(&blocker->blocked, wait->hash_key, subject))
        blocker->blocks_all = true;
}

bool commit_wait_hold(struct commit_wait *wait, uint64_t batch, const ProtobufCMessage *reply)
{
    return frame_write(&open_batch(wait, batch)->replies, reply) == 0;
}

static bool release_batch(struct commit_wait_batch *batch, struct buffer *output)
{
    size_t size = buffer_size(&batch->replies);

    if (size > 0) {
        if (!buffer_append(output, buffer_data(&batch->replies), size))
            return false;
        buffer_consume(&batch->replies, size);
        buffer_trim(&batch->replies, IDLE_BYTES);
    }
    subject_set_clear(&batch->blocked);
    batch->blocks_all = false;
    batch->number = 0;
    return true;
}

bool commit_wait_release(struct commit_wait *wait, uint64_t committed, struct buffer *output)
{
    /* If both batches have been committed, the earlier one must leave first. */
    for (uint64_t i = 1; i <= COMMIT_WAIT_BATCHES; i++) {
        struct commit_wait_batch *batch = &wait->batches[(committed + i) % COMMIT_WAIT_BATCHES];

        if (batch->number <= committed && !release_batch(batch, output))
            return false;
    }
    return true;
}
