#include "daemon/core/inspect/history.h"

#include <stdlib.h>

#include "daemon/core/space.h"

enum {
    CHUNK_BYTES = (16 << 10) - 16,
    SEARCH_CHUNKS_MAX = 192, /* how far history_find_latest looks back in each ring */
    ENTRIES_PER_STEP = 8,    /* how many entries one step of a query looks at */
};

/* An entry as it lies in a ring. */
struct record {
    uint64_t sequence; /* orders the entries of all rings */
    uint64_t space;
    int64_t date_ns;
    uint64_t id;
    int64_t value;
    uint32_t uid;
    uint32_t pid;
    uint8_t object;
    uint8_t action;
    unsigned ephemeral : 1;
    unsigned frames : 1;
    unsigned step : 9;
    uint8_t sizes[6];
    char texts[]; /* the name, the timer's name, the reason, the actor's name, its token and via */
};

/* A ring is overwritten a whole chunk at a time, so adding an entry never reads an old one. */
struct chunk {
    int64_t last_date_ns;
    uint32_t used;
    _Alignas(struct record) char bytes[CHUNK_BYTES];
};

struct ring {
    struct chunk *chunks;
    size_t count;
    uint64_t newest;    /* the number of the `open` chunk; numbers rise from 0 and never wrap */
    struct chunk *open; /* the chunk that takes new entries */
};

struct history {
    uint64_t next_sequence;
    struct ring rings[CATEGORIES];
};

struct history *history_new(size_t size)
{
    static const size_t sixteenths[CATEGORIES] = {[CATEGORY_OPERATORS] = 1,
                                                  [CATEGORY_CONTROLS] = 1,
                                                  [CATEGORY_TIMERS] = 6,
                                                  [CATEGORY_TASKS] = 6,
                                                  [CATEGORY_EPHEMERAL] = 2};
    struct history *history = calloc(1, sizeof *history);

    for (int category = 0; history && category < CATEGORIES; category++) {
        struct ring *ring = &history->rings[category];
        size_t count = size / 16 * sixteenths[category] / sizeof(struct chunk);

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
    for (int category = 0; history && category < CATEGORIES; category++)
        free(history->rings[category].chunks);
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
    return (uint32_t)((offsetof(struct record, texts) + text_size + 7) & ~(size_t)7);
}

static uint32_t record_size(const struct record *record)
{
    return padded((size_t)record->sizes[0] + record->sizes[1] + record->sizes[2] +
                  record->sizes[3] + record->sizes[4] + record->sizes[5]);
}

static char *append(char *place, struct bytes text)
{
    bytes_copy(place, text);
    return place + text.size;
}

void history_add(struct history *history, enum history_category category, uint64_t space,
                 const struct history_entry *entry)
{
    struct ring *ring = &history->rings[category];
    const struct identity *identity = &entry->identity;
    uint32_t size = padded(entry->name.size + entry->timer.size + entry->text.size +
                           entry->actor.size + identity->token.size + identity->via.size);

    if (ring->open->used + size > CHUNK_BYTES) {
        ring->open = chunk_at(ring, ++ring->newest);
        ring->open->used = 0;
    }

    struct record *record = (struct record *)(ring->open->bytes + ring->open->used);

    *record = (struct record){
        .sequence = history->next_sequence++,
        .space = space,
        .date_ns = entry->date_ns,
        .id = entry->id,
        .value = entry->value,
        .uid = identity->uid,
        .pid = identity->pid,
        .object = (uint8_t)entry->object,
        .action = (uint8_t)entry->action,
        .ephemeral = entry->ephemeral,
        .frames = entry->frames,
        .step = entry->step & 0x1ffU,
        .sizes = {(uint8_t)entry->name.size, (uint8_t)entry->timer.size, (uint8_t)entry->text.size,
                  (uint8_t)entry->actor.size, (uint8_t)identity->token.size,
                  (uint8_t)identity->via.size},
    };

    char *end = append(append(append(record->texts, entry->name), entry->timer), entry->text);

    append(append(append(end, entry->actor), identity->token), identity->via);
    ring->open->used += size;
    ring->open->last_date_ns = entry->date_ns;
}

static const struct record *record_at(const struct history *history, struct history_place place)
{
    const struct ring *ring = &history->rings[place.category];

    return (const struct record *)(chunk_at(ring, place.chunk)->bytes + place.offset);
}

static struct history_entry unpack(const struct record *record)
{
    struct history_entry entry = {
        .date_ns = record->date_ns,
        .object = record->object,
        .action = record->action,
        .ephemeral = record->ephemeral,
        .frames = record->frames,
        .step = record->step,
        .id = record->id,
        .value = record->value,
        .identity = {.uid = record->uid, .pid = record->pid},
    };
    struct bytes *texts[] = {&entry.name,  &entry.timer,          &entry.text,
                             &entry.actor, &entry.identity.token, &entry.identity.via};
    const char *next = record->texts;

    for (size_t i = 0; i < sizeof record->sizes; next += record->sizes[i++])
        *texts[i] = (struct bytes){record->sizes[i] > 0 ? next : NULL, record->sizes[i]};
    return entry;
}

bool history_read(const struct history *history, struct history_place place, uint64_t space,
                  struct history_entry *entry)
{
    if (place.chunk < oldest_chunk(&history->rings[place.category]) ||
        record_at(history, place)->space != space)
        return false;
    *entry = unpack(record_at(history, place));
    return true;
}

void history_walk_start(struct history_walk *walk, const struct history *history, int64_t since_ns)
{
    walk->end = history->next_sequence;
    for (enum history_category category = 0; category < CATEGORIES; category++) {
        const struct ring *ring = &history->rings[category];
        uint64_t first = since_ns == INT64_MIN ? oldest_chunk(ring) : ring->newest;

        while (first > oldest_chunk(ring) && chunk_at(ring, first - 1)->last_date_ns >= since_ns)
            first--;
        walk->next[category] = (struct history_place){.chunk = first, .category = category};
    }
}

/*
 * Returns the entry at `place`, first moving `place` on if it is at the end of a chunk or has been
 * overwritten. Returns NULL if the ring has no further entry yet.
 */
static const struct record *arrive(const struct history *history, struct history_place *place)
{
    const struct ring *ring = &history->rings[place->category];

    if (place->chunk < oldest_chunk(ring))
        *place = (struct history_place){oldest_chunk(ring), 0, place->category};
    if (place->offset == chunk_at(ring, place->chunk)->used) {
        if (place->chunk == ring->newest)
            return NULL;
        *place = (struct history_place){place->chunk + 1, 0, place->category};
    }
    return record_at(history, *place);
}

bool history_walk_next(struct history_walk *walk, const struct history *history,
                       struct history_place *place)
{
    const struct record *first = NULL;

    for (int category = 0; category < CATEGORIES; category++) {
        const struct record *record = arrive(history, &walk->next[category]);

        if (record && record->sequence < (first ? first->sequence : walk->end)) {
            first = record;
            *place = walk->next[category];
        }
    }
    if (first)
        walk->next[place->category].offset += record_size(first);
    return first != NULL;
}

static const struct record *latest_in(const struct chunk *chunk, uint64_t space,
                                      const struct history_entry *wanted)
{
    const struct record *latest = NULL;

    for (uint32_t offset = 0; offset < chunk->used;) {
        const struct record *record = (const struct record *)(chunk->bytes + offset);

        if (record->action == wanted->action && record->object == wanted->object &&
            record->id == wanted->id && record->space == space &&
            record->ephemeral == wanted->ephemeral &&
            bytes_equal(unpack(record).name, wanted->name))
            latest = record;
        offset += record_size(record);
    }
    return latest;
}

bool history_find_latest(const struct history *history, uint64_t space, struct history_entry *entry)
{
    const struct record *latest = NULL;

    for (int category = 0; category < CATEGORIES; category++) {
        const struct ring *ring = &history->rings[category];
        uint64_t depth = category == CATEGORY_TASKS ? 0 : ring->newest - oldest_chunk(ring) + 1;
        const struct record *found = NULL;

        for (uint64_t back = 0; back < depth && back < SEARCH_CHUNKS_MAX && !found; back++)
            found = latest_in(chunk_at(ring, ring->newest - back), space, entry);
        if (found && (!latest || found->sequence > latest->sequence))
            latest = found;
    }
    if (latest)
        *entry = unpack(latest);
    return latest != NULL;
}

/* ---- The query ------------------------------------------------------------------------------- */

/*
 * A query with a limit lists the latest matches. So it first walks the whole history and notes
 * their places, and then reads the noted entries.
 */
struct history_query {
    const struct history *history; /* NULL if the daemon keeps none */
    uint64_t space;
    struct history_walk walk;
    char name[NAME_SIZE];
    uint64_t task;
    int64_t since_ns;
    struct history_entry row;

    uint32_t limit;
    uint64_t found;                /* how many matches the walk has found */
    uint64_t read;                 /* how many of them have been listed or passed over */
    struct history_place latest[]; /* a ring of the places of the last `limit` matches */
};

struct history_query *history_query_new(const struct space *space,
                                        const struct list_request *request)
{
    struct history_query *query =
        calloc(1, sizeof *query + request->limit * sizeof(struct history_place));

    if (!query)
        return NULL;
    query->history = space->core->history;
    query->space = space->history_key;
    query->task = request->task;
    query->limit = request->limit;
    query->since_ns =
        request->has_since ? time_subtract(space->now.wall_ns, request->since_ns) : INT64_MIN;
    bytes_copy(query->name, request->target.name.data ? request->target.name : bytes_of("/"));
    if (query->history)
        history_walk_start(&query->walk, query->history, query->since_ns);
    return query;
}

/*
 * A name's history includes what was done to the groups that hold it, and to the tasks that it
 * fired.
 */
static bool matches(const struct history_query *query, const struct history_entry *entry)
{
    struct bytes name = bytes_of(query->name);

    if (entry->date_ns < query->since_ns)
        return false;
    if (query->task)
        return entry->object == OBJECT_TASK && entry->id == query->task;
    return name_covers(name, entry->name) || name_covers(entry->name, name) ||
           (entry->timer.data && name_covers(name, entry->timer));
}

static bool step_latest(struct history_query *query, void **row)
{
    if (query->found - query->read > query->limit)
        query->read = query->found - query->limit;
    if (query->read == query->found)
        return false;
    if (history_read(query->history, query->latest[query->read++ % query->limit], query->space,
                     &query->row))
        *row = &query->row;
    return true;
}

bool history_query_step(struct history_query *query, void **row)
{
    struct history_place place;

    *row = NULL;
    if (!query->history)
        return false;
    for (int i = 0; i < ENTRIES_PER_STEP && !*row; i++) {
        if (!history_walk_next(&query->walk, query->history, &place))
            return query->limit > 0 && step_latest(query, row);
        if (!history_read(query->history, place, query->space, &query->row) ||
            !matches(query, &query->row))
            continue;
        if (query->limit > 0)
            query->latest[query->found++ % query->limit] = place;
        else
            *row = &query->row;
    }
    return true;
}
