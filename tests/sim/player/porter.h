/*
 * The porter is a client of two spaces, home and abroad, and takes one town at a time on a journey.
 * The player packs its town. The porter unpacks it abroad, takes an inventory there, packs it again
 * and unpacks it at home. Sometimes it has first taken one of the town's names abroad, and must
 * then put the town back. It also gives tasks up half-way, so that a verdict has to be repeated.
 */
#ifndef TESTS_SIM_PLAYER_PORTER_H
#define TESTS_SIM_PLAYER_PORTER_H

#include "tests/sim/player/player.h"

/* Connects on `sim.host`, if any player packs in this seed. The daemon and its store must work. */
void porter_open(void);
void porter_close(void);

/* Runs the porter's callbacks, and makes its next request. Call it in each step. */
void porter_run(void);

/* Sends a player's order to pack, which begins a journey. The porter must be idle. */
timerd_request porter_pack(struct player *player, const struct order *order);

bool porter_is_idle(void);

/* Whether the player's town is on a journey, so that it must leave its durable side alone. */
bool porter_has(const struct player *player);

#endif
