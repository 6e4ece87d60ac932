/*
 * Reading and writing dates. They are written as in RFC 3339, such as
 * "2027-06-01T10:00:00.5+08:00". A date that is read may also have a space for the "T" and before
 * the offset, slashes as in "2027/6/1", no seconds, and an offset such as "+0800", "+08" or "UTC".
 * A date without a time of day is the instant at which that day begins.
 *
 * Instants are nanoseconds since 1970 UTC. A NULL zone is UTC.
 */
#ifndef COMMON_CALENDAR_DATE_H
#define COMMON_CALENDAR_DATE_H

#include <stdbool.h>

#include "common/calendar/zone.h"

#define DATE_SIZE sizeof "2027-06-01T10:00:00.123456789+08:00"

/* For an argument that takes a date or a duration: whether the text looks like a date. */
bool date_is_meant(const char *text);

/*
 * Reads a date of the years 1678 to 2261, which must have an offset. Returns 0, or -EINVAL with a
 * phrase that completes a sentence such as "the date ...".
 */
int date_parse(struct bytes text, int64_t *at_ns, char message[static CALENDAR_MESSAGE_SIZE]);

/*
 * As date_parse(), but a date without an offset is a local time in `zone`. A local time that the
 * zone skips or repeats is refused.
 */
int date_parse_in(const struct zone *zone, struct bytes text, int64_t *at_ns,
                  char message[static CALENDAR_MESSAGE_SIZE]);

/*
 * For a `text` that was read as `at_ns` in `zone`: the last instant that it includes. That is
 * `at_ns` itself, or the end of the day if the text has no time of day.
 */
int64_t date_last_instant(const struct zone *zone, struct bytes text, int64_t at_ns);

/*
 * Writes any instant, exactly, and returns `text`. RFC 3339 has no seconds in an offset, so the few
 * such offsets, all from before 1973, lose them, and the time of day makes up for it.
 */
char *date_format(const struct zone *zone, int64_t at_ns, char text[static DATE_SIZE]);

#endif
