#include "tests/sim/player/inventory.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "tests/sim/player/names.h"
#include "tests/sim/sim.h"

static void check_crowd_row(const struct model_crowd *crowd, const timerd_timer_row *row)
{
    long joined = strtol(strrchr(row->name, '/') + 1, NULL, 10);
    int64_t left = CROWD_DELAY + crowd->shifted - crowd->shifted_before[joined];

    REQUIRE((row->state == TIMERD_TIMER_PAUSED) == crowd->paused,
            "a group's pause is half applied");
    REQUIRE(llabs(row->left - left) < WEEK / 2, "a group's shift missed %s, or moved it twice",
            row->name);
}

static void on_timer(timerd *td, const timerd_timer_row *row, void *data)
{
    struct inventory *inventory = data;
    const struct model *model = &inventory->player->model;

    (void)td;
    if (strstr(row->name, "/crowd/")) {
        inventory->crowd++;
        check_crowd_row(&model->crowd, row);
        return;
    }

    enum side side = row->queue ? DURABLE : EPHEMERAL;
    int slot = last_digit_in_name(row->name);
    const struct model_timer *timer = &model->side[side].timers[slot];

    /* A town that has been packed may have tasks that wait. */
    if (timer->spent && row->state == TIMERD_TIMER_FIRING && inventory->last_side == DURABLE &&
        row->id == timer->id)
        return;
    inventory->has_timer[side][slot] = true;
    REQUIRE(timer->armed && row->id == timer->id && row->n == timer->n &&
                row->left == timer->left && row->state == model_state(&model->side[side], slot) &&
                row->paused == timer->paused && strcmp(row->payload, "payload") == 0,
            "%s has n=%" PRIu64 " left=%" PRId64 " state=%d, and the model n=%" PRIu64
            " left=%" PRId64 " armed=%d",
            row->name, row->n, row->left, row->state, timer->n, timer->left, timer->armed);
}

static void on_clock(timerd *td, const timerd_clock_row *row, void *data)
{
    struct inventory *inventory = data;
    enum side side = row->client ? EPHEMERAL : DURABLE;
    int place = last_digit_in_name(row->name);
    const struct model_clock *clock = &inventory->player->model.side[side].clocks[place];

    (void)td;
    inventory->has_clock[side][place] = true;
    REQUIRE(chain_agrees(clock, row) && row->paused == clock->paused,
            "the clock %s has now=%" PRId64 " scale=%g for %" PRId64 ", and the model now=%" PRId64
            " scale=%" PRId64 " for %" PRId64,
            row->name, row->now, row->scale, row->scale_left, clock->now, clock->scale,
            clock->scale_left);
}

static void on_settings(timerd *td, const timerd_settings_row *row, void *data)
{
    struct inventory *inventory = data;

    (void)td;
    inventory->rate = row->given->rate;
    inventory->queue_paused = row->paused;
}

static void check_nothing_is_lost(const struct inventory *inventory)
{
    const struct player *player = inventory->player;

    REQUIRE(inventory->crowd == player->model.crowd.size, "the crowd has %" PRIu64 " of %" PRIu64,
            inventory->crowd, player->model.crowd.size);
    REQUIRE(inventory->rate == player->rate &&
                inventory->queue_paused == player->model.queue_paused,
            "the rate or the pause of %s is lost", name_of_queue(player->number));
    for (enum side side = 0; side <= inventory->last_side; side++) {
        const struct model_side *modelled = &player->model.side[side];

        for (int slot = 0; slot < SLOTS; slot++)
            REQUIRE(inventory->has_timer[side][slot] == modelled->timers[slot].armed, "%s is lost",
                    name_of_timer(player->number, side, slot));
        for (int clock = 0; clock < CLOCKS; clock++)
            REQUIRE(inventory->has_clock[side][clock] == modelled->clocks[clock].exists,
                    "the clock %s is lost", name_of_clock(player->number, side, clock));
    }
}

static void on_listed(timerd *td, const timerd_answer *answer, void *data)
{
    struct inventory *inventory = data;

    REQUIRE(answer->status == TIMERD_OK || answer->status == TIMERD_UNAVAILABLE, "a listing got %s",
            answer->message);
    inventory->was_cut_short |= answer->status != TIMERD_OK;
    if (--inventory->unanswered > 0)
        return;
    if (inventory->was_cut_short)
        inventory_begin(inventory, inventory->player, td);
    else
        check_nothing_is_lost(inventory);
}

void inventory_begin(struct inventory *inventory, const struct player *player, timerd *td)
{
    const char *town = name_of_town(player->number);
    const timerd_request listings[] = {
        timerd_list_timers(td, town, NULL, on_timer, inventory),
        timerd_list_clocks(td, town, NULL, on_clock, inventory),
        timerd_list_settings(td, town, on_settings, inventory),
    };

    *inventory =
        (struct inventory){.player = player, .last_side = td == player->td ? EPHEMERAL : DURABLE};
    for (size_t i = 0; i < sizeof listings / sizeof *listings; i++) {
        REQUIRE(timerd_then(td, listings[i], on_listed, inventory) > 0, "%s",
                timerd_last_error(td));
        inventory->unanswered++;
    }
}
