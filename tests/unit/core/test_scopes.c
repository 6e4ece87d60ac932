/* Whose timers, clocks and pauses a request reaches, and who is told. */
#include "tests/unit/support/world.h"

static void set_autosaves(void)
{
    DO(&game, timer_set, TIMER("p/autosave", IN(SECONDS(1))));
    DO(&other, timer_set, TIMER("p/autosave", IN(SECONDS(2))));
}

START_TEST(ephemeral_names_are_their_clients_own)
{
    set_autosaves();
    REFUSED(STATUS_NOT_FOUND, "no timer", &admin, timer_cancel, CANCEL(NAMED("p/autosave")));
    ck_assert_uint_eq(ASK(&game, timer_cancel, CANCEL(NAMED("/"))).count, 1);
    elapse(SECONDS(2));
    run_until_idle();
    expect_story(&game, "");
    expect_story(&other, "fire p/autosave; ");
}
END_TEST

START_TEST(an_own_name_hides_a_durable_one)
{
    DO(&game, timer_set, TIMER("a", IN(SECONDS(1))));
    DO(&other, timer_set, TIMER("a", IN(SECONDS(2)), INTO("q")));
    DO(&game, timer_cancel, CANCEL(NAMED("a")));
    ck_assert_int_eq(timer_left(look_up(&game, "a")), SECONDS(2));
}
END_TEST

START_TEST(a_name_that_several_have_is_a_conflict_that_lists_them)
{
    set_autosaves();
    REFUSED(STATUS_CONFLICT, "(game), client", &admin, timer_cancel,
            CANCEL(OF("all", "p/autosave")));
    ck_assert_uint_eq(count_rows(&admin, LIST_TIMERS, OF("all", "p/autosave")), 2);
}
END_TEST

START_TEST(a_client_is_chosen_by_id_or_name_and_is_told)
{
    set_autosaves();
    DO(&admin, timer_pause, PAUSE(OF(numbered("", (unsigned)game.client->id), "p/autosave")));
    DO(&admin, timer_cancel, CANCEL(OF("other", "p/autosave")));
    expect_story(&game, "state p/autosave; ");
    expect_story(&other, "gone p/autosave cancelled; ");
    REFUSED(STATUS_NOT_FOUND, "no client", &admin, timer_cancel, CANCEL(OF("nobody", "/")));
}
END_TEST

START_TEST(a_clients_name_reaches_its_namesakes_and_nothing_durable)
{
    static struct actor twin;

    join(&twin, "game");
    set_autosaves();
    DO(&twin, timer_set, TIMER("p/autosave", IN(SECONDS(1))));
    DO(&game, timer_set, TIMER("p/build", IN(SECONDS(1)), INTO("q")));
    ck_assert_uint_eq(ASK(&admin, timer_cancel, CANCEL(OF("game", "p/"))).count, 2);
    ck_assert(look_up(&game, "p/build") && look_up(&other, "p/autosave"));
}
END_TEST

START_TEST(an_ephemeral_flag_covers_only_its_clients_timers)
{
    set_autosaves();
    DO(&game, timer_set, TIMER("p/build", IN(SECONDS(1)), INTO("q")));
    ck_assert_uint_eq(ASK(&game, timer_pause, PAUSE(NAMED("p/"), .ephemeral = true)).count, 1);
    ck_assert_int_eq(timer_phase(look_up(&game, "p/autosave")), PHASE_PAUSED);
    ck_assert_int_eq(timer_phase(look_up(&game, "p/build")), PHASE_ARMED);
    ck_assert_int_eq(timer_phase(look_up(&other, "p/autosave")), PHASE_ARMED);
}
END_TEST

START_TEST(a_durable_flag_covers_everyone_and_outlives_its_client)
{
    DO(&admin, timer_pause, PAUSE(NAMED("p/")));
    leave(&admin);
    run_until_idle();
    ck_assert_int_eq(ASK(&game, timer_set, TIMER("p/a", IN(1))).phase, PHASE_PAUSED);
}
END_TEST

START_TEST(ending_an_own_pause_leaves_the_operators)
{
    DO(&game, timer_set, TIMER("p/a", IN(1)));
    DO(&game, timer_pause, PAUSE(NAMED("p/"), .ephemeral = true));
    DO(&admin, timer_pause, PAUSE(NAMED("p/")));
    DO(&game, timer_resume, NAMED("p/"));
    ck_assert_int_eq(timer_phase(look_up(&game, "p/a")), PHASE_PAUSED);
}
END_TEST

START_TEST(resuming_for_all_clears_every_flag_and_tells_its_owner)
{
    DO(&game, timer_set, TIMER("p/a", IN(1)));
    DO(&game, timer_pause, PAUSE(NAMED("p/"), .ephemeral = true));
    DO(&other, timer_pause, PAUSE(NAMED("p/")));
    DO(&admin, timer_resume, OF("all", "p/"));
    expect_story(&game, "resumed p/; state p/a; ");
    expect_story(&other, "resumed p/; ");
    ck_assert_int_eq(timer_phase(look_up(&game, "p/a")), PHASE_ARMED);
}
END_TEST

START_TEST(a_groups_cancel_spares_the_other_lifetime)
{
    set_autosaves();
    DO(&game, timer_set, TIMER("p/build", IN(0), INTO("q")));
    run_until_idle();

    struct answer dry =
        ASK(&game, timer_cancel, CANCEL(ONLY(EPHEMERAL, NULL, "/"), .dry_run = true));

    ck_assert(dry.count == 1 && dry.withdrawn == 0);
    dry = ASK(&game, timer_cancel, CANCEL(ONLY(DURABLE, "all", "/"), .dry_run = true));
    ck_assert(dry.count == 1 && dry.withdrawn == 1);
    ck_assert_uint_eq(ASK(&admin, timer_cancel, CANCEL(ONLY(EPHEMERAL, "all", "/"))).count, 2);
    ck_assert_ptr_nonnull(look_up(&game, "p/build"));
    set_autosaves();
    ck_assert_uint_eq(ASK(&game, timer_cancel, CANCEL(ONLY(DURABLE, NULL, "/"))).count, 1);
    ck_assert(!look_up(&game, "p/build") && look_up(&game, "p/autosave"));
    REFUSED(STATUS_INVALID, "belongs to no client", &admin, timer_cancel,
            CANCEL(ONLY(DURABLE, "game", "/")));
}
END_TEST

START_TEST(a_lifetime_chooses_between_namesakes)
{
    DO(&game, timer_set, TIMER("a", IN(SECONDS(1)), .paused = true));
    DO(&other, timer_set, TIMER("a", IN(SECONDS(2)), INTO("q"), .paused = true));
    REFUSED(STATUS_NOT_FOUND, "no ephemeral timer", &other, timer_cancel,
            CANCEL(ONLY(EPHEMERAL, NULL, "a")));
    DO(&game, timer_resume, ONLY(DURABLE, NULL, "a"));
    ck_assert_int_eq(timer_phase(look_up(&game, "a")), PHASE_PAUSED);
    ck_assert_int_eq(timer_phase(look_up(&other, "a")), PHASE_ARMED);
    DO(&game, timer_cancel, CANCEL(ONLY(DURABLE, "all", "a")));
    ck_assert(look_up(&game, "a") && !look_up(&other, "a"));
}
END_TEST

START_TEST(a_resume_clears_only_the_flags_of_its_lifetime)
{
    DO(&game, timer_set, TIMER("a", IN(1)));
    DO(&admin, timer_pause, PAUSE(NAMED("/")));
    DO(&game, timer_pause, PAUSE(NAMED("/"), .ephemeral = true));
    DO(&game, timer_resume, ONLY(EPHEMERAL, NULL, "/"));
    DO(&game, timer_resume, ONLY(EPHEMERAL, NULL, "/"));
    DO(&game, timer_resume, ONLY(EPHEMERAL, "all", "/"));
    ck_assert(game.client->pauses.count == 0 && world.space->durable.pauses.count == 1);
    DO(&game, timer_pause, PAUSE(NAMED("/"), .ephemeral = true));
    DO(&game, timer_resume, ONLY(DURABLE, NULL, "/"));
    ck_assert(game.client->pauses.count == 1 && world.space->durable.pauses.count == 0);
    ck_assert_int_eq(timer_phase(look_up(&game, "a")), PHASE_PAUSED);
}
END_TEST

START_TEST(an_ephemeral_clock_is_private_but_can_be_moved_by_others)
{
    DO(&game, clock_create, CLOCK("g", .manual = true, .ephemeral = true));
    DO(&game, timer_set, TIMER("a", IN(1), ON("g")));
    REFUSED(STATUS_NOT_FOUND, "no clock", &other, timer_set, TIMER("a", IN(1), ON("g")));
    DO(&admin, clock_tick, OF("all", "g"), 1, 1);
    expect_story(&game, "fire a; ");
}
END_TEST

START_TEST(what_is_ephemeral_ends_with_its_client)
{
    DO(&admin, watch, WATCH(WATCH_TIMERS, "watched"));
    DO(&game, clock_create, CLOCK("g", .ephemeral = true));
    DO(&game, timer_set, TIMER("watched", IN(1), ON("g")));
    set_many(&game, TIMER("mob/", IN(1)));
    DO(&game, timer_pause, PAUSE(NAMED("p/"), .ephemeral = true));
    leave(&game);
    ck_assert_uint_eq(count_rows(&admin, LIST_TIMERS, OF("all", "/")), 0);
    elapse(SECONDS(1));
    run_until_idle();
    expect_story(&admin, "gone watched lost; ");
    leave(&other);
    leave(&admin);
    run_until_idle();
    ck_assert(space_is_empty(world.space));
}
END_TEST

Suite *test_suite(void)
{
    return WORLD_SUITE(
        "scopes", ephemeral_names_are_their_clients_own, an_own_name_hides_a_durable_one,
        a_name_that_several_have_is_a_conflict_that_lists_them,
        a_client_is_chosen_by_id_or_name_and_is_told,
        a_clients_name_reaches_its_namesakes_and_nothing_durable,
        an_ephemeral_flag_covers_only_its_clients_timers,
        a_durable_flag_covers_everyone_and_outlives_its_client,
        ending_an_own_pause_leaves_the_operators,
        resuming_for_all_clears_every_flag_and_tells_its_owner,
        a_groups_cancel_spares_the_other_lifetime, a_lifetime_chooses_between_namesakes,
        a_resume_clears_only_the_flags_of_its_lifetime,
        an_ephemeral_clock_is_private_but_can_be_moved_by_others,
        what_is_ephemeral_ends_with_its_client);
}
