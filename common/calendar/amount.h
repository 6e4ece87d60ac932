/*
 * Durations and numbers as people type them: "1h15m", "2.5s", "-250ms". Each parse_ function
 * returns NULL on success. Otherwise it returns a static phrase, such as "needs a unit", to print
 * after the text that was given.
 */
#ifndef COMMON_CALENDAR_AMOUNT_H
#define COMMON_CALENDAR_AMOUNT_H

#include <stdbool.h>
#include <stdint.h>

struct duration {
    int64_t amount; /* nanoseconds or frames; never INT64_MIN, so it can be negated */
    bool frames;
};

/* Reads "1h30m", "30f", "PT1H30M" or "01:30:00", with an optional sign. */
const char *parse_duration(const char *text, struct duration *duration);

/* Reads a decimal integer, with an optional sign. */
const char *parse_integer(const char *text, int64_t *value);

/* Reads a clock's scale: a decimal of up to six places, from 0 to 1,000,000. */
const char *parse_scale(const char *text, int64_t *millionths);

/* Reads a percentage of up to four decimal places, with an optional sign, such as "-2.5%". */
const char *parse_percentage(const char *text, int64_t *millionths);

#define DURATION_SIZE sizeof "-106751d23h47m16.854775808s"

/*
 * Writes a duration for people, and returns `text`. It is rounded to four digits, or from a minute
 * up to whole seconds, or from a day up to whole minutes.
 */
char *duration_format(int64_t ns, char text[static DURATION_SIZE]);

/* Writes a duration to the nanosecond, and returns `text`. */
char *duration_format_exactly(int64_t ns, char text[static DURATION_SIZE]);

#endif
