#include "tests/sim/player/audit.h"

#include <inttypes.h>
#include <stdlib.h>

#include "tests/sim/bystander.h"
#include "tests/sim/player/chooser.h"
#include "tests/sim/player/inventory.h"
#include "tests/sim/player/names.h"
#include "tests/sim/player/porter.h"

#include "tests/sim/sim.h"

#define PATIENCE MS(20000)

enum {
    SETTLING_ROUNDS = 2000
};

static uint64_t count_tasks(timerd *td, const char *queue)
{
    const timerd_answer *answer;

    if (timerd_wait(td, timerd_list_tasks(td, queue, NULL, NULL, NULL), PATIENCE, &answer) !=
        TIMERD_OK)
        return UINT64_MAX;
    return answer->count;
}

static bool is_settled(struct player *player)
{
    sim.host = player->host;
    return count_tasks(player->td, name_of_queue(player->number)) == 0 &&
           player->modelled == player->given && !player->model.queue_paused &&
           player->in_hand_count == 0;
}

static bool all_is_settled(void)
{
    for (int i = 0; i < PLAYERS; i++) {
        if (!is_settled(&players[i]))
            return false;
    }
    return porter_is_idle() && bystander_is_settled();
}

void audit_settle(void)
{
    for (int round = 0, quiet = 0; quiet < 2; round++) {
        REQUIRE(round < SETTLING_ROUNDS, "a request, a task or a timer is stuck");
        for (int i = 0; i < PLAYERS; i++)
            chooser_resume_queue(&players[i]);
        for (int i = 0; i < 20; i++)
            sim_step();
        quiet = all_is_settled() ? quiet + 1 : 0;
    }
}

static int compare_fences(const void *a, const void *b)
{
    uint64_t first = ((const struct sighting *)a)->token.fence;
    uint64_t second = ((const struct sighting *)b)->token.fence;

    return (first > second) - (first < second);
}

/*
 * Sorts the starts by their fences, checks the attempts of each task, and keeps only the last. The
 * queue is serial, so what remains must be in the model's order.
 */
static void keep_last_attempts(struct player *player)
{
    const struct sighting *end = player->starts + player->start_count;

    qsort(player->starts, player->start_count, sizeof *end, compare_fences);
    player->start_count = 0;
    for (const struct sighting *start = player->starts; start < end; start++) {
        const struct sighting *next = start + 1;

        if (next == end || next->id != start->id || next->n != start->n) {
            REQUIRE(start->done, "the report that ended a task was not answered ok");
            player->starts[player->start_count++] = *start;
            continue;
        }
        REQUIRE(next->token.task == start->token.task, "a fire came as two tasks");
        REQUIRE(!start->done, "a task started again after it was done");
        REQUIRE(start->token.fence < next->token.fence, "a fence was used twice");
        REQUIRE(start->due == next->due, "a durable fire has drifted");
    }
}

/* What came on one side, and the part of it that is being compared with the model. */
struct record {
    const struct sighting *sightings;
    size_t count;
    uint64_t only_id; /* the one timer to look at, or 0 for all */
};

/* The first sighting from `place` on that is on `clock`, or the record's end. */
static size_t next_on_clock(struct record record, size_t place, int clock)
{
    while (place < record.count &&
           (record.sightings[place].clock != clock ||
            (record.only_id && record.sightings[place].id != record.only_id)))
        place++;
    return place;
}

/* On each clock the order must be the model's. Across clocks, the instants must be in order. */
static void audit_sequence(const struct model_side *side, struct record record)
{
    size_t places[CLOCKS] = {0}; /* just past each clock's latest match */
    size_t matched_up_to = 0;
    size_t instant_starts_at = 0;
    uint64_t instant = 0;

    for (const struct expected *expected = side->expected;
         expected < side->expected + side->expected_count; expected++) {
        if (expected->withdrawn || (record.only_id && expected->id != record.only_id))
            continue;
        if (expected->instant != instant)
            instant_starts_at = matched_up_to;
        instant = expected->instant;

        size_t place = next_on_clock(record, places[expected->clock], expected->clock);
        const struct sighting *seen = &record.sightings[place];
        bool came = place < record.count && seen->id == expected->id && seen->n == expected->n;

        if (!came && expected->may_be_dropped)
            continue;
        REQUIRE(came && place >= instant_starts_at,
                "fire %" PRIu64 " of slot %d, or the task, of order %zu is lost or out of order",
                expected->n, expected->slot, expected->cause);
        REQUIRE(seen->due == expected->due,
                "a fire of order %zu is due at %" PRId64 ", not %" PRId64, expected->cause,
                seen->due, expected->due);
        places[expected->clock] = ++place;
        matched_up_to = place > matched_up_to ? place : matched_up_to;
    }
    for (int clock = 0; clock < CLOCKS; clock++)
        REQUIRE(next_on_clock(record, places[clock], clock) == record.count,
                "a fire or a task came twice, or should not have come");
}

static void audit_fires(const struct player *player)
{
    const struct model_side *side = &player->model.side[EPHEMERAL];
    struct record record = {player->fires, player->fire_count, 0};

    /* Fires that a pause kept back come after later ones of other timers. */
    if (!player->model.has_paused)
        audit_sequence(side, record);
    for (size_t i = 0; i < player->given && player->model.has_paused; i++) {
        record.only_id = player->orders[i].answer.id;
        if (player->orders[i].verb == SET && player->orders[i].side == EPHEMERAL)
            audit_sequence(side, record);
    }
}

/* The library works these out by itself. */
static void audit_readings(const struct player *player)
{
    for (enum side side = 0; side < SIDES; side++) {
        const struct model_clock *chain = player->model.side[side].clocks;

        for (int clock = 0; clock < CLOCKS && chain[clock].exists; clock++) {
            const char *name = name_of_clock(player->number, side, clock);
            timerd_ns now = -1;

            timerd_now(player->td, name, &now);
            REQUIRE(now == chain[clock].now,
                    "the library reads %" PRId64 " on %s, and the model %" PRId64, now, name,
                    chain[clock].now);
        }
    }
}

static void audit_player(struct player *player)
{
    struct inventory inventory;

    sim.host = player->host;
    inventory_begin(&inventory, player, player->td);
    REQUIRE(timerd_sync(player->td, PATIENCE) == TIMERD_OK && inventory.unanswered == 0,
            "the town cannot be listed");
    audit_readings(player);
    keep_last_attempts(player);
    audit_sequence(&player->model.side[DURABLE],
                   (struct record){player->starts, player->start_count, 0});
    audit_fires(player);
}

void audit(void)
{
    uint64_t receipts = 0;

    for (struct player *player = players; player < players + PLAYERS; player++) {
        sim.culprit = player->number;
        audit_player(player);
        receipts += player->receipts;
    }
    sim.culprit = NOBODY;
    sim.host = players[0].host;
    REQUIRE(count_tasks(players[0].td, RECEIPTS) == receipts,
            "a report and its receipt were not applied together");
}
