#include "common/calendar/date.h"

#include <errno.h>
#include <stdlib.h>

#include "common/calendar/civil.h"
#include "common/calendar/reading.h"
#include "common/scale.h"

#define OFFSET_SIZE sizeof "+08:00"
#define MALFORMED "is not written like 2027-06-01T10:00Z or 2027-06-01 10:00:30+08:00"

enum {
    FRACTION_PLACES = 9
};

/* A date as it was written. */
struct written {
    struct civil_date date;
    int hour;
    int minute;
    int second;
    int fraction_ns;
    bool has_time;
    bool has_offset;
    int32_t offset_s;
};

static bool take_day(struct bytes *text, struct civil_date *date)
{
    if (!take_digits(text, 4, &date->year))
        return false;
    if (take_one(text, "/"))
        return (date->month = take_number(text)) >= 0 && take_one(text, "/") &&
               (date->day = take_number(text)) >= 0;
    return take_one(text, "-") && take_digits(text, 2, &date->month) && take_one(text, "-") &&
           take_digits(text, 2, &date->day);
}

/* The functions from here to read_written() return NULL, or a phrase that says what is wrong. */
static const char *take_fraction(struct bytes *text, int *fraction_ns)
{
    struct bytes digits = take_while(text, DIGITS);

    if (digits.size == 0)
        return MALFORMED;
    for (int place = 0; place < FRACTION_PLACES; place++) {
        char digit = take_one(&digits, DIGITS);

        *fraction_ns = *fraction_ns * 10 + (digit ? digit - '0' : 0);
    }
    return value_of_digits(digits) > 0 ? "is finer than a nanosecond" : NULL;
}

static const char *take_time(struct bytes *text, struct written *written)
{
    struct bytes ahead = *text;

    written->has_time = take_one(&ahead, "Tt ") && take_one(&ahead, DIGITS);
    if (!written->has_time)
        return NULL;
    take_bytes(text, 1);
    if (!take_digits(text, 2, &written->hour) || !take_one(text, ":") ||
        !take_digits(text, 2, &written->minute))
        return MALFORMED;
    if (!take_one(text, ":"))
        return NULL;
    if (!take_digits(text, 2, &written->second))
        return MALFORMED;
    return take_one(text, ".") ? take_fraction(text, &written->fraction_ns) : NULL;
}

static const char *take_offset(struct bytes *text, struct written *written)
{
    if (offset_is_ambiguous(*text))
        return "has an offset that " OFFSET_IS_AMBIGUOUS;
    written->has_offset = text->size > 0;
    if (!written->has_offset || take_word(text, "Z") || take_word(text, "UTC") ||
        take_word(text, "GMT"))
        return NULL;

    int error = offset_take(text, &written->offset_s);

    if (error == -ERANGE)
        return "has an impossible offset";
    return error < 0 ? MALFORMED : NULL;
}

static const char *check_written(const struct written *written)
{
    struct civil_date date = written->date;

    if (date.year < CIVIL_YEAR_MIN || date.year > CIVIL_YEAR_MAX)
        return "is outside the years 1678 to 2261";
    if (date.month < 1 || date.month > 12)
        return "has an impossible month";
    if (date.day < 1 || date.day > civil_month_length(date.year, date.month))
        return "has a day that its month does not have";
    if (written->hour > 23 || written->minute > 59 || written->second > 60)
        return "has an impossible time of day";
    return written->second == 60 ? "is a leap second, which clocks here do not count" : NULL;
}

static const char *read_written(struct bytes text, struct written *written)
{
    const char *fault;

    *written = (struct written){0};
    take_while(&text, BLANKS);
    if (!take_day(&text, &written->date))
        return MALFORMED;
    if ((fault = take_time(&text, written)))
        return fault;
    take_while(&text, BLANKS);
    if ((fault = take_offset(&text, written)))
        return fault;
    take_while(&text, BLANKS);
    return text.size > 0 ? MALFORMED : check_written(written);
}

/* The instant that was written or, if it has no offset, the reading of the local clock. */
static int64_t nanoseconds_of(const struct written *written)
{
    int64_t seconds = civil_day_of(written->date) * SECONDS_PER_DAY +
                      written->hour * SECONDS_PER_HOUR + written->minute * SECONDS_PER_MINUTE +
                      written->second - written->offset_s;

    return seconds * NS_PER_SECOND + written->fraction_ns;
}

/* Writes minutes east of Greenwich as "+08:00", and returns `text`. */
static char *offset_format(int minutes, char text[static OFFSET_SIZE])
{
    unsigned size = (unsigned)abs(minutes);

    snprintf(text, OFFSET_SIZE, "%c%02u:%02u", minutes < 0 ? '-' : '+', size / 60 % 24, size % 60);
    return text;
}

static int offset_minutes(const struct zone *zone, int64_t at_ns)
{
    return zone_span_at(zone, at_ns).offset_s / SECONDS_PER_MINUTE;
}

/*
 * The end of the gap in which the zone skips `local_ns`. A day whose midnight is skipped begins
 * then.
 */
static int64_t end_of_gap(const struct zone *zone, int64_t local_ns)
{
    struct zone_span span = zone_span_at(zone, local_ns - SECONDS_PER_DAY * NS_PER_SECOND);

    while (span.start_ns <= local_ns - span.offset_s * NS_PER_SECOND && span.end_ns != INT64_MAX)
        span = zone_span_at(zone, span.end_ns);
    return span.start_ns;
}

/* The instant at which the day begins, for a date that has no time of day. */
static int64_t start_of_day(const struct zone *zone, const struct written *written)
{
    int64_t local_ns = nanoseconds_of(written);
    int64_t instants_ns[2];

    if (written->has_offset)
        return local_ns;
    return zone_instants(zone, local_ns, instants_ns) > 0 ? instants_ns[0]
                                                          : end_of_gap(zone, local_ns);
}

bool date_is_meant(const char *text)
{
    struct bytes rest = bytes_of(text);

    take_while(&rest, BLANKS);
    return take_number(&rest) >= 0 && take_one(&rest, "-/");
}

int date_parse(struct bytes text, int64_t *at_ns, char message[static CALENDAR_MESSAGE_SIZE])
{
    struct written written;
    const char *fault = read_written(text, &written);

    if (!fault && !written.has_offset)
        fault = "needs an offset, such as Z or +08:00, or a time zone";
    if (fault)
        return EXPLAIN(-EINVAL, message, "%s", fault);
    *at_ns = nanoseconds_of(&written);
    return 0;
}

int date_parse_in(const struct zone *zone, struct bytes text, int64_t *at_ns,
                  char message[static CALENDAR_MESSAGE_SIZE])
{
    struct written written;
    const char *fault = read_written(text, &written);

    if (fault)
        return EXPLAIN(-EINVAL, message, "%s", fault);

    int64_t instants_ns[2];
    int count =
        zone_instants(written.has_offset ? NULL : zone, nanoseconds_of(&written), instants_ns);
    char first[OFFSET_SIZE];
    char second[OFFSET_SIZE];

    if (!written.has_time) {
        *at_ns = start_of_day(zone, &written);
        return 0;
    }
    if (count == 0)
        return EXPLAIN(-EINVAL, message, "is skipped in that time zone, as its clocks go forward");
    if (count == 2)
        return EXPLAIN(-EINVAL, message,
                       "is ambiguous in that time zone, as its clocks go back: add %s for the "
                       "first time, or %s for the second",
                       offset_format(offset_minutes(zone, instants_ns[0]), first),
                       offset_format(offset_minutes(zone, instants_ns[1]), second));
    *at_ns = instants_ns[0];
    return 0;
}

int64_t date_last_instant(const struct zone *zone, struct bytes text, int64_t at_ns)
{
    struct written written;

    if (read_written(text, &written) || written.has_time)
        return at_ns;
    written.date.day++;
    return start_of_day(zone, &written) - 1;
}

char *date_format(const struct zone *zone, int64_t at_ns, char text[static DATE_SIZE])
{
    int minutes = offset_minutes(zone, at_ns);
    int64_t local_s = floor_divide(at_ns, NS_PER_SECOND) + minutes * SECONDS_PER_MINUTE;
    struct civil_date date = civil_date_of((int32_t)floor_divide(local_s, SECONDS_PER_DAY));
    int time_s = (int)floor_remainder(local_s, SECONDS_PER_DAY);
    int fraction_ns = (int)floor_remainder(at_ns, NS_PER_SECOND);
    char offset[OFFSET_SIZE];

    /* With a precision of 0, the value 0 prints as nothing. */
    snprintf(text, DATE_SIZE, "%04d-%02d-%02dT%02d:%02d:%02d%s%.*d%s", date.year, date.month,
             date.day, time_s / SECONDS_PER_HOUR, time_s / SECONDS_PER_MINUTE % 60, time_s % 60,
             fraction_ns ? "." : "", fraction_ns ? FRACTION_PLACES : 0, fraction_ns,
             zone ? offset_format(minutes, offset) : "Z");
    return text;
}
