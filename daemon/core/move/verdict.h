/*
 * Verdicts: what a space has answered to the moves that were sent to it. They make a move happen
 * exactly once, as docs/moving.md explains.
 *
 * A verdict is repeated until the move's source has finished the move. It cannot simply be dropped
 * then, because a slow mover may still send the payload, which would look new. So the moves that
 * come through one queue of one space, a "source", are numbered by the ids of their tasks, and the
 * space keeps a "floor" for each source: all moves with lower numbers have finished. A move below
 * the floor is refused, and needs no verdict. Two things raise the floor:
 * - Each payload names the oldest task that its queue had. So a later move clears the verdicts
 *   whose mover died before it could tell this space.
 * - A mover says that a move has finished. The floor passes that move once it has passed the task
 *   that was before the move in its queue.
 */
#ifndef DAEMON_CORE_MOVE_VERDICT_H
#define DAEMON_CORE_MOVE_VERDICT_H

#include "common/name_tree.h"
#include "daemon/core/result.h"
#include "daemon/core/sched/heap.h"

struct space;

/* Which move a payload belongs to. The fields are those of Move in timerd.proto. */
struct move_key {
    uint64_t source;
    uint64_t id;
    uint64_t number;
    uint64_t previous;
    uint64_t oldest;
};

struct move_source {
    struct name_entry entry; /* named by its id, in hexadecimal */
    struct space *space;
    uint64_t id;
    uint64_t floor;
    struct heap verdicts; /* by the numbers of their moves */
};

struct verdict_entry {
    struct name_entry entry; /* named by the ids of its source and its move */
    struct alarm alarm;      /* in its source's `verdicts` */
    struct move_source *source;
    struct move_key key;
    enum status status;
    uint64_t count; /* of the things that were created */
    bool finished;  /* the source has finished the move, but the floor cannot pass it yet */
    char message[]; /* of a refusal */
};

/* The verdicts' part of a space. */
struct space_moves {
    struct name_tree sources;
    struct name_tree verdicts;
};

void space_moves_init(struct space_moves *moves, struct hash_key key);

/* Frees the indexes. No verdict or source may be left. */
void space_moves_release(struct space_moves *moves);

/* How many verdicts and sources there are. */
static inline size_t verdicts_count(const struct space_moves *moves)
{
    return moves->sources.count + moves->verdicts.count;
}

/* Returns the move's verdict, or NULL. */
struct verdict_entry *verdict_find(const struct space *space, const struct move_key *key);

/*
 * If the space has met the move before, answers and returns true. The answer is the verdict again,
 * or STATUS_TOO_LATE if the source has finished.
 */
bool verdict_repeat(const struct space *space, const struct move_key *key, struct result *result);

/*
 * Makes the verdict of a move that has none. Nobody is told until verdict_record, and
 * verdict_discard undoes it. Returns NULL without memory.
 */
struct verdict_entry *verdict_new(struct space *space, const struct move_key *key,
                                  enum status status, struct bytes message);
void verdict_discard(struct verdict_entry *verdict);

/* Writes the verdict as the answer to a request. */
void verdict_answer(const struct verdict_entry *verdict, struct result *result);

/* Stores a new or changed verdict, and drops those that are no longer needed, which it may be. */
void verdict_record(struct verdict_entry *verdict);

/*
 * Describes a source's floor for an export, as the verdict of a finished move just below it. To
 * record that verdict raises a floor as far. `row` needs room for an empty message. Returns false
 * if the floor is still 0.
 */
bool move_source_describe(struct move_source *source, struct verdict_entry *row);

/* Gives a source its floor from the store. Returns false without memory. */
bool move_source_restore(struct space *space, uint64_t id, uint64_t floor);

/* For a replay: deletes a verdict or, if `id` is 0, a source with all its verdicts. */
void verdict_delete(struct space *space, uint64_t source_id, uint64_t id);

/* Deletes one verdict or source, also from the store. Returns false if there is none. */
bool verdicts_remove_one(struct space *space);

#endif
