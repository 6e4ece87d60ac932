/* Subscriptions to the events of a name or a group, which need not exist. */
#ifndef DAEMON_CORE_INSPECT_WATCH_H
#define DAEMON_CORE_INSPECT_WATCH_H

#include "daemon/core/client.h"

/* The first three are the protocol's numbers, less 1. */
enum watch_subject {
    WATCH_QUEUES,
    WATCH_TIMERS,
    WATCH_HISTORY,
    WATCH_PAUSES, /* a client watches the durable flags that it has set */
    WATCH_SUBJECTS,
};

struct watcher {
    struct list topic_link;
    struct list client_link;
    struct topic *topic;
    struct client *client;
    uint64_t tag;
};

struct watch_request {
    enum watch_subject subject;
    struct bytes name;
    uint64_t tag;
    bool stop;
};

void watch(struct client *caller, const struct watch_request *request, struct result *result);
void watcher_free(struct watcher *watcher);

/* Ends every watch of exactly this name. */
void watches_end(struct space *space, enum watch_subject subject, struct bytes name);

bool watches_exist(const struct space *space, enum watch_subject subject);

/* The client's watch with the longest name that covers `name`, or NULL. */
const struct watcher *watch_covering(const struct client *client, enum watch_subject subject,
                                     struct bytes name);

/* Sends the event once to each client that watches `name`, but for `except`. */
void watches_tell(struct space *space, enum watch_subject subject, struct bytes name,
                  const struct event *event, const struct client *except);

/* Sends it once to each client that watches either name. The second may be absent. */
void watches_tell_either(struct space *space, enum watch_subject subject, struct bytes name,
                         struct bytes other_name, const struct event *event);

struct space_watches {
    struct name_tree topics[WATCH_SUBJECTS];
    uint64_t round;
};

void space_watches_init(struct space_watches *watches, const struct core *core);
void space_watches_release(struct space_watches *watches);

#endif
