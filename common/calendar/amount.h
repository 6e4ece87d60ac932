/*
 * Durations and numbers as people type them. Each function returns NULL, or a static phrase that
 * completes a sentence such as "'45' ...".
 */
#ifndef COMMON_CALENDAR_AMOUNT_H
#define COMMON_CALENDAR_AMOUNT_H

#include <stdbool.h>
#include <stdint.h>

struct duration {
    int64_t amount; /* never INT64_MIN */
    bool frames;
};

/* "1h30m", "30f", "PT1H30M" or "01:30:00", with an optional sign. */
const char *parse_duration(const char *text, struct duration *duration);

const char *parse_integer(const char *text, int64_t *value);

/* A decimal of up to six places, from 0 to 1,000,000. */
const char *parse_scale(const char *text, int64_t *millionths);

#endif
