/*
 * A 4-ary min-heap of alarms, ordered by (key, priority, id). The key is usually a deadline.
 *
 * An alarm is the part of a timer, task or other object by which that object is in a heap. It knows
 * its position, so it can be moved or removed in logarithmic time. The keys are stored in the
 * heap's own array, so a comparison reads the alarms only when two keys are equal.
 *
 * Reserving room is separate from pushing. Whoever holds a reservation can always push, which is
 * how a fire or a retry goes ahead when memory has run out. A zeroed heap is empty.
 */
#ifndef DAEMON_CORE_SCHED_HEAP_H
#define DAEMON_CORE_SCHED_HEAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/scale.h"

/* Which struct an alarm is a member of. */
enum alarm_kind {
    ALARM_TIMELINE,
    ALARM_TIMER,
    ALARM_TASK,
    ALARM_BEND,
    ALARM_RATE,
    ALARM_OTHER,
};

struct alarm {
    uint64_t id;         /* the id of the timer or task; it breaks ties, so the older goes first */
    int32_t priority;    /* lower goes first */
    unsigned index : 28; /* its slot, while it is in a heap */
    unsigned kind : 3;
    bool batched : 1; /* it is in a tick's batch instead of its timeline; see timeline.h */
};

struct heap_slot {
    int64_t key;
    struct alarm *alarm;
};

struct heap {
    struct heap_slot *slots;
    uint32_t count;
    uint32_t reserved; /* at least `count`, and at most `capacity` */
    uint32_t capacity;
    bool priority_first; /* order by (priority, key, id) instead */
};

static inline struct alarm alarm_make(enum alarm_kind kind, uint64_t id, int32_t priority)
{
    return (struct alarm){.id = id, .priority = priority, .kind = kind & 7U};
}

/* Makes room for one more alarm. Returns false without memory. */
bool heap_reserve(struct heap *heap);

/* Gives up one reservation that no alarm is using. With the last one, the heap frees its memory. */
void heap_release(struct heap *heap);

/* Adds an alarm. The heap must have a reservation that is not in use. */
void heap_push(struct heap *heap, struct alarm *alarm, int64_t key);

/* Removes an alarm that is in the heap. Its reservation remains. */
void heap_remove(struct heap *heap, struct alarm *alarm);

/* Gives an alarm that is in the heap a new key. Call it also after changing its priority or id. */
void heap_move(struct heap *heap, struct alarm *alarm, int64_t key);

/* The first stage of prefetching for an alarm's removal: its slot, parent and children. */
void heap_prefetch_around(const struct heap *heap, const struct alarm *alarm);

/*
 * The second stage: the alarms that its removal will move, if `removals_before` others are removed
 * first.
 */
void heap_prefetch_moves(const struct heap *heap, const struct alarm *alarm,
                         size_t removals_before);

/* Prefetches the first slot and its children. */
void heap_prefetch_top(const struct heap *heap);

enum {
    HEAP_PREFETCH_DEPTH = 3,
    HEAP_PREFETCH_PATHS = 8,
};

/*
 * The state of heap_prefetch_path between calls.
 *
 * Removing the first alarm moves one alarm up from each level, along the path of the earliest
 * children, and the lowest of those are not in the cache. A subtree's path does not change until a
 * removal next goes through that subtree. So the cursor walks down the paths of several subtrees
 * ahead of time, one level for each call. Any values are safe, including those left by another
 * heap.
 */
struct prefetch_cursor {
    uint32_t at[HEAP_PREFETCH_PATHS]; /* the slot that each walk has reached */
    uint32_t turn;                    /* counts calls, to choose the walk that starts over */
};

/*
 * Call it before each removal of the first alarm, on a heap of at least PREFETCH_OBJECTS_MIN
 * alarms. `rising` gets the slots of the top alarms that the removal will move up.
 */
void heap_prefetch_path(const struct heap *heap, struct prefetch_cursor *cursor,
                        uint32_t rising[static HEAP_PREFETCH_DEPTH]);

/* Returns the first alarm, or NULL if the heap is empty. */
static inline struct alarm *heap_first(const struct heap *heap)
{
    return heap->count > 0 ? heap->slots[0].alarm : NULL;
}

static inline int64_t heap_first_key(const struct heap *heap)
{
    return heap->count > 0 ? heap->slots[0].key : TIME_NEVER;
}

/* Returns the alarm that is cheapest to remove, or NULL if the heap is empty. */
static inline struct alarm *heap_any(const struct heap *heap)
{
    return heap->count > 0 ? heap->slots[heap->count - 1].alarm : NULL;
}

static inline int64_t heap_key(const struct heap *heap, const struct alarm *alarm)
{
    return heap->slots[alarm->index].key;
}

#endif
