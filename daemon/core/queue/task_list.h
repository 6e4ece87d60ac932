/* A queue's list of tasks, by id. */
#ifndef DAEMON_CORE_QUEUE_TASK_LIST_H
#define DAEMON_CORE_QUEUE_TASK_LIST_H

#include "daemon/core/queue/task.h"

/* A position among a queue's tasks that stays good however they change. */
struct task_walk {
    struct list link;
    struct task *next;
    uint64_t id_ceiling; /* tasks that are pushed after it started are left out */
};

void task_list_insert(struct task *task, struct list *place);

void task_list_remove(struct task *task);

void task_list_replace(struct task *old, struct task *task);

void task_list_note_live(struct task *task);
void task_list_note_ended(struct task *task);

/* A walk that has not returned NULL must be stopped; stopping twice is harmless. */
void task_walk_start(struct task_walk *walk, struct queue *queue);

struct task *task_walk_next(struct task_walk *walk);

void task_walk_stop(struct task_walk *walk);

#endif
