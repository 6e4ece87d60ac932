#include "client/lib/link/prefetch.h"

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

static void warm_timers(const timerd *td, uint32_t *hashes, size_t count)
{
    struct table_node *nodes[WARM_BATCH];
    size_t found = 0;

    table_find_many(&td->records, hashes, nodes, count);
    for (size_t i = 0; i < count; i++) {
        if (nodes[i] && nodes[i]->flags == RECORD_TIMER)
            warm_bytes(nodes[found++] = nodes[i], sizeof(struct timer));
    }
    for (size_t i = 0; i < found; i++) {
        const struct timer *timer = (const struct timer *)nodes[i];

        hashes[i] = timer->by_name.hash;
        warm_line(timer->link.next);
        warm_line(timer->link.prev);
        pool_warm_release(timer);
    }
    table_find_many(&td->timers.by_name, hashes, nodes, found);
}

int lookahead_at_replies(const timerd *td)
{
    struct buffer rest = td->link.input;
    uint32_t hashes[WARM_BATCH];
    struct bytes reply;
    size_t tags = 0;
    int count = 0;

    if (td->records.count < WARM_THINGS_MIN)
        return WARM_BATCH;
    for (uint64_t tag; count < WARM_BATCH && frame_take(&rest, &reply); count++) {
        if (read_tag(reply, &tag))
            hashes[tags++] = hash_id(tag);
    }
    if (tags > 1)
        warm_timers(td, hashes, tags);
    return count;
}
