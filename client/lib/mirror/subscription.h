/* What this handle serves and watches, and the events of its watches. */
#ifndef CLIENT_LIB_MIRROR_SUBSCRIPTION_H
#define CLIENT_LIB_MIRROR_SUBSCRIPTION_H

#include "client/lib/delivery.h"

/* One for each name. It keeps its tag, so events that are on their way find the newest options. */
struct subscription {
    struct name_entry entry;
    struct record record;
    struct list link;
    unsigned subject;
    size_t references; /* by unanswered requests, and tasks in hand */
    bool stopped;      /* it is freed with its last reference */
    bool was_accepted;

    timerd_watch_options watch; /* of a serve, only `data` */
    timerd_serve_options serve;
    timerd_task_fn *on_start;
};

timerd_request subscription_submit(timerd *td, unsigned subject, const char *name,
                                   Timerd__Request *request, struct subscription **subscribed);

struct subscription *subscription_find(const timerd *td, uint64_t tag);
void subscription_release(timerd *td, struct subscription *subscription);
void subscriptions_free(timerd *td);

/* NULL is ignored. One that the daemon has only ever refused ends here. */
void subscription_on_answer(timerd *td, struct subscription *subscription, bool accepted);

/* Appends the request that subscribes again, if one is needed. Returns false without memory. */
bool subscription_restore(timerd *td, const struct subscription *subscription);

/* Tells the application. The subscription stays, and is tried again on the next connection. */
void subscription_on_restore_refused(timerd *td, uint64_t tag, const Timerd__Answer *refusal,
                                     struct delivery *delivery);

/* Asks for no more tasks. */
void serves_stop_all(timerd *td);

/* A watch that is in force, or NULL. */
const timerd_watch_options *watch_find(const timerd *td, uint64_t tag);

enum handling watch_on_event(timerd *td, uint64_t tag, const Timerd__Reply *reply,
                             struct delivery *delivery);
enum handling watch_on_overrun(timerd *td, const Timerd__Overrun *overrun, size_t step,
                               struct delivery *delivery);

#endif
