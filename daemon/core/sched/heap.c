#include "daemon/core/sched/heap.h"

#include <assert.h>
#include <stdlib.h>

#include "common/prefetch.h"

enum {
    ARITY = 4,
    INDEX_MAX = (1 << 28) - 1,
    SPARSE = 4, /* the array shrinks when less than a quarter of it is reserved */
};

static bool resize(struct heap *heap, uint32_t capacity)
{
    struct heap_slot *slots = realloc(heap->slots, capacity * sizeof *slots);

    if (!slots)
        return false;
    heap->slots = slots;
    heap->capacity = capacity;
    return true;
}

bool heap_reserve(struct heap *heap)
{
    if (heap->reserved == INDEX_MAX)
        return false;
    if (heap->reserved == heap->capacity && !resize(heap, heap->capacity ? 2 * heap->capacity : 1))
        return false;
    heap->reserved++;
    return true;
}

void heap_release(struct heap *heap)
{
    assert(heap->reserved > heap->count);
    if (--heap->reserved == 0) {
        free(heap->slots);
        heap->slots = NULL;
        heap->capacity = 0;
    } else if (heap->reserved < heap->capacity / SPARSE) {
        (void)resize(heap, heap->capacity / 2);
    }
}

static inline bool precedes(const struct heap *heap, struct heap_slot a, struct heap_slot b)
{
    /* Alarms that are never due need no order among themselves, which spares reading them. */
    if ((a.key != b.key || a.key == TIME_NEVER) && !heap->priority_first)
        return a.key < b.key;
    if (a.alarm->priority != b.alarm->priority)
        return a.alarm->priority < b.alarm->priority;
    if (a.key != b.key)
        return a.key < b.key;
    return a.alarm->id < b.alarm->id;
}

static inline void place(struct heap *heap, uint32_t index, struct heap_slot slot)
{
    heap->slots[index] = slot;
    slot.alarm->index = index & INDEX_MAX;
}

/* Moves the hole at `index` up for as long as `slot` precedes its parent. Returns where it ends. */
static uint32_t rise(struct heap *heap, uint32_t index, struct heap_slot slot)
{
    while (index > 0) {
        uint32_t parent = (index - 1) / ARITY;

        if (!precedes(heap, slot, heap->slots[parent]))
            break;
        place(heap, index, heap->slots[parent]);
        index = parent;
    }
    return index;
}

/*
 * Returns the slot with the lowest key among the four from `first` on, which must all exist. It is
 * written without branches, because they would be mispredicted half the time.
 */
static inline uint32_t earliest_child(const struct heap *heap, uint32_t first)
{
    const struct heap_slot *slots = heap->slots;
    uint32_t left = first + (slots[first + 1].key < slots[first].key);
    uint32_t right = first + 2 + (slots[first + 3].key < slots[first + 2].key);

    return left + (right - left) * (slots[right].key < slots[left].key);
}

/* Like earliest_child, but by the heap's full order, and for any number of children. */
static inline uint32_t least_child(const struct heap *heap, uint32_t first)
{
    uint32_t end = first + ARITY < heap->count ? first + ARITY : heap->count;
    bool by_key = end == first + ARITY && !heap->priority_first;
    uint32_t least = by_key ? earliest_child(heap, first) : first;
    unsigned equals = 0;

    for (uint32_t i = 0; by_key && i < ARITY; i++)
        equals += heap->slots[first + i].key == heap->slots[least].key;
    for (uint32_t child = first; equals != 1 && child < end; child++) {
        if (child != least && precedes(heap, heap->slots[child], heap->slots[least]))
            least = child;
    }
    return least;
}

/* Moves the hole at `index` down for as long as a child precedes `slot`. Returns where it ends. */
static uint32_t sink(struct heap *heap, uint32_t index, struct heap_slot slot)
{
    for (uint32_t first; (first = index * ARITY + 1) < heap->count;) {
        uint32_t least = least_child(heap, first);

        if (!precedes(heap, heap->slots[least], slot))
            break;
        place(heap, index, heap->slots[least]);
        index = least;
    }
    return index;
}

static void fill_hole(struct heap *heap, uint32_t hole, struct heap_slot slot)
{
    uint32_t index = rise(heap, hole, slot);

    place(heap, index == hole ? sink(heap, hole, slot) : index, slot);
}

void heap_push(struct heap *heap, struct alarm *alarm, int64_t key)
{
    assert(heap->count < heap->reserved);
    /* Prefetch the alarms that the next pushes may have to move down. */
    if (heap->count >= PREFETCH_OBJECTS_MIN) {
        prefetch_line(heap->slots[heap->count / ARITY + 2].alarm);
        prefetch_line(heap->slots[heap->count / ARITY / ARITY + 1].alarm);
    }
    fill_hole(heap, heap->count++, (struct heap_slot){key, alarm});
}

void heap_remove(struct heap *heap, struct alarm *alarm)
{
    uint32_t hole = alarm->index;

    assert(hole < heap->count && heap->slots[hole].alarm == alarm);
    if (hole != --heap->count)
        fill_hole(heap, hole, heap->slots[heap->count]);
}

void heap_move(struct heap *heap, struct alarm *alarm, int64_t key)
{
    assert(alarm->index < heap->count && heap->slots[alarm->index].alarm == alarm);
    fill_hole(heap, alarm->index, (struct heap_slot){key, alarm});
}

static void prefetch_children(const struct heap *heap, uint32_t index)
{
    if (index * ARITY + 1 < heap->count)
        prefetch_bytes(&heap->slots[index * ARITY + 1], ARITY * sizeof *heap->slots);
}

void heap_prefetch_around(const struct heap *heap, const struct alarm *alarm)
{
    prefetch_line(&heap->slots[alarm->index]);
    if (alarm->index > 0)
        prefetch_line(&heap->slots[(alarm->index - 1U) / ARITY]);
    prefetch_children(heap, alarm->index);
}

void heap_prefetch_moves(const struct heap *heap, const struct alarm *alarm, size_t removals_before)
{
    uint32_t index = alarm->index;

    if (removals_before >= heap->count || index == 0)
        return;

    const struct heap_slot *filler = &heap->slots[heap->count - 1 - removals_before];

    prefetch_line(filler->alarm);
    if (filler->key < heap->slots[(index - 1) / ARITY].key) {
        prefetch_line(heap->slots[(index - 1) / ARITY].alarm);
    } else if (index * ARITY + ARITY < heap->count) {
        index = earliest_child(heap, index * ARITY + 1);
        prefetch_line(heap->slots[index].alarm);
        prefetch_children(heap, index);
    }
}

void heap_prefetch_top(const struct heap *heap)
{
    prefetch_bytes(heap->slots, heap->count > 0 ? (ARITY + 1) * sizeof *heap->slots : 1);
}

void heap_prefetch_path(const struct heap *heap, struct prefetch_cursor *cursor,
                        uint32_t rising[static HEAP_PREFETCH_DEPTH])
{
    uint32_t index = 0;

    for (uint32_t *at = cursor->at; at < cursor->at + HEAP_PREFETCH_PATHS; at++) {
        if (*at * ARITY + ARITY >= heap->count)
            continue;
        *at = earliest_child(heap, *at * ARITY + 1);
        prefetch_line(heap->slots[*at].alarm);
        prefetch_children(heap, *at);
    }
    for (int depth = 0; depth < HEAP_PREFETCH_DEPTH; depth++)
        rising[depth] = index = earliest_child(heap, index * ARITY + 1);
    cursor->at[cursor->turn++ % HEAP_PREFETCH_PATHS] = index;
    prefetch_line(heap->slots[heap->count - PREFETCH_BATCH].alarm);
}
