/*
 * A deterministic simulator. The real core, request handling, journal, compaction and library run
 * on simulated time, storage and links, and all that happens follows from a seed.
 *
 *   main.c           plays one seed after another
 *   lone.c           the seeds of `sim`: a daemon and its disk, which machine.h troubles
 *   fleet/play.c     the seeds of `sim_fleet`: daemons that share a database, and relay guests
 *   host.h, wire.h   a daemon with its clocks, and the sockets to it
 *   player/player.h  clients that make random requests, and the audit of what they saw
 *   model/model.h    what those requests must do
 *   bystander.h      a client that nobody may delay
 *   scenes/          short stories that some seeds play afterwards, such as that of a full disk
 *   paths.h          the count of the situations that the seeds have reached
 *
 * This header has what they all use: the time, random numbers, tracing and failing.
 */
#ifndef TESTS_SIM_SIM_H
#define TESTS_SIM_SIM_H

#include <stdbool.h>
#include <stdint.h>
#include <timerd.h>

#define MS(n) (INT64_C(1000000) * (n))

enum {
    NOBODY = -1
};

/* Each of the two programs defines this, and sim_play, sim_step and sim_run_daemons. */
extern const struct simulation {
    uint64_t seeds; /* to play by default. A run of at least so many must reach every path */
    bool is_fleet;
} simulation;

struct sim {
    uint64_t seed;
    uint64_t random;
    bool tracing;
    int64_t boottime_ns;
    int64_t date_ns;
    /* Where the program runs whose handle is being called. The library reads this host's clocks. */
    struct host *host;
    bool rough;     /* wires move a random number of bytes at a time, and the store takes a while */
    bool may_block; /* whether the library may wait; if not, a wait fails the seed */
    bool downtime_is_guessed; /* a daemon has had to judge its downtime by the date */
    uint64_t outages; /* rises whenever a connection begins, is cut or ends, as in a crash */
    uint64_t crashes;
    uint64_t compactions;
    int culprit; /* the player whose model is being checked, for a failure to name; or NOBODY */
};

extern struct sim sim;

/* Returns the seed's next random number, which is at least 0 and below `bound`. */
int64_t roll(int64_t bound);
bool one_in(int64_t odds);

/* Plays `sim.seed` from start to end. */
void sim_play(void);

/* Lets time pass, and runs a turn of each daemon. */
void sim_run_daemons(int64_t ns);

/* Runs the daemons for a few milliseconds, and then a frame of each client that the seed has. */
void sim_step(void);

/* Opens a handle on `sim.host`, as a guest in a fleet. A `space` of NULL is the default one. */
timerd *sim_open(const char *space);

/* Prints a line with the simulated time, if --trace was given. */
__attribute__((format(printf, 1, 2))) void trace(const char *format, ...);

/* Prints what went wrong and how to replay the seed, and exits with a failure. */
__attribute__((format(printf, 1, 2), noreturn)) void violated(const char *format, ...);
#define REQUIRE(condition, ...) ((condition) ? (void)0 : violated(__VA_ARGS__))

#endif
