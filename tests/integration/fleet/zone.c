/*
 * A zone server for test_failover.py. It owns its space, which timerctl never does.
 *
 * Each line of its input is a request: an empty line sets an ephemeral timer, and any other line is
 * pushed as a durable task's payload. It prints "ok" for each, and exits at the first that fails.
 */
#include <stdio.h>
#include <string.h>
#include <timerd.h>

int main(void)
{
    char line[256];
    timerd *td;

    if (timerd_open(&td, NULL) < 0)
        return 1;
    while (fgets(line, sizeof line, stdin)) {
        line[strcspn(line, "\n")] = '\0';

        timerd_request request = *line
                                     ? timerd_push(td, "q", TIMERD_PUSH(.payload = line))
                                     : timerd_set(td, "probe", TIMERD_TIMER(.in = TIMERD_HOURS(1)));

        if (timerd_wait(td, request, TIMERD_HOURS(1), NULL) != TIMERD_OK)
            break;
        puts("ok");
        fflush(stdout);
    }
    timerd_close(td);
    return 0;
}
