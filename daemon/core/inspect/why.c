/*
 * `timerctl why`: what a timer, a queue or a task is waiting for, as a word for programs and a
 * sentence for people. It changes nothing that a client can see.
 */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "common/calendar/amount.h"
#include "common/calendar/date.h"
#include "daemon/core/inspect/history.h"
#include "daemon/core/inspect/listing.h"
#include "daemon/core/queue/worker.h"
#include "daemon/core/space.h"
#include "daemon/core/timer/in_flight.h"
#include "daemon/core/timer/timer_change.h"

enum {
    SEARCH_TASKS_MAX = 10000 /* so that a deep queue does not stall the loop */
};

/* Both macros give a string that lasts until the end of the enclosing block. */
#define NAME_OF(object) (name_entry_path(&(object)->entry, (char[NAME_SIZE]){0}).data)
#define DURATION(ns) duration_format(ns, (char[DURATION_SIZE]){0})

/* Appends to the sentence. `word` replaces the cause's word, unless it is NULL. */
__attribute__((format(printf, 3, 4))) static void say(struct cause *cause, const char *word,
                                                      const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(cause->text + cause->size, sizeof cause->text - cause->size, format, arguments);
    va_end(arguments);
    cause->size += strlen(cause->text + cause->size);
    cause->word = word ? word : cause->word;
}

/* Appends that the object is paused, with when and by whom if the history still knows. */
static void say_paused(struct cause *cause, const struct space *space, enum object object,
                       const char *name, uint64_t id, bool ephemeral)
{
    const struct history *history = space->core->history;
    struct history_entry pause = {.object = object,
                                  .action = ACTION_PAUSED,
                                  .ephemeral = ephemeral,
                                  .id = id,
                                  .name = bytes_of(name)};

    if (!history || !history_find_latest(history, space->history_key, &pause)) {
        say(cause, NULL, "is paused");
        return;
    }

    int64_t ago_s = time_subtract(space->now.wall_ns, pause.date_ns) / NS_PER_SECOND;

    say(cause, NULL, "was paused %s ago by %s (%.*s)", DURATION(time_max(1, ago_s) * NS_PER_SECOND),
        identity_user(&pause.identity).text, BYTES_ARG(pause.actor));
}

/*
 * Appends `before` and why the clock stands still. Returns false, having said nothing, if the clock
 * runs by itself.
 */
static bool explain_clock(struct cause *cause, const struct clock *clock, const char *before)
{
    const struct clock *still = clock_stopped_by(clock);

    if (still && still->paused) {
        say(cause, "clock_paused", "%sclock %s ", before, NAME_OF(still));
        say_paused(cause, clock->space, OBJECT_CLOCK, NAME_OF(still), still->id, !still->durable);
        return true;
    }
    if (still) {
        say(cause, "clock_unheld", "%sclock %s runs only while it is held, and no client holds it",
            before, NAME_OF(still));
        return true;
    }
    for (still = clock; still->parent && clock_speed(still).scale > 0;)
        still = still->parent;
    if (still->manual)
        say(cause, "clock_manual", "%sclock %s is manual, and moves only by a tick or an advance",
            before, NAME_OF(still));
    else if (still->parent)
        say(cause, "clock_still", "%sclock %s stands still, at scale 0", before, NAME_OF(still));
    return still->manual || still->parent;
}

/* Appends each scale that is going to end, of the clock and of those above it. */
static void say_passing_scales(struct cause *cause, const struct clock *clock)
{
    for (; clock->parent; clock = clock->parent) {
        struct speed speed = clock_speed(clock);

        if (speed.left_ns > 0)
            say(cause, NULL, "; clock %s goes from scale %.13g back to %.13g in %s", NAME_OF(clock),
                (double)speed.scale / (double)SCALE_ONE,
                (double)speed.next_scale / (double)SCALE_ONE, DURATION(speed.left_ns));
    }
}

/* ---- Tasks ---------------------------------------------------------------------------------- */

/*
 * Returns the queue's oldest task that the timer `timer_id` fired, or if that is 0, its oldest task
 * in `state`. Returns NULL if there is none among the first SEARCH_TASKS_MAX.
 */
static const struct task *find_task(const struct queue *queue, enum task_state state,
                                    uint64_t timer_id)
{
    int budget = SEARCH_TASKS_MAX;

    list_for_each(task, &queue->tasks, struct task, queue_link) {
        if (timer_id ? task->has_fired_by && task->fired_by->fire.timer_id == timer_id
                     : task->state == state)
            return task;
        if (--budget == 0)
            break;
    }
    return NULL;
}

static void say_reason(struct cause *cause, const struct task *task)
{
    if (task->reason)
        say(cause, NULL, " (%s)", task->reason);
}

/* Explains a task that is running, sleeping or waiting to be retried. */
static void explain_on_clock(struct cause *cause, const struct task *task)
{
    int64_t left_ns = time_max(0, time_subtract(task->due_ns, clock_now(task->clock)));

    if (task->state == TASK_RETRYING && task->attempt == 0) {
        say(cause, "retrying", "a worker released it, and it comes back in %s", DURATION(left_ns));
    } else if (task->state == TASK_RETRYING) {
        say(cause, "retrying", "attempt %" PRIu32 " failed", task->attempt);
        say_reason(cause, task);
        say(cause, NULL, ", the next is in %s", DURATION(left_ns));
    } else if (task->kind == TASK_SLEEP) {
        say(cause, "sleeping", "sleeping for another %s", DURATION(left_ns));
    } else if (task->holder) {
        say(cause, "running", "held by %s, %s, lease ends in %s", task->holder->name,
            identity_process(&task->holder->identity).text, DURATION(left_ns));
    } else {
        say(cause, "worker_away",
            "sent to a worker before a restart or a move, and not claimed since, lease ends in %s",
            DURATION(left_ns));
    }

    const char *word = cause->word;

    explain_clock(cause, task->clock, ", but ");
    cause->word = word;
}

static void explain_paused_queue(struct cause *cause, const struct queue *queue)
{
    void *entries[NAME_COVERING_MAX];
    size_t count =
        name_tree_covering(&queue->space->queues.settings, bytes_of(NAME_OF(queue)), entries);

    for (size_t i = 0; i < count; i++) {
        const struct settings_entry *given = entries[i];

        if (given->settings.paused) {
            say(cause, "queue_paused", "queue %s ", NAME_OF(given));
            say_paused(cause, queue->space, OBJECT_QUEUE, NAME_OF(given), 0, false);
            return;
        }
    }
}

static void explain_blocked_queue(struct cause *cause, const struct queue *queue)
{
    const struct task *dead = find_task(queue, TASK_DEAD, 0);

    say(cause, "queue_blocked", "queue %s is blocked until ", NAME_OF(queue));
    if (dead) {
        say(cause, NULL, "dead task %" PRIu64, dead->alarm.id);
        say_reason(cause, dead);
    } else {
        say(cause, NULL, "a dead task");
    }
    say(cause, NULL, " is retried or cancelled");
}

/* Returns a worker that serves the queue, even if it is busy now, or NULL. */
static const struct worker *find_worker(const struct queue *queue)
{
    void *routes[NAME_COVERING_MAX];
    size_t count =
        name_tree_covering(&queue->space->queues.routes, bytes_of(NAME_OF(queue)), routes);

    while (count > 0) {
        const struct route *route = routes[--count];

        if (is_in_move_queues(bytes_of(NAME_OF(queue))) &&
            !is_in_move_queues(bytes_of(NAME_OF(route))))
            break;
        list_for_each(worker, &route->workers, struct worker, route_link) {
            if (worker->credit > 0 && !worker->client->gone)
                return worker;
        }
    }
    return NULL;
}

static void explain_slow_client(struct cause *cause, const struct client *client)
{
    say(cause, "client_slow", "client %s, %s, is not reading its events and may be stuck",
        client->name, identity_process(&client->identity).text);
}

static void explain_rate(struct cause *cause, const struct rate *rate)
{
    say(cause, NULL, "the rate of %s is %" PRIu32 "/%s, and lets the next task start in %s",
        NAME_OF(rate->entry), rate->limit.starts, DURATION(rate->limit.period_ns),
        DURATION(rate_wait_ns(rate)));
    explain_clock(cause, rate->clock, ", but ");
    cause->word = "rate_limited";
}

/* Explains why the next task of a queue has not started, although the queue has room for it. */
static void explain_turn(struct cause *cause, const struct task *task)
{
    const struct worker *worker = task->kind == TASK_WORK ? find_worker(task->queue) : NULL;
    const struct rate *rate = task->kind == TASK_SLEEP ? NULL : rate_holding_up(task->queue);

    if (task->kind == TASK_WORK && !worker)
        say(cause, "no_worker", "no worker serves %s", NAME_OF(task->queue));
    else if (rate)
        explain_rate(cause, rate);
    else if (task->kind == TASK_SELF && task->pusher && !client_takes_tasks(task->pusher))
        explain_slow_client(cause, task->pusher);
    else if (worker && !client_takes_tasks(worker->client))
        explain_slow_client(cause, worker->client);
    else if (worker && worker->in_hand >= worker->credit)
        say(cause, "workers_busy",
            "the workers of %s are busy: %s, %s, holds %" PRIu32 " task%s and takes no more",
            NAME_OF(worker->route), worker->client->name,
            identity_process(&worker->client->identity).text, worker->in_hand,
            worker->in_hand == 1 ? "" : "s");
    else
        say(cause, "starting", "about to start");
}

/* Returns a running or retrying task that keeps the queue's next task from starting, or NULL. */
static const struct task *occupant(const struct queue *queue)
{
    return find_task(queue, queue->running > 0 ? TASK_RUNNING : TASK_RETRYING, 0);
}

static void explain_task(struct cause *cause, const struct task *task);

static void explain_waiting(struct cause *cause, const struct task *task)
{
    struct queue *queue = task->queue;
    const struct task *next = queue_next_task(queue);
    const struct task *other;

    if (queue_settings(queue)->paused) {
        explain_paused_queue(cause, queue);
    } else if (queue_is_blocked(queue)) {
        explain_blocked_queue(cause, queue);
    } else if (next && (next == task || next->kind == task->kind)) {
        explain_turn(cause, next);
    } else if ((other = next ? next : occupant(queue))) {
        say(cause, NULL, "behind task %" PRIu64 ", ", other->alarm.id);
        explain_task(cause, other);
        cause->word = "behind";
    } else {
        say(cause, "behind", "behind other tasks of queue %s", NAME_OF(queue));
    }
}

static void explain_task(struct cause *cause, const struct task *task)
{
    if (task->kind == TASK_BARRIER) {
        say(cause, "barrier", "a barrier, waiting for the tasks that were pushed before it");
    } else if (task->state == TASK_DEAD) {
        say(cause, "dead", "dead after %" PRIu32 " attempt%s", task->attempt,
            task->attempt == 1 ? "" : "s");
        say_reason(cause, task);
        say(cause, NULL, ", and will not run again without 'task retry'");
    } else if (task->state == TASK_WAITING) {
        explain_waiting(cause, task);
    } else {
        explain_on_clock(cause, task);
    }
}

static void say_if_move(struct cause *cause, const struct task *task)
{
    if (task_is_move(task))
        say(cause, NULL, "; it holds a packed group, which is lost if it is cancelled");
}

void why_task(struct cause *cause, const struct task *task)
{
    *cause =
        (struct cause){.object = OBJECT_TASK, .id = task->alarm.id, .entry = &task->queue->entry};
    explain_task(cause, task);
    say_if_move(cause, task);
}

void why_queue(struct cause *cause, struct queue *queue)
{
    const struct alarm *first = heap_first(&queue->waiting);
    const struct task *task = first ? container_of(first, struct task, alarm) : occupant(queue);

    *cause = (struct cause){.object = OBJECT_QUEUE, .entry = &queue->entry};
    if (!task)
        task = list_first(&queue->tasks, struct task, queue_link);
    if (task) {
        say(cause, NULL, "task %" PRIu64 ": ", task->alarm.id);
        explain_task(cause, task);
        say_if_move(cause, task);
    } else if (queue_settings(queue)->paused) {
        explain_paused_queue(cause, queue);
    } else {
        say(cause, "empty", "it has no tasks");
    }
}

bool why_is_only_work(const struct task *task)
{
    struct queue *queue = task->queue;

    if (task->state != TASK_WAITING)
        return task->state == TASK_RUNNING;
    if (queue_settings(queue)->paused || queue_is_blocked(queue) || !find_worker(queue))
        return false;

    const struct task *other = queue_next_task(queue) ? NULL : occupant(queue);
    const struct rate *rate = rate_holding_up(queue);

    return (!other || task_is_held(other)) && (!rate || rate_is_brisk(rate));
}

/* ---- Timers --------------------------------------------------------------------------------- */

static void explain_fired(struct cause *cause, const struct timer *timer,
                          const struct in_flight *in_flight)
{
    const struct task *task = find_task(timer_queue(timer), 0, timer->alarm.id);

    if (!task)
        task = in_flight_oldest_unseen(in_flight);
    if (!task) {
        say(cause, "behind", "it has fired, and its task is deep in queue %s",
            NAME_OF(timer_queue(timer)));
        return;
    }
    say(cause, NULL, "it has fired, as task %" PRIu64 ": ", task->alarm.id);
    explain_task(cause, task);
}

static bool explain_flags(struct cause *cause, const struct timer *timer,
                          const struct client *owner)
{
    void *flags[NAME_COVERING_MAX];
    size_t count = name_tree_covering(&owner->pauses, bytes_of(NAME_OF(timer)), flags);

    for (size_t i = 0; i < count; i++) {
        const struct pause_flag *flag = flags[i];

        if (timer->alarm.priority >= flag->min_priority) {
            say(cause, "group_paused", "group %s ", NAME_OF(flag));
            say_paused(cause, owner->space, OBJECT_GROUP, NAME_OF(flag), 0,
                       !client_is_durable(owner));
            return true;
        }
    }
    return false;
}

/* Explains what holds the timer up. Returns false, having said nothing, if nothing does. */
static bool explain_hold(struct cause *cause, const struct timer *timer)
{
    const struct client *owner = timer_owner(timer);

    if (timer->paused) {
        say(cause, "timer_paused", "the timer ");
        say_paused(cause, owner->space, OBJECT_TIMER, NAME_OF(timer), timer->alarm.id,
                   !timer_is_durable(timer));
        return true;
    }
    if (explain_flags(cause, timer, &owner->space->durable) || explain_flags(cause, timer, owner))
        return true;
    if (timer_lacks_zone(timer)) {
        say(cause, "zone_missing", "it cannot fire without its time zone (%s)",
            timer->repeat->cached_cron->zone->message);
        return true;
    }
    if (client_is_reading(owner) || timer_left(timer) > 0)
        return explain_clock(cause, timer_clock(timer), "");
    if (client_is_durable(owner))
        say(cause, "store_behind", "the daemon is waiting for its disk to catch up");
    else
        explain_slow_client(cause, owner);
    return true;
}

/* Appends when the timer is due. If it is `held` up, nobody knows that, so it says what is left. */
static void say_when(struct cause *cause, const struct timer *timer, bool held)
{
    const struct cached_cron *cached_cron = timer_repeat(timer).cached_cron;
    const struct clock *clock = timer_clock(timer);
    char date[DATE_SIZE];

    say(cause, NULL, held ? "; it has " : "nothing holds it up; it is due in ");
    if (timer->unit == UNIT_NANOSECONDS)
        say(cause, NULL, "%s", DURATION(timer_left(timer)));
    else
        say(cause, NULL, "%" PRId64 " frame%s", timer_left(timer),
            timer_left(timer) == 1 ? "" : "s");
    if (held)
        say(cause, NULL, " left");
    if (timer->dated)
        say(cause, NULL, ", %s %s", held ? "until" : "at",
            date_format(cached_cron ? cached_cron->zone->rules : NULL, timer->due, date));
    if (!clock_is_built_in(clock))
        say(cause, NULL, " on clock %s", NAME_OF(clock));
    if (!clock_is_built_in(clock) && timer_eta(timer) != TIME_NEVER)
        say(cause, NULL, ", which is in %s of real time", DURATION(timer_eta(timer)));
    if (timer_extras(timer).spread_ns)
        say(cause, NULL, "; its spread makes each fire %s late",
            DURATION(timer_extras(timer).spread_offset_ns));
    if (timer_latest(timer) != TIME_NEVER)
        say(cause, NULL, "; no period is due after %s",
            date_format(cached_cron ? cached_cron->zone->rules : NULL, timer_extras(timer).until_ns,
                        date));
}

void why_timer(struct cause *cause, const struct timer *timer)
{
    const struct in_flight *in_flight = in_flight_of_timer(timer);

    *cause = (struct cause){.object = OBJECT_TIMER,
                            .id = timer->alarm.id,
                            .entry = &timer->entry,
                            .owner = timer_owner(timer),
                            .word = "counting"};
    if (timer->finished) {
        explain_fired(cause, timer, in_flight);
        return;
    }
    say_when(cause, timer, explain_hold(cause, timer));
    say_passing_scales(cause, timer_clock(timer));
    if (in_flight) {
        say(cause, NULL, "; meanwhile ");
        explain_fired(cause, timer, in_flight);
    }
}
