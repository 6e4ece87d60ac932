/*
 * A queue's list of all its tasks, by rising id, and two things that depend on that order: walks
 * over the list, and finding the oldest live task, which barriers need. The order in which tasks
 * start is another one; see wait_list.c.
 */
#ifndef DAEMON_CORE_QUEUE_TASK_LIST_H
#define DAEMON_CORE_QUEUE_TASK_LIST_H

#include "daemon/core/queue/task.h"

/* A position in a queue's list that stays valid however the tasks change. */
struct task_walk {
    struct list link; /* in the space's `queues.task_walks`, until the walk ends */
    struct task *next;
    uint64_t id_ceiling; /* leaves out the tasks that were pushed after the walk started */
};

/*
 * Adds a live task before `place`: the link of the task with the next higher id, or the list's
 * head.
 */
void task_list_insert(struct task *task, struct list *place);

/* Removes a task that no longer counts as live, and moves any walk past it. */
void task_list_remove(struct task *task);

/* Puts `task` in the place of the live task `old`, which has the same id. */
void task_list_replace(struct task *old, struct task *task);

/* Counts a task of the list as live. Its state must not be TASK_DEAD any more. */
void task_list_note_live(struct task *task);

/* Stops counting a task as live, because it is about to be dead or removed. */
void task_list_note_ended(struct task *task);

/*
 * task_walk_next returns each task in turn, and then NULL; the caller may end the task that it got.
 * A walk that has not returned NULL must be stopped. Stopping it twice is harmless.
 */
void task_walk_start(struct task_walk *walk, struct queue *queue);

struct task *task_walk_next(struct task_walk *walk);

void task_walk_stop(struct task_walk *walk);

/* ---- The order of starting (wait_list.c) ----------------------------------------------------- */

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
