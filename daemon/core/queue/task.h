/* A task, and each step of its life: waiting, running, retrying, and its end. */
#ifndef DAEMON_CORE_QUEUE_TASK_H
#define DAEMON_CORE_QUEUE_TASK_H

#include "daemon/core/durable/change.h"
#include "daemon/core/queue/queue.h"

/* The numbers of these two are the protocol's. */
enum task_kind {
    TASK_WORK,
    TASK_SELF,
    TASK_SLEEP,
    TASK_BARRIER,
};

enum task_state {
    TASK_WAITING = 1,
    TASK_RUNNING,
    TASK_RETRYING,
    TASK_DEAD,
};

/* What a task that a timer fired has besides. */
struct fired_by {
    union {
        struct in_flight *in_flight;
        char
            *stored_timer_name; /* while a replay holds the task: see daemon/store/replay_tasks.c */
    };
    struct list unseen_link;
    struct fire fire;
    uint64_t generation; /* see in_flight.h */
};

/* One block holds this, any origin, and the payload. */
struct task {
    struct table_node node;
    /* Has the id and the priority. It is in the queue's wait list while the task waits, and on
     * `clock` while it runs or retries. */
    struct alarm alarm;
    struct queue *queue;
    struct list queue_link;
    struct list link; /* in its holder's tasks, or its clock's sleepers */

    union {
        struct clock *clock;
        uint64_t stored_clock_id; /* while a replay holds the task */
    };
    int64_t due_ns;
    struct client *holder;
    struct worker *worker; /* the holder's subscription; NULL for TASK_SELF */
    union {
        uint64_t fence;   /* of its latest hand-out */
        int64_t sleep_ns; /* TASK_SLEEP */
    };

    struct client *pusher; /* if it is ephemeral, or its end is still to be reported */
    struct list pusher_link;
    uint64_t tag;

    char *reason; /* of its latest failure, or NULL */
    uint32_t attempt;
    uint32_t payload_size;
    uint8_t kind;
    uint8_t state;
    bool ephemeral;
    bool report_end;
    bool keeps_turn; /* it waits ahead of all others, to be retried */
    bool follows;    /* see wait_list.h */
    bool pooled : 1;
    bool has_fired_by : 1;
    bool has_walk : 1; /* one may be resting on it */
    struct fired_by fired_by[];
};

static inline struct bytes task_payload(const struct task *task)
{
    return (struct bytes){(const char *)(task->fired_by + task->has_fired_by), task->payload_size};
}

/* By a client, or by one that has not come back since a restart. */
static inline bool task_is_held(const struct task *task)
{
    return task->state == TASK_RUNNING && task->kind != TASK_SLEEP;
}

void task_record(struct task *task, enum change_type type);

struct task *task_find(const struct space *space, uint64_t id);

/* Refuses and returns NULL if there is no such task. */
struct task *task_resolve(const struct space *space, uint64_t id, struct result *result);

/*
 * Allocates a task, with room for it in the queue. It has no id yet, and nothing can find it. The
 * caller gives it an id and enters it, or else discards it. NULL without memory.
 */
struct task *task_new(struct queue *queue, int32_t priority, struct bytes payload,
                      bool has_fired_by);

/* Frees such a task instead. */
void task_discard(struct task *task);

void task_set_pusher(struct task *task, struct client *pusher, uint64_t tag);

/* Puts it in its queue. A barrier with nothing ahead of it ends at once. */
void task_enter(struct task *task);

/*
 * The same for a task from the store or an import, whose fields have been filled in. `next` is the
 * one that follows it by id in its queue, or NULL. A lease starts afresh. Returns false without
 * memory, and the task is then waiting.
 */
bool task_enter_restored(struct task *task, struct task *next);

/*
 * Puts `task` in the place of `old`, a waiting task that a timer fired, and frees `old`. `task`
 * comes from task_new() for the same queue. It keeps its own payload and priority, and takes over
 * the id, the fire and the pusher.
 */
void task_replace(struct task *old, struct task *task);

/* Gives a running task that has no holder back to the worker that had it before a restart. */
void task_set_holder(struct task *task, struct client *holder, struct worker *worker);

/* Starts a waiting task. A sleep has no holder. Returns false, changing nothing, without memory. */
bool task_start(struct task *task, struct client *holder, struct worker *worker);

/* Tells the holder of a running task that it no longer has it. */
void task_revoke(const struct task *task, struct bytes reason, bool reported);

/* For a task that a client holds. */
void task_renew(struct task *task);
void task_release(struct task *task);
void task_fail(struct task *task, struct bytes reason, bool final);

/* These two free it. A cancel takes a task in any state. */
void task_complete(struct task *task, struct bytes result);
void task_cancel(struct task *task, struct bytes reason);

/* Returns a dead task to its place. */
void task_revive(struct task *task);

/* Its lease, back-off or sleep has run out. */
void task_on_alarm(struct task *task);

void task_lose_pusher(struct task *task);
void task_lose_clock(struct task *task);

/* Ends the barriers that have nothing ahead of them. */
void queue_pass_barriers(struct queue *queue);

#endif
