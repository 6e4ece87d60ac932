/*
 * The system's clocks, and the timers that wake the loop. They are timerfds of our own: libevent's
 * timers use a coarse clock that ignores suspend, and are milliseconds late.
 */
#ifndef DAEMON_IO_TIMERFD_H
#define DAEMON_IO_TIMERFD_H

#include <event2/event.h>

#include "daemon/service/service.h"

struct wakeup_timer {
    int fd;
    struct event *event;
};

struct wakeup {
    struct service *service;
    struct wakeup_timer deadline;
    struct wakeup_timer date_step;
    int64_t armed_ns; /* in boot time, or TIME_NEVER */
};

struct system_time {
    int64_t date_less_boottime_ns;
};

/* A hash of the id that the kernel gives this boot, or 0 if that cannot be read. */
uint64_t system_boot_id(void);

/* The source keeps its state in `time`. */
struct time_source system_time_source(struct system_time *time);

/* Returns false with errno set. Close it either way. */
bool wakeup_open(struct wakeup *wakeup, struct event_base *base, struct service *service);
void wakeup_close(struct wakeup *wakeup);

/* Before each turn of a service that has the system's time: notices a step of the date. */
void wakeup_check_date(struct wakeup *wakeup);

/* Has the loop wake no later than this boot time. */
void wakeup_at(struct wakeup *wakeup, int64_t real_ns);

#endif
