/* The real time until a timer fires, in answers, in `why` and in the forecast. */
#include "tests/unit/support/world.h"

#define HOURS(n) SECONDS(3600 * (n))

static void create_scaled(const char *name, const char *parent, int64_t scale)
{
    DO(&game, clock_create, CLOCK(name, .parent = bytes_of(parent)));
    DO(&game, clock_scale, NAMED(name), scale);
}

/* The timer that was just set must fire after exactly the time that the answer gave. */
static void expect_fire_at_eta(struct answer answer)
{
    unsigned fires = game.heard[EVENT_FIRE];

    ck_assert(answer.has_eta);
    elapse(answer.eta_ns - 1);
    run_until_idle();
    ck_assert_uint_eq(game.heard[EVENT_FIRE], fires);
    elapse(1);
    run_until_idle();
    ck_assert_uint_eq(game.heard[EVENT_FIRE], fires + 1);
}

START_TEST(a_timer_fires_at_its_eta_to_the_nanosecond)
{
    create_scaled("realm", "wall", 1200000);
    create_scaled("player", "realm", 333333);
    DO(&game, clock_create, CLOCK("film", .parent = bytes_of("player"), .has_fps = true, .fps = 7));
    elapse(12345);
    expect_fire_at_eta(ASK(&game, timer_set, TIMER("a", IN(HOURS(6)), ON("player"))));
    expect_fire_at_eta(ASK(&game, timer_set, TIMER("b", IN(10), .frames = true, ON("film"))));
    expect_fire_at_eta(ASK(
        &game, timer_set, TIMER("c", CRON("@hourly"), ON("realm"), .has_count = true, .count = 1)));
    DO(&game, timer_set, TIMER("d", IN(HOURS(6)), ON("player")));
    expect_fire_at_eta(
        ASK(&game, timer_shift,
            &(struct shift_request){NAMED("d"), .has_by_share = true, .by_share = -10000}));
}
END_TEST

START_TEST(what_time_alone_will_not_fire_has_no_eta)
{
    create_scaled("still", NULL, 0);
    DO(&game, clock_create, MANUAL("manual"));
    DO(&game, clock_create, CLOCK("paused", .ephemeral = false));
    DO(&game, clock_create, CLOCK("below", .parent = bytes_of("paused")));
    DO(&game, clock_pause, NAMED("paused"), true);
    DO(&game, timer_pause, PAUSE(NAMED("frozen/")));
    DO(&game, timer_set, TIMER("fired", IN(0), INTO("q")));
    run_until_idle();

    const struct set_request *const stopped[] = {
        TIMER("a", IN(1), ON("still")),
        TIMER("a", IN(1), ON("manual")),
        TIMER("a", IN(1), ON("manual"), .frames = true),
        TIMER("a", IN(1), ON("below")),
        TIMER("a", IN(1), .paused = true),
        TIMER("frozen/a", CRON("@daily")),
        TIMER("fired", IN(1), INTO("q"), .if_exists = IF_EXISTS_KEEP),
    };

    for (size_t i = 0; i < COUNT_OF(stopped); i++) {
        DO(&game, timer_set, stopped[i]);
        ck_assert_msg(!game.result.answer.has_eta, "timer %zu has an ETA", i);
    }
}
END_TEST

START_TEST(why_and_the_forecast_agree_with_it)
{
    struct due_histogram forecast = {0};
    static struct cause cause;

    create_scaled("realm", NULL, 1200000);
    ck_assert_int_eq(ASK(&game, timer_set, TIMER("a", IN(HOURS(6)), ON("realm"))).eta_ns, HOURS(5));
    why_timer(&cause, look_up(&game, "a"));
    ck_assert_str_eq(
        cause.text,
        "nothing holds it up; it is due in 6h on clock realm, which is in 5h of real time");
    while (due_histogram_step(&forecast, world.space))
        continue;
    ck_assert_uint_eq(forecast.hours[5], 1);
}
END_TEST

Suite *test_suite(void)
{
    return WORLD_SUITE("eta", a_timer_fires_at_its_eta_to_the_nanosecond,
                       what_time_alone_will_not_fire_has_no_eta,
                       why_and_the_forecast_agree_with_it);
}
