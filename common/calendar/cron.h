/*
 * Cron expressions, and the instants at which they fire.
 *
 * An expression is "[SECOND] MINUTE HOUR DAY MONTH WEEKDAY [YEAR]", where a year needs a second, or
 * a nickname such as "@daily". "CRON_TZ=ZONE" or "TZ=ZONE" may come first. A field is a list of
 * terms: "*", "A" or "A-B", each with an optional "/STEP"; "A/STEP" runs to the field's end, and a
 * range such as "22-2" wraps. Months and weekdays have names, whole or of three letters, and Sunday
 * is 0 or 7. struct cron_days has the other terms. Unless DAY or WEEKDAY is "*" or "?", a day that
 * matches either one will do.
 *
 * Instants are nanoseconds since 1970 UTC, and any value is allowed. A NULL zone is UTC.
 */
#ifndef COMMON_CALENDAR_CRON_H
#define COMMON_CALENDAR_CRON_H

#include "common/calendar/civil.h"
#include "common/calendar/zone.h"

enum {
    CRON_YEAR_MIN = 1970,
    CRON_YEAR_WORDS = (CIVIL_YEAR_MAX - CRON_YEAR_MIN) / 64 + 1,
};

/* Multiply a set of seven weekdays by this to get `cron_days.weekdays` for every week. */
#define CRON_EACH_WEEK UINT64_C(0x10204081)

/* A set of days of the month. A month that is too short for one of them goes without it. */
struct cron_dates {
    uint32_t from_start; /* bit N is day N */
    uint32_t from_end;   /* bit N is "L-N", which is N days before the last; "L" is "L-0" */
};

/* A day matches if it is in any of these sets. */
struct cron_days {
    struct cron_dates dates;
    /* "15W", "LW": for each date, the nearest day from Monday to Friday in the same month. */
    struct cron_dates workdays;
    /* "mon#2": seven bits, from Sunday, for days 1 to 7; seven for days 8 to 14; and so on. */
    uint64_t weekdays;
    uint64_t last_weekdays; /* "friL": seven such bits for the month's last seven days */
};

/*
 * A parsed expression. In each set, bit N stands for the value N. The struct has no padding, so
 * memcmp can compare two expressions.
 */
struct cron {
    uint64_t seconds;
    uint64_t minutes;
    struct cron_days days;
    uint64_t years[CRON_YEAR_WORDS]; /* counted from CRON_YEAR_MIN */
    uint32_t last_year;              /* the last of `years`; 0 if every year matches */
    uint32_t hours;
    uint32_t months;
    /*
     * 1 if neither the hour nor the minute has a "*" or every value. Then the times that a zone
     * skips fire once, as the gap ends, and those that it repeats fire on the first pass. Otherwise
     * every instant fires whose local time matches.
     */
    uint32_t fixed_time;
};

/*
 * Returns 0, or -EINVAL with a message in printable ASCII if the text is malformed, names no day
 * that exists, or means different things to different cron programs. Then `*cron` is left alone.
 */
int cron_parse(struct bytes text, struct cron *cron, char message[static CALENDAR_MESSAGE_SIZE]);

/*
 * As cron_parse, but reads what other programs would read differently by the rules above. It is for
 * timers that exist already, in a store, an export or a client, and must keep their meaning.
 */
int cron_parse_lenient(struct bytes text, struct cron *cron,
                       char message[static CALENDAR_MESSAGE_SIZE]);

/*
 * A struct cron has no zone, so it is for the caller to load the one of a leading "CRON_TZ=" or
 * "TZ=". This copies that zone's name to `name` and returns it, or returns NULL if there is none.
 */
const char *cron_zone_name(struct bytes text, char name[static ZONE_NAME_BYTES_MAX + 1]);

/*
 * `*zone_name` is the zone that was given beside the expression. If it is absent, this sets it to
 * the expression's own, if any. Returns 0, or -EINVAL with a message if the two differ.
 */
int cron_choose_zone(struct bytes text, struct bytes *zone_name,
                     char message[static CALENDAR_MESSAGE_SIZE]);

/* The first fire after `after_ns`, or INT64_MAX if there is none. */
int64_t cron_next(const struct cron *cron, const struct zone *zone, int64_t after_ns);

/*
 * Counts the fires in (after_ns, until_ns], stopping at `max`. If it counts any, it sets `*last_ns`
 * to the last. The cost grows with the months crossed, and not with the fires.
 */
uint64_t cron_scan(const struct cron *cron, const struct zone *zone, int64_t after_ns,
                   int64_t until_ns, uint64_t max, int64_t *last_ns);

/*
 * The least time between two successive matches on a clock without daylight saving, or INT64_MAX if
 * the expression matches only once.
 */
int64_t cron_shortest_period(const struct cron *cron);

#endif
