/*
 * The model of scaled time. A chain is an array of CLOCKS clocks, each of which is the parent of
 * the next. The first is the root, which is never scaled or paused.
 */
#ifndef TESTS_SIM_MODEL_CLOCKS_H
#define TESTS_SIM_MODEL_CLOCKS_H

#include <stdbool.h>
#include <stdint.h>
#include <timerd.h>

#define MILLION INT64_C(1000000)
#define NEVER INT64_MAX

enum {
    CLOCKS = 4
};

struct model_clock {
    bool exists;
    bool paused;
    int64_t now;
    int64_t fraction;   /* of a nanosecond, in millionths; a change of speed or a pack drops it */
    int64_t scale;      /* in millionths */
    int64_t scale_left; /* of the parent's time, until `next_scale` returns; 0 if none is to */
    int64_t next_scale;
};

/* A clock as it is just after it has been created. */
#define NEW_CLOCK ((struct model_clock){.exists = true, .scale = MILLION})

/* With a `duration` of 0, the scale stays. */
void chain_scale(struct model_clock *clock, int64_t scale, int64_t duration);
void chain_pause(struct model_clock *clock, bool paused);

/* Lets `time` pass on the root. */
void chain_pass(struct model_clock chain[static CLOCKS], int64_t time);

/* Whether a pause stops a clock, be it its own or that of a clock above it. */
bool chain_is_stopped(const struct model_clock chain[static CLOCKS], int clock);

/* How much of the root's time must pass until `time` has passed on a clock, or NEVER. */
int64_t chain_time_until(const struct model_clock chain[static CLOCKS], int clock, int64_t time);

/* Whether the daemon's row of a clock has the model's reading and scales. */
bool chain_agrees(const struct model_clock *clock, const timerd_clock_row *row);

/* Returns one of a few scales, in millionths. Some of them stop a clock, or need rounding. */
int64_t chain_random_scale(void);

/* Sends the request that chain_scale is the model of. */
timerd_request chain_send_scale(timerd *td, const char *name, int64_t scale, int64_t duration);

#endif
