#include "tests/sim/scenes/speed_buff.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "tests/sim/machine.h"
#include "tests/sim/model/clocks.h"
#include "tests/sim/paths.h"
#include "tests/sim/scenes/scene.h"
#include "tests/sim/sim.h"

/* Longer than any of the scene's scales lasts. */
#define LONG_AFTER MS(10000)

enum {
    CHAIN_LENGTH = 3,
    INNERMOST = CHAIN_LENGTH - 1,
    /* A pack drops a fraction of a nanosecond from each clock, which a scale of 3 magnifies. */
    ROUNDING_BY_PACK = 4,
};

static const char *const clock_names[CHAIN_LENGTH] = {"buff/0", "buff/1", "buff/2"};

static struct buff {
    timerd *td;
    struct model_clock chain[CLOCKS];
    timerd_clock_row rows[CHAIN_LENGTH];
    int64_t first_leads[CHAIN_LENGTH];
    timerd_answer set;
    int64_t fired_ns; /* the boot time at which the timer's task came, or 0 */
} buff;

static void on_clock(timerd *td, const timerd_clock_row *row, void *data)
{
    (void)td;
    (void)data;
    buff.rows[row->name[strlen("buff/")] - '0'] = *row;
}

static void list_clocks(void)
{
    INSIST(buff.td, timerd_list_clocks(buff.td, "buff/", NULL, on_clock, NULL));
}

/* How far a clock is ahead of the root. This stays the same while all scales are 1. */
static int64_t lead_of(int clock)
{
    return buff.rows[clock].now - buff.rows[0].now;
}

static void on_set(timerd *td, const timerd_answer *answer, void *data)
{
    (void)td;
    (void)data;
    buff.set = *answer;
}

static void on_start(timerd *td, const timerd_task *task, void *data)
{
    (void)td;
    (void)task;
    (void)data;
    buff.fired_ns = buff.fired_ns ? buff.fired_ns : sim.boottime_ns;
}

static timerd_request send_transaction(int64_t delay)
{
    timerd *td = buff.td;

    timerd_begin(td);
    for (int clock = 1; clock < CHAIN_LENGTH; clock++)
        timerd_then(td,
                    chain_send_scale(td, clock_names[clock], buff.chain[clock].scale,
                                     buff.chain[clock].scale_left),
                    NULL, NULL);
    timerd_then(
        td,
        timerd_set(td, "buff/timer",
                   TIMERD_TIMER(.clock = clock_names[INNERMOST], .in = delay, .queue = "buff")),
        on_set, NULL);
    return timerd_commit(td);
}

static void set_up(void)
{
    timerd *td = buff.td;

    timerd_then(td, timerd_serve(td, "buff", TIMERD_SERVE(.done_on_return = true), on_start, NULL),
                NULL, NULL);
    INSIST(td,
           timerd_queue_set(td, "buff", TIMERD_QUEUE(.lease = MS(100), .backoff = TIMERD_ZERO)));
    for (int clock = 0; clock < CHAIN_LENGTH; clock++) {
        const char *parent = clock > 0 ? clock_names[clock - 1] : NULL;

        INSIST(td, timerd_clock_create(td, clock_names[clock], TIMERD_DURABLE,
                                       TIMERD_CLOCK(.parent = parent)));
        buff.chain[clock] = NEW_CLOCK;
        if (parent)
            chain_scale(&buff.chain[clock], chain_random_scale(), MS(roll(100) + 1));
    }
    list_clocks();
    for (int clock = 0; clock < CHAIN_LENGTH; clock++)
        buff.first_leads[clock] = lead_of(clock);
}

/* Sometimes keeps the daemon down, for a time in which the first scale may end. */
static void cause_downtime(int64_t asked_ns)
{
    int64_t scale_left = buff.chain[1].scale_left;
    bool is_scaled = sim.boottime_ns < asked_ns + scale_left;
    int64_t downtime = MS(roll(150));

    if (!machine.host.running || one_in(2))
        return;
    machine_crash();
    machine_pass_time(downtime);
    path_reach_if(is_scaled && downtime >= scale_left, PATH_SCALE_EXPIRES_IN_DOWNTIME);
    path_reach_if(sim.boottime_ns < asked_ns + scale_left, PATH_SCALE_OUTLASTS_CRASH);
}

static void check_gains(int64_t tolerance)
{
    do
        list_clocks();
    while (buff.rows[1].scale_left > 0 || buff.rows[INNERMOST].scale_left > 0);
    chain_pass(buff.chain, LONG_AFTER);
    for (int clock = 1; clock < CHAIN_LENGTH; clock++) {
        int64_t gain = lead_of(clock) - buff.first_leads[clock];
        int64_t expected = buff.chain[clock].now - LONG_AFTER;

        REQUIRE(llabs(gain - expected) <= tolerance,
                "%s has gained %" PRId64 " by its scales, and in the model %" PRId64,
                clock_names[clock], gain, expected);
    }
}

void play_speed_buff(void)
{
    int64_t delay = MS(roll(100) + 1);

    scene_begin();
    buff = (struct buff){.td = scene_open()};
    set_up();

    int64_t eta = chain_time_until(buff.chain, INNERMOST, delay);
    int64_t asked_ns = sim.boottime_ns;

    INSIST(buff.td, send_transaction(delay));
    REQUIRE(buff.set.has_eta && buff.set.eta == eta,
            "a set has the eta %" PRId64 ", and the model %" PRId64, buff.set.eta, eta);
    path_reach(PATH_ETA_IS_EXACT);

    bool was_packed = one_in(3) && scene_pack_and_put_back(buff.td, "buff/");

    path_reach_if(was_packed, PATH_PACK_BELOW_REAL_CLOCK);
    cause_downtime(asked_ns);
    while (!buff.fired_ns)
        scene_step();
    REQUIRE(buff.fired_ns >= asked_ns + eta, "a timer fired before its eta");
    check_gains(was_packed ? ROUNDING_BY_PACK : 0);
    scene_end();
}
