#include "tests/sim/bystander.h"

#include <stdio.h>
#include <stdlib.h>
#include <timerd.h>

#include "tests/sim/sim.h"
#include "tests/sim/wire.h"

#define PERIOD MS(20)

enum {
    /* The daemon's turns in which a due pulse must arrive, whatever else there is to do. */
    TURNS_ALLOWED = 12,
    APPOINTMENTS_MAX = 64,
};

struct appointment {
    int64_t not_before_ns;
    bool owed;
    bool fired;
};

static struct host *host;
/* Two handles, so that the one with the pulse does nothing durable. */
static timerd *pulse;
static timerd *planner;
static bool pulse_is_up;
static int64_t first_ns; /* when the first pulse is due, in boot time */
static int64_t last_pulse_ns;
static uint64_t pulses;
static int turns_overdue;
static struct appointment appointments[APPOINTMENTS_MAX];
static int appointment_count;

static void on_link(timerd *td, const timerd_link *link, void *data)
{
    (void)td;
    (void)data;
    pulse_is_up = link->up;
}

static void on_pulse(timerd *td, const timerd_fire *fire, void *data)
{
    (void)td;
    (void)data;
    REQUIRE(fire->n == pulses + fire->missed + 1, "a pulse came twice, or is not counted");
    pulses = fire->n;
    /* Behind a relay, the library knows `first_ns` only to within a round trip. */
    REQUIRE(sim.boottime_ns + (simulation.is_fleet ? PERIOD : 0) >=
                first_ns + (int64_t)(pulses - 1) * PERIOD,
            "a pulse is early");
    last_pulse_ns = sim.boottime_ns;
    turns_overdue = 0;
}

static void on_appointment(timerd *td, const timerd_task *task, void *data)
{
    struct appointment *appointment = &appointments[strtol(task->payload, NULL, 10)];

    (void)td;
    (void)data;
    /* Across a reboot the daemon has only the date to go by, and that may have been stepped. */
    REQUIRE(sim.downtime_is_guessed || sim.boottime_ns >= appointment->not_before_ns,
            "a durable timer fired early");
    appointment->fired = true;
}

static void on_set(timerd *td, const timerd_answer *answer, void *data)
{
    (void)td;
    ((struct appointment *)data)->owed = answer->status == TIMERD_OK;
}

static void ignore(timerd *td, const timerd_answer *answer, void *data)
{
    (void)td;
    (void)answer;
    (void)data;
}

static void start_pulse(void)
{
    timerd_ns left;

    pulses = 0;
    turns_overdue = 0;
    wires_favour(true);
    timerd_open(&pulse,
                TIMERD_OPTIONS(.socket = "sim", .guest = simulation.is_fleet, .on_link = on_link));
    wires_favour(false);
    timerd_wait(pulse, timerd_every(pulse, "pulse", PERIOD, on_pulse, NULL), MS(1000), NULL);
    REQUIRE(timerd_left(pulse, "pulse", &left) == 0, "the pulse was not set");
    first_ns = sim.boottime_ns + left;
}

void bystander_open(void)
{
    host = sim.host;
    appointment_count = 0;
    start_pulse();
    timerd_open(&planner,
                TIMERD_OPTIONS(.socket = "sim", .guest = simulation.is_fleet, .on_error = ignore));
    timerd_queue_set(
        planner, "appointments",
        TIMERD_QUEUE(.lease = MS(500), .backoff = TIMERD_ZERO, .attempts = TIMERD_FOREVER));
    timerd_serve(planner, "appointments", TIMERD_SERVE(.done_on_return = true), on_appointment,
                 NULL);
    timerd_sync(planner, MS(1000));
}

void bystander_close(void)
{
    sim.host = host;
    timerd_close(pulse);
    timerd_close(planner);
}

void bystander_run(void)
{
    sim.host = host;
    timerd_dispatch(planner, 64);
    wires_favour(true);
    timerd_dispatch(pulse, 64);
    wires_favour(false);

    bool overdue = sim.boottime_ns >= first_ns + (int64_t)pulses * PERIOD;

    turns_overdue =
        overdue && pulse_is_up && host->running && !simulation.is_fleet ? turns_overdue + 1 : 0;
    REQUIRE(turns_overdue <= TURNS_ALLOWED, "the bystander's pulse is held up");
}

void bystander_set_durable_timer(void)
{
    int64_t delay = MS(roll(800));
    char number[16];

    if (appointment_count == APPOINTMENTS_MAX)
        return;
    sim.host = host;
    snprintf(number, sizeof number, "%d", appointment_count);
    appointments[appointment_count] = (struct appointment){sim.boottime_ns + delay, true, false};
    timerd_then(planner,
                timerd_set(planner, NULL,
                           TIMERD_TIMER(.in = delay, .queue = "appointments", .payload = number)),
                on_set, &appointments[appointment_count++]);
}

bool bystander_is_settled(void)
{
    for (int i = 0; i < appointment_count; i++) {
        if (appointments[i].owed && !appointments[i].fired)
            return false;
    }
    return sim.boottime_ns - last_pulse_ns < MS(500);
}
