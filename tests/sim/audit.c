#include "tests/sim/audit.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/sim/sim.h"

#define PATIENCE MS(20000)

struct snapshot {
    const struct player *player;
    bool listed[SIDES][SLOTS];
    uint64_t crowd;
};

static bool is_the_same(const struct sighting *seen, const struct expected *expected)
{
    return seen->id == expected->id && seen->n == expected->n;
}

bool audit_is_settled(struct player *player)
{
    const timerd_answer *answer;
    char queue[NAME_SIZE_IN_SIM];

    snprintf(queue, sizeof queue, "work/p%d", player->number);
    return timerd_wait(player->td, timerd_list_tasks(player->td, queue, NULL, NULL, NULL), PATIENCE,
                       &answer) == TIMERD_OK &&
           answer->count == 0 && player->modelled == player->given;
}

static int compare_fences(const void *a, const void *b)
{
    uint64_t first = ((const struct sighting *)a)->token.fence;
    uint64_t second = ((const struct sighting *)b)->token.fence;

    return (first > second) - (first < second);
}

/* Returns the first start after those of the task that `start` is one of. */
static const struct sighting *audit_task(const struct sighting *start, const struct sighting *end,
                                         const struct expected *expected)
{
    const struct sighting *first = start;

    REQUIRE(start < end && is_the_same(start, expected),
            "the queue lost, repeated or reordered the task of order %zu", expected->cause);
    for (; start < end && is_the_same(start, expected); start++) {
        REQUIRE(start->token.task == first->token.task, "a fire came as two tasks");
        REQUIRE(start == first || !start[-1].done, "a task started again after it was done");
        REQUIRE(start == first || start[-1].token.fence < start->token.fence,
                "a fence was used twice");
        REQUIRE(start->due == expected->due, "a durable fire has drifted");
    }
    REQUIRE(start[-1].done, "the report that ended a task was not answered ok");
    return start;
}

/* The queue is serial, so by their fences its tasks start in the model's order. */
static void audit_queue(struct player *player)
{
    const struct model_side *side = &player->model.side[DURABLE];
    const struct sighting *start = player->starts;
    const struct sighting *end = start + player->start_count;

    qsort(player->starts, player->start_count, sizeof *start, compare_fences);
    for (size_t i = 0; i < side->expected_count; i++) {
        if (!side->expected[i].withdrawn)
            start = audit_task(start, end, &side->expected[i]);
    }
    REQUIRE(start == end, "a task started that the model does not have");
}

/* With `id` 0, the order among all timers; otherwise that timer's own. */
static void audit_fires_of(const struct player *player, uint64_t id)
{
    const struct model_side *side = &player->model.side[EPHEMERAL];
    const struct sighting *fire = player->fires;
    const struct sighting *end = fire + player->fire_count;

    for (size_t i = 0; i <= side->expected_count; i++) {
        const struct expected *expected = &side->expected[i];

        while (fire < end && id && fire->id != id)
            fire++;
        if (i == side->expected_count || (id && expected->id != id))
            continue;
        if (fire < end && is_the_same(fire, expected))
            REQUIRE(fire++->due == expected->due, "a fire of order %zu has drifted",
                    expected->cause);
        else
            REQUIRE(expected->may_be_dropped,
                    "p%d: fire %" PRIu64 " of slot %d, by order %zu, is lost or out of order",
                    player->number, expected->n, expected->slot, expected->cause);
    }
    REQUIRE(fire == end, "p%d: an ephemeral fire came twice, or should not have", player->number);
}

static void audit_fires(const struct player *player)
{
    /* Fires that a pause kept back come after later ones of other timers. */
    if (!player->model.has_paused)
        audit_fires_of(player, 0);
    for (size_t i = 0; i < player->given && player->model.has_paused; i++) {
        if (player->orders[i].verb == SET && player->orders[i].side == EPHEMERAL)
            audit_fires_of(player, player->orders[i].answer.id);
    }
}

static void check_row(timerd *td, const timerd_timer_row *row, void *data)
{
    struct snapshot *snapshot = data;
    const struct model *model = &snapshot->player->model;

    (void)td;
    if (strstr(row->name, "/crowd/")) {
        snapshot->crowd++;
        REQUIRE((row->state == TIMERD_TIMER_PAUSED) == model->crowd_paused,
                "a group's pause is half applied");
        return;
    }

    enum side side = row->queue ? DURABLE : EPHEMERAL;
    int slot = row->name[strlen(row->name) - 1] - '0';
    const struct model_timer *timer = &model->side[side].timers[slot];

    snapshot->listed[side][slot] = true;
    REQUIRE(timer->armed && row->id == timer->id && row->n == timer->n &&
                row->left == timer->left &&
                (row->state == TIMERD_TIMER_PAUSED) == model_is_frozen(&model->side[side], slot) &&
                strcmp(row->payload, "payload") == 0,
            "%s has n=%" PRIu64 " left=%" PRId64 ", and the model n=%" PRIu64 " left=%" PRId64
            " armed=%d",
            row->name, row->n, row->left, timer->n, timer->left, timer->armed);
}

static void audit_timers(const struct player *player)
{
    struct snapshot snapshot = {.player = player};
    char group[NAME_SIZE_IN_SIM];

    snprintf(group, sizeof group, "p%d/", player->number);
    REQUIRE(timerd_wait(player->td,
                        timerd_list_timers(player->td, group, NULL, check_row, &snapshot), PATIENCE,
                        NULL) == TIMERD_OK,
            "%s", timerd_last_error(player->td));
    REQUIRE(snapshot.crowd == player->model.crowd, "the crowd has %" PRIu64 " of %" PRIu64,
            snapshot.crowd, player->model.crowd);
    for (int side = 0; side < SIDES; side++) {
        const struct model_side *modelled = &player->model.side[side];
        timerd_ns now = -1;

        snprintf(group, sizeof group, "p%d/%c", player->number, "de"[side]);
        timerd_now(player->td, group, &now);
        REQUIRE(now == modelled->now, "the clock %s is not where the model's is", group);
        for (int slot = 0; slot < SLOTS; slot++)
            REQUIRE(snapshot.listed[side][slot] == modelled->timers[slot].armed, "%s is lost",
                    player_timer_name(player, (enum side)side, slot));
    }
}

void audit(struct player *player)
{
    audit_timers(player);
    audit_queue(player);
    audit_fires(player);
}
