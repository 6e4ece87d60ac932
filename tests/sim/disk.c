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

        REQUIRE(!fault, "promise 2: batch %zu cannot be replayed: %s", i, fault);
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
    while (dropped < disk->count && disk->batches[dropped].number < batch->keep_from)
        buffer_free(&disk->batches[dropped++].body);
    disk->count -= dropped;
    disk->compactions += dropped > 0;
    memmove(disk->batches, disk->batches + dropped, disk->count * sizeof *batch);
}

static void commit(struct store *store, struct commit *commit)
{
    struct disk *disk = (struct disk *)store;

    commit->low = disk->reserve >= 0;
    commit->outcome = disk->reserve == 0 ? COMMIT_NO_ROOM : COMMIT_DONE;
    if (commit->outcome != COMMIT_DONE)
        return;
    disk->reserve -= disk->reserve > 0;
    disk->meta = commit->meta;
    for (size_t i = 0; i < commit->count; i++)
        keep(disk, &commit->batches[i]);
}

void disk_init(struct disk *disk)
{
    *disk = (struct disk){.store = {.load = load, .commit = commit}, .reserve = -1};
}

void disk_free(struct disk *disk)
{
    for (size_t i = 0; i < disk->count; i++)
        buffer_free(&disk->batches[i].body);
    free(disk->batches);
}
