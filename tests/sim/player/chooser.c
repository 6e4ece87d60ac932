#include "tests/sim/player/chooser.h"

#include "tests/sim/player/orders.h"
#include "tests/sim/player/porter.h"
#include "tests/sim/sim.h"

enum {
    STEPS_OF_LONG_TRANSACTION = 40
};

bool chooser_pick_verbs(struct player *player)
{
    bool has_crowd = one_in(8);
    bool uses_chain = one_in(2);

    for (enum verb verb = 0; verb < VERBS; verb++) {
        if (target_of(verb) == THE_CROWD)
            player->gives[verb] = has_crowd;
        else if (target_of(verb) == A_CLOCK)
            player->gives[verb] = uses_chain && !one_in(3);
        else
            player->gives[verb] = verb == SET || !one_in(3);
    }
    player->gives[PACK] = one_in(has_crowd ? 4 : 6);
    player->gives[PAUSE_QUEUE] = player->gives[RESUME_QUEUE] = player->gives[PACK] && !one_in(3);
    player->gives[CREATE_CLOCK] = uses_chain;
    /* A clock that stayed paused would keep the timers below it out of the whole seed. */
    player->gives[RESUME_CLOCK] |= player->gives[PAUSE_CLOCK];
    return uses_chain;
}

static int random_slot(enum verb verb)
{
    if (verb == SPEED_UP)
        return (int)roll(ONCE_KEYS);
    if (verb == CREATE_CLOCK)
        return CLOCKS - 1;
    switch (target_of(verb)) {
    case A_TIMER:
        return (int)roll(SLOTS);
    case A_GROUP:
        return (int)roll(GROUPS);
    case A_CLOCK:
        return (int)roll(CLOCKS - 1) + 1;
    default:
        return 0;
    }
}

static void roll_options_of_set(struct order *order)
{
    order->period = MS(10) * roll(4);
    order->count = order->period ? (uint64_t)roll(order->side == DURABLE ? 6 : 400) + 1 : 1;
    order->priority = order->side == EPHEMERAL ? (int32_t)roll(3) : 0;
}

static struct order random_order(enum verb verb, enum side side)
{
    struct order order = {.verb = verb, .side = side, .slot = random_slot(verb)};

    order.amount = MS(10) * roll(12);
    if (verb == SET) {
        roll_options_of_set(&order);
    } else if (verb == SHIFT || verb == SHIFT_GROUP || verb == SHIFT_ALL) {
        order.amount -= MS(50);
    } else if (verb == SHIFT_SHARE) {
        order.amount = (roll(MILLION) + 1) * (one_in(4) ? 1 : -1);
        order.period = one_in(2) ? MS(10) * roll(4) : 0;
    } else if (verb == SHIFT_CROWD) {
        order.amount = WEEK * (roll(3) + 1) * (one_in(2) ? 1 : -1);
    } else if (verb == SPEED_UP) {
        order.amount = -MS(10);
    } else if (verb == SCALE || verb == SCALE_FOR) {
        order.amount = chain_random_scale();
        order.period = verb == SCALE_FOR ? MS(5) * (roll(one_in(4) ? 400 : 30) + 1) : 0;
    } else if (verb == TICK) {
        order.count = (uint64_t)roll(one_in(8) ? 150 : 3) + 1;
    } else if (verb == ADVANCE && one_in(8)) {
        order.amount *= 30;
    }
    return order;
}

static struct order random_step(const struct player *player)
{
    static const enum verb verbs[] = {
        SET,    SET,  SET,  CANCEL,       CANCEL, SHIFT,     SHIFT_SHARE, PAUSE,
        RESUME, FIRE, PUSH, CREATE_CLOCK, SCALE,  SCALE_FOR, PAUSE_CLOCK, RESUME_CLOCK};
    enum verb verb = verbs[roll(sizeof verbs / sizeof *verbs)];
    struct order step = random_order(player->gives[verb] ? verb : SET, DURABLE);

    step.only_if_new = step.verb == SET && one_in(3);
    return step;
}

/* This is only a guess, since the model has not seen the orders that are still unanswered. */
static bool is_likely_to_pass(const struct player *player, const struct order *steps, size_t index)
{
    const struct order *step = &steps[index];
    enum order_target target = target_of(step->verb);
    bool armed = player->model.side[DURABLE].timers[step->slot].armed;

    for (size_t i = 0; i < index && target != THE_TOWN; i++) {
        if (target_of(steps[i].verb) == target && steps[i].slot == step->slot)
            return (steps[i].verb == CANCEL && step->verb == SET) || steps[i].verb == CREATE_CLOCK;
    }
    if (target == A_TIMER)
        return step->verb == SET ? !step->only_if_new || !armed : armed;
    return true;
}

/* In half of the transactions, one step at a random place is left to chance. */
static void give_new_transaction(struct player *player)
{
    struct order steps[STEPS_OF_LONG_TRANSACTION];
    size_t count = (size_t)roll(one_in(32) ? STEPS_OF_LONG_TRANSACTION : 4) + 1;
    bool lacks_clock =
        player->gives[CREATE_CLOCK] && !player->model.side[DURABLE].clocks[CLOCKS - 1].exists;
    size_t reckless = (size_t)roll(2 * (int64_t)count);

    for (size_t i = 0; i < count; i++) {
        steps[i] =
            i == 0 && lacks_clock ? random_order(CREATE_CLOCK, DURABLE) : random_step(player);
        for (int tries = 0; i != reckless && !is_likely_to_pass(player, steps, i); tries++)
            steps[i] = tries < 8 ? random_step(player) : random_order(PUSH, DURABLE);
    }
    orders_give_transaction(player, steps, count, one_in(3) ? (int)player->given + 1 : 0);
}

static void give_transaction(struct player *player)
{
    const struct order *keyed = player->keyed_commit;

    if (keyed && one_in(4))
        orders_give_transaction(player, keyed - keyed->count, keyed->count, keyed->key);
    else
        give_new_transaction(player);
}

static void grow_crowd(struct player *player)
{
    /* The smaller crowd fits into the payload of a move, until it grows again. */
    int64_t least = player->gives[PACK] ? 300 : 600;
    size_t count = (size_t)(least + roll(least));

    if (player->given + count > ORDERS_MAX / 3)
        return;
    while (count-- > 0)
        orders_give(player, random_order(JOIN_CROWD, DURABLE));
}

void chooser_give_random_order(struct player *player)
{
    enum verb verb = one_in(7) ? SET : (enum verb)roll(VERBS);
    bool is_only_durable = target_of(verb) >= THE_TOWN || verb == SPEED_UP || verb == CREATE_CLOCK;
    enum side side = is_only_durable ? DURABLE : (enum side)roll(SIDES);
    bool rare = verb == CANCEL_ALL || verb == CANCEL_GROUP || verb == JOIN_CROWD ||
                verb == SHIFT_ALL || verb == CREATE_CLOCK || verb == PAUSE_CLOCK;

    if (player->stalled || !player->gives[verb] || (rare && !one_in(4)))
        return;
    if ((side == DURABLE && porter_has(player)) || (verb == PACK && !porter_is_idle()))
        return;
    if (verb == COMMIT)
        give_transaction(player);
    else if (verb == JOIN_CROWD)
        grow_crowd(player);
    else
        orders_give(player, random_order(verb, side));
}

void chooser_resume_queue(struct player *player)
{
    if (player->model.queue_paused && player->modelled == player->given && !porter_has(player))
        orders_give(player, (struct order){.verb = RESUME_QUEUE});
}

void chooser_resume_ephemeral(struct player *player)
{
    for (int slot = 0; slot < SLOTS; slot++)
        orders_give(player, (struct order){.verb = RESUME, .side = EPHEMERAL, .slot = slot});
    for (int group = 0; group < GROUPS; group++)
        orders_give(player, (struct order){.verb = RESUME_GROUP, .side = EPHEMERAL, .slot = group});
    for (int clock = 1; clock < CLOCKS; clock++)
        orders_give(player, (struct order){.verb = RESUME_CLOCK, .side = EPHEMERAL, .slot = clock});
}
