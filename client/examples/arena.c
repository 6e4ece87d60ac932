/*
 * A game loop: cooldowns, a match that goes into slow motion, and a building upgrade that outlives
 * the process.
 *
 *     arena [SECONDS]
 *
 * While it runs, try `timerctl --space arena ls` and `timerctl --space arena cancel player/mage/`.
 */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <timerd.h>

#define FRAME (TIMERD_SECONDS(1) / 60)

struct ability {
    const char *action;
    const char *timer;
    timerd_ns cooldown;
    bool cooling;
};

/* Prints a line, stamped with the match's own time. Reading a clock takes no round trip. */
__attribute__((format(printf, 2, 3))) static void say(timerd *td, const char *format, ...)
{
    timerd_ns now = 0;
    va_list arguments;

    timerd_now(td, "match", &now);
    printf("[%5.2f] ", (double)now / 1e9);
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    putchar('\n');
    fflush(stdout);
}

static void on_timer_end(timerd *td, const timerd_timer_end *end, void *data)
{
    (void)data;
    if (end->reason == TIMERD_END_CANCELLED && !end->own)
        say(td, "an operator cancelled %s", end->name);
}

static void on_error(timerd *td, const timerd_answer *answer, void *data)
{
    (void)data;
    say(td, "timerd refused a request: %s", answer->message);
}

/* This only logs. The library reconnects, and restores the timers, by itself. */
static void on_link(timerd *td, const timerd_link *link, void *data)
{
    (void)data;
    say(td, "%s", link->up ? "connected to timerd" : "timerd is away");
}

/* ---- Players: ephemeral timers, which run on the match's clock and so slow down with it. */

/* Called exactly once, whether the cooldown ran out or was cancelled. */
static void on_cooldown_end(timerd *td, const timerd_timer_end *end, void *data)
{
    struct ability *ability = data;

    ability->cooling = false;
    on_timer_end(td, end, NULL);
}

static void use_if_ready(timerd *td, struct ability *ability)
{
    if (ability->cooling)
        return;
    if (timerd_set(td, ability->timer,
                   TIMERD_TIMER(.clock = "match", .in = ability->cooldown,
                                .on_end = on_cooldown_end, .data = ability)) < 0)
        return;
    ability->cooling = true;
    say(td, "%s", ability->action);
}

static void announce(timerd *td, const timerd_fire *fire, void *data)
{
    (void)data;
    say(td, "%s", (const char *)fire->payload);
}

static void grant_buff(timerd *td, const char *name, timerd_ns duration, const char *farewell)
{
    timerd_set(td, name,
               TIMERD_TIMER(.clock = "match", .in = duration, .payload = farewell,
                            .on_fire = announce, .on_end = on_timer_end));
}

/* ---- The match: one call changes the speed of every timer on its clock. */

static void on_slow_motion_over(timerd *td, const timerd_timer_end *end, void *data)
{
    if (end->reason == TIMERD_END_CLOSED)
        return;
    on_timer_end(td, end, data);
    timerd_clock_scale(td, "match", 1, NULL);
    say(td, "back to full speed");
}

static void on_critical_hit(timerd *td, const timerd_fire *fire, void *data)
{
    (void)fire;
    (void)data;
    say(td, "a critical hit: slow motion for one real second");
    timerd_clock_scale(td, "match", 0.25, NULL);
    timerd_set(td, "match/slow-motion",
               TIMERD_TIMER(.in = TIMERD_SECONDS(1), .on_end = on_slow_motion_over));
}

static void start_match(timerd *td)
{
    timerd_clock_create(td, "match", TIMERD_EPHEMERAL, NULL);
    timerd_set(td, "match/critical-hit",
               TIMERD_TIMER(.clock = "match", .in = TIMERD_SECONDS(1), .every = TIMERD_SECONDS(10),
                            .on_fire = on_critical_hit, .on_end = on_timer_end));
    grant_buff(td, "player/knight/haste", TIMERD_SECONDS(30), "the knight's haste wears off");
    grant_buff(td, "player/mage/shield", TIMERD_MINUTES(2), "the mage's shield fades");
}

/* ---- The city: a durable timer, which fires into a queue that any process may serve. */

static void on_upgrade_due(timerd *td, const timerd_task *task, void *data)
{
    (void)data;
    say(td, "upgrade complete: %s", (const char *)task->payload);
    timerd_done(td, task->token, NULL, 0);
}

static void on_upgrade_ordered(timerd *td, const timerd_answer *answer, void *data)
{
    if (answer->status != TIMERD_OK)
        on_error(td, answer, data);
    else if (answer->created)
        say(td, "the barracks upgrade begins (timer %" PRIu64 ")", answer->id);
    else
        say(td, "the barracks upgrade goes on from an earlier run");
}

static void start_city(timerd *td)
{
    timerd_request order =
        timerd_set(td, "city/7/barracks",
                   TIMERD_TIMER(.in = TIMERD_SECONDS(3), .queue = "builds/city-7",
                                .payload = "barracks level 2", .if_exists = TIMERD_IF_EXISTS_KEEP));

    timerd_then(td, order, on_upgrade_ordered, NULL);
    timerd_serve(td, "builds/", NULL, on_upgrade_due, NULL);
    timerd_watch_timers(td, "city/", TIMERD_WATCH(.on_timer_end = on_timer_end));
}

/* ---- The loop belongs to the game. timerd gets one call a frame, which never blocks. */

static bool play(timerd *td, timerd_ns duration)
{
    /* Static, since timerd_close still reports the end of their cooldowns. */
    static struct ability strike = {"the knight strikes", "player/knight/strike",
                                    TIMERD_SECONDS(0.8), false};
    static struct ability fireball = {"the mage casts a fireball", "player/mage/fireball",
                                      TIMERD_SECONDS(1.5), false};

    for (timerd_ns played = 0; played < duration; played += FRAME) {
        if (timerd_dispatch(td, 256) < 0)
            return false;
        use_if_ready(td, &strike);
        use_if_ready(td, &fireball);
        nanosleep(&(struct timespec){.tv_nsec = FRAME}, NULL);
    }
    return true;
}

int main(int argc, char **argv)
{
    char *rest = NULL;
    double seconds = argc > 1 ? strtod(argv[1], &rest) : 5;

    if (argc > 2 || (rest && *rest) || !(seconds > 0 && seconds < 1e9)) {
        fprintf(stderr, "usage: arena [SECONDS]\n");
        return 2;
    }

    timerd *td;
    int error = timerd_open(&td, TIMERD_OPTIONS(.space = "arena", .name = "arena",
                                                .on_error = on_error, .on_link = on_link));
    if (error < 0) {
        fprintf(stderr, "arena: cannot reach timerd: %s\n", strerror(-error));
        return 1;
    }

    start_match(td);
    start_city(td);
    bool finished = play(td, TIMERD_SECONDS(seconds));
    if (finished)
        say(td, "the match is over");
    else
        fprintf(stderr, "arena: %s\n", timerd_last_error(td));
    return timerd_close(td) == 0 && finished ? 0 : 1;
}
