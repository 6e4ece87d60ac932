/*
 * Watches: subscriptions to the events of a name or a group, which need not exist yet.
 *
 * A watched name is a "topic", and a watcher is one client's subscription to one topic. A client
 * whose watches overlap gets each event once, with the tag of the watch that has the longest name.
 */
#ifndef DAEMON_CORE_INSPECT_WATCH_H
#define DAEMON_CORE_INSPECT_WATCH_H

#include "daemon/core/client.h"

/* What is watched. The first three are the protocol's values minus 1. */
enum watch_subject {
    WATCH_QUEUES,
    WATCH_TIMERS,
    WATCH_HISTORY,
    WATCH_PAUSES, /* internal: a client watches the durable pause flags that it has set */
    WATCH_SUBJECTS,
};

struct watcher {
    struct list topic_link;
    struct list client_link;
    struct topic *topic;
    struct client *client;
    uint64_t tag; /* chosen by the client, and sent back with each event */
};

struct watch_request {
    enum watch_subject subject;
    struct bytes name;
    uint64_t tag;
    bool stop; /* end the watch instead */
};

/* The request that starts or stops a watch. Watching a name again only changes the tag. */
void watch(struct client *caller, const struct watch_request *request, struct result *result);

/* Ends one watch, without telling its client. */
void watcher_free(struct watcher *watcher);

/* Ends every client's watch of exactly this name. */
void watches_end(struct space *space, enum watch_subject subject, struct bytes name);

/* Whether anybody watches the subject. If not, callers skip building an event. */
bool watches_exist(const struct space *space, enum watch_subject subject);

/* Returns the client's watch with the longest name that covers `name`, or NULL. */
const struct watcher *watch_covering(const struct client *client, enum watch_subject subject,
                                     struct bytes name);

/*
 * Sends the event once to each client whose watches cover `name`, except to `except`, which may be
 * NULL. A client at BACKLOG_OVERRUN only has the event counted as lost.
 */
void watches_tell(struct space *space, enum watch_subject subject, struct bytes name,
                  const struct event *event, const struct client *except);

/*
 * Sends the event of the latest watches_tell to the watchers of another name too, except for the
 * clients that have had it.
 */
void watches_tell_more(struct space *space, enum watch_subject subject, struct bytes name,
                       const struct event *event, const struct client *except);

/* The watches' part of a space. */
struct space_watches {
    struct name_tree topics[WATCH_SUBJECTS];
    uint64_t round; /* rises with each event, to tell which clients have had it already */
};

void space_watches_init(struct space_watches *watches, const struct core *core);
void space_watches_release(struct space_watches *watches);

#endif
