/*
 * A sample is one round of requests to the daemon, and what `top` keeps of the answers. The
 * requests do not block, so that the screen still responds while the daemon is slow.
 */
#ifndef CLIENT_CLI_TOP_SAMPLE_H
#define CLIENT_CLI_TOP_SAMPLE_H

#include "client/cli/cli.h"
#include "common/name.h"

enum {
    SAMPLE_EVENTS_MAX = 4096,
    SAMPLE_QUEUES_MAX = 20,
    LABEL_SIZE = LABEL_BYTES_MAX + 1,
};

/* The daemon's running totals, which `top` shows as rates. */
enum counter {
    COUNTER_SETS,
    COUNTER_FIRES,
    COUNTER_CANCELS,
    COUNTER_MISSED,
    COUNTER_TASKS_STARTED,
    COUNTER_TASKS_DONE,
    COUNTER_TASKS_FAILED,
    COUNTER_TASKS_DEAD,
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

/* A set, fire or cancel of a timer, from the history. */
struct timer_event {
    char name[NAME_SIZE];
    char client[LABEL_SIZE];
    uint32_t pid;
    enum counter counter;
    bool created; /* a set that found the name free */
    bool claimed; /* counted in a group that groups_find has listed */
};

struct client_sample {
    char name[LABEL_SIZE];
    timerd_client_row row; /* its `name` pointer must not be used */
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

    timerd_ns date; /* when the requests were sent */
    char space[NAME_SIZE];
    timerd_status_row totals; /* its pointers must not be used */
    uint64_t counters[COUNTERS];
    struct late_bucket *late; /* totals.late_buckets of them */
    struct due due;
    struct client_sample *clients; /* sorted by id once the sample is complete */
    size_t client_count;
    /* The queues with the most tasks, in order. The last slot is scratch space. */
    struct queue_sample queues[SAMPLE_QUEUES_MAX + 1];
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
    timerd_ns newest_date;
};

/*
 * Empties the sample and sends its requests, asking for `window` of history. Returns 0 or the
 * library's error. In either case callbacks write to the sample until `open_requests` is 0, so it
 * must not be moved or freed before.
 */
int sample_start(struct sample *sample, timerd *td, timerd_ns window);
void sample_free(struct sample *sample);

/* Finds a client in a complete sample. Returns NULL if it was not connected then. */
const struct client_sample *sample_find_client(const struct sample *sample, uint64_t id);

#endif
