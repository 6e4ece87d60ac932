/*
 * Cron expressions, and the instants at which they fire.
 *
 * An expression is "[SECOND] MINUTE HOUR DAY MONTH WEEKDAY", or a nickname such as "@daily". A
 * field is a list of terms: "*", "A" or "A-B", each with an optional "/STEP"; "A/STEP" runs to the
 * field's end. Months and weekdays have names, whole or of three letters; Sunday is 0 or 7; "L" is
 * a month's last day, and "mon#2" its second Monday. Unless DAY or WEEKDAY is "*", a day that
 * matches either one will do.
 *
 * Instants are nanoseconds since 1970 UTC, and any value is allowed. A NULL zone is UTC.
 */
#ifndef COMMON_CALENDAR_CRON_H
#define COMMON_CALENDAR_CRON_H

#include "common/calendar/zone.h"

enum {
    CRON_LAST_DAY = 1 << 0 /* in `days` */
};

/* Multiply a set of seven weekdays by this to get `cron.weekdays` for those days of every week. */
#define CRON_EACH_WEEK UINT64_C(0x10204081)

/*
 * A parsed expression. In each set, bit N stands for the value N. The struct has no padding, so
 * memcmp can compare two expressions.
 */
struct cron {
    uint64_t seconds;
    uint64_t minutes;
    /* Seven bits, from Sunday, for days 1 to 7 of the month; seven for days 8 to 14; and so on. */
    uint64_t weekdays;
    uint32_t hours;
    uint32_t days; /* a day matches if it is in this set or in `weekdays` */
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

/* The first fire after `after_ns`, or INT64_MAX if there is none. */
int64_t cron_next(const struct cron *cron, const struct zone *zone, int64_t after_ns);

/*
 * Counts the fires in (after_ns, until_ns], stopping at `max`. If it counts any, it sets `*last_ns`
 * to the last. The cost grows with the months crossed, and not with the fires.
 */
uint64_t cron_scan(const struct cron *cron, const struct zone *zone, int64_t after_ns,
                   int64_t until_ns, uint64_t max, int64_t *last_ns);

#endif
