/* Durations, scales and tokens as people type them, and durations as timerctl prints them. */
#include <stdlib.h>

#include "client/cli/options.h"
#include "common/calendar/amount.h"
#include "tests/unit/support/suites.h"

START_TEST(durations_are_read_exactly)
{
    static const struct {
        const char *text;
        int64_t amount;
        bool frames;
    } cases[] = {
        {"0", 0, false},
        {".25s", TIMERD_MILLIS(250), false},
        {"1h15m", TIMERD_MINUTES(75), false},
        {" 1 Hour 15 min ", TIMERD_MINUTES(75), false},
        {"-1m30s", TIMERD_SECONDS(-90), false},
        {"+1w", TIMERD_DAYS(7), false},
        {"5µs", 5000, false},
        {"1.000000001000s", 1000000001, false},
        {"9223372036854775807ns", INT64_MAX, false},
        {"30f", 30, true},
        {"PT1H30M", TIMERD_MINUTES(90), false},
        {"-p1w1dt0.5s", -TIMERD_DAYS(8) - TIMERD_MILLIS(500), false},
        {"P0Y0M2D", TIMERD_DAYS(2), false},
        {"01:30:00", TIMERD_MINUTES(90), false},
        {"-100:00:01.5", -TIMERD_MINUTES(6000) - TIMERD_MILLIS(1500), false},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct duration duration;

        expect_fault(cases[i].text, parse_duration(cases[i].text, &duration), NULL);
        ck_assert_int_eq(duration.amount, cases[i].amount);
        ck_assert_int_eq(duration.frames, cases[i].frames);
    }
}
END_TEST

START_TEST(a_doubtful_duration_is_refused_with_the_reason)
{
    static const char *const cases[][2] = {
        {"", "not a duration"},
        {"soon", "not a duration"},
        {"1h-5m", "unknown unit"},
        {"45", "needs a unit"},
        {"1h30", "needs a unit"},
        {"1,5s", "unknown unit"},
        {"1e3s", "unknown unit"},
        {"1M", "minutes or months"},
        {"2 months", "no fixed length"},
        {"P1M", "no fixed length"},
        {"P", "ISO 8601"},
        {"P1DT", "ISO 8601"},
        {"P1H", "ISO 8601"},
        {"PT30M1H", "ISO 8601"},
        {"P99999999999W", "100 years"},
        {"1:30", "hours and minutes, or minutes and seconds"},
        {"1:60:00", "such as 01:30:00"},
        {"1:30:0", "such as 01:30:00"},
        {"1:02:03:04", "such as 01:30:00"},
        {"1.02:03:04", "unknown unit"},
        {"1s2f", "mixes"},
        {"1.5f", "whole number"},
        {"0.1ns", "finer"},
        {"9223372036854775807ns 1ns", "100 years"},
        {"99999999999999999999w", "100 years"},
        {"999999999999999999999w", "too many digits"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_fault(cases[i][0], parse_duration(cases[i][0], &(struct duration){0}), cases[i][1]);
}
END_TEST

START_TEST(a_printed_duration_reads_back_the_same)
{
    for (int64_t ns = 1; llabs(ns) < INT64_MAX / 4; ns = -3 * ns + 1) {
        char text[DURATION_SIZE];
        struct duration duration;

        duration_format_exactly(ns, text);
        expect_fault(text, parse_duration(text, &duration), NULL);
        ck_assert_int_eq(duration.amount, ns);
    }
}
END_TEST

START_TEST(a_scale_has_six_places_and_a_range)
{
    int64_t scale;

    ck_assert(!parse_scale("0.000001", &scale) && scale == 1);
    ck_assert(!parse_scale("1000000.0000000", &scale) && scale == INT64_C(1000000000000));
    expect_fault("7 places", parse_scale("0.0000001", &scale), "six decimal places");
    expect_fault("too large", parse_scale("1000000.1", &scale), "from 0 to");
    expect_fault("a comma", parse_scale("0,5", &scale), "not a number");
}
END_TEST

START_TEST(integers_and_tokens_must_be_whole)
{
    timerd_token token;
    int64_t number;

    ck_assert(!parse_integer("-12", &number) && number == -12);
    ck_assert(parse_integer("12x", &number) && parse_integer("9223372036854775808", &number));
    ck_assert(!parse_token("12.34", &token) && token.task == 12 && token.fence == 34);
    ck_assert(parse_token("12", &token) && parse_token("12.", &token));
    ck_assert(parse_token("1.2.3", &token));
}
END_TEST

Suite *test_suite(void)
{
    return SUITE("CLI values", durations_are_read_exactly,
                 a_doubtful_duration_is_refused_with_the_reason,
                 a_printed_duration_reads_back_the_same, a_scale_has_six_places_and_a_range,
                 integers_and_tokens_must_be_whole);
}
