#include "tests/sim/model/model.h"

#include <string.h>

#include "tests/sim/model/effects.h"

enum {
    /* So many tasks, or fewer, fit into the payload of a move. */
    TASKS_THAT_FIT = 200
};

void model_reset(struct model *model, bool uses_chain)
{
    for (int i = 0; i < SIDES; i++) {
        struct model_side *side = &model->side[i];

        memset(side, 0, offsetof(struct model_side, expected));
        for (int clock = 0; clock < CLOCKS - (i == DURABLE); clock++)
            side->clocks[clock] = NEW_CLOCK;
        for (int slot = 0; slot < SLOTS && uses_chain; slot++)
            side->clock_of[slot] = (int)roll(CLOCKS);
    }
    memset(&model->crowd, 0, offsetof(struct model_crowd, shifted_before));
    memset(model->first_speed_up, 0, sizeof model->first_speed_up);
    model->queue_paused = model->has_paused = false;
    model->keyed_commit = NULL;
    model->highest_id = 0;
}

bool model_is_frozen(const struct model_side *side, int slot)
{
    return side->timers[slot].paused || side->group_paused[slot / SLOTS_PER_GROUP];
}

timerd_timer_state model_state(const struct model_side *side, int slot)
{
    return model_is_frozen(side, slot) || chain_is_stopped(side->clocks, side->clock_of[slot])
               ? TIMERD_TIMER_PAUSED
               : TIMERD_TIMER_ARMED;
}

void act_expect(const struct act *act, struct expected expected)
{
    REQUIRE(act->side->expected_count < EXPECTED_MAX, "the model has no room");
    expected.cause = act->index;
    expected.instant = act->side->instant;
    act->side->expected[act->side->expected_count++] = expected;
}

void act_take_id(const struct act *act)
{
    /* An ephemeral one is new after a reconnect, and may then be above those of later orders. */
    if (act->order->side == EPHEMERAL)
        return;
    REQUIRE(act->answer->id > act->model->highest_id, "order %zu has an id that does not rise",
            act->index);
    act->model->highest_id = act->answer->id;
}

static void push(const struct act *act)
{
    act_take_id(act);
    act_expect(act, (struct expected){.id = act->answer->id, .slot = -1});
}

static void pause_queue(const struct act *act)
{
    act->model->queue_paused = act->order->verb == PAUSE_QUEUE;
}

/* Whether a task is running, and how many still wait, depends on the workers' pace. */
static void pack(const struct act *act)
{
    timerd_status status = act->answer->status;
    size_t tasks = act->side->expected_count;

    if (status == TIMERD_CONFLICT && tasks > 0) {
        path_reach(PATH_PACK_MEETS_RUNNING_TASK);
    } else if (status == TIMERD_LIMIT && (act->model->crowd.size > 0 || tasks > TASKS_THAT_FIT)) {
        path_reach(PATH_PACK_IS_TOO_LARGE);
    } else {
        EXPECT("status", status, TIMERD_OK);
        act_take_id(act);
        for (int clock = 0; clock < CLOCKS; clock++)
            act->side->clocks[clock].fraction = 0;
        path_reach_if(act->order->met_outage, PATH_PACK_ACROSS_OUTAGE);
        path_reach_if(act->model->crowd.size > 0, PATH_PACK_WITH_CROWD);
        path_reach_if(act->side->clocks[1].scale_left > 0, PATH_PACK_WITH_EXPIRING_SCALE);
    }
}

struct act act_of(struct model *model, const struct order *order, size_t index)
{
    struct model_side *side = &model->side[order->side];

    return (struct act){model, side, &side->timers[order->slot], order, &order->answer, index};
}

void act_apply(const struct act *act)
{
    static void (*const effects[VERBS])(const struct act *) = {
        [SET] = effect_set,
        [CANCEL] = effect_change_timer,
        [SHIFT] = effect_change_timer,
        [SHIFT_SHARE] = effect_change_timer,
        [PAUSE] = effect_change_timer,
        [RESUME] = effect_change_timer,
        [FIRE] = effect_change_timer,
        [SPEED_UP] = effect_speed_up,
        [CANCEL_GROUP] = effect_cancel_group,
        [SHIFT_GROUP] = effect_shift_group,
        [PAUSE_GROUP] = effect_pause_group,
        [RESUME_GROUP] = effect_pause_group,
        [CREATE_CLOCK] = effect_change_clock,
        [SCALE] = effect_change_clock,
        [SCALE_FOR] = effect_change_clock,
        [PAUSE_CLOCK] = effect_change_clock,
        [RESUME_CLOCK] = effect_change_clock,
        [ADVANCE] = effect_advance,
        [TICK] = effect_tick,
        [CANCEL_ALL] = effect_cancel_all,
        [SHIFT_ALL] = effect_shift_all,
        [PUSH] = push,
        [COMMIT] = effect_commit,
        [PACK] = pack,
        [PAUSE_QUEUE] = pause_queue,
        [RESUME_QUEUE] = pause_queue,
        [JOIN_CROWD] = effect_change_crowd,
        [CANCEL_CROWD] = effect_change_crowd,
        [SHIFT_CROWD] = effect_change_crowd,
        [PAUSE_CROWD] = effect_change_crowd,
        [RESUME_CROWD] = effect_change_crowd,
    };
    enum verb verb = act->order->verb;
    bool may_be_refused =
        target_of(verb) == A_TIMER || target_of(verb) == A_CLOCK || verb == COMMIT || verb == PACK;

    if (!may_be_refused)
        EXPECT("status", act->answer->status, TIMERD_OK);
    act->side->instant++;
    effects[verb](act);
}

void model_apply(struct model *model, const struct order *order, size_t index)
{
    struct act act = act_of(model, order, index);

    /*
     * A request that a full disk refused must have changed nothing, or later answers will differ.
     * A step is applied with its commit.
     */
    if (order->answer.status == TIMERD_UNAVAILABLE)
        path_reach_if(order->verb == COMMIT, PATH_TRANSACTION_ON_FULL_DISK);
    else if (!order->is_step)
        act_apply(&act);
}
