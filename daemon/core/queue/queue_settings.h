/*
 * The settings and pauses of queues, and the requests that change them.
 *
 * Settings are given to a name, which is a queue or a group of queues. For each setting, a queue
 * takes the value of the longest name that covers it and has one, and otherwise the default. A
 * queue is paused if any name that covers it is. proto/queue_spec.def lists the settings.
 * A rate is not inherited in that way: each name that has one limits all the queues that it covers.
 */
#ifndef DAEMON_CORE_QUEUE_QUEUE_SETTINGS_H
#define DAEMON_CORE_QUEUE_QUEUE_SETTINGS_H

#include "daemon/core/client.h"
#include "daemon/core/plan.h"
#include "daemon/core/queue/rate.h"

/*
 * The settings that are numbers. Their values are as on the wire, where 0 attempts means no limit.
 */
enum setting {
#define NUMBER(ID, ...) SETTING_##ID,
#include "proto/queue_spec.def"
    SETTINGS,
};

#define SETTING_UNSET INT64_MIN

struct settings {
    int64_t value[SETTINGS];
    struct clock *lease_clock;
    bool paused;
    bool has_rate; /* only in the settings in force: some rate covers the queue */
};

/*
 * The settings that were given to one name. It exists only while it sets something, or is paused.
 */
struct settings_entry {
    struct name_entry entry;
    struct settings settings; /* SETTING_UNSET or NULL for each that was not given */
    struct list clock_link;   /* in its lease clock's `lease_settings`, if it names one */
    struct space *space;
    struct queue *queue; /* the queue of that name, with a reference; NULL for a group */
    struct rate *rate;   /* or NULL */
};

struct queue_set_request {
    struct bytes queue;
    int64_t value[SETTINGS]; /* SETTING_UNSET leaves a setting as it is */
    struct bytes lease_clock;
    bool has_rate;
    struct rate_limit rate; /* zeroed lifts the name's rate */
    int64_t rate_wait_ns;   /* with a rate: the time before which no task is to start */
    bool reset;             /* first unset all the name's settings, but not its pause */
};

/*
 * These plan the requests (see plan.h). Each starts a job that looks at the queues which the name
 * covers, since some may now be able to start a task.
 */
void queue_set_prepare(struct plan *plan, const struct queue_set_request *request,
                       struct result *result);
void queue_pause_prepare(struct plan *plan, struct bytes name, bool paused, struct result *result);

/* For a move: plans the settings and the pause together. The caller does not wait for the job. */
void queue_settings_move_prepare(struct plan *plan, const struct queue_set_request *request,
                                 bool paused, struct result *result);

/* Works out the settings that are in force for a queue of this name. queue_settings caches this. */
struct settings queue_settings_resolve(const struct space *space, struct bytes name);

/* A rate as it is stored. */
struct stored_rate {
    struct rate_limit limit; /* zeroed if the name has no rate */
    struct clock *clock;     /* that `latest_ns` is a reading of; NULL if that is not known */
    int64_t latest_ns;       /* see rate_latest_start */
};

/*
 * Gives a name its settings from the store. Refuses and returns false if the core cannot work with
 * them, or without memory.
 */
bool queue_settings_restore(struct space *space, struct bytes name, const struct settings *settings,
                            const struct stored_rate *rate, struct result *result);

/* For a space that has just been loaded, once its clocks read the present time: starts its rates.
 */
void queue_settings_resume_rates(struct space *space);

/* Moves a rate off a lease clock that is no longer in force for its name, and records that. */
void queue_settings_review_rate(struct rate *rate);

/* Unsets the entry's lease clock, which is being removed. That may free the entry. */
void queue_settings_lose_clock(struct settings_entry *entry);

/*
 * Deletes the settings of one name, or returns false if there are none. It starts no task, so call
 * it only when the queues are empty.
 */
bool queue_settings_remove_one(struct space *space);

#endif
