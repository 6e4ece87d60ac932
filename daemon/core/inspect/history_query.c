#include "daemon/core/inspect/history_query.h"

#include <stdlib.h>

#include "daemon/core/inspect/history.h"
#include "daemon/core/space.h"

enum {
    ENTRIES_PER_STEP = 8
};

/* With a limit, it first notes where the latest matches are, and then reads those. */
struct history_query {
    const struct history *history; /* NULL if none is kept */
    uint64_t space;
    struct history_walk walk;
    char name[NAME_SIZE];
    uint64_t task;
    int64_t since_ns;
    struct history_entry row;

    uint32_t limit;
    uint64_t found;
    uint64_t read;
    struct history_place latest[];
};

struct history_query *history_query_new(const struct space *space,
                                        const struct list_request *request)
{
    struct history_query *history_query =
        calloc(1, sizeof *history_query + request->limit * sizeof(struct history_place));

    if (!history_query)
        return NULL;
    history_query->history = space->core->history;
    history_query->space = space->history_key;
    history_query->task = request->task;
    history_query->limit = request->limit;
    history_query->since_ns =
        request->has_since ? time_subtract(space->now.wall_ns, request->since_ns) : INT64_MIN;
    bytes_copy(history_query->name,
               request->target.name.data ? request->target.name : bytes_of("/"));
    if (history_query->history)
        history_walk_start(&history_query->walk, history_query->history, history_query->since_ns);
    return history_query;
}

void history_query_free(struct history_query *history_query)
{
    free(history_query);
}

static bool matches(const struct history_query *history_query,
                    const struct history_entry *history_entry)
{
    struct bytes name = bytes_of(history_query->name);

    if (history_entry->date_ns < history_query->since_ns)
        return false;
    if (history_query->task)
        return history_entry->object == OBJECT_TASK && history_entry->id == history_query->task;
    return name_covers(name, history_entry->name) || name_covers(history_entry->name, name) ||
           (history_entry->timer.data && name_covers(name, history_entry->timer));
}

static bool read_row(struct history_query *history_query, struct history_place place)
{
    return history_read(history_query->history, place, history_query->space, &history_query->row);
}

static bool step_latest(struct history_query *history_query, void **row)
{
    if (history_query->found - history_query->read > history_query->limit)
        history_query->read = history_query->found - history_query->limit;
    if (history_query->read == history_query->found)
        return false;
    if (read_row(history_query,
                 history_query->latest[history_query->read++ % history_query->limit]))
        *row = &history_query->row;
    return true;
}

bool history_query_step(struct history_query *history_query, void **row)
{
    struct history_place place;

    *row = NULL;
    if (!history_query->history)
        return false;
    for (int i = 0; i < ENTRIES_PER_STEP && !*row; i++) {
        if (!history_walk_next(&history_query->walk, history_query->history, &place))
            return history_query->limit > 0 && step_latest(history_query, row);
        if (!read_row(history_query, place) || !matches(history_query, &history_query->row))
            continue;
        if (history_query->limit > 0)
            history_query->latest[history_query->found++ % history_query->limit] = place;
        else
            *row = &history_query->row;
    }
    return true;
}
