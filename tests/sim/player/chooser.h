/* Chooses a player's orders at random, and gives them. */
#ifndef TESTS_SIM_PLAYER_CHOOSER_H
#define TESTS_SIM_PLAYER_CHOOSER_H

#include "tests/sim/player/player.h"

/*
 * Picks the verbs that the player uses in this seed. Some are left out, so that the others meet
 * more often. Returns whether it uses the clocks below the roots.
 */
bool chooser_pick_verbs(struct player *player);

/* Gives an order, a transaction, a burst of orders, or nothing. */
void chooser_give_random_order(struct player *player);

/* Lifts all pauses of the player's ephemeral side, so that the library keeps no fire back. */
void chooser_resume_ephemeral(struct player *player);

/* Resumes the player's queue if it is paused, once its town is at home and no order is open. */
void chooser_resume_queue(struct player *player);

#endif
