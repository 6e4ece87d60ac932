/* timerd's side of each row. */
#include <stdlib.h>

#include "tests/bench/timerd_client.h"

static void cancel_all(timerd *td, const char *key)
{
    uint32_t *order = shuffled(settings.timers);

    VERIFY(daemon_status(td).timers == settings.timers);
    report(key, TIMERD,
           pipeline(td, cancel_timer, 0, settings.timers, &(struct load){.order = order}));
    VERIFY(daemon_status(td).timers == 0);
    free(order);
}

void timerd_lifecycle(void)
{
    struct server server;
    timerd *td = daemon_fresh(&server);

    report("set", TIMERD, pipeline(td, set_timer, 0, settings.timers, &(struct load){0}));
    cancel_all(td, "cancel");
    daemon_stop(&server, td);
}

/* Sets the timers again and again: through one compaction, and up to the end of the next. */
static void lengthen_log(timerd *td)
{
    uint32_t *order = shuffled(settings.timers);
    size_t step = settings.timers / 200;
    uint64_t live = daemon_status(td).stored_bytes;
    uint64_t longest = 0;
    bool compacted = false;

    for (size_t first = 0;; first = (first + step) % (200 * step)) {
        pipeline(td, set_timer, first, step, &(struct load){.durable = true, .order = order});

        uint64_t length = daemon_status(td).stored_bytes;

        compacted |= length < longest;
        if (!compacted)
            longest = length;
        else if (length >= longest - longest / 25)
            break;
    }
    report("log_bytes", TIMERD, (double)live / (double)settings.timers);
    report("log_growth", TIMERD, (double)longest / (double)live);
    free(order);
}

void timerd_durable_lifecycle(void)
{
    struct server server;
    timerd *td = daemon_fresh(&server);

    report("set_durable", TIMERD,
           pipeline(td, set_timer, 0, settings.timers, &(struct load){.durable = true}));
    report("memory", TIMERD, resident_bytes(server.pid) / (double)settings.timers);
    cancel_all(td, "cancel_durable");
    daemon_stop(&server, td);
}

void timerd_restart(void)
{
    struct server server;
    timerd *td = daemon_fresh(&server);

    pipeline(td, set_timer, 0, settings.timers, &(struct load){.durable = true});
    lengthen_log(td);
    server_kill(&server);
    timerd_close(td);

    int64_t start = now_ns();

    daemon_start(&server, NULL);
    td = daemon_connect(&server);
    report("restart", TIMERD, (double)(now_ns() - start) / 1e9);
    VERIFY(daemon_status(td).timers == settings.timers);
    daemon_stop(&server, td);
}

/* All timers come due at once. Returns when that is. */
static int64_t jump(timerd *td)
{
    VERIFY(timerd_clock_advance(td, "game", TIMERD_DAYS(2), TIMERD_CLOCK_CHANGE(.jump = true)) > 0);
    return now_ns();
}

void timerd_burst(void)
{
    struct server server;
    timerd *td = daemon_fresh(&server);
    timerd *other = daemon_connect(&server);
    size_t fired = 0;

    timerd_clock_create(td, "game", TIMERD_EPHEMERAL, TIMERD_CLOCK(.manual = true));
    pipeline(td, set_timer, 0, settings.timers,
             &(struct load){.clock = "game", .on_fire = count_fire, .data = &fired});
    bystander_start(round_trip, other);

    int64_t start = jump(td);

    run_until(td, &fired, settings.timers);
    report("burst", TIMERD, rate_since(start, fired));
    report("bystander", TIMERD, bystander_stop_us());
    VERIFY(daemon_status(td).timers == 1); /* the bystander's */
    timerd_close(other);
    daemon_stop(&server, td);
}

static void serve_all(timerd *td, size_t *started)
{
    await_ok(td, timerd_serve(td, "work/", TIMERD_SERVE(.credit = DEPTH, .done_on_return = true),
                              count_task, started));
}

/* Until the last completion is on disk. */
static void finish_work(timerd *td, const size_t *started, const char *key, int64_t start)
{
    run_until(td, started, settings.timers);
    VERIFY(timerd_sync(td, TIMERD_FOREVER) == TIMERD_OK);
    report(key, TIMERD, rate_since(start, *started));

    timerd_status_row status = daemon_status(td);

    VERIFY(*started == settings.timers && status.tasks == 0 && status.timers == 0);
}

/* Another client moves the clock, since a worker's reports would wait behind its own advance. */
void timerd_durable_burst(void)
{
    struct server server;
    timerd *td = daemon_fresh(&server);
    timerd *other = daemon_connect(&server);
    size_t started = 0;

    timerd_clock_create(td, "game", TIMERD_DURABLE, TIMERD_CLOCK(.manual = true));
    pipeline(td, set_timer, 0, settings.timers, &(struct load){.clock = "game", .durable = true});
    serve_all(td, &started);

    int64_t start = jump(other);

    timerd_flush(other);
    finish_work(td, &started, "burst_durable", start);
    timerd_close(other);
    daemon_stop(&server, td);
}

void timerd_queues(void)
{
    struct server server;
    timerd *td = daemon_fresh(&server);
    size_t started = 0;

    serve_all(td, &started);

    int64_t start = now_ns();

    pipeline(td, push_task, 0, settings.timers, NULL);
    finish_work(td, &started, "queue", start);
    daemon_stop(&server, td);
}

void timerd_round_trips(void)
{
    struct server server;
    timerd *td = daemon_fresh(&server);
    size_t count = settings.timers / 20;
    int64_t start = now_ns();

    for (size_t i = 0; i < count; i++)
        await_ok(td, set_timer(td, i, &(struct load){0}));
    report("round_trip", TIMERD, rate_since(start, count));
    VERIFY(daemon_status(td).timers == count);
    daemon_stop(&server, td);
}

struct lateness {
    double *samples_us;
    size_t count;
};

static void note_lateness(timerd *td, const timerd_fire *fire, void *data)
{
    struct lateness *lateness = data;
    timerd_ns now = 0;

    timerd_now(td, NULL, &now);
    VERIFY(now >= fire->due);
    lateness->samples_us[lateness->count++] = (double)(now - fire->due) / 1e3;
}

void timerd_lateness(void)
{
    struct server server;
    timerd *td = daemon_fresh(&server);
    size_t count = lateness_fires();
    struct lateness lateness = {calloc(count, sizeof(double)), 0};

    VERIFY(lateness.samples_us);
    pipeline(td, set_timer, 0, settings.timers, &(struct load){0});

    /* Each delay counts from its own request, so they are made one at a time, well ahead. */
    int64_t first = now_ns() + (int64_t)count * LATENESS_GAP_NS;

    for (size_t i = 0; i < count; i++) {
        int64_t delay = first + (int64_t)i * LATENESS_GAP_NS - now_ns();

        await_ok(td, timerd_after(td, NULL, delay > 0 ? delay : 0, note_lateness, &lateness));
    }
    run_until(td, &lateness.count, count);
    report("lateness", TIMERD, percentile(lateness.samples_us, count, 0.99));
    free(lateness.samples_us);
    daemon_stop(&server, td);
}
