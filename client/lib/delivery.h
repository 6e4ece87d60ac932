/* One event on its way to the application, with all that is lent with it. */
#ifndef CLIENT_LIB_DELIVERY_H
#define CLIENT_LIB_DELIVERY_H

#include "client/lib/handle.h"

/* A reply, unpacked. A callback may dispatch, so an older one can still be in use. */
struct message {
    struct arena arena;
    unsigned references;
    const Timerd__Reply *reply; /* NULL once it has been handled */
    size_t step;                /* for a reply that makes several events */
    struct listing *listing;    /* that its page is for */
};

struct delivery {
    bool stops_for_pull;
    timerd_event event; /* its type is 0 if there is none */
    /* Stored as this type, and called as the one that the event's type says. May be NULL. */
    void (*callback)(void);
    bool done_on_return;
    struct timer *finishing; /* whose end follows the callback */
    struct message *message;
    void *owned; /* these two are freed afterwards */
    struct timer *ended;

    timerd_fire fire;
    timerd_queue_options given; /* of a settings row */
    union {
        timerd_answer answer;
        timerd_link link;
        timerd_timer_end timer_end;
        timerd_task start;
        timerd_revoked revoked;
        timerd_task_end task_end;
        timerd_timer_row timer_row;
        timerd_clock_row clock_row;
        timerd_queue_row queue_row;
        timerd_task_row task_row;
        timerd_pause_row pause_row;
        timerd_client_row client_row;
        timerd_status_row status_row;
        timerd_space_row space_row;
        timerd_chunk chunk;
        timerd_happening happening;
        timerd_cause_row cause_row;
        timerd_settings_row settings_row;
        timerd_forecast_row forecast_row;
    };
    char name[NAME_SIZE];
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
