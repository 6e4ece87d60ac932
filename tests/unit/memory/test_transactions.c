/*
 * Transactions through the library, the service and the log, with random steps and with crashes.
 *
 * Each seed is played twice: once with transactions, and once with the steps of the accepted ones
 * made singly, and those of the refused ones left out. After every round the two spaces must list
 * the same, and each step must have had the same answer.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <timerd.h>

#include "daemon/core/queue/task.h"
#include "daemon/service/space_host.h"
#include "tests/support/suite.h"
#include "tests/unit/memory/faults.h"
#include "tests/unit/memory/rig.h"
#include "tests/unit/memory/snapshot.h"

#define PICK(array) (array)[roll(sizeof(array) / sizeof *(array))]
#define HOURS TIMERD_HOURS

enum {
    SEEDS = 300,
    ROUNDS = 30,
    STEPS_MAX = 5,
    TASKS_MAX = 256,
};

static const char *const timer_names[] = {"a/deep/1", "a/2", "a/3", "b/1", "lone"};
static const char *const clock_names[] = {"game", "buff/1", "buff/2"};
static const char *const queue_names[] = {"work/1", "work/2", "idle"};

/* What the play with transactions saw. */
static struct round {
    timerd_status status;
    struct text answers;
    struct text listing;
} rounds[ROUNDS];

static unsigned seen[TIMERD_SPACE_LOST + 1]; /* how many transactions had each status */
static uint64_t random_state;
static timerd *admin;
static timerd *game;

static unsigned roll(size_t bound)
{
    random_state = random_state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (unsigned)((random_state >> 32) * bound >> 32);
}

static void start_rig(void)
{
    const timerd_options *options = TIMERD_OPTIONS(.socket = "rig");

    rig_begin(false, false);
    REQUIRE(rig_start() && timerd_open(&admin, options) == 0 && timerd_open(&game, options) == 0,
            "the rig does not start");
}

static void sync_both(void)
{
    REQUIRE(timerd_sync(admin, TIMERD_FOREVER) >= 0 && timerd_sync(game, TIMERD_FOREVER) >= 0,
            "a handle has failed");
}

static struct space *the_space(void)
{
    return list_first(&rig.service.space_hosts, struct space_host, link)->space;
}

/* Ids differ between the two plays, so a task is chosen by its place in the queues. */
static timerd_token pick_task(bool running)
{
    const struct task *tasks[TASKS_MAX];
    size_t count = 0;

    for (size_t i = 0; i < sizeof queue_names / sizeof *queue_names; i++) {
        const struct queue *queue =
            name_tree_find(&the_space()->queues.by_name, bytes_of(queue_names[i]));

        if (!queue)
            continue;
        list_for_each(task, &queue->tasks, struct task, queue_link) {
            if (count < TASKS_MAX && (!running || task_is_held(task)))
                tasks[count++] = task;
        }
    }

    size_t index = roll(count);

    return count ? (timerd_token){tasks[index]->alarm.id, tasks[index]->fence}
                 : (timerd_token){1, 1};
}

static timerd_request set_at_random(const char *name)
{
    const struct timer *old = name_tree_find(&the_space()->durable.timers, bytes_of(name));
    timerd_timer_options options = {sizeof options, .in = HOURS(1 + roll(4))};

    options.queue = roll(3) ? queue_names[name[0] == 'a'] : PICK(queue_names);
    options.clock = roll(3) ? "game" : PICK(clock_names);
    options.payload = roll(2) ? "stone" : "wood";
    options.every = roll(3) ? 0 : HOURS(1);
    options.count = options.every ? roll(3) : 0;
    options.missed = options.every && roll(2) ? TIMERD_MISSED_ALL : TIMERD_MISSED_MERGE;
    options.if_exists = (timerd_if_exists)(roll(2) ? 0 : roll(4));
    options.if_id = roll(4) == 0 && old ? old->alarm.id : 0;
    return timerd_set(game, name, &options);
}

static timerd_request change_clock(void)
{
    const char *name = PICK(clock_names);

    switch (roll(5)) {
    case 0:
        return timerd_clock_scale(game, name, 2, TIMERD_CLOCK_CHANGE(.duration = HOURS(roll(2))));
    case 1:
        return timerd_clock_pause(game, clock_names[1 + roll(2)], NULL);
    case 2:
        return timerd_clock_resume(game, name, NULL);
    default:
        return timerd_clock_create(game, clock_names[1 + roll(2)], TIMERD_DURABLE,
                                   TIMERD_CLOCK(.parent = "game"));
    }
}

/* A step is often about the same name as the one before it, which is where the rules apply. */
static timerd_request make_step(const char **name)
{
    if (roll(3) > 0)
        *name = PICK(timer_names);
    switch (roll(16)) {
    case 0:
    case 1:
        return timerd_cancel(game, *name, TIMERD_CANCEL(.keep_fired = roll(8) == 0));
    case 2:
        return timerd_shift(game, *name, TIMERD_SHIFT(.by_percent = roll(2) ? -10 : 50));
    case 3:
        return roll(2) ? timerd_pause(game, *name, NULL) : timerd_resume(game, *name, NULL);
    case 4:
        return timerd_fire_now(game, *name, TIMERD_FIRE(.last = roll(4) == 0));
    case 5:
    case 6: {
        const char *queue = PICK(queue_names);

        return timerd_push(game, queue,
                           TIMERD_PUSH(.kind = roll(2) ? TIMERD_TASK_BARRIER : TIMERD_TASK_WORK));
    }
    case 7:
        return timerd_done(game, pick_task(true), NULL, 0);
    case 8:
        return (roll(2) ? timerd_fail : timerd_fail_final)(game, pick_task(true), "no stone");
    case 9:
    case 10:
        return timerd_task_cancel(game, pick_task(false).task, NULL);
    case 11:
        return change_clock();
    default:
        return set_at_random(*name);
    }
}

static void note_answer(timerd *td, const timerd_answer *answer, void *answers)
{
    (void)td;
    text_add(answers,
             "status=%d state=%d created=%d in_flight=%" PRIu64 " withdrawn=%" PRIu64
             " moved=%" PRId64 " left=%" PRId64 " eta=%" PRId64 "\n",
             answer->status, answer->state, answer->created, answer->in_flight, answer->withdrawn,
             answer->moved, answer->left, answer->eta);
}

static void note_status(timerd *td, const timerd_answer *answer, void *status)
{
    (void)td;
    *(timerd_status *)status = answer->status;
}

static void make_steps(struct text *answers)
{
    const char *name = PICK(timer_names);

    text_clear(answers);
    for (unsigned count = 1 + roll(STEPS_MAX); count > 0; count--)
        REQUIRE(timerd_then(game, make_step(&name), note_answer, answers) > 0, "%s",
                timerd_last_error(game));
}

static void ignore_start(timerd *td, const timerd_task *task, void *data)
{
    (void)td, (void)task, (void)data;
}

/* Tasks start only here, since singly one could start between the steps. */
static void stir(void)
{
    for (int i = 0; i < 2; i++)
        set_at_random(PICK(timer_names));
    timerd_fire_now(game, PICK(timer_names), NULL);
    if (roll(4) == 0)
        timerd_clock_advance(game, "game", HOURS(1), NULL);
    if (roll(3) == 0) {
        timerd_serve(game, "work/", NULL, ignore_start, NULL);
        timerd_serve(game, "work/", TIMERD_SERVE(.credit = TIMERD_ZERO), ignore_start, NULL);
    }
    sync_both();
}

/* Sends a request for a group, which is still under way when the game's next requests come. */
static void start_group_operation(void)
{
    const timerd_pause_options *durable = TIMERD_PAUSE(.lifetime = TIMERD_DURABLE);
    unsigned which = roll(12);

    rig.service.core.job_steps = 1;
    if (which < 2)
        timerd_cancel(admin, "a/", NULL);
    else if (which == 2)
        timerd_pause(admin, "a/", durable);
    else if (which == 3)
        timerd_resume(admin, "a/", durable);
    timerd_flush(admin);
}

static void expect_same(const struct text *whole, const struct text *singly, int seed, int round)
{
    const char *surplus = text_surplus(whole, singly);

    REQUIRE(!surplus, "seed %d, round %d: only the transaction gave %s", seed, round, surplus);
    surplus = text_surplus(singly, whole);
    REQUIRE(!surplus, "seed %d, round %d: only single steps gave %s", seed, round, surplus);
}

static void play_whole(struct round *round)
{
    timerd_begin(game);
    make_steps(&round->answers);
    REQUIRE(timerd_then(game, timerd_commit(game), note_status, &round->status) > 0, "no commit");
    timerd_flush(game);
    sync_both();
    seen[round->status]++;
    snapshot_take(&round->listing, &rig.service, false);
}

static void play_singly(int seed, int index)
{
    static struct round own;
    bool was_applied = rounds[index].status == TIMERD_OK;

    /* The steps of a refused transaction are made and dropped, to use up the same numbers. */
    if (!was_applied)
        timerd_begin(game);
    make_steps(&own.answers);
    timerd_abort(game);
    timerd_flush(game);
    sync_both();
    snapshot_take(&own.listing, &rig.service, false);
    expect_same(&rounds[index].listing, &own.listing, seed, index);
    if (was_applied)
        expect_same(&rounds[index].answers, &own.answers, seed, index);
}

/* What the store gives back must be what was listed. */
static void expect_durable(int seed)
{
    static struct text before;
    static struct text after;

    snapshot_take(&before, &rig.service, true);
    rig_crash();
    REQUIRE(rig_start(), "seed %d: the store does not load", seed);
    snapshot_take(&after, &rig.service, true);
    expect_same(&before, &after, seed, ROUNDS);
}

static void play(int seed, bool singly)
{
    random_state = (uint64_t)seed;
    start_rig();
    timerd_clock_create(game, "game", TIMERD_DURABLE, TIMERD_CLOCK(.manual = true));
    timerd_queue_set(game, "work/", TIMERD_QUEUE(.concurrency = 2));
    sync_both();
    for (int round = 0; round < ROUNDS; round++) {
        stir();
        start_group_operation();
        if (singly)
            play_singly(seed, round);
        else
            play_whole(&rounds[round]);
        rig.service.core.job_steps = 0;
    }
    timerd_close(admin);
    timerd_close(game);
    rig_run();
    expect_durable(seed);
    rig_end();
}

START_TEST(a_transaction_equals_its_steps_made_singly_or_none_of_them)
{
    const char *wanted = getenv("TIMERD_TEST_SEEDS");
    int seeds = wanted ? (int)strtol(wanted, NULL, 10) : SEEDS;
    int64_t unfreed = faults.unfreed;

    for (int seed = 1; seed <= seeds; seed++) {
        play(seed, false);
        play(seed, true);
        REQUIRE(faults.unfreed == unfreed, "seed %d leaks", seed);
    }
    for (timerd_status status = TIMERD_OK; status <= TIMERD_INVALID; status++)
        ck_assert_msg(seen[status] > (unsigned)seeds / 4, "only %u transactions were %s",
                      seen[status], timerd_status_name(status));
}
END_TEST

/* Looking up the second step's timer makes the group's cancel withdraw the first step's task. */
START_TEST(a_group_cancel_under_way_comes_before_every_step)
{
    const timerd_answer *answer;

    start_rig();
    for (size_t i = 0; i < 3; i++)
        timerd_set(game, timer_names[i], TIMERD_TIMER(.in = HOURS(1), .queue = "idle"));
    timerd_fire_now(game, timer_names[_i], NULL);
    sync_both();
    rig.service.core.job_steps = 1;
    timerd_cancel(admin, "a/", NULL);
    timerd_flush(admin);
    timerd_begin(game);
    timerd_task_cancel(game, pick_task(false).task, NULL);
    timerd_set(game, timer_names[_i], TIMERD_TIMER(.in = HOURS(1), .queue = "idle"));
    ck_assert_int_eq(timerd_wait(game, timerd_commit(game), TIMERD_FOREVER, &answer),
                     TIMERD_NOT_FOUND);
    ck_assert_uint_eq(answer->step, 1);
    timerd_close(admin);
    timerd_close(game);
    rig_end();
}
END_TEST

/* ---- A crash between a commit and its answer ------------------------------------------------- */

static struct text events;

static void take_token(timerd *td, const timerd_task *task, void *token)
{
    (void)td;
    *(timerd_token *)token = task->token;
}

static void note_revoked(timerd *td, const timerd_revoked *revoked, void *data)
{
    (void)td, (void)revoked, (void)data;
    text_add(&events, "revoked; ");
}

static void note_end(timerd *td, const timerd_task_end *end, void *data)
{
    (void)td, (void)data;
    text_add(&events, "outcome %d; ", end->outcome);
}

static void note_step(timerd *td, const timerd_answer *answer, void *data)
{
    (void)td, (void)data;
    text_add(&events, "%s %" PRIu32 "%s; ", timerd_status_name(answer->status), answer->step,
             answer->id ? " with an id" : "");
}

/* A worker finishes its task and pushes a mail, and the daemon crashes before it has answered. */
static void commit_and_crash(bool loses_task)
{
    timerd_token token = {0};

    text_clear(&events);
    start_rig();
    timerd_serve(game, "work", TIMERD_SERVE(.on_revoked = note_revoked), take_token, &token);
    timerd_push(game, "work", NULL);
    sync_both();
    if (loses_task)
        timerd_task_cancel(admin, token.task, NULL);
    timerd_begin(game);
    timerd_then(game, timerd_done(game, token, NULL, 0), note_step, NULL);
    timerd_then(game, timerd_push(game, "mail", TIMERD_PUSH(.on_end = note_end)), note_step, NULL);
    timerd_then(game, timerd_commit(game), note_step, NULL);
    timerd_flush(admin);
    timerd_flush(game);
    rig_turn_in_vain();
    rig_crash();
    REQUIRE(rig_start(), "the store does not load");
    sync_both();
    timerd_queue_clear(game, "mail", NULL);
    sync_both();
    timerd_close(admin);
    timerd_close(game);
    rig_end();
}

START_TEST(a_resend_has_the_first_answers_and_revokes_nothing)
{
    commit_and_crash(false);
    ck_assert_str_eq(events.bytes, "ok 1; ok 2 with an id; ok 0; outcome 3; ");
}
END_TEST

START_TEST(a_task_that_was_lost_meanwhile_is_revoked_after_the_refusal)
{
    commit_and_crash(true);
    ck_assert_str_eq(events.bytes,
                     "lease_lost 1; revoked; lease_lost 1; outcome 6; lease_lost 1; ");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("transactions");
    TCase *tests = tcase_create("transactions");

    tcase_set_timeout(tests, 120);
    tcase_add_test(tests, a_transaction_equals_its_steps_made_singly_or_none_of_them);
    tcase_add_loop_test(tests, a_group_cancel_under_way_comes_before_every_step, 0, 3);
    tcase_add_test(tests, a_resend_has_the_first_answers_and_revokes_nothing);
    tcase_add_test(tests, a_task_that_was_lost_meanwhile_is_revoked_after_the_refusal);
    suite_add_tcase(suite, tests);
    return suite;
}
