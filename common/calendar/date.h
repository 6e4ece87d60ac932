/*
 * Dates as text: RFC 3339, such as "2027-06-01T10:00:00.5+08:00". What is read may have a space for
 * the "T" and before the offset, slashes as in "2027/6/1", no seconds, and an offset such as
 * "+0800", "+08" or "UTC". Without a time of day, it is the instant at which that day begins.
 *
 * Instants are nanoseconds since 1970 UTC. A NULL zone is UTC.
 */
#ifndef COMMON_CALENDAR_DATE_H
#define COMMON_CALENDAR_DATE_H

#include <stdbool.h>

#include "common/calendar/zone.h"

#define DATE_SIZE sizeof "2027-06-01T10:00:00.123456789+08:00"

/* Where either may be given: whether the text is meant as a date rather than as a duration. */
bool date_is_meant(const char *text);

/*
 * Reads a date of the years 1678 to 2261, which must have an offset. Returns 0, or -EINVAL with a
 * phrase that completes a sentence such as "the date ...".
 */
int date_parse(const char *text, size_t size, int64_t *at_ns, char *message, size_t message_size);

/* The same, but a date without an offset is in `zone`, which must neither skip nor repeat it. */
int date_parse_in(const struct zone *zone, const char *text, size_t size, int64_t *at_ns,
                  char *message, size_t message_size);

/*
 * Writes any instant, exactly, and returns `text`. RFC 3339 has no seconds in an offset, so the few
 * such offsets, all from before 1973, lose them, and the time of day makes up for it.
 */
char *date_format(const struct zone *zone, int64_t at_ns, char text[static DATE_SIZE]);

#endif
