/*
 * The order in which a queue's waiting tasks start: first any task that `keeps_turn`, and then by
 * (priority, id). The first waiting task is always at the top of the queue's `waiting` heap.
 *
 * Most tasks start right after the task that was pushed before them. Such a task stays out of the
 * heap and is only marked as one that `follows`. It enters the heap when its predecessor in the
 * queue's list stops waiting. So in a queue of one priority the heap has one entry, however deep
 * the queue is.
 */
#include <assert.h>

#include "daemon/core/queue/task_list.h"

/*
 * Packs the priority and as much of the id as fits into one key. The heap would order equal keys
 * correctly too, but by reading the tasks, which in a deep queue is a cache miss at every level.
 */
static int64_t key_of(const struct task *task)
{
    struct queue *queue = task->queue;

    if (queue->waiting.count == 0)
        queue->base_id = task->alarm.id;

    int64_t age = (int64_t)task->alarm.id - (int64_t)queue->base_id;

    return task->alarm.priority * (INT64_C(1) << 32) + time_max(1, time_min(age + 1, UINT32_MAX));
}

static void enter_heap(struct task *task)
{
    task->follows = false;
    heap_push(&task->queue->waiting, &task->alarm, task->keeps_turn ? INT64_MIN : key_of(task));
}

static bool can_follow(const struct task *task)
{
    if (task->keeps_turn || task->queue_link.prev == &task->queue->tasks)
        return false;

    const struct task *before = container_of(task->queue_link.prev, struct task, queue_link);

    return before->state == TASK_WAITING && before->kind != TASK_BARRIER &&
           before->alarm.priority <= task->alarm.priority;
}

void wait_list_add(struct task *task)
{
    assert(list_is_linked(&task->queue_link));
    task->follows = can_follow(task);
    if (!task->follows)
        enter_heap(task);
}

void wait_list_drop_follower(const struct task *task)
{
    struct task *next = list_after(&task->queue->tasks, &task->queue_link, struct task, queue_link);

    if (next && next->follows)
        enter_heap(next);
}

void wait_list_remove(struct task *task)
{
    if (!task->follows)
        heap_remove(&task->queue->waiting, &task->alarm);
    task->follows = false;
    wait_list_drop_follower(task);
}
