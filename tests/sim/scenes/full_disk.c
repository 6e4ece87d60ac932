#include "tests/sim/scenes/full_disk.h"

#include <inttypes.h>
#include <stdio.h>
#include <timerd.h>

#include "tests/sim/machine.h"
#include "tests/sim/sim.h"

enum {
    TIMERS_MAX = 1 << 14,
    PAYLOAD_MAX = 1024,
    WINDOW = 4, /* requests that are unanswered at once */
    STEPS_ALLOWED = 20000,
};

struct filler {
    timerd *td;
    int64_t calm;
    int unanswered;
    bool refused;
    bool exists[TIMERS_MAX];
    int named; /* timers that it has tried to set */
};

static struct filler filler;

static void step(void)
{
    machine_cause_outages(filler.calm);
    sim_step();
    REQUIRE(timerd_dispatch(filler.td, 64) >= 0, "%s", timerd_last_error(filler.td));
}

static void await_answers(int most_unanswered)
{
    for (int steps = 0; filler.unanswered > most_unanswered; steps++) {
        REQUIRE(steps < STEPS_ALLOWED, "a request is never answered on a full disk");
        step();
    }
}

static const char *name_of(int index)
{
    static char name[40];

    snprintf(name, sizeof name, "filler/stock/%d", index);
    return name;
}

static void on_set(timerd *td, const timerd_answer *answer, void *exists)
{
    (void)td;
    REQUIRE(answer->status == TIMERD_OK || answer->status == TIMERD_UNAVAILABLE, "a set got %s",
            answer->message);
    filler.unanswered--;
    filler.refused = answer->status != TIMERD_OK;
    *(bool *)exists = !filler.refused;
}

static void set_next(void)
{
    static const char payload[PAYLOAD_MAX];
    int index = filler.named++;

    REQUIRE(index < TIMERS_MAX, "the store takes timers without end, or never again");
    filler.unanswered++;
    timerd_then(filler.td,
                timerd_set(filler.td, name_of(index),
                           TIMERD_TIMER(.in = TIMERD_DAYS(999), .queue = "never", .bytes = payload,
                                        .bytes_size = (size_t)roll(PAYLOAD_MAX))),
                on_set, &filler.exists[index]);
}

static void on_cancelled(timerd *td, const timerd_answer *answer, void *exists)
{
    (void)td;
    REQUIRE(answer->status == TIMERD_OK, "a cancel on a full disk got %s", answer->message);
    filler.unanswered--;
    *(bool *)exists = false;
}

static void cancel_most(void)
{
    for (int index = 0; index < filler.named; index++) {
        if (!filler.exists[index] || index % 5 == 0)
            continue;
        filler.unanswered++;
        timerd_then(filler.td, timerd_cancel(filler.td, name_of(index), NULL), on_cancelled,
                    &filler.exists[index]);
        await_answers(WINDOW);
    }
    await_answers(0);
}

static void await_room(void)
{
    for (int tries = 0; tries == 0 || filler.refused; tries++) {
        REQUIRE(tries < 100, "the store stays full after most of its timers were cancelled");
        for (int i = 0; i < tries; i++)
            step();
        set_next();
        await_answers(0);
    }
}

static void ignore_task(timerd *td, const timerd_task *task, void *data)
{
    (void)td;
    (void)task;
    (void)data;
}

static const timerd_answer *ask(timerd_request request)
{
    const timerd_answer *answer = NULL;

    REQUIRE(timerd_wait(filler.td, request, MS(60000), &answer) == TIMERD_OK, "%s",
            answer ? answer->message : timerd_last_error(filler.td));
    return answer;
}

static void start_repeating_timers(void)
{
    for (int64_t left = roll(3) + 1; left > 0; left--) {
        char name[40];

        snprintf(name, sizeof name, "filler/beat/%" PRId64, left);
        ask(timerd_set(filler.td, name,
                       TIMERD_TIMER(.every = MS(roll(20) + 2), .queue = "filler")));
    }
    /* Without a worker, the periods merge into tasks that wait, which is written down too. */
    if (one_in(2))
        ask(timerd_serve(filler.td, "filler", TIMERD_SERVE(.done_on_return = true), ignore_task,
                         NULL));
}

static void audit_stock(void)
{
    uint64_t expected = 0;
    uint64_t listed = ask(timerd_list_timers(filler.td, "filler/stock/", NULL, NULL, NULL))->count;

    for (int index = 0; index < filler.named; index++)
        expected += filler.exists[index];
    REQUIRE(listed == expected, "the full disk has %" PRIu64 " timers of %" PRIu64, listed,
            expected);
}

void play_full_disk(void)
{
    filler = (struct filler){.td = sim_open(NULL), .calm = 100 + roll(2000)};
    if (one_in(2))
        start_repeating_timers();
    /* What the players have stored stays, so it must be a small part. */
    machine.disk.capacity = 8 * machine.disk.used + (uint64_t)(roll(256) + 256) * 1024;
    trace("the disk holds %" PRIu64 " bytes", machine.disk.capacity);

    sim.rough = true;
    while (!filler.refused) {
        set_next();
        await_answers(WINDOW);
    }
    trace("the disk is full after %d timers", filler.named);
    for (int64_t steps = roll(1000); steps > 0; steps--)
        step();
    await_answers(0);
    cancel_most();
    await_room();

    sim.rough = false;
    machine_crash();
    machine_start(false);
    audit_stock();
    ask(timerd_cancel(filler.td, "filler/", NULL));
    timerd_close(filler.td);
    machine.disk.capacity = 0;
}
