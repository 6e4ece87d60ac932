/*
 * The store that the simulated fleet shares. It does in memory what daemon/store/fleet_query.h and
 * commit.h ask of PostgreSQL, and keeps time by the simulator's own clock. Each call is atomic;
 * cluster.c adds the latency and the failures.
 */
#ifndef TESTS_SIM_FLEET_DATABASE_H
#define TESTS_SIM_FLEET_DATABASE_H

#include "daemon/store/fleet_query.h"

/* A space that handles only look at, so no daemon may ever take it. */
#define UNUSED_SPACE "nowhere"

void database_begin(void);
void database_end(void);

void database_commit(const struct lease_holder *caller, struct commit *commit);
void database_query(const struct lease_holder *caller, struct fleet_query *query);

#endif
