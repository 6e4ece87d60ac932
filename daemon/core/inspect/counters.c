#include "daemon/core/inspect/counters.h"

enum {
    UNIT_BITS = 10 /* buckets count in 1,024 ns */
};

void counters_note_lateness(struct counters *counters, int64_t late_ns)
{
    uint64_t units = late_ns > 0 ? (uint64_t)(late_ns - 1) >> UNIT_BITS : 0;
    int shift = units < 8 ? 0 : 61 - __builtin_clzll(units);
    int bucket = 4 * shift + (int)(units >> shift);

    counters->late[bucket < LATE_BUCKETS ? bucket : LATE_BUCKETS - 1]++;
    counters->late_seconds += (double)late_ns * 1e-9;
}

int64_t counters_late_bound(int bucket)
{
    int shift = bucket < 8 ? 0 : bucket / 4 - 1;

    if (bucket == LATE_BUCKETS - 1)
        return INT64_MAX;
    return (int64_t)(bucket - 4 * shift + 1) << (shift + UNIT_BITS);
}

void counters_add(struct counters *sum, const struct counters *more)
{
#define COUNTER(name, help) sum->name += more->name;
#include "daemon/core/inspect/counters.def"
#undef COUNTER
    sum->late_seconds += more->late_seconds;
    for (int i = 0; i < LATE_BUCKETS; i++)
        sum->late[i] += more->late[i];
}
