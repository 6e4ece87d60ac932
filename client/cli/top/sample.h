/* One round of questions to the daemon, and what top keeps of the answers. */
#ifndef CLIENT_CLI_TOP_SAMPLE_H
#define CLIENT_CLI_TOP_SAMPLE_H

#include "client/cli/cli.h"
#include "common/name.h"

enum {
    SAMPLE_EVENTS_MAX = 4096,
    SAMPLE_QUEUES_MAX = 20,
    LABEL_SIZE = LABEL_BYTES_MAX + 1,
};

/* What the daemon counts. */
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

struct due {
    uint64_t seconds[60];
    uint64_t minutes[60];
    uint64_t hours[24];
    uint64_t later;
    uint64_t stopped;
};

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
    bool created; /* by a set that found the name free */
    bool claimed; /* counted in a group that groups_find has listed */
};

struct client_sample {
    char name[LABEL_SIZE];
    timerd_client_row row; /* without its name */
};

struct queue_sample {
    char name[NAME_SIZE];
    timerd_queue_row row; /* without its strings */
};

/* Zeroed is empty. */
struct sample {
    int open_requests;
    timerd_status status; /* of the first refusal */
    char message[256];

    timerd_ns date; /* of the questions */
    char space[NAME_SIZE];
    timerd_status_row totals; /* its pointers must not be used */
    uint64_t counters[COUNTERS];
    struct late_bucket *late;
    struct due due;
    struct client_sample *clients; /* by id, once it is complete */
    size_t client_count;
    struct queue_sample queues[SAMPLE_QUEUES_MAX + 1]; /* the deepest, in order */
    size_t queue_count;

    /* The latest history: how far back it reaches, and how much of each counter it shows. */
    timerd_ns history_span;
    uint64_t in_history[COUNTERS];
    struct timer_event *events;
    size_t event_count;
    size_t history_rows;
    timerd_ns oldest_date;
    timerd_ns newest_date;
};

/*
 * Empties it and asks, going back `window` in the history. Returns 0 or the library's error. In
 * either case it must stay where it is until `open_requests` is 0.
 */
int sample_start(struct sample *sample, timerd *td, timerd_ns window);
void sample_free(struct sample *sample);

/* NULL if it was not connected. */
const struct client_sample *sample_find_client(const struct sample *sample, uint64_t id);

#endif
