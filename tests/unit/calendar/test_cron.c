/* Cron expressions, by example. test_cron_random.c compares them with a model. */
#include <errno.h>
#include <stdio.h>

#include "tests/unit/calendar/helpers.h"

#define EXPECT_FIRES(text, zone, after, ...)                                                       \
    expect_fires(text, zone, after, (const char *const[]){__VA_ARGS__, NULL})

static void expect_fires(const char *text, const char *zone_name, const char *after,
                         const char *const *dates)
{
    struct cron cron = cron_of(text);
    struct zone *zone = zone_named(zone_name);
    char got[DATE_SIZE];

    for (int64_t at_ns = instant(after); *dates; dates++) {
        at_ns = cron_next(&cron, zone, at_ns);
        ck_assert_msg(at_ns == instant(*dates), "'%s': got %s, wanted %s", text,
                      date_format(zone, at_ns, got), *dates);
    }
    zone_free(zone);
}

static void expect_same(const char *text, const char *other)
{
    struct cron crons[] = {cron_of(text), cron_of(other)};

    ck_assert_msg(memcmp(&crons[0], &crons[1], sizeof *crons) == 0, "'%s' is not '%s'", text,
                  other);
}

static void expect_refusal(const char *text, const char *part)
{
    char message[CALENDAR_MESSAGE_SIZE];
    struct cron cron;

    ck_assert_msg(cron_parse(bytes_of(text), &cron, message) == -EINVAL, "'%s' was accepted", text);
    expect_fault(text, message, part);
}

START_TEST(spellings_of_one_schedule_are_equal)
{
    expect_same("5 4 * * *", " 0\t05  4 * * *\r\n");
    expect_same("10-40/15,3 1/8 * * *", "3,10,25,40 1,9,17 * * *");
    expect_same("0 0 */10,l * *", "0 0 1,11,21,31,L * *");
    expect_same("0 0 * JAN-mar,December Mon-wednesday", "0 0 * 1-3,12 1-3");
    expect_same("0 0 * * 7", "0 0 * * 0");
    expect_same("0 0 * * fri-sun", "0 0 * * 0,5,6");
    expect_same("0 0 * * sun-sun", "@weekly");
    expect_same("0 0 */1 * mon", "0 0 * * mon");
    expect_same("0 0 0/1 * * *", "0 * * * *");
    expect_same("0-59 2 * * *", "* 2 * * *");
    expect_same("0 0 * * 1#1,1#2,1#3,1#4,1#5", "0 0 * * mon");
    expect_same("@HOURLY", "0 * * * *");
    expect_same("@daily", "@midnight");
    expect_same("@monthly", "0 0 1 * *");
    expect_same("@yearly", "0 0 1 jan *");
    expect_same("@yearly", "@annually");
    expect_same("0 0 12 ? * MON-FRI", "0 12 * * 1-5");
    expect_same("0 0 12 15 * ? *", "0 12 15 * *");
    expect_same("0 0 12 ? * ?", "0 12 * * *");
    expect_same("0 0 L-0,l-2w * *", "0 0 L,L-2W * *");
    expect_same("0 0 25-L/3 * *", "0 0 25,28,31 * *");
    expect_same("0 0 * * FridayL,sunl", "0 0 * * L5,7L");
    expect_same("0 0 0 * * * 2027-2033/3,2100", "0 0 0 * * * 2027,2030,2033,2100");
    expect_same("0 0 0 * * * 2027,*", "@daily");
    expect_same(" CRON_TZ=Asia/Tokyo  @daily", "tz=+09:00 0 0 * * *");
}
END_TEST

START_TEST(a_range_wraps_and_its_steps_go_on)
{
    expect_same("0 22-2 * * *", "0 22,23,0,1,2 * * *");
    expect_same("57-5/3 * * * *", "57,0,3 * * * *");
    expect_same("0 0 20-5/5 * *", "0 0 20,25,30,4 * *");
    expect_same("0 0 1 nov-feb *", "0 0 1 11,12,1,2 *");
    expect_same("0 0 * * fri-mon", "0 0 * * 5,6,0,1");
    expect_same("0 0 * * thu-tue/2", "0 0 * * thu,sat,mon");
    expect_same("0 0 * * 7-2", "0 0 * * 0-2");
    expect_same("0 0 * * 7-0", "0 0 * * sun");
    expect_same("30 23-22 * * *", "30 * * * *");
}
END_TEST

START_TEST(a_weekday_beside_a_question_mark_needs_its_name)
{
    expect_refusal("0 0 12 ? * 2", "2 is Monday to Quartz, and Tuesday to other");
    expect_refusal("0 12 ? * 1", "1 is Sunday to Quartz, and Monday to other");
    expect_refusal("0 0 12 ? * mon-7", "write mon-Sat or mon-Sun");
    expect_refusal("0 0 12 ? * 6#3", "write Fri#3 or Sat#3");
    expect_refusal("0 0 12 ? * 6L 2027", "write FriL or SatL");
    expect_refusal("0 0 12 ? * monday,tuesday,wednesday,thursday,friday,saturday,7", "...");
    expect_refusal("0 0 12 ? * L6", "write FriL or SatL");
    expect_refusal("0 0 12 ? * 2-6/2,7#1", "write Mon-Fri/2,Sat#1 or Tue-Sat/2,Sun#1");
    expect_refusal("0 0 12 ? * 0", "no day to Quartz; write Sun");
    expect_refusal("0 0 12 ? * 3,0L", "no day to Quartz; write Wed,SunL");
    expect_same("0 0 12 ? * fri#3,mon-fri/2", "0 12 * * 5#3,1-5/2");
}
END_TEST

START_TEST(an_expression_may_name_its_zone)
{
    char message[CALENDAR_MESSAGE_SIZE];
    char name[ZONE_NAME_BYTES_MAX + 1];
    struct bytes text = bytes_of("CRON_TZ=Asia/Tokyo @daily");
    struct bytes zone = {0};

    ck_assert_str_eq(cron_zone_name(text, name), "Asia/Tokyo");
    ck_assert_ptr_null(cron_zone_name(bytes_of("@daily"), name));
    ck_assert_int_eq(cron_choose_zone(bytes_of("@daily"), &zone, message), 0);
    ck_assert_ptr_null(zone.data);
    ck_assert_int_eq(cron_choose_zone(text, &zone, message), 0);
    ck_assert(bytes_equal(zone, bytes_of("Asia/Tokyo")));
    ck_assert_int_eq(cron_choose_zone(text, (struct bytes[]){bytes_of("asia/tokyo")}, message), 0);
    ck_assert_int_eq(cron_choose_zone(text, (struct bytes[]){bytes_of("UTC")}, message), -EINVAL);
    expect_refusal("TZ= @daily", "time zone's name is empty");
    expect_refusal("TZ=../passwd @daily", "is not an IANA name");
    expect_refusal("CRON_TZ=UTC", "has 0 fields");
}
END_TEST

START_TEST(a_refusal_names_its_cause)
{
    expect_refusal("", "has 0 fields");
    expect_refusal("* * * *", "has 4 fields");
    expect_refusal("0 0 0 * * * 2027 5", "has 8 fields");
    expect_refusal("0 0 0 * * * 1969", "year '1969' is not valid; its values are 1970 to 2261");
    expect_refusal("0 0 0 * * * 2030-2027", "backwards");
    expect_refusal("@every 1h30m", "--every");
    expect_refusal("0 12 * * ? *", "month '?' has a ?");
    expect_refusal("0 12 1,? * *", "whole of the day");
    expect_refusal("@reboot", "@daily");
    expect_refusal("@daily 5", "@daily");
    expect_refusal("60 * * * * *", "second '60' is not valid; its values are 0 to 59");
    expect_refusal("4294967297 * * * *", "minute '4294967297'");
    expect_refusal("0 1,24 * * *", "hour '24'");
    expect_refusal("0 0 0 * *", "day of the month '0'");
    expect_refusal("0 0 L-31 * *", "at most 30");
    expect_refusal("0 0 L/2 * *", "'L/2'");
    expect_refusal("0 0 1-5W * *", "'1-5W' is not one day and a W");
    expect_refusal("0 0 W * *", "'W'");
    expect_refusal("0 0 * * mon-friL", "one weekday and an L");
    expect_refusal("0 0 * * L5L", "friL");
    expect_refusal("0 0 * sept *", "month 'sept'");
    expect_refusal("0 0 * * 8", "weekday '8'");
    expect_refusal("0 0 * * L", "weekday 'L'");
    expect_refusal("0 0 * * 1#6", "weekday '1#6'");
    expect_refusal("0 0 * * mon#0", "from 1 to 5");
    expect_refusal("0 0 * * mon-fri#1", "one weekday");
    expect_refusal("0 0 1#1 * *", "day of the month '1#1'");
    expect_refusal("*-5 * * * *", "'*-5'");
    expect_refusal("1- * * * *", "'1-'");
    expect_refusal("*/ * * * *", "'*/'");
    expect_refusal("1, * * * *", "empty");
    expect_refusal("*/0 * * * *", "step of 0");
    expect_refusal("*/61 * * * *", "longer than the field");
    expect_refusal("0 1\u20135 * * *", "ASCII");
    expect_refusal("0 0 30,31 feb *", "never");
    expect_refusal("0 0 31 4,6,9,11 *", "never");
    expect_refusal("0 0 L-29,30W feb *", "never");
    expect_refusal("0 0 0 29 feb ? 2029-2031", "never");
}
END_TEST

START_TEST(what_programs_read_differently_is_refused)
{
    expect_refusal("0 0 9 1-7 * MON", "mon#1 as the weekday; for either one, set two timers");
    expect_refusal("0 0 1-7 * */7", "two timers");
    expect_refusal("0 0 */15 * fri", "two timers");
    expect_refusal("0 0 1 * sun#2", "two timers");
    expect_refusal("0 0 1 * friL", "two timers");
    expect_refusal("0 0 15W * fri", "two timers");
    expect_refusal("0 0 LW * fri", "two timers");
    expect_refusal("0 0 L-1 * fri", "two timers");
    expect_same("0 0 L * fri", "0 0 L-0 * 5");
    expect_refusal("0 20 * * sat/2", "weekday 'sat/2' has a step that is never taken");
    expect_refusal("0 20 * * sun/7", "--every-days 14");
    expect_refusal("5,30/45 * * * *", "minute '30/45' has a step that is never taken");
    expect_refusal("0 0 1 1/12 *", "never taken");
    expect_same("0 29/30 * * * *", "29,59 * * * *");
    expect_same("*/60 * * * *", "*/60,0 * * * *");
}
END_TEST

START_TEST(a_timer_that_has_such_an_expression_keeps_its_meaning)
{
    static const char *const cases[][2] = {
        {"0 0 9 1-7 * MON", "0 9 1-7 * mon"},
        {"0 0 1-7 * */7", "0 0 1-7 * sun"},
        {"0 0 */15 * fri", "0 0 1,16,31 * fri"},
        {"0 20 * * sat/2", "0 20 * * sat"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct cron wanted = cron_of(cases[i][1]);
        struct cron got;

        ck_assert_int_eq(
            cron_parse_lenient(bytes_of(cases[i][0]), &got, (char[CALENDAR_MESSAGE_SIZE]){0}), 0);
        ck_assert_mem_eq(&got, &wanted, sizeof got);
    }
}
END_TEST

START_TEST(any_bytes_are_refused_in_plain_words_or_fire)
{
    uint64_t seed = 1;

    for (int i = 0; i < 100000; i++) {
        char text[64];

        snprintf(text, sizeof text, "%s",
                 i % 2 ? "1-30/2,*/45 0,12 29,L feb-Apr mon-7"
                       : "TZ=UTC 0 50-5/4 22-2 L-2W,15W * ? 2027-2040/2");

        size_t size = mangle(&seed, text, strlen(text), "0123456789*/-, L@#W?=");
        char *copy = exact_copy(text, size);
        char message[CALENDAR_MESSAGE_SIZE] = "";
        struct cron cron;

        if (cron_parse((struct bytes){copy, size}, &cron, message) == 0)
            REQUIRE(cron_next(&cron, NULL, -1) != INT64_MAX);
        for (const char *at = message; *at; at++)
            REQUIRE(*at >= ' ' && *at <= '~');
        free(copy);
    }
}
END_TEST

START_TEST(days_follow_the_calendar)
{
    EXPECT_FIRES("0 0 L * *", "UTC", "2028-01-31T00:00Z", "2028-02-29T00:00Z", "2028-03-31T00:00Z",
                 "2028-04-30T00:00Z");
    EXPECT_FIRES("30 6 29 2 *", "UTC", "2096-06-01T00:00Z", "2104-02-29T06:30Z");
    EXPECT_FIRES("0 9 31 apr tue", "UTC", "2027-03-01T00:00Z", "2027-04-06T09:00Z");
    EXPECT_FIRES("0 0 1,16,31 * fri", "UTC", "2027-05-13T00:00Z", "2027-05-14T00:00Z",
                 "2027-05-16T00:00Z");
    EXPECT_FIRES("0 0 9 * * MON#1", "UTC", "2027-01-01T00:00Z", "2027-01-04T09:00Z",
                 "2027-02-01T09:00Z", "2027-03-01T09:00Z", "2027-04-05T09:00Z");
    EXPECT_FIRES("0 0 * * 7#2,sat#5", "UTC", "2027-01-01T00:00Z", "2027-01-10T00:00Z",
                 "2027-01-30T00:00Z", "2027-02-14T00:00Z", "2027-03-14T00:00Z");
    EXPECT_FIRES("0 0 * feb tue#5", "UTC", "2028-03-01T00:00Z", "2056-02-29T00:00Z");
    EXPECT_FIRES("* * * * * *", "UTC", "1969-12-31T23:59:58.5Z", "1969-12-31T23:59:59Z",
                 "1970-01-01T00:00Z");
}
END_TEST

START_TEST(days_count_from_the_end_of_the_month)
{
    EXPECT_FIRES("0 0 L-2 * *", "UTC", "2028-01-01T00:00Z", "2028-01-29T00:00Z",
                 "2028-02-27T00:00Z", "2028-03-29T00:00Z", "2028-04-28T00:00Z");
    EXPECT_FIRES("0 0 L-30 * *", "UTC", "2027-01-01T00:00Z", "2027-03-01T00:00Z",
                 "2027-05-01T00:00Z");
    EXPECT_FIRES("0 0 * * friL", "UTC", "2027-03-01T00:00Z", "2027-03-26T00:00Z",
                 "2027-04-30T00:00Z");
}
END_TEST

START_TEST(the_nearest_workday_is_in_the_same_month)
{
    EXPECT_FIRES("0 0 15W may,aug,sep *", "UTC", "2027-01-01T00:00Z", "2027-05-14T00:00Z",
                 "2027-08-16T00:00Z", "2027-09-15T00:00Z");
    EXPECT_FIRES("0 0 1W * *", "UTC", "2027-04-15T00:00Z", "2027-05-03T00:00Z");
    EXPECT_FIRES("0 0 LW * *", "UTC", "2027-01-01T00:00Z", "2027-01-29T00:00Z", "2027-02-26T00:00Z",
                 "2027-03-31T00:00Z");
    EXPECT_FIRES("0 0 31W * *", "UTC", "2027-04-01T00:00Z", "2027-05-31T00:00Z");
}
END_TEST

START_TEST(years_are_local_and_run_out)
{
    static const char *const names[] = {"UTC", "Pacific/Kiritimati", "America/Adak"};
    struct cron cron = cron_of("* * * * * * 2027,2261");

    EXPECT_FIRES("0 0 0 29 2 ? 2022/3", "UTC", "2020-01-01T00:00Z", "2028-02-29T00:00Z",
                 "2040-02-29T00:00Z");
    EXPECT_FIRES("0 0 0 1 1 ? 2030", "Asia/Tokyo", "1700-01-01T00:00Z", "2029-12-31T15:00Z");
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct zone *zone = zone_named(names[i]);
        int64_t last_ns;

        ck_assert_uint_eq(cron_scan(&cron, zone, INT64_MIN, INT64_MAX, UINT64_MAX, &last_ns),
                          UINT64_C(2) * 365 * 86400);
        ck_assert_int_eq(cron_next(&cron, zone, last_ns), INT64_MAX);
        zone_free(zone);
    }
}
END_TEST

START_TEST(the_shortest_period_is_between_any_two_matches)
{
    static const struct {
        const char *text;
        int64_t hours;
    } cases[] = {
        {"@daily", 24},         {"0 9,17 * * *", 8},   {"0 1,22 * * *", 3},
        {"0 1,22 * * mon", 21}, {"@weekly", 7 * 24},   {"@monthly", 28 * 24},
        {"0 0 1,L * *", 24},    {"@yearly", 365 * 24}, {"0 0 29 2 *", 1461 * 24},
    };
    struct cron once = cron_of("0 0 0 1 1 ? 2027");
    struct cron often = cron_of("*/25 * * * * *");

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct cron cron = cron_of(cases[i].text);

        ck_assert_msg(cron_shortest_period(&cron) == cases[i].hours * HOUR_NS, "%s", cases[i].text);
    }
    ck_assert_int_eq(cron_shortest_period(&once), INT64_MAX);
    ck_assert_int_eq(cron_shortest_period(&often), 10 * NS_PER_SECOND);
}
END_TEST

START_TEST(fixed_times_in_a_gap_fire_once_at_its_end)
{
    EXPECT_FIRES("0,20 2,3 * * *", "America/Chicago", "2027-03-14T00:00-06:00",
                 "2027-03-14T03:00-05:00", "2027-03-14T03:20-05:00", "2027-03-15T02:00-05:00");
    EXPECT_FIRES("15 2 * * *", "Australia/Lord_Howe", "2027-10-03T00:00+10:30",
                 "2027-10-03T02:30+11:00", "2027-10-04T02:15+11:00");
    EXPECT_FIRES("0 12 * * fri", "Pacific/Apia", "2011-12-29T00:00-10:00", "2011-12-31T00:00+14:00",
                 "2012-01-06T12:00+14:00");
    EXPECT_FIRES("*/30 2 * * *", "America/Chicago", "2027-03-14T00:00-06:00",
                 "2027-03-15T02:00-05:00");
}
END_TEST

START_TEST(fixed_times_in_a_repeat_fire_on_the_first_pass)
{
    EXPECT_FIRES("40 2 * * *", "Europe/Berlin", "2027-10-31T00:00+02:00", "2027-10-31T02:40+02:00",
                 "2027-11-01T02:40+01:00");
    EXPECT_FIRES("40 2 * * *", "Europe/Berlin", "2027-10-31T02:10+01:00", "2027-11-01T02:40+01:00");
    EXPECT_FIRES("0 0 0/1 * * *", "Europe/Berlin", "2027-10-31T01:55+02:00",
                 "2027-10-31T02:00+02:00", "2027-10-31T02:00+01:00", "2027-10-31T03:00+01:00");
    EXPECT_FIRES("*/40 2 * * *", "Europe/Berlin", "2027-10-31T02:10+02:00",
                 "2027-10-31T02:40+02:00", "2027-10-31T02:00+01:00", "2027-10-31T02:40+01:00");
}
END_TEST

START_TEST(a_scan_counts_a_century)
{
    struct zone *zone = zone_named("Europe/Berlin");
    struct cron each_second = cron_of("* * * * * *");
    struct cron nightly = cron_of("30 2 * * *");
    int64_t from_ns = instant("2001-01-01T00:00Z");
    int64_t to_ns = instant("2101-01-01T00:00Z");
    int64_t last_ns;

    ck_assert_uint_eq(cron_scan(&each_second, zone, from_ns, to_ns, UINT64_MAX, &last_ns),
                      UINT64_C(36524) * 86400);
    ck_assert_int_eq(last_ns, to_ns);
    ck_assert_uint_eq(cron_scan(&each_second, zone, from_ns, to_ns, 3000000000, &last_ns),
                      3000000000);
    ck_assert_int_eq(last_ns, from_ns + 3000000000 * NS_PER_SECOND);
    ck_assert_uint_eq(cron_scan(&nightly, zone, from_ns, to_ns, UINT64_MAX, &last_ns), 36524);
    ck_assert_int_eq(last_ns, instant("2100-12-31T02:30+01:00"));
    zone_free(zone);
}
END_TEST

START_TEST(a_scan_reaches_both_ends_of_time)
{
    static const char *const names[] = {"UTC", "Pacific/Kiritimati", "America/Adak"};
    const int64_t end_s = INT64_MAX / NS_PER_SECOND;
    struct cron cron = cron_of("* * * * * *");

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct zone *zone = zone_named(names[i]);
        int64_t last_ns = 7;

        ck_assert_uint_eq(cron_scan(&cron, zone, INT64_MAX, INT64_MIN, 1, &last_ns), 0);
        ck_assert_uint_eq(cron_scan(&cron, zone, INT64_MIN, INT64_MAX, 0, &last_ns), 0);
        ck_assert_int_eq(last_ns, 7);
        ck_assert_uint_eq(cron_scan(&cron, zone, INT64_MIN, INT64_MAX, UINT64_MAX, &last_ns),
                          2 * (uint64_t)end_s + 1);
        ck_assert_int_eq(last_ns, end_s * NS_PER_SECOND);
        ck_assert_int_eq(cron_next(&cron, zone, INT64_MIN), -last_ns);
        ck_assert_int_eq(cron_next(&cron, zone, last_ns), INT64_MAX);
        ck_assert_int_eq(cron_next(&cron, zone, INT64_MAX), INT64_MAX);
        zone_free(zone);
    }
}
END_TEST

Suite *test_suite(void)
{
    return SUITE(
        "cron", spellings_of_one_schedule_are_equal, a_refusal_names_its_cause,
        a_range_wraps_and_its_steps_go_on, a_weekday_beside_a_question_mark_needs_its_name,
        an_expression_may_name_its_zone, days_count_from_the_end_of_the_month,
        the_nearest_workday_is_in_the_same_month, years_are_local_and_run_out,
        the_shortest_period_is_between_any_two_matches, what_programs_read_differently_is_refused,
        a_timer_that_has_such_an_expression_keeps_its_meaning,
        any_bytes_are_refused_in_plain_words_or_fire, days_follow_the_calendar,
        fixed_times_in_a_gap_fire_once_at_its_end, fixed_times_in_a_repeat_fire_on_the_first_pass,
        a_scan_counts_a_century, a_scan_reaches_both_ends_of_time);
}
