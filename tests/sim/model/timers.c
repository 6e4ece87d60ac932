/* The orders that are about one timer. */
#include <stdlib.h>

#include "tests/sim/model/effects.h"

void act_fire(const struct act *act, int slot, int64_t due)
{
    struct model_timer *timer = &act->side->timers[slot];

    act_expect(act, (struct expected){.id = timer->id,
                                      .n = ++timer->n,
                                      .due = due,
                                      .slot = slot,
                                      .clock = act->side->clock_of[slot]});
    act->side->has_fired[slot] = true;
    timer->left += timer->period;
    timer->armed = timer->n < timer->count;
    timer->spent = !timer->armed && act->order->side == DURABLE;
}

/* The library drops an ephemeral timer's fires that have not been delivered by now. */
void act_end_timer(const struct act *act, enum side which, int slot)
{
    struct model_side *side = &act->model->side[which];

    side->timers[slot] = (struct model_timer){0};
    for (size_t i = side->expected_count; i-- > 0 && which == EPHEMERAL;) {
        struct expected *expected = &side->expected[i];

        if (expected->cause < act->order->seen && !act->model->has_paused)
            break;
        expected->may_be_dropped |= expected->slot == slot;
    }
}

static const struct model_clock *clock_of(const struct act *act)
{
    return &act->side->clocks[act->side->clock_of[act->order->slot]];
}

void effect_set(const struct act *act)
{
    const struct order *order = act->order;

    EXPECT("status", act->answer->status, clock_of(act)->exists ? TIMERD_OK : TIMERD_NOT_FOUND);
    if (!clock_of(act)->exists)
        return;
    act_take_id(act);
    act_end_timer(act, order->side, order->slot);
    *act->timer = (struct model_timer){.armed = true,
                                       .id = act->answer->id,
                                       .count = order->count,
                                       .left = order->amount,
                                       .period = order->period,
                                       .priority = order->priority};
    EXPECT("state", act->answer->state, model_state(act->side, order->slot));
    EXPECT("an eta on a manual clock:", act->answer->has_eta, false);
}

/* In a serial queue, the tasks that no worker has seen are the newest. */
static void cancel(const struct act *act)
{
    uint64_t withdrawn = act->answer->withdrawn;
    int64_t left = act->timer->armed ? act->timer->left : 0;

    EXPECT("left", act->answer->left, left);
    path_reach_if(left > 0, PATH_CANCEL_WITH_TIME_LEFT);
    for (size_t i = act->side->expected_count; i-- > 0 && withdrawn > 0;) {
        struct expected *expected = &act->side->expected[i];

        if (expected->n > 0 && expected->id == act->timer->id) {
            expected->withdrawn = true;
            withdrawn--;
        }
    }
    EXPECT("withdrawn tasks that it never fired:", withdrawn, 0);
    act_end_timer(act, act->order->side, act->order->slot);
}

int64_t model_timer_shift(struct model_timer *timer, int64_t by)
{
    int64_t moved = timer->left + by < 0 ? -timer->left : by;

    timer->left += moved;
    return moved;
}

static int64_t share_of_time_left(const struct act *act)
{
    int64_t share = act->timer->left * llabs(act->order->amount) / MILLION;
    int64_t least = act->order->period;

    path_reach(share < least ? PATH_SHIFT_BY_MINIMUM : PATH_SHIFT_BY_SHARE);
    return (share < least ? least : share) * (act->order->amount < 0 ? -1 : 1);
}

static void shift(const struct act *act)
{
    int64_t by = act->order->verb == SHIFT_SHARE ? share_of_time_left(act) : act->order->amount;
    int64_t moved = model_timer_shift(act->timer, by);

    EXPECT("moved", act->answer->moved, moved);
    EXPECT("left", act->answer->left, act->timer->left);
}

/* Whether the timer is there to be changed. For a spent one, that depends on the workers' pace. */
static bool is_there(const struct act *act)
{
    timerd_status status = act->answer->status;
    enum verb verb = act->order->verb;

    if (act->timer->armed)
        EXPECT("status", status, TIMERD_OK);
    else if (act->timer->spent && (status == TIMERD_TOO_LATE || verb == CANCEL))
        return status == TIMERD_OK;
    else if (act->order->side == DURABLE || verb == SHIFT || verb == SHIFT_SHARE ||
             status != TIMERD_OK)
        EXPECT("status", status, TIMERD_NOT_FOUND);
    return act->timer->armed;
}

void effect_change_timer(const struct act *act)
{
    enum verb verb = act->order->verb;

    act->model->has_paused |= verb == PAUSE && act->order->side == EPHEMERAL;
    if (!is_there(act)) {
        if (verb == CANCEL && act->order->side == EPHEMERAL)
            act_end_timer(act, EPHEMERAL, act->order->slot);
    } else if (verb == CANCEL) {
        cancel(act);
    } else if (verb == FIRE) {
        act_fire(act, act->order->slot, clock_of(act)->now);
    } else if (verb == PAUSE || verb == RESUME) {
        act->timer->paused = verb == PAUSE;
    } else {
        shift(act);
    }
}

void effect_speed_up(const struct act *act)
{
    const struct order **first = &act->model->first_speed_up[act->order->slot];

    EXPECT("replayed", act->answer->replayed, *first != NULL);
    if (*first) {
        EXPECT("status", act->answer->status, (*first)->answer.status);
        EXPECT("left", act->answer->left, (*first)->answer.left);
        return;
    }
    *first = act->order;
    effect_change_timer(act);
}
