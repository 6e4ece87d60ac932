/*
 * The check at the end of a seed: compares what a player saw, and what the daemon has, with the
 * player's model.
 */
#ifndef TESTS_SIM_AUDIT_H
#define TESTS_SIM_AUDIT_H

#include "tests/sim/player.h"

/* Whether all of the player's requests are answered, and its queue is empty. */
bool audit_is_settled(struct player *player);

/* Fails the seed at the first difference. The player must have settled. */
void audit(struct player *player);

#endif
