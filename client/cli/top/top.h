/*
 * `timerctl top`, the live view of a space. Each frame is made in three steps:
 *
 * 1. sample.c asks the daemon for its counters, latest history, clients, queues and forecast.
 * 2. report.c compares the sample with the one before, which gives rates and percentiles, and
 *    groups.c finds the busiest groups of timers.
 * 3. view.c draws the report on a canvas, or json.c writes it as JSON.
 *
 * top.c decides when to take a sample, and prints the frames. On a terminal, screen_curses.c shows
 * them instead.
 */
#ifndef CLIENT_CLI_TOP_TOP_H
#define CLIENT_CLI_TOP_TOP_H

#include "client/cli/cli.h"
#include "client/cli/top/canvas.h"
#include "common/name.h"

enum {
    SAMPLE_EVENTS_MAX = 4096, /* the most entries of the history that a sample asks for */
    TABLE_ROWS_MAX = 20,      /* the most groups, clients or queues that a frame has */
    PERCENTILES = 4,
    LABEL_SIZE = LABEL_BYTES_MAX + 1,
};

/* ---- Samples --------------------------------------------------------------------------------- */

/*
 * A sample is one round of requests to the daemon, and what `top` keeps of the answers. The
 * requests do not block, so that the screen still responds while the daemon is slow.
 */

/* The daemon's running totals, which `top` shows as rates. */
enum counter {
#define COUNTER(ID, ...) COUNTER_##ID,
#include "client/cli/top/counters.def"
    COUNTERS,
};

/* How many timers are due in each coming second, minute and hour: see timerd_forecast_row. */
struct due {
    uint64_t seconds[60];
    uint64_t minutes[60];
    uint64_t hours[24];
    uint64_t later;
    uint64_t stopped;
};

/* How many deadlines were met at most `bound` late, and later than the bucket before allows. */
struct late_bucket {
    timerd_ns bound;
    uint64_t count;
};

/* What tells clients of the same name apart. A member that does not apply is 0 or "". */
struct origin {
    uint32_t pid;
    char token[LABEL_SIZE];
    char via[2 * LABEL_SIZE]; /* the daemon that relays the client, on whose host the pid is */
};

/* A set, fire or cancel of a timer, from the history. */
struct timer_event {
    char name[NAME_SIZE];
    char client[LABEL_SIZE];
    struct origin origin;
    enum counter counter;
    bool created; /* a set that found the name free */
    bool claimed; /* counted in a group that groups_find has listed */
};

struct client_sample {
    char name[LABEL_SIZE];
    struct origin origin;
    timerd_client_row row; /* its pointers must not be used */
    /* Per second. report_make fills these in. */
    double requests;
    double sets;
};

struct queue_sample {
    char name[NAME_SIZE];
    timerd_queue_row row; /* its pointers must not be used */
};

/* A zeroed sample is empty. It is complete when `open_requests` is back at 0. */
struct sample {
    int open_requests;
    timerd_status status; /* of the first request that was refused; else TIMERD_OK */
    char message[256];

    timerd_ns date;  /* when the requests were sent */
    uint64_t own_id; /* our client id then; a reconnect changes that */
    char space[NAME_SIZE];
    timerd_status_row totals; /* its pointers must not be used */
    uint64_t counters[COUNTERS];
    struct late_bucket *late; /* totals.late_buckets of them */
    struct due due;
    struct client_sample *clients; /* all but `top` itself; report_make puts the busiest first */
    size_t client_count;
    /* The queues with the most tasks, in order. The last slot is scratch space. */
    struct queue_sample queues[TABLE_ROWS_MAX + 1];
    size_t queue_count;

    /*
     * The latest part of the history. A busy space has more events than a sample can hold, so
     * `in_history` counts those that it does hold, and `history_span` is the time that they cover.
     */
    timerd_ns history_span;
    uint64_t in_history[COUNTERS];
    struct timer_event *events;
    size_t event_count;
    size_t history_rows;
    timerd_ns oldest_date;
};

/*
 * Empties the sample and sends its requests, asking for `window` of history. Returns 0 or the
 * library's error. In either case callbacks write to the sample until `open_requests` is 0, so it
 * must not be moved or freed before.
 */
int sample_start(struct sample *sample, const struct cli *cli, timerd_ns window);
void sample_free(struct sample *sample);

/* ---- Reports --------------------------------------------------------------------------------- */

/*
 * A report is what one frame of `top` says: the latest sample, with the rates and rankings that
 * come from comparing it with the sample before.
 */

/*
 * A group of timers with much activity. Its rates are per second, and leave out any subgroup that
 * is listed itself.
 */
struct busy_group {
    char name[NAME_SIZE];
    double rates[COUNTERS]; /* only those of sets, fires and cancels are filled in */
    double fresh; /* the rate of sets that used a new name, directly in the group, only once */
    char client[LABEL_SIZE]; /* the name of the client that set the most, or "" */
    struct origin origin;    /* of over half of that client's sets, or else zeroed */
    bool flooded;            /* so many names are fresh that a client seems to have run away */
    bool has_subgroups;      /* some subgroup had events, whether it is listed or not */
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
     * The busiest groups come first, but flooded groups go before all others. The last slot is
     * scratch space for the group that an insertion pushes out.
     */
    struct busy_group groups[TABLE_ROWS_MAX + 1];
    size_t group_count;
};

/*
 * Fills in a report. `before` is an earlier sample from the same connection, or NULL. It reorders
 * the sample's events, and the clients of both samples.
 */
void report_make(struct report *report, struct sample *sample, struct sample *before);

/* groups.c: fills in the report's groups, once its rates are known. */
void groups_find(struct report *report, struct sample *sample);

/* json.c: appends the report as one JSON object and a newline. */
void report_as_json(const struct report *report, const struct cli *cli, struct text *out);

/* view.c: lays the report out for people. */
void view_draw(struct canvas *canvas, const struct report *report, const struct cli *cli);

/*
 * remedy.c: writes to `out`, which must be empty, the command line that pauses a flooded group,
 * quoted for a shell and with the socket and space of `cli`. Unless `unicode`, it is all ASCII. If
 * `width` is not 0, a longer line is continued with backslashes. For the group "/" it writes
 * nothing and returns false, since pausing that would stop the whole game.
 */
bool remedy_write(struct text *out, const struct cli *cli, const char *group, bool unicode,
                  size_t width);

/* ---- Frames ---------------------------------------------------------------------------------- */

struct top {
    struct cli *cli;
    timerd_ns interval;
    struct sample samples[2];
    struct sample *sample; /* the one of `samples` that is being filled, or is next */
    struct sample *before; /* the other one, or NULL if it cannot be compared with */
    bool asking;           /* `sample` has been started, and not yet been used */
    timerd_ns asked_at;
    timerd_ns next_at; /* when the next sample is due */
    struct report report;
    int64_t frames; /* how many reports have been made */
};

/*
 * Makes a frame if a sample is complete, and starts the next sample if it is due. Returns 0, a
 * negative error of the library, or the status with which the daemon refused a request.
 */
int top_advance(struct top *top);

/* The time until the next sample is due, or TIMERD_FOREVER while one is under way. */
timerd_ns top_time_to_wait(const struct top *top);

/*
 * Takes over the terminal, and shows frames until the user quits or top_advance fails. Returns 0 or
 * that failure. Returns -ENOTTY, having done nothing, if there is no suitable terminal or timerctl
 * was built without ncurses.
 */
int screen_run(struct top *top);

#endif
