#include "daemon/core/queue/task.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/calendar/amount.h"
#include "daemon/core/clock/clock.h"
#include "daemon/core/queue/task_list.h"
#include "daemon/core/queue/worker.h"
#include "daemon/core/space.h"
#include "daemon/core/timer/in_flight.h"

struct task *task_find(const struct space *space, uint64_t id)
{
    struct table_node *node = table_find(&space->queues.tasks, hash_id(id));

    while (node && container_of(node, struct task, node)->alarm.id != id)
        node = table_find_next(node);
    return node ? container_of(node, struct task, node) : NULL;
}

struct task *task_resolve(const struct space *space, uint64_t id, struct result *result)
{
    struct task *task = task_find(space, id);

    if (!task)
        result_refuse(result, STATUS_NOT_FOUND, "there is no task %" PRIu64, id);
    return task;
}

struct task *task_resolve_token(const struct space *space, uint64_t id, uint64_t fence,
                                struct result *result)
{
    struct task *task = task_find(space, id);

    if (task && task_is_held(task) && task->fence == fence)
        return task;
    result_refuse(result, STATUS_LEASE_LOST, "the token is no longer current: task %" PRIu64 " %s",
                  id, task ? "was taken back" : "has ended");
    return NULL;
}

void task_record(struct task *task, enum change_type type)
{
    const struct changes *changes = &task->queue->space->changes;

    if (task->ephemeral)
        return;
    changes_note(changes, type, task);
    queue_stamp(task->queue, changes->open);
}

/* ---- Between states ------------------------------------------------------------------------- */

static void wait_in_queue(struct task *task, bool keeps_turn)
{
    task->state = TASK_WAITING;
    task->keeps_turn = keeps_turn;
    wait_list_add(task);
    queue_mark_dirty(task->queue);
}

/* Makes a task that has been out of the wait list wait again, and records that. */
static void return_to_queue(struct task *task, bool keeps_turn)
{
    wait_in_queue(task, keeps_turn);
    task_record(task, CHANGE_TASK_STATE);
}

static void move_deadline(struct task *task, int64_t delay_ns)
{
    task->due_ns = time_add(clock_now(task->clock), delay_ns);
    timeline_move(task->clock->time, &task->alarm, task->due_ns);
}

/* Undoes the hand-out of a running task, but leaves its alarm on the clock. */
static void take_from_holder(struct task *task)
{
    if (task->holder) {
        list_remove(&task->link);
        task->holder->held_count--;
    }
    if (task->worker)
        worker_give_back(task->worker);
    task->holder = NULL;
    task->worker = NULL;
    task->queue->running--;
    queue_mark_dirty(task->queue);
}

/* Takes a running or retrying task off its clock. */
static void stop(struct task *task)
{
    if (task->state == TASK_RUNNING)
        take_from_holder(task);
    else
        task->queue->retrying--;
    timeline_drop(task->clock->time, &task->alarm);
    task->clock->users--;
}

/* Takes a live task out of its wait list or off its clock, and no longer counts it as live. */
static void withdraw(struct task *task)
{
    struct queue *queue = task->queue;

    if (task->kind != TASK_BARRIER && task->state == TASK_WAITING)
        wait_list_remove(task);
    else if (task->kind != TASK_BARRIER)
        stop(task);
    list_remove(&task->link);
    task_list_note_ended(task);
    queue_mark_dirty(queue);
}

static void mark_dead(struct task *task)
{
    task->state = TASK_DEAD;
    task->queue->dead++;
    if (task->has_fired_by)
        in_flight_count_dead(task, 1);
}

/* Makes a running or retrying task wait again. In a serial queue, nothing may overtake it. */
static void retry_now(struct task *task)
{
    stop(task);
    return_to_queue(task, queue_settings(task->queue)->value[SETTING_CONCURRENCY] == 1);
}

static void forget_pusher(struct task *task)
{
    list_remove(&task->pusher_link);
    task->pusher = NULL;
    task->report_end = false;
}

void task_discard(struct task *task)
{
    struct queue *queue = task->queue;

    heap_release(&queue->waiting);
    free(task->reason);
    (task->pooled ? pool_release : free)(task);
    queue_release(queue);
}

static void free_task(struct task *task)
{
    struct queue *queue = task->queue;

    task_record(task, CHANGE_TASK_DELETE);
    queue->space->totals.payload_bytes -= task->payload_size;
    if (!task->ephemeral) {
        queue->space->totals.durable_tasks--;
        queue->space->totals.durable_payload_bytes -= task->payload_size;
    }
    task_list_remove(task);
    list_remove(&task->pusher_link);
    table_remove(&queue->space->queues.tasks, &task->node);
    if (task->has_fired_by)
        in_flight_remove_task(task);
    task_discard(task);
}

/* ---- Entering and starting ------------------------------------------------------------------ */

struct task *task_new(struct queue *queue, int32_t priority, struct bytes payload,
                      bool has_fired_by)
{
    size_t size = sizeof(struct task) + has_fired_by * sizeof(struct fired_by) + payload.size;

    if (!heap_reserve(&queue->waiting))
        return NULL;

    struct task *pooled = pool_allocate(queue->space->core->pool, size);
    struct task *task = pooled ? pooled : malloc(size);

    if (!task) {
        heap_release(&queue->waiting);
        return NULL;
    }
    *task = (struct task){
        .alarm = alarm_make(ALARM_TASK, 0, priority),
        .queue = queue,
        .payload_size = payload.size & 0xffffff,
        .state = TASK_WAITING,
        .pooled = pooled != NULL,
        .has_fired_by = has_fired_by,
    };
    task_set_pushed(task, queue->space->now.wall_ns);
    list_init(&task->link);
    list_init(&task->pusher_link);
    bytes_copy(task->fired_by + has_fired_by, payload);
    queue->references++;
    return task;
}

void task_set_pusher(struct task *task, struct client *pusher, uint64_t tag)
{
    assert(!task->pusher);
    task->pusher = pusher;
    task->tag = tag;
    list_append(&pusher->pushed_tasks, &task->pusher_link);
}

/* Adds the task to the space as a waiting task. `place` is as for task_list_insert. */
static void enter(struct task *task, struct list *place)
{
    struct queue *queue = task->queue;

    table_insert(&queue->space->queues.tasks, &task->node, hash_id(task->alarm.id));
    task->state = TASK_WAITING;
    task_list_insert(task, place);
    wait_list_drop_follower(task);
    queue->space->totals.payload_bytes += task->payload_size;
    if (!task->ephemeral) {
        queue->space->totals.durable_tasks++;
        queue->space->totals.durable_payload_bytes += task->payload_size;
    }
    if (task->kind == TASK_BARRIER) {
        queue_pass_barriers(queue);
        return;
    }
    if (task->kind == TASK_SLEEP)
        list_append(&task->clock->sleepers, &task->link);
    wait_in_queue(task, task->keeps_turn);
}

void task_enter(struct task *task)
{
    task_record(task, CHANGE_TASK_PUT);
    enter(task, &task->queue->tasks);
}

void task_replace(struct task *old, struct task *task)
{
    struct space *space = old->queue->space;

    wait_list_remove(old);
    task->alarm.id = old->alarm.id;
    task->pushed_ms = old->pushed_ms;
    task->fired_by[0] = old->fired_by[0];
    list_insert_before(&old->fired_by->link, &task->fired_by->link);
    list_remove(&old->fired_by->link);
    task_list_replace(old, task);
    table_remove(&space->queues.tasks, &old->node);
    table_insert(&space->queues.tasks, &task->node, hash_id(task->alarm.id));
    if (old->pusher)
        task_set_pusher(task, old->pusher, old->tag);
    task->report_end = old->report_end;
    forget_pusher(old);
    space->totals.payload_bytes += (uint64_t)task->payload_size - old->payload_size;
    space->totals.durable_payload_bytes += (uint64_t)task->payload_size - old->payload_size;
    task_discard(old);
    wait_in_queue(task, false);
    task_record(task, CHANGE_TASK_PUT);
}

/*
 * Makes a waiting task running or retrying until `due_ns`. Returns false, changing nothing, without
 * memory.
 */
static bool put_on_clock(struct task *task, struct clock *clock, int64_t due_ns,
                         enum task_state state)
{
    struct queue *queue = task->queue;

    if (!heap_reserve(&clock->time->heap))
        return false;
    wait_list_remove(task);
    timeline_add_reserved(clock->time, &task->alarm, due_ns);
    clock->users++;
    task->clock = clock;
    task->due_ns = due_ns;
    task->state = (uint8_t)state;
    ++*(state == TASK_RUNNING ? &queue->running : &queue->retrying);
    return true;
}

bool task_enter_restored(struct task *task, struct task *next)
{
    const struct settings *settings = queue_settings(task->queue);
    enum task_state state = task->state;
    bool held = task_is_held(task);

    enter(task, next ? &next->queue_link : &task->queue->tasks);
    if (state == TASK_DEAD) {
        withdraw(task);
        mark_dead(task);
    }
    if (held)
        return put_on_clock(
            task, settings->lease_clock,
            time_add(clock_now(settings->lease_clock), settings->value[SETTING_LEASE]), state);
    return state == TASK_WAITING || state == TASK_DEAD ||
           put_on_clock(task, task->clock, task->due_ns, state);
}

void task_set_holder(struct task *task, struct client *holder, struct worker *worker)
{
    assert(task_is_held(task) && !task->holder);
    task->holder = holder;
    task->worker = worker;
    list_append(&holder->held_tasks, &task->link);
    holder->held_count++;
    if (worker)
        worker_take(worker, task->fence);
}

bool task_start(struct task *task, struct client *holder, struct worker *worker)
{
    struct queue *queue = task->queue;
    const struct settings *settings = queue_settings(queue);
    struct clock *clock = holder ? settings->lease_clock : task->clock;
    int64_t length_ns = holder ? settings->value[SETTING_LEASE] : task->sleep_ns;

    assert(task->state == TASK_WAITING && !holder == (task->kind == TASK_SLEEP));
    if (!put_on_clock(task, clock, time_add(clock_now(clock), length_ns), TASK_RUNNING))
        return false;
    task->attempt += task->attempt < UINT32_MAX;
    if (holder)
        task->fence = space_next_id(queue->space);
    task_record(task, CHANGE_TASK_STATE);
    queue->space->counters.tasks_started++;
    history_note_task(task, holder, ACTION_STARTED, (struct bytes){0});
    if (!holder)
        return true;
    if (settings->has_rate)
        rates_count_start(queue);
    task_set_holder(task, holder, worker);
    if (task->has_fired_by)
        in_flight_note_hand_out(task);
    client_emit(holder, &(struct event){.type = EVENT_START, .start = task});
    return true;
}

/* ---- Ending --------------------------------------------------------------------------------- */

/*
 * Sends EVENT_END to the queue's watchers and to the pusher. A pusher that also watches gets one
 * event.
 */
static void announce_end(struct task *task, enum outcome outcome, struct bytes text)
{
    struct space *space = task->queue->space;
    struct client *pusher = task->report_end ? task->pusher : NULL;
    struct event event = {.type = EVENT_END, .end = {task, outcome, text}};
    const struct watcher *own_watch = NULL;
    char buffer[NAME_SIZE];

    if (watches_exist(space, WATCH_QUEUES)) {
        struct bytes name = name_entry_path(&task->queue->entry, buffer);

        watches_tell(space, WATCH_QUEUES, name, &event, pusher);
        own_watch = pusher ? watch_covering(pusher, WATCH_QUEUES, name) : NULL;
    }
    if (pusher) {
        event.end.pushed = true;
        event.watched = own_watch != NULL;
        event.watch_tag = own_watch ? own_watch->tag : 0;
        client_emit(pusher, &event);
    }
    forget_pusher(task);
}

static void announce_if_drained(struct queue *queue)
{
    char name[NAME_SIZE];

    if (queue->live == 0 && watches_exist(queue->space, WATCH_QUEUES))
        watches_tell(queue->space, WATCH_QUEUES, name_entry_path(&queue->entry, name),
                     &(struct event){.type = EVENT_DRAINED, .drained = queue}, NULL);
}

static void note_end(const struct task *task, enum outcome outcome, struct bytes text)
{
    struct space *space = task->queue->space;

    space->counters.tasks_done += outcome == OUTCOME_DONE;
    space->counters.tasks_dead += outcome == OUTCOME_DEAD;
    if (outcome == OUTCOME_DONE)
        history_note_task(task, task->kind == TASK_BARRIER ? NULL : space->actor, ACTION_DONE,
                          (struct bytes){0});
    else
        history_note_task(task, space->actor,
                          outcome == OUTCOME_DEAD ? ACTION_DEAD : ACTION_CANCELLED, text);
}

/*
 * Ends a live task, but does not look at the barriers behind it. The caller holds a reference to
 * the queue.
 */
static void end_alone(struct task *task, enum outcome outcome, struct bytes text)
{
    note_end(task, outcome, text);
    withdraw(task);
    announce_end(task, outcome, text);
    if (outcome != OUTCOME_DEAD || task->ephemeral) {
        free_task(task);
        return;
    }
    mark_dead(task);
    task_record(task, CHANGE_TASK_STATE);
}

void queue_pass_barriers(struct queue *queue)
{
    bool passed = false;

    queue->references++;
    while (queue->front && queue->front->kind == TASK_BARRIER && queue->live_before_front == 0 &&
           queue->clearing == 0) {
        end_alone(queue->front, OUTCOME_DONE, (struct bytes){0});
        passed = true;
    }
    if (passed)
        announce_if_drained(queue);
    queue_release(queue);
}

void task_end(struct task *task, enum outcome outcome, struct bytes text)
{
    struct queue *queue = task->queue;

    queue->references++;
    end_alone(task, outcome, text);
    announce_if_drained(queue);
    queue_pass_barriers(queue);
    queue_release(queue);
}

void task_revoke(const struct task *task, struct bytes reason, bool reported)
{
    if (task->holder)
        client_emit(task->holder,
                    &(struct event){.type = EVENT_REVOKED, .revoked = {task, reason, reported}});
}

void task_cancel(struct task *task, struct bytes reason)
{
    if (task->state == TASK_DEAD) {
        note_end(task, OUTCOME_CANCELLED, reason);
        task->queue->dead--;
        queue_mark_dirty(task->queue);
        free_task(task);
        return;
    }
    task_revoke(task, reason.size > 0 ? reason : bytes_of("the task was cancelled"), false);
    task_end(task, OUTCOME_CANCELLED, reason);
}

/* ---- Leases and retries --------------------------------------------------------------------- */

void task_renew(struct task *task)
{
    assert(task_is_held(task));
    move_deadline(task, queue_settings(task->queue)->value[SETTING_LEASE]);
}

/* Takes a held task from its holder, to wait for `wait_ns` on the clock that its lease was on. */
static void back_off(struct task *task, int64_t wait_ns)
{
    take_from_holder(task);
    task->state = TASK_RETRYING;
    task->queue->retrying++;
    move_deadline(task, wait_ns);
    task_record(task, CHANGE_TASK_STATE);
}

void task_release(struct task *task, int64_t after_ns)
{
    char length[DURATION_SIZE];
    char detail[sizeof "for " + DURATION_SIZE] = "";

    assert(task_is_held(task));
    if (after_ns > 0)
        snprintf(detail, sizeof detail, "for %s", duration_format(after_ns, length));
    history_note_task(task, task->queue->space->actor, ACTION_RELEASED, bytes_of(detail));
    task->attempt--;
    if (after_ns > 0) {
        back_off(task, after_ns);
    } else {
        stop(task);
        return_to_queue(task, false);
    }
}

static int64_t backoff_ns(const struct settings *settings, uint32_t attempt)
{
    uint32_t doublings = attempt - 1 < 63 ? attempt - 1 : 63;
    int64_t backoff = time_narrow((wide_int)settings->value[SETTING_BACKOFF] << doublings);

    return time_min(backoff, settings->value[SETTING_BACKOFF_MAX]);
}

void task_fail(struct task *task, struct bytes reason, bool final)
{
    const struct settings *settings = queue_settings(task->queue);
    int64_t attempts = settings->value[SETTING_ATTEMPTS];
    int64_t backoff = backoff_ns(settings, task->attempt);

    assert(task_is_held(task));
    /* If there is no memory for the reason, the task fails without one. */
    free(task->reason);
    task->reason = reason.size > 0 ? strndup(reason.data, reason.size) : NULL;
    task->queue->space->counters.tasks_failed++;
    if (final || (attempts > 0 && task->attempt >= attempts && !task_is_move(task))) {
        task_end(task, OUTCOME_DEAD, reason);
        return;
    }
    history_note_task(task, task->queue->space->actor, ACTION_FAILED, reason);
    if (backoff == 0)
        retry_now(task);
    else
        back_off(task, backoff);
}

void task_revive(struct task *task)
{
    assert(task->state == TASK_DEAD);
    task->queue->dead--;
    task->attempt = 0;
    history_note_task(task, task->queue->space->actor, ACTION_RETRIED, (struct bytes){0});
    if (task->has_fired_by)
        in_flight_count_dead(task, -1);
    return_to_queue(task, false);
    task_list_note_live(task);
}

void task_end_backoff(struct task *task)
{
    assert(task->state == TASK_RETRYING);
    history_note_task(task, task->queue->space->actor, ACTION_RETRIED, (struct bytes){0});
    retry_now(task);
}

/*
 * Keeps tasks from a client whose lease has run out, until it answers a probe or makes any other
 * request. Nothing less shows that it is awake: a network takes the bytes of a frozen process too.
 * A client that has a job is not doubted, as its own advance of a clock may have ended the lease.
 */
static void doubt_holder(struct client *holder)
{
    if (!holder->answers_probes || holder->job || holder->unresponsive)
        return;
    holder->unresponsive = true;
    client_emit(holder, &(struct event){.type = EVENT_PROBE});
}

void task_on_alarm(struct task *task)
{
    struct bytes expired = bytes_of("its lease ran out");

    if (task->kind == TASK_SLEEP) {
        task_end(task, OUTCOME_DONE, (struct bytes){0});
    } else if (task->state == TASK_RUNNING) {
        struct client *holder = task->holder;

        task_revoke(task, expired, false);
        if (holder)
            doubt_holder(holder);
        task_fail(task, expired, false);
    } else {
        retry_now(task);
    }
}

/* ---- Losing what it depends on -------------------------------------------------------------- */

void task_lose_pusher(struct task *task)
{
    if (task->ephemeral)
        task_cancel(task, bytes_of("its client disconnected"));
    else
        forget_pusher(task);
}

void task_lose_clock(struct task *task)
{
    struct clock *real = task->queue->space->clocks.real;
    struct bytes reason = bytes_of("its clock was removed");

    if (task->kind == TASK_SLEEP) {
        task_cancel(task, reason);
    } else if (heap_reserve(&real->time->heap)) {
        int64_t left_ns = time_max(0, time_subtract(task->due_ns, clock_now(task->clock)));

        timeline_drop(task->clock->time, &task->alarm);
        task->clock->users--;
        task->clock = real;
        real->users++;
        heap_push(&real->time->heap, &task->alarm, TIME_NEVER);
        move_deadline(task, left_ns);
        task_record(task, CHANGE_TASK_STATE);
    } else {
        task_revoke(task, reason, false);
        retry_now(task);
    }
}
