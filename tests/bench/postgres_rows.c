/* timerd with its store in PostgreSQL, and a table of timers on the same server. */
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "tests/bench/cluster.h"
#include "tests/bench/timerd_client.h"

enum {
    PEER_TIMERS_MAX = 20000, /* it is too slow for the full load */
    LONE_REQUESTS = 2000,
};

/* What the daemon's connections have cost the server so far. */
struct burden {
    double cpu_us;
    double wal_bytes;
};

static struct burden burden_of(const struct cluster *cluster)
{
    return (struct burden){
        cluster_ask(cluster,
                    "SELECT sum(split_part(pg_read_file('/proc/' || pid || '/schedstat'), ' ', 1)"
                    "::int8) / 1000 FROM pg_stat_activity WHERE application_name = 'timerd'"),
        cluster_ask(cluster, "SELECT pg_current_wal_insert_lsn() - '0/0'")};
}

static void report_burden(const struct cluster *cluster, struct burden before, size_t count,
                          const char *cpu_key, const char *wal_key)
{
    struct burden after = burden_of(cluster);

    report(cpu_key, TIMERD, (after.cpu_us - before.cpu_us) / (double)count);
    report(wal_key, TIMERD, (after.wal_bytes - before.wal_bytes) / (double)count);
}

static void start_host(struct server *host, const char *name, const struct cluster *cluster,
                       const char *setting)
{
    server_prepare_named(host, name);
    server_start(
        host,
        (const char *[]){settings.daemon, "--socket", host->socket, "--store", cluster->url, NULL},
        setting);
}

static void measure_lone_requests(const struct cluster *cluster, timerd *td)
{
    struct burden before = burden_of(cluster);
    int64_t start = now_ns();

    for (size_t i = 0; i < LONE_REQUESTS; i++)
        await_ok(td, set_timer(td, i % settings.timers, &(struct load){.durable = true}));
    report("postgres_latency", TIMERD, 1e6 / rate_since(start, LONE_REQUESTS));
    report_burden(cluster, before, LONE_REQUESTS, "postgres_commit_cpu", "postgres_commit_wal");
}

static void release(timerd *td)
{
    await_ok(td, timerd_space_release(td));
    timerd_close(td);
}

/* A daemon that loads the space, and then lets go of it and frees it. */
static void measure_moving_turns(const struct cluster *cluster)
{
    char preload[4096];
    struct server host;

    snprintf(preload, sizeof preload, "LD_PRELOAD=%s", settings.turn_meter);
    start_host(&host, "metered", cluster, preload);
    release(daemon_connect(&host));
    sleep(2);
    report("takeover_turn", TIMERD, longest_turn_ms(&host));
    server_kill(&host);
}

void timerd_on_postgres(void)
{
    struct cluster cluster;
    struct server first;
    struct server second;

    cluster_start(&cluster);
    start_host(&first, "first", &cluster, NULL);
    start_host(&second, "second", &cluster, NULL);

    timerd *td = daemon_connect(&first);
    struct burden before = burden_of(&cluster);

    report("set_postgres", TIMERD,
           pipeline(td, set_timer, 0, settings.timers, &(struct load){.durable = true}));
    report_burden(&cluster, before, settings.timers, "postgres_set_cpu", "postgres_set_wal");
    report("postgres_bytes", TIMERD,
           cluster_ask(&cluster, "SELECT pg_total_relation_size('timerd_batches')") /
               (double)settings.timers);
    measure_lone_requests(&cluster, td);
    release(td);
    server_kill(&first);

    int64_t start = now_ns();

    td = daemon_connect(&second);
    report("takeover", TIMERD, (double)(now_ns() - start) / 1e9);
    VERIFY(daemon_status(td).timers == settings.timers);
    release(td);
    server_kill(&second);
    measure_moving_turns(&cluster);
    cluster_stop(&cluster);
}

static void send_insert(PGconn *connection, size_t index)
{
    char due[TEXT_BYTES];
    const char *values[] = {timer_name(index), due, queue_name(index), PAYLOAD};

    snprintf(due, sizeof due, "%" PRId64, timer_delay_ms(index));
    VERIFY(PQsendQueryPrepared(connection, "set", 4, values, NULL, NULL, 0));
    VERIFY(PQpipelineSync(connection));
}

static void expect(PGconn *connection, ExecStatusType status)
{
    PGresult *result = PQgetResult(connection);

    VERIFY(result && PQresultStatus(result) == status);
    PQclear(result);
}

/* A prepared INSERT and a commit for each timer, pipelined. */
void postgres_inserts(void)
{
    size_t count = settings.timers < PEER_TIMERS_MAX ? settings.timers : PEER_TIMERS_MAX;
    struct cluster cluster;

    cluster_start(&cluster);
    cluster_ask(&cluster,
                "CREATE TABLE timers (name text PRIMARY KEY, due int8, queue text, payload bytea);"
                "CREATE INDEX ON timers (due)");
    PQclear(PQprepare(cluster.connection, "set", "INSERT INTO timers VALUES ($1, $2, $3, $4)", 0,
                      NULL));
    VERIFY(PQenterPipelineMode(cluster.connection));

    int64_t start = now_ns();

    for (size_t sent = 0, answered = 0; answered < count; answered++) {
        while (answered % (DEPTH / 2) == 0 && sent < count && sent < answered + DEPTH)
            send_insert(cluster.connection, sent++);
        expect(cluster.connection, PGRES_COMMAND_OK);
        VERIFY(!PQgetResult(cluster.connection));
        expect(cluster.connection, PGRES_PIPELINE_SYNC);
    }
    report("set_postgres", PEER, rate_since(start, count));
    VERIFY(PQexitPipelineMode(cluster.connection));
    VERIFY(cluster_ask(&cluster, "SELECT count(*) FROM timers") == (double)count);
    cluster_stop(&cluster);
}
