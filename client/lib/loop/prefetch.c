#include "client/lib/loop/prefetch.h"

#include "client/lib/mirror/timers.h"
#include "common/prefetch.h"
#include "proto/codec.h"

/* Of a Fire or a Gone, which have it in their first field. */
static bool read_tag(struct bytes reply, uint64_t *tag)
{
    struct codec_field field;

    if (!codec_next_field(&reply, &field) ||
        (field.number != TIMERD__REPLY__KIND_FIRE && field.number != TIMERD__REPLY__KIND_GONE) ||
        !codec_next_field(&(struct bytes){field.bytes.data, field.bytes.size}, &field))
        return false;
    *tag = field.value;
    return true;
}

static void prefetch_timers(const timerd *td, uint32_t *hashes, size_t count)
{
    struct table_node *nodes[PREFETCH_BATCH];
    size_t found = 0;

    table_find_many(&td->records, hashes, nodes, count);
    for (size_t i = 0; i < count; i++) {
        if (nodes[i] && nodes[i]->flags == RECORD_TIMER)
            prefetch_bytes(nodes[found++] = nodes[i], sizeof(struct timer));
    }
    for (size_t i = 0; i < found; i++) {
        const struct timer *timer = (const struct timer *)nodes[i];

        hashes[i] = timer->by_name.hash;
        prefetch_line(timer->link.next);
        prefetch_line(timer->link.prev);
        pool_prefetch_release(timer);
    }
    table_find_many(&td->timers.by_name, hashes, nodes, found);
}

int prefetch_for_replies(const timerd *td)
{
    struct buffer rest = td->link.input;
    uint32_t hashes[PREFETCH_BATCH];
    struct bytes reply;
    size_t tags = 0;
    int count = 0;

    if (td->records.count < PREFETCH_OBJECTS_MIN)
        return PREFETCH_BATCH;
    for (uint64_t tag; count < PREFETCH_BATCH && frame_take(&rest, &reply); count++) {
        if (read_tag(reply, &tag))
            hashes[tags++] = hash_id(tag);
    }
    if (tags > 1)
        prefetch_timers(td, hashes, tags);
    return count;
}
