/*
 * Scales that end, and holds. Most of this file compares a tree of clocks with a naive model, which
 * counts each nanosecond of each clock one by one.
 */
#include "daemon/core/space_run.h"
#include "tests/unit/support/world.h"

enum {
    CLOCKS = 5,
    SEEDS = 150,
    STEPS = 120,
    LONGEST_NS = 40,   /* of a move, a delay or a scale */
    HORIZON_NS = 1500, /* the model looks no further ahead for a deadline */
};

struct naive_clock {
    int64_t now;
    int64_t millionths; /* of the nanosecond that it has begun */
    int64_t scale;
    int64_t left; /* of the parent's time, until `next_scale` returns; or 0 */
    int64_t next_scale;
    int64_t due; /* of its timer */
    bool paused;
    bool held[2];
};

struct model {
    struct naive_clock of[CLOCKS];
};

/* Clock 0 is the root. The clocks 2 and 4 run only while they are held. */
static const int parents[CLOCKS] = {-1, 0, 1, 2, 1};
static const char *names[CLOCKS] = {NULL, "a", "b", "c", "d"};
static struct actor *const holders[] = {&other, &admin};
static struct model model;
static uint64_t dice;
static unsigned seed;

static int64_t roll(uint32_t bound)
{
    return random_below(&dice, bound);
}

static bool needs_holder(int i)
{
    return i == 2 || i == 4;
}

static bool is_held(const struct naive_clock *clock)
{
    return clock->held[0] || clock->held[1];
}

static bool runs(const struct model *m, int i)
{
    return !m->of[i].paused && (!needs_holder(i) || is_held(&m->of[i]));
}

static bool is_stopped(int i)
{
    return i > 0 && (!runs(&model, i) || is_stopped(parents[i]));
}

/* Moves clock `i` by a nanosecond, and lets each of its children feel that. */
static void count_one(struct model *m, int i)
{
    m->of[i].now++;
    for (int child = 1; child < CLOCKS; child++) {
        struct naive_clock *clock = &m->of[child];

        if (parents[child] != i)
            continue;
        clock->millionths += runs(m, child) ? clock->scale : 0;
        for (; clock->millionths >= SCALE_ONE; clock->millionths -= SCALE_ONE)
            count_one(m, child);
        if (clock->left > 0 && --clock->left == 0) {
            clock->scale = clock->next_scale;
            clock->millionths = 0;
        }
    }
}

static void count_many(int i, int64_t ns)
{
    while (ns-- > 0)
        count_one(&model, i);
}

/* How much of the root's time it takes clock `i` to reach its deadline, up to the horizon. */
static int64_t naive_time_until(int i)
{
    struct model future = model;
    int64_t ns = 0;

    if (is_stopped(i))
        return HORIZON_NS;
    for (; ns < HORIZON_NS && future.of[i].now < future.of[i].due; ns++)
        count_one(&future, 0);
    return ns;
}

static struct clock *clock_named(const char *name)
{
    struct result ignored;

    return clock_resolve(game.client, bytes_of(name), &ignored);
}

#define SAME(actual, expected)                                                                     \
    ((actual) == (expected)                                                                        \
         ? (void)0                                                                                 \
         : (void)ck_abort_msg("seed %u, clock %s: %s is %lld, not %lld", seed, names[i], #actual,  \
                              (long long)(actual), (long long)(expected)))

static void compare(int i)
{
    const struct naive_clock *naive = &model.of[i];
    const struct clock *clock = clock_named(names[i]);
    const struct clock *root = clock_root(clock);
    struct speed speed = clock_speed(clock);
    int64_t until =
        root->manual ? time_subtract(timeline_root_time(clock->time, naive->due), clock_now(root))
                     : clock_real_time_until(clock, naive->due);

    SAME(clock_now(clock), naive->now);
    SAME(speed.scale, naive->scale);
    SAME(speed.left_ns, naive->left);
    SAME(speed.next_scale, naive->left ? naive->next_scale : naive->scale);
    SAME(clock->holders, (uint32_t)naive->held[0] + naive->held[1]);
    SAME(time_min(time_max(until, 0), HORIZON_NS), naive_time_until(i));
}

/* Call it when all that is due has been handled. It sets each timer again that has fired. */
static void check_fires(void)
{
    for (int i = 1; i < CLOCKS; i++) {
        struct naive_clock *naive = &model.of[i];
        bool has_fired = !look_up(&game, names[i]);

        if (has_fired || !is_stopped(i))
            SAME(has_fired, naive->now >= naive->due);
        if (has_fired) {
            naive->due = naive->now + 1 + roll(LONGEST_NS);
            DO(&game, timer_set, TIMER(names[i], IN(naive->due - naive->now), ON(names[i])));
        }
    }
}

static void change_scale(int i)
{
    static const int64_t scales[] = {0, 333333, 700000, SCALE_ONE, SCALE_ONE, 2500000, 3000000};
    struct naive_clock *naive = &model.of[i];
    int64_t scale = scales[roll(COUNT_OF(scales))];
    int64_t for_ns = roll(4) > 0 ? 1 + roll(LONGEST_NS) : 0;

    if (for_ns)
        DO(&game, clock_scale_for, NAMED(names[i]), scale, for_ns);
    else
        DO(&game, clock_scale, NAMED(names[i]), scale);
    if (for_ns || naive->left || scale != naive->scale)
        naive->millionths = 0;
    if (!naive->left)
        naive->next_scale = naive->scale;
    naive->scale = scale;
    naive->left = for_ns;
}

static void change_pause(int i)
{
    bool paused = roll(5) == 0;

    DO(&game, clock_pause, NAMED(names[i]), paused);
    if (paused != model.of[i].paused)
        model.of[i].millionths = 0;
    model.of[i].paused = paused;
}

static void note_hold(int i, int64_t holder, bool held)
{
    bool was_held = is_held(&model.of[i]);

    model.of[i].held[holder] = held;
    if (was_held != is_held(&model.of[i]))
        model.of[i].millionths = 0;
}

static void change_hold(void)
{
    int64_t holder = roll(2);
    int i = roll(2) ? 2 : 4;
    bool held = roll(3) > 0;

    if (roll(8) > 0) {
        DO(holders[holder], clock_hold, bytes_of(names[i]), held);
        note_hold(i, holder, held);
        return;
    }
    leave(holders[holder]);
    join(holders[holder], "again");
    note_hold(2, holder, false);
    note_hold(4, holder, false);
}

/* A step may stop short, so the model goes as far as the answer says. */
static void advance(int i)
{
    enum advance_mode mode = (enum advance_mode)roll(ADVANCE_STEP + 1);
    int64_t by_ns = roll(LONGEST_NS);
    struct answer answer = ASK(&game, clock_advance, NAMED(names[i]), by_ns, mode);

    SAME(answer.status, is_stopped(i) ? STATUS_CONFLICT : STATUS_OK);
    if (answer.status == STATUS_OK && answer.count == 0)
        SAME(answer.moved, by_ns);
    count_many(i, answer.moved);
}

/* Half of the time, the daemon is late: real time passes, and no pass runs. */
static void move_root(bool is_manual)
{
    int64_t by_ns = roll(LONGEST_NS);

    if (is_manual && roll(2)) {
        advance(0);
    } else if (is_manual) {
        DO(&game, clock_tick, NAMED(names[0]), by_ns, 1);
        count_many(0, by_ns);
    } else {
        elapse(by_ns);
        count_many(0, by_ns);
        if (roll(2))
            return;
        run_until_idle();
    }
    check_fires();
}

static void play(bool is_manual)
{
    names[0] = is_manual ? "root" : "real";
    if (is_manual)
        DO(&game, clock_create, MANUAL("root"));
    for (int i = 1; i < CLOCKS; i++) {
        model.of[i] = (struct naive_clock){.scale = SCALE_ONE};
        DO(&game, clock_create,
           CLOCK(names[i], .parent = bytes_of(names[parents[i]]), .while_held = needs_holder(i)));
    }
    check_fires();
    for (int step = 0; step < STEPS; step++) {
        int64_t kind = roll(10);
        int i = 1 + (int)roll(CLOCKS - 1);

        if (kind < 3)
            change_scale(i);
        else if (kind == 3)
            change_pause(i);
        else if (kind == 4)
            change_hold();
        else if (kind == 5)
            advance(i);
        else
            move_root(is_manual);
        for (i = 1; i < CLOCKS; i++)
            compare(i);
    }
}

START_TEST(nested_scales_pauses_and_holds_agree_with_a_naive_count)
{
    for (seed = 1; seed <= SEEDS; seed++) {
        dice = seed;
        play(seed % 2);
        world_teardown();
        world_setup();
    }
}
END_TEST

START_TEST(a_scale_costs_one_pass_at_its_end_and_none_before)
{
    DO(&game, clock_create, CLOCK("p", .ephemeral = true));
    DO(&game, clock_scale_for, NAMED("p"), 0, SECONDS(60));
    DO(&game, timer_set, TIMER("a", IN(SECONDS(5)), ON("p")));
    run_until_idle();
    ck_assert_int_eq(space_next_run(world.space), SECONDS(60));
    elapse(SECONDS(61));
    run_until_idle();
    ck_assert_int_eq(space_next_run(world.space), SECONDS(65));
    DO(&game, clock_scale_for, NAMED("p"), 0, SECONDS(60));
    DO(&game, clock_scale, NAMED("p"), 0);
    run_until_idle();
    ck_assert_int_eq(space_next_run(world.space), TIME_NEVER);
}
END_TEST

START_TEST(a_late_daemon_fires_in_the_order_of_real_time)
{
    DO(&game, clock_create, CLOCK("p", .ephemeral = true));
    DO(&game, clock_scale_for, NAMED("p"), 10 * SCALE_ONE, SECONDS(10));
    DO(&game, timer_set, TIMER("at-11", IN(SECONDS(101)), ON("p")));
    DO(&game, timer_set, TIMER("at-10", IN(SECONDS(100)), ON("p")));
    DO(&game, timer_set, TIMER("at-5", IN(SECONDS(50)), ON("p")));
    DO(&game, timer_set, TIMER("at-9", IN(SECONDS(9))));
    DO(&game, timer_set, TIMER("at-4", IN(SECONDS(4))));
    elapse(SECONDS(3600));
    run_until_idle();
    expect_story(&game, "fire at-4; fire at-5; fire at-9; fire at-10; fire at-11; ");
}
END_TEST

START_TEST(a_scale_on_the_wall_clock_follows_the_date)
{
    DO(&game, clock_create, CLOCK("p", .parent = bytes_of("wall"), .has_start_ns = true));
    DO(&game, clock_scale_for, NAMED("p"), 2 * SCALE_ONE, DURATION_MAX);
    step_date(world.now.wall_ns - SECONDS(10));
    ck_assert_int_eq(clock_speed(clock_named("p")).left_ns, DURATION_MAX);
    step_date(world.now.wall_ns + SECONDS(10));
    DO(&game, clock_scale_for, NAMED("p"), 2 * SCALE_ONE, SECONDS(10));
    step_date(world.now.wall_ns + SECONDS(100));
    run_until_idle();
    ck_assert_int_eq(clock_now(clock_named("p")), SECONDS(110));
}
END_TEST

START_TEST(a_group_pause_under_way_keeps_its_instant_across_a_scale_and_a_release)
{
    DO(&game, clock_create, CLOCK("p", .while_held = true));
    DO(&other, clock_hold, bytes_of("p"), true);
    DO(&game, clock_scale_for, NAMED("p"), 2 * SCALE_ONE, SECONDS(10));
    set_many(&game, TIMER("mob/", IN(SECONDS(100)), ON("p")));
    elapse(SECONDS(5));
    BEGIN(&game, timer_pause, PAUSE(NAMED("mob/"), .ephemeral = true));
    elapse(SECONDS(20));
    run_pass();
    leave(&other);
    ck_assert(!game.answered);
    await_answer(&game);
    for (unsigned i = 0; i < MANY; i++)
        REQUIRE(timer_left(look_up(&game, numbered("mob/", i))) == SECONDS(90));
}
END_TEST

/* Leaves a tick part of the way through its fires, with the end of the scale of "p" still to come.
 */
static void tick_part_way_past_a_scale(void)
{
    DO(&game, clock_create, MANUAL("g"));
    DO(&game, clock_create, CLOCK("p", .parent = bytes_of("g")));
    DO(&game, clock_scale_for, NAMED("p"), 2 * SCALE_ONE, SECONDS(1));
    set_many(&game, TIMER("mob/", IN(SECONDS(1)), ON("g")));
    BEGIN(&game, clock_tick, NAMED("g"), SECONDS(2), 1);
    while (game.heard[EVENT_FIRE] == 0)
        run_pass();
}

START_TEST(a_scale_that_is_given_during_a_tick_outlasts_it)
{
    tick_part_way_past_a_scale();
    DO(&other, clock_scale_for, NAMED("p"), 5 * SCALE_ONE, SECONDS(1));
    await_answer(&game);
    DO(&game, clock_tick, NAMED("g"), SECONDS(2), 1);
    ck_assert_int_eq(clock_now(clock_named("p")), SECONDS(2 + 1 + 5 + 1));
}
END_TEST

START_TEST(a_clock_may_be_removed_in_the_tick_that_ends_its_scale)
{
    tick_part_way_past_a_scale();
    DO(&other, clock_remove, NAMED("p"), false);
    await_answer(&game);
    ck_assert_uint_eq(game.heard[EVENT_FIRE], MANY);
}
END_TEST

START_TEST(a_client_that_leaves_releases_many_holds_in_slices_and_first)
{
    set_many(&other, TIMER("mob/", IN(SECONDS(1))));
    for (unsigned i = 0; i < MANY; i++) {
        DO(&game, clock_create, CLOCK(numbered("p/", i), .while_held = true));
        DO(&other, clock_hold, bytes_of(numbered("p/", i)), true);
    }
    leave(&other);
    ck_assert(clocks_need_heartbeat(world.space));
    while (clocks_need_heartbeat(world.space)) {
        REQUIRE(world.space->totals.timers == MANY);
        run_pass();
    }
    for (unsigned i = 0; i < MANY; i++)
        REQUIRE(clock_is_stopped(clock_named(numbered("p/", i))));
}
END_TEST

START_TEST(a_holder_may_leave_while_its_clock_is_removed)
{
    DO(&game, clock_create, CLOCK("p", .while_held = true));
    DO(&other, clock_hold, bytes_of("p"), true);
    set_many(&other, TIMER("mob/", IN(SECONDS(1)), ON("p")));
    BEGIN(&game, clock_remove, NAMED("p"), true);
    leave(&other);
    ck_assert_int_eq(await_answer(&game).status, STATUS_OK);
    ck_assert_uint_eq(world.space->totals.clocks, 0);
}
END_TEST

START_TEST(a_holder_follows_the_clock_for_as_long_as_it_holds_it)
{
    DO(&game, clock_create, CLOCK("p", .while_held = true));
    DO(&other, clock_hold, bytes_of("p"), true);
    DO(&other, clock_unfollow, 0, bytes_of("p"));
    DO(&game, clock_scale, NAMED("p"), 5);
    run_until_idle();
    ck_assert_uint_eq(other.heard[EVENT_CLOCK_STATE], 2);
    DO(&other, clock_hold, bytes_of("p"), false);
    ck_assert(clock_is_stopped(clock_named("p")));
}
END_TEST

Suite *test_suite(void)
{
    return WORLD_SUITE("clock speeds", nested_scales_pauses_and_holds_agree_with_a_naive_count,
                       a_scale_costs_one_pass_at_its_end_and_none_before,
                       a_late_daemon_fires_in_the_order_of_real_time,
                       a_scale_on_the_wall_clock_follows_the_date,
                       a_group_pause_under_way_keeps_its_instant_across_a_scale_and_a_release,
                       a_scale_that_is_given_during_a_tick_outlasts_it,
                       a_clock_may_be_removed_in_the_tick_that_ends_its_scale,
                       a_client_that_leaves_releases_many_holds_in_slices_and_first,
                       a_holder_may_leave_while_its_clock_is_removed,
                       a_holder_follows_the_clock_for_as_long_as_it_holds_it);
}
