/*
 * The fleet's hosts, their ways to the database, and their mishaps. Three daemons share the
 * database. A fourth host, the laptop, has no store, and has one of the three as its upstream.
 *
 * The hosts' boot clocks are days apart, and their dates minutes. Every mishap ends by itself.
 */
#ifndef TESTS_SIM_FLEET_CLUSTER_H
#define TESTS_SIM_FLEET_CLUSTER_H

#include "tests/sim/host.h"
#include "tests/sim/sim.h"

#define SPACE_LEASE MS(1500)

enum {
    DAEMONS = 3, /* that share the database */
    LAPTOP = DAEMONS,
    HOSTS,
};

extern struct host hosts[HOSTS];

/* Starts every daemon, on an empty database. */
void cluster_begin(void);
void cluster_end(void);

/* These end a daemon if it is awake, and have it started again after `down_ns`. */
void cluster_kill(struct host *host, int64_t down_ns);
void cluster_stop(struct host *host, int64_t down_ns);

/* Call it in each step. About once in `calm` calls it causes a mishap, of the seed's kinds. */
void cluster_cause_mishaps(int64_t calm);

/* Ends all mishaps, except that a link which has fallen silent stays so. */
void cluster_calm_down(void);

/* The host whose daemon serves a space, or NULL. Fails the seed if there are two. */
struct host *cluster_find_holder(const char *space);

#endif
