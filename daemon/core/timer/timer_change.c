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

    timer_answer_left(plan->timer.timer, &plan->result->answer);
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
