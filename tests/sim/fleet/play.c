/*
 * The simulation of a fleet. For each seed, the players are guests of one space from different
 * hosts, and scribes use it as owners, guests and lookers. Meanwhile the hosts have their mishaps,
 * and in some seeds an operator releases the space and drains daemons. Then all that stops, and
 * everybody must be served again in time. Some stories follow, and last the audit.
 */
#include "daemon/service/relay/heartbeat.h"
#include "daemon/service/session_io.h"
#include "tests/sim/bystander.h"
#include "tests/sim/fleet/database.h"
#include "tests/sim/fleet/operator.h"
#include "tests/sim/fleet/scribe.h"
#include "tests/sim/fleet/stories.h"
#include "tests/sim/player/audit.h"
#include "tests/sim/player/chooser.h"
#include "tests/sim/player/porter.h"
#include "tests/sim/wire.h"

/* A link may take a lease to be given up, a space a lease to be free, and an owner a second. */
#define RECOVERY (2 * SPACE_LEASE + MS(1000))
/* A link to an upstream has no lease to go by, and takes longer. */
#define UPSTREAM_SILENCE ((SILENT_BEATS_MAX + 1) * HEARTBEAT_MAX_NS)

enum {
    STEPS = 3000
};

const struct simulation simulation = {.seeds = 150, .is_fleet = true};

/* A handle that looks at UNUSED_SPACE throughout. */
static timerd *idler;
static struct host *idlers_host;

void sim_step(void)
{
    struct host *caller = sim.host;

    sim_run_daemons(MS(1) * roll(4));
    for (int i = 0; i < PLAYERS; i++)
        player_run(&players[i]);
    porter_run();
    bystander_run();
    operator_run();
    scribes_run();
    sim.host = idlers_host;
    REQUIRE(timerd_dispatch(idler, 64) >= 0, "%s", timerd_last_error(idler));
    sim.host = caller;
}

static struct host *any_host(void)
{
    return &hosts[roll(HOSTS)];
}

static void open_clients(void)
{
    int64_t first = roll(HOSTS);

    for (int i = 0; i < PLAYERS; i++) {
        sim.host = &hosts[(first + i) % HOSTS];
        player_open(&players[i], i);
    }
    sim.host = any_host();
    bystander_open();
    sim.host = any_host();
    porter_open();
    sim.host = idlers_host = any_host();
    REQUIRE(timerd_open(&idler, TIMERD_OPTIONS(.socket = "sim", .space = UNUSED_SPACE,
                                               .only_looks = true)) == 0,
            "a handle cannot be opened");
    scribes_begin("default");
    for (struct host *host = hosts; host < hosts + HOSTS; host++)
        scribe_open(host, GUEST);
    scribe_open(any_host(), LOOKER);
    if (!one_in(4))
        scribe_open(any_host(), OWNER);
}

static void await_end_of_links(bool only_silent)
{
    int64_t end_ns = sim.boottime_ns + HANDSHAKE_TIMEOUT_NS + UPSTREAM_SILENCE;

    for (struct host *host = hosts; host < hosts + HOSTS; host++) {
        for (; wires_count_links(host, only_silent) > 0; sim_run_daemons(MS(10)))
            REQUIRE(sim.boottime_ns < end_ns, "a daemon keeps a link that is of no more use");
    }
}

static void close_clients(void)
{
    for (int i = 0; i < PLAYERS; i++)
        player_close(&players[i]);
    porter_close();
    bystander_close();
    sim.host = idlers_host;
    timerd_close(idler);
    await_end_of_links(false);
}

static void give_command(void)
{
    struct host *holder = cluster_find_holder("default");
    struct host *host = holder && one_in(2) ? holder : &hosts[roll(DAEMONS)];

    if (host->running && host->service.fleet.is_draining)
        operator_send(host, UNDO);
    else
        operator_send(host, one_in(2) ? RELEASE : DRAIN);
}

static void play_rough_stretch(void)
{
    int64_t calm = 20 + roll(one_in(2) ? 50 : 200);
    bool has_rivals = one_in(3);
    bool has_operator = one_in(3);

    sim.rough = true;
    sim.may_block = false;
    for (int i = 0; i < STEPS; i++) {
        struct player *player = &players[roll(PLAYERS)];

        cluster_cause_mishaps(calm);
        scribes_act(calm, has_rivals);
        if (has_operator && one_in(2 * calm))
            give_command();
        if (one_in(player->stalled ? 10 : calm))
            player->stalled = !player->stalled;
        for (int64_t orders = one_in(12) ? roll(7) : 0; orders > 0; orders--)
            chooser_give_random_order(&players[roll(PLAYERS)]);
        if (one_in(200))
            bystander_set_durable_timer();
        /* Leases and heartbeats take longer than a lone daemon's mishaps, so time runs faster. */
        sim.boottime_ns += MS(3);
        sim.date_ns += MS(3);
        sim_step();
    }
}

static void recover(void)
{
    cluster_calm_down();
    sim_step();
    for (struct host *host = hosts; host < hosts + DAEMONS; host++)
        operator_do(host, UNDO);
    scribes_wake();
    for (int i = 0; i < PLAYERS; i++) {
        players[i].stalled = false;
        chooser_resume_ephemeral(&players[i]);
    }
    scribes_await_service(RECOVERY +
                              (wires_count_links(&hosts[LAPTOP], true) ? UPSTREAM_SILENCE : 0),
                          "the mishaps ended");
    scribes_end();
    await_end_of_links(true);
    audit_settle();
}

void sim_play(void)
{
    cluster_begin();
    sim.may_block = true;
    open_clients();
    play_rough_stretch();
    recover();
    play_stories();
    /* So that the audit sees what is in the database, and what the library restores. */
    for (struct host *host = hosts; host < hosts + DAEMONS; host++)
        cluster_kill(host, 0);
    audit_settle();
    audit();
    close_clients();
    cluster_end();
}
