/*
 * Memory that is set aside, so that what was accepted can be carried out when the rest has run out.
 *
 * It is allocated and never touched: it counts against the process's limits, but is not resident.
 * Whoever fails to allocate draws on it, which frees a piece, and tries again:
 *
 *     while (!(thing = thing_new()) && headroom_draw(headroom, DEMAND_UPKEEP))
 *         continue;
 */
#ifndef DAEMON_CORE_HEADROOM_H
#define DAEMON_CORE_HEADROOM_H

#include "common/pool.h"
#include "daemon/core/result.h"

enum {
    HEADROOM_PIECES = 32
};

/* What memory is wanted for. Each is the number of pieces that it leaves for those below it. */
enum demand {
    DEMAND_GROWTH = HEADROOM_PIECES,     /* new timers, tasks, clocks and settings */
    DEMAND_UPKEEP = HEADROOM_PIECES / 2, /* what those lead to and is kept, such as a fire's task */
    DEMAND_TRAFFIC = HEADROOM_PIECES / 4, /* clients, replies, and all other requests */
    DEMAND_STORE = 0,                     /* records and commits, which nothing can do without */
};

/* Zeroed, it sets nothing aside and allows everything. */
struct headroom {
    struct pool *pool; /* whose empty regions go first; may be NULL */
    size_t piece_bytes;
    char *mapping; /* of so many pieces; the others are from malloc, and go first */
    int mapped;
    void *allocated[HEADROOM_PIECES];
    int allocated_count;
    int lacking;
    int excused;        /* of those that it lacks: see headroom_note_load */
    uint64_t peak_load; /* at which memory was short */
    bool strained;      /* an allocation has failed; for its owner to clear */
};

/* It lacks all of `bytes` until it is refilled. */
void headroom_init(struct headroom *headroom, struct pool *pool, size_t bytes);
void headroom_free(struct headroom *headroom);

/* Takes back as much as it can get. */
void headroom_refill(struct headroom *headroom);

/*
 * `load` is roughly the bytes in use. Things that end here and there leave holes that take new
 * things, but no piece. So a few pieces are excused while the load is that far below its peak.
 */
void headroom_note_load(struct headroom *headroom, uint64_t load);

/* Whether this demand may allocate at all. What it found free might be meant for another. */
static inline bool headroom_allows(const struct headroom *headroom, enum demand demand)
{
    return HEADROOM_PIECES - headroom->lacking + headroom->excused >= (int)demand;
}

/* After an allocation has failed. Returns whether it has freed something. */
bool headroom_draw(struct headroom *headroom, enum demand demand);

/* The same after a request, if it was refused for lack of memory. It then resets `result`. */
static inline bool headroom_retry(struct headroom *headroom, enum demand demand,
                                  struct result *result)
{
    if (!result->no_memory || !headroom_draw(headroom, demand))
        return false;
    result_init(result);
    return true;
}

/* As malloc and strndup, with as many draws as it takes. */
void *headroom_allocate(struct headroom *headroom, enum demand demand, size_t size);
char *headroom_copy_text(struct headroom *headroom, enum demand demand, struct bytes text);

#endif
