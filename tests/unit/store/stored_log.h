/* A log in memory for the space of world.h, so that a test can crash it between any two slices. */
#ifndef TESTS_UNIT_STORE_STORED_LOG_H
#define TESTS_UNIT_STORE_STORED_LOG_H

#include "daemon/store/replay.h"
#include "tests/unit/support/world.h"

enum {
    BATCHES_MAX = 400
};

/* The batches that a store would hold. */
static struct {
    struct buffer batches[BATCHES_MAX];
    size_t first;
    size_t open;
} stored;

static inline void record(void *context, enum change_type type, const void *object)
{
    (void)context;
    REQUIRE(encode_change(&stored.batches[stored.open], type, object));
}

static inline void stored_log_open(void)
{
    world.space->changes.record = record;
}

static inline void stored_log_commit(void)
{
    space_close_batch(world.space);
    REQUIRE(encode_mark(&stored.batches[stored.open], &(struct mark){.time = world.now}));
    REQUIRE(++stored.open < BATCHES_MAX);
}

/* Makes the space that a restart would, from the committed batches. */
static inline struct space *stored_log_load(void)
{
    struct space *space = space_new(&world.core, (struct moment){0});
    struct replay *replay = replay_new(space);

    for (size_t i = stored.first; i < stored.open; i++) {
        const struct buffer *batch = &stored.batches[i];

        REQUIRE(
            !replay_batch(replay, (struct bytes){(char *)buffer_data(batch), buffer_size(batch)}));
    }
    space_set_time(space, world.now);
    REQUIRE(!replay_finish(replay));
    replay_free(replay);
    return space;
}

static inline void stored_log_close(void)
{
    world.space->changes.record = NULL;
    while (stored.open > 0)
        buffer_free(&stored.batches[--stored.open]);
    stored.first = 0;
}

static inline struct once_request key_of(const char *text)
{
    return (struct once_request){.key = bytes_of(text), .keep_ns = ONCE_KEEP_MAX_NS};
}

/* The `count` of the answer that a once key has kept. */
static inline uint64_t count_under(struct space *space, const char *key)
{
    struct once_request request = key_of(key);
    struct result result;

    result_init(&result);
    REQUIRE(!once_key_begin(&space->durable, &request, &result) && result.answer.replayed);
    return result.answer.count;
}

#endif
