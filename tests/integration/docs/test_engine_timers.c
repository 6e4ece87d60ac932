/* The timers of LayaAir, cocos2d-x and Unity: a test for each of their rows in docs/engines.md. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "tests/support/story.h"

#define EACH_FRAME(...) ON_SIM(.every_frames = 1, __VA_ARGS__)

static void note_dt(timerd *td, const timerd_fire *fire, void *data)
{
    (void)td;
    (void)data;
    note("%s dt %" PRId64, fire->name, fire->dt / MS(1));
}

static void set_updates(void)
{
    timerd_set(game, "engine/physics", EACH_FRAME(.priority = -1, .on_fire = note_fire));
    timerd_set(game, "hero/update", EACH_FRAME(.on_fire = note_fire));
    timerd_set(game, "orc/update", EACH_FRAME(.priority = 1, .on_fire = note_fire));
}

/* ---- LayaAir */

START_TEST(laya_once_and_loop_in_time_or_frames)
{
    timerd_set(game, "once", ON_SIM(.in = MS(15), .payload = "a,b", .on_fire = note_fire));
    timerd_set(game, "loop", ON_SIM(.every = MS(20), .on_fire = note_time));
    timerd_set(game, "frameOnce", ON_SIM(.in_frames = 1, .on_fire = note_frame));
    timerd_set(game, "frameLoop", ON_SIM(.every_frames = 3, .on_fire = note_frame));
    ticks(6, MS(10));
    expect_story("frameOnce in frame 1; once(a,b); loop at 20; frameLoop in frame 3; loop at 40; "
                 "loop at 60; frameLoop in frame 6");
}
END_TEST

START_TEST(laya_cover_before)
{
    timerd_set(game, "hero/jump", ON_SIM(.in = MS(10), .on_fire = note_time));
    timerd_set(game, "hero/jump", ON_SIM(.in = MS(20), .on_fire = note_time));
    advance(MS(30));
    expect_story("hero/jump at 20");

    unsigned fires = 0;
    timerd_set(game, NULL, ON_SIM(.in = MS(10), .on_fire = count_fire, .data = &fires));
    timerd_set(game, NULL, ON_SIM(.in = MS(10), .on_fire = count_fire, .data = &fires));
    advance(MS(10));
    ck_assert_uint_eq(fires, 2);
}
END_TEST

START_TEST(laya_jump_frame)
{
    timerd_set(game, "all",
               ON_SIM(.every = MS(10), .missed = TIMERD_MISSED_ALL, .on_fire = note_time));
    timerd_set(game, "merge", ON_SIM(.every = MS(10), .priority = 1, .on_fire = note_time));
    tick(MS(35));
    expect_story("all at 35; all at 35; all at 35; merge at 35 missed 2");
}
END_TEST

START_TEST(laya_clear_clear_all_and_a_destroyed_caller)
{
    timerd *scene = open_client("scene");

    ok(scene, timerd_set(scene, "ghost/walk", ON_SIM(.in = MS(10), .on_fire = note_fire)));
    timerd_set(game, "hero/walk", ON_SIM(.in = MS(10), .on_fire = note_fire));
    timerd_set(game, "hero/talk", ON_SIM(.in = MS(10), .on_fire = note_fire));
    timerd_set(game, "orc/walk", ON_SIM(.in = MS(10), .on_fire = note_fire));
    timerd_set(game, "orc/talk", ON_SIM(.in = MS(10), .on_fire = note_fire));
    ok(game, timerd_cancel(game, "hero/walk", NULL));
    ck_assert_uint_eq(ok(game, timerd_cancel(game, "orc/", NULL))->count, 2);
    depart(scene, game);
    ck_assert_uint_eq(count_timers(game, "/", TIMERD_LIST(.client = TIMERD_ALL_CLIENTS)), 1);
    advance(MS(10));
    expect_story("hero/talk");
}
END_TEST

START_TEST(laya_run_timer)
{
    timerd_set(game, "regen", NOTED(.every = MS(10)));
    timerd_fire_now(game, "regen", TIMERD_FIRE(.last = true));
    expect_story_so_far("");
    advance(MS(50));
    expect_story("regen at 0; regen ended: fired");
}
END_TEST

START_TEST(laya_call_later_and_run_call_later)
{
    for (int i = 0; i < 3; i++)
        timerd_later(game, "sim", "ui/layout", note_fire, NULL);
    expect_story("");
    ticks(2, MS(10));
    expect_story("ui/layout");

    timerd_later(game, "sim", "ui/layout", note_fire, NULL);
    timerd_fire_now(game, "ui/layout", NULL);
    expect_story("ui/layout");
    tick(MS(10));
    expect_story("");
}
END_TEST

START_TEST(laya_clocks_scale_pause_readings_and_statistics)
{
    timerd_ns now;
    int64_t frame;

    timerd_clock_create(game, "stage", TIMERD_EPHEMERAL, TIMERD_CLOCK(.parent = "sim", .fps = 50));
    timerd_set(game, "draw", TIMERD_TIMER(.clock = "stage", .every_frames = 1, .on_fire = note_dt));
    advance(MS(40));
    expect_story("draw dt 20; draw dt 20");
    timerd_clock_scale(game, "stage", 0.5, NULL);
    advance(MS(40));
    expect_story("draw dt 20");
    timerd_clock_pause(game, "stage", NULL);
    advance(MS(400));
    timerd_clock_resume(game, "stage", NULL);
    advance(MS(40));
    expect_story("draw dt 20");

    ck_assert_int_eq(timerd_now(game, "stage", &now), 0);
    ck_assert_int_eq(timerd_frame(game, "stage", &frame), 0);
    ck_assert_int_eq(now, MS(80));
    ck_assert_int_eq(frame, 4);
    ck_assert_uint_eq(status_of(game).fires, 4);
    ck_assert_uint_eq(status_of(game).timers, 1);
}
END_TEST

/* ---- cocos2d-x */

START_TEST(cocos_update_with_priority_and_dt)
{
    timerd_set(game, "camera", EACH_FRAME(.priority = 5, .on_fire = note_dt));
    timerd_set(game, "physics", EACH_FRAME(.priority = -5, .on_fire = note_dt));
    tick(MS(16));
    tick(MS(33));
    expect_story("physics dt 16; camera dt 16; physics dt 33; camera dt 33");
}
END_TEST

START_TEST(cocos_schedule_with_interval_repeat_delay_and_paused)
{
    timerd_set(game, "spawn",
               NOTED(.every = MS(20), .count = 3, .in = MS(5), .paused = true,
                     .missed = TIMERD_MISSED_DELAY));
    tick(MS(100));
    expect_story("");
    timerd_resume(game, "spawn", NULL);
    ticks(7, MS(15));
    expect_story("spawn at 115; spawn at 145; spawn at 175; spawn ended: fired");
}
END_TEST

START_TEST(cocos_scheduling_again_changes_the_interval)
{
    uint64_t id = ok(game, timerd_set(game, "ai", ON_SIM(.every = MS(100))))->id;

    advance(MS(30));
    const timerd_answer *answer = ok(
        game, timerd_set(game, "ai", NOTED(.every = MS(50), .if_exists = TIMERD_IF_EXISTS_UPDATE)));
    ck_assert_uint_eq(answer->id, id);
    ck_assert(!answer->created);
    advance(MS(70));
    expect_story("ai at 50; ai at 100");
}
END_TEST

START_TEST(cocos_unschedule)
{
    set_updates();
    timerd_set(game, "hero/blink", EACH_FRAME(.on_fire = note_fire));
    timerd_cancel(game, "hero/blink", NULL);
    timerd_cancel(game, "orc/", NULL);
    tick(MS(10));
    expect_story("engine/physics; hero/update");
    timerd_cancel(game, "/", TIMERD_CANCEL(.min_priority = TIMERD_ZERO));
    tick(MS(10));
    expect_story("engine/physics");
    timerd_cancel(game, "/", NULL);
    tick(MS(10));
    expect_story("");
}
END_TEST

START_TEST(cocos_pause_target)
{
    set_updates();
    timerd_pause(game, "hero/", TIMERD_PAUSE(.lifetime = TIMERD_EPHEMERAL));
    timerd_set(game, "hero/later", EACH_FRAME(.on_fire = note_fire));
    tick(MS(10));
    expect_story("engine/physics; orc/update");
    ck_assert_uint_eq(ok(game, timerd_list_pauses(game, "hero/", NULL, NULL, NULL))->count, 1);
    ck_assert_uint_eq(ok(game, timerd_list_pauses(game, "orc/", NULL, NULL, NULL))->count, 0);
    timerd_resume(game, "hero/", NULL);
    tick(MS(10));
    expect_story("engine/physics; hero/update; hero/later; orc/update");
}
END_TEST

START_TEST(cocos_pause_all_targets)
{
    set_updates();
    timerd_pause(game, "/", TIMERD_PAUSE(.lifetime = TIMERD_EPHEMERAL));
    tick(MS(10));
    expect_story("");
    timerd_resume(game, "/", NULL);
    timerd_pause(game, "/",
                 TIMERD_PAUSE(.lifetime = TIMERD_EPHEMERAL, .min_priority = TIMERD_ZERO));
    tick(MS(10));
    expect_story("engine/physics");
    timerd_resume(game, "/", NULL);
    tick(MS(10));
    expect_story("engine/physics; hero/update; orc/update");
}
END_TEST

START_TEST(cocos_time_scale_director_pause_and_nested_schedulers)
{
    timerd_clock_create(game, "director", TIMERD_EPHEMERAL,
                        TIMERD_CLOCK(.parent = "sim", .scale = 2));
    timerd_clock_create(game, "layer", TIMERD_EPHEMERAL,
                        TIMERD_CLOCK(.parent = "director", .scale = 3));
    timerd_set(game, "spin", TIMERD_TIMER(.clock = "layer", .every = MS(60), .on_fire = note_time));
    tick(MS(10));
    expect_story("spin at 60");
    timerd_clock_pause(game, "director", NULL);
    tick(MS(10));
    expect_story("");
    timerd_clock_resume(game, "director", NULL);
    tick(MS(10));
    expect_story("spin at 120");
}
END_TEST

/* ---- Unity and PETimer */

START_TEST(unity_units_and_counts)
{
    unsigned days = 0;

    timerd_set(game, "ms", ON_SIM(.in = TIMERD_MICROS(1000), .on_fire = note_time));
    timerd_set(game, "s", ON_SIM(.in = TIMERD_SECONDS(0.25), .on_fire = note_time));
    timerd_set(game, "min", ON_SIM(.in = TIMERD_MINUTES(1), .on_fire = note_time));
    timerd_set(game, "h", ON_SIM(.every = TIMERD_HOURS(1), .count = 2, .on_fire = note_time));
    timerd_set(game, "day", ON_SIM(.every = TIMERD_DAYS(1), .on_fire = count_fire, .data = &days));
    timerd_set(game, "frame", ON_SIM(.every_frames = 2, .count = 2, .on_fire = note_frame));
    advance(TIMERD_DAYS(365));
    ticks(7, MS(1));
    expect_story("ms at 1; s at 250; min at 60000; h at 3600000; h at 7200000; frame in frame 2; "
                 "frame in frame 4");
    ck_assert_uint_eq(days, 365);
}
END_TEST

START_TEST(unity_delete_and_replace_by_id)
{
    timerd_name first;
    timerd_name second;
    unsigned fires = 0;

    timerd_set(game, NULL, ON_SIM(.in = MS(10), .on_fire = note_fire, .made_name = &first));
    timerd_set(game, NULL, ON_SIM(.in = MS(10), .on_fire = note_fire, .made_name = &second));
    ck_assert_str_ne(first.name, second.name);
    timerd_set(game, first.name, ON_SIM(.every = MS(20), .on_fire = count_fire, .data = &fires));
    ok(game, timerd_cancel(game, second.name, NULL));
    expect_status(game, timerd_cancel(game, second.name, NULL), TIMERD_NOT_FOUND);
    advance(MS(40));
    ok(game, timerd_cancel(game, first.name, NULL));
    advance(MS(40));
    ck_assert_uint_eq(fires, 2);
}
END_TEST

static void add_delete_and_fail(timerd *td, const timerd_fire *fire, void *data)
{
    note_fire(td, fire, data);
    timerd_cancel(td, "deleted", NULL);
    timerd_set(td, "added", ON_SIM(.on_fire = note_fire));
    ck_assert_int_eq(timerd_set(td, "bad//name", NULL), -EINVAL);
    timerd_cancel(td, "absent", NULL);
}

START_TEST(unity_adding_and_deleting_while_timers_run)
{
    timerd_set(game, "meddler", ON_SIM(.in = MS(10), .on_fire = add_delete_and_fail));
    timerd_set(game, "deleted", ON_SIM(.in = MS(10), .on_fire = note_fire));
    timerd_set(game, "bystander", ON_SIM(.in = MS(10), .on_fire = note_fire));
    tick(MS(10));
    expect_story("meddler; bystander; refused: not_found");
    tick(MS(10));
    expect_story("added");
}
END_TEST

START_TEST(unity_fixed_update_update_and_late_update)
{
    timerd_clock_create(game, "loop", TIMERD_EPHEMERAL,
                        TIMERD_CLOCK(.manual = true, .max_step = MS(60)));
    timerd_set(game, "late",
               TIMERD_TIMER(.clock = "loop", .every_frames = 1, .priority = 2, .on_fire = note_dt));
    timerd_set(game, "update",
               TIMERD_TIMER(.clock = "loop", .every_frames = 1, .priority = 1, .on_fire = note_dt));
    timerd_set(game, "fixed",
               TIMERD_TIMER(.clock = "loop", .every = MS(20), .missed = TIMERD_MISSED_ALL,
                            .on_fire = note_fire));
    ck_assert_int_eq(timerd_tick(game, "loop", MS(10), PATIENCE_NS), TIMERD_OK);
    expect_story_so_far("update dt 10; late dt 10");
    ck_assert_int_eq(timerd_tick(game, "loop", MS(5000), PATIENCE_NS), TIMERD_OK);
    expect_story_so_far("fixed; fixed; fixed; update dt 60; late dt 60");
}
END_TEST

Suite *test_suite(void)
{
    return story_suite(
        "engine timers", laya_once_and_loop_in_time_or_frames, laya_cover_before, laya_jump_frame,
        laya_clear_clear_all_and_a_destroyed_caller, laya_run_timer,
        laya_call_later_and_run_call_later, laya_clocks_scale_pause_readings_and_statistics,
        cocos_update_with_priority_and_dt, cocos_schedule_with_interval_repeat_delay_and_paused,
        cocos_scheduling_again_changes_the_interval, cocos_unschedule, cocos_pause_target,
        cocos_pause_all_targets, cocos_time_scale_director_pause_and_nested_schedulers,
        unity_units_and_counts, unity_delete_and_replace_by_id,
        unity_adding_and_deleting_while_timers_run, unity_fixed_update_update_and_late_update);
}
