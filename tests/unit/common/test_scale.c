/* The arithmetic of scaled time and frames. */
#include "common/scale.h"
#include "tests/unit/support/suites.h"

START_TEST(readings_round_down_on_both_sides_of_the_anchor)
{
    struct slope third = {.anchor = 100, .parent_anchor = 10, .scale = 333333};

    ck_assert_int_eq(slope_read(third, 13), 100);
    ck_assert_int_eq(slope_read(third, 14), 101);
    ck_assert_int_eq(slope_read(third, 9), 99);
}
END_TEST

START_TEST(a_deadline_is_the_first_instant_that_reaches_it)
{
    static const int64_t scales[] = {1, 333333, SCALE_ONE, 1500000, SCALE_MAX};
    uint64_t seed = 1;

    for (size_t i = 0; i < 10000; i++) {
        struct slope slope = {-12345, 678, scales[i % COUNT_OF(scales)]};
        int64_t due = (int64_t)random_below(&seed, UINT32_MAX) - INT32_MAX;
        int64_t instant = slope_invert(slope, due);

        REQUIRE(slope_read(slope, instant) >= due && slope_read(slope, instant - 1) < due);
    }
}
END_TEST

START_TEST(what_is_out_of_range_saturates)
{
    ck_assert_int_eq(slope_read((struct slope){.scale = SCALE_MAX}, INT64_MAX), TIME_END);
    ck_assert_int_eq(slope_invert((struct slope){.scale = 1}, TIME_END), TIME_NEVER);
    ck_assert_int_eq(slope_invert((struct slope){.scale = 0}, 1), TIME_NEVER);
    ck_assert_int_eq(slope_invert((struct slope){.scale = SCALE_MAX}, TIME_NEVER), TIME_NEVER);
    ck_assert_int_eq(time_add(INT64_MAX, 1), INT64_MAX);
    ck_assert_int_eq(time_subtract(INT64_MIN, 1), INT64_MIN);
}
END_TEST

START_TEST(frames_start_on_time_however_many_have_passed)
{
    ck_assert_int_eq(frame_start(0, 30, 1), 33333334);
    for (int64_t frame = 1; frame < INT64_C(100000000000); frame += frame / 2 + 1) {
        int64_t start = frame_start(-7, 60, frame);

        REQUIRE(frame_at(-7, 60, start) == frame && frame_at(-7, 60, start - 1) == frame - 1);
    }
}
END_TEST

Suite *test_suite(void)
{
    return SUITE("scale", readings_round_down_on_both_sides_of_the_anchor,
                 a_deadline_is_the_first_instant_that_reaches_it, what_is_out_of_range_saturates,
                 frames_start_on_time_however_many_have_passed);
}
