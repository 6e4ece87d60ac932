/* Days, and dates as text. */
#include <errno.h>
#include <time.h>

#include "common/calendar/civil.h"
#include "tests/unit/calendar/helpers.h"

#define JUNE_1_NS (INT64_C(1811808000) * NS_PER_SECOND) /* of 2027 */

/* Without a zone's name, the date needs an offset. */
static int parse(const char *text, const char *zone_name, int64_t *at_ns, char *message)
{
    if (!zone_name)
        return date_parse(bytes_of(text), at_ns, message);

    struct zone *zone = zone_named(zone_name);
    int error = date_parse_in(zone, bytes_of(text), at_ns, message);

    zone_free(zone);
    return error;
}

static void expect_instant(const char *text, const char *zone_name, int64_t wanted_ns)
{
    char message[CALENDAR_MESSAGE_SIZE];
    int64_t at_ns;

    ck_assert_msg(parse(text, zone_name, &at_ns, message) == 0, "'%s' %s", text, message);
    ck_assert_msg(at_ns == wanted_ns, "'%s' gave %lld", text, (long long)at_ns);
}

static void expect_refusal(const char *text, const char *zone_name, const char *part)
{
    char message[CALENDAR_MESSAGE_SIZE];
    int64_t at_ns;

    ck_assert_msg(parse(text, zone_name, &at_ns, message) == -EINVAL, "'%s' was accepted", text);
    expect_fault(text, message, part);
}

static void expect_text(int64_t at_ns, const char *zone_name, const char *wanted)
{
    struct zone *zone = zone_named(zone_name);
    char text[DATE_SIZE];

    ck_assert_str_eq(date_format(zone, at_ns, text), wanted);
    zone_free(zone);
}

static void compare_day_with_libc(int32_t day)
{
    struct civil_date date = civil_date_of(day);
    struct tm wanted;
    struct tm next;

    gmtime_r(&(time_t){(time_t)day * SECONDS_PER_DAY}, &wanted);
    gmtime_r(&(time_t){((time_t)day + 1) * SECONDS_PER_DAY}, &next);
    REQUIRE(date.year == wanted.tm_year + 1900 && date.month == wanted.tm_mon + 1);
    REQUIRE(date.day == wanted.tm_mday && civil_weekday(day) == wanted.tm_wday);
    REQUIRE(civil_day_of(date) == day);
    REQUIRE((date.day == civil_month_length(date.year, date.month)) == (next.tm_mday == 1));
}

START_TEST(days_agree_with_libc)
{
    /* The calendar repeats every 146,097 days. */
    for (int32_t day = -150000; day <= 150000; day++)
        compare_day_with_libc(day);
    compare_day_with_libc(INT32_MIN);
    compare_day_with_libc(INT32_MAX);
}
END_TEST

START_TEST(a_date_has_many_spellings)
{
    expect_instant("2027-06-01T00:00:00Z", NULL, JUNE_1_NS);
    expect_instant(" 2027-06-01t00:00z\r\n", NULL, JUNE_1_NS);
    expect_instant("2027-06-01 05:45+05:45", NULL, JUNE_1_NS);
    expect_instant("2027-05-31 20:30:00 -0330", NULL, JUNE_1_NS);
    expect_instant("2027-06-01 08:00:00+08", NULL, JUNE_1_NS);
    expect_instant("2027-06-01T00:00:00.25Z", NULL, JUNE_1_NS + 250000000);
    expect_instant("2027-06-01T00:00:00.000000001000Z", NULL, JUNE_1_NS + 1);
    expect_instant("1969-12-31T23:59:59.9Z", NULL, -100000000);
    expect_instant("2027/06/01 00:00 UTC", NULL, JUNE_1_NS);
    expect_instant("2027/6/1 08:00", "+08:00", JUNE_1_NS);
    expect_instant("2027-06-01 00:00:00 gmt", "Asia/Shanghai", JUNE_1_NS);
    expect_instant("2027-06-01 00:00", "UTC", JUNE_1_NS);
    expect_instant("2027-06-01 08:00", "Asia/Shanghai", JUNE_1_NS);
    expect_instant("2027-06-01 00:00Z", "Asia/Shanghai", JUNE_1_NS);
}
END_TEST

START_TEST(a_refusal_names_its_cause)
{
    expect_refusal("", NULL, "not written like");
    expect_refusal("2027-6-1T10:00Z", NULL, "not written like");
    expect_refusal("2027-06-01T10:001Z", NULL, "not written like");
    expect_refusal("2027-06-01T10:00:00.Z", NULL, "not written like");
    expect_refusal("2027-06-01T10:00+08:", NULL, "not written like");
    expect_refusal("2027-06-01T10:00 CET", "UTC", "not written like");
    expect_refusal("2027-06-01", NULL, "needs an offset");
    expect_refusal("2027-06-01T", "UTC", "not written like");
    expect_refusal("2027-06-01 10", "UTC", "not written like");
    expect_refusal("2027/06-01", "UTC", "not written like");
    expect_refusal("06/01/2027", "UTC", "not written like");
    expect_refusal("2027-06-01 10:00 UTC+8", NULL, "+08:00, which is east, or use a time zone");
    expect_refusal("2027-06-01 gmt-05:00", "UTC", "Asia/Shanghai");
    expect_refusal("2027-06-01T10:00", NULL, "needs an offset");
    expect_refusal("2027-13-01T10:00Z", NULL, "month");
    expect_refusal("2027-04-31T10:00Z", NULL, "day that its month");
    expect_refusal("2100-02-29T10:00Z", NULL, "day that its month");
    expect_refusal("2027-06-01T24:00Z", NULL, "impossible time");
    expect_refusal("2016-12-31T23:59:60Z", NULL, "leap second");
    expect_refusal("2027-06-01T10:00+24:00", NULL, "impossible offset");
    expect_refusal("2027-06-01T10:00:00.0000000001Z", NULL, "nanosecond");
    expect_refusal("1677-12-31T23:59Z", NULL, "1678 to 2261");
    expect_refusal("2262-01-01T00:00Z", NULL, "1678 to 2261");
}
END_TEST

START_TEST(a_local_time_must_be_one_instant)
{
    const char *chicago = "America/Chicago";

    expect_instant("2027-03-14T01:59:59.999999999", chicago, instant("2027-03-14T08:00Z") - 1);
    expect_refusal("2027-03-14T02:00", chicago, "skipped");
    expect_refusal("2027-03-14T02:59:59.999999999", chicago, "skipped");
    expect_instant("2027-03-14T03:00", chicago, instant("2027-03-14T08:00Z"));
    expect_refusal("2027-11-07T01:00", chicago, "-05:00 for the first time, or -06:00");
    expect_instant("2027-11-07T01:00-06:00", chicago, instant("2027-11-07T07:00Z"));
    expect_instant("2027-11-07T02:00", chicago, instant("2027-11-07T08:00Z"));
    expect_refusal("2011-12-30T12:00", "Pacific/Apia", "skipped");
}
END_TEST

START_TEST(a_day_without_a_time_is_when_it_begins)
{
    expect_instant("2027-06-01", "UTC", JUNE_1_NS);
    expect_instant("2027/06/01 UTC", NULL, JUNE_1_NS);
    expect_instant("2027-06-01 +08:00", NULL, JUNE_1_NS - 8 * HOUR_NS);
    expect_instant("2027-06-01", "Asia/Shanghai", JUNE_1_NS - 8 * HOUR_NS);
    /* Midnight is skipped on the first of these days, and repeated on the second. */
    expect_instant("2024-03-10", "America/Havana", instant("2024-03-10T01:00-04:00"));
    expect_instant("2024-11-03", "America/Havana", instant("2024-11-03T00:00-04:00"));
}
END_TEST

START_TEST(a_date_is_told_from_a_duration)
{
    ck_assert(date_is_meant("2027-06-01") && date_is_meant(" 2027/6/1 10:00"));
    ck_assert(!date_is_meant("-1h") && !date_is_meant("01:30:00") && !date_is_meant(""));
}
END_TEST

START_TEST(any_instant_can_be_written)
{
    expect_text(JUNE_1_NS, "UTC", "2027-06-01T00:00:00Z");
    expect_text(JUNE_1_NS + 5, "America/St_Johns", "2027-05-31T21:30:00.000000005-02:30");
    expect_text(JUNE_1_NS, "Africa/Abidjan", "2027-06-01T00:00:00+00:00");
    expect_text(0, "Africa/Monrovia", "1969-12-31T23:16:00-00:44");
    expect_text(INT64_MIN, "UTC", "1677-09-21T00:12:43.145224192Z");
    expect_text(INT64_MAX, "Asia/Tokyo", "2262-04-12T08:47:16.854775807+09:00");
}
END_TEST

START_TEST(whatever_is_read_can_be_written_and_read_again)
{
    struct zone *zone = zone_named("Europe/Dublin");
    uint64_t seed = 1;

    for (int i = 0; i < 100000; i++) {
        char text[DATE_SIZE] = "1916-10-01T02:25:21.5-11:30";
        size_t size = mangle(&seed, text, strlen(text), "0123456789-+:.Z /");
        char *copy = exact_copy(text, size);
        int64_t at_ns;

        if (date_parse_in(zone, (struct bytes){copy, size}, &at_ns,
                          (char[CALENDAR_MESSAGE_SIZE]){0}) == 0)
            REQUIRE(instant(date_format(zone, at_ns, text)) == at_ns);
        free(copy);
    }
    zone_free(zone);
}
END_TEST

Suite *test_suite(void)
{
    return SUITE("date", days_agree_with_libc, a_date_has_many_spellings, a_refusal_names_its_cause,
                 a_local_time_must_be_one_instant, a_day_without_a_time_is_when_it_begins,
                 a_date_is_told_from_a_duration, any_instant_can_be_written,
                 whatever_is_read_can_be_written_and_read_again);
}
