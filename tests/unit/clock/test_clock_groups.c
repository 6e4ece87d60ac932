/* `clock rm GROUP/`, and what other clients do between its slices. */
#include "daemon/core/job.h"
#include "tests/unit/support/world.h"

#define BELOW(text) .parent = bytes_of(text)

static void create_players(void)
{
    DO(&game, clock_create, MANUAL("zone/world"));
    for (unsigned i = 0; i < MANY; i++)
        DO(&game, clock_create, CLOCK(numbered("zone/p/", i), BELOW("zone/world")));
}

static unsigned count_clocks(void)
{
    return count_rows(&other, LIST_CLOCKS, OF("all", "zone/"));
}

static void expect_wait(bool is_answered)
{
    ck_assert(!is_answered);
    ck_assert_int_eq(game.result.answer.status, STATUS_WAIT);
}

START_TEST(it_runs_in_slices)
{
    unsigned passes = 0;

    create_players();
    BEGIN(&admin, clock_remove, NAMED("zone/"), false);
    for (world.core.job_steps = JOB_SLICE_STEPS; !admin.answered; passes++) {
        unsigned before = count_clocks();

        run_pass();
        ck_assert_uint_le(before - count_clocks(), JOB_SLICE_STEPS);
    }
    ck_assert_uint_gt(passes, MANY / JOB_SLICE_STEPS);
    ck_assert_uint_eq(admin.result.answer.count, MANY + 1);
    ck_assert_uint_eq(count_clocks(), 0);
}
END_TEST

START_TEST(a_conflict_names_its_clock_and_removes_none)
{
    create_players();
    DO(&game, clock_create, CLOCK("outside", BELOW("zone/world")));
    REFUSED(STATUS_CONFLICT, "'zone/world' is in use: a clock below it", &admin, clock_remove,
            NAMED("zone/"), false);
    DO(&game, clock_remove, NAMED("outside"), false);
    DO(&game, timer_set, TIMER("a", IN(1), ON("zone/p/1500")));
    REFUSED(STATUS_CONFLICT, "'zone/p/1500' is in use: there are timers", &admin, clock_remove,
            NAMED("zone/"), false);
    ck_assert_uint_eq(admin.result.answer.count, 0);
    ck_assert_uint_eq(count_clocks(), MANY + 1);
}
END_TEST

START_TEST(another_client_s_clock_goes_only_if_the_request_reaches_it)
{
    DO(&game, clock_create, MANUAL("zone/world"));
    DO(&game, clock_create, CLOCK("zone/own", BELOW("zone/world"), .ephemeral = true));
    DO(&other, clock_create, CLOCK("zone/own", .ephemeral = true));
    REFUSED(STATUS_CONFLICT, "in use", &admin, clock_remove, NAMED("zone/"), false);
    ck_assert_uint_eq(ASK(&admin, clock_remove, OF("other", "zone/"), false).count, 1);
    ck_assert_uint_eq(ASK(&admin, clock_remove, OF("all", "zone/"), false).count, 2);
}
END_TEST

START_TEST(what_would_depend_on_a_clock_waits_until_the_end)
{
    struct push_request *nap = PUSH(INTO("q"), .kind = TASK_SLEEP, ON("zone/p/0"));

    create_players();
    BEGIN(&admin, clock_remove, NAMED("zone/"), false);
    expect_wait(SEND(&game, timer_set, TIMER("a", IN(1), ON("zone/p/0"))));
    expect_wait(SEND(&game, clock_create, CLOCK("outside", BELOW("zone/p/0"))));
    expect_wait(SEND(&game, clock_create, MANUAL("zone/new")));
    expect_wait(SEND(&game, task_push, nap));
    DO(&other, clock_create, MANUAL("zones"));
    DO(&other, timer_set, TIMER("zone/a", IN(1), ON("zones")));
    ck_assert_uint_eq(await_answer(&admin).count, MANY + 1);
    ck_assert_uint_eq(game.heard[EVENT_RETRY], 1);
    REFUSED(STATUS_NOT_FOUND, "no clock", &game, timer_set, TIMER("a", IN(1), ON("zone/p/0")));
    ck_assert(ASK(&game, clock_create, MANUAL("zone/new")).created);
}
END_TEST

/* Each of these takes away some clock that the removal may be looking at. */
static void interfere(unsigned how)
{
    if (how == 0)
        (void)ASK(&other, clock_remove, NAMED("zone/p/1"), true);
    else if (how == 1)
        (void)ASK(&other, clock_remove, NAMED("zone/world"), true);
    else if (how == 2)
        (void)ASK(&other, clock_remove, NAMED("top"), true);
    else if (how == 3)
        (void)ASK(&other, clock_remove, OF("all", "zone/"), true);
    else
        leave(&game);
}

static void interfere_after(unsigned how, unsigned steps)
{
    (void)ASK(&game, clock_create, MANUAL("top"));
    DO(&game, clock_create, CLOCK("zone/world", BELOW("top")));
    for (unsigned i = 0; i < 3; i++)
        DO(&game, clock_create, CLOCK(numbered("zone/p/", i), BELOW("zone/world")));
    DO(&game, clock_create, CLOCK("zone/own", BELOW("zone/p/1"), .ephemeral = true));
    world.core.job_steps = 1;
    BEGIN(&admin, clock_remove, OF("all", "zone/"), false);
    for (; steps > 0 && !admin.answered; steps--)
        run_pass();
    interfere(how);
    run_until_idle();
    ck_assert(admin.answered && admin.result.answer.status == STATUS_OK);
    ck_assert_uint_eq(count_clocks(), 0);
    world.core.job_steps = 0;
    if (!game.client)
        join(&game, "game");
}

START_TEST(its_clocks_may_go_in_other_ways_at_any_step)
{
    for (unsigned how = 0; how < 5; how++) {
        for (unsigned steps = 0; steps < 40; steps++)
            interfere_after(how, steps);
    }
}
END_TEST

START_TEST(it_goes_on_when_its_requester_leaves)
{
    create_players();
    set_many(&game, TIMER("mob/", IN(1), ON("zone/p/7")));
    BEGIN(&admin, clock_remove, NAMED("zone/"), true);
    leave(&admin);
    run_until_idle();
    ck_assert_uint_eq(game.heard[EVENT_GONE], MANY);
    ck_assert_uint_eq(count_clocks(), 0);
}
END_TEST

Suite *test_suite(void)
{
    return WORLD_SUITE(
        "clock groups", it_runs_in_slices, a_conflict_names_its_clock_and_removes_none,
        another_client_s_clock_goes_only_if_the_request_reaches_it,
        what_would_depend_on_a_clock_waits_until_the_end,
        its_clocks_may_go_in_other_ways_at_any_step, it_goes_on_when_its_requester_leaves);
}
