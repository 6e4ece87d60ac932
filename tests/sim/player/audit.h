/*
 * The check at the end of a seed: compares what the players saw, and what the daemon has, with
 * their models.
 */
#ifndef TESTS_SIM_PLAYER_AUDIT_H
#define TESTS_SIM_PLAYER_AUDIT_H

#include "tests/sim/player/player.h"

/* Whether all of the player's requests are answered, and its queue is empty and not paused. */
bool audit_is_settled(struct player *player);

/* Fails the seed at the first difference. All players must have settled. */
void audit(void);

#endif
