/* `queue retry` and `queue clear --dead` take each task once, after a crash between any two slices.
 */
#include "daemon/core/space_run.h"
#include "tests/unit/store/stored_log.h"

enum {
    TASKS = 60,
    LIMIT = 25,
};

/* Every second task died of "rust". */
static void make_dead_tasks(void)
{
    for (unsigned i = 1; i <= TASKS; i++)
        DO(&admin, task_import,
           (&(struct import_request){.id = i,
                                     .push = {INTO(numbered("m/", i % 7))},
                                     .dead = true,
                                     .reason = bytes_of(i % 2 ? "rust" : "rot")}));
}

static void begin_job(bool forgets)
{
    struct dead_tasks_request request = {bytes_of("m/"), bytes_of("us"), LIMIT, forgets, false};
    struct once_request key = key_of("job");
    struct client *client = begin_request(&admin);
    struct once_key *once = once_key_begin(client, &key, &admin.result);

    dead_tasks(client, &request, &admin.result);
    once_key_end(client, once, &admin.result);
    ck_assert(!end_request(&admin));
}

/* Each task that the job has taken is gone, waits, or has died again of "rust again". */
static void expect_outcome(struct space *space, bool forgets)
{
    unsigned taken = 0;

    while (space_next_run(space) <= space->now.real_ns)
        space_run(space, JOB_SLICE_STEPS);
    for (unsigned id = 1; id <= TASKS; id++) {
        const struct task *task = task_find(space, id);
        bool is_taken = !task || task->state != TASK_DEAD || task_reason_contains(task, "again");

        REQUIRE(!is_taken || (id % 2 == 1 && forgets == !task));
        taken += is_taken;
    }
    ck_assert_uint_eq(taken, LIMIT);
    ck_assert_uint_eq(count_under(space, "job"), LIMIT);
}

static void fail_all_in_hand(void)
{
    for (struct task *task; (task = list_first(&game.client->held_tasks, struct task, link));)
        DO(&game, task_report,
           (&(struct report_request){task->alarm.id, task->fence, VERDICT_FINAL,
                                     .reason = bytes_of("rust again")}));
}

static void crash_after_each_batch(bool forgets)
{
    stored_log_open();
    make_dead_tasks();
    DO(&game, worker_serve, bytes_of("m/"), TASKS, 0);
    world.core.job_steps = 3;
    begin_job(forgets);
    while (!admin.answered) {
        run_pass();
        fail_all_in_hand();
        stored_log_commit();

        struct space *loaded = stored_log_load();

        expect_outcome(loaded, forgets);
        space_free(loaded);
    }
    expect_outcome(world.space, forgets);
    stored_log_close();
}

START_TEST(a_retry_takes_no_task_twice_although_each_dies_again)
{
    crash_after_each_batch(false);
}
END_TEST

START_TEST(a_clear_stops_at_its_limit)
{
    crash_after_each_batch(true);
}
END_TEST

START_TEST(a_retry_waits_while_the_store_is_behind)
{
    make_dead_tasks();
    space_set_store_behind(world.space, true);
    begin_job(false);
    run_until_idle();
    ck_assert_uint_eq(admin.client->job->answer.count, 0);
    space_set_store_behind(world.space, false);
    expect_outcome(world.space, false);
}
END_TEST

Suite *test_suite(void)
{
    return WORLD_SUITE("dead tasks", a_retry_takes_no_task_twice_although_each_dies_again,
                       a_clear_stops_at_its_limit, a_retry_waits_while_the_store_is_behind);
}
