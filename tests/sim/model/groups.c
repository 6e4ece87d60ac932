/* The orders that are about a group of slots, the whole town or the crowd. */
#include "tests/sim/model/effects.h"

static bool is_in_group(const struct act *act, int slot)
{
    return slot / SLOTS_PER_GROUP == act->order->slot;
}

/* A timer whose last fire has been handed out is passed over, and stays spent. */
static void cancel_unless_spent(const struct act *act, enum side which, int slot)
{
    if (!act->model->side[which].timers[slot].spent)
        act_end_timer(act, which, slot);
}

void effect_cancel_group(const struct act *act)
{
    uint64_t armed = 0;
    uint64_t spent = 0;

    for (int slot = 0; slot < SLOTS; slot++) {
        if (!is_in_group(act, slot))
            continue;
        armed += act->side->timers[slot].armed;
        spent += act->side->timers[slot].spent;
        cancel_unless_spent(act, act->order->side, slot);
    }
    if (act->order->side == DURABLE &&
        (act->answer->count < armed || act->answer->count > armed + spent))
        EXPECT("count", act->answer->count, armed);
}

/* Shifts the armed timers in the slots from `first` on, and returns how many those are. */
static uint64_t shift_slots(const struct act *act, enum side which, int first, int slots)
{
    uint64_t armed = 0;

    for (int slot = first; slot < first + slots; slot++) {
        struct model_timer *timer = &act->model->side[which].timers[slot];

        if (timer->armed) {
            model_timer_shift(timer, act->order->amount);
            armed++;
        }
    }
    return armed;
}

/* The count may lack ephemeral timers that were shifted only after a reconnect. */
static void check_shifted(const struct act *act, uint64_t durable, uint64_t ephemeral)
{
    uint64_t count = act->answer->count;

    if (!act->order->met_outage || count < durable || count > durable + ephemeral)
        EXPECT("count", count, durable + ephemeral);
    path_reach_if(durable > 0, PATH_SHIFT_OF_DURABLE_GROUP);
    path_reach_if(ephemeral > 0, PATH_SHIFT_OF_EPHEMERAL_GROUP);
}

void effect_shift_group(const struct act *act)
{
    enum side side = act->order->side;
    uint64_t armed = shift_slots(act, side, act->order->slot * SLOTS_PER_GROUP, SLOTS_PER_GROUP);

    check_shifted(act, side == DURABLE ? armed : 0, side == EPHEMERAL ? armed : 0);
}

void effect_pause_group(const struct act *act)
{
    const struct order *order = act->order;
    bool paused = order->verb == PAUSE_GROUP;
    uint64_t changed = 0;

    for (int slot = 0; slot < SLOTS && act->side->group_paused[order->slot] != paused; slot++)
        changed += is_in_group(act, slot) && act->side->timers[slot].armed;
    act->side->group_paused[order->slot] = paused;
    act->model->has_paused |= paused && order->side == EPHEMERAL;
    if (order->side == DURABLE)
        EXPECT("count", act->answer->count, changed);
}

void effect_cancel_all(const struct act *act)
{
    for (int slot = 0; slot < SLOTS; slot++) {
        cancel_unless_spent(act, EPHEMERAL, slot);
        cancel_unless_spent(act, DURABLE, slot);
    }
    act->model->crowd.size = 0;
}

/* The amount is far below the week to which the audit rounds the crowd's time left. */
void effect_shift_all(const struct act *act)
{
    check_shifted(act, act->model->crowd.size + shift_slots(act, DURABLE, 0, SLOTS),
                  shift_slots(act, EPHEMERAL, 0, SLOTS));
}

void effect_change_crowd(const struct act *act)
{
    struct model_crowd *crowd = &act->model->crowd;
    enum verb verb = act->order->verb;

    if (verb == JOIN_CROWD) {
        crowd->size++;
        crowd->shifted_before[act->index] = crowd->shifted;
    } else if (verb == CANCEL_CROWD) {
        EXPECT("count", act->answer->count, crowd->size);
        crowd->size = 0;
    } else if (verb == SHIFT_CROWD) {
        EXPECT("count", act->answer->count, crowd->size);
        crowd->shifted += act->order->amount;
        path_reach_if(crowd->size > 0, act->order->met_outage ? PATH_SHIFT_OF_CROWD_ACROSS_OUTAGE
                                                              : PATH_SHIFT_OF_CROWD);
    } else {
        EXPECT("count", act->answer->count,
               crowd->paused == (verb == PAUSE_CROWD) ? 0 : crowd->size);
        crowd->paused = verb == PAUSE_CROWD;
    }
}
