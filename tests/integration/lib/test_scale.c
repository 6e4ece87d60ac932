/* A million timers through the library. Memory is asserted; rates are only printed. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/support/story.h"

static unsigned timer_count = 1000000;
static bool memory_counts = true;

enum {
    BUFFS_EACH = 4,
    PAYLOAD_BYTES = 16,
    PEAK_BYTES_MAX = 200 * 1000 * 1000,
};

typedef timerd_request numbered_call(const char *name, unsigned number);

static struct {
    unsigned rows;
    unsigned fires;
    unsigned out_of_order;
    unsigned ends;
    timerd_ns latest_due;
} seen;

static void on_fire(timerd *td, const timerd_fire *fire, void *data)
{
    (void)td;
    (void)data;
    seen.fires += fire->payload_size == PAYLOAD_BYTES;
    seen.out_of_order += fire->due < seen.latest_due;
    seen.latest_due = fire->due;
}

static void on_end(timerd *td, const timerd_timer_end *end, void *data)
{
    (void)td;
    (void)data;
    seen.ends += end->reason == TIMERD_END_CANCELLED;
}

static void on_row(timerd *td, const timerd_timer_row *row, void *data)
{
    (void)td;
    (void)data;
    seen.rows += row->payload_size == PAYLOAD_BYTES;
}

/* One-shots that are due within the hour, in a scattered order. */
static timerd_request set_one(const char *name, unsigned number)
{
    return timerd_set(game, name,
                      ON_SIM(.in = MS(1 + number * INT64_C(7919) % 3600000),
                             .payload = "0123456789abcdef", .on_fire = on_fire, .on_end = on_end));
}

static timerd_request cancel_one(const char *name, unsigned number)
{
    (void)number;
    return timerd_cancel(game, name, NULL);
}

/* Check's assertions are too slow for this loop, as each one writes to a file. */
static void call_for_each(numbered_call *call)
{
    for (unsigned i = 0; i < timer_count; i++) {
        char name[48];

        snprintf(name, sizeof name, "player/%u/buff%u", 100000 + i / BUFFS_EACH, i % BUFFS_EACH);
        while (call(name, i) == -ENOBUFS)
            timerd_run(game, PATIENCE_NS);
        if (i % 256 == 0)
            timerd_dispatch(game, 1024);
    }
    ck_assert_int_eq(timerd_sync(game, TIMERD_FOREVER), TIMERD_OK);
}

/* Prints the rate since the last call. */
static void lap(const char *what)
{
    static int64_t began;

    if (what)
        printf("%-16s %9.0f a second; the daemon's peak so far is %.1f MB\n", what,
               timer_count * 1e9 / (double)(steady_ns() - began),
               (double)test_daemon_peak_bytes(&server) / 1e6);
    fflush(stdout);
    began = steady_ns();
}

START_TEST(many_timers_are_set_listed_fired_and_cancelled_in_bounded_memory)
{
    lap(NULL);
    call_for_each(set_one);
    lap("set");
    ok(game, timerd_list_timers(game, "player/", NULL, on_row, NULL));
    lap("listed");
    advance(TIMERD_HOURS(1));
    lap("fired");
    call_for_each(set_one);
    lap(NULL);
    call_for_each(cancel_one);
    lap("cancelled");
    ck_assert_uint_eq(seen.rows, timer_count);
    ck_assert_uint_eq(seen.fires, timer_count);
    ck_assert_uint_eq(seen.out_of_order, 0);
    ck_assert_uint_eq(seen.ends, timer_count);

    call_for_each(set_one);
    lap(NULL);
    ck_assert_uint_eq(ok(game, timerd_cancel(game, "player/", NULL))->count, timer_count);
    lap("group cancelled");
    ck_assert_uint_eq(seen.ends, 2 * (uint64_t)timer_count);
    ck_assert_uint_eq(status_of(game).timers, 0);
    if (memory_counts)
        ck_assert_uint_lt(test_daemon_peak_bytes(&server), PEAK_BYTES_MAX);
}
END_TEST

/* The sanitizers and QEMU multiply the time, and add their own memory to the daemon's. */
static bool is_slowed_down(void)
{
#ifdef __SANITIZE_ADDRESS__
    return true;
#else
    return getenv("TIMERD_EMULATED") != NULL;
#endif
}

Suite *test_suite(void)
{
    if (is_slowed_down()) {
        timer_count = 20000;
        memory_counts = false;
    }
    return story_suite("scale", many_timers_are_set_listed_fired_and_cancelled_in_bounded_memory);
}
