#include "tests/sim/scenes/frozen_worker.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <timerd.h>

#include "tests/sim/sim.h"

#define LEASE MS(100)

enum {
    TASKS_MAX = 64,
    STEPS_ALLOWED = 20000,
};

struct crew {
    timerd *pusher;
    timerd *healthy; /* NULL until it comes, and after it has gone */
    timerd *sleeper;
    bool frozen;
    int pushed;
    int ended;
    bool done[2 * TASKS_MAX];
};

static struct crew crew;

static void step(void)
{
    sim_step();
    timerd_dispatch(crew.pusher, 64);
    if (crew.healthy)
        timerd_dispatch(crew.healthy, 64);
    /* An event at a time, so that it may freeze with starts that it has read but not delivered. */
    if (!crew.frozen)
        timerd_dispatch(crew.sleeper, 1);
}

static void step_for(int64_t ns)
{
    for (int64_t end_ns = sim.boottime_ns + ns; sim.boottime_ns < end_ns;)
        step();
}

static void on_start(timerd *td, const timerd_task *task, void *data)
{
    int index;

    (void)data;
    memcpy(&index, task->payload, sizeof index);
    trace("the %s worker starts task %d", td == crew.healthy ? "healthy" : "sleepy", index);
    REQUIRE(!crew.done[index], "a worker started a task whose lease was over long before");
}

static void on_end(timerd *td, const timerd_task_end *end, void *done)
{
    (void)td;
    REQUIRE(end->outcome == TIMERD_OUTCOME_DONE, "a task died beside a frozen worker: %s",
            end->reason);
    *(bool *)done = true;
    crew.ended++;
}

static void push_tasks(void)
{
    int64_t queues = roll(TASKS_MAX) + 1;

    for (int64_t left = roll(TASKS_MAX) + 1; left > 0; left--) {
        int index = crew.pushed++;
        char queue[32];

        snprintf(queue, sizeof queue, "crew/%" PRId64, roll(queues));
        timerd_push(crew.pusher, queue,
                    TIMERD_PUSH(.bytes = &index, .bytes_size = sizeof index, .on_end = on_end,
                                .data = &crew.done[index]));
    }
}

static void await_ends(const char *otherwise)
{
    for (int steps = 0; crew.ended < crew.pushed; steps++) {
        REQUIRE(steps < STEPS_ALLOWED, "%s", otherwise);
        step();
    }
}

static timerd *open_worker(void)
{
    timerd *td = sim_open(NULL);

    timerd_serve(td, "crew/", TIMERD_SERVE(.credit = roll(TASKS_MAX) + 1, .done_on_return = true),
                 on_start, NULL);
    REQUIRE(timerd_sync(td, MS(5000)) == TIMERD_OK, "%s", timerd_last_error(td));
    return td;
}

void play_frozen_worker(void)
{
    crew = (struct crew){.pusher = sim_open(NULL), .sleeper = open_worker()};
    timerd_queue_set(crew.pusher, "crew/",
                     TIMERD_QUEUE(.concurrency = roll(8) + 1, .lease = LEASE, .attempts = 3,
                                  .backoff = TIMERD_EXACTLY(MS(roll(3) * 10))));
    if (one_in(2))
        crew.healthy = open_worker();
    push_tasks();
    step_for(MS(roll(20)));

    trace("a worker freezes");
    crew.frozen = true;
    if (!crew.healthy) {
        step_for(roll(6 * LEASE));
        crew.healthy = open_worker();
    }
    await_ends("a task never reaches the healthy worker");
    timerd_close(crew.healthy);
    crew.healthy = NULL;
    step_for(2 * LEASE);

    trace("the frozen worker wakes");
    crew.frozen = false;
    push_tasks();
    await_ends("a worker that has woken gets no more tasks");
    timerd_close(crew.sleeper);
    timerd_close(crew.pusher);
}
