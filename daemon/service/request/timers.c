/* The handlers for timers and groups of timers. See struct handler in request.h. */
#include "daemon/core/timer/timer_change.h"
#include "daemon/core/timer/timer_set.h"
#include "daemon/core/timer/timer_shift.h"
#include "daemon/service/request/request.h"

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
                                   .paused = state->paused,
                                   .has_had_shift = state->has_group_seq};
}

static void prepare_set(struct call *call, struct plan *plan)
{
    const Timerd__Set *set = call->request->set;
    struct set_request request = {
        .name = GET_BYTES(*set, name),
        .tag = call->request->tag,
        .frames = set->frames,
        .clock_is_default = set->clock_is_default,
#define NUMBER(ID, member, field, type, ...)                                                       \
    .field = (type)set->field, .has_##field = set->has_##field,
#define TEXT(ID, member, field, ...) .field = GET_BYTES(*set, field),
#include "proto/timer_spec.def"
    };
    struct timer_progress progress;
    struct timer_past past;

    if (set->restore) {
        progress = read_timer_progress(set->restore);
        request.progress = &progress;
        request.clock_id = set->restore->clock_id;
        request.cycle_offset_ns = set->restore->cycle_offset_ns;
        request.has_cycle_offset = set->restore->has_cycle_offset_ns;
    }
    if (set->past) {
        past = (struct timer_past){
            .id = set->past->id,
            .n = set->past->n,
            .finished = set->past->finished,
            .first_by_period = set->past->first_by_period,
            .tasks_follow = call->is_unpacked,
            .has_left = set->past->has_left,
            .left = set->past->left,
            .dt_ns = set->past->dt_ns,
            .dropped = set->past->dropped,
        };
        request.past = &past;
        request.cycle_offset_ns = set->past->cycle_offset_ns;
        request.has_cycle_offset = set->past->has_cycle_offset_ns;
    }
    timer_set_prepare(plan, &request, call->result);
}

static struct cancel_request read_cancel(const struct call *call)
{
    const Timerd__Cancel *cancel = call->request->cancel;

    return (struct cancel_request){
        .target = call->target,
        .if_id = cancel->if_id,
        .keep_fired = cancel->keep_fired,
        .clock = GET_BYTES(*cancel, clock),
        .has_min_priority = cancel->has_min_priority,
        .min_priority = cancel->min_priority,
        .dry_run = cancel->dry_run,
    };
}

static void prepare_cancel(struct call *call, struct plan *plan)
{
    struct cancel_request request = read_cancel(call);

    timer_cancel_prepare(plan, &request, call->result);
}

static void redo_cancel(struct call *call, struct plan *plan, struct result *outcome)
{
    struct cancel_request cancel = read_cancel(call);
    char id[CLIENT_ID_SIZE];

    if (target_narrow_to_own(call->client, &cancel.target, id))
        timer_cancel_prepare(plan, &cancel, outcome);
}

static struct shift_request read_shift(const struct call *call)
{
    const Timerd__Shift *shift = call->request->shift;

    return (struct shift_request){
        .target = call->target,
        .if_id = shift->if_id,
        .has_by = shift->has_by,
        .has_at_least = shift->has_at_least,
        .has_by_share = shift->has_by_share,
        .by = shift->by,
        .at_least = shift->at_least,
        .by_share = shift->by_share,
        .min = shift->min,
        .frames = shift->frames,
        .dated = shift->dated,
    };
}

static void prepare_shift(struct call *call, struct plan *plan)
{
    struct shift_request request = read_shift(call);

    timer_shift_prepare(plan, &request, call->result);
}

static void redo_shift(struct call *call, struct plan *plan, struct result *outcome)
{
    struct shift_request shift = read_shift(call);
    char id[CLIENT_ID_SIZE];

    if (target_narrow_to_own(call->client, &shift.target, id))
        timer_shift_prepare(plan, &shift, outcome);
}

static struct pause_request read_pause(const struct call *call)
{
    const Timerd__Pause *pause = call->request->pause;

    return (struct pause_request){
        .target = call->target,
        .ephemeral = pause->ephemeral,
        .has_min_priority = pause->has_min_priority,
        .min_priority = pause->min_priority,
    };
}

static void prepare_pause(struct call *call, struct plan *plan)
{
    struct pause_request request = read_pause(call);

    timer_pause_prepare(plan, &request, call->result);
}

/* A durable flag has survived the reconnect, so only an ephemeral pause is done again. */
static void redo_pause(struct call *call, struct plan *plan, struct result *outcome)
{
    struct pause_request pause = read_pause(call);
    bool durable = !pause.ephemeral && !client_scope_picks_clients(pause.target.client);
    char id[CLIENT_ID_SIZE];

    if (!durable && target_narrow_to_own(call->client, &pause.target, id))
        timer_pause_prepare(plan, &pause, outcome);
}

static void prepare_resume(struct call *call, struct plan *plan)
{
    timer_resume_prepare(plan, call->target, call->result);
}

static void redo_resume(struct call *call, struct plan *plan, struct result *outcome)
{
    struct target target = call->target;
    char id[CLIENT_ID_SIZE];

    if (target.client.data && target_narrow_to_own(call->client, &target, id))
        timer_resume_prepare(plan, target, outcome);
}

static void prepare_fire(struct call *call, struct plan *plan)
{
    const Timerd__FireNow *fire = call->request->fire;

    timer_fire_prepare(plan, call->target, fire->last, call->result);
}

const struct handler set_handler = {.prepare = prepare_set};
const struct handler cancel_handler = {.prepare = prepare_cancel, .redo = redo_cancel};
const struct handler shift_handler = {.prepare = prepare_shift, .redo = redo_shift};
const struct handler pause_handler = {.prepare = prepare_pause, .redo = redo_pause};
const struct handler resume_handler = {.prepare = prepare_resume, .redo = redo_resume};
const struct handler fire_handler = {.prepare = prepare_fire};
