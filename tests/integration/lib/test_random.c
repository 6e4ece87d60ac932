/*
 * Random sets, cancels and pauses, from inside callbacks too, while fires pile up in the socket.
 * No fire may come after a cancel or during a pause, none may be lost, and all must end once.
 */
#include <stdio.h>
#include <string.h>

#include "tests/support/story.h"

enum {
    SEEDS = 30,
    STEPS = 400,
    PERIODS = 3,
};

/* Unlike Check's assertions, it costs nothing when it holds. */
#define REQUIRE(condition)                                                                         \
    ((condition) ? (void)0 : (void)ck_abort_msg("seed %u: not so: %s", seed, #condition))

static const char *const names[] = {"a/1", "a/2", "a/3", "b/1", "b/2", "b/3"};
static const char *const groups[] = {"a/", "b/"};

/* One accepted set. */
struct model {
    const char *name;
    uint64_t fires;
    bool paused;
    bool doomed; /* cancelled or replaced */
    bool ended;
};

static unsigned seed;
static struct {
    uint64_t random;
    struct model timers[4 * STEPS];
    size_t count;
    bool group_paused[COUNT(groups)];
    bool clock_paused;
    bool winding_down;
} run;

static void act(void);

static unsigned pick(unsigned choices)
{
    run.random = run.random * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (unsigned)(run.random >> 33) % choices;
}

static void on_fire(timerd *td, const timerd_fire *fire, void *data)
{
    struct model *timer = data;

    (void)td;
    REQUIRE(!timer->ended && !timer->doomed);
    REQUIRE(!timer->paused && !run.group_paused[timer->name[0] - 'a'] && !run.clock_paused);
    timer->fires++;
    REQUIRE(fire->n == timer->fires);
    if (!run.winding_down && pick(2) == 0)
        act();
}

static void on_end(timerd *td, const timerd_timer_end *end, void *data)
{
    struct model *timer = data;

    (void)td;
    REQUIRE(!timer->ended);
    REQUIRE(end->reason == TIMERD_END_FIRED ? timer->fires == PERIODS : timer->doomed);
    timer->ended = true;
}

static void doom(const char *prefix)
{
    for (size_t i = 0; i < run.count; i++)
        run.timers[i].doomed |= strncmp(run.timers[i].name, prefix, strlen(prefix)) == 0;
}

static void set(const char *name)
{
    if (run.count == COUNT(run.timers))
        return;
    doom(name);
    run.timers[run.count] = (struct model){.name = name};
    timerd_set(game, name,
               TIMERD_TIMER(.clock = "room", .every = MS(1 + pick(3)), .count = PERIODS,
                            .missed = TIMERD_MISSED_ALL, .on_fire = on_fire, .on_end = on_end,
                            .data = &run.timers[run.count++]));
}

static void cancel(const char *name)
{
    doom(name);
    timerd_then(game, timerd_cancel(game, name, NULL), NULL, NULL);
}

static void pause_timer(const char *name, bool paused)
{
    for (size_t i = 0; i < run.count; i++)
        if (run.timers[i].name == name)
            run.timers[i].paused = paused;
    timerd_then(game, (paused ? timerd_pause : timerd_resume)(game, name, NULL), NULL, NULL);
}

static void pause_group(unsigned group, bool paused)
{
    timerd_lifetime lifetime = group == 0 ? TIMERD_EPHEMERAL : TIMERD_DURABLE;

    run.group_paused[group] = paused;
    if (paused)
        timerd_pause(game, groups[group], TIMERD_PAUSE(.lifetime = lifetime));
    else
        timerd_resume(game, groups[group], NULL);
}

static void pause_clock(bool paused)
{
    run.clock_paused = paused;
    (paused ? timerd_clock_pause : timerd_clock_resume)(game, "room", NULL);
}

static void act(void)
{
    const char *name = names[pick(COUNT(names))];
    unsigned group = pick(COUNT(groups));
    unsigned action = pick(12);

    if (action < 4)
        set(name);
    else if (action == 4)
        cancel(pick(3) ? name : groups[group]);
    else if (action < 7)
        pause_timer(name, pick(2) == 0);
    else if (action < 9)
        pause_group(group, pick(3) == 0);
    else if (action == 9)
        pause_clock(pick(3) == 0);
    else
        timerd_dispatch(game, 1 + pick(4));
}

static void wind_down(void)
{
    run.winding_down = true;
    for (size_t i = 0; i < COUNT(names); i++)
        pause_timer(names[i], false);
    for (unsigned i = 0; i < COUNT(groups); i++)
        pause_group(i, false);
    pause_clock(false);
    advance(MS(100));
    for (size_t i = 0; i < run.count; i++)
        REQUIRE(run.timers[i].ended);
}

START_TEST(no_fire_is_stale_or_lost_and_every_timer_ends_once)
{
    timerd *driver = open_client("driver");

    timerd_clock_create(game, "room", TIMERD_EPHEMERAL, TIMERD_CLOCK(.parent = "sim"));
    for (seed = 1; seed <= SEEDS; seed++) {
        memset(&run, 0, sizeof run);
        run.random = seed;
        for (int step = 0; step < STEPS; step++) {
            act();
            if (pick(4) == 0)
                timerd_flush(game);
            if (pick(3) == 0)
                ok(driver, timerd_clock_advance(driver, "sim", MS(1 + pick(5)), NULL));
        }
        wind_down();
        expect_story("");
    }
}
END_TEST

Suite *test_suite(void)
{
    return story_suite("random", no_fire_is_stale_or_lost_and_every_timer_ends_once);
}
