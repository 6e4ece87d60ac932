/* The simulated machine: the daemon, its disk, and the sockets that the library is given. */
#ifndef TESTS_SIM_MACHINE_H
#define TESTS_SIM_MACHINE_H

#include "tests/sim/disk.h"

struct machine {
    struct disk disk;
    bool running;
    bool disk_stalled;
    bool rough;     /* links move a random number of bytes at a time, and commits take a while */
    bool rebooted;  /* the daemon has had to judge its downtime by the date */
    bool may_block; /* whether the library may wait; if not, a wait fails the seed */
    uint64_t crashes;
    uint64_t outages;  /* rises whenever a connection begins, is cut or ends, as in a crash */
    int64_t uptime_ns; /* for how long the daemon has been running, in all */
};

extern struct machine machine;

void machine_begin(void);
void machine_end(void);

void machine_pass_time(int64_t ns);

/* One turn of the daemon, with what its links and its disk do meanwhile. */
void machine_turn(void);

/*
 * Kills the daemon. A commit that was under way may or may not have been stored, and the replies
 * that were on their way are cut off at a random byte.
 */
void machine_crash(void);

/* Starts the daemon from its disk, unless it is running or the disk has no room for a commit. */
void machine_start(bool as_after_reboot);

/* Picks a link at random, and cuts it if it is in use. The daemon may not notice for a while. */
void machine_cut_link(void);

/*
 * Call it in each step. It crashes the daemon about once in `calm` calls, cuts links about twice as
 * often, and starts a crashed daemon again after a few calls.
 */
void machine_cause_outages(int64_t calm);

/* Call it in each step. It stalls the disk or has another program fill it, and ends such spells. */
void machine_trouble_disk(int64_t calm);

/* Ends the troubles of the disk and the links, starts the daemon, and lets the library wait. */
void machine_calm_down(void);

void machine_step_date(int64_t by_ns);

/* While `favour` is set, each new connection is one that is never cut or slowed. */
void machine_favour_connections(bool favour);

#endif
