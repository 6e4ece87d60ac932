/*
 * The order in which a queue's waiting tasks start: by (priority, id), behind any that keeps its
 * turn. The first is always at the top of the queue's heap.
 *
 * Most tasks start right after the one that was pushed before them. Such a task `follows` that one,
 * and enters the heap only when it leaves, so a queue of one priority costs the same at any depth.
 */
#ifndef DAEMON_CORE_QUEUE_WAIT_LIST_H
#define DAEMON_CORE_QUEUE_WAIT_LIST_H

#include "daemon/core/queue/task.h"

/* The task must be in its queue's list. */
void wait_list_add(struct task *task);
void wait_list_remove(struct task *task);

/* For any task that has just been put in the list, where it may have come between two. */
void wait_list_drop_follower(const struct task *task);

#endif
