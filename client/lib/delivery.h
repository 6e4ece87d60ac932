/*
 * One event on its way to the application. loop/replies.c hands an empty delivery to the mirror
 * that a reply concerns, and the mirror fills it in. loop/dispatch.c then runs the callback, or
 * lends the event to the caller of timerd_next, and releases the delivery afterwards.
 */
#ifndef CLIENT_LIB_DELIVERY_H
#define CLIENT_LIB_DELIVERY_H

#include "client/lib/handle.h"

/*
 * A reply from the daemon, unpacked. An event borrows its strings, and the event's callback may
 * dispatch further replies, so each delivery keeps a reference to its message.
 */
struct message {
    struct arena arena; /* holds the unpacked reply */
    unsigned references;
    const Timerd__Reply *reply; /* NULL once it has been handled */
    size_t step;                /* how many steps it has had; one reply can make several events */
    struct listing *listing;    /* the listing whose page it is, or NULL */
};

/* The result of one step: the event, if there is one, and all that has to last as long as it. */
struct delivery {
    /*
     * Set by the caller of replies_next, in a blocking call on a handle that uses timerd_next. A
     * fire, start or task's end that has no callback would be lost there, so it is left in place.
     */
    bool stops_for_pull;

    timerd_event event; /* its type is 0 if the step made no event */
    /* May be NULL. It is stored as this type, and called as the type that goes with the event. */
    void (*callback)(void);

    /* What is to be done after the callback. */
    bool done_on_return;     /* report the started task as done, unless the callback has reported */
    struct timer *finishing; /* this was the timer's last fire, so its end comes next */

    /* What the event borrows from. delivery_release gives these up. Each may be NULL. */
    struct message *message;
    void *owned; /* from malloc */
    struct timer *ended;

    /* The contents of the event. A task may point to `fire`, and a settings row to `given`. */
    timerd_fire fire;
    timerd_queue_options given;
    union {
#define EVENT(TYPE, member, type) type member;
#include "client/lib/events.def"
    };
    char name[NAME_SIZE]; /* of a held fire, whose timer the callback may end */
};

/* Makes the delivery an event of type TIMERD_EVENT_<TYPE>, whose `as.member` is `value`. */
#define DELIVER_VALUE(delivery, TYPE, member, value, function, user_data)                          \
    ((delivery)->event.type = TIMERD_EVENT_##TYPE, (delivery)->event.as.member = (value),          \
     (delivery)->event.data = (user_data), (delivery)->callback = (void (*)(void))(function))

/* The usual case: the event points to the delivery's own `member`, which the caller fills in. */
#define DELIVER(delivery, TYPE, member, function, user_data)                                       \
    DELIVER_VALUE(delivery, TYPE, member, &(delivery)->member, function, user_data)

/* What a handler has done with a reply. After a failure, nothing has changed. */
enum handling {
    HANDLED,
    HANDLE_AGAIN, /* the reply makes a further event: call again, with `step` one higher */
    HANDLE_NO_MEMORY = -ENOMEM, /* the same step is tried again later */
    HANDLE_MUST_PULL = -EAGAIN, /* the reply is left for timerd_next: see `stops_for_pull` */
};

#endif
