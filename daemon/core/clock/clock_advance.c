#include "daemon/core/clock/clock_advance.h"

#include <assert.h>
#include <stdlib.h>

#include "daemon/core/durable/job_checkpoint.h"
#include "daemon/core/queue/task.h"
#include "daemon/core/space.h"
#include "daemon/core/timer/group_op.h"
#include "daemon/core/timer/timer.h"

enum tick_phase {
    BETWEEN_TICKS,
    COLLECTING, /* the alarms that are due are being moved into the batch */
    FIRING,     /* the batch is being fired, by priority */
};

struct move {
    struct job job;
    struct clock *clock;

    bool ticks;             /* it is a tick, and not an advance */
    int64_t left;           /* the ticks or nanoseconds still to go */
    int64_t steps_lent;     /* to the shifts of groups, less the steps that it has taken since */
    int64_t done;           /* how far it had got before a reconnect cut it off */
    enum advance_mode mode; /* of an advance */

    int64_t dt_ns; /* the length of each tick */
    enum tick_phase phase;
    bool own_only;     /* only the requester's timers fire; see clock_fire_own_due_prepare */
    struct heap batch; /* the alarms that are due in the present tick */
};

/* Returns the clock that an alarm is on. */
static struct clock *alarm_clock(const struct alarm *alarm)
{
    if (alarm->kind == ALARM_TIMER)
        return timer_clock(container_of(alarm, struct timer, alarm));
    if (alarm->kind == ALARM_RATE)
        return container_of(alarm, struct rate, alarm)->clock;
    if (alarm->kind == ALARM_BEND)
        return container_of(alarm, struct bend_alarm, alarm)->clock->parent;
    return container_of(alarm, struct task, alarm)->clock;
}

/* Takes an alarm out of a tick's batch, and puts it back on its clock. */
static void alarm_put_back(struct alarm *alarm)
{
    if (alarm->kind == ALARM_TIMER) {
        timer_reschedule(container_of(alarm, struct timer, alarm));
    } else if (alarm->kind == ALARM_BEND) {
        timeline_move(alarm_clock(alarm)->time, alarm,
                      container_of(alarm, struct bend_alarm, alarm)->bend.at);
    } else if (alarm->kind == ALARM_RATE) {
        rate_reschedule(container_of(alarm, struct rate, alarm));
    } else {
        struct task *task = container_of(alarm, struct task, alarm);

        timeline_move(task->clock->time, alarm, task->due_ns);
    }
}

static bool requester_is_behind(const struct job *job)
{
    return job->requester && !client_is_reading(job->requester);
}

static bool must_wait(const struct move *move)
{
    return requester_is_behind(&move->job) ||
           (move->clock->durable && !client_is_reading(&move->job.space->durable));
}

/*
 * Does a step of a group's shift that must end before the move goes on, or returns false. New
 * shifts wait until the move has had as many steps of its own as it has lent.
 */
static bool helps_shift(struct move *move)
{
    /* What a shift makes due while a tick's batch is being fired is left to the next tick. */
    if (move->phase != FIRING && group_ops_step_before_move(move->clock)) {
        move->steps_lent++;
        return true;
    }
    if (move->steps_lent > 0 && --move->steps_lent == 0)
        jobs_retry_waiting(move->job.space);
    return false;
}

/*
 * Applies to an alarm the group operations that are under way. Returns true if that has moved or
 * freed it, so that the deadline at which it was found does not count.
 */
static bool was_out_of_date(struct alarm *alarm)
{
    if (alarm->kind != ALARM_TIMER)
        return false;

    struct timer *timer = container_of(alarm, struct timer, alarm);
    int64_t old_due = timer->due;

    return !timer_apply_pending(timer) || timer->due != old_due;
}

/*
 * Records how far the move has got, so that a requester that reconnects can ask for just the rest.
 */
static void note_progress(const struct move *move, int64_t amount)
{
    if (move->job.requester) {
        move->job.requester->moved_clock = move->clock;
        move->job.requester->moved += amount;
    }
}

/* Adds time and ticks to a clock, which stops at the end of its range. Returns the time added. */
static int64_t push_forward(struct clock *clock, int64_t by_ns, int64_t ticks)
{
    by_ns = time_min(by_ns, time_subtract(TIME_END, clock_now(clock)));
    group_ops_save_reading(clock);
    clock->time->slope.anchor = time_min(time_add(clock->time->slope.anchor, by_ns), TIME_END);
    if (ticks)
        clock->ticks->slope.anchor = time_min(clock->ticks->slope.anchor + ticks, TIME_END);
    clock_note_change(clock);
    return by_ns;
}

static enum job_progress end_advance(const struct move *move)
{
    struct client *requester = move->job.requester;

    if (move->mode == ADVANCE_STEP)
        history_note_clock(move->clock, requester, ACTION_ADVANCED, move->job.answer.moved);
    if (requester && move->mode == ADVANCE_SETTLE) {
        requester->clock_settle.left_ns -= move->job.answer.moved;
        clock_settle_end(requester, move->clock);
    }
    return JOB_DONE;
}

static enum job_progress step_advance(struct job *job)
{
    struct move *move = container_of(job, struct move, job);
    struct clock *clock = move->clock;
    int64_t due = timeline_next_due(clock->time);
    int64_t ahead = due == TIME_NEVER ? TIME_NEVER : time_subtract(due, clock_now(clock));

    if (clock_is_stopped(clock)) {
        job->answer.status = STATUS_CONFLICT;
        job->message = "the clock was paused or released before the advance had ended";
        return JOB_DONE;
    }
    /*
     * Check this even when the advance seems complete: a requester that is not reading may have
     * parked timelines, which hide their deadlines.
     */
    if (must_wait(move))
        return JOB_STALLED;
    if (helps_shift(move))
        return JOB_MORE;
    if (ahead <= 0) {
        struct timeline *timeline = clock->time;

        if (move->mode >= ADVANCE_STEP && was_out_of_date(timeline_first(&timeline)))
            return JOB_MORE;
        /* The end of a scale is no deadline, so a step goes on past it. */
        if (alarm_dispatch_first(job->space, clock->time) != ALARM_BEND &&
            move->mode >= ADVANCE_STEP) {
            job->answer.count++;
            move->left = 0;
        }
    } else if (move->left > 0) {
        int64_t by_ns = time_min(ahead, move->left);

        job->answer.moved = time_add(job->answer.moved, push_forward(clock, by_ns, 0));
        move->left -= by_ns;
        note_progress(move, by_ns);
    } else {
        return end_advance(move);
    }
    return JOB_MORE;
}

static void begin_tick(struct move *move)
{
    struct clock *clock = move->clock;
    int64_t dt_ns = clock->max_step_ns ? time_min(move->dt_ns, clock->max_step_ns) : move->dt_ns;
    wide_int scaled = (wide_int)dt_ns * clock->time->slope.scale + clock->carry;

    clock->carry = (uint32_t)(scaled % SCALE_ONE);
    push_forward(clock, time_narrow(scaled / SCALE_ONE), 1);
    move->left--;
    note_progress(move, 1);
    move->phase = COLLECTING;
}

/*
 * Moves one due alarm into the batch, or returns false if there is none. The key of an alarm that
 * counts ticks is the present time.
 */
static bool collect(struct move *move)
{
    struct timeline *timeline = move->clock->time;
    int64_t key = timeline_next_due(timeline);

    if (key > timeline_now(timeline)) {
        key = timeline_now(timeline);
        timeline = move->clock->ticks;
        if (timeline_next_due(timeline) > timeline_now(timeline))
            return false;
    }

    struct alarm *alarm = timeline_first(&timeline);

    prefetch_next_alarms(move->job.space, &timeline->heap);
    if (was_out_of_date(alarm))
        return true;
    /* A bend is handled last in its tick, but followers hear of the new scale before any fire. */
    if (alarm->kind == ALARM_BEND)
        client_timelines_note_change(container_of(alarm, struct bend_alarm, alarm)->clock);
    /* Without memory for the batch, fire the alarm now: out of order is better than never. */
    if (!timeline_batch(timeline, alarm, &move->batch, key))
        alarm_dispatch(move->job.space, alarm);
    return true;
}

/* Fires the batch's first alarm. A timer that has another period due goes back into the batch. */
static void dispatch_next_alarm(struct move *move, struct alarm *alarm)
{
    bool is_own = alarm->kind == ALARM_TIMER &&
                  timer_owner(container_of(alarm, struct timer, alarm)) == move->job.requester;

    prefetch_next_alarms(move->job.space, &move->batch);
    if (clock_is_stopped(alarm_clock(alarm)) || (move->own_only && !is_own)) {
        alarm_put_back(alarm);
        return;
    }

    struct timer *timer = alarm_dispatch(move->job.space, alarm);

    if (!timer)
        return;

    struct timeline *timeline = timer_timeline(timer);
    int64_t key = timer->unit == UNIT_TICKS ? clock_now(move->clock)
                                            : timeline_root_time(timeline, timer_deadline(timer));

    if (!timeline_batch(timeline, &timer->alarm, &move->batch, key))
        move->phase = COLLECTING;
}

static enum job_progress step_ticks(struct job *job)
{
    struct move *move = container_of(job, struct move, job);

    if (move->phase == FIRING && !heap_first(&move->batch))
        move->phase = BETWEEN_TICKS;
    if (move->phase == BETWEEN_TICKS && (move->left == 0 || move->clock->time->stopped))
        return JOB_DONE;
    if (must_wait(move))
        return JOB_STALLED;
    if (helps_shift(move))
        return JOB_MORE;
    if (move->phase == BETWEEN_TICKS)
        begin_tick(move);
    else if (move->phase == FIRING)
        dispatch_next_alarm(move, heap_first(&move->batch));
    else if (!collect(move))
        move->phase = FIRING;
    return JOB_MORE;
}

static void put_back_batch(struct move *move)
{
    for (struct alarm *alarm; (alarm = heap_any(&move->batch));)
        alarm_put_back(alarm);
    if (move->phase == FIRING)
        move->phase = COLLECTING;
}

/*
 * Returns the clock that holds the move of this clock's tree. The built-in clocks are never moved,
 * so each of their children heads a tree of its own. So does a clock that has been cut off for
 * removal.
 */
static struct clock *tree_head(struct clock *clock)
{
    while (clock->depth > 1 && clock->parent)
        clock = clock->parent;
    return clock;
}

/* Makes `move`, which may be NULL, the move of a tree. A manual tree's ticks use its batch. */
static void set_move(struct clock *head, struct move *move)
{
    head->move_job = move ? &move->job : NULL;
    if (head->ticks)
        head->time->batch = head->ticks->batch = move ? &move->batch : NULL;
}

static void free_move(struct job *job)
{
    struct move *move = container_of(job, struct move, job);

    put_back_batch(move);
    set_move(tree_head(move->clock), NULL);
    free(move);
}

static void describe_move(const struct job *job, struct job_checkpoint *checkpoint)
{
    const struct move *move = container_of(job, struct move, job);

    if (!move->clock->durable || move->own_only)
        return;
    checkpoint->kind = move->ticks ? JOB_TICK : JOB_ADVANCE;
    checkpoint->clock = move->clock;
    /* A step need not go on after a restart, because its answer says how far it got. */
    checkpoint->left = move->mode >= ADVANCE_STEP ? 0 : move->left;
    checkpoint->dt_ns = move->dt_ns;
    checkpoint->in_tick = move->phase != BETWEEN_TICKS;
}

static const struct job_type tick_type = {step_ticks, free_move, describe_move, .optional = true};
static const struct job_type advance_type = {step_advance, free_move, describe_move,
                                             .optional = true};

/* Starts the move's job. The clock's tree must have no other move. */
static void start_move(struct move *move, struct client *requester)
{
    struct clock *head = tree_head(move->clock);

    assert(!head->move_job);
    move->batch.priority_first = true;
    job_start(&move->job, move->ticks ? &tick_type : &advance_type, head->space, requester);
    set_move(head, move);
}

bool clock_moves_are_behind_shifts(const struct space *space)
{
    list_for_each(job, &space->jobs.runnable, struct job, link) {
        if ((job->type == &tick_type || job->type == &advance_type) &&
            container_of(job, struct move, job)->steps_lent > 0)
            return true;
    }
    return false;
}

bool clock_is_free_to_move(struct clock *clock)
{
    return !clock_is_removed(clock) && !tree_head(clock)->move_job;
}

struct job *clock_move_restore(const struct job_checkpoint *checkpoint)
{
    struct move *move = malloc(sizeof *move);

    if (!move)
        return NULL;
    *move = (struct move){.clock = checkpoint->clock,
                          .ticks = checkpoint->kind == JOB_TICK,
                          .left = checkpoint->left,
                          .dt_ns = checkpoint->dt_ns,
                          .phase = checkpoint->in_tick ? COLLECTING : BETWEEN_TICKS};
    start_move(move, NULL);
    return &move->job;
}

bool clock_check_no_move(struct clock *clock, struct result *result)
{
    const struct job *move_job = tree_head(clock)->move_job;

    if (move_job && job_is_stalled(move_job) && requester_is_behind(move_job))
        return REFUSE(result, STATUS_UNAVAILABLE,
                      "the clock is being moved by client '%s', which is not reading its fires",
                      move_job->requester->name);
    if (move_job)
        result->answer.status = STATUS_WAIT;
    return !move_job;
}

/* Plans a move that `apply` will start, unless another move of the tree is in its way. */
static void prepare_move(struct plan *plan, struct move move, void (*apply)(struct plan *),
                         struct result *result)
{
    if (clock_check_no_move(move.clock, result) && plan_job(plan, sizeof move, apply, result))
        *(struct move *)plan->job = move;
}

static bool check_tick(const struct clock *clock, struct bytes name, int64_t dt_ns, uint64_t frames,
                       struct result *result)
{
    if (!clock->manual)
        return REFUSE(result, STATUS_INVALID, "the clock '%.*s' is not manual, so it has no ticks",
                      BYTES_ARG(name));
    if (frames < 1 || frames > TICKS_PER_REQUEST_MAX)
        return REFUSE(result, STATUS_INVALID, "the number of frames must be from 1 to 100,000,000");
    return check_duration(result, "the length of a tick", dt_ns);
}

static bool check_may_advance(const struct clock *clock, struct result *result)
{
    return clock->manual || clock->space->quotas.may_advance ||
           REFUSE(result, STATUS_DENIED,
                  "in this space only manual clocks may be advanced: advance = no");
}

static void apply_tick(struct plan *plan)
{
    struct move *move = plan->job;

    start_move(move, plan->caller);
    /* Only an operator's ticks go into the history. A game's would push out everything else. */
    if (plan->caller->is_operator && !move->own_only)
        history_note_clock(move->clock, plan->caller, ACTION_TICKED, move->left);
}

void clock_tick_prepare(struct plan *plan, struct target target, int64_t dt_ns, uint64_t frames,
                        struct result *result)
{
    struct clock *clock = clock_resolve_to_change(plan->caller, target, result);
    struct move move = {.clock = clock, .ticks = true, .left = (int64_t)frames, .dt_ns = dt_ns};

    if (clock && check_tick(clock, target.name, dt_ns, frames, result))
        prepare_move(plan, move, apply_tick, result);
}

/*
 * The history shows all the steps of a settling advance as one entry, made at the first step. A
 * plain step is entered when it ends, because only then is its length known.
 */
static void apply_advance(struct plan *plan)
{
    struct move *move = plan->job;
    struct client *caller = plan->caller;
    int64_t by_ns = move->left;

    start_move(move, caller);
    if (move->mode != ADVANCE_STEP &&
        (move->mode != ADVANCE_SETTLE || caller->clock_settle.left_ns != by_ns))
        history_note_clock(move->clock, caller, ACTION_ADVANCED, by_ns);
    if (move->mode == ADVANCE_SETTLE) {
        caller->clock_settle.left_ns = by_ns;
        clock_settle_begin(caller, move->clock);
    }
    if (move->mode == ADVANCE_JUMP) {
        move->job.answer.moved = push_forward(move->clock, by_ns, 0);
        note_progress(move, by_ns);
        move->left = 0;
    }
}

void clock_advance_prepare(struct plan *plan, struct target target, int64_t by_ns,
                           enum advance_mode mode, struct result *result)
{
    struct clock *clock = clock_resolve_to_change(plan->caller, target, result);

    if (!clock || !check_duration(result, "the advance", by_ns) ||
        !check_may_advance(clock, result))
        return;
    if (clock_is_stopped(clock))
        result_refuse(result, STATUS_CONFLICT, "the clock '%.*s' is stopped %s",
                      BYTES_ARG(target.name),
                      clock_stopped_by(clock)->paused ? "by a pause" : "for want of a holder");
    else
        prepare_move(plan, (struct move){.clock = clock, .left = by_ns, .mode = mode},
                     apply_advance, result);
}

static void apply_rest_of_move(struct plan *plan)
{
    struct move *move = plan->job;

    start_move(move, plan->caller);
    move->job.answer.count = move->mode >= ADVANCE_STEP;
    move->job.answer.moved = move->ticks ? 0 : move->done;
    if (move->mode == ADVANCE_SETTLE)
        clock_settle_begin(plan->caller, move->clock);
    note_progress(move, move->done);
}

void clock_continue_move_prepare(struct plan *plan, struct target target,
                                 const struct unfinished_move *rest, struct result *result)
{
    struct clock *clock = clock_resolve_to_change(plan->caller, target, result);

    if (!clock || !check_duration(result, "what is left of the move", rest->left) ||
        !(rest->ticks ? check_tick(clock, target.name, rest->dt_ns, 1, result)
                      : check_may_advance(clock, result)))
        return;

    struct move move = {.clock = clock,
                        .ticks = rest->ticks,
                        .left = rest->left,
                        .done = rest->done,
                        .mode = rest->mode,
                        .dt_ns = rest->dt_ns,
                        .phase = rest->ticks ? COLLECTING : BETWEEN_TICKS};

    prepare_move(plan, move, apply_rest_of_move, result);
}

void clock_fire_own_due_prepare(struct plan *plan, struct target target, struct result *result)
{
    struct clock *clock = clock_resolve_to_change(plan->caller, target, result);

    /* Timers under a built-in clock need no help: the next pass fires them. */
    if (!clock || !clock->ticks)
        return;

    struct move move = {
        .clock = clock_root(clock), .ticks = true, .phase = COLLECTING, .own_only = true};

    prepare_move(plan, move, apply_tick, result);
}

void clock_move_interrupt(struct clock *clock)
{
    struct job *job = tree_head(clock)->move_job;

    if (!job)
        return;

    struct move *move = container_of(job, struct move, job);
    const struct clock *moved = move->clock;

    put_back_batch(move);
    while (moved && moved != clock)
        moved = moved->parent;
    if (moved) {
        job->answer.status = STATUS_CONFLICT;
        job->message = "the clock was removed while it was being moved";
        job_finish(job);
    }
}
