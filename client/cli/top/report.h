/*
 * A report is what one frame of `top` says: the latest sample, with the rates and rankings that
 * come from comparing it with the sample before. This header also declares the ways to show a
 * report.
 */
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

/*
 * A group of timers with much activity. Its rates are per second, and leave out any subgroup that
 * is listed itself.
 */
struct busy_group {
    char name[NAME_SIZE];
    double sets;
    double fires;
    double cancels;
    double fresh; /* the rate of sets that used a new name, directly in the group, only once */
    char client[LABEL_SIZE]; /* the name of the client that set the most, or "" */
    uint32_t pid;            /* the process that made most of that client's sets, or 0 */
    bool flooded;            /* so many names are fresh that a client seems to have run away */
    bool has_subgroups;      /* some subgroup had events, whether it is listed or not */
};

struct busy_client {
    const struct client_sample *client;
    double requests; /* per second, as is `sets` */
    double sets;
};

struct report {
    const struct sample *sample; /* borrowed; it must outlive the report */

    /*
     * There was no earlier sample. The rates then come from the history, which does not count
     * missed periods. Lateness is counted from the daemon's start, and a client's rates from when
     * it connected.
     */
    bool first;
    double rates[COUNTERS];      /* per second */
    uint64_t deadlines;          /* how many deadlines the percentiles are taken from */
    timerd_ns late[PERCENTILES]; /* upper bounds of the 50th, 90th, 99th and 100th percentile */

    /*
     * Both lists have the busiest first, but flooded groups go before all others. The last slot of
     * each is scratch space for the item that an insertion pushes out.
     */
    struct busy_group groups[REPORT_GROUPS_MAX + 1];
    size_t group_count;
    struct busy_client clients[REPORT_CLIENTS_MAX + 1];
    size_t client_count;
};

/*
 * Fills in a report, and sorts the sample's events. `before` is an earlier sample from the same
 * connection, or NULL. The client `own_id`, which is `top` itself, is left out.
 */
void report_make(struct report *report, struct sample *sample, const struct sample *before,
                 uint64_t own_id);

/* groups.c: fills in the report's groups, once its rates are known. */
void groups_find(struct report *report, struct sample *sample);

/* json.c: appends the report as one JSON object and a newline. */
void report_as_json(const struct report *report, const struct cli *cli, struct text *out);

/* view.c: lays the report out for people. */
void view_draw(struct canvas *canvas, const struct report *report, const struct cli *cli);

/*
 * remedy.c: appends the command line that pauses a flooded group, quoted for a shell and with the
 * socket and space of `cli`. Unless `unicode`, it is all ASCII. If `width` is not 0, a longer line
 * is continued with backslashes. For the group "/" it appends nothing and returns false, since
 * pausing that would stop the whole game.
 */
bool remedy_write(struct text *out, const struct cli *cli, const char *group, bool unicode,
                  size_t width);

#endif
