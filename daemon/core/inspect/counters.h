/* Counts of what a space has done since it was loaded or made, for `status` and the metrics. */
#ifndef DAEMON_CORE_INSPECT_COUNTERS_H
#define DAEMON_CORE_INSPECT_COUNTERS_H

#include <stdint.h>

enum {
    /*
     * The histogram of lateness has four buckets for each doubling, from 1 microsecond to over 2
     * hours.
     */
    LATE_BUCKETS = 128
};

struct counters {
#define COUNTER(name, help) uint64_t name;
#include "daemon/core/inspect/counters.def"
#undef COUNTER
    double late_seconds;         /* the sum of all lateness in `late` */
    uint64_t late[LATE_BUCKETS]; /* how many alarms were dispatched how late */
};

/* Counts an alarm that was dispatched `late_ns` of real time after its deadline. */
void counters_note_lateness(struct counters *counters, int64_t late_ns);

/* Returns the greatest lateness that a bucket counts, in nanoseconds; INT64_MAX for the last. */
int64_t counters_late_bound(int bucket);

/* Adds each count of `more` to `sum`. */
void counters_add(struct counters *sum, const struct counters *more);

#endif
