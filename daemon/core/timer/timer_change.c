#include "daemon/core/timer/timer_change.h"

#include "daemon/core/space.h"
#include "daemon/core/timer/group_op.h"
#include "daemon/core/timer/in_flight.h"
#include "daemon/core/timer/timer_fire.h"
#include "daemon/core/timer/timer_validate.h"

bool timer_check_cancel(const struct timer *timer, struct result *result)
{
    char name[NAME_SIZE];

    return timer_can_be_cancelled(timer) ||
           REFUSE(result, STATUS_TOO_LATE, "the last fire of '%s' has been handed out",
                  name_entry_path(&timer->entry, name).data);
}

static void cancel_single(struct client *caller, const struct cancel_request *request,
                          struct result *result)
{
    struct bytes name = request->target.name;
    struct timer *timer = timer_resolve(caller, request->target, result);
    bool durable = timer ? timer_is_durable(timer) : result->answer.status == STATUS_NOT_FOUND;

    if (timer && timer_check_id(timer, request->if_id, result) && timer_check_cancel(timer, result))
        result->answer.withdrawn = timer_cancel_one(timer, request->keep_fired, caller);
    if (durable)
        result->answer.in_flight = in_flight_count(caller->space, name);
}

void timer_cancel(struct client *caller, const struct cancel_request *request,
                  struct result *result)
{
    bool group = name_is_group(request->target.name);

    if (group && request->if_id)
        result_refuse(result, STATUS_INVALID, "a group has no id to check");
    else if (group)
        group_op_cancel(caller, request, result);
    else if (request->clock.data || request->has_min_priority || request->dry_run)
        result_refuse(
            result, STATUS_INVALID,
            "a clock, a least priority and a dry run are for a group, which ends in \"/\"");
    else
        cancel_single(caller, request, result);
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
    return timer_check_amount(timer_clock(timer), timer->unit, "the shift", amount, result) &&
           timer_check_id(timer, request->if_id, result) && timer_check_unfinished(timer, result);
}

void timer_shift(struct client *caller, const struct shift_request *request, struct result *result)
{
    if (request->has_by == request->has_at_least) {
        result_refuse(result, STATUS_INVALID,
                      "a shift needs either an amount or a least time left");
        return;
    }

    struct timer *timer = timer_resolve(caller, request->target, result);

    if (!timer || !check_shift(timer, request, result))
        return;

    int64_t due = timer->due;

    if (request->has_by)
        due = time_max(time_add(due, request->by), timer_earliest(timer));
    else if (timer_left(timer) < request->at_least)
        due = time_add(timer_present(timer), request->at_least);
    result->answer.moved = time_subtract(due, timer->due);
    if (due != timer->due) {
        timer->due = due;
        timer_reschedule(timer);
        timer_record_state(timer);
        timer_note(timer, caller, ACTION_SHIFTED, result->answer.moved);
        timer_tell_owner(timer, caller);
    }
    result->answer.left = timer_left(timer);
    result->answer.frames = request->frames;
}

void timer_fire_now(struct client *caller, struct target target, bool last, struct result *result)
{
    struct timer *timer = timer_resolve(caller, target, result);

    if (!timer || !timer_check_unfinished(timer, result))
        return;

    const struct client *owner = timer_owner(timer);

    if (owner != caller && !client_is_durable(owner) && !client_is_reading(owner))
        result_refuse(result, STATUS_UNAVAILABLE,
                      "the timer's client '%s' is not reading its fires", owner->name);
    else if (timer_lacks_zone(timer))
        result_refuse(result, STATUS_UNAVAILABLE, "the timer's next period is not known, as %s",
                      timer->repeat->cached_cron->zone->message);
    else if (!timer_force(timer, last) &&
             memory_check(&timer_owner(timer)->space->core->memory, MEMORY_FOR_FIRES, result))
        (void)REFUSE_NO_MEMORY(result);
}
