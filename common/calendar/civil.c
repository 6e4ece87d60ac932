#include "common/calendar/civil.h"

#include <stdbool.h>

enum {
    DAYS_PER_400_YEARS = 400 * 365 + 97,
    THURSDAY = 4, /* day 0 */
};

const char *const civil_month_names[12] = {
    "January", "February", "March",     "April",   "May",      "June",
    "July",    "August",   "September", "October", "November", "December",
};

const char *const civil_weekday_names[7] = {
    "Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday",
};

static int64_t leap_days_before(int64_t year)
{
    return floor_divide(year - 1, 4) - floor_divide(year - 1, 100) + floor_divide(year - 1, 400);
}

static int64_t new_years_day(int64_t year)
{
    return (year - 1970) * 365 + leap_days_before(year) - leap_days_before(1970);
}

/* Month 13 gives the length of the year. */
static int days_before_month(int year, int month)
{
    static const int common[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};
    bool is_leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);

    return common[month - 1] + (month > 2 && is_leap);
}

int civil_month_length(int year, int month)
{
    return days_before_month(year, month + 1) - days_before_month(year, month);
}

int64_t civil_day_of(struct civil_date date)
{
    return new_years_day(date.year) + days_before_month(date.year, date.month) + date.day - 1;
}

struct civil_date civil_date_of(int32_t day)
{
    /*
     * A year starts within two days of where it would if all years had the mean length. So this
     * estimate is the right year, or the one after.
     */
    int year = 1970 + (int)floor_divide(((int64_t)day + 2) * 400, DAYS_PER_400_YEARS);

    year -= day < new_years_day(year);

    int day_of_year = (int)(day - new_years_day(year));
    int month = day_of_year / 31 + 1; /* the right month, or the one before */

    month += day_of_year >= days_before_month(year, month + 1);
    return (struct civil_date){year, month, day_of_year - days_before_month(year, month) + 1};
}

int civil_weekday(int64_t day)
{
    return (int)(floor_remainder(day, 7) + THURSDAY) % 7;
}
