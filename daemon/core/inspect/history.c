#include "daemon/core/inspect/history.h"

#include <stdlib.h>

#include "daemon/core/space.h"

enum {
    CHUNK_BYTES = (16 << 10) - 16,
    SEARCH_CHUNKS_MAX = 192, /* of each shelf */
};

/* The name, the timer's name, the text and the actor's name follow it. */
struct entry {
    uint64_t sequence;
    uint64_t space;
    int64_t date_ns;
    uint64_t id;
    int64_t value;
    struct identity identity;
    uint8_t object;
    uint8_t action;
    bool ephemeral;
    bool frames;
    uint8_t sizes[4];
};

/* A ring is overwritten a chunk at a time, so adding an entry never reads an old one. */
struct chunk {
    int64_t last_date_ns;
    uint32_t used;
    _Alignas(struct entry) char bytes[CHUNK_BYTES];
};

struct ring {
    struct chunk *chunks;
    size_t count;
    uint64_t newest; /* chunks are numbered from 0, and never twice */
    struct chunk *open;
};

struct history {
    uint64_t next_sequence;
    struct ring rings[SHELVES];
};

struct history *history_new(size_t size)
{
    static const size_t sixteenths[SHELVES] = {[SHELF_OPERATORS] = 1,
                                               [SHELF_CONTROLS] = 1,
                                               [SHELF_TIMERS] = 6,
                                               [SHELF_TASKS] = 6,
                                               [SHELF_EPHEMERAL] = 2};
    struct history *history = calloc(1, sizeof *history);

    for (int shelf = 0; history && shelf < SHELVES; shelf++) {
        struct ring *ring = &history->rings[shelf];
        size_t count = size / 16 * sixteenths[shelf] / sizeof(struct chunk);

        ring->count = count < 2 ? 2 : count;
        ring->chunks = ring->open = calloc(ring->count, sizeof(struct chunk));
        if (!ring->chunks) {
            history_free(history);
            return NULL;
        }
    }
    return history;
}

void history_free(struct history *history)
{
    for (int shelf = 0; history && shelf < SHELVES; shelf++)
        free(history->rings[shelf].chunks);
    free(history);
}

static struct chunk *chunk_at(const struct ring *ring, uint64_t number)
{
    return &ring->chunks[number % ring->count];
}

static uint64_t oldest_chunk(const struct ring *ring)
{
    return ring->newest < ring->count ? 0 : ring->newest - ring->count + 1;
}

static uint32_t padded(size_t text_size)
{
    return (uint32_t)((sizeof(struct entry) + text_size + 7) & ~(size_t)7);
}

static uint32_t entry_size(const struct entry *entry)
{
    return padded((size_t)entry->sizes[0] + entry->sizes[1] + entry->sizes[2] + entry->sizes[3]);
}

static char *append(char *place, struct bytes text)
{
    bytes_copy(place, text);
    return place + text.size;
}

void history_add(struct history *history, enum shelf shelf, uint64_t space,
                 const struct history_entry *history_entry)
{
    struct ring *ring = &history->rings[shelf];
    uint32_t size = padded(history_entry->name.size + history_entry->timer.size +
                           history_entry->text.size + history_entry->actor.size);

    if (ring->open->used + size > CHUNK_BYTES) {
        ring->open = chunk_at(ring, ++ring->newest);
        ring->open->used = 0;
    }

    struct entry *entry = (struct entry *)(ring->open->bytes + ring->open->used);

    *entry = (struct entry){
        .sequence = history->next_sequence++,
        .space = space,
        .date_ns = history_entry->date_ns,
        .id = history_entry->id,
        .value = history_entry->value,
        .identity = history_entry->identity,
        .object = (uint8_t)history_entry->object,
        .action = (uint8_t)history_entry->action,
        .ephemeral = history_entry->ephemeral,
        .frames = history_entry->frames,
        .sizes = {(uint8_t)history_entry->name.size, (uint8_t)history_entry->timer.size,
                  (uint8_t)history_entry->text.size, (uint8_t)history_entry->actor.size},
    };
    append(append(append(append((char *)(entry + 1), history_entry->name), history_entry->timer),
                  history_entry->text),
           history_entry->actor);
    ring->open->used += size;
    ring->open->last_date_ns = history_entry->date_ns;
}

static const struct entry *entry_at(const struct history *history, struct history_place place)
{
    const struct ring *ring = &history->rings[place.shelf];

    return (const struct entry *)(chunk_at(ring, place.chunk)->bytes + place.offset);
}

static struct history_entry unpack(const struct entry *entry)
{
    struct history_entry history_entry = {
        .date_ns = entry->date_ns,
        .object = entry->object,
        .action = entry->action,
        .ephemeral = entry->ephemeral,
        .frames = entry->frames,
        .id = entry->id,
        .value = entry->value,
        .identity = entry->identity,
    };
    struct bytes *texts[] = {&history_entry.name, &history_entry.timer, &history_entry.text,
                             &history_entry.actor};
    const char *next = (const char *)(entry + 1);

    for (size_t i = 0; i < sizeof entry->sizes; next += entry->sizes[i++])
        *texts[i] = (struct bytes){entry->sizes[i] > 0 ? next : NULL, entry->sizes[i]};
    return history_entry;
}

bool history_read(const struct history *history, struct history_place place, uint64_t space,
                  struct history_entry *history_entry)
{
    if (place.chunk < oldest_chunk(&history->rings[place.shelf]) ||
        entry_at(history, place)->space != space)
        return false;
    *history_entry = unpack(entry_at(history, place));
    return true;
}

void history_walk_start(struct history_walk *walk, const struct history *history, int64_t since_ns)
{
    walk->end = history->next_sequence;
    for (enum shelf shelf = 0; shelf < SHELVES; shelf++) {
        const struct ring *ring = &history->rings[shelf];
        uint64_t first = since_ns == INT64_MIN ? oldest_chunk(ring) : ring->newest;

        while (first > oldest_chunk(ring) && chunk_at(ring, first - 1)->last_date_ns >= since_ns)
            first--;
        walk->next[shelf] = (struct history_place){.chunk = first, .shelf = shelf};
    }
}

/* Moves a place on to an entry, if it is not at one. NULL if there is none yet. */
static const struct entry *arrive(const struct history *history, struct history_place *place)
{
    const struct ring *ring = &history->rings[place->shelf];

    if (place->chunk < oldest_chunk(ring))
        *place = (struct history_place){oldest_chunk(ring), 0, place->shelf};
    if (place->offset == chunk_at(ring, place->chunk)->used) {
        if (place->chunk == ring->newest)
            return NULL;
        *place = (struct history_place){place->chunk + 1, 0, place->shelf};
    }
    return entry_at(history, *place);
}

bool history_walk_next(struct history_walk *walk, const struct history *history,
                       struct history_place *place)
{
    const struct entry *first = NULL;

    for (int shelf = 0; shelf < SHELVES; shelf++) {
        const struct entry *entry = arrive(history, &walk->next[shelf]);

        if (entry && entry->sequence < (first ? first->sequence : walk->end)) {
            first = entry;
            *place = walk->next[shelf];
        }
    }
    if (first)
        walk->next[place->shelf].offset += entry_size(first);
    return first != NULL;
}

static const struct entry *latest_in(const struct chunk *chunk, uint64_t space,
                                     const struct history_entry *wanted)
{
    const struct entry *latest = NULL;

    for (uint32_t offset = 0; offset < chunk->used;) {
        const struct entry *entry = (const struct entry *)(chunk->bytes + offset);

        if (entry->action == wanted->action && entry->object == wanted->object &&
            entry->id == wanted->id && entry->space == space &&
            entry->ephemeral == wanted->ephemeral && bytes_equal(unpack(entry).name, wanted->name))
            latest = entry;
        offset += entry_size(entry);
    }
    return latest;
}

bool history_find_latest(const struct history *history, uint64_t space,
                         struct history_entry *history_entry)
{
    const struct entry *latest = NULL;

    for (int shelf = 0; shelf < SHELVES; shelf++) {
        const struct ring *ring = &history->rings[shelf];
        uint64_t depth = shelf == SHELF_TASKS ? 0 : ring->newest - oldest_chunk(ring) + 1;
        const struct entry *found = NULL;

        for (uint64_t back = 0; back < depth && back < SEARCH_CHUNKS_MAX && !found; back++)
            found = latest_in(chunk_at(ring, ring->newest - back), space, history_entry);
        if (found && (!latest || found->sequence > latest->sequence))
            latest = found;
    }
    if (latest)
        *history_entry = unpack(latest);
    return latest != NULL;
}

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
