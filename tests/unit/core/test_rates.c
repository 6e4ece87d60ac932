/* Rates over thousands of starts and queues. tests/cases/rates.txt has the rules one by one. */
#include "daemon/core/space_run.h"
#include "tests/unit/support/world.h"

#define MILLISECONDS(n) ((int64_t)(n)*NS_PER_MILLISECOND)

enum {
    STARTS_MAX = 20000,
    CROWD = 10000, /* more queues than one call of dispatch_tasks takes steps */
};

/* Each start, with the reading of its lease clock. */
static struct {
    int64_t at_ns[STARTS_MAX];
    const struct queue *queue[STARTS_MAX];
    size_t count;
} starts;

static void note_start(struct actor *actor, const struct event *event)
{
    (void)actor;
    if (event->type != EVENT_START)
        return;
    REQUIRE(starts.count < STARTS_MAX);
    starts.at_ns[starts.count] = clock_now(event->start->clock);
    starts.queue[starts.count++] = event->start->queue;
}

static void setup(void)
{
    world_setup();
    starts.count = 0;
    world.observer = note_start;
    DO(&admin, clock_create, MANUAL("g"));
}

/* Gives a name a rate, and settings under which nothing else holds its tasks up. */
static void set_rate(const char *name, const char *clock, uint32_t count, int64_t period_ns)
{
    struct queue_set_request request = {INTO(name), .lease_clock = bytes_of(clock),
                                        .has_rate = true, .rate = {count, period_ns}};

    for (int i = 0; i < SETTINGS; i++)
        request.value[i] = SETTING_UNSET;
    request.value[SETTING_CONCURRENCY] = STARTS_MAX;
    request.value[SETTING_LEASE] = DURATION_MAX;
    DO(&admin, queue_set, &request);
}

static void advance(int64_t by_ns)
{
    DO(&admin, clock_advance, NAMED("g"), by_ns, ADVANCE_WALK);
}

static void push_to_each(const char *prefix, unsigned queues)
{
    for (unsigned i = 0; i < queues; i++)
        DO(&admin, task_push, PUSH(INTO(numbered(prefix, i))));
}

/* The most starts in any stretch of this length, both of its ends included. */
static size_t most_within(int64_t length_ns)
{
    size_t most = 0;

    for (size_t first = 0, last = 0; last < starts.count; last++) {
        while (starts.at_ns[last] - starts.at_ns[first] > length_ns)
            first++;
        most = last - first + 1 > most ? last - first + 1 : most;
    }
    return most;
}

START_TEST(no_second_has_over_510_starts_at_500_also_after_the_workers_were_away)
{
    uint64_t dice = 1;

    set_rate("mail/", "g", 500, SECONDS(1));
    push_to_each("mail/", STARTS_MAX);
    for (int round = 0; round < 12; round++) {
        size_t before = starts.count;

        DO(&game, worker_serve, bytes_of("mail/"), CREDIT_MAX, 0);
        advance(SECONDS(2));
        ck_assert_uint_ge(starts.count - before, 1000);
        DO(&game, worker_serve, bytes_of("mail/"), 0, 0);
        advance(round % 2 ? MILLISECONDS(random_below(&dice, 20)) : SECONDS(round));
    }
    ck_assert_uint_le(most_within(SECONDS(1)), 506);
    ck_assert_uint_le(most_within(0), 5);
}
END_TEST

START_TEST(a_period_that_does_not_divide_evenly_builds_up_no_error)
{
    set_rate("q", "g", 7, SECONDS(1));
    push_many(&admin, PUSH(INTO("q")));
    DO(&game, worker_serve, bytes_of("q"), CREDIT_MAX, 0);
    advance(SECONDS(MANY));
    ck_assert_uint_eq(starts.count, MANY);
    for (int64_t i = 0; i < MANY; i++)
        REQUIRE(starts.at_ns[i] == (SECONDS(i) + 6) / 7);
}
END_TEST

/* Sleeps until the space next asks for a pass, and `late_ns` longer. */
static void wake(int64_t late_ns)
{
    ck_assert_int_gt(space_next_run(world.space), world.now.real_ns);
    elapse(space_next_run(world.space) - world.now.real_ns + late_ns);
    run_pass();
}

START_TEST(a_daemon_that_wakes_late_still_reaches_the_rate)
{
    uint64_t dice = 2;

    set_rate("q", "real", 500, SECONDS(1));
    push_many(&admin, PUSH(INTO("q")));
    DO(&game, worker_serve, bytes_of("q"), CREDIT_MAX, 0);
    while (world.now.real_ns < SECONDS(5))
        wake(random_below(&dice, MILLISECONDS(10)));
    ck_assert_uint_ge(starts.count, 2500);
    ck_assert_uint_le(most_within(SECONDS(1)), 506);

    size_t before = starts.count;

    wake(SECONDS(60));
    ck_assert_uint_eq(starts.count - before, 5);
}
END_TEST

static void record_nothing(void *context, enum change_type type, const void *object)
{
    (void)context, (void)type, (void)object;
}

/* Gives the space a store, and a worker a backlog under a rate. */
static void serve_with_a_store(const char *clock, uint32_t per_second)
{
    set_rate("q", clock, per_second, SECONDS(1));
    push_many(&admin, PUSH(INTO("q")));
    world.space->changes.record = record_nothing;
    world.space->changes.open = 1;
    DO(&game, worker_serve, bytes_of("q"), CREDIT_MAX, 0);
}

/* Seals the open batch, and commits it after `length_ns`. Only then would its starts be sent. */
static void commit_in(int64_t length_ns)
{
    uint64_t batch = world.space->changes.open++;

    for (int64_t ns = 0; ns < length_ns; ns += MILLISECONDS(1)) {
        elapse(MILLISECONDS(1));
        run_pass();
    }
    space_note_committed(world.space, batch);
    run_pass();
}

START_TEST(a_store_that_takes_50ms_for_each_commit_does_not_lower_the_rate)
{
    serve_with_a_store("real", 500);
    while (world.now.real_ns < SECONDS(2))
        commit_in(MILLISECONDS(50));
    ck_assert_uint_eq(starts.count, 5 + 1000);
}
END_TEST

START_TEST(only_100ms_worth_of_starts_gather_behind_a_stalled_store)
{
    serve_with_a_store("real", 500);
    commit_in(SECONDS(3));
    ck_assert_uint_le(starts.count, 5 + 50);

    /* The batch that was open meanwhile stalls too, and nothing polls for its end. */
    size_t gathered = starts.count;

    elapse(SECONDS(1));
    run_pass();
    ck_assert_uint_eq(starts.count, gathered);
    ck_assert_int_gt(space_next_run(world.space), SECONDS(3600));
    commit_in(0);
    for (int i = 0; i < 100; i++)
        commit_in(MILLISECONDS(10));
    ck_assert_uint_eq(starts.count, gathered + 500);
}
END_TEST

START_TEST(a_slow_rate_counts_from_the_end_of_a_stall)
{
    serve_with_a_store("real", 1);
    commit_in(SECONDS(5));
    commit_in(MILLISECONDS(999));
    ck_assert_uint_eq(starts.count, 1);
    commit_in(MILLISECONDS(1));
    ck_assert_uint_eq(starts.count, 2);
}
END_TEST

START_TEST(a_rate_on_a_manual_clock_does_not_wait_for_the_store)
{
    serve_with_a_store("real", 1);
    elapse(SECONDS(5));
    run_pass();
    ck_assert_uint_eq(starts.count, 1);
    set_rate("q", "g", 1, SECONDS(1));
    advance(SECONDS(9));
    ck_assert_uint_eq(starts.count, 11);
}
END_TEST

START_TEST(waiting_takes_one_pass_for_each_start_and_an_idle_rate_none)
{
    set_rate("q", "real", 1, SECONDS(3600));
    ck_assert_int_eq(space_next_run(world.space), TIME_NEVER);
    DO(&game, worker_serve, bytes_of("q"), CREDIT_MAX, 0);
    DO(&admin, task_push, PUSH(INTO("q")));
    DO(&admin, task_push, PUSH(INTO("q")));
    ck_assert_int_eq(space_next_run(world.space), SECONDS(3600));
    wake(0);
    ck_assert_uint_eq(starts.count, 2);
    wake(0);
    /* Only the leases are left. */
    ck_assert_int_eq(space_next_run(world.space), DURATION_MAX);
}
END_TEST

/*
 * The worker has credit while the rate is closed, and none when it opens. A walk of the crowd would
 * outlast a call of dispatch_tasks, and so leave work behind.
 */
static void expect_cheap_starts_in_turn(const char *served)
{
    set_rate("a/mail/", "real", 1, SECONDS(1));
    push_to_each("a/mail/", CROWD);
    for (size_t count = 0; count < 50; count++) {
        DO(&game, worker_serve, bytes_of(served), CREDIT_MAX, 0);
        REQUIRE(!dispatch_has_work(world.space));
        ck_assert_uint_eq(starts.count, count + 1);
        for (size_t i = 0; i < count; i++)
            REQUIRE(starts.queue[i] != starts.queue[count]);
        DO(&game, task_push, PUSH(INTO(numbered("a/mail/", (unsigned)count))));
        DO(&game, worker_serve, bytes_of(served), 0, 0);
        elapse(SECONDS(1));
        run_pass();
        REQUIRE(!dispatch_has_work(world.space));
    }
}

START_TEST(a_start_walks_no_queues_with_a_worker_above_the_rate)
{
    expect_cheap_starts_in_turn("/");
}
END_TEST

START_TEST(a_start_walks_no_queues_with_a_worker_of_the_group)
{
    expect_cheap_starts_in_turn("a/mail/");
}
END_TEST

static void expect_cheap_starts_under_nested_rates(int64_t outer_ns, int64_t inner_ns)
{
    world.space->quotas.most[QUOTA_SUBSCRIPTIONS] = CROWD;
    set_rate("mail/", "real", 1, outer_ns);
    set_rate("mail/eu/", "real", 1, inner_ns);
    push_to_each("mail/eu/", CROWD);
    for (unsigned i = 0; i < CROWD; i++)
        DO(&game, worker_serve, bytes_of(numbered("mail/eu/", i)), 1, 0);
    run_until_idle();
    for (size_t count = 2; count < 50; count++) {
        elapse(SECONDS(1));
        for (int rate = 0; rate < 2; rate++) {
            alarm_dispatch_first(world.space, world.space->clocks.real->time);
            REQUIRE(!dispatch_has_work(world.space));
        }
        ck_assert_uint_eq(starts.count, count);
    }
}

START_TEST(a_start_walks_no_routes_if_the_outer_rate_opens_first)
{
    expect_cheap_starts_under_nested_rates(MILLISECONDS(900), SECONDS(1));
}
END_TEST

START_TEST(a_start_walks_no_routes_if_the_inner_rate_opens_first)
{
    expect_cheap_starts_under_nested_rates(SECONDS(1), MILLISECONDS(900));
}
END_TEST

START_TEST(queues_with_rates_of_their_own_share_their_groups_in_turn)
{
    set_rate("mail/", "g", 10, SECONDS(1));
    for (unsigned i = 0; i < 100; i++)
        set_rate(numbered("mail/", i), NULL, 1, SECONDS(20));
    for (int round = 0; round < 3; round++)
        push_to_each("mail/", 100);
    DO(&game, worker_serve, bytes_of("mail/"), CREDIT_MAX, 0);
    advance(SECONDS(60));
    ck_assert_uint_eq(starts.count, 300);
    for (size_t i = 1; i < starts.count; i++) {
        REQUIRE(starts.at_ns[i] - starts.at_ns[i - 1] >= MILLISECONDS(100));
        REQUIRE(i < 100 || (starts.queue[i] == starts.queue[i - 100] &&
                            starts.at_ns[i] - starts.at_ns[i - 100] == SECONDS(20)));
    }
}
END_TEST

START_TEST(lifting_a_rate_frees_all_that_waited_for_it)
{
    set_rate("mail/", "g", 1, SECONDS(1));
    for (unsigned i = 0; i < CROWD; i++)
        DO(&other, task_push, PUSH(INTO(numbered("mail/", i)), .kind = TASK_SELF));
    ck_assert_uint_eq(starts.count, 1);
    set_rate("mail/", "g", 0, 0);
    run_until_idle();
    ck_assert_uint_eq(starts.count, CROWD);
}
END_TEST

START_TEST(a_worker_may_leave_while_it_waits_for_a_rate)
{
    set_rate("mail/", "g", 1, SECONDS(1));
    DO(&other, task_push, PUSH(INTO("mail/a"), .kind = TASK_SELF));
    DO(&admin, task_push, PUSH(INTO("mail/b"), .payload = bytes_of("b")));
    DO(&game, worker_serve, bytes_of("mail/b"), 1, 0);
    DO(&other, worker_serve, bytes_of("mail/"), 1, 0);
    leave(&game);
    run_until_idle();
    advance(SECONDS(1));
    expect_story(&other, "start ; start b; ");
}
END_TEST

static uint64_t open_after_step(int64_t by_ns)
{
    DO(&admin, clock_advance, NAMED("g"), by_ns, ADVANCE_SETTLE);
    return clock_settle_count_open(admin.client);
}

/* Makes two timers that fire at the same time, into queues that share a rate. */
static void set_two_timers(const char *lease_clock, int64_t interval_ns)
{
    set_rate("q/", lease_clock, 1, interval_ns);
    DO(&game, worker_serve, bytes_of("q/"), CREDIT_MAX, 0);
    DO(&other, timer_set, TIMER("a", ON("g"), IN(SECONDS(1)), INTO("q/a")));
    DO(&other, timer_set, TIMER("b", ON("g"), IN(SECONDS(1)), INTO("q/b")));
    ck_assert_uint_gt(open_after_step(SECONDS(9000)), 0);
    report(&game, VERDICT_DONE);
}

START_TEST(a_settling_advance_waits_for_what_its_step_let_start)
{
    set_two_timers("g", SECONDS(60));
    ck_assert_uint_eq(clock_settle_count_open(admin.client), 0);
    ck_assert_uint_gt(open_after_step(SECONDS(8999)), 0);
    report(&game, VERDICT_DONE);
    ck_assert_uint_eq(clock_settle_count_open(admin.client), 0);
}
END_TEST

START_TEST(a_settling_advance_waits_for_a_brisk_rate_in_real_time)
{
    set_two_timers("real", SECONDS(1));
    ck_assert_uint_gt(clock_settle_count_open(admin.client), 0);
}
END_TEST

START_TEST(a_settling_advance_does_not_wait_for_a_slow_rate)
{
    set_two_timers("real", SECONDS(3600));
    ck_assert_uint_eq(clock_settle_count_open(admin.client), 0);
}
END_TEST

Suite *test_suite(void)
{
    return SUITE_WITH("rates", setup, world_teardown,
                      no_second_has_over_510_starts_at_500_also_after_the_workers_were_away,
                      a_period_that_does_not_divide_evenly_builds_up_no_error,
                      a_daemon_that_wakes_late_still_reaches_the_rate,
                      a_store_that_takes_50ms_for_each_commit_does_not_lower_the_rate,
                      only_100ms_worth_of_starts_gather_behind_a_stalled_store,
                      a_slow_rate_counts_from_the_end_of_a_stall,
                      a_rate_on_a_manual_clock_does_not_wait_for_the_store,
                      waiting_takes_one_pass_for_each_start_and_an_idle_rate_none,
                      a_start_walks_no_queues_with_a_worker_above_the_rate,
                      a_start_walks_no_queues_with_a_worker_of_the_group,
                      a_start_walks_no_routes_if_the_outer_rate_opens_first,
                      a_start_walks_no_routes_if_the_inner_rate_opens_first,
                      queues_with_rates_of_their_own_share_their_groups_in_turn,
                      lifting_a_rate_frees_all_that_waited_for_it,
                      a_worker_may_leave_while_it_waits_for_a_rate,
                      a_settling_advance_waits_for_what_its_step_let_start,
                      a_settling_advance_waits_for_a_brisk_rate_in_real_time,
                      a_settling_advance_does_not_wait_for_a_slow_rate);
}
