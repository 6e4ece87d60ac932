#include "tests/sim/scenes/mass_mail.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "tests/sim/paths.h"
#include "tests/sim/scenes/scene.h"
#include "tests/sim/sim.h"

#define CLOCK "mail"
#define BURST MS(10) /* the most idle time that a rate makes up for */
#define LEASE MS(1000)

enum {
    QUEUES = 3,
    SLOW_QUEUE = 0,
    ALL_QUEUES = -1,
    WAVES = 2,
    TASKS_PER_WAVE = 18,
    STARTS_MAX = 4096,
};

static const char *const queue_names[QUEUES] = {"mail/0", "mail/1", "mail/2"};

/* The handle hears of starts and advances in order, so it can tell between which readings one was.
 */
struct start {
    int queue;
    int64_t earliest;
    int64_t latest;
};

static struct mail {
    timerd *td;
    int64_t interval;      /* between the group's starts */
    int64_t slow_interval; /* between those of SLOW_QUEUE, or 0 if it has no rate of its own */
    int64_t now;           /* by the advances that have been answered */
    int64_t goal;          /* by those that have been sent */
    uint64_t crashes;      /* when the scene began */
    uint64_t outages;      /* when the wave began */
    int waiting[QUEUES];   /* tasks that have not started yet */
    int unfinished;        /* tasks whose report has not been answered "ok" */
    struct start starts[STARTS_MAX];
    int start_count;
    int packs;
} mail;

/*
 * Checks each stretch of time that ends with the newest start. The daemon does not store each start
 * of a rate that is faster than one in BURST, so such a rate may have one more burst after a crash
 * or a pack.
 */
static void check_pace(int queue, int64_t interval)
{
    int64_t latest = mail.starts[mail.start_count - 1].latest;
    int64_t bursts =
        1 + (interval < BURST ? (int64_t)(sim.crashes - mail.crashes) + mail.packs : 0);
    int64_t gaps = 0;

    for (int i = mail.start_count - 1; i >= 0; i--) {
        if (queue == ALL_QUEUES || mail.starts[i].queue == queue)
            REQUIRE(gaps++ * interval <= latest - mail.starts[i].earliest + bursts * BURST,
                    "%" PRId64 " tasks started within %" PRId64 " ns, at a rate of one in %" PRId64,
                    gaps, latest - mail.starts[i].earliest, interval);
    }
}

static void on_done(timerd *td, const timerd_answer *answer, void *data)
{
    (void)td;
    (void)data;
    mail.unfinished -= answer->status == TIMERD_OK;
}

static void on_start(timerd *td, const timerd_task *task, void *data)
{
    int queue = task->queue[strlen("mail/")] - '0';

    (void)data;
    trace("mail %" PRIu64 " of %s starts, between %" PRId64 " and %" PRId64, task->token.task,
          task->queue, mail.now, mail.goal);
    REQUIRE(mail.start_count < STARTS_MAX, "too many starts");
    REQUIRE(task->attempt == 1 || mail.outages != sim.outages,
            "waiting for a rate has cost an attempt");
    mail.starts[mail.start_count++] = (struct start){queue, mail.now, mail.goal};
    mail.waiting[queue]--;
    check_pace(ALL_QUEUES, mail.interval);
    if (queue == SLOW_QUEUE && mail.slow_interval) {
        check_pace(queue, mail.slow_interval);
        path_reach(PATH_RATE_OF_QUEUE_AND_GROUP);
    }
    timerd_then(td, timerd_done(td, task->token, NULL, 0), on_done, NULL);
}

/* Returns false if a full disk has refused it. */
static bool advance(int64_t by)
{
    mail.goal += by;

    bool moved = scene_await(mail.td, timerd_clock_advance(mail.td, CLOCK, by, NULL));

    mail.now = mail.goal = moved ? mail.goal : mail.now;
    return moved;
}

static bool all_queues_have(int tasks)
{
    for (int queue = 0; queue < QUEUES; queue++) {
        if (mail.waiting[queue] < tasks)
            return false;
    }
    return true;
}

static void check_turns(int first)
{
    int counts[QUEUES] = {0};

    for (int i = first; i < mail.start_count; i++)
        counts[mail.starts[i].queue]++;
    for (int queue = mail.slow_interval ? SLOW_QUEUE + 1 : 0; queue < QUEUES; queue++)
        REQUIRE(abs(counts[queue] - counts[QUEUES - 1]) <= 1,
                "the queues that share a rate do not take turns");
    path_reach(PATH_RATE_IS_SHARED);
}

static void advance_through_backlog(void)
{
    int64_t intervals = roll(5) + 1;
    bool has_backlog = all_queues_have((int)intervals);
    int first = mail.start_count;

    if (!advance(intervals * mail.interval) || !has_backlog || mail.outages != sim.outages)
        return;
    REQUIRE(mail.start_count - first >= intervals, "%d tasks started in the time of %" PRId64,
            mail.start_count - first, intervals);
    if (all_queues_have(1))
        check_turns(first);
}

static void on_pushed(timerd *td, const timerd_answer *answer, void *waiting)
{
    (void)td;
    if (answer->status != TIMERD_OK) {
        --*(int *)waiting;
        mail.unfinished--;
    }
}

static void play_wave(void)
{
    uint64_t crashes = sim.crashes;

    mail.outages = sim.outages;
    for (int i = 0; i < TASKS_PER_WAVE; i++) {
        int queue = i % QUEUES;

        mail.waiting[queue] = i < QUEUES ? 1 : mail.waiting[queue] + 1;
        mail.unfinished++;
        timerd_then(mail.td, timerd_push(mail.td, queue_names[queue], NULL), on_pushed,
                    &mail.waiting[queue]);
    }
    advance(0);
    for (int round = 0; mail.unfinished > 0; round++) {
        if (one_in(20)) {
            mail.packs++;
            path_reach_if(scene_pack_and_put_back(mail.td, "mail/"), PATH_PACK_WITH_RATE);
        }
        /* A task whose start was lost in a crash comes again only once its lease has run out. */
        if (round > TASKS_PER_WAVE / 2)
            advance(LEASE / 2);
        else
            advance_through_backlog();
    }
    path_reach_if(crashes != sim.crashes, PATH_RATE_MEETS_CRASH);
}

static void set_up(void)
{
    timerd *td = mail.td;
    int64_t rate = roll(4) + 1;

    mail.interval = MS(roll(30) + 1);
    mail.slow_interval = one_in(2) ? mail.interval * (roll(3) + 3) : 0;
    INSIST(td, timerd_clock_create(td, CLOCK, TIMERD_DURABLE, TIMERD_CLOCK(.manual = true)));
    INSIST(td, timerd_queue_set(td, "mail/",
                                TIMERD_QUEUE(.rate = rate, .rate_period = rate * mail.interval,
                                             .concurrency = TASKS_PER_WAVE, .lease = LEASE,
                                             .lease_clock = CLOCK, .backoff = TIMERD_ZERO,
                                             .attempts = TIMERD_FOREVER)));
    if (mail.slow_interval)
        INSIST(td, timerd_queue_set(td, queue_names[SLOW_QUEUE],
                                    TIMERD_QUEUE(.rate = 1, .rate_period = mail.slow_interval)));
    INSIST(td, timerd_serve(td, "mail/", NULL, on_start, NULL));
}

void play_mass_mail(void)
{
    scene_begin();
    mail = (struct mail){.td = scene_open(), .crashes = sim.crashes};
    set_up();
    for (int wave = 0; wave < WAVES; wave++) {
        if (one_in(2))
            path_reach_if(advance(MS(5000)), PATH_RATE_AFTER_IDLING);
        play_wave();
    }
    scene_end();
}
