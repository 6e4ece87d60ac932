/* What one frame says: the latest sample, set against the one before. */
#ifndef CLIENT_CLI_TOP_REPORT_H
#define CLIENT_CLI_TOP_REPORT_H

#include "client/cli/top/groups.h"

enum {
    REPORT_CLIENTS_MAX = 20,
    PERCENTILES = 4,
};

struct percentile {
    const char *name;
    timerd_ns at_most;
};

struct busy_client {
    struct client_sample client;
    double requests; /* these two per second */
    double sets;
};

struct report {
    timerd_ns date;
    struct totals totals;
    /*
     * With no earlier sample, the rates come from the history, which does not count missed periods,
     * lateness is since the daemon's start, and clients' rates are since they connected.
     */
    bool first;
    double rates[COUNTERS]; /* per second */
    uint64_t deadlines;     /* that the percentiles are of */
    struct percentile late[PERCENTILES];
    struct due due;
    struct busy_groups groups;
    struct busy_client clients[REPORT_CLIENTS_MAX];
    size_t client_count;
    struct queue_sample queues[SAMPLE_QUEUES_MAX];
    size_t queue_count;
};

/* `before` is from the same connection, or NULL. The client `own_id` is left out. */
void report_make(struct report *report, const struct sample *sample, const struct sample *before,
                 uint64_t own_id);

#endif
