/* The main() of both simulations, which plays one seed after another. */

#include <inttypes.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <time.h>

#include "tests/sim/paths.h"
#include "tests/sim/sim.h"

static const char usage[] =
    "Usage: %s [--first SEED] [--seeds N | --seconds N] [--trace] [--paths]\n";

static const char *program;

struct sim sim;

/* SplitMix64. */
int64_t roll(int64_t bound)
{
    uint64_t mixed = sim.random += UINT64_C(0x9e3779b97f4a7c15);

    mixed = (mixed ^ mixed >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    mixed = (mixed ^ mixed >> 27) * UINT64_C(0x94d049bb133111eb);
    return (int64_t)((mixed ^ mixed >> 31) % (uint64_t)bound);
}

bool one_in(int64_t odds)
{
    return roll(odds) == 0;
}

void trace(const char *format, ...)
{
    va_list arguments;

    if (!sim.tracing)
        return;
    printf("%7" PRId64 " ms  ", sim.boottime_ns / MS(1));
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    putchar('\n');
}

void violated(const char *format, ...)
{
    va_list arguments;

    printf("seed %" PRIu64 " fails: ", sim.seed);
    if (sim.culprit != NOBODY)
        printf("p%d: ", sim.culprit);
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    printf("\nTo replay it: %s --first %" PRIu64 " --seeds 1 --trace\n", program, sim.seed);
    fflush(stdout);
    _Exit(EXIT_FAILURE);
}

/* Names the seed when an assertion fails. The program has raised the signal, so stdio is safe. */
static void on_abort(int number)
{
    (void)number;
    violated("it has aborted");
}

timerd *sim_open(const char *space)
{
    timerd *td;

    REQUIRE(timerd_open(&td, TIMERD_OPTIONS(.socket = "sim", .space = space,
                                            .guest = simulation.is_fleet)) == 0,
            "a handle cannot be opened");
    return td;
}

static void play(uint64_t seed)
{
    sim = (struct sim){seed, seed, sim.tracing, MS(1000), MS(1000) * 1800000000, .culprit = NOBODY};
    sim_play();
}

int main(int argc, char **argv)
{
    uint64_t first = 1;
    uint64_t seeds = simulation.seeds;
    uint64_t seconds = 0;
    uint64_t played = 0;
    uint64_t crashes = 0;
    uint64_t compactions = 0;
    bool prints_paths = false;

    program = argv[0];
    for (int i = 1; i < argc; i++) {
        uint64_t *value = strcmp(argv[i], "--first") == 0     ? &first
                          : strcmp(argv[i], "--seeds") == 0   ? &seeds
                          : strcmp(argv[i], "--seconds") == 0 ? &seconds
                                                              : NULL;

        if (value && i + 1 < argc) {
            *value = strtoull(argv[++i], NULL, 10);
        } else if (strcmp(argv[i], "--trace") == 0) {
            sim.tracing = true;
        } else if (strcmp(argv[i], "--paths") == 0) {
            prints_paths = true;
        } else {
            fprintf(stderr, usage, program);
            return 2;
        }
    }
    sigaction(SIGABRT, &(struct sigaction){.sa_handler = on_abort}, NULL);
    for (time_t end = time(NULL) + (time_t)seconds; seconds ? time(NULL) < end : played < seeds;) {
        play(first + played++);
        crashes += sim.crashes;
        compactions += sim.compactions;
    }
    if (prints_paths)
        paths_print();
    if (played >= simulation.seeds && !paths_check())
        return EXIT_FAILURE;
    printf("%" PRIu64 " seeds from %" PRIu64 " passed, with %" PRIu64 " crashes and %" PRIu64
           " compactions\n100%%: Checks: 1, Failures: 0, Errors: 0\n",
           played, first, crashes, compactions);
    return played > 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
