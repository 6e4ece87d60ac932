/*
 * A task, and each step of its life. task_request.h has the requests that lead to these steps.
 *
 * The normal path:
 * 1. A push or a durable timer's fire makes the task (task_new, task_enter). It is TASK_WAITING.
 * 2. When its turn comes, dispatch gives it to a client, its "holder" (task_start). It is
 *    TASK_RUNNING, and its lease runs on the queue's lease clock.
 * 3. The holder reports that it is done (task_end). Its pusher and watchers are told, and it is
 *    freed.
 *
 * An attempt fails if the holder says so, the lease runs out, or the holder leaves (task_fail). The
 * task is then TASK_RETRYING for a back-off, and waits for its turn again. After its last attempt,
 * a durable task stays as TASK_DEAD until it is retried or cancelled, and an ephemeral one is
 * freed. A task is "live" in every state but TASK_DEAD.
 *
 * Each step records a durable task for the store. None starts another task; see dispatch.c.
 */
#ifndef DAEMON_CORE_QUEUE_TASK_H
#define DAEMON_CORE_QUEUE_TASK_H

#include "daemon/core/durable/change.h"
#include "daemon/core/queue/queue.h"
#include "proto/move_mark.h"

/* The values of this enum and of the next are those of the protocol. */
enum task_kind {
    TASK_WORK,    /* goes to a worker that serves the queue */
    TASK_SELF,    /* goes to the client that pushed it */
    TASK_SLEEP,   /* has no holder, and is done when its time has passed */
    TASK_BARRIER, /* never starts, and is done when all older tasks have ended */
};

enum task_state {
    TASK_WAITING = 1,
    TASK_RUNNING,
    TASK_RETRYING,
    TASK_DEAD,
};

/* The extra part of a task that a timer fired. See timer/in_flight.h. */
struct fired_by {
    union {
        struct in_flight *in_flight;
        char *stored_timer_name; /* while daemon/store/replay_tasks.c holds the task */
    };
    struct list link; /* in the in-flight set's `fired` */
    struct fire fire;
    uint64_t generation : 63; /* the in-flight set's `generation` when the task joined it */
    bool unseen : 1;          /* it counts in the set's `unseen_count` */
};

/* One allocation holds this struct, a struct fired_by if `has_fired_by`, and then the payload. */
struct task {
    struct table_node node; /* in the space's `queues.tasks` */
    /*
     * Has the task's id and priority. It is in the queue's wait list while the task waits, and on
     * `clock` while the task runs or retries.
     */
    struct alarm alarm;
    struct queue *queue;
    struct list queue_link;
    struct list link; /* in its holder's `held_tasks`, or its clock's `sleepers` */

    union {
        struct clock *clock;      /* the clock of its lease, back-off or sleep */
        uint64_t stored_clock_id; /* while a replay holds the task */
    };
    int64_t due_ns;        /* when that lease, back-off or sleep ends */
    struct client *holder; /* NULL unless it runs; see also task_is_held */
    /* The subscription through which the holder got it; NULL for TASK_SELF. */
    struct worker *worker;
    union {
        uint64_t fence;   /* the number of its latest hand-out, which a report must quote */
        int64_t sleep_ns; /* for TASK_SLEEP: how long it sleeps */
    };

    struct client *pusher; /* set if it is ephemeral, or its end is still to be reported */
    struct list pusher_link;
    uint64_t tag; /* chosen by the pusher, and sent back with the task's events */

    char *reason;     /* why its latest attempt failed, or NULL */
    uint32_t attempt; /* how often it has started, not counting releases */
    unsigned payload_size : 24;
    bool ephemeral : 1;
    bool report_end : 1; /* the pusher is to get EVENT_END */
    bool
        keeps_turn : 1; /* it is being retried in a serial queue, so it waits ahead of all others */
    bool follows : 1;   /* it waits, but is not in the heap; see wait_list.c */
    bool pooled : 1;    /* its memory is from the pool, and not from malloc */
    bool has_fired_by : 1;
    bool has_walk : 1; /* a task walk may have it as its `next` */
    uint8_t kind;
    uint8_t state;
    uint64_t pushed_ms : 48; /* use task_pushed_ns and task_set_pushed */
    struct fired_by fired_by[];
};

static inline struct bytes task_payload(const struct task *task)
{
    return (struct bytes){(const char *)(task->fired_by + task->has_fired_by), task->payload_size};
}

/* The date on which the task was pushed or fired, to the millisecond. 0 if that is not known. */
static inline int64_t task_pushed_ns(const struct task *task)
{
    return (int64_t)task->pushed_ms * NS_PER_MILLISECOND;
}

static inline void task_set_pushed(struct task *task, int64_t date_ns)
{
    task->pushed_ms = (uint64_t)(time_max(0, date_ns) / NS_PER_MILLISECOND) & UINT64_MAX >> 16;
}

/* Whether a pack made the task, so that its payload may be all that is left of a group. */
static inline bool task_is_move(const struct task *task)
{
    return !task->ephemeral && !task->has_fired_by && payload_is_move(task_payload(task));
}

/* Whether `text` is part of the reason for the task's latest failure. "" is part of any. */
static inline bool task_reason_contains(const struct task *task, const char *text)
{
    return strstr(task->reason ? task->reason : "", text) != NULL;
}

/*
 * Whether a client has the task. After a restart, `holder` is NULL until that client has come back
 * and reclaimed it.
 */
static inline bool task_is_held(const struct task *task)
{
    return task->state == TASK_RUNNING && task->kind != TASK_SLEEP;
}

/*
 * Gives the store a change to the task, and stamps its queue. Does nothing for an ephemeral task.
 */
void task_record(struct task *task, enum change_type type);

/* Returns the task with this id, or NULL. */
struct task *task_find(const struct space *space, uint64_t id);

/* Like task_find, for a request: if it returns NULL, it has refused. */
struct task *task_resolve(const struct space *space, uint64_t id, struct result *result);

/* Returns the task that a worker's token is for. Refuses and returns NULL if the token is stale. */
struct task *task_resolve_token(const struct space *space, uint64_t id, uint64_t fence,
                                struct result *result);

/*
 * Makes a durable TASK_WORK with a copy of the payload, and reserves its room in the queue. It has
 * no id yet, and nothing can find it. Give it an id and enter it, or call task_discard. Returns
 * NULL without memory.
 */
struct task *task_new(struct queue *queue, int32_t priority, struct bytes payload,
                      bool has_fired_by);

/* Frees a task that has not entered its queue. */
void task_discard(struct task *task);

/* Ties a task that has no pusher to a client, which is told of it under `tag`. */
void task_set_pusher(struct task *task, struct client *pusher, uint64_t tag);

/*
 * Puts a new task at the end of its queue, and records it. This cannot fail. A barrier with nothing
 * ahead of it ends at once, and is freed.
 */
void task_enter(struct task *task);

/*
 * Like task_enter, for a task from the store or an import, whose state has been filled in; but it
 * does not record the task. `next` is the queue's task with the next higher id, or NULL. A lease
 * starts afresh. Without memory it returns false, and the task has entered as TASK_WAITING.
 */
bool task_enter_restored(struct task *task, struct task *next);

/*
 * Puts `task` in the place of `old`, a waiting task that a timer fired, and frees `old`. `task`
 * comes from task_new() for the same queue. It keeps its own payload and priority, and takes over
 * the id, the fire and the pusher.
 */
void task_replace(struct task *old, struct task *task);

/*
 * Gives a running task that has no holder to a client. `worker` is NULL for TASK_SELF. The client
 * is not told.
 */
void task_set_holder(struct task *task, struct client *holder, struct worker *worker);

/*
 * Starts a waiting task, and sends it to `holder`, which is NULL for a sleep. Returns false,
 * changing nothing, without memory.
 */
bool task_start(struct task *task, struct client *holder, struct worker *worker);

/*
 * Tells the task's holder, if it has one, that it is losing the task. `reported` means that another
 * client reported on the task. The task itself does not change.
 */
void task_revoke(const struct task *task, struct bytes reason, bool reported);

/* Starts the lease of a held task afresh. */
void task_renew(struct task *task);

/*
 * Puts a held task back in its queue, without counting the attempt. If `after_ns` is above 0, the
 * task is first TASK_RETRYING for that long, as in a back-off.
 */
void task_release(struct task *task, int64_t after_ns);

/*
 * Ends the attempt of a held task as a failure. If that was its last attempt, or `final` is set,
 * the task is dead, and an ephemeral one is freed.
 */
void task_fail(struct task *task, struct bytes reason, bool final);

/*
 * Ends a live task, and then the barriers that waited for it. `text` is its result, or the reason
 * for its end. The task is freed, unless it is durable and `outcome` is OUTCOME_DEAD.
 */
void task_end(struct task *task, enum outcome outcome, struct bytes text);

/* Ends a task in any state as cancelled, and frees it. */
void task_cancel(struct task *task, struct bytes reason);

/* Makes a dead task wait again, with all of its attempts, in its old place in the order. */
void task_revive(struct task *task);

/* Ends the back-off of a task that is TASK_RETRYING now. Its attempts stay as they are. */
void task_end_backoff(struct task *task);

/* Acts on a task whose lease, back-off or sleep has run out. That may free it. */
void task_on_alarm(struct task *task);

/* The task's pusher has left. An ephemeral task is cancelled, and a durable one goes on. */
void task_lose_pusher(struct task *task);

/*
 * The task's clock is being removed. A sleep is cancelled. A lease or back-off goes on on "real",
 * with the time that it has left.
 */
void task_lose_clock(struct task *task);

/* Ends the queue's barriers that have no live task ahead of them. */
void queue_pass_barriers(struct queue *queue);

#endif
