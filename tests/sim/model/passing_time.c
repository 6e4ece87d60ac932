/* The orders that change a clock or move the root, and the fires that follow from them. */
#include "tests/sim/model/effects.h"

void effect_change_clock(const struct act *act)
{
    const struct order *order = act->order;
    struct model_clock *clock = &act->side->clocks[order->slot];
    bool creates = order->verb == CREATE_CLOCK;

    EXPECT("status", act->answer->status, clock->exists || creates ? TIMERD_OK : TIMERD_NOT_FOUND);
    act->model->has_paused |= order->verb == PAUSE_CLOCK && order->side == EPHEMERAL;
    if (creates)
        EXPECT("created", act->answer->created, !clock->exists);
    if (creates && !clock->exists)
        *clock = NEW_CLOCK;
    else if (clock->exists && (order->verb == SCALE || order->verb == SCALE_FOR))
        chain_scale(clock, order->amount, order->period);
    else if (clock->exists && !creates)
        chain_pause(clock, order->verb == PAUSE_CLOCK);
}

static void pass(struct model_side *side, int64_t time)
{
    int64_t before[CLOCKS];

    for (int clock = 0; clock < CLOCKS; clock++)
        before[clock] = side->clocks[clock].now;
    chain_pass(side->clocks, time);
    for (int slot = 0; slot < SLOTS; slot++) {
        int clock = side->clock_of[slot];

        if (!model_is_frozen(side, slot))
            side->timers[slot].left -= side->clocks[clock].now - before[clock];
    }
    side->instant++;
}

/* How much of the root's time must pass until the timer in `slot` is due, or NEVER. */
static int64_t time_until_due(const struct model_side *side, int slot)
{
    if (!side->timers[slot].armed || model_is_frozen(side, slot))
        return NEVER;
    return chain_time_until(side->clocks, side->clock_of[slot], side->timers[slot].left);
}

static bool goes_first(const struct model_timer *a, const struct model_timer *b, bool in_tick)
{
    if (a->priority != b->priority && (in_tick || a->left == b->left))
        return a->priority < b->priority;
    return a->left != b->left ? a->left < b->left : a->id < b->id;
}

/* The slot of the timer that is the first of those that are due, or -1. */
static int first_due(const struct model_side *side, bool in_tick)
{
    int first = -1;

    for (int slot = 0; slot < SLOTS; slot++) {
        if (side->timers[slot].left <= 0 && time_until_due(side, slot) == 0 &&
            (first < 0 || goes_first(&side->timers[slot], &side->timers[first], in_tick)))
            first = slot;
    }
    return first;
}

static void fire_what_is_due(const struct act *act, bool in_tick)
{
    for (int slot; (slot = first_due(act->side, in_tick)) >= 0;) {
        const struct model_clock *clock = &act->side->clocks[act->side->clock_of[slot]];

        path_reach_if(clock->scale != MILLION, PATH_FIRE_ON_SCALED_CLOCK);
        act_fire(act, slot, clock->now + act->side->timers[slot].left);
    }
}

void effect_advance(const struct act *act)
{
    int64_t to_go = act->order->amount;

    do {
        int64_t time = to_go;

        for (int slot = 0; slot < SLOTS; slot++) {
            int64_t until_due = time_until_due(act->side, slot);

            time = until_due < time ? until_due : time;
        }
        pass(act->side, time);
        fire_what_is_due(act, false);
        to_go -= time;
    } while (to_go > 0);
    EXPECT("moved", act->answer->moved, act->order->amount);
}

void effect_tick(const struct act *act)
{
    for (uint64_t i = 0; i < act->order->count; i++) {
        pass(act->side, act->order->amount);
        fire_what_is_due(act, true);
    }
}
