#include "tests/fuzz/harness/calendar_checks.h"

#include <time.h>

#include "common/calendar/civil.h"
#include "common/calendar/date.h"
#include "common/calendar/zone.h"
#include "common/hash.h"
#include "common/scale.h"

uint64_t digest(const uint8_t *data, size_t size)
{
    return hash_bytes((struct hash_key){0}, (struct bytes){(const char *)data, size});
}

const struct zone *awkward_zone(uint64_t choice)
{
    static const char *const names[] = {"UTC", "Europe/Berlin", "Australia/Lord_Howe",
                                        "Pacific/Apia", "America/Sao_Paulo"};
    static struct zone *zones[COUNT_OF(names)];
    size_t i = choice % COUNT_OF(names);
    char message[CALENDAR_MESSAGE_SIZE];

    if (!zones[i])
        REQUIRE(zone_load(names[i], &zones[i], message) == 0);
    return zones[i];
}

int64_t awkward_instant(const struct zone *zone, uint64_t choice)
{
    int64_t at_ns = (int64_t)choice;
    int64_t away_s = (int64_t)(choice / 2 % (4 * SECONDS_PER_HOUR)) - 2 * SECONDS_PER_HOUR;

    return choice % 2 ? at_ns : time_add(zone_span_at(zone, at_ns).end_ns, away_s * NS_PER_SECOND);
}

static bool has_date(struct cron_dates dates, int day, int length)
{
    return day >= 1 && day <= length &&
           ((dates.from_start >> day & 1) || (dates.from_end >> (length - day) & 1));
}

static bool is_nearest_workday(struct cron_dates dates, int day, int weekday, int length)
{
    bool for_weekend = (weekday == 5 && (has_date(dates, day + 1, length) ||
                                         (day + 2 == length && has_date(dates, length, length)))) ||
                       (weekday == 1 && (has_date(dates, day - 1, length) ||
                                         (day == 3 && has_date(dates, 1, length))));

    return for_weekend || (weekday >= 1 && weekday <= 5 && has_date(dates, day, length));
}

/* By libc's calendar, not ours. */
static bool matches(const struct cron *cron, time_t local_s)
{
    struct tm now;

    gmtime_r(&local_s, &now);

    struct tm end = {.tm_year = now.tm_year, .tm_mon = now.tm_mon + 1, .tm_mday = 0};
    const struct cron_days *days = &cron->days;
    int year = 1900 + now.tm_year - CRON_YEAR_MIN;

    timegm(&end);

    bool day_matches = has_date(days->dates, now.tm_mday, end.tm_mday) ||
                       is_nearest_workday(days->workdays, now.tm_mday, now.tm_wday, end.tm_mday) ||
                       (days->weekdays >> ((now.tm_mday - 1) / 7 * 7 + now.tm_wday) & 1) ||
                       (now.tm_mday + 7 > end.tm_mday && (days->last_weekdays >> now.tm_wday & 1));
    bool year_matches =
        !cron->last_year || (year >= 0 && (cron->years[year / 64] >> year % 64 & 1));

    return day_matches && year_matches && (cron->months >> (now.tm_mon + 1) & 1) &&
           (cron->hours >> now.tm_hour & 1) && (cron->minutes >> now.tm_min & 1) &&
           (cron->seconds >> now.tm_sec & 1);
}

void check_next_fire(const struct cron *cron, const struct zone *zone, int64_t after_ns)
{
    int64_t next_ns = cron_next(cron, zone, after_ns);
    int64_t last_ns = 0;

    if (next_ns == TIME_NEVER)
        return;

    struct zone_span span = zone_span_at(zone, next_ns);
    bool ends_gap = cron->fixed_time && span.jump_s > 0 && next_ns == span.start_ns;

    REQUIRE(next_ns > after_ns && next_ns % NS_PER_SECOND == 0);
    REQUIRE(ends_gap || matches(cron, next_ns / NS_PER_SECOND + span.offset_s));
    REQUIRE(cron_next(cron, zone, next_ns - 1) == next_ns);
    REQUIRE(cron_scan(cron, zone, after_ns, next_ns, UINT64_MAX, &last_ns) == 1);
    REQUIRE(last_ns == next_ns);
}

void check_date_round_trip(const struct zone *zone, int64_t at_ns)
{
    char text[DATE_SIZE];
    char message[CALENDAR_MESSAGE_SIZE];
    int64_t read_ns;
    long year = strtol(date_format(zone, at_ns, text), NULL, 10);

    if (year < CIVIL_YEAR_MIN || year > CIVIL_YEAR_MAX)
        return;
    REQUIRE(date_parse(bytes_of(text), &read_ns, message) == 0);
    REQUIRE(read_ns == at_ns);
}
