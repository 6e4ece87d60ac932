/* Writing durations in the form that amount.h reads: "1h15m", "2.5s", "-250ms". */
#ifndef COMMON_CALENDAR_DURATION_H
#define COMMON_CALENDAR_DURATION_H

#include <stdint.h>

#define DURATION_SIZE sizeof "-106751d23h47m16.854775808s"

/*
 * Writes a duration for people, and returns `text`. It is rounded to four digits, or from a minute
 * up to whole seconds, or from a day up to whole minutes.
 */
char *duration_format(int64_t ns, char text[static DURATION_SIZE]);

/* Writes a duration to the nanosecond, and returns `text`. */
char *duration_format_exactly(int64_t ns, char text[static DURATION_SIZE]);

#endif
