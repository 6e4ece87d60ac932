#include "tests/sim/fleet/stories.h"

#include <inttypes.h>

#include "tests/sim/fleet/operator.h"
#include "tests/sim/fleet/scribe.h"
#include "tests/sim/paths.h"
#include "tests/sim/scenes/frozen_worker.h"
#include "tests/sim/wire.h"

#define ARENA "arena"
#define A_SECOND MS(1000)
#define PATIENCE MS(5000)

static struct host *another_daemon(const struct host *than)
{
    return &hosts[(than - hosts + 1 + roll(DAEMONS - 1)) % DAEMONS];
}

static void step_for(int64_t ns)
{
    for (int64_t end_ns = sim.boottime_ns + ns; sim.boottime_ns < end_ns;)
        sim_step();
}

/* ---- A space changes hands ------------------------------------------------------------------- */

static struct scribe *owner_comes_after_guests(struct host *home)
{
    scribe_open(another_daemon(home), GUEST);
    scribes_await_service(A_SECOND, "a guest came");
    for (struct host *host = hosts; host < hosts + HOSTS; host++)
        scribe_open(host, one_in(4) ? LOOKER : GUEST);
    scribes_await_service(A_SECOND, "more guests came");
    step_for(roll(A_SECOND / 2));

    struct scribe *owner = scribe_open(home, OWNER);

    scribes_await_service(A_SECOND, "an owner came");
    scribes_await_service(A_SECOND, "the space went to its owner");
    REQUIRE(cluster_find_holder(ARENA) == home, "an owner is relayed");
    path_reach(PATH_GUESTS_YIELD_TO_OWNER);
    return owner;
}

/* The owner stalls until guests have taken its space to another daemon, if they do. */
static void owners_daemon_restarts(struct scribe *owner)
{
    int64_t down_ns = roll(2 * SPACE_LEASE);

    owner->stalled = true;
    if (one_in(2))
        cluster_kill(owner->host, down_ns);
    else
        cluster_stop(owner->host, down_ns);
    step_for(down_ns);
    scribes_await_service(SPACE_LEASE + A_SECOND, "the owner's daemon restarted");
    path_reach_if(cluster_find_holder(ARENA) != owner->host, PATH_OWNER_RESUMES_AFTER_GUESTS);
    owner->stalled = false;
    scribes_await_service(A_SECOND, "the owner woke");
    scribes_await_service(A_SECOND, "the space went back to its owner");
}

/* The owner is left stalled if its space has gone to another daemon. */
static void guests_take_over(struct scribe *owner)
{
    owner->stalled = true;
    cluster_stop(owner->host, A_SECOND / 2);
    step_for(A_SECOND / 2);
    scribes_await_service(A_SECOND, "the owner's daemon stopped");
    owner->stalled = cluster_find_holder(ARENA) != owner->host;
    scribes_await_service(A_SECOND, "the owner's daemon came back");
}

/* With no owner at the daemon, a drain must leave the tenure of one elsewhere alone. */
static void holder_is_drained(struct scribe *owner)
{
    struct host *holder = cluster_find_holder(ARENA);

    operator_do(holder, DRAIN);
    scribes_await_service(A_SECOND, "a drain");
    REQUIRE(cluster_find_holder(ARENA) != holder, "a daemon that is drained serves a space");
    REQUIRE(owner->has_lost == (holder == owner->host), "an owner has outlasted a drain");
    path_reach(owner->has_lost ? PATH_DRAIN_ENDS_OWNER : PATH_DRAIN_SPARES_OWNER_ELSEWHERE);
    operator_do(holder, UNDO);
}

/*
 * A relay gives up on a link, whose bytes then arrive after its guest has connected again and had
 * its request answered, and perhaps has left.
 */
static void hello_comes_late(struct host *host)
{
    wires_silence_next(2 * SPACE_LEASE);

    struct scribe *guest = scribe_open(host, GUEST);

    scribe_ask(guest);
    step_for(2 * SPACE_LEASE - A_SECOND / 4);
    REQUIRE(guest->unanswered == 0, "a guest waits for a link that has fallen silent");
    if (one_in(2))
        scribe_close(guest);
    /* So that the holder knows the host's key, and handles the Hello before the link's end. */
    scribe_open(host, GUEST);
    step_for(A_SECOND / 2);
    REQUIRE(guest->welcomes == 1, "a late Hello has ended a newer connection");
    path_reach(PATH_GUEST_OUTLASTS_LATE_HELLO);
}

/* The guest gives up on a connection whose relay goes on waiting, and has left by its Welcome. */
static void welcome_comes_late(struct host *host)
{
    wires_silence_next(SPACE_LEASE / 2);

    struct scribe *guest = scribe_open(host, GUEST);

    scribe_ask(guest);
    step_for(SPACE_LEASE / 8);
    wires_cut_greeting(host);
    step_for(SPACE_LEASE / 4);
    REQUIRE(guest->unanswered == 0, "a guest that has connected again is not served");
    scribe_close(guest);
    step_for(SPACE_LEASE / 2);
    path_reach(PATH_GUEST_LEAVES_BEFORE_WELCOME);
}

static void play_changing_hands(void)
{
    scribes_begin(ARENA);

    struct scribe *owner = owner_comes_after_guests(&hosts[roll(DAEMONS)]);

    if (one_in(4))
        hello_comes_late(another_daemon(owner->host));
    if (one_in(4))
        welcome_comes_late(another_daemon(owner->host));
    if (one_in(2))
        owners_daemon_restarts(owner);
    if (one_in(2))
        guests_take_over(owner);
    holder_is_drained(owner);
    owner->stalled = false;
    scribes_await_service(A_SECOND, "a drain was undone");
    scribes_end();
}

/* ---- A guest that is relayed ----------------------------------------------------------------- */

struct worker {
    int starts;
    timerd_token token;
    uint64_t fires;
};

static void on_start(timerd *td, const timerd_task *task, void *data)
{
    struct worker *worker = data;

    (void)td;
    worker->starts++;
    worker->token = task->token;
}

static void on_fire(timerd *td, const timerd_fire *fire, void *data)
{
    struct worker *worker = data;

    (void)td;
    REQUIRE(fire->n == ++worker->fires, "a fire is lost behind a relay, or came twice");
}

static void succeed(timerd *td, timerd_request request)
{
    REQUIRE(timerd_wait(td, request, PATIENCE, NULL) == TIMERD_OK, "%s", timerd_last_error(td));
}

/*
 * The worker stalls for longer than any daemon waits for another, but within its task's lease. It
 * may have a timer whose fires fill every buffer on their way.
 */
static void play_stalled_worker(void)
{
    static const char payload[1024];
    struct host *host = sim.host;
    struct worker worker = {0};
    timerd *td = sim_open(NULL);
    uint64_t fires = one_in(2) ? 1000 : 1;

    succeed(td, timerd_queue_set(td, "patient", TIMERD_QUEUE(.lease = 4 * PATIENCE)));
    succeed(td, timerd_serve(td, "patient", NULL, on_start, &worker));
    succeed(td, timerd_push(td, "patient", NULL));
    succeed(td, timerd_set(td, "flood",
                           TIMERD_TIMER(.in = MS(100), .every = MS(1), .count = fires,
                                        .missed = TIMERD_MISSED_ALL, .bytes = payload,
                                        .bytes_size = sizeof payload, .on_fire = on_fire,
                                        .data = &worker)));
    REQUIRE(worker.starts == 1, "a task does not reach a worker behind a relay");
    trace("a worker stalls");
    for (int64_t end_ns = sim.boottime_ns + 2 * PATIENCE; sim.boottime_ns < end_ns;) {
        sim_run_daemons(MS(10));
        sim_step();
    }
    sim.host = host;
    succeed(td, timerd_done(td, worker.token, NULL, 0));
    for (int64_t end_ns = sim.boottime_ns + PATIENCE; worker.fires < fires; sim_step()) {
        REQUIRE(sim.boottime_ns < end_ns, "a worker that has woken does not get its fires");
        timerd_dispatch(td, 64);
    }
    REQUIRE(worker.starts == 1, "a worker that stalled within its lease has lost its task");
    path_reach(PATH_STALLED_WORKER_KEEPS_TASK);
    timerd_close(td);
}

static void play_reading_time_left(void)
{
    int64_t opened_ns = sim.boottime_ns;
    timerd *td = sim_open(NULL);
    struct worker worker = {0};
    timerd_ns left;

    succeed(td,
            timerd_set(td, "hour",
                       TIMERD_TIMER(.in = TIMERD_HOURS(1), .on_fire = on_fire, .data = &worker)));

    int64_t round_trip_ns = sim.boottime_ns - opened_ns;

    REQUIRE(timerd_left(td, "hour", &left) == 0 && left <= TIMERD_HOURS(1) + round_trip_ns &&
                left >= TIMERD_HOURS(1) - 2 * round_trip_ns,
            "a guest on another boot clock reads %" PRId64 " ns left of an hour", left);
    path_reach(PATH_GUEST_READS_TIME_LEFT);
    timerd_close(td);
}

void play_stories(void)
{
    struct host *holder = cluster_find_holder("default");

    REQUIRE(holder, "nobody serves the players");
    sim.host = one_in(3) ? &hosts[LAPTOP] : another_daemon(holder);
    play_reading_time_left();
    if (one_in(4))
        play_stalled_worker();
    if (one_in(3))
        play_frozen_worker();
    if (one_in(2))
        play_changing_hands();
}
