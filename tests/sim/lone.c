/*
 * The simulation of a daemon that is in no fleet. For each seed, the players make random requests
 * while the daemon crashes, links are cut and the disk stalls. Then the faults stop, and the
 * machine runs until no work is left. Some seeds go on to play scenes. Last, the daemon crashes
 * once more, and the audit compares the outcome with the model.
 */
#include "tests/sim/bystander.h"
#include "tests/sim/machine.h"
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
    STEPS = 1500
};

const struct simulation simulation = {.seeds = 1500};

void sim_run_daemons(int64_t ns)
{
    machine_pass_time(ns);
    host_turn(&machine.host);
}

void sim_step(void)
{
    sim_run_daemons(MS(1) * roll(4));
    for (int i = 0; i < PLAYERS; i++)
        player_run(&players[i]);
    porter_run();
    bystander_run();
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

    sim.rough = true;
    sim.may_block = false;
    for (int i = 0; i < STEPS; i++) {
        cause_mishaps(calm);
        for (int64_t orders = one_in(3) ? roll(7) : 0; orders > 0; orders--)
            chooser_give_random_order(&players[roll(PLAYERS)]);
        if (one_in(100))
            bystander_set_durable_timer();
        sim_step();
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

void sim_play(void)
{
    machine_begin();
    sim.may_block = true;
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
    audit_settle();
    play_scenes();
    /* So that the audit sees what is on the disk, and what the library restores. */
    machine_crash();
    machine_start(false);
    audit_settle();
    audit();
    for (int i = 0; i < PLAYERS; i++)
        player_close(&players[i]);
    porter_close();
    bystander_close();
    machine_end();
}
