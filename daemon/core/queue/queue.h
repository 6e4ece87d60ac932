/*
 * A named queue: its tasks, which of them may start next, and its turn among the queues of a group.
 *
 * Nobody creates a queue. It is made when something first refers to its name, and freed with the
 * last reference. task.h has the life of a task, queue_settings.h the settings, and dispatch.c how
 * tasks are matched with workers.
 */
#ifndef DAEMON_CORE_QUEUE_QUEUE_H
#define DAEMON_CORE_QUEUE_QUEUE_H

#include "daemon/core/queue/queue_settings.h"
#include "daemon/core/queue/turn.h"
#include "daemon/core/sched/heap.h"

struct queue_group {
    struct name_group group;
    struct turn turn;
    struct list ready; /* the group's rotation (see turn.h); zeroed until it is first used */
};

struct queue {
    struct name_entry entry;
    struct space *space;
    uint32_t references; /* by its tasks, the timers that fire into it, its settings and jobs */
    bool has_settings;   /* its own name has settings or a pause */

    struct list tasks;   /* all of them, including the dead, by rising id; see task_list.h */
    struct heap waiting; /* see wait_list.c; every task of the queue has a reservation in it */
    uint64_t base_id;    /* the id from which the keys in `waiting` count */
    struct task *front;  /* the oldest live task, apart from those counted below; or NULL */
    uint32_t live_before_front; /* live tasks older than `front`; all live ones if that is NULL */
    uint32_t live;              /* tasks that are not dead, including barriers */
    uint32_t running;
    uint32_t retrying;
    uint32_t dead;
    /* `queue clear` jobs under way; meanwhile no task starts and no barrier ends */
    uint32_t clearing;

    struct turn turn;
    /* In `queues.dirty`, `queues.no_memory` or a client's `stalled_queues`. */
    struct list dirty_link;
    struct list change_link; /* in the space's `changes.queues` */
    uint64_t changed_in;     /* the batch that must be on disk before its events are sent */

    uint64_t settings_version; /* the space's `settings_version` when `settings` was worked out */
    struct settings settings;  /* a cache; read it through queue_settings */
};

/* Finds or makes the queue with this valid name, and takes a reference. NULL without memory. */
struct queue *queue_acquire(struct space *space, struct bytes name);

/* Gives up a reference. The last one frees the queue. */
void queue_release(struct queue *queue);

/* Whether clients can see the queue. They cannot if only timers refer to it. */
static inline bool queue_exists(const struct queue *queue)
{
    return queue->has_settings || !list_is_empty(&queue->tasks);
}

/* Sets `has_settings`, and keeps the space's count of queues right. */
void queue_set_has_settings(struct queue *queue, bool has_settings);

/*
 * Makes the queue's events wait until `batch` is on disk. The queue is kept until then, because a
 * new queue of the same name would have no stamp, and its events could overtake those that wait.
 */
void queue_stamp(struct queue *queue, uint64_t batch);

/* Returns the settings that are in force, valid until any settings of the space change. */
const struct settings *queue_settings(struct queue *queue);

/* Whether a dead task keeps the others from starting, under `--on-dead block`. */
bool queue_is_blocked(struct queue *queue);

/* Returns the first waiting task, or NULL if there is none or the queue may not start one now. */
struct task *queue_next_task(struct queue *queue);

/* Has the next dispatch look at the queue. */
void queue_mark_dirty(struct queue *queue);

/* Marks each queue of a list, in which they are linked by `dirty_link`, and empties the list. */
void queues_mark_dirty(struct space *space, struct list *queues);

/* Whether the queue is in its group's rotation, because its next task is waiting for a worker. */
static inline bool queue_is_ready(const struct queue *queue)
{
    return list_is_linked(&queue->turn.link) && !queue->turn.waits_for_rate;
}

/* Returns the entry in the space's `queues.by_name` that the turn of a queue or a group is for. */
static inline struct name_entry *turn_entry(struct turn *turn)
{
    return turn->kind == TURN_QUEUE ? &container_of(turn, struct queue, turn)->entry
                                    : &container_of(turn, struct queue_group, turn)->group.entry;
}

/* Puts the turn of a queue or a group, which is in no list, at the back of its parent's rotation.
 */
void rotation_join(struct space *space, struct turn *turn);

/* Takes the turn of a queue or a group out of its parent's rotation, or ends its wait for a rate.
 */
void rotation_leave(struct space *space, struct turn *turn);

/*
 * After the queue was served: takes it out of the rotation, and sends each group that holds it to
 * the back of its own parent's rotation.
 */
void queue_end_turn(struct queue *queue);

/*
 * Returns the ready queue to serve next in the group `path`, or the queue named `path` if it is
 * ready. Otherwise NULL.
 */
struct queue *queue_whose_turn(struct space *space, struct bytes path);

/* The part of a space that has its queues, tasks and workers. */
struct space_queues {
    struct name_tree by_name;
    struct name_tree settings;    /* a struct settings_entry for each name that has any */
    uint64_t settings_version;    /* rises with each change to `settings` */
    uint64_t settings_changed_in; /* the batch that has the latest such change */
    struct name_tree routes;      /* the names that workers serve; see worker.h */
    struct table tasks;           /* by id */
    uint64_t last_pushed_id;      /* of the latest task that a client pushed; see clock_settle.c */
    struct list task_walks;       /* the walks that are under way; see task_list.h */
    struct list ready;            /* the rotation of the group "/" */
    struct list dirty;            /* queues that may be able to start a task */
    struct list no_memory;        /* queues that failed to start one for lack of memory */
    struct list ready_routes;     /* routes that may have both a task and a worker for it */
    struct list let_go;           /* turns that a rate holds up no longer; see rate.h */
    size_t rates;                 /* how many names have a rate */
};

void space_queues_init(struct space_queues *queues, const struct core *core);

/* Frees the indexes. No queue, task, setting or route may be left. */
void space_queues_release(struct space_queues *queues);

/* ---- Starting tasks (dispatch.c) ------------------------------------------------------------- */

/*
 * Starts the tasks that can start, up to a bound. The next call goes on with the rest. A queue
 * whose task cannot start for lack of memory is tried again in the next pass.
 */
void dispatch_tasks(struct space *space);

/* Whether dispatch_tasks has anything to look at. */
bool dispatch_has_work(const struct space *space);

#endif
