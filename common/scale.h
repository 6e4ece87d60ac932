/*
 * The arithmetic of scaled time and of frames. The library works out a clock's readings without
 * asking the daemon, so the two must agree on it exactly.
 */
#ifndef COMMON_SCALE_H
#define COMMON_SCALE_H

#include <stdint.h>

#define NS_PER_SECOND INT64_C(1000000000)

/* A scale is a clock's speed, in millionths of its parent's speed. */
#define SCALE_ONE INT64_C(1000000)
#define SCALE_MAX (SCALE_ONE * SCALE_ONE)

/* A clock stops at TIME_END, so a deadline of TIME_NEVER is never reached. */
#define TIME_NEVER INT64_MAX
#define TIME_END (INT64_MAX - 1)

__extension__ typedef __int128 wide_int;

/* Clamps a value to the range of int64_t. */
static inline int64_t time_narrow(wide_int value)
{
    return value > INT64_MAX ? INT64_MAX : value < INT64_MIN ? INT64_MIN : (int64_t)value;
}

/* Addition and subtraction saturate instead of overflowing. */
static inline int64_t time_add(int64_t a, int64_t b)
{
    return time_narrow((wide_int)a + b);
}

static inline int64_t time_subtract(int64_t a, int64_t b)
{
    return time_narrow((wide_int)a - b);
}

static inline int64_t time_min(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t time_max(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

/* These round toward negative and positive infinity. `divisor` must be positive. */
static inline wide_int divide_down(wide_int dividend, int64_t divisor)
{
    return dividend / divisor - (dividend % divisor < 0);
}

static inline wide_int divide_up(wide_int dividend, int64_t divisor)
{
    return -divide_down(-dividend, divisor);
}

/* How a clock follows its parent: it read `anchor` when the parent read `parent_anchor`. */
struct slope {
    int64_t anchor;
    int64_t parent_anchor;
    int64_t scale;
};

/* The clock's reading when its parent reads `parent_now`. */
static inline int64_t slope_read(struct slope slope, int64_t parent_now)
{
    wide_int elapsed = (wide_int)parent_now - slope.parent_anchor;

    if (slope.scale != SCALE_ONE)
        elapsed = divide_down(elapsed * slope.scale, SCALE_ONE);
    return time_min(time_narrow(slope.anchor + elapsed), TIME_END);
}

/* The parent's first reading at which the clock has reached `due`, or TIME_NEVER. */
static inline int64_t slope_invert(struct slope slope, int64_t due)
{
    wide_int elapsed = (wide_int)due - slope.anchor;

    if (due == TIME_NEVER)
        return TIME_NEVER;
    if (slope.scale == 0)
        return elapsed > 0 ? TIME_NEVER : slope.parent_anchor;
    if (slope.scale != SCALE_ONE)
        elapsed = divide_up(elapsed * SCALE_ONE, slope.scale);
    return time_narrow(slope.parent_anchor + elapsed);
}

/* A change of speed that is set ahead: from the parent's reading `at` on, the scale is `scale`. */
struct bend {
    int64_t at; /* TIME_NEVER for no change */
    int64_t scale;
};

/* The bend that comes when the parent has gone on by `left` from `parent_now`. */
static inline struct bend bend_in(int64_t parent_now, int64_t left, int64_t scale)
{
    return (struct bend){time_min(time_add(parent_now, left), TIME_END), scale};
}

/* The slope that takes over at the bend. One that was anchored after the bend keeps its anchors. */
static inline struct slope slope_after(struct slope slope, struct bend bend)
{
    int64_t at = time_max(bend.at, slope.parent_anchor);

    return (struct slope){slope_read(slope, at), at, bend.scale};
}

/* As slope_read, for a clock whose slope has a bend. */
static inline int64_t slope_read_bent(struct slope slope, struct bend bend, int64_t parent_now)
{
    return slope_read(parent_now < bend.at ? slope : slope_after(slope, bend), parent_now);
}

/* The number of the frame at `now`, for a clock whose frame 0 began at `start`. */
static inline int64_t frame_at(int64_t start, uint32_t fps, int64_t now)
{
    return time_narrow(divide_down(((wide_int)now - start) * fps, NS_PER_SECOND));
}

/* The first reading that belongs to `frame`. */
static inline int64_t frame_start(int64_t start, uint32_t fps, int64_t frame)
{
    return time_narrow(start + divide_up((wide_int)frame * NS_PER_SECOND, fps));
}

#endif
