/*
 * The check at the end of a seed: compares what the players saw, and what the daemon has, with
 * their models.
 */
#ifndef TESTS_SIM_PLAYER_AUDIT_H
#define TESTS_SIM_PLAYER_AUDIT_H

#include "tests/sim/player/player.h"

/*
 * Steps until all requests are answered, the players' queues are empty, and neither the porter nor
 * the bystander waits for anything. The daemons must be left in peace meanwhile.
 */
void audit_settle(void);

/* Fails the seed at the first difference. All players must have settled. */
void audit(void);

#endif
