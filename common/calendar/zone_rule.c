#include "common/calendar/zone_rule.h"

#include "common/calendar/civil.h"
#include "common/calendar/reading.h"

static bool take_between(struct bytes *text, int least, int most, int *value)
{
    *value = take_number(text);
    return *value >= least && *value <= most;
}

static bool take_abbreviation(struct bytes *text)
{
    if (take_one(text, "<"))
        return take_while(text, LETTERS DIGITS "+-").size > 0 && take_one(text, ">");
    return take_while(text, LETTERS).size > 0;
}

/* Takes [+-]h[:m[:s]]. POSIX counts an offset westwards, so an offset is read `negated`. */
static bool take_time(struct bytes *text, bool negated, int32_t *time_s)
{
    int sign = (take_one(text, "+-") == '-') != negated ? -1 : 1;
    int hours;
    int minutes = 0;
    int seconds = 0;

    if (!take_between(text, 0, 167, &hours) ||
        (take_one(text, ":") && !take_between(text, 0, 59, &minutes)) ||
        (take_one(text, ":") && !take_between(text, 0, 59, &seconds)))
        return false;
    *time_s = sign * (hours * SECONDS_PER_HOUR + minutes * SECONDS_PER_MINUTE + seconds);
    return true;
}

static bool take_day(struct bytes *text, struct yearly_change *change)
{
    switch (take_one(text, "JM")) {
    case 'J':
        change->form = ON_DAY_OF_COMMON_YEAR;
        return take_between(text, 1, 365, &change->day);
    case 'M':
        change->form = ON_WEEKDAY;
        return take_between(text, 1, 12, &change->month) && take_one(text, ".") &&
               take_between(text, 1, 5, &change->week) && take_one(text, ".") &&
               take_between(text, 0, 6, &change->day);
    default:
        change->form = ON_DAY_OF_YEAR;
        return take_between(text, 0, 365, &change->day);
    }
}

/* ,day[/time] */
static bool take_change(struct bytes *text, struct yearly_change *change)
{
    change->time_s = 2 * SECONDS_PER_HOUR;
    return take_one(text, ",") && take_day(text, change) &&
           (!take_one(text, "/") || take_time(text, false, &change->time_s));
}

bool zone_rule_parse(struct bytes text, struct zone_rule *rule)
{
    *rule = (struct zone_rule){0};
    if (!take_abbreviation(&text) || !take_time(&text, true, &rule->standard_offset_s))
        return false;
    if (text.size == 0)
        return true;
    rule->has_daylight = true;
    rule->daylight_offset_s = rule->standard_offset_s + SECONDS_PER_HOUR;
    if (!take_abbreviation(&text) || text.size == 0)
        return false;
    if (*text.data != ',' && !take_time(&text, true, &rule->daylight_offset_s))
        return false;
    return take_change(&text, &rule->to_daylight) && take_change(&text, &rule->to_standard) &&
           text.size == 0;
}

static int64_t day_of_change(const struct yearly_change *change, int year)
{
    enum {
        MARCH_1 = 31 + 28 + 1
    };

    if (change->form == ON_DAY_OF_YEAR)
        return civil_day_of((struct civil_date){year, 1, change->day + 1});
    if (change->form == ON_DAY_OF_COMMON_YEAR && change->day < MARCH_1)
        return civil_day_of((struct civil_date){year, 1, change->day});
    if (change->form == ON_DAY_OF_COMMON_YEAR)
        return civil_day_of((struct civil_date){year, 3, change->day - MARCH_1 + 1});

    int64_t first = civil_day_of((struct civil_date){year, change->month, 1});
    int later = (change->day - civil_weekday(first) + 7) % 7 + (change->week - 1) * 7;

    return first + (later < civil_month_length(year, change->month) ? later : later - 7);
}

static struct zone_change change_in(int year, const struct yearly_change *change, int32_t from_s,
                                    int32_t to_s)
{
    int64_t local_s = day_of_change(change, year) * SECONDS_PER_DAY + change->time_s;

    return (struct zone_change){local_s - from_s, to_s};
}

void zone_rule_changes(const struct zone_rule *rule, int year, struct zone_change changes[2])
{
    int32_t standard_s = rule->standard_offset_s;
    int32_t daylight_s = rule->daylight_offset_s;
    struct zone_change start = change_in(year, &rule->to_daylight, standard_s, daylight_s);
    struct zone_change end = change_in(year, &rule->to_standard, daylight_s, standard_s);
    bool spans_new_year = end.at_s < start.at_s;

    changes[0] = spans_new_year ? end : start;
    changes[1] = spans_new_year ? start : end;
}
