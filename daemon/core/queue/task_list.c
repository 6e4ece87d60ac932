#include "daemon/core/queue/task_list.h"

#include <assert.h>

#include "daemon/core/space.h"

/* Makes `task` the walk's next. It ends the walk if `task` is NULL or newer than the walk. */
static void walk_to(struct task_walk *walk, struct task *task)
{
    walk->next = task && task->alarm.id < walk->id_ceiling ? task : NULL;
    if (walk->next)
        task->has_walk = true;
    else
        list_remove(&walk->link);
}

void task_walk_start(struct task_walk *walk, struct queue *queue)
{
    walk->id_ceiling = queue->space->core->next_id;
    list_append(&queue->space->queues.task_walks, &walk->link);
    walk_to(walk, list_first(&queue->tasks, struct task, queue_link));
}

struct task *task_walk_next(struct task_walk *walk)
{
    struct task *task = walk->next;

    if (task)
        walk_to(walk, list_after(&task->queue->tasks, &task->queue_link, struct task, queue_link));
    return task;
}

void task_walk_stop(struct task_walk *walk)
{
    if (walk->next)
        walk_to(walk, NULL);
}

/*
 * A barrier is done when it is the oldest live task of its queue. Dead tasks stay in the list, so
 * searching for the oldest live one each time would pass them again and again. Instead the queue
 * keeps `front`, which moves forward over the dead as tasks end.
 *
 * A retry or an import can bring a task to life before the front. The front does not move back for
 * it; the task is only counted, in `live_before_front`. No barrier is ever before the front, so
 * every barrier waits until that count is 0.
 */

static bool is_before_front(const struct task *task)
{
    const struct task *front = task->queue->front;

    return !front || task->alarm.id < front->alarm.id;
}

/* Sets the front to the first live task from `link` on, or to NULL. */
static void move_front(struct queue *queue, struct list *link)
{
    for (; link != &queue->tasks && container_of(link, struct task, queue_link)->state == TASK_DEAD;
         link = link->next)
        queue->space->extra_steps++;
    queue->front = link != &queue->tasks ? container_of(link, struct task, queue_link) : NULL;
}

void task_list_note_live(struct task *task)
{
    struct queue *queue = task->queue;

    queue->live++;
    if (!is_before_front(task))
        return;
    if (!queue->front && task->queue_link.next == &queue->tasks) {
        queue->front = task;
    } else if (task->kind != TASK_BARRIER) {
        queue->live_before_front++;
    } else {
        /*
         * An imported barrier may be older than some of the counted tasks, so find the front anew.
         */
        queue->live_before_front = 0;
        move_front(queue, queue->tasks.next);
    }
}

void task_list_note_ended(struct task *task)
{
    struct queue *queue = task->queue;

    assert(queue->live > 0);
    queue->live--;
    if (task == queue->front)
        move_front(queue, task->queue_link.next);
    else if (is_before_front(task))
        queue->live_before_front--;
}

void task_list_insert(struct task *task, struct list *place)
{
    task->queue->space->totals.queues += !queue_exists(task->queue);
    list_insert_before(place, &task->queue_link);
    task_list_note_live(task);
}

void task_list_remove(struct task *task)
{
    struct queue *queue = task->queue;

    if (task->has_walk) {
        list_for_each(walk, &queue->space->queues.task_walks, struct task_walk, link) {
            if (walk->next == task)
                task_walk_next(walk);
        }
    }
    list_remove(&task->queue_link);
    queue->space->totals.queues -= !queue_exists(queue);
}

void task_list_replace(struct task *old, struct task *task)
{
    list_insert_before(&old->queue_link, &task->queue_link);
    list_remove(&old->queue_link);
    if (task->queue->front == old)
        task->queue->front = task;
    list_for_each(walk, &task->queue->space->queues.task_walks, struct task_walk, link) {
        if (walk->next == old)
            walk_to(walk, task);
    }
}
