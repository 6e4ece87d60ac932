/*
 * A deterministic simulator. The real core, request handling, journal, compaction and library run
 * on simulated time, storage and links, and all that happens follows from a seed.
 *
 *   main.c           plays each seed from start to end
 *   machine.h        the daemon and its links, which crash and are cut; disk.h is its store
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

struct sim {
    uint64_t seed;
    uint64_t random;
    bool tracing;
    int64_t boottime_ns;
    int64_t date_ns;
    int culprit; /* the player whose model is being checked, for a failure to name; or NOBODY */
};

extern struct sim sim;

/* Returns the seed's next random number, which is at least 0 and below `bound`. */
int64_t roll(int64_t bound);
bool one_in(int64_t odds);

/*
 * Lets a few milliseconds pass, and runs a turn of the daemon and a frame of each player, of the
 * porter and of the bystander.
 */
void sim_step(void);

/* Opens a handle to the simulated daemon. A `space` of NULL is the default one. */
timerd *sim_open(const char *space);

/* Prints a line with the simulated time, if --trace was given. */
__attribute__((format(printf, 1, 2))) void trace(const char *format, ...);

/* Prints what went wrong and how to replay the seed, and exits with a failure. */
__attribute__((format(printf, 1, 2), noreturn)) void violated(const char *format, ...);
#define REQUIRE(condition, ...) ((condition) ? (void)0 : violated(__VA_ARGS__))

#endif
