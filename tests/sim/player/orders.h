/*
 * Gives a player's orders: sends each through the library, notes the fires of the ephemeral timers
 * that they set, and passes their answers to the model.
 */
#ifndef TESTS_SIM_PLAYER_ORDERS_H
#define TESTS_SIM_PLAYER_ORDERS_H

#include "tests/sim/player/player.h"

void orders_give(struct player *player, struct order wanted);

/* Gives the steps, and then their commit. `key` numbers its once key, or is 0 for none. */
void orders_give_transaction(struct player *player, const struct order *steps, size_t count,
                             int key);

/* Sends the request that creates one of the player's clocks. The model does not hear of it. */
timerd_request orders_create_clock(const struct player *player, enum side side, int clock);

#endif
