#include "tests/sim/disk.h"

#include <stdlib.h>

#include "tests/sim/sim.h"

static bool load(struct store *store, struct store_meta *meta, batch_visitor *visit, void *context)
{
    const struct disk *disk = (struct disk *)store;

    *meta = disk->meta;
    for (const struct disk_log *log = disk->logs; log < disk->logs + DISK_SPACES; log++) {
        for (size_t i = 0; i < log->count; i++) {
            const struct batch *batch = &log->batches[i];
            const char *fault = visit(context, batch->space, batch->number, batch_body(batch));

            REQUIRE(!fault, "batch %zu of '%s' cannot be replayed: %s", i, batch->space, fault);
        }
    }
    return true;
}

static struct disk_log *log_of(struct disk *disk, const char *space)
{
    struct disk_log *unused = NULL;

    for (struct disk_log *log = disk->logs; log < disk->logs + DISK_SPACES; log++) {
        if (log->count == 0)
            unused = log;
        else if (strcmp(log->batches[0].space, space) == 0)
            return log;
    }
    REQUIRE(unused, "too many spaces");
    return unused;
}

void disk_keep(struct disk *disk, const struct batch *batch)
{
    struct disk_log *log = log_of(disk, batch->space);
    struct bytes body = batch_body(batch);
    size_t dropped = 0;

    REQUIRE(log->count == 0 || batch->number == log->batches[log->count - 1].number + 1,
            "the batches' numbers have a gap");
    log->batches = realloc(log->batches, (log->count + 1) * sizeof *batch);
    REQUIRE(log->batches, "out of memory");

    struct batch *copy = &log->batches[log->count++];

    *copy = *batch;
    copy->body = (struct buffer){0};
    bytes_copy(buffer_reserve(&copy->body, body.size), body);
    buffer_commit(&copy->body, body.size);
    disk->used += body.size;
    while (dropped < log->count && log->batches[dropped].number < batch->keep_from) {
        disk->used -= buffer_size(&log->batches[dropped].body);
        buffer_free(&log->batches[dropped++].body);
    }
    log->count -= dropped;
    sim.compactions += dropped > 0;
    memmove(log->batches, log->batches + dropped, log->count * sizeof *batch);
}

struct bytes disk_read(struct disk *disk, const char *space, uint64_t number)
{
    const struct disk_log *log = log_of(disk, space);

    REQUIRE(log->count > 0 && number - log->batches[0].number < log->count, "a batch is missing");
    return batch_body(&log->batches[number - log->batches[0].number]);
}

static uint64_t bytes_of_batches(const struct batch *batches, size_t count)
{
    uint64_t bytes = 0;

    for (size_t i = 0; i < count; i++)
        bytes += buffer_size(&batches[i].body);
    return bytes;
}

static struct store_room room_of(const struct disk *disk)
{
    enum {
        PLENTY = 1 << 24
    };

    if (disk->capacity > 0)
        return (struct store_room){.free = disk->capacity - disk->used,
                                   .reserve = disk->capacity / 8};
    return (struct store_room){.free = PLENTY, .reserve = disk->commits_left >= 0 ? PLENTY : 0};
}

/* As on a real disk, new batches need room before the ones that they replace are dropped. */
static void commit(struct store *store, struct commit *commit)
{
    struct disk *disk = (struct disk *)store;
    bool fits = disk->commits_left != 0 &&
                bytes_of_batches(commit->batches, commit->count) <= room_of(disk).free;

    commit->outcome = fits ? COMMIT_DONE : COMMIT_NO_ROOM;
    if (fits) {
        disk->commits_left -= disk->commits_left > 0;
        disk->meta = commit->meta;
        for (size_t i = 0; i < commit->count; i++)
            disk_keep(disk, &commit->batches[i]);
    }
    commit->room = room_of(disk);
}

void disk_init(struct disk *disk)
{
    *disk = (struct disk){.store = {.load = load, .commit = commit}, .commits_left = -1};
}

void disk_free(struct disk *disk)
{
    for (struct disk_log *log = disk->logs; log < disk->logs + DISK_SPACES; log++) {
        for (size_t i = 0; i < log->count; i++)
            buffer_free(&log->batches[i].body);
        free(log->batches);
    }
}
