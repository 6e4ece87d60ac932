/*
 * The answers that a client has not acknowledged, so that it can send requests again after a
 * reconnect and have each applied once. A ledger outlasts its connection, and the daemon.
 */
#ifndef DAEMON_CORE_DURABLE_REPLY_CACHE_H
#define DAEMON_CORE_DURABLE_REPLY_CACHE_H

#include "daemon/core/client.h"
#include "daemon/core/sched/heap.h"

/* How long a ledger waits for its client, in time that this daemon has been running. */
#define LEDGER_KEEP_NS (600 * NS_PER_SECOND)

enum {
    RECEIPTS_MAX = 1 << 22
};

struct receipt {
    uint64_t seq;
    struct answer answer;
    char *message;  /* or NULL */
    bool ephemeral; /* only the client's own things changed, and a reconnect undoes that */
};

struct ledger {
    struct table_node node;
    struct list link;      /* in the space's ledgers */
    struct list away_link; /* by expiry, while it has no client */
    struct list change_link;
    struct space *space;
    struct client *client; /* or NULL */
    uint64_t key;
    int64_t expiry_ns;
    uint64_t acknowledged;
    struct job *job; /* that will answer `job_seq`; or NULL */
    uint64_t job_seq;
    bool job_is_ephemeral;
    bool stored;

    struct receipt *receipts; /* by seq, from `first` up to `end` */
    size_t first;
    size_t unwritten; /* the first that the store has not had */
    size_t end;
    size_t capacity;
};

struct ledger *ledger_find(const struct space *space, uint64_t key);

/* Finds or makes one. A new one has no client. NULL without memory. */
struct ledger *ledger_get(struct space *space, uint64_t key);

void ledger_attach(struct ledger *ledger, struct client *client);

/* Its client has gone, and may come back. */
void ledger_detach(struct ledger *ledger);
void ledger_free(struct ledger *ledger);

/* The client has had every answer up to this one. */
void ledger_acknowledge(struct ledger *ledger, uint64_t seq);

const struct receipt *ledger_receipt(const struct ledger *ledger, uint64_t seq);

/* Makes room for one more receipt. Refuses if there is none. */
bool ledger_reserve(struct ledger *ledger, struct result *result);

/* After ledger_reserve: keeps the result, or has the client's job do so when it has one. */
void ledger_end_request(struct ledger *ledger, uint64_t seq, bool ephemeral,
                        const struct result *result);
void ledger_add(struct ledger *ledger, uint64_t seq, bool ephemeral, const struct result *result);

/* Gives the store what is new. */
void ledger_record(struct ledger *ledger);

int64_t ledgers_next_expiry(const struct space *space);
void ledgers_expire(struct space *space, int budget);

#endif
