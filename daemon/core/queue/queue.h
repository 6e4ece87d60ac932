/* A named queue: its tasks, which of them is next, and its turn among the queues of a group. */
#ifndef DAEMON_CORE_QUEUE_QUEUE_H
#define DAEMON_CORE_QUEUE_QUEUE_H

#include "daemon/core/queue/queue_settings.h"
#include "daemon/core/sched/heap.h"

/*
 * A place in a group's rotation. A queue has one while its next task is for a worker, and a group
 * while one of its members has. So a worker finds a task without looking at idle queues.
 */
struct turn {
    struct list link;
    struct queue *queue; /* NULL for a group */
};

struct queue_group {
    struct name_group group;
    struct turn turn;
    struct list ready; /* zeroed until a member first takes a turn */
};

struct queue {
    struct name_entry entry;
    struct space *space;
    uint32_t references; /* by its tasks, the timers that fire into it, its rule and jobs */
    bool has_settings;

    struct list tasks;   /* by id, the dead ones too */
    struct heap waiting; /* see wait_list.h; it has a reservation for each of them */
    uint64_t base_id;    /* of that heap's keys */
    struct task *front;  /* the oldest live task but for the stragglers, or NULL: see task.c */
    uint32_t
        live_before_front; /* live tasks that are older than that, or all of them if it is NULL */
    uint32_t live;         /* tasks that have not ended, barriers too */
    uint32_t running;
    uint32_t retrying;
    uint32_t dead;
    uint32_t clearing; /* jobs; meanwhile nothing starts, and no barrier is done */

    struct turn turn;
    struct list dirty_link; /* in the space's stirred or no_memory_queues, or a client's stalled */
    struct list change_link;
    uint64_t changed_in; /* the batch that its events wait for */

    uint64_t settings_version;
    struct settings settings;
};

/* Finds or makes a queue, and takes a reference to it. NULL without memory. */
struct queue *queue_acquire(struct space *space, struct bytes name);
void queue_release(struct queue *queue);

/* To clients, one that timers merely refer to does not. */
static inline bool queue_exists(const struct queue *queue)
{
    return queue->has_settings || !list_is_empty(&queue->tasks);
}

void queue_set_has_settings(struct queue *queue, bool has_settings);

/* Has its events wait for a batch. The queue is kept until then, so that they stay in order. */
void queue_stamp(struct queue *queue, uint64_t batch);

const struct settings *queue_settings(struct queue *queue);
bool queue_is_blocked(struct queue *queue);

/* The task that may start now, or NULL. */
struct task *queue_next_task(struct queue *queue);

/* Has the next dispatch look at a queue, or at each that is in a list by its `dirty_link`. */
void queue_mark_dirty(struct queue *queue);
void queues_mark_dirty(struct space *space, struct list *queues);

static inline bool queue_is_ready(const struct queue *queue)
{
    return list_is_linked(&queue->turn.link);
}

void queue_join_rotation(struct queue *queue);
void queue_leave_rotation(struct queue *queue);

/* Leaves it, and sends the groups that hold it to the back. */
void queue_end_turn(struct queue *queue);

/* The ready queue whose turn it is in a group, or the named queue if it is ready; else NULL. */
struct queue *queue_whose_turn(struct space *space, struct bytes path);

struct space_queues {
    struct name_tree by_name;
    struct name_tree settings;
    uint64_t settings_version;
    uint64_t settings_changed_in;
    struct name_tree routes;
    struct table tasks;
    uint64_t last_pushed_id;
    struct list task_walks;
    struct list ready;
    struct list dirty;
    struct list no_memory;
    struct list ready_routes;
};

void space_queues_init(struct space_queues *queues, const struct core *core);
void space_queues_release(struct space_queues *queues);

#endif
