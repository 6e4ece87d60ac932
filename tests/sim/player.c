#include "tests/sim/player.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "tests/sim/sim.h"

struct player players[PLAYERS];

/* A name below the player's own. A few can be in use at once. */
__attribute__((format(printf, 2, 3))) static const char *named(const struct player *player,
                                                               const char *format, ...)
{
    static char names[4][NAME_SIZE_IN_SIM];
    static unsigned next;
    char *name = names[next++ % 4];
    int used = snprintf(name, NAME_SIZE_IN_SIM, "p%d/", player->number);
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(name + used, NAME_SIZE_IN_SIM - (size_t)used, format, arguments);
    va_end(arguments);
    return name;
}

const char *player_timer_name(const struct player *player, enum side side, int slot)
{
    return named(player, "%c/%d/%d", "de"[side], slot / SLOTS_PER_GROUP, slot);
}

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
    trace("p%d: order %td is answered %s", player->number, order - player->orders,
          timerd_status_name(answer->status));
    REQUIRE(!order->answered, "a request completed twice");
    order->answered = true;
    order->answer = *answer;
    for (; player->modelled < player->given && player->orders[player->modelled].answered;
         player->modelled++)
        model_apply(&player->model, &player->orders[player->modelled], player->modelled);
}

static void on_fire(timerd *td, const timerd_fire *fire, void *data)
{
    const struct order *set = data;
    struct player *player = player_of(set);

    (void)td;
    trace("p%d: %s fires, n=%" PRIu64, player->number, fire->name, fire->n);
    REQUIRE((size_t)(set - player->orders) >= player->ended_before[set->slot],
            "%s fired after it was cancelled or replaced", fire->name);
    REQUIRE(fire->now >= fire->due, "%s fired early", fire->name);
    REQUIRE(player->fire_count < EXPECTED_MAX, "too many fires");
    player->fires[player->fire_count++] =
        (struct sighting){fire->id, fire->n, fire->due, {0}, false};
}

static void on_end(timerd *td, const timerd_timer_end *end, void *data)
{
    (void)td;
    REQUIRE(end->reason != TIMERD_END_LOST, "%s was not restored", end->name);
    REQUIRE(player_of(data)->open_timers-- > 0, "%s ended twice", end->name);
}

static void on_start(timerd *td, const timerd_task *task, void *data)
{
    struct player *worker = data;
    struct player *owner = &players[task->queue[strlen("work/p")] - '0'];
    struct sighting *start = &owner->starts[owner->start_count++];

    (void)td;
    trace("p%d: task %" PRIu64 " of %s starts", worker->number, task->token.task, task->queue);
    REQUIRE(owner->start_count < EXPECTED_MAX && worker->in_hand_count < IN_HAND_MAX,
            "too many starts");
    *start = (struct sighting){.id = task->token.task, .token = task->token};
    if (task->fire)
        *start =
            (struct sighting){task->fire->id, task->fire->n, task->fire->due, task->token, false};
    worker->in_hand[worker->in_hand_count++] = start;
}

static void on_reported(timerd *td, const timerd_answer *answer, void *data)
{
    (void)td;
    REQUIRE(answer->status == TIMERD_OK || answer->status == TIMERD_LEASE_LOST, "a report got %s",
            answer->message);
    if (data)
        ((struct sighting *)data)->done = answer->status == TIMERD_OK;
}

void player_run(struct player *player)
{
    if (player->stalled)
        return;
    REQUIRE(timerd_dispatch(player->td, (unsigned)roll(200) + 1) >= 0, "%s",
            timerd_last_error(player->td));
    while (player->in_hand_count > 0 && !one_in(4)) {
        struct sighting *start = player->in_hand[--player->in_hand_count];

        if (one_in(10))
            timerd_then(player->td, timerd_fail(player->td, start->token, "unlucky"), on_reported,
                        NULL);
        else
            timerd_then(player->td, timerd_done(player->td, start->token, NULL, 0), on_reported,
                        start);
    }
}

static void note_ended(struct player *player, int first, int count)
{
    for (int slot = first; slot < first + count; slot++)
        player->ended_before[slot] = player->given;
}

static timerd_request send_set(struct player *player, struct order *order)
{
    char queue[NAME_SIZE_IN_SIM];
    timerd_timer_options options =
        *TIMERD_TIMER(.clock = named(player, "%c", "de"[order->side]),
                      .in = TIMERD_EXACTLY(order->amount), .every = order->period,
                      .count = order->count, .priority = order->priority,
                      .missed = TIMERD_MISSED_ALL, .payload = "payload");

    snprintf(queue, sizeof queue, "work/p%d", player->number);
    if (order->side == DURABLE) {
        options.queue = queue;
    } else {
        options.on_fire = on_fire;
        options.on_end = on_end;
        options.data = order;
        player->open_timers++;
        note_ended(player, order->slot, 1);
    }
    return timerd_set(player->td, player_timer_name(player, order->side, order->slot), &options);
}

static timerd_request send_about_timer(struct player *player, const struct order *order)
{
    const char *name = player_timer_name(player, order->side, order->slot);
    timerd *td = player->td;

    if (order->verb == SPEED_UP)
        timerd_once(td, named(player, "key-%d", order->slot), 0);
    if (order->verb == CANCEL && order->side == EPHEMERAL)
        note_ended(player, order->slot, 1);
    switch (order->verb) {
    case CANCEL:
        return timerd_cancel(td, name, NULL);
    case PAUSE:
        return timerd_pause(td, name, NULL);
    case RESUME:
        return timerd_resume(td, name, NULL);
    case FIRE:
        return timerd_fire_now(td, name, NULL);
    default:
        return timerd_shift(td, name, TIMERD_SHIFT(.by = TIMERD_EXACTLY(order->amount)));
    }
}

static timerd_request send_order(struct player *player, struct order *order)
{
    const char *clock = named(player, "%c", "de"[order->side]);
    const char *group = order->verb >= JOIN_CROWD
                            ? named(player, "crowd/")
                            : named(player, "%c/%d/", "de"[order->side], order -> slot);
    timerd_lifetime lifetime = order->side == DURABLE ? TIMERD_DURABLE : TIMERD_EPHEMERAL;
    timerd *td = player->td;
    char queue[NAME_SIZE_IN_SIM];

    snprintf(queue, sizeof queue, "work/p%d", player->number);
    switch (order->verb) {
    case SET:
        return send_set(player, order);
    case CANCEL_ALL:
        note_ended(player, 0, SLOTS);
        return timerd_cancel(td, named(player, "%s", ""), TIMERD_CANCEL(.keep_fired = true));
    case CANCEL_GROUP:
    case CANCEL_CROWD:
        note_ended(player, order->slot * SLOTS_PER_GROUP,
                   order->side == EPHEMERAL ? SLOTS_PER_GROUP : 0);
        return timerd_cancel(td, group, TIMERD_CANCEL(.keep_fired = true));
    case PAUSE_GROUP:
    case PAUSE_CROWD:
        return timerd_pause(td, group, TIMERD_PAUSE(.lifetime = lifetime));
    case RESUME_GROUP:
    case RESUME_CROWD:
        return timerd_resume(td, group, NULL);
    case ADVANCE:
        return timerd_clock_advance(td, clock, order->amount, NULL);
    case TICK:
        return timerd_clock_tick(td, clock, order->amount,
                                 TIMERD_CLOCK_CHANGE(.frames = order->count));
    case PUSH:
        return timerd_push(td, queue, NULL);
    case JOIN_CROWD:
        return timerd_set(td, named(player, "crowd/%zu", player->given),
                          TIMERD_TIMER(.in = TIMERD_DAYS(999), .queue = "never"));
    default:
        return send_about_timer(player, order);
    }
}

static void give(struct player *player, struct order wanted)
{
    struct order *order = &player->orders[player->given];

    *order = wanted;
    order->seen = player->modelled;
    trace("p%d: order %zu: verb %d side %d slot %d amount %" PRId64 " period %" PRId64
          " count %" PRIu64,
          player->number, player->given, order->verb, order->side, order->slot, order->amount,
          order->period, order->count);
    REQUIRE(timerd_then(player->td, send_order(player, order), on_answer, order) > 0, "%s",
            timerd_last_error(player->td));
    player->given++;
}

static struct order random_order(enum verb verb)
{
    struct order order = {.verb = verb,
                          .side = verb < CANCEL_ALL ? (enum side)roll(SIDES) : DURABLE};

    order.slot = (int)roll(verb >= CANCEL_GROUP ? GROUPS : SLOTS);
    order.amount = MS(10) * roll(12);
    if (verb == SET) {
        order.period = MS(10) * roll(4);
        order.count = order.period ? (uint64_t)roll(order.side == DURABLE ? 6 : 400) + 1 : 1;
        order.priority = order.side == EPHEMERAL ? (int32_t)roll(3) : 0;
    } else if (verb == SHIFT) {
        order.amount -= MS(50);
    } else if (verb == SPEED_UP) {
        order.slot = (int)roll(ONCE_KEYS);
        order.amount = -MS(10);
    } else if (verb == TICK) {
        order.count = (uint64_t)roll(one_in(8) ? 150 : 3) + 1;
    } else if (verb == ADVANCE && one_in(8)) {
        order.amount *= 30;
    }
    return order;
}

void player_give_random_order(struct player *player)
{
    enum verb verb = one_in(4) ? SET : (enum verb)roll(VERBS);
    bool rare = verb == CANCEL_ALL || verb == CANCEL_GROUP || verb == JOIN_CROWD;

    if (player->stalled || !player->gives[verb] || (rare && !one_in(4)))
        return;

    size_t count = verb == JOIN_CROWD ? 600 + (size_t)roll(600) : 1;

    if (player->given + count > ORDERS_MAX / 3 && count > 1)
        return;
    while (count-- > 0)
        give(player, random_order(verb));
}

void player_resume_ephemeral(struct player *player)
{
    for (int slot = 0; slot < SLOTS; slot++)
        give(player, (struct order){.verb = RESUME, .side = EPHEMERAL, .slot = slot});
    for (int group = 0; group < GROUPS; group++)
        give(player, (struct order){.verb = RESUME_GROUP, .side = EPHEMERAL, .slot = group});
}

static void on_error(timerd *td, const timerd_answer *answer, void *data)
{
    (void)td;
    (void)data;
    violated("a request was refused: %s", answer->message);
}

void player_open(struct player *player, int number)
{
    bool has_crowd = one_in(8);

    player->number = number;
    player->stalled = false;
    player->given = player->modelled = player->open_timers = 0;
    player->fire_count = player->start_count = player->in_hand_count = 0;
    memset(player->ended_before, 0, sizeof player->ended_before);
    model_reset(&player->model);
    /* Each seed leaves some verbs out, so that the others meet more often. */
    for (int verb = 0; verb < VERBS; verb++)
        player->gives[verb] = verb >= JOIN_CROWD ? has_crowd : verb == SET || !one_in(3);
    REQUIRE(timerd_open(&player->td, TIMERD_OPTIONS(.socket = "sim", .on_error = on_error)) == 0,
            "a handle cannot be opened");
    timerd_clock_create(player->td, named(player, "d"), TIMERD_DURABLE,
                        TIMERD_CLOCK(.manual = true));
    timerd_clock_create(player->td, named(player, "e"), TIMERD_EPHEMERAL,
                        TIMERD_CLOCK(.manual = true));
    timerd_queue_set(player->td, "work/",
                     TIMERD_QUEUE(.lease = MS(2000), .attempts = TIMERD_FOREVER, .backoff = MS(5),
                                  .backoff_max = MS(20)));
    timerd_serve(player->td, "work/", TIMERD_SERVE(.credit = roll(3) + 1), on_start, player);
    REQUIRE(timerd_sync(player->td, MS(5000)) == TIMERD_OK, "%s", timerd_last_error(player->td));
}

void player_close(struct player *player)
{
    REQUIRE(timerd_close(player->td) == 0, "closing lost something");
    REQUIRE(player->open_timers == 0, "%zu timers never reported their end", player->open_timers);
}
