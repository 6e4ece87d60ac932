/*
 * An inventory lists a town's timers, clocks and queue settings, and fails the seed if they differ
 * from the model. It does not block, and starts again if a reconnect cuts a listing short.
 */
#ifndef TESTS_SIM_PLAYER_INVENTORY_H
#define TESTS_SIM_PLAYER_INVENTORY_H

#include "tests/sim/player/player.h"

struct inventory {
    const struct player *player;
    enum side last_side; /* that the handle can see */
    int unanswered;      /* listings; 0 once the inventory has passed */
    bool was_cut_short;

    bool has_timer[SIDES][SLOTS];
    bool has_clock[SIDES][CLOCKS];
    uint64_t crowd;
    int64_t rate;
    bool queue_paused;
};

/*
 * Sends the listings through `td`. Only the player's own handle sees the ephemeral side. What the
 * handle sees must not change until the inventory has passed.
 */
void inventory_begin(struct inventory *inventory, const struct player *player, timerd *td);

#endif
