/*
 * Converting between day numbers and dates of the Gregorian calendar, which is extended to all
 * years and has no leap seconds. Day 0 is 1970-01-01.
 */
#ifndef COMMON_CALENDAR_CIVIL_H
#define COMMON_CALENDAR_CIVIL_H

#include <stdint.h>

enum {
    SECONDS_PER_MINUTE = 60,
    SECONDS_PER_HOUR = 60 * SECONDS_PER_MINUTE,
    SECONDS_PER_DAY = 24 * SECONDS_PER_HOUR,

    /* The years that an int64_t of nanoseconds covers whole. */
    CIVIL_YEAR_MIN = 1678,
    CIVIL_YEAR_MAX = 2261,
};

struct civil_date {
    int year;
    int month; /* 1 to 12 */
    int day;   /* from 1 */
};

/* In English, from January and from Sunday. */
extern const char *const civil_month_names[12];
extern const char *const civil_weekday_names[7];

/* `divisor` is positive. These round down, so that times before 1970 need no special care. */
static inline int64_t floor_divide(int64_t dividend, int64_t divisor)
{
    return dividend / divisor - (dividend % divisor < 0);
}

static inline int64_t floor_remainder(int64_t dividend, int64_t divisor)
{
    return dividend % divisor + (dividend % divisor < 0 ? divisor : 0);
}

int civil_month_length(int year, int month);

/* The number of a date's day. A day past the end of its month runs on into the next months. */
int64_t civil_day_of(struct civil_date date);
struct civil_date civil_date_of(int32_t day);

/* The weekday of a day's number, where 0 is Sunday. */
int civil_weekday(int64_t day);

#endif
