#include "tests/sim/player/player.h"

#include <inttypes.h>
#include <string.h>

#include "tests/sim/paths.h"
#include "tests/sim/player/chooser.h"
#include "tests/sim/player/names.h"
#include "tests/sim/player/orders.h"
#include "tests/sim/sim.h"

struct player players[PLAYERS];

static void on_start(timerd *td, const timerd_task *task, void *data)
{
    struct player *worker = data;
    struct player *owner = &players[town_in_name(task->queue)];
    struct sighting *start = &owner->starts[owner->start_count++];
    const timerd_fire *fire = task->fire;

    (void)td;
    trace("p%d: task %" PRIu64 " of %s starts", worker->number, task->token.task, task->queue);
    REQUIRE(owner->start_count < EXPECTED_MAX && worker->in_hand_count < IN_HAND_MAX,
            "too many starts");
    *start = (struct sighting){.id = task->token.task, .token = task->token};
    if (fire) {
        start->id = fire->id;
        start->n = fire->n;
        start->due = fire->due;
        start->clock = owner->model.side[DURABLE].clock_of[last_digit_in_name(fire->name)];
    }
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

static struct player *player_with(const timerd *td)
{
    struct player *player = players;

    while (player->td != td)
        player++;
    return player;
}

static void on_reported_with_receipt(timerd *td, const timerd_answer *answer, void *data)
{
    struct player *worker = player_with(td);

    /* A full disk takes a report but no push, so the task is still in hand. */
    if (answer->status == TIMERD_UNAVAILABLE) {
        worker->in_hand[worker->in_hand_count++] = data;
        return;
    }
    on_reported(td, answer, data);
    worker->receipts += answer->status == TIMERD_OK;
    path_reach(answer->status == TIMERD_OK ? PATH_TRANSACTION_ENDS_TASK
                                           : PATH_TRANSACTION_LOSES_LEASE);
}

static void report_with_receipt(timerd *td, struct sighting *start)
{
    timerd_begin(td);
    timerd_then(td, timerd_push(td, RECEIPTS, NULL), NULL, NULL);
    timerd_then(td, timerd_done(td, start->token, NULL, 0), NULL, NULL);
    REQUIRE(timerd_then(td, timerd_commit(td), on_reported_with_receipt, start) > 0, "%s",
            timerd_last_error(td));
}

void player_run(struct player *player)
{
    timerd *td = player->td;

    if (player->stalled)
        return;
    sim.host = player->host;
    REQUIRE(timerd_dispatch(td, (unsigned)roll(200) + 1) >= 0, "%s", timerd_last_error(td));
    while (player->in_hand_count > 0 && !one_in(4)) {
        struct sighting *start = player->in_hand[--player->in_hand_count];

        if (one_in(10))
            timerd_then(td, timerd_fail(td, start->token, "unlucky"), on_reported, NULL);
        else if (one_in(40))
            timerd_then(td, timerd_release_after(td, start->token, MS(roll(10))), on_reported,
                        NULL);
        else if (player->gives[COMMIT] && one_in(16))
            report_with_receipt(td, start);
        else
            timerd_then(td, timerd_done(td, start->token, NULL, 0), on_reported, start);
    }
}

static void on_error(timerd *td, const timerd_answer *answer, void *data)
{
    (void)td;
    (void)data;
    violated("a request was refused: %s", answer->message);
}

static void set_up_queues(struct player *player)
{
    timerd_queue_set(player->td, ALL_TOWNS,
                     TIMERD_QUEUE(.lease = MS(2000), .attempts = TIMERD_FOREVER, .backoff = MS(5),
                                  .backoff_max = MS(20), .rate = one_in(12) ? 400 : 0));
    player->rate = one_in(6) ? 200 + roll(200) : 0;
    if (player->rate)
        timerd_queue_set(player->td, name_of_queue(player->number),
                         TIMERD_QUEUE(.rate = player->rate));
    timerd_serve(player->td, ALL_TOWNS, TIMERD_SERVE(.credit = roll(3) + 1), on_start, player);
}

void player_open(struct player *player, int number)
{
    player->number = number;
    player->host = sim.host;
    player->stalled = false;
    player->keyed_commit = NULL;
    player->given = player->modelled = player->open_timers = 0;
    player->fire_count = player->start_count = player->in_hand_count = player->receipts = 0;
    memset(player->ended_before, 0, sizeof player->ended_before);
    model_reset(&player->model, chooser_pick_verbs(player));
    REQUIRE(timerd_open(&player->td, TIMERD_OPTIONS(.socket = "sim", .guest = simulation.is_fleet,
                                                    .on_error = on_error)) == 0,
            "a handle cannot be opened");
    for (enum side side = 0; side < SIDES; side++) {
        for (int clock = 0; clock < CLOCKS && player->model.side[side].clocks[clock].exists;
             clock++)
            orders_create_clock(player, side, clock);
    }
    set_up_queues(player);
    REQUIRE(timerd_sync(player->td, MS(5000)) == TIMERD_OK, "%s", timerd_last_error(player->td));
}

void player_close(struct player *player)
{
    sim.host = player->host;
    REQUIRE(timerd_close(player->td) == 0, "closing lost something");
    REQUIRE(player->open_timers == 0, "%zu timers never reported their end", player->open_timers);
    player->td = NULL;
}
