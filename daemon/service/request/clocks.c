/* The operations for clocks. */
#include "daemon/core/clock/clock_advance.h"
#include "daemon/core/clock/clock_remove.h"
#include "daemon/core/clock/clock_settle.h"
#include "daemon/service/request/handlers.h"

static void handle_clock_create(struct call *call)
{
    const Timerd__ClockCreate *create = call->request->clock_create;
    struct clock_create_request request = {
        .name = GET_BYTES(*create, name),
        .parent = GET_BYTES(*create, parent),
        .ephemeral = create->ephemeral,
        .manual = create->manual,
        .follow = create->follow,
        .freezes = create->freeze,
        .dated = create->dated,
        .has_start = create->has_start_ns,
        .has_fps = create->has_fps,
        .has_max_step = create->has_max_step_ns,
        .start_ns = create->start_ns,
        .scale = create->has_scale ? create->scale : SCALE_ONE,
        .fps = create->fps,
        .max_step_ns = create->max_step_ns,
    };
    struct clock_progress progress;
    struct clock_past past;

    if (create->restore) {
        const Timerd__ClockState *state = create->restore;

        progress = (struct clock_progress){
            .time = {state->anchor_ns, state->parent_anchor_ns, request.scale},
            .ticks = {state->anchor_ticks, state->parent_anchor_ticks, SCALE_ONE},
            .carry = state->carry,
            .paused = state->paused,
        };
        request.progress = &progress;
        request.parent_id = state->parent_id;
    }
    if (create->past) {
        past =
            (struct clock_past){{create->past->now_ns, create->past->ticks}, create->past->paused};
        request.past = &past;
    }
    if (!create->past || check_known_fields(&create->past->base, call->result))
        clock_create(call->client, &request, call->result);
}

static void replay_clock_create(struct call *call)
{
    const Timerd__ClockCreate *create = call->request->clock_create;
    struct result ignored; /* the clock may have been removed since */

    result_init(&ignored);
    if (!create->follow)
        return;
    do
        clock_follow(call->client, GET_BYTES(*create, name), &ignored);
    while (headroom_retry(&call->session->service->core.headroom, DEMAND_TRAFFIC, &ignored));
}

static void handle_clock_scale(struct call *call)
{
    const Timerd__ClockScale *scale = call->request->clock_scale;

    clock_scale(call->client, TARGET(scale), scale->scale, call->result);
}

static void handle_clock_pause(struct call *call)
{
    const Timerd__ClockPause *pause = call->request->clock_pause;

    clock_pause(call->client, TARGET(pause), pause->paused, call->result);
}

static void handle_clock_remove(struct call *call)
{
    const Timerd__ClockRemove *remove = call->request->clock_remove;

    clock_remove(call->client, TARGET(remove), remove->force, call->result);
}

/* Does only the rest of a move that a reconnect cut off. Returns false if this is not that one. */
static bool continue_move(struct call *call, struct target target, struct unfinished_move whole)
{
    const struct session *session = call->session;

    if (session->cut_move_seq == 0 || session->cut_move_seq != call->request->seq ||
        session->cut_move_done < 0)
        return false;
    whole.done = time_min(session->cut_move_done, time_max(whole.left, 0));
    whole.left -= whole.done;
    clock_continue_move(call->client, target, &whole, call->result);
    return true;
}

static void handle_clock_tick(struct call *call)
{
    const Timerd__ClockTick *tick = call->request->clock_tick;
    uint64_t frames = tick->has_frames ? tick->frames : 1;
    struct unfinished_move whole = {.ticks = true, .left = (int64_t)frames, .dt_ns = tick->dt_ns};

    if (frames > TICKS_PER_REQUEST_MAX || !continue_move(call, TARGET(tick), whole))
        clock_tick(call->client, TARGET(tick), tick->dt_ns, frames, call->result);
}

static void handle_clock_advance(struct call *call)
{
    const Timerd__ClockAdvance *advance = call->request->clock_advance;
    enum advance_mode mode = (enum advance_mode)advance->mode;
    /* Of a step that was cut off, only the fires are left. */
    struct unfinished_move whole = {
        .left = mode < ADVANCE_STEP ? advance->by_ns
                                    : time_min(advance->by_ns, call->session->cut_move_done),
        .mode = mode};

    if (check_enum(call, &timerd__clock_advance__mode__descriptor, advance->mode) &&
        !continue_move(call, TARGET(advance), whole))
        clock_advance(call->client, TARGET(advance), advance->by_ns, mode, call->result);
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

const struct operation clock_operations[OPERATIONS] = {
    [TIMERD__REQUEST__OP_CLOCK_CREATE] = {handle_clock_create, true, ORDER_MIXED,
                                          replay_clock_create},
    [TIMERD__REQUEST__OP_CLOCK_SCALE] = {handle_clock_scale, true, ORDER_MIXED, NULL},
    [TIMERD__REQUEST__OP_CLOCK_PAUSE] = {handle_clock_pause, true, ORDER_MIXED, NULL},
    [TIMERD__REQUEST__OP_CLOCK_REMOVE] = {handle_clock_remove, true, ORDER_MIXED, NULL},
    [TIMERD__REQUEST__OP_CLOCK_TICK] = {handle_clock_tick, true, ORDER_MIXED, NULL},
    [TIMERD__REQUEST__OP_CLOCK_ADVANCE] = {handle_clock_advance, true, ORDER_MIXED, NULL},
    [TIMERD__REQUEST__OP_CLOCK_FOLLOW] = {handle_clock_follow, false, ORDER_FREE, NULL},
    [TIMERD__REQUEST__OP_GET_UNSETTLED] = {handle_get_unsettled, false, ORDER_LAST, NULL},
};
