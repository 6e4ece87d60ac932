/* The settings and pauses that are given to queues and to groups of queues. */
#ifndef DAEMON_CORE_QUEUE_QUEUE_SETTINGS_H
#define DAEMON_CORE_QUEUE_QUEUE_SETTINGS_H

#include "daemon/core/client.h"
#include "daemon/core/plan.h"

/*
 * The settings that are numbers. Their values are those of the wire, where 0 attempts is for ever.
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
};

/* What was given to one name. */
struct settings_entry {
    struct name_entry entry;
    struct settings settings; /* with SETTING_UNSET and NULL for what was not */
    struct list clock_link;
    struct space *space;
    struct queue *queue; /* that it keeps in existence; NULL for a group */
};

struct queue_set_request {
    struct bytes queue;
    int64_t value[SETTINGS]; /* SETTING_UNSET leaves one as it is */
    struct bytes lease_clock;
    bool reset;
};

void queue_set_prepare(struct plan *plan, const struct queue_set_request *request,
                       struct result *result);
void queue_pause_prepare(struct plan *plan, struct bytes name, bool paused, struct result *result);

/* What is in force for a queue of this name. */
struct settings queue_settings_resolve(const struct space *space, struct bytes name);

/* A rule from the store. Refuses one that makes no sense. */
bool queue_settings_restore(struct space *space, struct bytes name, const struct settings *settings,
                            struct result *result);

/* Its lease clock is being removed. */
void queue_settings_lose_clock(struct settings_entry *entry);

/* Returns false if there is none. No queue may have a task that it would have held back. */
bool queue_settings_remove_one(struct space *space);

#endif
