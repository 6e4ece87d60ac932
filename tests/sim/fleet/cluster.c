#include "tests/sim/fleet/cluster.h"

#include <stdio.h>

#include "daemon/service/fleet/lease.h"
#include "daemon/service/space_host.h"
#include "tests/sim/fleet/database.h"
#include "tests/sim/paths.h"
#include "tests/sim/wire.h"

/* The laptop's token, and the settings that let it in. */
#define TOKEN "laptop"
static const char settings[] =
    "[token laptop]\n"
    "sha256 = 5eec0dc419aa8337bf725f026fda9c78c1cb1c642eeaff9d6e1112f37783e942\n"
    "[space *]\n"
    "tokens = laptop\n";

/* A connection to the database, which has one commit or query under way at a time. */
struct channel {
    enum {
        IDLE,
        SENT,
        ANSWERED,
        FAILED,
    } state;
    int64_t fails_at_ns; /* when the daemon stops waiting for a database that is away */
};

/* What the cluster keeps for each of `hosts`. */
static struct daemon {
    int64_t starts_at_ns; /* while it is not running */
    int64_t store_away_until_ns;
    struct channel commits;
    struct channel queries;
    struct commit *commit;
    struct fleet_query *query;
} daemons[HOSTS];

enum mishap {
    KILL,
    POWER_CUT,
    RESTART,
    FREEZE,
    RESET,
    SILENCE,
    SILENT_HELLO,
    PARTITION,
    STORE_AWAY,
    MISHAPS,
};

struct host hosts[HOSTS];

static struct config config;
static bool has_mishap[MISHAPS];

static struct daemon *daemon_of(const struct host *host)
{
    return &daemons[host - hosts];
}

/* ---- The way to the database ----------------------------------------------------------------- */

static void send_on(struct channel *channel)
{
    *channel = (struct channel){SENT, sim.boottime_ns + roll(SPACE_LEASE)};
}

/* Returns whether the database is to run the channel's statement now. Its answer may get lost. */
static bool arrives(const struct daemon *daemon, struct channel *channel)
{
    if (channel->state != SENT || (sim.rough && one_in(2)))
        return false;
    if (sim.boottime_ns < daemon->store_away_until_ns) {
        channel->state = sim.boottime_ns < channel->fails_at_ns ? SENT : FAILED;
        return false;
    }
    channel->state = sim.rough && has_mishap[STORE_AWAY] && one_in(100) ? FAILED : ANSWERED;
    return true;
}

static bool comes_back(const struct channel *channel)
{
    return channel->state >= ANSWERED && (!sim.rough || one_in(2));
}

static void run_commits(struct service *service, struct daemon *daemon)
{
    struct commit *commit = daemon->commit;

    if (comes_back(&daemon->commits)) {
        if (daemon->commits.state == FAILED)
            commit->outcome = COMMIT_AWAY;
        strcpy(commit->message, "the database is away");
        daemon->commits.state = IDLE;
        committer_note_outcome(service, commit);
    }
    if (arrives(daemon, &daemon->commits))
        database_commit(&service->fleet.holder, commit);
    if (daemon->commits.state == IDLE && (daemon->commit = committer_take_commit(service)))
        send_on(&daemon->commits);
}

static void run_queries(struct service *service, struct daemon *daemon)
{
    struct fleet_query *query = daemon->query;

    if (comes_back(&daemon->queries)) {
        query->failed |= daemon->queries.state == FAILED;
        strcpy(query->message, "the database is away");
        daemon->queries.state = IDLE;
        fleet_note_query(service, query);
    }
    if (arrives(daemon, &daemon->queries))
        database_query(&service->fleet.holder, query);
}

static void run_store(struct host *host)
{
    struct daemon *daemon = daemon_of(host);

    run_queries(&host->service, daemon);
    run_commits(&host->service, daemon);
    if (daemon->queries.state == IDLE && (daemon->query = fleet_take_query(&host->service)))
        send_on(&daemon->queries);
}

/* ---- Starting and ending a daemon ------------------------------------------------------------ */

static void start(struct host *host)
{
    struct service *service = &host->service;
    struct lease_holder holder = {.instance_id = (uint64_t)(host - hosts) + 1,
                                  .lease_ns = SPACE_LEASE};
    struct port_identity port;

    trace("%s starts", host->name);
    host_start(host);
    service_configure(service, &config);
    if (host->upstream) {
        service->relays.upstream =
            (struct relay_upstream){.name = host->upstream->name, .token = TOKEN};
        return;
    }
    /* A daemon in a container may lose its key with each restart. */
    if (one_in(3))
        host->key.bytes[1]++;
    port.key = host->key;
    snprintf(port.listen, sizeof port.listen, "%s", host->name);
    snprintf(port.advertise, sizeof port.advertise, "%s", host->name);
    snprintf(holder.name, sizeof holder.name, "%s", host->name);
    snprintf(holder.node, sizeof holder.node, "%s", host->name);
    service_set_port(service, &port);
    REQUIRE(fleet_join(service, &holder, "the database"), "out of memory");
}

static void end(struct host *host, int64_t down_ns, bool silently)
{
    struct daemon *daemon = daemon_of(host);

    host_crash(host, silently);
    daemon->commits.state = daemon->queries.state = IDLE;
    daemon->starts_at_ns = sim.boottime_ns + down_ns;
}

void cluster_kill(struct host *host, int64_t down_ns)
{
    if (!host_is_awake(host))
        return;
    trace("%s is killed", host->name);
    end(host, down_ns, false);
    sim.crashes++;
}

/* The daemon waits for the database here, but takes no simulated time for that. */
static void finish_store(struct host *host)
{
    struct service *service = &host->service;
    struct daemon *daemon = daemon_of(host);

    daemon->queries.fails_at_ns = 0;
    while (daemon->queries.state != IDLE)
        run_queries(service, daemon);
    service->committer.stopping = true;
    committer_mark_time(service);
    fleet_return_all(service);
    for (int round = 0; round < 16; round++) {
        service->committer.retry_ns = daemon->commits.fails_at_ns = 0;
        run_commits(service, daemon);
    }

    struct fleet_query *withdrawal = fleet_take_withdrawal(service);

    if (withdrawal && sim.boottime_ns >= daemon->store_away_until_ns)
        database_query(&service->fleet.holder, withdrawal);
}

void cluster_stop(struct host *host, int64_t down_ns)
{
    if (!host_is_awake(host))
        return;
    trace("%s stops", host->name);
    sim.host = host;
    if (!host->upstream)
        finish_store(host);
    wires_close(host);
    end(host, down_ns, false);
}

void cluster_begin(void)
{
    static const char *const names[HOSTS] = {"A", "B", "C", "the laptop"};
    struct result result = {0};

    REQUIRE(config_parse("sim", bytes_of(settings), &config, &result), "%s", result.message);
    config.lease_ns = SPACE_LEASE;
    config.release_after_ns = one_in(2) ? MS(300) : MS(30000);
    for (enum mishap mishap = 0; mishap < MISHAPS; mishap++)
        has_mishap[mishap] = one_in(2);
    database_begin();
    wires_begin(hosts, HOSTS);
    for (int i = 0; i < HOSTS; i++) {
        hosts[i] = (struct host){names[i],
                                 .boottime_lead_ns = TIMERD_DAYS(1) * roll(4) + roll(MS(1000)),
                                 .date_lead_ns = MS(1000) * (roll(600) - 300),
                                 .boot = (uint64_t)(i + 1) << 32,
                                 .run_store = i == LAPTOP ? NULL : run_store,
                                 .key.bytes[0] = (uint8_t)(i + 1),
                                 .upstream = i == LAPTOP ? &hosts[roll(DAEMONS)] : NULL};
        daemons[i] = (struct daemon){0};
    }
    sim_run_daemons(0);
}

void cluster_end(void)
{
    for (struct host *host = hosts; host < hosts + HOSTS; host++)
        end(host, 0, false);
    database_end();
    config_free(&config);
}

/* ---- Running --------------------------------------------------------------------------------- */

struct host *cluster_find_holder(const char *space)
{
    struct host *holder = NULL;

    for (struct host *host = hosts; host < hosts + DAEMONS; host++) {
        const struct space_host *served =
            host->running ? space_host_find(&host->service, bytes_of(space)) : NULL;

        /* A daemon that was frozen or cut off may still have the space, but must know better. */
        if (!served || lease_has_lapsed(served->lease))
            continue;
        REQUIRE(!holder, "both %s and %s serve '%s'", holder->name, host->name, space);
        holder = host;
    }
    return holder;
}

void sim_run_daemons(int64_t ns)
{
    sim.boottime_ns += ns;
    sim.date_ns += ns;
    for (struct host *host = hosts; host < hosts + HOSTS; host++) {
        if (!host->running && sim.boottime_ns >= daemon_of(host)->starts_at_ns)
            start(host);
        host_turn(host);
    }
}

/* Half of all spells end well within a lease, and the rest last for up to two. */
static int64_t roll_spell(void)
{
    return roll(one_in(2) ? SPACE_LEASE / 8 : 2 * SPACE_LEASE);
}

static void freeze(struct host *host, int64_t for_ns)
{
    if (!host_is_awake(host))
        return;
    trace("%s freezes for %d ms", host->name, (int)(for_ns / MS(1)));
    host->frozen_until_ns = sim.boottime_ns + for_ns;
    path_reach_if(host == cluster_find_holder("default"), for_ns < SPACE_LEASE
                                                              ? PATH_HOLDER_FREEZES_BRIEFLY
                                                              : PATH_HOLDER_FREEZES_PAST_LEASE);
}

static void cut_power(struct host *host)
{
    if (!host->running)
        return;
    trace("%s loses its power", host->name);
    end(host, roll_spell(), true);
    host->cut_off_until_ns = daemon_of(host)->starts_at_ns;
    host->boot++;
    sim.crashes++;
}

/* The database is away either for one host or for all. */
static void take_store_away(struct host *host)
{
    int64_t until_ns = sim.boottime_ns + roll_spell();
    bool for_all = one_in(2);

    trace("the database is away for %s", for_all ? "all" : host->name);
    for (struct daemon *daemon = daemons; daemon < daemons + DAEMONS; daemon++) {
        if (for_all || daemon == daemon_of(host))
            daemon->store_away_until_ns = until_ns;
    }
}

/* A relay gives up after about a lease, so bytes that are held for longer than that come late. */
static int64_t roll_silence(void)
{
    return one_in(4) ? TIME_NEVER : one_in(2) ? roll(SPACE_LEASE) : SPACE_LEASE + roll(SPACE_LEASE);
}

static void cause(enum mishap mishap, struct host *host)
{
    switch (mishap) {
    case KILL:
        cluster_kill(host, roll_spell());
        break;
    case POWER_CUT:
        cut_power(host);
        break;
    case RESTART:
        cluster_stop(host, roll_spell());
        break;
    case FREEZE:
        freeze(host, one_in(2) ? roll(SPACE_LEASE) : SPACE_LEASE + roll(SPACE_LEASE));
        break;
    case RESET:
        for (int64_t count = roll(32); count > 0; count--)
            wires_cut_one();
        break;
    case SILENCE:
        wires_silence_one(roll_silence());
        break;
    case SILENT_HELLO:
        wires_silence_next(roll_silence());
        wires_cut_one();
        break;
    case PARTITION:
        trace("%s is cut off from the other hosts", host->name);
        host->cut_off_until_ns = sim.boottime_ns + roll_spell();
        break;
    default:
        take_store_away(host);
    }
}

void cluster_cause_mishaps(int64_t calm)
{
    if (has_mishap[RESET] && one_in(calm))
        wires_cut_one();
    if (!one_in(calm))
        return;

    enum mishap mishap = (enum mishap)roll(MISHAPS);
    struct host *holder = one_in(3) ? cluster_find_holder("default") : NULL;

    if (has_mishap[mishap])
        cause(mishap, holder ? holder : &hosts[roll(HOSTS)]);
}

void cluster_calm_down(void)
{
    trace("the mishaps end");
    sim.rough = false;
    sim.may_block = true;
    wires_silence_next(0);
    for (int i = 0; i < HOSTS; i++) {
        hosts[i].frozen_until_ns = hosts[i].cut_off_until_ns = 0;
        daemons[i].starts_at_ns = daemons[i].store_away_until_ns = 0;
    }
}
