/*
 * A 4-ary heap of alarms, least (key, priority, id) first. Keys are inline, and an alarm knows its
 * position, so it can be moved or removed in logarithmic time.
 *
 * Room is reserved apart from pushing. Whoever holds a reservation can always push, which is how a
 * fire or a retry goes ahead when memory has run out. A zeroed heap is empty.
 */
#ifndef DAEMON_CORE_SCHED_HEAP_H
#define DAEMON_CORE_SCHED_HEAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/scale.h"

/* The struct that an alarm is part of. */
enum alarm_kind {
    ALARM_TIMELINE,
    ALARM_TIMER,
    ALARM_TASK,
    ALARM_OTHER,
};

struct alarm {
    uint64_t id;
    int32_t priority;
    unsigned index : 29;
    unsigned kind : 2;
    bool batched : 1; /* see timeline.h */
};

struct heap_slot {
    int64_t key;
    struct alarm *alarm;
};

struct heap {
    struct heap_slot *slots;
    uint32_t count;
    uint32_t reserved;
    uint32_t capacity;
    bool priority_first; /* order by (priority, key, id) instead */
};

static inline struct alarm alarm_make(enum alarm_kind kind, uint64_t id, int32_t priority)
{
    return (struct alarm){.id = id, .priority = priority, .kind = kind & 3U};
}

/* Makes room for one more alarm. Returns false without memory. */
bool heap_reserve(struct heap *heap);

/* Gives up one reservation that is not in use. With the last, the heap holds no memory. */
void heap_release(struct heap *heap);

void heap_push(struct heap *heap, struct alarm *alarm, int64_t key);
void heap_remove(struct heap *heap, struct alarm *alarm);

/* Also to be called when the alarm's priority or id has changed. */
void heap_move(struct heap *heap, struct alarm *alarm, int64_t key);

/* Prefetch what removing this alarm needs, in two steps, or the first alarm. See common/prefetch.h.
 */
void heap_prefetch_around(const struct heap *heap, const struct alarm *alarm);
void heap_prefetch_moves(const struct heap *heap, const struct alarm *alarm,
                         size_t removals_before);
void heap_prefetch_top(const struct heap *heap);

enum {
    HEAP_PREFETCH_DEPTH = 3,
    HEAP_PREFETCH_PATHS = 8,
};

/*
 * Removing the first alarm moves one up from each level, and the lowest are not in the cache. A
 * branch keeps its path until it is next taken, so scouts go down it meanwhile, a level at a time.
 * Any values will do, also those from another heap.
 */
struct prefetch_cursor {
    uint32_t at[HEAP_PREFETCH_PATHS];
    uint32_t turn;
};

/* For a heap of thousands, before each such removal. `rising` gets the top of its path. */
void heap_prefetch_path(const struct heap *heap, struct prefetch_cursor *cursor,
                        uint32_t rising[static HEAP_PREFETCH_DEPTH]);

static inline struct alarm *heap_first(const struct heap *heap)
{
    return heap->count > 0 ? heap->slots[0].alarm : NULL;
}

static inline int64_t heap_first_key(const struct heap *heap)
{
    return heap->count > 0 ? heap->slots[0].key : TIME_NEVER;
}

/* The alarm that is cheapest to remove, or NULL. */
static inline struct alarm *heap_any(const struct heap *heap)
{
    return heap->count > 0 ? heap->slots[heap->count - 1].alarm : NULL;
}

static inline int64_t heap_key(const struct heap *heap, const struct alarm *alarm)
{
    return heap->slots[alarm->index].key;
}

#endif
