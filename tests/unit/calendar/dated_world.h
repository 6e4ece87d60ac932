/* The core's fixture, on a day in 2027. */
#ifndef TESTS_UNIT_CALENDAR_DATED_WORLD_H
#define TESTS_UNIT_CALENDAR_DATED_WORLD_H

#include "tests/unit/calendar/helpers.h"
#include "tests/unit/support/world.h"

#define MINUTES(n) SECONDS(60 * (int64_t)(n))
#define HOURS(n) MINUTES(60 * (int64_t)(n))
#define DAYS(n) HOURS(24 * (int64_t)(n))
#define TODAY(time) instant("2027-03-01 " time "Z")

#define DATED_SUITE(name, ...) SUITE_WITH(name, dated_world_setup, world_teardown, __VA_ARGS__)

#define expect_due(name, at_ns) ck_assert_int_eq(look_up(&game, name)->due, at_ns)

/* About the latest fire that `game` had. */
#define expect_fire(period, missed_periods, at_ns)                                                 \
    do {                                                                                           \
        ck_assert_uint_eq(game.fire.n, period);                                                    \
        ck_assert_uint_eq(game.fire.missed, missed_periods);                                       \
        ck_assert_int_eq(game.fire.due_ns, at_ns);                                                 \
    } while (0)

static inline void dated_world_setup(void)
{
    world_setup();
    step_date(TODAY("06:00"));
}

/* As a stall would. Returns how many fires `game` has had. */
static inline unsigned wake_at(int64_t date_ns)
{
    unsigned before = game.heard[EVENT_FIRE];

    elapse(date_ns - world.now.wall_ns);
    run_until_idle();
    return game.heard[EVENT_FIRE] - before;
}

#endif
