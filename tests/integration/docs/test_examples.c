/* The programs of client/examples run, and print what they should. */
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/story.h"

static struct process example;

static void start_example(const char *name, const char *argument)
{
    const char *build = getenv("TIMERD_BUILD_DIR");
    char path[PATH_MAX];

    ck_assert_msg(build != NULL, "set TIMERD_BUILD_DIR, or run `make check`");
    snprintf(path, sizeof path, "%s/client/examples/%s", build, name);
    process_start(&example, (const char *[]){path, argument, NULL});
}

static void expect_output(int signal_number, const char *output)
{
    int code = process_finish(&example, signal_number);

    ck_assert_str_eq(example.output, output);
    ck_assert_int_eq(code, 0);
}

START_TEST(lockstep_prints_the_same_on_every_run)
{
    start_example("lockstep", NULL);
    expect_output(0, "frame 10: an arrow hits for 25, leaving 75\n"
                     "frame 14: poison hits for 5, leaving 70\n"
                     "frame 18: poison hits for 5, leaving 65\n"
                     "frame 20: an arrow hits for 25, leaving 40\n"
                     "frame 24: poison hits for 5, leaving 35\n"
                     "frame 28: poison hits for 5, leaving 30\n"
                     "frame 30: an arrow hits for 25, leaving 5\n"
                     "frame 34: poison hits for 5, leaving 0\n"
                     "frame 34: the boss falls after 1.70 s\n");
}
END_TEST

START_TEST(the_tutorial_runs_its_steps_in_order)
{
    start_example("tutorial", NULL);
    expect_output(0, "guide: Welcome to the arena.\n"
                     "guide: Draw your sword.\n"
                     "(the player does so)\n"
                     "guide: Strike the dummy.\n"
                     "(the player does so)\n"
                     "guide: You are ready.\n"
                     "tutorial complete\n");
}
END_TEST

START_TEST(the_worker_serves_in_order_and_finishes_its_task_on_sigterm)
{
    uint64_t gold = push_work(game, "rewards/42", "gold");
    uint64_t gems = push_work(game, "rewards/42", "gems");
    char output[200];

    snprintf(output, sizeof output,
             "worker: serving rewards/\n"
             "rewards/42 gets gold (task %" PRIu64 ")\n"
             "rewards/42 gets gems (task %" PRIu64 ")\n",
             gold, gems);
    start_example("worker", NULL);
    process_await_output(&example, "gems");
    expect_output(SIGTERM, output);
    expect_story("gold: done; gems: done");
}
END_TEST

START_TEST(the_arena_plays_and_hears_from_an_operator)
{
    timerd *admin = open_unattended(TIMERD_OPTIONS(.space = "arena"));

    start_example("arena", "3600");
    process_await_output(&example, "the barracks upgrade begins");
    process_await_output(&example, "the knight strikes");
    process_await_output(&example, "the mage casts a fireball");
    ok(admin, timerd_cancel(admin, "player/mage/shield", TIMERD_CANCEL(.client = "arena")));
    process_await_output(&example, "an operator cancelled player/mage/shield");
    ok(admin, timerd_fire_now(admin, "player/knight/haste", TIMERD_FIRE(.client = "arena")));
    process_await_output(&example, "the knight's haste wears off");
    process_await_output(&example, "slow motion for one real second");
    process_await_output(&example, "back to full speed");
    process_await_output(&example, "upgrade complete: barracks level 2");
    process_finish(&example, SIGKILL);
    ck_assert_ptr_null(strstr(example.output, "refused"));
    timerd_close(admin);
}
END_TEST

START_TEST(the_arena_ends_cleanly_and_leaves_its_upgrade)
{
    timerd *admin = open_unattended(TIMERD_OPTIONS(.space = "arena"));

    ok(admin, timerd_pause(admin, "city/", TIMERD_PAUSE(.lifetime = TIMERD_DURABLE)));
    start_example("arena", "0.05");
    ck_assert_int_eq(process_finish(&example, 0), 0);
    ck_assert_ptr_nonnull(strstr(example.output, "the match is over"));
    start_example("arena", "0.05");
    ck_assert_int_eq(process_finish(&example, 0), 0);
    ck_assert_ptr_nonnull(strstr(example.output, "goes on from an earlier run"));
    timerd_close(admin);
}
END_TEST

Suite *test_suite(void)
{
    return story_suite(
        "examples", lockstep_prints_the_same_on_every_run, the_tutorial_runs_its_steps_in_order,
        the_worker_serves_in_order_and_finishes_its_task_on_sigterm,
        the_arena_plays_and_hears_from_an_operator, the_arena_ends_cleanly_and_leaves_its_upgrade);
}
