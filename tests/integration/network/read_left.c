/*
 * Sets a timer through the socket of TIMERD_SOCKET, and compares timerd_left with what the daemon
 * lists. It prints in nanoseconds the difference, and then how long all its round trips took.
 */
#include <inttypes.h>
#include <stdio.h>
#include <timerd.h>

#include "common/system_clock.h"

static void copy_left(timerd *td, const timerd_timer_row *row, void *left)
{
    (void)td;
    *(timerd_ns *)left = row->left;
}

int main(void)
{
    int64_t start_ns = system_clock_ns(CLOCK_BOOTTIME);
    timerd_ns ours = 0;
    timerd_ns theirs = 0;
    timerd *td;

    if (timerd_open(&td, TIMERD_OPTIONS(.guest = true, .patience = TIMERD_SECONDS(60))) < 0)
        return 1;
    timerd_set(td, "t", TIMERD_TIMER(.in = TIMERD_DAYS(3)));

    bool failed = timerd_sync(td, TIMERD_SECONDS(60)) != TIMERD_OK ||
                  timerd_wait(td, timerd_list_timers(td, "t", NULL, copy_left, &theirs),
                              TIMERD_SECONDS(60), NULL) != TIMERD_OK ||
                  timerd_left(td, "t", &ours) < 0;

    printf("%" PRId64 " %" PRId64 "\n", ours - theirs, system_clock_ns(CLOCK_BOOTTIME) - start_ns);
    return timerd_close(td) != 0 || failed;
}
