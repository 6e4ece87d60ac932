/*
 * Mixed requests from clients that come, stall and go, checked against what must always hold.
 * A failure names its seed as the iteration. TIMERD_TEST_SEEDS sets how many are tried.
 */
#include <stdlib.h>

#include "daemon/core/inspect/history.h"
#include "daemon/core/inspect/listing.h"
#include "daemon/core/space_run.h"
#include "tests/unit/core/random_requests.h"

enum {
    STEPS = 4000,
    SEEDS = 20,
};

/* What became of a tracked timer or task. */
struct fate {
    uint64_t client_id; /* 0 if the tag was not taken */
    uint64_t n;
    bool ended;
};

static struct actor *const actors[] = {&game, &other, &admin};
static struct listing *listings[sizeof actors / sizeof(struct actor *)];
static enum list_subject subjects[sizeof actors / sizeof(struct actor *)];
static struct fate fates[TAGS_MAX];
static uint64_t last_fence;

static void note_tracked(struct actor *actor, uint64_t tag)
{
    fates[tag].client_id = actor->client->id;
}

static void note_end(uint64_t tag)
{
    REQUIRE(!fates[tag].ended);
    fates[tag].ended = true;
}

static void check_fire(const struct actor *actor, const struct timer *timer,
                       const struct fire *fire)
{
    struct fate *fate = &fates[timer->tag];
    char name[NAME_SIZE];

    REQUIRE(fate->client_id == actor->client->id && !fate->ended);
    REQUIRE(fire->due_ns <= fire->now_ns && fire->dt_ns >= 0);
    REQUIRE(fate->n == 0 || fire->n == fate->n + fire->missed + 1);
    fate->n = fire->n;
    if (fire->last)
        note_end(timer->tag);
    if (fire->forced)
        return;
    REQUIRE(client_is_reading(actor->client));
    REQUIRE(!timer->paused && !clock_is_stopped(timer_clock(timer)));
    REQUIRE(!clock_is_removed(timer_clock(timer)));
    REQUIRE(!pauses_covering(actor->client, name_entry_path(&timer->entry, name),
                             timer->alarm.priority));
}

static void read_everything(struct client *client)
{
    client_resume(client);
    space_begin_request(client);
    space_conclude(client, &(struct result){0});
}

static void check_start(const struct actor *actor, const struct task *task)
{
    const struct settings *settings = queue_settings(task->queue);

    REQUIRE(client_takes_tasks(actor->client) && task->fence > last_fence);
    REQUIRE(!settings->paused && task->queue->running <= settings->value[SETTING_CONCURRENCY]);
    REQUIRE(task->worker ? task->worker->in_hand <= task->worker->credit
                         : task->pusher == actor->client);
    REQUIRE(!task->ephemeral || !task->pusher->gone);
    last_fence = task->fence;
}

static void check_event(struct actor *actor, const struct event *event)
{
    if (event->type == EVENT_FIRE && !event->watched)
        check_fire(actor, event->fire.timer, event->fire.fire);
    else if (event->type == EVENT_GONE && !event->watched)
        note_end(event->gone.timer->tag);
    else if (event->type == EVENT_START)
        check_start(actor, event->start);
    else if (event->type == EVENT_END && event->end.pushed)
        note_end(event->end.task->tag);
}

static uint64_t check_timers_at_rest(struct client *owner)
{
    struct name_walk walk;
    char name[NAME_SIZE];

    name_walk_start(&walk, &owner->timers, bytes_of("/"));
    for (struct timer *timer; (timer = name_walk_next(&walk));) {
        struct bytes path = name_entry_path(&timer->entry, name);

        REQUIRE(timer->pause_count == pauses_covering(owner, path, timer->alarm.priority));
        REQUIRE(heap_key(&timer_timeline(timer)->heap, &timer->alarm) == timer_deadline(timer));
        REQUIRE(timer_phase(timer) != PHASE_ARMED || timer_left(timer) > 0 ||
                clock_root(timer_clock(timer))->manual);
    }
    return owner->timers.count;
}

static void check_queue_at_rest(struct queue *queue)
{
    uint32_t in_state[TASK_DEAD + 1] = {0};
    const struct task *next = queue_next_task(queue);
    void *routes[NAME_COVERING_MAX];
    char name[NAME_SIZE];
    size_t count = name_tree_covering(&world.space->queues.routes,
                                      name_entry_path(&queue->entry, name), routes);

    list_for_each(task, &queue->tasks, struct task, queue_link) {
        /* A barrier that waits has a live task before it. */
        REQUIRE(task->kind != TASK_BARRIER ||
                in_state[TASK_WAITING] + in_state[TASK_RUNNING] + in_state[TASK_RETRYING] > 0);
        in_state[task->state]++;
    }
    REQUIRE(queue->running == in_state[TASK_RUNNING] && queue->dead == in_state[TASK_DEAD]);
    REQUIRE(queue->retrying == in_state[TASK_RETRYING]);
    REQUIRE(queue->live == in_state[TASK_WAITING] + queue->running + queue->retrying);
    /* What could start is waiting for a rate, or for a worker with credit. */
    if (next && next->kind != TASK_SLEEP && rate_holding_up(queue))
        return;
    REQUIRE(!next || next->kind == TASK_WORK);
    for (size_t i = 0; next && i < count; i++) {
        list_for_each(worker, &((struct route *)routes[i])->workers, struct worker, route_link)
            REQUIRE(worker->in_hand >= worker->credit);
    }
}

static uint64_t count_forecast(void)
{
    struct due_histogram due_histogram = {0};

    while (due_histogram_step(&due_histogram, world.space))
        continue;

    uint64_t count = due_histogram.later + due_histogram.stopped;

    for (size_t i = 0; i < COUNT_OF(due_histogram.hours); i++)
        count += due_histogram.hours[i];
    return count;
}

/* Lets everybody read and all work finish, and then checks the whole space. */
static void check_at_rest(void)
{
    struct space *space = world.space;
    struct name_walk walk;

    list_for_each(client, &space->clients.all, struct client, link) {
        ((struct actor *)client->context)->fires_until_slow = 0;
        client_resume(client);
    }
    run_until_idle();
    /* Leases may have run out meanwhile. */
    list_for_each(client, &space->clients.all, struct client, link)
        read_everything(client);
    run_until_idle();
    REQUIRE(list_is_empty(&space->jobs.all) && space->clocks.removals == 0 &&
            list_is_empty(&space->clients.waiting));

    uint64_t timers = check_timers_at_rest(&space->durable);
    uint64_t queues = 0;

    list_for_each(client, &space->clients.all, struct client, link)
        timers += check_timers_at_rest(client);
    name_walk_start(&walk, &space->queues.by_name, bytes_of("/"));
    for (struct queue *queue; (queue = name_walk_next(&walk)); queues += queue_exists(queue))
        check_queue_at_rest(queue);
    REQUIRE(timers == space->totals.timers && queues == space->totals.queues);
    REQUIRE(timers == count_forecast());
    REQUIRE(count_rows(&game, LIST_CLOCKS, OF("all", "/")) == space->totals.clocks + 2);
}

static void close_listing(size_t who)
{
    if (listings[who])
        listing_close(listings[who]);
    listings[who] = NULL;
}

static void check_row(enum list_subject subject, const void *row)
{
    const struct cause *cause = row;
    const struct history_entry *history_entry = row;

    if (subject == LIST_CAUSES)
        REQUIRE(cause->word && cause->size > 0 && cause->size == strlen(cause->text));
    if (subject == LIST_HISTORY)
        REQUIRE(!name_check_path(history_entry->name) &&
                history_action_name(history_entry->action));
}

static void read_listing(struct dice *dice, size_t who)
{
    struct list_request request = random_listing(dice, actors[who]);
    struct result ignored;
    void *row;

    if (!listings[who]) {
        listings[who] = listing_open(actors[who]->client, &request, &ignored);
        subjects[who] = request.subject;
    }
    for (int i = 0; i < 400 && listings[who]; i++) {
        if (!listing_step(listings[who], &row))
            close_listing(who);
        else if (row)
            check_row(subjects[who], row);
    }
}

static void reconnect(size_t who)
{
    close_listing(who);
    leave(actors[who]);
    join(actors[who], who == 0 ? "game" : "other");
}

static void take_step(struct dice *dice)
{
    size_t who = random_below(&dice->state, 3);
    struct actor *actor = actors[who];
    uint32_t chance = random_below(&dice->state, 400);

    if (chance < 1)
        check_at_rest();
    else if (chance < 4)
        reconnect(who);
    else if (chance < 7)
        actor->fires_until_slow = 1 + random_below(&dice->state, 300);
    else if (chance < 8)
        actor->client->backlog = BACKLOG_OVERRUN;
    else if (chance < 9)
        step_date_at_random(dice);
    else if (chance < 25)
        read_everything(actor->client);
    else if (chance < 40)
        read_listing(dice, who);
    else if (chance < 60)
        elapse(random_below(&dice->state, 500000000));
    else if (chance < 110 || actor->client->job || list_is_linked(&actor->client->waiting_link))
        run_pass();
    else
        send_random_request(dice, actor);
}

/* Ends every timer and task, after which each tag of a client that is still here has had its end.
 */
static void check_all_ends(uint64_t last_tag)
{
    static const char *const queues[] = {"q/1", "q/2", "r"};

    DO(&game, timer_cancel, CANCEL(OF("all", "/")));
    for (size_t i = 0; i < COUNT_OF(queues); i++)
        DO(&game, queue_clear, bytes_of(queues[i]), bytes_of(NULL));
    for (uint64_t tag = 1; tag <= last_tag; tag++) {
        REQUIRE(fates[tag].client_id || !fates[tag].ended);
        REQUIRE(fates[tag].ended || !client_find(world.space, fates[tag].client_id));
    }
}

START_TEST(invariants_hold_under_mixed_requests)
{
    struct dice dice = {.state = (uint64_t)_i, .note_tracked = note_tracked};

    memset(fates, 0, sizeof fates);
    last_fence = 0;
    world.observer = check_event;
    world.core.history = history_new(0);
    for (int step = 0; step < STEPS; step++)
        take_step(&dice);
    for (size_t who = 0; who < 3; who++)
        close_listing(who);
    check_at_rest();
    check_all_ends(dice.last_tag);
    ck_assert(world.space->counters.fires > 0 && last_fence > 0);
}
END_TEST

Suite *test_suite(void)
{
    const char *seeds = getenv("TIMERD_TEST_SEEDS");
    Suite *suite = suite_create("random");
    TCase *tcase = tcase_create("random");

    tcase_set_timeout(tcase, 30);
    tcase_add_checked_fixture(tcase, world_setup, world_teardown);
    tcase_add_loop_test(tcase, invariants_hold_under_mixed_requests, 0,
                        seeds ? (int)strtol(seeds, NULL, 10) : SEEDS);
    suite_add_tcase(suite, tcase);
    return suite;
}
