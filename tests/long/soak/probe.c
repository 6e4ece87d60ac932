/*
 * probe SOCKET SECONDS: a well-behaved client in a space of its own. It prints, in nanoseconds, how
 * long after its deadline each period of a timer reached its callback.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include <timerd.h>

enum {
    PERIODS_PER_SECOND = 200
};

struct probe {
    timerd_ns *lateness; /* printed at the end, so that no write delays a fire */
    size_t count;
    bool ended;
};

static void on_fire(timerd *td, const timerd_fire *fire, void *data)
{
    struct probe *probe = data;
    timerd_ns now;

    if (timerd_now(td, "real", &now) == 0)
        probe->lateness[probe->count++] = now - fire->due;
    probe->ended = fire->last;
}

int main(int argc, char **argv)
{
    size_t periods = argc == 3 ? strtoul(argv[2], NULL, 10) * PERIODS_PER_SECOND : 0;
    struct probe probe = {.lateness = calloc(periods + 1, sizeof(timerd_ns))};
    timerd *td;

    if (periods == 0 || !probe.lateness ||
        timerd_open(&td, TIMERD_OPTIONS(.socket = argv[1], .space = "probe")) < 0) {
        fputs("usage: probe SOCKET SECONDS, with a daemon at that socket\n", stderr);
        return EXIT_FAILURE;
    }
    timerd_set(td, "beat",
               TIMERD_TIMER(.every = TIMERD_SECONDS(1) / PERIODS_PER_SECOND, .count = periods,
                            .missed = TIMERD_MISSED_ALL, .on_fire = on_fire, .data = &probe));
    while (!probe.ended && timerd_run(td, TIMERD_SECONDS(10)) == 0)
        continue;
    timerd_close(td);
    for (size_t i = 0; i < probe.count; i++)
        printf("%" PRId64 "\n", probe.lateness[i]);
    free(probe.lateness);
    if (probe.count != periods)
        fprintf(stderr, "probe: %zu of %zu periods fired\n", probe.count, periods);
    return probe.count == periods ? EXIT_SUCCESS : EXIT_FAILURE;
}
