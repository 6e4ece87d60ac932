/* When all has settled: compares what a player saw, and what the daemon has, with the model. */
#ifndef TESTS_SIM_AUDIT_H
#define TESTS_SIM_AUDIT_H

#include "tests/sim/player.h"

/* Whether its orders are answered, and its queue is empty. */
bool audit_is_settled(struct player *player);

void audit(struct player *player);

#endif
