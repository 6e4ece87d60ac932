/*
 * What history and metrics cost. Two daemons take turns at the same work in short stretches, so
 * that the machine's moods hit both alike. One keeps no history and serves no metrics. The other
 * has the default history, listens for Prometheus, and is asked for its metrics in every stretch.
 */
#include <stdlib.h>

#include "tests/bench/timerd_client.h"

enum {
    STRETCHES = 50
};

struct side {
    struct server server;
    timerd *td;
    bool has_insight;
    size_t tasks_started;
};

typedef void work_fn(struct side *side, size_t first, size_t count);

static void start_side(struct side *side, bool has_insight)
{
    struct server *server = &side->server;

    *side = (struct side){.has_insight = has_insight};
    server_prepare_named(server, has_insight ? "with" : "without");
    server_start(server,
                 (const char *[]){settings.daemon, "--socket", server->socket, "--store",
                                  server->data, has_insight ? "--metrics" : "--history", "0", NULL},
                 NULL);
    side->td = daemon_connect(server);
    await_ok(side->td,
             timerd_serve(side->td, "work/", TIMERD_SERVE(.credit = DEPTH, .done_on_return = true),
                          count_task, &side->tasks_started));
}

static void set_ephemeral(struct side *side, size_t first, size_t count)
{
    pipeline(side->td, set_timer, first, count, &(struct load){0});
}

static void set_durable(struct side *side, size_t first, size_t count)
{
    pipeline(side->td, set_timer, first, count, &(struct load){.durable = true});
}

static void work_queues(struct side *side, size_t first, size_t count)
{
    pipeline(side->td, push_task, first, count, NULL);
    run_until(side->td, &side->tasks_started, first + count);
    VERIFY(timerd_sync(side->td, TIMERD_FOREVER) == TIMERD_OK);
}

static double time_stretch(struct side *side, work_fn *work, size_t first, size_t count)
{
    int64_t start = now_ns();

    work(side, first, count);
    if (side->has_insight)
        await_ok(side->td, timerd_metrics(side->td, NULL, NULL));
    return (double)(now_ns() - start);
}

static void compare(const char *key, work_fn *work)
{
    size_t count = settings.timers / STRETCHES;
    struct side sides[2];
    double ratios[STRETCHES];

    start_side(&sides[0], false);
    start_side(&sides[1], true);
    for (size_t stretch = 0; stretch < STRETCHES; stretch++) {
        double spent[2];

        for (size_t i = stretch; i < stretch + 2; i++)
            spent[i % 2] = time_stretch(&sides[i % 2], work, stretch * count, count);
        ratios[stretch] = spent[1] / spent[0];
    }
    report(key, TIMERD, percentile(ratios, STRETCHES, 0.5));
    for (size_t i = 0; i < 2; i++) {
        timerd *td = sides[i].td;

        VERIFY((await_ok(td, timerd_list_history(td, NULL, TIMERD_LIST(.limit = 1), NULL, NULL))
                    ->count == 1) == sides[i].has_insight);
        daemon_stop(&sides[i].server, td);
    }
}

void measure_insight_cost(void)
{
    compare("insight_set", set_ephemeral);
    compare("insight_durable", set_durable);
    compare("insight_queue", work_queues);
}
