/*
 * The queues that this handle serves, and the names that it watches. This module also makes the
 * events of the watches; tasks.h makes those of the serves.
 */
#ifndef CLIENT_LIB_MIRROR_SUBSCRIPTION_H
#define CLIENT_LIB_MIRROR_SUBSCRIPTION_H

#include "client/lib/delivery.h"

/* The callbacks for a task that starts here, from a serve or from a push of this handle. */
struct worker {
    timerd_task_fn *on_start;
    timerd_revoked_fn *on_revoked;
    void *data;
    bool done_on_return;
};

/* What the application asked for in its latest call for a subscription. */
struct subscriber {
    bool stopped;               /* it wants no more tasks or events */
    timerd_watch_options watch; /* of a watch */
    struct worker worker;       /* of a serve */
    uint32_t credit;            /* of a serve; 0 for the default */
};

/*
 * There is one subscription for each subject and name. Subscribing again changes its options and
 * keeps its tag, so the events that are already on their way find the newest callbacks.
 */
struct subscription {
    struct name_entry entry;
    struct record record;
    struct list link;  /* in td->subscriptions.all */
    unsigned subject;  /* SUBJECT_SERVE, or a Timerd__Watch__Subject */
    size_t references; /* by its unanswered requests, and by its tasks in hand */
    bool was_accepted; /* the daemon has accepted at least one of its requests */
    struct subscriber wants;
};

/*
 * Submits a Serve or a Watch under the tag of the subscription for `subject` and `name`, which it
 * makes if there is none. Returns as outbox_submit does. Only on success does the subscription take
 * a copy of `wants`.
 */
timerd_request subscription_submit(timerd *td, unsigned subject, const char *name,
                                   Timerd__Request *request, const struct subscriber *wants);

/* Returns NULL if no subscription has this tag. */
struct subscription *subscription_find(const timerd *td, uint64_t tag);

/* Gives up a reference. A stopped subscription is freed with its last one. */
void subscription_release(timerd *td, struct subscription *subscription);

/* Frees all subscriptions, whatever their references. */
void subscriptions_free(timerd *td);

/*
 * Handles the answer to a Serve or a Watch. A subscription that the daemon has only ever refused
 * ends here.
 */
void subscription_on_answer(timerd *td, struct subscription *subscription, bool accepted);

/*
 * Buffers the request that subscribes again, if one is needed. `link` is a member of
 * td->subscriptions.all. Returns false without memory.
 */
bool subscription_restore(timerd *td, struct list *link);

/* Tells on_error. The subscription stays, and is tried again on the next connection. */
void subscription_on_restore_refused(timerd *td, uint64_t tag, const Timerd__Answer *refusal,
                                     struct delivery *delivery);

/* Asks the daemon to send no more tasks, for a handle that is closing. */
void serves_stop_all(timerd *td);

/* The options of the watch with this tag; NULL if it has been stopped, or the handle is closing. */
const timerd_watch_options *watch_find(const timerd *td, uint64_t tag);

/* Makes an event of a Fire, Gone, Happening or Drained for the watch with this tag. */
enum handling watch_on_event(timerd *td, uint64_t tag, const Timerd__Reply *reply,
                             struct delivery *delivery);

/*
 * The daemon has dropped events, because the handle read too slowly. Each step tells one watch. If
 * any watch has no callback for that, the last step tells on_error.
 */
enum handling watch_on_overrun(timerd *td, const Timerd__Overrun *overrun, size_t step,
                               struct delivery *delivery);

#endif
