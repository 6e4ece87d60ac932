#include "daemon/core/queue/queue.h"

#include <assert.h>

#include "daemon/core/queue/task.h"
#include "daemon/core/space.h"

void space_queues_init(struct space_queues *queues, const struct core *core)
{
    name_tree_init(&queues->by_name, core->hash_key);
    queues->by_name.group_size = sizeof(struct queue_group);
    queues->by_name.pool = core->pool;
    name_tree_init(&queues->settings, core->hash_key);
    queues->settings_version = 1;
    name_tree_init(&queues->routes, core->hash_key);
    list_init(&queues->task_walks);
    list_init(&queues->ready);
    list_init(&queues->dirty);
    list_init(&queues->no_memory);
    list_init(&queues->ready_routes);
    list_init(&queues->let_go);
}

void space_queues_release(struct space_queues *queues)
{
    name_tree_free(&queues->by_name);
    name_tree_free(&queues->settings);
    name_tree_free(&queues->routes);
    table_free(&queues->tasks);
}

/* A game's worker that serves "/" would report the task of a move as done, and so lose its group.
 */
static void set_moves_apart(struct space *space)
{
    struct name_group *group = name_tree_group(&space->queues.by_name, bytes_of(MOVE_QUEUES));

    ((struct queue_group *)group)->turn.stands_apart = true;
}

struct queue *queue_acquire(struct space *space, struct bytes name)
{
    struct queue *queue = name_tree_find(&space->queues.by_name, name);

    if (!queue) {
        queue = name_tree_add(&space->queues.by_name, name, sizeof *queue);
        if (!queue)
            return NULL;
        queue->space = space;
        list_init(&queue->tasks);
        turn_init(&queue->turn, TURN_QUEUE);
        list_init(&queue->dirty_link);
        list_init(&queue->change_link);
        if (is_in_move_queues(name))
            set_moves_apart(space);
    }
    queue->references++;
    return queue;
}

void queue_release(struct queue *queue)
{
    assert(queue->references > 0);
    if (--queue->references > 0)
        return;
    rotation_leave(queue->space, &queue->turn);
    list_remove(&queue->dirty_link);
    name_tree_remove(&queue->space->queues.by_name, &queue->entry);
    name_entry_free(&queue->entry);
}

void queue_set_has_settings(struct queue *queue, bool has_settings)
{
    queue->space->totals.queues -= queue_exists(queue);
    queue->has_settings = has_settings;
    queue->space->totals.queues += queue_exists(queue);
}

void queue_stamp(struct queue *queue, uint64_t batch)
{
    struct changes *changes = &queue->space->changes;

    if (!changes->record || batch <= changes->committed || batch <= queue->changed_in)
        return;
    queue->references += !list_is_linked(&queue->change_link);
    queue->changed_in = batch;
    list_move_to_back(&changes->queues, &queue->change_link);
}

const struct settings *queue_settings(struct queue *queue)
{
    char name[NAME_SIZE];

    if (queue->settings_version != queue->space->queues.settings_version) {
        queue->settings =
            queue_settings_resolve(queue->space, name_entry_path(&queue->entry, name));
        queue->settings_version = queue->space->queues.settings_version;
    }
    return &queue->settings;
}

bool queue_is_blocked(struct queue *queue)
{
    return queue->dead > 0 && queue_settings(queue)->value[SETTING_ON_DEAD];
}

struct task *queue_next_task(struct queue *queue)
{
    struct alarm *first = heap_first(&queue->waiting);

    if (!first || queue->clearing > 0)
        return NULL;

    const struct settings *settings = queue_settings(queue);
    int64_t concurrency = settings->value[SETTING_CONCURRENCY];
    /* In a serial queue, a task that waits to retry keeps its turn. */
    int64_t busy = (int64_t)queue->running + (concurrency == 1 ? queue->retrying : 0);

    if (settings->paused || busy >= concurrency || queue_is_blocked(queue))
        return NULL;
    return container_of(first, struct task, alarm);
}

void queue_mark_dirty(struct queue *queue)
{
    list_move_to_back(&queue->space->queues.dirty, &queue->dirty_link);
}

void queues_mark_dirty(struct space *space, struct list *queues)
{
    list_append_all(&space->queues.dirty, queues);
}

static struct list *rotation_of(struct space *space, struct name_group *group)
{
    if (group == &space->queues.by_name.root)
        return &space->queues.ready;

    struct list *ready = &((struct queue_group *)group)->ready;

    if (!ready->next)
        list_init(ready);
    return ready;
}

/* Returns the group's place in its parent's rotation, or NULL if it takes none. */
static struct turn *turn_of(struct name_group *group)
{
    struct turn *turn = group->entry.group ? &((struct queue_group *)group)->turn : NULL;

    return turn && !turn->stands_apart ? turn : NULL;
}

void rotation_join(struct space *space, struct turn *turn)
{
    for (struct name_group *group = turn_entry(turn)->group; turn;
         turn = turn_of(group), group = group->entry.group) {
        struct list *rotation = rotation_of(space, group);
        bool had_turn = !list_is_empty(rotation);

        list_append(rotation, &turn->link);
        if (had_turn)
            return;
    }
}

void rotation_leave(struct space *space, struct turn *turn)
{
    if (!list_is_linked(&turn->link))
        return;
    for (struct name_group *group = turn_entry(turn)->group; turn;
         turn = turn_of(group), group = group->entry.group) {
        bool was_in_rotation = !turn->waits_for_rate;

        turn_leave(turn);
        if (!was_in_rotation || !list_is_empty(rotation_of(space, group)))
            return;
    }
}

void queue_end_turn(struct queue *queue)
{
    for (struct name_group *group = queue->entry.group;
         turn_of(group) && !turn_of(group)->waits_for_rate; group = group->entry.group)
        list_move_to_back(rotation_of(queue->space, group->entry.group), &turn_of(group)->link);
    rotation_leave(queue->space, &queue->turn);
}

struct queue *queue_whose_turn(struct space *space, struct bytes path)
{
    struct space_queues *queues = &space->queues;

    /* A queue is ready while "/" is not only if its group waits for a rate, or stands apart. */
    if (list_is_empty(&queues->ready) && queues->rates == 0 && list_is_empty(&queues->let_go) &&
        !is_in_move_queues(path))
        return NULL;
    if (!name_is_group(path)) {
        struct queue *queue = name_tree_find(&queues->by_name, path);

        return queue && queue_is_ready(queue) ? queue : NULL;
    }

    struct name_group *group = name_tree_group(&queues->by_name, path);
    struct turn *turn = group ? list_first(rotation_of(space, group), struct turn, link) : NULL;

    while (turn && turn->kind == TURN_GROUP)
        turn = list_first(&container_of(turn, struct queue_group, turn)->ready, struct turn, link);
    return turn ? container_of(turn, struct queue, turn) : NULL;
}
