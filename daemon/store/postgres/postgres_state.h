/*
 * The state of the PostgreSQL back end, and the functions that its files call in each other. A
 * function that fails has put the cause in the store's message.
 *
 * No statement needs its session to last, so a connection pooler may stand in between. Values go
 * both ways in binary, and every number is an int8.
 */
#ifndef DAEMON_STORE_POSTGRES_POSTGRES_STATE_H
#define DAEMON_STORE_POSTGRES_POSTGRES_STATE_H

#include <endian.h>
#include <libpq-fe.h>

#include "daemon/store/fleet_query.h"

struct postgres_store {
    struct store store;
    struct lease_holder lease_holder;
    char *url;
    char name[STORE_NAME_SIZE];
    bool may_create;
    PGconn *connection;   /* or NULL */
    bool is_absent;       /* opening failed for a reason that may pass by itself */
    bool is_unreplicated; /* the latest statement's wait for a standby was cancelled */
    bool has_prepared;    /* the commit's statement is prepared on this connection */
    bool is_pooled;       /* there is a pooler, so each transaction may be in another session */
    int64_t retry_ns;     /* no new connection is tried before this time, on CLOCK_MONOTONIC */
    int64_t prune_ns; /* when the rows that are long unused are next deleted, on the same clock */
    uint64_t store_id;
    /* It may hold spaces for guests unawares: the one that is named here, or with "" any. */
    bool has_strays;
    char stray[LABEL_BYTES_MAX + 1];
};

/* A number in the binary form of an int8. The bytes last until the end of the enclosing block. */
#define INT8_OF(number)                                                                            \
    ((struct bytes){(const char *)&(uint64_t){htobe64((uint64_t)(number))}, sizeof(uint64_t)})

/*
 * A FROM item for each statement that writes. Whatever the server's defaults are, its commit waits
 * for the disk and for any synchronous standby, and we get the warning if that wait is cancelled.
 */
#define WRITE_SETTINGS                                                                             \
    " (SELECT"                                                                                     \
    "   set_config('client_min_messages', 'warning', true) AS a,"                                  \
    "   CASE WHEN current_setting('synchronous_commit') IN ('off', 'local')"                       \
    "     THEN set_config('synchronous_commit', 'on', true) END AS b) AS settings "

/* Reads an int8 of a result. SQL's NULL reads as 0. */
uint64_t postgres_number(const PGresult *rows, int row, int column);

#define postgres_fail(postgres, ...) store_fail(&(postgres)->store, __VA_ARGS__)

/*
 * The steps of postgres_reach. postgres_open_tables checks the tables, and if the store may be
 * created it also makes or upgrades them.
 */
bool postgres_connect(struct postgres_store *store);
void postgres_disconnect(struct postgres_store *store);
bool postgres_open_tables(struct postgres_store *store);
bool postgres_apply_settings(struct postgres_store *store);

/* Makes sure of a connection to tables that this daemon understands. */
bool postgres_reach(struct postgres_store *store);

/*
 * Checks that the tables are still those of the same store, and upgrades them if their format is
 * old. Call it before a query that leads to a lease or to trust: they may have been replaced while
 * the connection was open.
 */
bool postgres_prepare_to_write(struct postgres_store *store);

/*
 * Runs a statement, and returns its rows for the caller to PQclear. `parameters` is NULL, or a list
 * that ends with absent bytes. A failure returns NULL and ends the connection; the statement may
 * have been committed all the same.
 */
PGresult *postgres_ask(struct postgres_store *store, const char *sql,
                       const struct bytes *parameters);
/* Like postgres_ask, but the server plans the statement only once. It is for the commit alone. */
PGresult *postgres_ask_prepared(struct postgres_store *store, const char *sql,
                                const struct bytes *parameters);
/* Like postgres_ask, for a statement whose rows do not matter. */
bool postgres_execute_with(struct postgres_store *store, const char *sql,
                           const struct bytes *parameters);
bool postgres_execute(struct postgres_store *store, const char *sql);

/* The store's own functions: see backend.h. */
void postgres_commit(struct store *base, struct commit *commit);
void postgres_run_fleet_query(struct store *base, struct fleet_query *fleet_query);
bool postgres_load(struct store *base, struct store_meta *meta, batch_visitor *visit,
                   void *context);
/* Appends the next batches of a space to `fetch->bodies`. The store must have been reached. */
bool postgres_fetch(struct postgres_store *store, const char *space, struct fetch *fetch);

#endif
