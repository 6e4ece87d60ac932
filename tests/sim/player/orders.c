#include "tests/sim/player/orders.h"

#include <inttypes.h>

#include "tests/sim/player/names.h"
#include "tests/sim/player/porter.h"
#include "tests/sim/sim.h"

static const char *const verb_names[VERBS] = {
    [SET] = "set",
    [CANCEL] = "cancel",
    [SHIFT] = "shift",
    [SHIFT_SHARE] = "shift by share",
    [PAUSE] = "pause",
    [RESUME] = "resume",
    [FIRE] = "fire",
    [SPEED_UP] = "speed up",
    [CANCEL_GROUP] = "cancel group",
    [SHIFT_GROUP] = "shift group",
    [PAUSE_GROUP] = "pause group",
    [RESUME_GROUP] = "resume group",
    [CREATE_CLOCK] = "create clock",
    [SCALE] = "scale",
    [SCALE_FOR] = "scale for",
    [PAUSE_CLOCK] = "pause clock",
    [RESUME_CLOCK] = "resume clock",
    [ADVANCE] = "advance",
    [TICK] = "tick",
    [CANCEL_ALL] = "cancel all",
    [SHIFT_ALL] = "shift all",
    [PUSH] = "push",
    [COMMIT] = "commit",
    [PACK] = "pack",
    [PAUSE_QUEUE] = "pause queue",
    [RESUME_QUEUE] = "resume queue",
    [JOIN_CROWD] = "join crowd",
    [CANCEL_CROWD] = "cancel crowd",
    [SHIFT_CROWD] = "shift crowd",
    [PAUSE_CROWD] = "pause crowd",
    [RESUME_CROWD] = "resume crowd",
};

static struct player *player_of(const struct order *order)
{
    struct player *player = players;

    while (order < player->orders || order >= player->orders + ORDERS_MAX)
        player++;
    return player;
}

static void on_answer(timerd *td, const timerd_answer *answer, void *data)
{
    struct order *order = data;
    struct player *player = player_of(order);

    (void)td;
    trace("p%d: order %td is answered %s %s", player->number, order - player->orders,
          timerd_status_name(answer->status), answer->message);
    REQUIRE(!order->answered, "a request completed twice");
    order->answered = true;
    order->met_outage = order->outages != sim.outages;
    order->answer = *answer;
    for (; player->modelled < player->given && player->orders[player->modelled].answered;
         player->modelled++) {
        sim.culprit = player->number;
        model_apply(&player->model, &player->orders[player->modelled], player->modelled);
        sim.culprit = NOBODY;
    }
}

static void on_fire(timerd *td, const timerd_fire *fire, void *data)
{
    const struct order *set = data;
    struct player *player = player_of(set);

    (void)td;
    trace("p%d: %s fires, n=%" PRIu64 " due=%" PRId64, player->number, fire->name, fire->n,
          fire->due);
    REQUIRE((size_t)(set - player->orders) >= player->ended_before[set->slot],
            "%s fired after it was cancelled or replaced", fire->name);
    REQUIRE(fire->now >= fire->due, "%s fired early", fire->name);
    REQUIRE(player->fire_count < EXPECTED_MAX, "too many fires");
    player->fires[player->fire_count++] =
        (struct sighting){.id = fire->id,
                          .n = fire->n,
                          .due = fire->due,
                          .clock = player->model.side[EPHEMERAL].clock_of[set->slot]};
}

static void on_end(timerd *td, const timerd_timer_end *end, void *data)
{
    (void)td;
    REQUIRE(end->reason != TIMERD_END_LOST, "%s was not restored", end->name);
    REQUIRE(player_of(data)->open_timers-- > 0, "%s ended twice", end->name);
}

/* Notes the ephemeral timers that an order ends, none of whose fires may be delivered after it. */
static void note_ended(struct player *player, const struct order *order)
{
    bool is_ephemeral = order->side == EPHEMERAL;

    for (int slot = 0; slot < SLOTS; slot++) {
        if (order->verb == CANCEL_ALL ||
            (is_ephemeral && (order->verb == SET || order->verb == CANCEL) &&
             slot == order->slot) ||
            (is_ephemeral && order->verb == CANCEL_GROUP && slot / SLOTS_PER_GROUP == order->slot))
            player->ended_before[slot] = player->given;
    }
}

static timerd_lifetime lifetime_of(enum side side)
{
    return side == DURABLE ? TIMERD_DURABLE : TIMERD_EPHEMERAL;
}

timerd_request orders_create_clock(const struct player *player, enum side side, int clock)
{
    const char *parent = clock > 0 ? name_of_clock(player->number, side, clock - 1) : NULL;

    return timerd_clock_create(player->td, name_of_clock(player->number, side, clock),
                               lifetime_of(side),
                               TIMERD_CLOCK(.parent = parent, .manual = !parent));
}

static timerd_request send_set(struct player *player, const char *name, struct order *order)
{
    int clock = player->model.side[order->side].clock_of[order->slot];
    timerd_timer_options options =
        *TIMERD_TIMER(.clock = name_of_clock(player->number, order->side, clock),
                      .in = TIMERD_EXACTLY(order->amount), .every = order->period,
                      .count = order->count, .priority = order->priority,
                      .missed = TIMERD_MISSED_ALL, .payload = "payload",
                      .if_exists =
                          order->only_if_new ? TIMERD_IF_EXISTS_FAIL : TIMERD_IF_EXISTS_REPLACE);

    if (order->side == DURABLE) {
        options.queue = name_of_queue(player->number);
    } else {
        options.on_fire = on_fire;
        options.on_end = on_end;
        options.data = order;
        player->open_timers++;
    }
    return timerd_set(player->td, name, &options);
}

static const char *name_of_target(const struct player *player, const struct order *order)
{
    switch (target_of(order->verb)) {
    case A_TIMER:
        return name_of_timer(player->number, order->side, order->slot);
    case A_GROUP:
        return name_of_group(player->number, order->side, order->slot);
    case A_CLOCK:
    case THE_ROOT:
        return name_of_clock(player->number, order->side, order->slot);
    case THE_TOWN:
        return name_of_town(player->number);
    default:
        return name_in_town(player->number, "crowd/");
    }
}

static timerd_request send_about_clock(const struct player *player, const char *name,
                                       const struct order *order)
{
    timerd *td = player->td;

    switch (order->verb) {
    case CREATE_CLOCK:
        return orders_create_clock(player, order->side, order->slot);
    case PAUSE_CLOCK:
        return timerd_clock_pause(td, name, NULL);
    case RESUME_CLOCK:
        return timerd_clock_resume(td, name, NULL);
    case ADVANCE:
        return timerd_clock_advance(td, name, order->amount, NULL);
    case TICK:
        return timerd_clock_tick(td, name, order->amount,
                                 TIMERD_CLOCK_CHANGE(.frames = order->count));
    default:
        return chain_send_scale(td, name, order->amount, order->period);
    }
}

static timerd_request send_shift(const struct player *player, const char *name,
                                 const struct order *order)
{
    if (order->verb == SPEED_UP)
        timerd_once(player->td, name_in_town(player->number, "key-%d", order->slot), 0);
    if (order->verb == SHIFT_SHARE)
        return timerd_shift(player->td, name,
                            TIMERD_SHIFT(.by_percent = 100 * (double)order->amount / MILLION,
                                         .min = order->period));
    return timerd_shift(player->td, name, TIMERD_SHIFT(.by = TIMERD_EXACTLY(order->amount)));
}

static timerd_request send_order(struct player *player, struct order *order)
{
    const char *name = name_of_target(player, order);
    timerd *td = player->td;

    if (target_of(order->verb) == A_CLOCK || target_of(order->verb) == THE_ROOT)
        return send_about_clock(player, name, order);
    switch (order->verb) {
    case SET:
        return send_set(player, name, order);
    case CANCEL:
        return timerd_cancel(td, name, NULL);
    case CANCEL_GROUP:
    case CANCEL_ALL:
    case CANCEL_CROWD:
        return timerd_cancel(td, name, TIMERD_CANCEL(.keep_fired = true));
    case PAUSE:
        return timerd_pause(td, name, NULL);
    case PAUSE_GROUP:
    case PAUSE_CROWD:
        return timerd_pause(td, name, TIMERD_PAUSE(.lifetime = lifetime_of(order->side)));
    case RESUME:
    case RESUME_GROUP:
    case RESUME_CROWD:
        return timerd_resume(td, name, NULL);
    case FIRE:
        return timerd_fire_now(td, name, NULL);
    case PUSH:
        return timerd_push(td, name_of_queue(player->number), NULL);
    case PAUSE_QUEUE:
        return timerd_queue_pause(td, name_of_queue(player->number));
    case RESUME_QUEUE:
        return timerd_queue_resume(td, name_of_queue(player->number));
    case COMMIT:
        return timerd_commit(td);
    case PACK:
        return porter_pack(player, order);
    case JOIN_CROWD:
        return timerd_set(td, name_in_town(player->number, "crowd/%zu", player->given),
                          TIMERD_TIMER(.in = CROWD_DELAY, .queue = "never"));
    default:
        return send_shift(player, name, order);
    }
}

void orders_give(struct player *player, struct order wanted)
{
    struct order *order = &player->orders[player->given];

    REQUIRE(player->given < ORDERS_MAX, "too many orders");
    sim.host = player->host;
    *order = wanted;
    order->seen = player->modelled;
    order->outages = sim.outages;
    order->answered = false;
    trace("p%d: order %zu: %s%s, side %d slot %d amount %" PRId64 " period %" PRId64
          " count %" PRIu64 " key %d",
          player->number, player->given, order->is_step ? "step: " : "", verb_names[order->verb],
          order->side, order->slot, order->amount, order->period, order->count, order->key);
    note_ended(player, order);
    REQUIRE(timerd_then(player->td, send_order(player, order), on_answer, order) > 0, "%s",
            timerd_last_error(player->td));
    player->given++;
}

void orders_give_transaction(struct player *player, const struct order *steps, size_t count,
                             int key)
{
    sim.host = player->host;
    if (key)
        timerd_once(player->td, name_in_town(player->number, "order-%d", key), 0);
    REQUIRE(timerd_begin(player->td) == 0, "%s", timerd_last_error(player->td));
    for (size_t i = 0; i < count; i++) {
        struct order step = steps[i];

        step.is_step = true;
        orders_give(player, step);
    }
    if (key)
        player->keyed_commit = &player->orders[player->given];
    orders_give(player, (struct order){.verb = COMMIT, .count = count, .key = key});
}
