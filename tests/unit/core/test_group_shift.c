/* The shift of a group holds from one instant, whatever happens between its slices. */
#include "tests/unit/support/world.h"

#define SHIFT(target, ns) (&(struct shift_request){target, .has_by = true, .by = (ns)})

static struct fire previous;

/* Fails the test unless timers fire by deadline and then by id. */
static void check_order(struct actor *actor, const struct event *event)
{
    (void)actor;
    if (event->type != EVENT_FIRE)
        return;

    const struct fire *fire = event->fire.fire;

    REQUIRE(fire->due_ns > previous.due_ns ||
            (fire->due_ns == previous.due_ns && fire->timer_id > previous.timer_id));
    previous = *fire;
}

static void expect_order(void)
{
    previous = (struct fire){0};
    world.observer = check_order;
}

static void check_on_time(struct actor *actor, const struct event *event)
{
    (void)actor;
    REQUIRE(event->type != EVENT_FIRE || event->fire.fire->now_ns == event->fire.fire->due_ns);
}

/* Sets MANY timers from 100 s on, whose deadlines are in no relation to their names. */
static void set_scattered(struct actor *actor, const char *clock, const char *queue)
{
    for (unsigned i = 0; i < MANY; i++)
        DO(actor, timer_set,
           TIMER(numbered("mob/", i), IN(SECONDS(100) + i * 7919 % MANY), ON(clock), INTO(queue)));
}

static void expect_all_left(struct actor *actor, int64_t left)
{
    for (unsigned i = 0; i < MANY; i++) {
        const struct timer *timer = look_up(actor, numbered("mob/", i));

        REQUIRE(timer && !timer->finished && timer_left(timer) == left);
    }
}

START_TEST(a_timer_that_is_shifted_later_does_not_fire_at_its_old_time)
{
    set_many(&game, TIMER("mob/", IN(SECONDS(1))));
    BEGIN(&admin, timer_shift, SHIFT(OF("all", "mob/"), SECONDS(10)));
    elapse(SECONDS(2));
    ck_assert_uint_eq(await_answer(&admin).count, MANY);
    ck_assert_uint_eq(game.heard[EVENT_FIRE], 0);
    ck_assert_uint_eq(game.heard[EVENT_TIMER_STATE], MANY);
    expect_all_left(&game, SECONDS(9));
}
END_TEST

START_TEST(requests_between_slices_find_the_group_shifted_and_what_they_set_is_spared)
{
    set_many(&game, TIMER("mob/", IN(SECONDS(10)), INTO("q")));
    BEGIN(&admin, timer_shift, SHIFT(NAMED("mob/"), SECONDS(5)));
    for (unsigned i = 0; i < MANY; i++) {
        ck_assert_int_eq(ASK(&game, timer_cancel, CANCEL(NAMED(numbered("mob/", i)))).left,
                         SECONDS(15));
        DO(&game, timer_set, TIMER(numbered("mob/", i), IN(SECONDS(3)), INTO("q")));
    }
    ck_assert_uint_eq(await_answer(&admin).count, MANY);
    expect_all_left(&game, SECONDS(3));
}
END_TEST

START_TEST(timers_that_a_shift_makes_due_fire_in_order)
{
    set_scattered(&game, NULL, NULL);
    DO(&game, timer_set, TIMER("outside", IN(SECONDS(2))));
    expect_order();
    BEGIN(&admin, timer_shift, SHIFT(OF("all", "mob/"), -SECONDS(99)));
    elapse(SECONDS(3));
    run_until_idle();
    ck_assert_uint_eq(game.heard[EVENT_FIRE], MANY + 1);
}
END_TEST

START_TEST(durable_timers_wait_for_the_shift_and_a_client_that_it_does_not_reach_does_not)
{
    set_scattered(&game, NULL, "q");
    DO(&other, timer_set, TIMER("frame", IN(SECONDS(2))));
    BEGIN(&admin, timer_shift, SHIFT(NAMED("mob/"), -SECONDS(99)));
    elapse(SECONDS(3));
    run_pass();
    ck_assert(!admin.answered);
    ck_assert_uint_eq(world.space->queues.tasks.count, 0);
    expect_story(&other, "fire frame; ");
    run_until_idle();
    ck_assert_uint_eq(world.space->queues.tasks.count, MANY);
}
END_TEST

START_TEST(an_advance_between_slices_stops_at_each_new_deadline)
{
    DO(&game, clock_create, MANUAL("g"));
    set_scattered(&game, "g", NULL);
    world.observer = check_on_time;
    BEGIN(&admin, timer_shift, SHIFT(OF("all", "mob/"), -SECONDS(99)));
    DO(&other, clock_advance, NAMED("g"), SECONDS(2), ADVANCE_WALK);
    ck_assert_uint_eq(game.heard[EVENT_FIRE], MANY);
}
END_TEST

START_TEST(a_tick_between_slices_fires_all_that_the_shift_makes_due)
{
    DO(&game, clock_create, CLOCK("g", .manual = true, .ephemeral = true));
    set_scattered(&game, "g", NULL);
    /* The shift visits these durable timers first. */
    set_many(&other, TIMER("mob/far/", IN(SECONDS(1000)), INTO("q")));
    expect_order();
    BEGIN(&admin, timer_shift, SHIFT(OF("all", "mob/"), -SECONDS(99)));
    DO(&game, clock_tick, NAMED("g"), SECONDS(2), 1);
    ck_assert_uint_eq(game.heard[EVENT_FIRE], MANY);
}
END_TEST

START_TEST(a_requester_that_does_not_read_holds_up_nobody_else)
{
    DO(&game, clock_create, MANUAL("g"));
    set_scattered(&game, "g", NULL);
    DO(&other, timer_set, TIMER("mob/other", IN(SECONDS(100)), ON("g")));
    BEGIN(&game, timer_shift, SHIFT(OF("all", "mob/"), -SECONDS(99)));
    game.client->backlog = BACKLOG_SLOW;
    DO(&other, clock_advance, NAMED("g"), SECONDS(2), ADVANCE_WALK);
    expect_story(&other, "state mob/other; fire mob/other; ");
    ck_assert(!game.answered);
}
END_TEST

START_TEST(a_shift_stops_at_its_own_instant_when_the_clock_changes_between_slices)
{
    DO(&game, clock_create, CLOCK("zone", .ephemeral = false));
    set_many(&game, TIMER("mob/", IN(SECONDS(10)), ON("zone")));
    elapse(SECONDS(1));
    BEGIN(&admin, timer_shift, SHIFT(OF("all", "mob/"), -SECONDS(60)));
    elapse(SECONDS(1));
    DO(&other, clock_scale, NAMED("zone"), 3 * SCALE_ONE);
    elapse(SECONDS(1));
    for (unsigned i = 0; i < MANY; i++)
        REQUIRE(look_up(&game, numbered("mob/", i))->due == SECONDS(1));
}
END_TEST

START_TEST(operations_under_way_together_apply_in_their_order)
{
    set_many(&game, TIMER("mob/", IN(SECONDS(10)), INTO("q")));
    BEGIN(&admin, timer_pause, PAUSE(NAMED("mob/")));
    elapse(SECONDS(20));
    BEGIN(&other, timer_shift, SHIFT(NAMED("mob/"), -SECONDS(60)));
    BEGIN(&game, timer_shift, SHIFT(NAMED("/"), SECONDS(4)));
    ck_assert_uint_eq(await_answer(&game).count, MANY);
    ck_assert_uint_eq(await_answer(&other).count, MANY);
    expect_all_left(&game, SECONDS(4));
}
END_TEST

START_TEST(a_shift_goes_on_and_lets_the_timers_fire_when_its_requester_leaves)
{
    set_scattered(&game, NULL, NULL);
    BEGIN(&admin, timer_shift, SHIFT(OF("all", "mob/"), -SECONDS(200)));
    leave(&admin);
    run_until_idle();
    ck_assert_uint_eq(game.heard[EVENT_FIRE], MANY);
}
END_TEST

/* Runs passes while two clients shift "mob/" to earlier times, again and again and out of step. */
static void run_stream_of_shifts(void)
{
    for (int pass = 0; pass < 200; pass++) {
        if (!admin.client->job)
            (void)SEND(&admin, timer_shift, SHIFT(OF("all", "mob/"), -1));
        if (!other.client->job && pass >= 5)
            (void)SEND(&other, timer_shift, SHIFT(OF("all", "mob/"), -1));
        elapse(1000);
        run_pass();
    }
}

START_TEST(a_timer_waits_only_for_the_shifts_that_began_before_it_was_due)
{
    set_many(&game, TIMER("mob/", IN(SECONDS(1000)), INTO("q")));
    DO(&game, timer_set, TIMER("build", IN(20000), INTO("q")));
    run_stream_of_shifts();
    ck_assert_uint_eq(world.space->queues.tasks.count, 1);
}
END_TEST

START_TEST(a_stream_of_shifts_lets_a_tick_through)
{
    DO(&game, clock_create, MANUAL("g"));
    set_many(&game, TIMER("mob/", IN(SECONDS(1000)), ON("g"), INTO("q")));
    set_many(&game, TIMER("due/", IN(1), ON("g")));
    run_stream_of_shifts();
    (void)SEND(&game, clock_tick, NAMED("g"), SECONDS(1), 1);
    run_stream_of_shifts();
    ck_assert(game.answered);
    ck_assert_uint_eq(game.heard[EVENT_FIRE], MANY);
}
END_TEST

START_TEST(a_client_with_few_timers_in_the_group_does_not_wait_for_all_the_others)
{
    set_many(&game, TIMER("mob/", IN(SECONDS(1000)), INTO("q")));
    DO(&game, timer_set, TIMER("mob/own", IN(SECONDS(1000))));
    DO(&game, timer_set, TIMER("frame", IN(1)));
    BEGIN(&game, timer_shift, SHIFT(NAMED("mob/"), -SECONDS(1)));
    elapse(1);
    run_pass();
    expect_story(&game, "fire frame; ");
}
END_TEST

START_TEST(a_tick_does_not_wait_for_an_owner_that_has_nothing_on_its_clock)
{
    DO(&game, clock_create, MANUAL("g"));
    DO(&game, timer_set, TIMER("frame", IN(1), ON("g")));
    set_many(&game, TIMER("mob/", IN(SECONDS(1000)), INTO("q")));
    BEGIN(&admin, timer_shift, SHIFT(NAMED("mob/"), -SECONDS(1)));
    ck_assert(SEND(&game, clock_tick, NAMED("g"), SECONDS(1), 1));
    expect_story(&game, "fire frame; ");
}
END_TEST

START_TEST(a_shift_to_earlier_times_takes_no_fire_out_of_a_tick)
{
    DO(&game, clock_create, MANUAL("g"));
    set_many(&game, TIMER("mob/", IN(1), ON("g")));
    BEGIN(&other, clock_tick, NAMED("g"), SECONDS(1), 1);
    while (game.heard[EVENT_FIRE] == 0)
        run_pass();
    DO(&admin, timer_shift, SHIFT(OF("all", "mob/"), -SECONDS(1)));
    await_answer(&other);
    ck_assert_uint_eq(game.heard[EVENT_FIRE], MANY);
}
END_TEST

START_TEST(a_tick_fires_what_is_still_due_after_a_shift_to_later_times)
{
    DO(&game, clock_create, MANUAL("g"));
    set_scattered(&game, "g", NULL);
    for (unsigned i = 0; i < MANY * 3 / 2; i++)
        DO(&game, timer_set, TIMER(numbered("mob/far/", i), IN(SECONDS(1000)), INTO("q")));
    DO(&game, timer_set, TIMER("outside", IN(SECONDS(101)), ON("g")));
    expect_order();
    BEGIN(&admin, timer_shift, SHIFT(OF("all", "mob/"), SECONDS(5)));
    DO(&other, clock_tick, NAMED("g"), SECONDS(200), 1);
    ck_assert_uint_eq(game.heard[EVENT_FIRE], MANY + 1);
}
END_TEST

START_TEST(timers_that_are_late_even_after_a_shift_to_later_times_fire_in_order)
{
    set_scattered(&game, NULL, NULL);
    DO(&game, timer_set, TIMER("outside", IN(SECONDS(101))));
    expect_order();
    BEGIN(&admin, timer_shift, SHIFT(OF("all", "mob/"), SECONDS(5)));
    elapse(SECONDS(200));
    run_until_idle();
    ck_assert_uint_eq(game.heard[EVENT_FIRE], MANY + 1);
}
END_TEST

START_TEST(a_step_does_not_stop_at_a_deadline_that_a_shift_has_moved)
{
    DO(&game, clock_create, MANUAL("g"));
    set_scattered(&game, "g", NULL);
    BEGIN(&admin, timer_shift, SHIFT(OF("all", "mob/"), SECONDS(5)));

    struct answer step = ASK(&other, clock_advance, NAMED("g"), SECONDS(200), ADVANCE_STEP);

    ck_assert_int_eq(step.moved, SECONDS(105));
    ck_assert_uint_eq(step.count, 1);
}
END_TEST

Suite *test_suite(void)
{
    return WORLD_SUITE(
        "group shift", a_timer_that_is_shifted_later_does_not_fire_at_its_old_time,
        requests_between_slices_find_the_group_shifted_and_what_they_set_is_spared,
        timers_that_a_shift_makes_due_fire_in_order,
        durable_timers_wait_for_the_shift_and_a_client_that_it_does_not_reach_does_not,
        an_advance_between_slices_stops_at_each_new_deadline,
        a_tick_between_slices_fires_all_that_the_shift_makes_due,
        a_requester_that_does_not_read_holds_up_nobody_else,
        a_shift_stops_at_its_own_instant_when_the_clock_changes_between_slices,
        operations_under_way_together_apply_in_their_order,
        a_shift_goes_on_and_lets_the_timers_fire_when_its_requester_leaves,
        a_timer_waits_only_for_the_shifts_that_began_before_it_was_due,
        a_stream_of_shifts_lets_a_tick_through,
        a_client_with_few_timers_in_the_group_does_not_wait_for_all_the_others,
        a_tick_does_not_wait_for_an_owner_that_has_nothing_on_its_clock,
        a_shift_to_earlier_times_takes_no_fire_out_of_a_tick,
        a_tick_fires_what_is_still_due_after_a_shift_to_later_times,
        timers_that_are_late_even_after_a_shift_to_later_times_fire_in_order,
        a_step_does_not_stop_at_a_deadline_that_a_shift_has_moved);
}
