/*
 * Rates: `queue set --rate N/D` lets the tasks under a name start only one each D/N.
 *
 * A rate belongs to the settings of one name, and keeps time on that name's lease clock. It is
 * "open" while a task may start. A start "closes" it until the next is due, and its alarm then
 * opens it again. A task starts only if all the rates that cover its queue are open.
 *
 * Nothing is done to the queues when a rate closes or opens, however many it covers. Dispatch finds
 * the rate closed when it is about to start a task, and puts one turn into the rate's `waiting`
 * list, which stands for all that the rate holds up there: a worker's route, a whole group, or a
 * queue. An open rate lets its waiting turns go one by one, until one of them closes it again.
 *
 * A durable start reaches its worker only once it is on disk, so behind a stalled store the starts
 * would gather, and then arrive as one burst. A rate therefore also stays closed while one of its
 * starts has waited long for the store.
 *
 * Only tasks that go to a client count. A sleep or a barrier neither waits for a rate nor uses it.
 */
#ifndef DAEMON_CORE_QUEUE_RATE_H
#define DAEMON_CORE_QUEUE_RATE_H

#include "daemon/core/queue/turn.h"
#include "daemon/core/result.h"
#include "daemon/core/sched/heap.h"

struct clock;
struct queue;
struct settings_entry;

/* At most `starts` tasks start in each `period_ns`. Zeroed, it stands for no limit. */
struct rate_limit {
    uint32_t starts;
    int64_t period_ns;
};

/* The time of the latest start of a rate that has had none. */
#define RATE_UNUSED INT64_MIN

struct rate {
    struct alarm alarm; /* always on `clock`, and only due when the next start is */
    struct settings_entry *entry;
    struct clock *clock;
    struct rate_limit limit;
    /*
     * The latest start was due `steps` times D/N after `anchor_ns`. Counting from an anchor keeps
     * the rounding of D/N from adding up.
     */
    int64_t anchor_ns;
    int64_t steps;
    /* The first start in each of the two batches that may be uncommitted, by the batch's parity. */
    struct first_start {
        uint64_t batch;
        int64_t real_ns;
    } first_starts[2];
    bool is_closed;
    struct list waiting; /* the turns that it holds up, in the order in which they are to go */
    /*
     * While it is open and has such turns, this is in `queues.let_go` or an outer rate's `waiting`.
     * While only the store keeps it closed, it is in `changes.stalled_rates`, which each commit
     * moves to `queues.let_go`.
     */
    struct turn turn;
};

/* Refuses, and returns false for, a limit that is out of range. */
bool rate_check_limit(struct rate_limit limit, struct result *result);

/*
 * Makes an open rate for the entry, on "real". It takes effect when the caller makes it the entry's
 * `rate`. Returns NULL without memory.
 */
struct rate *rate_new(struct settings_entry *entry, struct rate_limit limit);

/* Frees a rate, and lets all go that wait for it. NULL is ignored. */
void rate_free(struct rate *rate);

/* Gives the rate another limit. The next start is due the new D/N after the latest. */
void rate_change(struct rate *rate, struct rate_limit limit);

/*
 * Moves the rate to the lease clock that is in force for its name, with the time that it has left
 * to wait. Without memory it goes to "real". Returns whether it has moved.
 */
bool rate_follow_lease_clock(struct rate *rate);

/* When the latest start was due, on the rate's clock; or RATE_UNUSED. */
int64_t rate_latest_start(const struct rate *rate);

/* Gives the rate a clock and a latest start from the store. */
void rate_restore(struct rate *rate, struct clock *clock, int64_t latest_ns);

/* The time on its clock until the next start is due; 0 if it is due. */
int64_t rate_wait_ns(const struct rate *rate);

/* For an import: lets nothing start for `wait_ns`, or for D/N if that is shorter. */
void rate_delay(struct rate *rate, int64_t wait_ns);

/* Opens or closes the rate by the present time, and sets its alarm. Call it when that is due. */
void rate_update(struct rate *rate);

/* After a commit, lets a rate that waited for the store go on. The next start is D/N from now. */
void rate_resume(struct rate *rate);

/* Sets the alarm of a rate that a tick has taken off its clock, and is not going to fire. */
void rate_reschedule(struct rate *rate);

/* Of the closed rates that cover the queue, returns the one with the longest name; or NULL. */
struct rate *rate_holding_up(struct queue *queue);

/* The same for the name of a rate that is open. */
struct rate *rate_holding_up_rate(const struct rate *rate);

/* Returns the limit of the slowest rate that covers the queue, or no limit. */
struct rate_limit rate_limit_in_force(struct queue *queue);

/* Counts a start against each rate that covers the queue. This cannot fail. */
void rates_count_start(struct queue *queue);

/*
 * Whether the rate lets a task start at least once a second, without anybody moving its clock. So
 * a client may wait for it as it would for a busy worker.
 */
bool rate_is_brisk(const struct rate *rate);

#endif
