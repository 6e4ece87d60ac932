/* The handlers for clocks. See struct handler in request.h. */
#include "daemon/core/clock/clock.h"
#include "daemon/core/clock/clock_advance.h"
#include "daemon/service/request/request.h"

static void prepare_clock_create(struct call *call, struct plan *plan)
{
    const Timerd__ClockCreate *create = call->request->clock_create;
    struct clock_create_request request = {
        .name = GET_BYTES(*create, name),
        .ephemeral = create->ephemeral,
        .follow = create->follow,
        .dated = create->dated,
#define NUMBER(ID, member, field, type, ...)                                                       \
    .field = (type)GIVEN_OR_DEFAULT(*create, field, __VA_ARGS__),                                  \
    .has_##field = create->has_##field,
#define TEXT(ID, member, field, ...) .field = GET_BYTES(*create, field),
#include "proto/clock_spec.def"
    };
    struct clock_progress progress;
    struct clock_past past;

    if (create->restore) {
        const Timerd__ClockState *state = create->restore;

        progress = (struct clock_progress){
            .time = {state->anchor_ns, state->parent_anchor_ns, request.scale},
            .ticks = {state->anchor_ticks, state->parent_anchor_ticks, SCALE_ONE},
            .bend = {state->scale_end_ns, state->next_scale},
            .carry = state->carry,
            .has_bend = state->has_scale_end_ns,
            .paused = state->paused,
        };
        request.progress = &progress;
        request.parent_id = state->parent_id;
    }
    if (create->past) {
        past = (struct clock_past){create->past->now_ns, create->past->ticks, create->past->paused,
                                   create->past->scale_left_ns, create->past->next_scale};
        request.past = &past;
    }
    clock_create_prepare(plan, &request, call->result);
}

/* The clock was created before, but this connection does not follow it yet. */
static void replay_clock_create(struct call *call)
{
    const Timerd__ClockCreate *create = call->request->clock_create;
    struct result ignored; /* the clock may have been removed since */

    result_init(&ignored);
    if (create->follow)
        clock_follow(call->client, GET_BYTES(*create, name), &ignored);
    /* The answer would claim that the clock is followed. The client will ask again. */
    if (ignored.no_memory)
        session_drop(call->session, NO_MEMORY_MESSAGE);
}

static void prepare_clock_scale(struct call *call, struct plan *plan)
{
    const Timerd__ClockScale *scale = call->request->clock_scale;

    if (scale->has_for_ns)
        clock_scale_for_prepare(plan, call->target, scale->scale, scale->for_ns, call->result);
    else
        clock_scale_prepare(plan, call->target, scale->scale, call->result);
}

static void prepare_clock_pause(struct call *call, struct plan *plan)
{
    clock_pause_prepare(plan, call->target, call->request->clock_pause->paused, call->result);
}

static void prepare_clock_hold(struct call *call, struct plan *plan)
{
    const Timerd__ClockHold *hold = call->request->clock_hold;

    /* A repeat under the key would answer OK to a client that holds nothing. */
    if (call->request->once)
        result_refuse(call->result, STATUS_INVALID,
                      "a hold ends with its connection, so it takes no once key");
    else
        clock_hold_prepare(plan, call->target.name, hold->id, hold->held, call->result);
}

static void prepare_clock_remove(struct call *call, struct plan *plan)
{
    bool force = call->request->clock_remove->force;

    if (name_is_group(call->target.name))
        clock_remove_group_prepare(plan, call->target, force, call->result);
    else
        clock_remove_prepare(plan, call->target, force, call->result);
}

/* The group's durable clocks are gone, but the caller has restored its own. */
static void redo_clock_remove(struct call *call, struct plan *plan, struct result *outcome)
{
    struct target target = call->target;
    char id[CLIENT_ID_SIZE];

    if (target_narrow_to_own(call->client, &target, id))
        clock_remove_group_prepare(plan, target, call->request->clock_remove->force, outcome);
}

/*
 * If this is the tick or advance that a reconnect cut short, prepares only the part of `whole` that
 * is left. Returns false for any other request.
 */
static bool continue_move(struct call *call, struct plan *plan, struct unfinished_move whole)
{
    const struct request_state *state = &call->session->request;

    if (state->cut_move_seq == 0 || state->cut_move_seq != call->request->seq ||
        state->cut_move_done < 0)
        return false;
    whole.done = time_min(state->cut_move_done, time_max(whole.left, 0));
    whole.left -= whole.done;
    clock_continue_move_prepare(plan, call->target, &whole, call->result);
    return true;
}

static void prepare_clock_tick(struct call *call, struct plan *plan)
{
    const Timerd__ClockTick *tick = call->request->clock_tick;
    uint64_t frames = tick->has_frames ? tick->frames : 1;
    struct unfinished_move whole = {.ticks = true, .left = (int64_t)frames, .dt_ns = tick->dt_ns};

    if (frames > TICKS_PER_REQUEST_MAX || !continue_move(call, plan, whole))
        clock_tick_prepare(plan, call->target, tick->dt_ns, frames, call->result);
}

static void prepare_clock_advance(struct call *call, struct plan *plan)
{
    const Timerd__ClockAdvance *advance = call->request->clock_advance;
    enum advance_mode mode = (enum advance_mode)advance->mode;
    /* A step that was cut short has reached its deadline, so only its fires are left. */
    struct unfinished_move whole = {
        .left = mode < ADVANCE_STEP
                    ? advance->by_ns
                    : time_min(advance->by_ns, call->session->request.cut_move_done),
        .mode = mode};

    if (!continue_move(call, plan, whole))
        clock_advance_prepare(plan, call->target, advance->by_ns, mode, call->result);
}

/* The clock has moved already, but the caller's restored timers on it have yet to fire. */
static void redo_move(struct call *call, struct plan *plan, struct result *outcome)
{
    if (call->result->answer.status == STATUS_OK)
        clock_fire_own_due_prepare(plan, call->target, outcome);
}

static void handle_get_unsettled(struct call *call)
{
    call->result->answer.count = clock_settle_count_open(call->client);
}

static void handle_clock_follow(struct call *call)
{
    const Timerd__ClockFollow *follow = call->request->clock_follow;

    if (follow->id != 0 && (!follow->stop || follow->has_name))
        result_refuse(call->result, STATUS_INVALID,
                      "a clock's id goes with stop, in place of its name");
    else if (follow->stop)
        clock_unfollow(call->client, follow->id, GET_BYTES(*follow, name), call->result);
    else
        clock_follow(call->client, GET_BYTES(*follow, name), call->result);
}

const struct handler clock_create_handler = {.prepare = prepare_clock_create,
                                             .replay = replay_clock_create};
const struct handler clock_scale_handler = {.prepare = prepare_clock_scale};
const struct handler clock_pause_handler = {.prepare = prepare_clock_pause};
const struct handler clock_hold_handler = {.prepare = prepare_clock_hold};
const struct handler clock_remove_handler = {.prepare = prepare_clock_remove,
                                             .redo = redo_clock_remove};
const struct handler clock_tick_handler = {.prepare = prepare_clock_tick, .redo = redo_move};
const struct handler clock_advance_handler = {.prepare = prepare_clock_advance, .redo = redo_move};
const struct handler clock_follow_handler = {.handle = handle_clock_follow};
const struct handler get_unsettled_handler = {.handle = handle_get_unsettled};
