/*
 * What the parts of the PostgreSQL back end share. No statement needs its session to last, so a
 * pooler may stand between. Values go both ways in binary, and every number is an int8.
 */
#ifndef DAEMON_STORE_POSTGRES_POSTGRES_STATE_H
#define DAEMON_STORE_POSTGRES_POSTGRES_STATE_H

#include <libpq-fe.h>

#include "daemon/store/postgres/postgres_store.h"

enum {
    PARAMETERS_MAX = 24
};

struct postgres_store {
    struct store store;
    struct lease_holder lease_holder;
    char *url;
    char name[STORE_NAME_SIZE];
    bool may_create;
    PGconn *connection;   /* or NULL */
    bool is_absent;       /* it could not be opened, for a reason that may pass by itself */
    bool is_unreplicated; /* the latest statement's wait for a standby was cancelled */
    bool has_prepared;    /* on this connection */
    bool is_pooled;       /* so a prepared statement may be gone by the next transaction */
    int64_t retry_ns;
    int64_t prune_ns;
    uint64_t store_id;
};

/* Zeroed is empty. It borrows what is not a number. */
struct parameters {
    int count;
    const char *values[PARAMETERS_MAX];
    int sizes[PARAMETERS_MAX];
    int formats[PARAMETERS_MAX];
    uint64_t numbers[PARAMETERS_MAX];
};

/*
 * A FROM item for each statement that writes. Whatever the server's defaults are, its commit waits
 * for the disk and for any synchronous standby, and we get the warning if that wait is cancelled.
 */
#define WRITE_SETTINGS                                                                             \
    " (SELECT"                                                                                     \
    "   set_config('client_min_messages', 'warning', true) AS a,"                                  \
    "   CASE WHEN current_setting('synchronous_commit') IN ('off', 'local')"                       \
    "     THEN set_config('synchronous_commit', 'on', true) END AS b) AS settings "

void parameters_add(struct parameters *parameters, struct bytes bytes);
void parameters_add_number(struct parameters *parameters, uint64_t number);

/* NULL reads as 0, or as empty. Text is followed by a 0 byte. */
uint64_t postgres_number(const PGresult *rows, int row, int column);
struct bytes postgres_bytes(const PGresult *rows, int row, int column);

#define postgres_fail(postgres, ...) store_fail(&(postgres)->store, __VA_ARGS__)

/* These three are the steps of postgres_reach. */
bool postgres_connect(struct postgres_store *store);
void postgres_disconnect(struct postgres_store *store);
bool postgres_open_tables(struct postgres_store *store);

/* Makes sure of a connection to tables that this daemon understands. */
bool postgres_reach(struct postgres_store *store);

/*
 * Checks that the tables are still those of the same store, and upgrades them if their format is
 * old. Call it before taking a lease: they may have been replaced while the connection was open.
 */
bool postgres_prepare_to_write(struct postgres_store *store);

/*
 * Runs a statement, for which `parameters` may be NULL. A failure gives NULL or false, and ends the
 * connection; the statement may have been committed nonetheless.
 */
PGresult *postgres_ask(struct postgres_store *store, const char *sql,
                       const struct parameters *parameters);
/* The same for the one statement that is worth planning only once. */
PGresult *postgres_ask_prepared(struct postgres_store *store, const char *sql,
                                const struct parameters *parameters);
bool postgres_execute(struct postgres_store *store, const char *sql);

void postgres_commit(struct store *base, struct commit *commit);
void postgres_run_fleet_query(struct store *base, struct fleet_query *fleet_query);
bool postgres_load(struct store *base, struct store_meta *meta, batch_visitor *visit,
                   void *context);
bool postgres_fetch(struct postgres_store *store, const char *space, struct fetch *fetch);

#endif
