#include "daemon/core/timer/timer_shift.h"

#include "daemon/core/clock/clock_advance.h"
#include "daemon/core/space.h"
#include "daemon/core/timer/group_op.h"

/* A shift may take away all of the time left, or add up to 10,000% of it. */
#define SHARE_MIN (-SCALE_ONE)
#define SHARE_MAX (100 * SCALE_ONE)

static int64_t magnitude(int64_t amount)
{
    return amount < 0 ? time_subtract(0, amount) : amount;
}

/* Checks what can be checked without the timer. */
static bool check_options(const struct shift_request *request, struct result *result)
{
    if (request->has_by + request->has_at_least + request->has_by_share != 1)
        return REFUSE(result, STATUS_INVALID,
                      "a shift needs either an amount, a share or a least time left");
    if (request->by_share < SHARE_MIN || request->by_share > SHARE_MAX)
        return REFUSE(result, STATUS_INVALID, "a share must be from -100%% to 10,000%%");
    if (request->min != 0 && request->by_share == 0)
        return REFUSE(result, STATUS_INVALID,
                      "a minimum is for a shift by a share other than 0, such as -1%%");
    if (request->min < 0)
        return REFUSE(result, STATUS_INVALID,
                      "a minimum cannot be negative: the share gives the direction");
    if (request->dated && !name_is_group(request->target.name))
        return REFUSE(result, STATUS_INVALID,
                      "including dated timers is for a group, which ends in \"/\"");
    return true;
}

/* Returns how far a request without `at_least` asks to move the timer, in the timer's unit. */
static int64_t amount_of(const struct timer *timer, const struct shift_request *request)
{
    if (request->has_by)
        return request->by;

    wide_int share = (wide_int)timer_left(timer) * magnitude(request->by_share) / SCALE_ONE;
    int64_t amount = time_max(time_narrow(share), request->min);

    return request->by_share < 0 ? -amount : amount;
}

static bool check_timer(const struct timer *timer, const struct shift_request *request,
                        struct result *result)
{
    bool has_unit = !request->has_by_share || request->min != 0;
    int64_t amount =
        request->has_at_least ? request->at_least : magnitude(amount_of(timer, request));

    if (timer_repeat(timer).cached_cron)
        return REFUSE(result, STATUS_INVALID, "%s keeps its dates, and cannot be shifted",
                      timer->repeat->cached_cron->cycle.days
                          ? "a timer that repeats by calendar days"
                          : "a cron timer");
    if (has_unit && request->frames != (timer->unit != UNIT_NANOSECONDS))
        return REFUSE(result, STATUS_INVALID, "the timer counts %s",
                      request->frames ? "time, not frames" : "frames, not time");
    if (timer->unit == UNIT_FRAMES)
        amount = frame_start(0, timer_clock(timer)->fps, amount);
    return check_duration(result, "the shift", amount) &&
           timer_check_id(timer, request->if_id, result) && timer_check_unfinished(timer, result);
}

static int64_t shifted_due(const struct timer *timer, const struct shift_request *request)
{
    if (!request->has_at_least)
        return timer_shifted_due(timer, amount_of(timer, request), clock_read(timer_clock(timer)));
    if (timer_left(timer) < request->at_least)
        return time_add(timer_present(timer), request->at_least);
    return timer->due;
}

static void apply_shift(struct plan *plan)
{
    struct timer *timer = plan->timer.timer;
    struct answer *answer = &plan->result->answer;

    answer->moved = time_subtract(time_min(plan->timer.due, timer_latest(timer)), timer->due);
    if (answer->moved != 0) {
        timer_move_deadline(timer, plan->timer.due, plan->caller);
        history_note_shift(timer, plan->caller, answer->moved, plan->timer.share);
    }
    timer_answer_left(timer, answer);
    timer_answer_eta(timer, answer);
}

static void prepare_single(struct plan *plan, const struct shift_request *request,
                           struct result *result)
{
    struct timer *timer = timer_resolve(plan->caller, request->target, result);

    if (!timer || !check_timer(timer, request, result))
        return;
    plan->timer.timer = timer;
    plan->timer.due = shifted_due(timer, request);
    plan->timer.share = request->has_by_share ? request->by_share : 0;
    plan->apply = apply_shift;
}

static void prepare_group(struct plan *plan, const struct shift_request *request,
                          struct result *result)
{
    if (request->if_id)
        result_refuse(result, STATUS_INVALID, "a group has no id to check");
    else if (!request->has_by || request->frames)
        result_refuse(
            result, STATUS_INVALID,
            "a group is shifted by a time, and not by frames, by a share or to a least time left");
    else if (request->by < 0 && clock_moves_are_behind_shifts(plan->caller->space))
        result->answer.status = STATUS_WAIT;
    else if (check_duration(result, "the shift", magnitude(request->by)))
        group_op_shift_prepare(plan, request->target,
                               (struct group_shift){request->by, request->dated}, result);
}

void timer_shift_prepare(struct plan *plan, const struct shift_request *request,
                         struct result *result)
{
    if (!check_options(request, result))
        return;
    if (name_is_group(request->target.name))
        prepare_group(plan, request, result);
    else
        prepare_single(plan, request, result);
}
