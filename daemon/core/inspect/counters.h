/* What a space has done since it came into use. */
#ifndef DAEMON_CORE_INSPECT_COUNTERS_H
#define DAEMON_CORE_INSPECT_COUNTERS_H

#include <stdint.h>

enum {
    /* Four to each doubling, from a microsecond to over two hours. */
    LATE_BUCKETS = 128
};

struct counters {
    uint64_t sets;
    uint64_t cancels;
    uint64_t fires;
    uint64_t missed;
    uint64_t tasks_started;
    uint64_t tasks_done;
    uint64_t tasks_failed;
    uint64_t tasks_dead;
    double late_seconds;
    uint64_t late[LATE_BUCKETS];
};

/* A deadline was met so late, in real time. */
void counters_note_lateness(struct counters *counters, int64_t late_ns);

/* The most that a bucket takes. For the last, that is INT64_MAX. */
int64_t counters_late_bound(int bucket);

void counters_add(struct counters *sum, const struct counters *more);

#endif
