#include "daemon/core/timer/timer_change.h"

#include "daemon/core/space.h"
#include "daemon/core/timer/group_op.h"
#include "daemon/core/timer/in_flight.h"

bool timer_check_cancel(const struct timer *timer, struct result *result)
{
    char name[NAME_SIZE];

    return timer_can_be_cancelled(timer) ||
           REFUSE(result, STATUS_TOO_LATE, "the last fire of '%s' has been handed out",
                  name_entry_path(&timer->entry, name).data);
}

static void apply_cancel(struct plan *plan)
{
    bool durable = timer_is_durable(plan->timer.timer);

    plan->result->answer.withdrawn =
        timer_cancel_one(plan->timer.timer, plan->timer.keep_fired, plan->caller);
    if (durable)
        plan->result->answer.in_flight = in_flight_count(plan->caller->space, plan->timer.name);
}

static void prepare_single_cancel(struct plan *plan, const struct cancel_request *request,
                                  struct result *result)
{
    struct timer *timer = timer_resolve(plan->caller, request->target, result);

    if (timer && timer_check_id(timer, request->if_id, result) &&
        timer_check_cancel(timer, result)) {
        plan->timer.timer = timer;
        plan->timer.name = request->target.name;
        plan->timer.keep_fired = request->keep_fired;
        plan->apply = apply_cancel;
    } else if (timer ? timer_is_durable(timer) : result->answer.status == STATUS_NOT_FOUND) {
        result->answer.in_flight = in_flight_count(plan->caller->space, request->target.name);
    }
}

void timer_cancel_prepare(struct plan *plan, const struct cancel_request *request,
                          struct result *result)
{
    bool group = name_is_group(request->target.name);

    if (group && request->if_id)
        result_refuse(result, STATUS_INVALID, "a group has no id to check");
    else if (group)
        group_op_cancel_prepare(plan, request, result);
    else if (request->clock.data || request->has_min_priority || request->dry_run)
        result_refuse(
            result, STATUS_INVALID,
            "a clock, a least priority and a dry run are for a group, which ends in \"/\"");
    else
        prepare_single_cancel(plan, request, result);
}

static bool check_shift(const struct timer *timer, const struct shift_request *request,
                        struct result *result)
{
    int64_t amount = request->has_by ? request->by : request->at_least;

    if (timer_repeat(timer).cached_cron)
        return REFUSE(result, STATUS_INVALID,
                      "a cron timer keeps its dates, and cannot be shifted");
    if (request->frames != (timer->unit != UNIT_NANOSECONDS))
        return REFUSE(result, STATUS_INVALID, "the timer counts %s",
                      request->frames ? "time, not frames" : "frames, not time");
    if (request->has_by && amount < 0)
        amount = time_subtract(0, amount);
    if (timer->unit == UNIT_FRAMES)
        amount = frame_start(0, timer_clock(timer)->fps, amount);
    return check_duration(result, "the shift", amount) &&
           timer_check_id(timer, request->if_id, result) && timer_check_unfinished(timer, result);
}

static void apply_shift(struct plan *plan)
{
    struct timer *timer = plan->timer.timer;

    plan->result->answer.moved = time_subtract(plan->timer.due, timer->due);
    if (plan->timer.due != timer->due) {
        timer->due = plan->timer.due;
        timer_reschedule(timer);
        timer_record_state(timer);
        timer_note(timer, plan->caller, ACTION_SHIFTED, plan->result->answer.moved);
        timer_tell_owner(timer, plan->caller);
    }
    plan->result->answer.left = timer_left(timer);
    plan->result->answer.frames = timer->unit != UNIT_NANOSECONDS;
}

void timer_shift_prepare(struct plan *plan, const struct shift_request *request,
                         struct result *result)
{
    if (request->has_by == request->has_at_least) {
        result_refuse(result, STATUS_INVALID,
                      "a shift needs either an amount or a least time left");
        return;
    }

    struct timer *timer = timer_resolve(plan->caller, request->target, result);

    if (!timer || !check_shift(timer, request, result))
        return;

    int64_t due = timer->due;

    if (request->has_by)
        due = time_max(time_add(due, request->by), timer_earliest(timer));
    else if (timer_left(timer) < request->at_least)
        due = time_add(timer_present(timer), request->at_least);
    plan->timer.timer = timer;
    plan->timer.due = due;
    plan->apply = apply_shift;
}

static void apply_fire(struct plan *plan)
{
    timer_force(plan->timer.timer, plan->timer.last, plan->timer.task);
    in_flight_unreserve(plan->caller->space, plan->timer.in_flight);
}

static void abandon_fire(struct plan *plan)
{
    task_discard(plan->timer.task);
    in_flight_unreserve(plan->caller->space, plan->timer.in_flight);
}

/* Reserves the task that a durable timer's fire becomes. Returns false without memory. */
static bool reserve_task(struct plan *plan, const struct timer *timer, struct bytes name)
{
    struct space *space = plan->caller->space;

    if ((plan->timer.in_flight = in_flight_reserve(space, name)) &&
        (plan->timer.task = in_flight_new_task(timer))) {
        plan->abandon = abandon_fire;
        return true;
    }
    in_flight_unreserve(space, plan->timer.in_flight);
    return false;
}

void timer_fire_prepare(struct plan *plan, struct target target, bool last, struct result *result)
{
    struct timer *timer = timer_resolve(plan->caller, target, result);

    if (!timer || !timer_check_unfinished(timer, result))
        return;

    const struct client *owner = timer_owner(timer);

    plan->timer.timer = timer;
    plan->timer.last = last;
    plan->timer.task = NULL;
    plan->timer.in_flight = NULL;
    if (owner != plan->caller && !client_is_durable(owner) && !client_is_reading(owner))
        result_refuse(result, STATUS_UNAVAILABLE,
                      "the timer's client '%s' is not reading its fires", owner->name);
    else if (timer_lacks_zone(timer))
        result_refuse(result, STATUS_UNAVAILABLE, "the timer's next period is not known, as %s",
                      timer->repeat->cached_cron->zone->message);
    else if (timer_is_durable(timer) &&
             !memory_check(&owner->space->core->memory, MEMORY_FOR_FIRES, result))
        return;
    else if (timer_is_durable(timer) && !reserve_task(plan, timer, target.name))
        (void)REFUSE_NO_MEMORY(result);
    else
        plan->apply = apply_fire;
}
