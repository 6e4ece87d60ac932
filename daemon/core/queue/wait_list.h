/*
 * The order in which a queue's waiting tasks start: first any task that `keeps_turn`, and then by
 * (priority, id). The first waiting task is always at the top of the queue's `waiting` heap.
 *
 * Most tasks start right after the task that was pushed before them. Such a task stays out of the
 * heap and is only marked as one that `follows`. It enters the heap when its predecessor in the
 * queue's list stops waiting. So in a queue of one priority the heap has one entry, however deep
 * the queue is.
 */
#ifndef DAEMON_CORE_QUEUE_WAIT_LIST_H
#define DAEMON_CORE_QUEUE_WAIT_LIST_H

#include "daemon/core/queue/task.h"

/* Adds a waiting task, which must already be in its queue's list. This cannot fail. */
void wait_list_add(struct task *task);

/* Removes a waiting task, which must still be in its queue's list. */
void wait_list_remove(struct task *task);

/*
 * If the task after `task` in the list `follows`, moves it into the heap. Call it for any task that
 * has just been inserted in the list, since it may have come between a follower and its
 * predecessor.
 */
void wait_list_drop_follower(const struct task *task);

#endif
