/* Reading the system's clocks. Only the parts that do I/O use this; the core is given the time. */
#ifndef COMMON_SYSTEM_CLOCK_H
#define COMMON_SYSTEM_CLOCK_H

#include <time.h>

#include "common/scale.h"

static inline int64_t system_clock_ns(clockid_t clock)
{
    struct timespec now = {0};

    clock_gettime(clock, &now);
    return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

#endif
