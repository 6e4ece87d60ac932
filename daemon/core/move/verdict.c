#include "daemon/core/move/verdict.h"

#include <inttypes.h>
#include <stdio.h>

#include "daemon/core/space.h"

enum {
    KEY_SIZE = sizeof "0123456789abcdef-0123456789abcdef",
    /* A request adds at most one verdict, so dropping this many with each soon catches up. */
    DROPS_MAX = 1024,
    FLOOR_MOVE_ID = 2, /* the ids of real moves are odd */
};

void space_moves_init(struct space_moves *moves, struct hash_key key)
{
    name_tree_init(&moves->sources, key);
    name_tree_init(&moves->verdicts, key);
}

void space_moves_release(struct space_moves *moves)
{
    name_tree_free(&moves->sources);
    name_tree_free(&moves->verdicts);
}

static struct bytes name_of(uint64_t source, uint64_t move, char buffer[static KEY_SIZE])
{
    snprintf(buffer, KEY_SIZE, "%" PRIx64 "-%" PRIx64, source, move);
    return bytes_of(buffer);
}

static struct move_source *find_source(const struct space *space, uint64_t id)
{
    char name[KEY_SIZE];

    return name_tree_find(&space->moves.sources, name_of(id, 0, name));
}

/* Finds or makes a source. A new one has the floor 0, and is not stored. NULL without memory. */
static struct move_source *get_source(struct space *space, uint64_t id)
{
    struct move_source *source = find_source(space, id);
    char name[KEY_SIZE];

    if (!source &&
        (source = name_tree_add(&space->moves.sources, name_of(id, 0, name), sizeof *source))) {
        source->space = space;
        source->id = id;
    }
    return source;
}

static void free_source(struct move_source *source)
{
    name_tree_remove(&source->space->moves.sources, &source->entry);
    name_entry_free(&source->entry);
}

static void free_source_if_unused(struct move_source *source)
{
    if (source->floor == 0 && source->verdicts.count == 0)
        free_source(source);
}

static struct verdict_entry *first_verdict(const struct move_source *source)
{
    struct alarm *first = heap_first(&source->verdicts);

    return first ? container_of(first, struct verdict_entry, alarm) : NULL;
}

struct verdict_entry *verdict_find(const struct space *space, const struct move_key *key)
{
    char name[KEY_SIZE];

    return name_tree_find(&space->moves.verdicts, name_of(key->source, key->id, name));
}

void verdict_answer(const struct verdict_entry *verdict, struct result *result)
{
    if (verdict->status != STATUS_OK)
        result_refuse(result, verdict->status, "%s", verdict->message);
    result->answer.id = verdict->key.number;
    result->answer.count = verdict->count;
}

bool verdict_repeat(const struct space *space, const struct move_key *key, struct result *result)
{
    const struct move_source *source = find_source(space, key->source);
    const struct verdict_entry *verdict = verdict_find(space, key);

    if ((source && key->number < source->floor) || (verdict && verdict->finished)) {
        result_refuse(result, STATUS_TOO_LATE, "the source has finished this move");
        return true;
    }
    if (verdict) {
        verdict_answer(verdict, result);
        result->answer.replayed = true;
    }
    return verdict != NULL;
}

struct verdict_entry *verdict_new(struct space *space, const struct move_key *key,
                                  enum status status, struct bytes message)
{
    struct move_source *source = get_source(space, key->source);
    char name[KEY_SIZE];

    if (!source)
        return NULL;

    bool has_room = heap_reserve(&source->verdicts);
    struct verdict_entry *verdict =
        has_room ? name_tree_add(&space->moves.verdicts, name_of(key->source, key->id, name),
                                 sizeof *verdict + message.size + 1)
                 : NULL;

    if (!verdict) {
        if (has_room)
            heap_release(&source->verdicts);
        free_source_if_unused(source);
        return NULL;
    }
    verdict->alarm = alarm_make(ALARM_OTHER, key->id, 0);
    verdict->source = source;
    verdict->key = *key;
    verdict->status = status;
    bytes_copy(verdict->message, message);
    heap_push(&source->verdicts, &verdict->alarm, (int64_t)key->number);
    return verdict;
}

static void free_verdict(struct verdict_entry *verdict)
{
    struct move_source *source = verdict->source;

    heap_remove(&source->verdicts, &verdict->alarm);
    heap_release(&source->verdicts);
    name_tree_remove(&source->space->moves.verdicts, &verdict->entry);
    name_entry_free(&verdict->entry);
}

void verdict_discard(struct verdict_entry *verdict)
{
    struct move_source *source = verdict->source;

    free_verdict(verdict);
    free_source_if_unused(source);
}

static void delete_verdict(struct verdict_entry *verdict)
{
    changes_note(&verdict->source->space->changes, CHANGE_VERDICT_DELETE, &verdict->key);
    free_verdict(verdict);
}

/* Raises the floor to at least `floor`, and on past the finished moves that follow it directly. */
static void raise_floor(struct move_source *source, uint64_t floor)
{
    uint64_t old_floor = source->floor;
    struct verdict_entry *first;

    if (source->floor < floor)
        source->floor = floor;
    for (int drops = 0; drops < DROPS_MAX && (first = first_verdict(source)); drops++) {
        if (first->key.number >= source->floor) {
            if (!first->finished || first->key.previous >= source->floor)
                break;
            source->floor = first->key.number + 1;
        }
        delete_verdict(first);
    }
    if (source->floor != old_floor)
        changes_note(&source->space->changes, CHANGE_SOURCE_PUT, source);
}

void verdict_record(struct verdict_entry *verdict)
{
    changes_note(&verdict->source->space->changes, CHANGE_VERDICT_PUT, verdict);
    raise_floor(verdict->source, verdict->key.oldest);
}

bool move_source_describe(struct move_source *source, struct verdict_entry *row)
{
    *row = (struct verdict_entry){
        .source = source,
        .key = {.source = source->id, .id = FLOOR_MOVE_ID, .number = source->floor - 1},
        .finished = true,
    };
    row->message[0] = '\0';
    return source->floor > 0;
}

bool move_source_restore(struct space *space, uint64_t id, uint64_t floor)
{
    struct move_source *source = get_source(space, id);

    if (source)
        source->floor = floor;
    return source != NULL;
}

static void delete_source(struct move_source *source)
{
    for (struct verdict_entry *verdict; (verdict = first_verdict(source));)
        delete_verdict(verdict);
    changes_note(&source->space->changes, CHANGE_VERDICT_DELETE,
                 &(struct move_key){.source = source->id});
    free_source(source);
}

void verdict_delete(struct space *space, uint64_t source_id, uint64_t id)
{
    struct move_source *source = find_source(space, source_id);
    struct verdict_entry *verdict =
        verdict_find(space, &(struct move_key){.source = source_id, .id = id});

    if (verdict)
        delete_verdict(verdict);
    else if (source && id == 0)
        delete_source(source);
}

bool verdicts_remove_one(struct space *space)
{
    struct move_source *source = name_tree_any(&space->moves.sources);

    if (source && first_verdict(source))
        delete_verdict(first_verdict(source));
    else if (source)
        delete_source(source);
    return source != NULL;
}
