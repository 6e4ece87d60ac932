/*
 * Group operations end as they would have, after a crash between any two slices. Three of them are
 * under way at once, their clock changes, and a compaction runs meanwhile.
 */
#include "daemon/core/durable/snapshot.h"
#include "daemon/core/space_run.h"
#include "tests/unit/store/stored_log.h"

#define SHIFT(name, ns) (&(struct shift_request){NAMED(name), .has_by = true, .by = (ns)})

enum {
    TIMERS = 60,
    DATED_ONE_IN = 5,
};

/* Leaves a shift unfinished, under a key that will keep its answer. */
static void begin_shift(struct actor *actor, const char *key, const struct shift_request *shift)
{
    struct once_request request = key_of(key);
    struct client *client = begin_request(actor);
    struct once_key *once = once_key_begin(client, &request, &actor->result);

    timer_shift(client, shift, &actor->result);
    once_key_end(client, once, &actor->result);
    ck_assert(!end_request(actor));
}

/* Timer i is due after i + 1 seconds, some of them by a date. */
static void set_timers(void)
{
    DO(&game, clock_create, CLOCK("zone", .parent = bytes_of("wall")));
    for (unsigned i = 0; i < TIMERS; i++) {
        bool dated = i % DATED_ONE_IN == 0;

        DO(&game, timer_set,
           TIMER(numbered("mob/", i), ON("zone"), INTO("q"), .has_delay = !dated,
                 .delay = dated ? 0 : SECONDS(i + 1), .has_at_ns = dated,
                 .at_ns = dated ? world.now.wall_ns + SECONDS(i + 1) : 0));
    }
}

static void begin_operations(void)
{
    struct shift_request later = {NAMED("/"), .has_by = true, .by = SECONDS(100), .dated = true};

    begin_shift(&admin, "sooner", SHIFT("mob/", -SECONDS(30)));
    elapse(SECONDS(1));
    begin_shift(&other, "later", &later);
    BEGIN(&game, timer_pause, PAUSE(NAMED("mob/")));
}

static void expect_outcome(struct space *space, int64_t start_ns)
{
    while (space_next_run(space) <= space->now.real_ns)
        space_run(space, JOB_SLICE_STEPS);
    for (unsigned i = 0; i < TIMERS; i++) {
        const struct timer *timer = timer_find(&space->durable, bytes_of(numbered("mob/", i)));
        int64_t due = SECONDS(i + 1);

        REQUIRE(timer && timer_is_frozen(timer));
        /* The pause came after a second, and left all but the dated timers with their time left. */
        if (timer->dated)
            ck_assert_int_eq(timer->due, start_ns + due + SECONDS(100));
        else
            ck_assert_int_eq(timer->due, time_max(due - SECONDS(30), 0) + SECONDS(99));
    }
    ck_assert_uint_eq(count_under(space, "sooner"), TIMERS - TIMERS / DATED_ONE_IN);
    ck_assert_uint_eq(count_under(space, "later"), TIMERS);
}

/* The compaction takes `pace` steps in each batch. With 0 there is none. */
static void crash_after_each_batch(int pace)
{
    struct actor operator;
    struct snapshot snapshot;
    int64_t start_ns = world.now.wall_ns;

    stored_log_open();
    set_timers();
    world.core.job_steps = 2;
    begin_operations();
    elapse(SECONDS(1));
    join(&operator, "operator");
    DO(&operator, clock_scale, NAMED("zone"), 3 * SCALE_ONE);
    leave(&operator);
    stored_log_commit();

    size_t snapshot_first = stored.open;

    snapshot_start(&snapshot, world.space, CHANGE_CLOCK_PUT);
    for (bool compacts = pace > 0; compacts || !list_is_empty(&world.space->jobs.all);) {
        run_pass();
        if (compacts && !(compacts = !snapshot_run(&snapshot, pace)))
            stored.first = snapshot_first;
        stored_log_commit();

        struct space *loaded = stored_log_load();

        expect_outcome(loaded, start_ns);
        space_free(loaded);
    }
    snapshot_stop(&snapshot);
    expect_outcome(world.space, start_ns);
    stored_log_close();
}

START_TEST(without_a_compaction)
{
    crash_after_each_batch(0);
}
END_TEST

START_TEST(with_a_compaction_that_keeps_pace_with_them)
{
    crash_after_each_batch(1);
}
END_TEST

START_TEST(with_a_compaction_that_ends_before_them)
{
    crash_after_each_batch(20);
}
END_TEST

/* The owners take turns in such a shift, so the durable one is not always at the front. */
START_TEST(a_shift_of_several_owners_spares_the_timers_that_are_replaced_meanwhile)
{
    stored_log_open();
    DO(&game, clock_create, MANUAL("g"));
    for (unsigned i = 0; i < TIMERS; i++) {
        DO(&other, timer_set, TIMER(numbered("mob/own/", i), IN(SECONDS(10)), ON("g")));
        DO(&game, timer_set, TIMER(numbered("mob/", i), IN(SECONDS(10)), ON("g"), INTO("q")));
    }
    world.core.job_steps = 1;
    begin_shift(&other, "sooner", SHIFT("mob/", -SECONDS(3)));
    for (unsigned replaced = 0; replaced < TIMERS; replaced++) {
        stored_log_commit();

        struct space *loaded = stored_log_load();

        for (unsigned i = 0; i < TIMERS; i++)
            ck_assert_int_eq(timer_find(&loaded->durable, bytes_of(numbered("mob/", i)))->due,
                             SECONDS(i < replaced ? 20 : 7));
        space_free(loaded);
        DO(&game, timer_set,
           TIMER(numbered("mob/", replaced), IN(SECONDS(20)), ON("g"), INTO("q")));
        run_pass();
    }
    ck_assert_uint_eq(await_answer(&other).count, 2 * TIMERS);
    stored_log_close();
}
END_TEST

/* ---- The removal of a group of clocks ------------------------------------------------------- */

/* With `force`, the group also has timers, and a clock of another name below it. */
static void begin_removal(bool force)
{
    struct once_request request = key_of("rm");

    DO(&game, clock_create, MANUAL("world"));
    DO(&game, clock_create, CLOCK("zone/m", .parent = bytes_of("world")));
    DO(&game, clock_create, CLOCK("zone/z", .parent = bytes_of("zone/m")));
    DO(&game, clock_create, CLOCK("zone/a", .parent = bytes_of("zone/z")));
    DO(&game, clock_create, CLOCK("zone/own", .parent = bytes_of("zone/z"), .ephemeral = true));
    DO(&game, timer_set, TIMER("dawn", IN(1), ON("world"), INTO("q")));
    if (force)
        DO(&game, clock_create, CLOCK("guest", .parent = bytes_of("zone/a")));
    for (unsigned i = 0; force && i < 8; i++)
        DO(&game, timer_set,
           TIMER(numbered("mob/", i), IN(1), ON(i % 2 ? "guest" : "zone/z"), INTO("q")));
    world.core.job_steps = 1;

    struct client *client = begin_request(&game);
    struct once_key *once = once_key_begin(client, &request, &game.result);

    clock_remove(client, NAMED("zone/"), force, &game.result);
    once_key_end(client, once, &game.result);
    ck_assert(!end_request(&game));
}

static void expect_removed(struct space *space)
{
    while (space_next_run(space) <= space->now.real_ns)
        space_run(space, JOB_SLICE_STEPS);
    ck_assert_uint_eq(space->totals.clocks, 1);
    ck_assert_uint_eq(space->totals.timers, 1);
    ck_assert_uint_eq(space->clocks.removals, 0);
    /* If the count starts over, the crash has taken the ephemeral clock out of it. */
    REQUIRE(count_under(space, "rm") == 4 || count_under(space, "rm") == 3);
}

/* A whole compaction runs before batch number `compact_at`. */
static void crash_during_removal(bool force, size_t compact_at)
{
    stored_log_open();
    begin_removal(force);
    do {
        struct snapshot snapshot;

        if (stored.open == compact_at) {
            stored.first = stored.open;
            snapshot_start(&snapshot, world.space, CHANGE_CLOCK_PUT);
            REQUIRE(snapshot_run(&snapshot, MANY));
            snapshot_stop(&snapshot);
        }
        run_pass();
        stored_log_commit();

        struct space *loaded = stored_log_load();

        expect_removed(loaded);
        space_free(loaded);
    } while (!game.answered);
    ck_assert_uint_eq(count_under(world.space, "rm"), 4);
    stored_log_close();
}

START_TEST(a_group_of_clocks_is_removed_whole)
{
    for (size_t round = 0; round < 100; round++) {
        crash_during_removal(round % 2, round / 2);
        world_teardown();
        world_setup();
    }
}
END_TEST

Suite *test_suite(void)
{
    return WORLD_SUITE("group crash", without_a_compaction,
                       with_a_compaction_that_keeps_pace_with_them,
                       with_a_compaction_that_ends_before_them,
                       a_shift_of_several_owners_spares_the_timers_that_are_replaced_meanwhile,
                       a_group_of_clocks_is_removed_whole);
}
