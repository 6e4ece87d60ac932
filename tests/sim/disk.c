#include "tests/sim/disk.h"

#include <stdlib.h>

#include "tests/sim/sim.h"

static bool load(struct store *store, struct store_meta *meta, batch_visitor *visit, void *context)
{
    const struct disk *disk = (struct disk *)store;

    *meta = disk->meta;
    for (size_t i = 0; i < disk->count; i++) {
        const struct batch *batch = &disk->batches[i];
        const char *fault = visit(context, batch->space, batch->number, batch_body(batch));

        REQUIRE(!fault, "batch %zu cannot be replayed: %s", i, fault);
    }
    return true;
}

static void keep(struct disk *disk, const struct batch *batch)
{
    struct bytes body = batch_body(batch);
    size_t dropped = 0;

    REQUIRE(disk->count == 0 || batch->number == disk->batches[disk->count - 1].number + 1,
            "the batches' numbers have a gap");
    disk->batches = realloc(disk->batches, (disk->count + 1) * sizeof *batch);
    REQUIRE(disk->batches, "out of memory");

    struct batch *copy = &disk->batches[disk->count++];

    *copy = *batch;
    copy->body = (struct buffer){0};
    bytes_copy(buffer_reserve(&copy->body, body.size), body);
    buffer_commit(&copy->body, body.size);
    disk->used += body.size;
    while (dropped < disk->count && disk->batches[dropped].number < batch->keep_from) {
        disk->used -= buffer_size(&disk->batches[dropped].body);
        buffer_free(&disk->batches[dropped++].body);
    }
    disk->count -= dropped;
    disk->compactions += dropped > 0;
    memmove(disk->batches, disk->batches + dropped, disk->count * sizeof *batch);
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
            keep(disk, &commit->batches[i]);
    }
    commit->room = room_of(disk);
}

void disk_init(struct disk *disk)
{
    *disk = (struct disk){.store = {.load = load, .commit = commit}, .commits_left = -1};
}

void disk_free(struct disk *disk)
{
    for (size_t i = 0; i < disk->count; i++)
        buffer_free(&disk->batches[i].body);
    free(disk->batches);
}
