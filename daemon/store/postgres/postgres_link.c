/* One connection: making it, and running a statement on it without waiting for ever. */
#include <assert.h>
#include <endian.h>
#include <errno.h>
#include <poll.h>
#include <time.h>

#include "common/scale.h"
#include "common/system_clock.h"
#include "daemon/store/postgres/postgres_state.h"

#define PREPARED "timerd_commit_2"
#define RECONNECT_NS (100 * NS_PER_MILLISECOND)

enum {
    BINARY = 1, /* libpq's code for the format of a value */
    PARAMETERS_MAX = 24,
};

/*
 * Without the lock timeout, a statement that we have given up on would go on waiting for a locked
 * table. The other settings make the server plan the commit once, with a plan that still suits when
 * the tables have grown.
 *
 * $1 is the server's process, as it was named when we connected. A pooler names one that it has
 * made up. The session is then not ours, and the settings last only for the transaction.
 */
static const char settings[] =
    "SELECT pooled::int::int8, set_config('lock_timeout', '1s', pooled),"
    " set_config('jit', 'off', pooled), set_config('enable_seqscan', 'off', pooled),"
    " set_config('plan_cache_mode', 'force_generic_plan', pooled)"
    " FROM (SELECT pg_backend_pid() <> $1::int8 AS pooled) AS connection";

uint64_t postgres_number(const PGresult *rows, int row, int column)
{
    uint64_t number = 0;

    if (PQgetlength(rows, row, column) == sizeof number)
        memcpy(&number, PQgetvalue(rows, row, column), sizeof number);
    return be64toh(number);
}

/*
 * A commit whose wait for a standby is cancelled "succeeds" with no more than a warning. That has
 * no SQLSTATE of its own, and its text may be translated, so we know it by where it was raised.
 */
static void on_notice(void *context, const PGresult *notice)
{
    struct postgres_store *store = context;
    const char *function = PQresultErrorField(notice, PG_DIAG_SOURCE_FUNCTION);

    if (function && strcmp(function, "SyncRepWaitForLSN") == 0) {
        store->is_unreplicated = true;
        postgres_fail(store, "%s", PQresultErrorField(notice, PG_DIAG_MESSAGE_PRIMARY));
    }
}

void postgres_disconnect(struct postgres_store *store)
{
    PQfinish(store->connection);
    store->connection = NULL;
    store->has_prepared = false;
}

/*
 * Whether the server is up and turns us away, as it does for a wrong password. A server that is
 * down, slow, or read-only for now does not count, since waiting may cure that.
 */
static bool is_refused(const char *url)
{
    const char *const keys[] = {"connect_timeout", "dbname", "target_session_attrs", NULL};
    const char *const values[] = {"2", url, "any", NULL};

    if (PQpingParams(keys, values, true) != PQPING_OK)
        return false;

    PGconn *connection = PQconnectdbParams(keys, values, true);
    bool refused = PQstatus(connection) != CONNECTION_OK;

    PQfinish(connection);
    return refused;
}

/*
 * Options in the URL override the defaults that come before "dbname". We connect in one blocking
 * call, because PQconnectPoll would ignore the time limit for each host.
 */
bool postgres_connect(struct postgres_store *store)
{
    const char *const keys[] = {"connect_timeout", "target_session_attrs", "application_name",
                                "dbname",          "client_encoding",      NULL};
    const char *const values[] = {"2", "read-write", "timerd", store->url, "UTF8", NULL};

    if (system_clock_ns(CLOCK_MONOTONIC) < store->retry_ns)
        return false;
    store->connection = PQconnectdbParams(keys, values, true);
    /* The reason matters only at the first attempt, when a refusal ends the daemon. */
    if (PQstatus(store->connection) != CONNECTION_OK && store->retry_ns == 0)
        store->is_absent = !is_refused(store->url);
    if (PQstatus(store->connection) == CONNECTION_OK &&
        PQsetnonblocking(store->connection, true) == 0) {
        PQsetNoticeReceiver(store->connection, on_notice, store);
        return true;
    }
    postgres_fail(store, "%s", PQerrorMessage(store->connection));
    postgres_disconnect(store);
    store->retry_ns = system_clock_ns(CLOCK_MONOTONIC) + RECONNECT_NS;
    return false;
}

/* A silent server is given up in time to try once more within the lease. */
static bool await_socket(struct postgres_store *store, short events)
{
    int patience_ms = (int)time_max(store->lease_holder.lease_ns / 3 / NS_PER_MILLISECOND, 1500);
    struct pollfd socket = {.fd = PQsocket(store->connection), .events = events};
    int ready;

    while ((ready = poll(&socket, 1, patience_ms)) < 0 && errno == EINTR)
        continue;
    /* A pooler lets us in while its server is down, and then falls silent. */
    store->is_absent |= ready <= 0;
    if (ready <= 0)
        return postgres_fail(store, "the server has not answered in %d ms", patience_ms);
    return PQconsumeInput(store->connection) ||
           postgres_fail(store, "%s", PQerrorMessage(store->connection));
}

static bool flush(struct postgres_store *store, bool was_queued)
{
    int unsent = -1;

    while (was_queued && (unsent = PQflush(store->connection)) > 0) {
        if (!await_socket(store, POLLIN | POLLOUT))
            return false;
    }
    return unsent == 0 || postgres_fail(store, "%s", PQerrorMessage(store->connection));
}

static bool check_result(struct postgres_store *store, const PGresult *result)
{
    const char *message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    const char *code = PQresultErrorField(result, PG_DIAG_SQLSTATE);

    /* The prepared statement is missing, or exists already: a pooler has changed our session. */
    store->is_pooled |= code && (strcmp(code, "26000") == 0 || strcmp(code, "42P05") == 0);
    /* Somebody has a lock that we need, or a pooler has no connection to its server. */
    store->is_absent |= code && (strcmp(code, "55P03") == 0 || starts_with(code, "08"));
    return PQresultStatus(result) == PGRES_TUPLES_OK ||
           PQresultStatus(result) == PGRES_COMMAND_OK ||
           postgres_fail(store, "%s", message ? message : PQresultErrorMessage(result));
}

/*
 * The rows come before the commit, which may yet fail; so this reads on to the end. Of a pipeline
 * it keeps the last statement's rows.
 */
static bool receive(struct postgres_store *store, PGresult **rows)
{
    for (;;) {
        while (PQisBusy(store->connection)) {
            if (!await_socket(store, POLLIN))
                return false;
        }

        PGresult *next = PQgetResult(store->connection);

        if (PQresultStatus(next) == PGRES_PIPELINE_SYNC) {
            PQclear(next);
            return PQexitPipelineMode(store->connection) && *rows && !store->is_unreplicated;
        }
        if (!next && PQpipelineStatus(store->connection) == PQ_PIPELINE_ON &&
            PQstatus(store->connection) == CONNECTION_OK)
            continue;
        if (!next)
            return *rows && !store->is_unreplicated;
        PQclear(*rows);
        *rows = next;
        if (!check_result(store, next))
            return false;
    }
}

static PGresult *exchange(struct postgres_store *store, bool was_queued)
{
    PGresult *rows = NULL;

    store->is_unreplicated = false;
    if (store->connection && flush(store, was_queued) && receive(store, &rows))
        return rows;
    PQclear(rows);
    postgres_disconnect(store);
    return NULL;
}

/* A NULL `sql` stands for the prepared statement. */
static bool queue(PGconn *connection, const char *sql, const struct bytes *parameters)
{
    const char *values[PARAMETERS_MAX] = {0};
    int sizes[PARAMETERS_MAX] = {0};
    int formats[PARAMETERS_MAX] = {0};
    int count = 0;

    for (; parameters && parameters[count].data; count++) {
        assert(count < PARAMETERS_MAX);
        values[count] = parameters[count].data;
        sizes[count] = (int)parameters[count].size;
        formats[count] = BINARY;
    }
    return sql ? PQsendQueryParams(connection, sql, count, NULL, values, sizes, formats, BINARY)
               : PQsendQueryPrepared(connection, PREPARED, count, values, sizes, formats, BINARY);
}

static bool queue_settings(PGconn *connection)
{
    return queue(connection, settings, (struct bytes[]){INT8_OF(PQbackendPID(connection)), {0}});
}

bool postgres_apply_settings(struct postgres_store *store)
{
    PGresult *rows = exchange(store, queue_settings(store->connection));
    bool done = rows != NULL;

    store->is_pooled |= done && postgres_number(rows, 0, 0);
    PQclear(rows);
    return done;
}

/*
 * Behind a pooler, the settings go ahead of each statement. A pipeline makes one transaction of the
 * two, which still takes one round trip and never waits for us. Nothing may precede a BEGIN.
 */
PGresult *postgres_ask(struct postgres_store *store, const char *sql,
                       const struct bytes *parameters)
{
    PGconn *connection = store->connection;

    if (!store->is_pooled || !sql || starts_with(sql, "BEGIN"))
        return exchange(store, queue(connection, sql, parameters));
    return exchange(store, PQenterPipelineMode(connection) && queue_settings(connection) &&
                               queue(connection, sql, parameters) && PQpipelineSync(connection));
}

PGresult *postgres_ask_prepared(struct postgres_store *store, const char *sql,
                                const struct bytes *parameters)
{
    if (store->is_pooled)
        return postgres_ask(store, sql, parameters);
    if (!store->has_prepared)
        PQclear(exchange(store, PQsendPrepare(store->connection, PREPARED, sql, 0, NULL)));
    store->has_prepared = store->connection != NULL;
    return postgres_ask(store, NULL, parameters);
}

bool postgres_execute(struct postgres_store *store, const char *sql)
{
    return postgres_execute_with(store, sql, NULL);
}

bool postgres_execute_with(struct postgres_store *store, const char *sql,
                           const struct bytes *parameters)
{
    PGresult *rows = postgres_ask(store, sql, parameters);
    bool done = rows != NULL;

    PQclear(rows);
    return done;
}
