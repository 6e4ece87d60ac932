/*
 * The system's clocks, and the timers that wake the loop. They are timerfds of our own: libevent's
 * timers use a coarse clock that ignores suspend, and are milliseconds late.
 */
#ifndef DAEMON_IO_TIMERFD_H
#define DAEMON_IO_TIMERFD_H

#include <event2/event.h>

#include "daemon/service/service.h"

struct timerfd {
    int fd;
    struct event *event;
};

struct timerfds {
    struct timerfd deadline;  /* expires when the next turn is due */
    struct timerfd date_step; /* wakes the loop when the date is set */
    int64_t armed_ns;         /* the boot time that `deadline` is set for, or TIME_NEVER */
};

/* A hash of the id that the kernel gives this boot, or 0 if that cannot be read. */
uint64_t system_boot_id(void);

/* The system's boot time and date, for service_init. */
struct time_source system_time_source(void);

/*
 * Whether the date has been stepped since the last call. The time source follows a step only from
 * this call on, so make it before each turn.
 */
bool system_date_was_stepped(void);

/* Returns false with errno set. Close the timers either way. */
bool timerfds_open(struct timerfds *timerfds, struct event_base *base);
void timerfds_close(struct timerfds *timerfds);

/* Has the loop wake no later than this boot time. */
void timerfds_wake_at(struct timerfds *timerfds, int64_t real_ns);

#endif
