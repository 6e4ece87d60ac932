/* What is done to timers, clocks, groups, queues and tasks, for the history and its watchers. */
#ifndef DAEMON_CORE_INSPECT_HISTORY_ENTRY_H
#define DAEMON_CORE_INSPECT_HISTORY_ENTRY_H

#include <stdbool.h>
#include <stdint.h>

#include "common/bytes.h"

struct client;
struct clock;
struct space;
struct task;
struct timer;

/* The numbers are the protocol's. */
enum object {
    OBJECT_TIMER = 1,
    OBJECT_GROUP,
    OBJECT_CLOCK,
    OBJECT_QUEUE,
    OBJECT_TASK,
};

/* The comments say what `value` is. */
enum action {
    ACTION_SET, /* these five: what is left */
    ACTION_REPLACED,
    ACTION_UPDATED,
    ACTION_RESTORED,
    ACTION_IMPORTED,
    ACTION_FIRED,   /* missed periods */
    ACTION_SKIPPED, /* periods */
    ACTION_EXPIRED,
    ACTION_SHIFTED, /* by how much */
    ACTION_PAUSED,
    ACTION_RESUMED,
    ACTION_CANCELLED,
    ACTION_LOST,
    ACTION_LOST_CLOCK,
    ACTION_CREATED,
    ACTION_SCALED,   /* the scale */
    ACTION_ADVANCED, /* by how much */
    ACTION_TICKED,   /* how often */
    ACTION_REMOVED,
    ACTION_CONFIGURED,
    ACTION_CLEARED,
    ACTION_PUSHED,
    ACTION_STARTED, /* the attempt */
    ACTION_DONE,
    ACTION_FAILED,
    ACTION_RELEASED,
    ACTION_DEAD,
    ACTION_RETRIED,
};

/* Who is at the other end of a client's connection. */
struct identity {
    uint32_t uid;
    uint32_t pid;
};

/* All that it points to is lent. */
struct history_entry {
    int64_t date_ns;
    enum object object;
    enum action action;
    bool ephemeral;
    bool frames; /* an amount in `value` is frames */
    uint64_t id;
    int64_t value;
    struct bytes name;
    struct bytes timer; /* that fired the task */
    struct bytes text;  /* a reason */
    struct bytes actor; /* the name of the client that did it; empty for none */
    struct identity identity;
};

enum {
    HISTORY_TEXT_MAX = 255, /* a longer reason is cut */
    HISTORY_DETAIL_SIZE = HISTORY_TEXT_MAX + 1,
};

/* For a group or a queue. */
void history_note_name(const struct client *by, enum object object, struct bytes name,
                       enum action action, bool ephemeral);

/* In these, `by` may be NULL. */
void history_note_timer(const struct timer *timer, struct bytes name, const struct client *by,
                        enum action action, int64_t value);
void history_note_clock(const struct clock *clock, const struct client *by, enum action action,
                        int64_t value);
void history_note_task(const struct task *task, const struct client *by, enum action action,
                       struct bytes reason);

/* Static words, as clients see them. */
const char *history_object_name(enum object object);
const char *history_action_name(enum action action);

/* A phrase for people, such as "by -15m", or "". Returns `buffer`. */
char *history_entry_detail(const struct history_entry *entry,
                           char buffer[static HISTORY_DETAIL_SIZE]);

#endif
