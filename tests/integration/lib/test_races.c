/* Fires that are in the socket when their own client cancels, replaces or pauses their timer. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/support/story.h"

#define FOR_US TIMERD_PAUSE(.lifetime = TIMERD_EPHEMERAL)

/* Leaves two fires of "mob/loop" and the last one of "mob/once" unread, on a child of "sim". */
static void leave_fires_unread(void)
{
    timerd_clock_create(game, "zone", TIMERD_EPHEMERAL, TIMERD_CLOCK(.parent = "sim"));
    timerd_clock_create(game, "room", TIMERD_EPHEMERAL, TIMERD_CLOCK(.parent = "zone"));
    timerd_set(
        game, "mob/loop",
        TIMERD_TIMER(.clock = "room", .every = MS(10), .on_fire = note_time, .on_end = note_end));
    ok(game, timerd_set(game, "mob/once",
                        TIMERD_TIMER(.clock = "room", .in = MS(25), .priority = 1,
                                     .on_fire = note_time, .on_end = note_end)));
    advance_unread(MS(25));
}

#define LOOP_FIRES "mob/loop at 10; mob/loop at 20"
#define ONCE_FIRES "mob/once at 25; mob/once ended: fired"

START_TEST(a_cancel_drops_them)
{
    leave_fires_unread();
    timerd_cancel(game, "mob/loop", NULL);
    timerd_cancel(game, "mob/once", NULL);
    expect_story("mob/loop ended: cancelled by us; mob/once ended: cancelled by us");
    expect_status(game, timerd_cancel(game, "mob/once", NULL), TIMERD_NOT_FOUND);
}
END_TEST

START_TEST(a_cancel_of_their_group_drops_and_counts_them)
{
    leave_fires_unread();
    ck_assert_uint_eq(ok(game, timerd_cancel(game, "mob/", NULL))->count, 2);
    expect_story("mob/loop ended: cancelled by us; mob/once ended: cancelled by us");
}
END_TEST

START_TEST(a_narrowed_cancel_drops_only_what_it_covers)
{
    open_client("admin");
    leave_fires_unread();
    timerd_cancel(game, "/", TIMERD_CANCEL(.clock = "real"));
    timerd_cancel(game, "mo/", NULL);
    timerd_cancel(game, "/", TIMERD_CANCEL(.client = "admin"));
    timerd_cancel(game, "/", TIMERD_CANCEL(.dry_run = true));
    timerd_cancel(game, "/", TIMERD_CANCEL(.clock = "room", .min_priority = 1));
    expect_story(LOOP_FIRES "; mob/once ended: cancelled by us");
}
END_TEST

static void spell_owner(timerd *td, const timerd_clock_row *row, void *text)
{
    (void)td;
    snprintf(text, 24, "00%" PRIu64, row->client_id);
}

START_TEST(a_cancel_for_our_id_drops_them_however_it_is_spelled)
{
    char id[24] = "";

    timerd_clock_create(game, "ours", TIMERD_EPHEMERAL, NULL);
    ok(game, timerd_list_clocks(game, "ours", NULL, spell_owner, id));
    leave_fires_unread();
    timerd_cancel(game, "mob/", TIMERD_CANCEL(.client = id));
    expect_story("mob/loop ended: cancelled by us; mob/once ended: cancelled by us");
}
END_TEST

START_TEST(a_cancel_by_id_drops_a_last_fire)
{
    uint64_t id = ok(game, timerd_set(game, "bomb", NOTED(.in = MS(10))))->id;

    advance_unread(MS(10));
    timerd_cancel(game, "bomb", TIMERD_CANCEL(.if_id = id));
    expect_story("bomb ended: cancelled by us");
}
END_TEST

START_TEST(a_cancel_for_another_id_lets_them_through)
{
    leave_fires_unread();
    timerd_cancel(game, "mob/loop", TIMERD_CANCEL(.if_id = 1));
    expect_story(LOOP_FIRES "; " ONCE_FIRES "; refused: conflict");
}
END_TEST

START_TEST(a_refused_cancel_lets_them_through)
{
    timerd_once(game, "spent", 0);
    ok(game, timerd_cancel(game, "other/", NULL));
    leave_fires_unread();
    timerd_once(game, "spent", 0);
    timerd_cancel(game, "mob/", NULL);
    expect_story("refused: conflict; " LOOP_FIRES "; " ONCE_FIRES);
}
END_TEST

START_TEST(a_replayed_cancel_lets_them_through)
{
    timerd_once(game, "wipe", 0);
    ok(game, timerd_cancel(game, "mob/", NULL));
    leave_fires_unread();
    timerd_once(game, "wipe", 0);
    timerd_cancel(game, "mob/", NULL);
    expect_story(LOOP_FIRES "; " ONCE_FIRES);
}
END_TEST

START_TEST(a_replace_drops_them_and_not_its_own)
{
    leave_fires_unread();
    timerd_set(game, "mob/loop", ON_SIM(.in = MS(1), .on_fire = note_time));
    timerd_set(game, "mob/once", ON_SIM(.in = MS(2), .on_fire = note_time));
    advance(MS(5));
    expect_story("mob/loop ended: replaced by us; mob/once ended: replaced by us; "
                 "mob/loop at 26; mob/once at 27");
}
END_TEST

START_TEST(a_replace_by_id_is_refused_after_the_last_fire)
{
    uint64_t id = ok(game, timerd_set(game, "bomb", NOTED(.in = MS(10))))->id;

    advance_unread(MS(10));
    timerd_set(game, "bomb", ON_SIM(.in = MS(10), .if_id = id));
    expect_story("refused: conflict; bomb at 10; bomb ended: fired");
}
END_TEST

START_TEST(a_refused_replace_lets_them_through)
{
    leave_fires_unread();
    timerd_set(game, "mob/loop", TIMERD_TIMER(.clock = "absent"));
    timerd_set(game, "mob/once", TIMERD_TIMER(.clock = "absent"));
    expect_story("refused: not_found; " LOOP_FIRES "; refused: not_found; " ONCE_FIRES);
}
END_TEST

START_TEST(the_removal_of_a_clock_above_drops_them)
{
    leave_fires_unread();
    timerd_clock_remove(game, "zone", TIMERD_CLOCK_CHANGE(.force = true));
    expect_story("mob/loop ended: clock removed; mob/once ended: clock removed");
}
END_TEST

START_TEST(the_removal_of_a_group_of_clocks_drops_them)
{
    leave_fires_unread();
    timerd_clock_remove(game, "/", TIMERD_CLOCK_CHANGE(.force = true));
    expect_story("mob/loop ended: clock removed; mob/once ended: clock removed");
}
END_TEST

START_TEST(the_removal_of_another_group_of_clocks_lets_them_through)
{
    leave_fires_unread();
    timerd_clock_remove(game, "room/", TIMERD_CLOCK_CHANGE(.force = true));
    expect_story(LOOP_FIRES "; " ONCE_FIRES);
}
END_TEST

START_TEST(a_refused_removal_lets_them_through)
{
    leave_fires_unread();
    timerd_clock_remove(game, "room", NULL);
    expect_story(LOOP_FIRES "; " ONCE_FIRES "; refused: conflict");
}
END_TEST

START_TEST(a_pause_keeps_them_until_the_resume)
{
    leave_fires_unread();
    timerd_pause(game, "mob/loop", NULL);
    timerd_pause(game, "mob/once", NULL);
    expect_story("");
    timerd_resume(game, "mob/once", NULL);
    expect_story(ONCE_FIRES);
    timerd_resume(game, "mob/loop", NULL);
    advance(MS(5));
    expect_story(LOOP_FIRES "; mob/loop at 30");
}
END_TEST

START_TEST(they_wait_until_no_flag_covers_them)
{
    leave_fires_unread();
    timerd_pause(game, "mob/", FOR_US);
    timerd_pause(game, "/", TIMERD_PAUSE(.lifetime = TIMERD_DURABLE, .min_priority = 1));
    expect_story("");
    timerd_resume(game, "mob/", NULL);
    expect_story(LOOP_FIRES);
    timerd_resume(game, "/", NULL);
    expect_story("");
    timerd_resume(game, "/", TIMERD_PAUSE(.lifetime = TIMERD_DURABLE));
    expect_story(ONCE_FIRES);
}
END_TEST

START_TEST(a_resume_delivers_them_in_the_order_that_they_came)
{
    timerd_set(game, "mob/d", ON_SIM(.every = MS(13), .on_fire = note_time));
    timerd_set(game, "mob/b", ON_SIM(.every = MS(11), .on_fire = note_time));
    timerd_set(game, "mob/c", ON_SIM(.in = MS(12), .on_fire = note_time));
    ok(game, timerd_set(game, "mob/a", ON_SIM(.every = MS(10), .on_fire = note_time)));
    advance_unread(MS(26));
    timerd_pause(game, "mob/", FOR_US);
    expect_story("");
    timerd_resume(game, "mob/", NULL);
    expect_story("mob/a at 10; mob/b at 11; mob/c at 12; mob/d at 13; mob/a at 20; mob/b at 22; "
                 "mob/d at 26");
}
END_TEST

START_TEST(a_missed_last_period_ends_the_timer_after_what_was_kept)
{
    timerd *admin = open_client("admin");

    ok(game, timerd_set(
                 game, "wave",
                 NOTED(.every = MS(10), .count = 2, .missed = TIMERD_MISSED_SKIP, .grace = MS(1))));
    advance_unread(MS(10));
    ok(admin, timerd_clock_advance(admin, "sim", MS(50), TIMERD_CLOCK_CHANGE(.jump = true)));
    timerd_pause(game, "wave", NULL);
    expect_story("");
    timerd_resume(game, "wave", NULL);
    expect_story("wave at 10; wave ended: missed");
}
END_TEST

START_TEST(a_pause_of_a_clock_above_keeps_them)
{
    leave_fires_unread();
    timerd_clock_pause(game, "zone", NULL);
    expect_story("");
    timerd_clock_resume(game, "zone", NULL);
    expect_story(LOOP_FIRES "; " ONCE_FIRES);
}
END_TEST

START_TEST(another_client_can_lift_the_pause)
{
    timerd *admin = open_client("admin");

    leave_fires_unread();
    timerd_pause(game, "mob/", FOR_US);
    timerd_clock_pause(game, "sim", NULL);
    expect_story("");
    timerd_resume(admin, "mob/", TIMERD_PAUSE(.client = TIMERD_ALL_CLIENTS));
    expect_story("");
    timerd_clock_resume(admin, "sim", NULL);
    expect_story(LOOP_FIRES "; " ONCE_FIRES);
}
END_TEST

START_TEST(what_is_kept_back_can_still_be_cancelled)
{
    leave_fires_unread();
    timerd_pause(game, "mob/", FOR_US);
    expect_story("");
    timerd_cancel(game, "mob/once", NULL);
    timerd_cancel(game, "mob/loop", NULL);
    timerd_resume(game, "mob/", NULL);
    expect_story("mob/once ended: cancelled by us; mob/loop ended: cancelled by us");
}
END_TEST

START_TEST(a_forced_fire_passes_the_pause_behind_what_was_kept)
{
    leave_fires_unread();
    timerd_pause(game, "mob/loop", NULL);
    expect_story(ONCE_FIRES);
    timerd_fire_now(game, "mob/loop", NULL);
    expect_story(LOOP_FIRES "; mob/loop at 25");
}
END_TEST

START_TEST(a_last_fire_that_is_kept_back_can_be_forced)
{
    leave_fires_unread();
    timerd_pause(game, "mob/once", NULL);
    expect_story(LOOP_FIRES);
    timerd_fire_now(game, "mob/once", NULL);
    expect_story(ONCE_FIRES);
}
END_TEST

START_TEST(a_close_drops_them_whether_kept_back_or_not)
{
    leave_fires_unread();
    timerd_pause(game, "mob/once", NULL);
    expect_story(LOOP_FIRES);
    advance_unread(MS(10));
    ck_assert_int_eq(close_client(game), 0);
    expect_story_so_far("mob/loop ended: closed; mob/once ended: closed");
}
END_TEST

START_TEST(a_cancel_of_durable_timers_lets_them_through)
{
    leave_fires_unread();
    timerd_cancel(game, "mob/", TIMERD_CANCEL(.lifetime = TIMERD_DURABLE));
    timerd_cancel(game, "mob/once", TIMERD_CANCEL(.lifetime = TIMERD_DURABLE));
    expect_story(LOOP_FIRES "; " ONCE_FIRES "; refused: not_found");
}
END_TEST

START_TEST(a_resume_of_the_durable_flag_leaves_them_under_the_handles_own)
{
    leave_fires_unread();
    timerd_pause(game, "mob/", FOR_US);
    timerd_pause(game, "mob/", TIMERD_PAUSE(.lifetime = TIMERD_DURABLE));
    timerd_resume(game, "mob/", TIMERD_PAUSE(.lifetime = TIMERD_DURABLE));
    expect_story("");
    timerd_resume(game, "mob/", FOR_US);
    expect_story(LOOP_FIRES "; " ONCE_FIRES);
}
END_TEST

static void cancel_and_free(timerd *td, const timerd_fire *fire, void *data)
{
    ++*(int *)data;
    note_time(td, fire, NULL);
    timerd_cancel(td, fire->name, NULL);
    free(data);
}

START_TEST(cancel_in_a_callback_drops_the_other_fires)
{
    timerd_set(game, "poison",
               ON_SIM(.every = MS(10), .missed = TIMERD_MISSED_ALL, .on_fire = cancel_and_free,
                      .data = calloc(1, sizeof(int))));
    tick(MS(80));
    expect_story("poison at 80");
    ck_assert_uint_eq(status_of(game).fires, 8);
}
END_TEST

Suite *test_suite(void)
{
    return story_suite(
        "races", a_cancel_drops_them, a_cancel_of_their_group_drops_and_counts_them,
        a_narrowed_cancel_drops_only_what_it_covers,
        a_cancel_for_our_id_drops_them_however_it_is_spelled, a_cancel_by_id_drops_a_last_fire,
        a_cancel_for_another_id_lets_them_through, a_refused_cancel_lets_them_through,
        a_replayed_cancel_lets_them_through, a_replace_drops_them_and_not_its_own,
        a_replace_by_id_is_refused_after_the_last_fire, a_refused_replace_lets_them_through,
        the_removal_of_a_clock_above_drops_them, the_removal_of_a_group_of_clocks_drops_them,
        the_removal_of_another_group_of_clocks_lets_them_through,
        a_refused_removal_lets_them_through, a_pause_keeps_them_until_the_resume,
        they_wait_until_no_flag_covers_them, a_resume_delivers_them_in_the_order_that_they_came,
        a_missed_last_period_ends_the_timer_after_what_was_kept,
        a_pause_of_a_clock_above_keeps_them, another_client_can_lift_the_pause,
        what_is_kept_back_can_still_be_cancelled,
        a_forced_fire_passes_the_pause_behind_what_was_kept,
        a_last_fire_that_is_kept_back_can_be_forced, a_close_drops_them_whether_kept_back_or_not,
        a_cancel_of_durable_timers_lets_them_through,
        a_resume_of_the_durable_flag_leaves_them_under_the_handles_own,
        cancel_in_a_callback_drops_the_other_fires);
}
