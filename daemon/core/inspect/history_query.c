#include "daemon/core/inspect/history_query.h"

#include <stdlib.h>

#include "daemon/core/inspect/history.h"
#include "daemon/core/space.h"

enum {
    ENTRIES_PER_STEP = 8
};

/* With a limit, it first notes where the latest matches are, and then reads those. */
struct recollection {
    const struct history *history; /* NULL if none is kept */
    uint64_t space;
    struct history_walk walk;
    char name[NAME_SIZE];
    uint64_t task;
    int64_t since_ns;
    struct happening row;

    uint32_t limit;
    uint64_t found;
    uint64_t read;
    struct history_place latest[];
};

struct recollection *recollection_new(const struct space *space, const struct list_request *request)
{
    struct recollection *recollection =
        calloc(1, sizeof *recollection + request->limit * sizeof(struct history_place));

    if (!recollection)
        return NULL;
    recollection->history = space->core->history;
    recollection->space = space->history_key;
    recollection->task = request->task;
    recollection->limit = request->limit;
    recollection->since_ns =
        request->has_since ? time_subtract(space->now.wall_ns, request->since_ns) : INT64_MIN;
    bytes_copy(recollection->name,
               request->target.name.data ? request->target.name : bytes_of("/"));
    if (recollection->history)
        history_walk_start(&recollection->walk, recollection->history, recollection->since_ns);
    return recollection;
}

void recollection_free(struct recollection *recollection)
{
    free(recollection);
}

static bool matches(const struct recollection *recollection, const struct happening *happening)
{
    struct bytes name = bytes_of(recollection->name);

    if (happening->date_ns < recollection->since_ns)
        return false;
    if (recollection->task)
        return happening->thing == THING_TASK && happening->id == recollection->task;
    return name_covers(name, happening->name) || name_covers(happening->name, name) ||
           (happening->timer.data && name_covers(name, happening->timer));
}

static bool read_row(struct recollection *recollection, struct history_place place)
{
    return history_read(recollection->history, place, recollection->space, &recollection->row);
}

static bool step_latest(struct recollection *recollection, void **row)
{
    if (recollection->found - recollection->read > recollection->limit)
        recollection->read = recollection->found - recollection->limit;
    if (recollection->read == recollection->found)
        return false;
    if (read_row(recollection, recollection->latest[recollection->read++ % recollection->limit]))
        *row = &recollection->row;
    return true;
}

bool recollection_step(struct recollection *recollection, void **row)
{
    struct history_place place;

    *row = NULL;
    if (!recollection->history)
        return false;
    for (int i = 0; i < ENTRIES_PER_STEP && !*row; i++) {
        if (!history_walk_next(&recollection->walk, recollection->history, &place))
            return recollection->limit > 0 && step_latest(recollection, row);
        if (!read_row(recollection, place) || !matches(recollection, &recollection->row))
            continue;
        if (recollection->limit > 0)
            recollection->latest[recollection->found++ % recollection->limit] = place;
        else
            *row = &recollection->row;
    }
    return true;
}
