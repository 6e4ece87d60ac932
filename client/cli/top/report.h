/* What one frame says: the latest sample, set against the one before. */
#ifndef CLIENT_CLI_TOP_REPORT_H
#define CLIENT_CLI_TOP_REPORT_H

#include "client/cli/cli.h"
#include "client/cli/top/canvas.h"
#include "client/cli/top/sample.h"

enum {
    REPORT_GROUPS_MAX = 20,
    REPORT_CLIENTS_MAX = 20,
    PERCENTILES = 4,
};

/* Rates are per second, and leave out the groups below it that are listed themselves. */
struct busy_group {
    char name[NAME_SIZE];
    double sets;
    double fires;
    double cancels;
    double fresh; /* sets of names directly in it that were free, and were set only once */
    char client[LABEL_SIZE]; /* that set the most, or "" */
    uint32_t pid;            /* 0 unless one process did most of that */
    bool flooded;
    bool has_subgroups; /* with events, listed or not */
};

struct busy_client {
    const struct client_sample *client;
    double requests; /* these two per second */
    double sets;
};

struct report {
    const struct sample *sample;
    /*
     * With no earlier sample, the rates come from the history, which does not count missed periods,
     * lateness is since the daemon's start, and clients' rates are since they connected.
     */
    bool first;
    double rates[COUNTERS];      /* per second */
    uint64_t deadlines;          /* that the percentiles are of */
    timerd_ns late[PERCENTILES]; /* upper bounds of the 50th, 90th, 99th and 100th percentile */
    /* Both lists are in order. Their last slot is scratch space for an item that is pushed out. */
    struct busy_group groups[REPORT_GROUPS_MAX + 1];
    size_t group_count;
    struct busy_client clients[REPORT_CLIENTS_MAX + 1];
    size_t client_count;
};

/* `before` is from the same connection, or NULL. The client `own_id` is left out. */
void report_make(struct report *report, struct sample *sample, const struct sample *before,
                 uint64_t own_id);

/* groups.c: fills in the report's groups, once its rates are known. */
void groups_find(struct report *report, struct sample *sample);

/* json.c: appends the report as one JSON object and a newline. */
void report_as_json(const struct report *report, const struct cli *cli, struct text *out);

/* view.c: lays the report out for people. */
void view_draw(struct canvas *canvas, const struct report *report, const struct cli *cli);

/* remedy.c */
bool remedy_write(struct text *out, const struct cli *cli, const char *group, bool unicode,
                  size_t width);

#endif
