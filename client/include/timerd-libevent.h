/*
 * Drives a timerd handle from a libevent loop. It is all in this header: link with libevent.
 *
 *     timerd_libevent glue;
 *     timerd_libevent_attach(&glue, base, td);
 *     event_base_dispatch(base);
 *     timerd_libevent_detach(&glue);
 *     timerd_close(td);
 */
#ifndef TIMERD_LIBEVENT_H
#define TIMERD_LIBEVENT_H

#include <errno.h>
#include <event2/event.h>
#include <timerd.h>

/* The most callbacks in one turn of the loop, so that its other events get theirs. */
#ifndef TIMERD_LIBEVENT_BATCH
#define TIMERD_LIBEVENT_BATCH 256
#endif

/* Ties one handle to one loop. The struct must not move between attaching and detaching. */
typedef struct timerd_libevent {
    timerd *td;
    struct event *event;
} timerd_libevent;

/*
 * Takes the handle out of the loop. Call it before timerd_close; a callback may do so too. A second
 * call does nothing.
 */
static inline void timerd_libevent_detach(timerd_libevent *glue)
{
    if (glue->event)
        event_free(glue->event);
    glue->event = NULL;
}

static inline void timerd_libevent_ready(evutil_socket_t fd, short what, void *argument)
{
    timerd_libevent *glue = (timerd_libevent *)argument;
    int result = timerd_dispatch(glue->td, TIMERD_LIBEVENT_BATCH);

    (void)fd;
    (void)what;
    if (result == -ENOTCONN || result == -ECHILD)
        timerd_libevent_detach(glue);
}

/*
 * Has the loop dispatch the handle's events. Returns 0 or a negative errno value. The handle is
 * detached by itself once its link is gone for good.
 */
static inline int timerd_libevent_attach(timerd_libevent *glue, struct event_base *base, timerd *td)
{
    int fd = timerd_fd(td);

    glue->td = td;
    glue->event = NULL;
    if (fd < 0)
        return fd;
    glue->event = event_new(base, fd, EV_READ | EV_PERSIST, timerd_libevent_ready, glue);
    if (glue->event && event_add(glue->event, NULL) == 0)
        return 0;
    timerd_libevent_detach(glue);
    return -ENOMEM;
}

#endif
