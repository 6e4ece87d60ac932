/*
 * Packing and unpacking, where a test must reach inside the daemon. A payload is a client's bytes,
 * so these tests also change a real one at random, and give it a checksum that fits.
 */
#include <stdio.h>
#include <stdlib.h>

#include "daemon/core/queue/task.h"
#include "daemon/core/space.h"
#include "proto/move_payload.h"
#include "tests/support/suite.h"
#include "tests/unit/support/requests.h"
#include "tests/unit/support/rig.h"

enum {
    ROUNDS = 4000
};

static const Timerd__Request player[] = {
    CREATE("p/clock", WITH(manual, true), WITH(fps, 30)),
    CREATE("p/clock/buff", TEXT(parent, "p/clock"), WITH(scale, 2000000)),
    REQUEST(PAUSE, pause, Pause, TEXT(name, "p/ice/")),
    REQUEST(QUEUE_SET, queue_set, QueueSet, TEXT(queue, "p/q"),
            .settings = MESSAGE(QueueSettings, queue_settings, WITH(rate, 3),
                                TEXT(lease_clock, "p/clock"))),
    REQUEST(QUEUE_PAUSE, queue_pause, QueuePause, TEXT(queue, "p/r"), WITH(paused, true)),
    SET("p/a", WITH(delay, HOUR), TEXT(queue, "p/q"), TEXT(clock, "p/clock/buff")),
    SET("p/b", WITH(period, 90), WITH(frames, true), TEXT(queue, "q"), TEXT(clock, "p/clock")),
    SET("p/c", TEXT(cron, "@daily"), WITH(spread_ns, HOUR), TEXT(queue, "q")),
    SET("p/ice/d", WITH(period, HOUR), TEXT(queue, "q"), TEXT(payload, "cold")),
    FIRE("p/a"),
    FIRE("p/b"),
    PUSH("p/r", WITH(kind, TIMERD__TASK_KIND__SLEEP), WITH(sleep_ns, HOUR), TEXT(clock, "p/clock")),
    PUSH("p/r", WITH(kind, TIMERD__TASK_KIND__BARRIER)),
    IMPORT(WITH(id, 9001), INTO("p/q"), WITH(attempt, 2), WITH(wait_ns, HOUR)),
    IMPORT(WITH(id, 9002), INTO("p/q"), WITH(dead, true)),
    REQUEST(PACK, pack, Pack, TEXT(group, "p/"), TEXT(queue, "moves")),
};

static uint64_t count_things(const struct space *space)
{
    return space->totals.timers + space->totals.clocks + space->totals.paused_groups +
           space->queues.settings.count + space->queues.tasks.count;
}

/* Packs the player, and returns the payload's message. */
static Timerd__Move *pack_player(struct arena *arena)
{
    for (size_t i = 0; i < sizeof player / sizeof *player; i++)
        send_request(&first, player[i]);
    run_until_idle();
    ck_assert_uint_eq(read_all(&first).answers, sizeof player / sizeof *player);

    const struct space *space = first.client->space;

    ck_assert_uint_eq(count_things(space), 1);
    return move_payload_read(task_payload(task_find(space, space->queues.last_pushed_id)), arena);
}

/* Returns whether the space took it. Afterwards the space runs for a while, and is emptied. */
static bool unpack(struct session *target, const Timerd__Move *move, struct arena *arena)
{
    const struct space *space = target->client->space;
    Timerd__Unpack message = TIMERD__UNPACK__INIT;

    PUT_BYTES(message, payload, move_payload_write(move, arena));
    SEND(target, unpack, UNPACK, &message);
    run_until_idle();

    bool is_taken = read_all(target).answers == 1;

    ck_assert(is_taken || (count_things(space) == 0 && space->queues.by_name.count == 0));
    ck_assert_uint_eq(space->moves.verdicts.count, 1);
    now_ns += 2 * HOUR;
    send_request(target, (Timerd__Request)REQUEST(CLOCK_TICK, clock_tick, ClockTick,
                                                  TEXT(name, "p/clock"), WITH(dt_ns, 2 * HOUR)));
    send_request(target, (Timerd__Request)REQUEST(REMOVE_SPACE, remove_space, RemoveSpace, ));
    run_until_idle();
    read_all(target);
    ck_assert(space_holds_nothing(space));
    return is_taken;
}

START_TEST(a_changed_payload_is_taken_whole_or_not_at_all)
{
    struct arena original = {0};
    struct arena scratch = {0};
    Timerd__Move move = *pack_player(&original);
    struct session *target = add_session("target");
    struct bytes contents = GET_BYTES(move, contents);
    unsigned seed = 1;
    int taken = 0;

    ck_assert(unpack(target, &move, &scratch));
    for (int round = 0; round < ROUNDS; round++) {
        arena_reset(&scratch);
        move.contents.data = arena_allocate(&scratch, contents.size);
        bytes_copy(move.contents.data, contents);
        for (int changes = 1 + rand_r(&seed) % 2; changes > 0; changes--)
            move.contents.data[(size_t)rand_r(&seed) % contents.size] ^=
                (uint8_t)(1 << rand_r(&seed) % 7);
        taken += unpack(target, &move, &scratch);
    }
    ck_assert_int_gt(taken, ROUNDS / 10);
    ck_assert_int_lt(taken, ROUNDS - ROUNDS / 10);
    arena_free(&scratch);
    arena_free(&original);
}
END_TEST

START_TEST(a_payload_that_has_a_thing_twice_is_refused)
{
    struct arena arena = {0};
    Timerd__Move move = *pack_player(&arena);
    Timerd__MoveContents *contents =
        frame_unpack_another(&timerd__move_contents__descriptor, &arena, GET_BYTES(move, contents));
    void **lists[] = {(void **)contents->clocks, (void **)contents->settings,
                      (void **)contents->timers, (void **)contents->tasks};

    lists[_i][1] = lists[_i][0];
    move.contents.data = arena_allocate(&arena, timerd__move_contents__get_packed_size(contents));
    move.contents.len = timerd__move_contents__pack(contents, move.contents.data);
    ck_assert(!unpack(add_session("target"), &move, &arena));
    arena_free(&arena);
}
END_TEST

/* Each of these takes many slices, and the pack comes after the first. */
START_TEST(a_pack_takes_nothing_that_a_request_under_way_has_ended)
{
    const Timerd__Request ends[] = {
        REQUEST(CANCEL, cancel, Cancel, TEXT(name, "p/")),
        REQUEST(CLOCK_REMOVE, clock_remove, ClockRemove, TEXT(name, "w"), WITH(force, true)),
        REQUEST(QUEUE_CLEAR, queue_clear, QueueClear, TEXT(queue, "p/q")),
    };
    Timerd__Request set = SET("", WITH(delay, HOUR), TEXT(queue, "p/q"), TEXT(clock, "w"));
    Timerd__Request fire = FIRE("");
    char name[16];

    send_request(&first, (Timerd__Request)CREATE("w", WITH(manual, true)));
    for (int i = 0; i < 100; i++) {
        snprintf(name, sizeof name, "p/%d", i);
        PUT_BYTES(*set.set, name, bytes_of(name));
        PUT_BYTES(*fire.fire, name, bytes_of(name));
        send_request(&first, set);
        send_request(&first, fire);
    }
    run_until_idle();
    service.core.job_steps = 1;
    send_request(&first, ends[_i]);
    service_turn(&service);
    ck_assert(!list_is_empty(&first.client->space->jobs.all));
    send_request(&second, player[sizeof player / sizeof *player - 1]);
    run_until_idle();
    ck_assert_uint_eq(read_all(&second).refusals, 1);
    ck_assert_uint_eq(first.client->space->queues.tasks.count, 0);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("payloads");
    TCase *tests = tcase_create("payloads");

    tcase_add_checked_fixture(tests, rig_setup, rig_teardown);
    tcase_set_timeout(tests, 120);
    tcase_add_test(tests, a_changed_payload_is_taken_whole_or_not_at_all);
    tcase_add_loop_test(tests, a_payload_that_has_a_thing_twice_is_refused, 0, 4);
    tcase_add_loop_test(tests, a_pack_takes_nothing_that_a_request_under_way_has_ended, 0, 3);
    suite_add_tcase(suite, tests);
    return suite;
}
