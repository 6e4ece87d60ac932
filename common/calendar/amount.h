/*
 * Reading durations and numbers as people type them, for timerctl and the configuration. Each
 * function returns NULL on success, and otherwise a static phrase that completes a sentence such as
 * "'45' ...".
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

#endif
