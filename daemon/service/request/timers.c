/* The operations for timers and their groups. */
#include "daemon/core/timer/timer_set.h"
#include "daemon/service/request/handlers.h"

static struct timer_progress read_timer_progress(const Timerd__TimerState *state)
{
    return (struct timer_progress){.id = state->id,
                                   .due = state->due,
                                   .since_ns = state->since_ns,
                                   .after_ns = state->after_ns,
                                   .seen_ns = state->now_ns,
                                   .has_after = state->has_after_ns,
                                   .has_seen = state->has_now_ns,
                                   .n = state->n,
                                   .dropped = state->dropped,
                                   .pause_count = state->frozen && !state->paused,
                                   .paused = state->paused};
}

static void handle_set(struct call *call)
{
    const Timerd__Set *set = call->request->set;
    struct set_request request = {
        .name = GET_BYTES(*set, name),
        .clock = GET_BYTES(*set, clock),
        .queue = GET_BYTES(*set, queue),
        .payload = GET_BYTES(*set, payload),
        .cron = GET_BYTES(*set, cron),
        .tz = GET_BYTES(*set, tz),
        .tag = call->request->tag,
        .if_id = set->if_id,
        .delay = set->delay,
        .at_ns = set->at_ns,
        .period = set->period,
        .count = set->count,
        .grace_ns = set->grace_ns,
        .priority = set->priority,
        .missed = (enum missed_rule)set->missed,
        .if_exists = (enum if_exists)set->if_exists,
        .has_delay = set->has_delay,
        .has_at = set->has_at_ns,
        .has_period = set->has_period,
        .has_count = set->has_count,
        .has_grace = set->has_grace_ns,
        .frames = set->frames,
        .paused = set->paused,
    };
    struct timer_progress progress;
    struct timer_past past;

    if (set->restore) {
        progress = read_timer_progress(set->restore);
        request.progress = &progress;
        request.clock_id = set->restore->clock_id;
    }
    if (set->past) {
        past = (struct timer_past){set->past->id, set->past->n, set->past->finished,
                                   set->past->first_by_period};
        request.past = &past;
    }
    if ((!set->past || check_known_fields(&set->past->base, call->result)) &&
        check_enum(call, &timerd__missed__descriptor, set->missed) &&
        check_enum(call, &timerd__if_exists__descriptor, set->if_exists))
        timer_set(call->client, &request, call->result);
}

struct cancel_request read_cancel(const Timerd__Cancel *cancel)
{
    return (struct cancel_request){
        .target = TARGET_WITH_LIFETIME(cancel),
        .if_id = cancel->if_id,
        .keep_fired = cancel->keep_fired,
        .clock = GET_BYTES(*cancel, clock),
        .has_min_priority = cancel->has_min_priority,
        .min_priority = cancel->min_priority,
        .dry_run = cancel->dry_run,
    };
}

static void handle_cancel(struct call *call)
{
    struct cancel_request request = read_cancel(call->request->cancel);

    if (check_enum(call, &timerd__lifetime__descriptor, (int)request.target.lifetime))
        timer_cancel(call->client, &request, call->result);
}

static void handle_shift(struct call *call)
{
    const Timerd__Shift *shift = call->request->shift;
    struct shift_request request = {
        .target = TARGET(shift),
        .if_id = shift->if_id,
        .has_by = shift->has_by,
        .has_at_least = shift->has_at_least,
        .by = shift->by,
        .at_least = shift->at_least,
        .frames = shift->frames,
    };

    timer_shift(call->client, &request, call->result);
}

struct pause_request read_pause(const Timerd__Pause *pause)
{
    return (struct pause_request){
        .target = TARGET(pause),
        .ephemeral = pause->ephemeral,
        .has_min_priority = pause->has_min_priority,
        .min_priority = pause->min_priority,
    };
}

static void handle_pause(struct call *call)
{
    struct pause_request request = read_pause(call->request->pause);

    timer_pause(call->client, &request, call->result);
}

static void handle_resume(struct call *call)
{
    struct target target = TARGET_WITH_LIFETIME(call->request->resume);

    if (check_enum(call, &timerd__lifetime__descriptor, (int)target.lifetime))
        timer_resume(call->client, target, call->result);
}

static void handle_fire(struct call *call)
{
    const Timerd__FireNow *fire = call->request->fire;

    timer_fire_now(call->client, TARGET(fire), fire->last, call->result);
}

const struct operation timer_operations[OPERATIONS] = {
    [TIMERD__REQUEST__OP_SET] = {handle_set, true, ORDER_DURABLE, NULL},
    [TIMERD__REQUEST__OP_CANCEL] = {handle_cancel, true, ORDER_DURABLE, NULL},
    [TIMERD__REQUEST__OP_SHIFT] = {handle_shift, true, ORDER_DURABLE, NULL},
    [TIMERD__REQUEST__OP_PAUSE] = {handle_pause, true, ORDER_MIXED, NULL},
    [TIMERD__REQUEST__OP_RESUME] = {handle_resume, true, ORDER_MIXED, NULL},
    [TIMERD__REQUEST__OP_FIRE] = {handle_fire, true, ORDER_DURABLE, NULL},
};
