/*
 * A simulated host: its clocks, and a daemon that runs the real service. Whoever sets a host up
 * gives it a store: machine.h a disk of its own, and fleet/cluster.h a database that hosts share.
 */
#ifndef TESTS_SIM_HOST_H
#define TESTS_SIM_HOST_H

#include "daemon/service/service.h"

struct host {
    const char *name;         /* also the address of its port */
    int64_t boottime_lead_ns; /* how far its clocks are ahead of the simulator's */
    int64_t date_lead_ns;
    uint64_t boot;
    void (*run_store)(struct host *host); /* does a turn's worth of the store's work; may be NULL */

    struct digest key;
    struct host *upstream;         /* to which it relays all its sessions, or NULL */
    int64_t frozen_until_ns;       /* its daemon has no turn, but its kernel still takes bytes */
    int64_t cut_off_until_ns;      /* no byte passes between it and the other hosts */
    int64_t awaits_owner_until_ns; /* it may keep its space for an owner whose link was lost */

    bool running;
    struct service service;
};

/* Starts the daemon's service, which has no store yet. */
void host_start(struct host *host);

/*
 * Kills the daemon. The bytes that it had sent are cut off at a random place. With `silently`, as
 * in a power cut, other hosts are not told that their links have ended.
 */
void host_crash(struct host *host, bool silently);

/* Whether the daemon is running and not frozen. */
bool host_is_awake(const struct host *host);

/* One turn of the daemon, if it is awake, with what its sockets and its store do meanwhile. */
void host_turn(struct host *host);

#endif
