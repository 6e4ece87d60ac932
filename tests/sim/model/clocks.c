#include "tests/sim/model/clocks.h"

#include "tests/sim/paths.h"
#include "tests/sim/sim.h"

static void set_scale(struct model_clock *clock, int64_t scale)
{
    if (scale != clock->scale)
        clock->fraction = 0;
    clock->scale = scale;
}

void chain_scale(struct model_clock *clock, int64_t scale, int64_t duration)
{
    if (clock->scale_left > 0)
        path_reach(duration > 0 ? PATH_SCALE_REPLACED : PATH_SCALE_ENDED_EARLY);
    else
        clock->next_scale = clock->scale;
    if (clock->scale_left > 0 || duration > 0)
        clock->fraction = 0;
    clock->scale_left = duration;
    set_scale(clock, scale);
}

void chain_pause(struct model_clock *clock, bool paused)
{
    if (paused != clock->paused)
        clock->fraction = 0;
    clock->paused = paused;
}

static void run(struct model_clock *clock, int64_t parent_time)
{
    int64_t millionths = clock->fraction + (clock->paused ? 0 : parent_time * clock->scale);

    clock->now += millionths / MILLION;
    clock->fraction = millionths % MILLION;
}

/* Returns the time that has passed on the clock. */
static int64_t follow(struct model_clock *clock, int64_t parent_time)
{
    int64_t before = clock->now;

    if (clock->scale_left > 0 && parent_time >= clock->scale_left) {
        path_reach(clock->paused ? PATH_SCALE_EXPIRES_WHILE_PAUSED : PATH_SCALE_EXPIRES);
        run(clock, clock->scale_left);
        parent_time -= clock->scale_left;
        clock->scale_left = clock->fraction = 0;
        clock->scale = clock->next_scale;
    } else if (clock->scale_left > 0) {
        clock->scale_left -= parent_time;
    }
    run(clock, parent_time);
    return clock->now - before;
}

void chain_pass(struct model_clock chain[static CLOCKS], int64_t time)
{
    chain[0].now += time;
    for (int i = 1; i < CLOCKS && chain[i].exists; i++) {
        bool expires = chain[i].scale_left > 0 && time >= chain[i].scale_left;

        path_reach_if(expires && chain[i - 1].scale_left > 0, PATH_SCALE_EXPIRES_BELOW_ANOTHER);
        time = follow(&chain[i], time);
    }
}

bool chain_is_stopped(const struct model_clock chain[static CLOCKS], int clock)
{
    while (clock > 0 && !chain[clock].paused)
        clock--;
    return clock > 0;
}

static int64_t time_at_scale(int64_t millionths, int64_t scale)
{
    return scale == 0 ? NEVER : (millionths + scale - 1) / scale;
}

/* How much of its parent's time a running clock needs for `time`, which is above 0. */
static int64_t parent_time_until(struct model_clock clock, int64_t time)
{
    int64_t needed = time_at_scale(time * MILLION - clock.fraction, clock.scale);
    int64_t end = clock.now + time;

    if (clock.scale_left == 0 || needed <= clock.scale_left)
        return needed;
    run(&clock, clock.scale_left);
    needed = time_at_scale((end - clock.now) * MILLION, clock.next_scale);
    return needed == NEVER ? NEVER : clock.scale_left + needed;
}

int64_t chain_time_until(const struct model_clock chain[static CLOCKS], int clock, int64_t time)
{
    if (chain_is_stopped(chain, clock))
        return NEVER;
    if (time <= 0)
        return 0;
    for (; clock > 0 && time != NEVER; clock--)
        time = parent_time_until(chain[clock], time);
    return time;
}

static bool is_scale(double scale, int64_t millionths)
{
    return (int64_t)(scale * (double)MILLION + 0.5) == millionths;
}

bool chain_agrees(const struct model_clock *clock, const timerd_clock_row *row)
{
    return clock->exists && row->now == clock->now && is_scale(row->scale, clock->scale) &&
           row->scale_left == clock->scale_left &&
           (clock->scale_left == 0 || is_scale(row->next_scale, clock->next_scale));
}

int64_t chain_random_scale(void)
{
    static const int64_t scales[] = {0,       333333,  500000,  MILLION,
                                     MILLION, 1200000, 2000000, 3000000};

    return scales[roll(sizeof scales / sizeof *scales)];
}

timerd_request chain_send_scale(timerd *td, const char *name, int64_t scale, int64_t duration)
{
    return timerd_clock_scale(td, name, (double)scale / (double)MILLION,
                              TIMERD_CLOCK_CHANGE(.duration = duration));
}
