/*
 * The simulator's main(). For each seed, the players make random requests while the daemon crashes,
 * links are cut and the disk stalls. Then the faults stop, and the machine runs until no work is
 * left. Some seeds go on to play scenes. Last, the daemon crashes once more,
 * and the audit compares the outcome with the model.
 */
#include <inttypes.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "tests/sim/bystander.h"
#include "tests/sim/machine.h"
#include "tests/sim/paths.h"
#include "tests/sim/player/audit.h"
#include "tests/sim/player/chooser.h"
#include "tests/sim/player/porter.h"
#include "tests/sim/scenes/frozen_worker.h"
#include "tests/sim/scenes/full_disk.h"
#include "tests/sim/scenes/mass_mail.h"
#include "tests/sim/scenes/play_time.h"
#include "tests/sim/scenes/speed_buff.h"
#include "tests/sim/sim.h"

enum {
    STEPS = 1500,
    SETTLING_ROUNDS = 2000,
    DEFAULT_SEEDS = 1500, /* a run of at least so many must reach every path */
};

static const char usage[] =
    "Usage: sim [--first SEED] [--seeds N | --seconds N] [--trace] [--paths]\n";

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
    printf("\nTo replay it: sim --first %" PRIu64 " --seeds 1 --trace\n", sim.seed);
    fflush(stdout);
    _Exit(EXIT_FAILURE);
}

/* Names the seed when an assertion fails. The program has raised the signal, so stdio is safe. */
static void on_abort(int number)
{
    (void)number;
    violated("it has aborted");
}

void sim_step(void)
{
    machine_pass_time(MS(1) * roll(4));
    machine_turn();
    for (int i = 0; i < PLAYERS; i++)
        player_run(&players[i]);
    porter_run();
    bystander_run();
}

timerd *sim_open(const char *space)
{
    timerd *td;

    REQUIRE(timerd_open(&td, TIMERD_OPTIONS(.socket = "sim", .space = space)) == 0,
            "a handle cannot be opened");
    return td;
}

static void cause_mishaps(int64_t calm)
{
    struct player *player = &players[roll(PLAYERS)];

    machine_cause_outages(calm);
    machine_trouble_disk(calm);
    if (one_in(player->stalled ? 10 : calm))
        player->stalled = !player->stalled;
    if (one_in(4 * calm))
        machine_step_date(MS(1000) * (roll(7200) - 3600));
}

static void play_rough_stretch(void)
{
    int64_t calm = 30 + roll(300);

    machine.rough = true;
    machine.may_block = false;
    for (int i = 0; i < STEPS; i++) {
        cause_mishaps(calm);
        for (int64_t orders = one_in(3) ? roll(7) : 0; orders > 0; orders--)
            chooser_give_random_order(&players[roll(PLAYERS)]);
        if (one_in(100))
            bystander_set_durable_timer();
        sim_step();
    }
}

static bool all_is_settled(void)
{
    for (int i = 0; i < PLAYERS; i++) {
        if (!audit_is_settled(&players[i]) || players[i].in_hand_count > 0)
            return false;
    }
    return porter_is_idle() && bystander_is_settled();
}

static void settle(void)
{
    machine_start(false);
    for (int round = 0, quiet = 0; quiet < 2; round++) {
        REQUIRE(round < SETTLING_ROUNDS, "a request, a task or a timer is stuck");
        for (int i = 0; i < PLAYERS; i++)
            chooser_resume_queue(&players[i]);
        for (int i = 0; i < 20; i++)
            sim_step();
        quiet = all_is_settled() ? quiet + 1 : 0;
    }
}

static void play_scenes(void)
{
    if (one_in(6))
        play_play_time();
    if (one_in(8))
        play_speed_buff();
    if (one_in(8))
        play_mass_mail();
    /* The daemon takes a moment to notice that a full disk has room again. */
    for (int64_t end_ns = sim.boottime_ns + MS(250); sim.boottime_ns < end_ns;)
        sim_step();
    if (one_in(2))
        play_frozen_worker();
    if (one_in(4))
        play_full_disk();
}

static void play(uint64_t seed)
{
    sim = (struct sim){seed, seed, sim.tracing, MS(1000), MS(1000) * 1800000000, NOBODY};
    machine_begin();
    machine.may_block = true;
    machine_start(false);
    for (int i = 0; i < PLAYERS; i++)
        player_open(&players[i], i);
    bystander_open();
    porter_open();
    play_rough_stretch();

    machine_calm_down();
    for (int i = 0; i < PLAYERS; i++) {
        players[i].stalled = false;
        chooser_resume_ephemeral(&players[i]);
    }
    settle();
    play_scenes();
    /* So that the audit sees what is on the disk, and what the library restores. */
    machine_crash();
    settle();
    audit();
    for (int i = 0; i < PLAYERS; i++)
        player_close(&players[i]);
    porter_close();
    bystander_close();
    machine_end();
}

int main(int argc, char **argv)
{
    uint64_t first = 1;
    uint64_t seeds = DEFAULT_SEEDS;
    uint64_t seconds = 0;
    uint64_t played = 0;
    uint64_t crashes = 0;
    uint64_t compactions = 0;
    bool prints_paths = false;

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
            fputs(usage, stderr);
            return 2;
        }
    }
    sigaction(SIGABRT, &(struct sigaction){.sa_handler = on_abort}, NULL);
    for (time_t end = time(NULL) + (time_t)seconds; seconds ? time(NULL) < end : played < seeds;) {
        play(first + played++);
        crashes += machine.crashes;
        compactions += machine.disk.compactions;
    }
    if (prints_paths)
        paths_print();
    if (played >= DEFAULT_SEEDS && !paths_check())
        return EXIT_FAILURE;
    printf("%" PRIu64 " seeds from %" PRIu64 " passed, with %" PRIu64 " crashes and %" PRIu64
           " compactions\n100%%: Checks: 1, Failures: 0, Errors: 0\n",
           played, first, crashes, compactions);
    return played > 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
