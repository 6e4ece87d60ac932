/* The simulated machine: a host that is in no fleet, with its disk, and their mishaps. */
#ifndef TESTS_SIM_MACHINE_H
#define TESTS_SIM_MACHINE_H

#include "tests/sim/disk.h"
#include "tests/sim/host.h"

struct machine {
    struct host host;
    struct disk disk;
    bool disk_stalled;
    int64_t uptime_ns; /* for how long the daemon has been running, in all */
};

extern struct machine machine;

void machine_begin(void);
void machine_end(void);

void machine_pass_time(int64_t ns);

/*
 * Kills the daemon. A commit that was under way may or may not have been stored, and the replies
 * that were on their way are cut off at a random byte.
 */
void machine_crash(void);

/* Starts the daemon from its disk, unless it is running or the disk has no room for a commit. */
void machine_start(bool as_after_reboot);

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

#endif
