/* A greedy client gets its share of the loop and no more. Work is counted in turns. */
#include <stdio.h>

#include "daemon/core/clock/clock.h"
#include "tests/unit/support/rig.h"
#include "tests/unit/support/suites.h"

enum {
    SLICE = 256, /* of requests, fires or a job's steps */
    CROWD = 20,
};

static void send_timer(struct session *session, const char *clock, int64_t period)
{
    Timerd__Set set = TIMERD__SET__INIT;

    PUT_BYTES(set, name, bytes_of("t"));
    PUT_BYTES(set, clock, bytes_of(clock));
    PUT(set, period, period);
    PUT(set, missed, TIMERD__MISSED__ALL);
    SEND(session, set, SET, &set);
}

/* A timer for each millisecond of a clock of its own: a manual one, or one at the highest scale. */
static void prepare_fast_timer(struct session *session, const char *clock, bool manual)
{
    Timerd__ClockCreate create = TIMERD__CLOCK_CREATE__INIT;

    PUT_BYTES(create, name, bytes_of(clock));
    PUT(create, ephemeral, true);
    PUT(create, manual, manual);
    PUT_NONZERO(create, scale, manual ? 0 : INT64_C(1000000000000));
    SEND(session, clock_create, CLOCK_CREATE, &create);
    send_timer(session, clock, MS(1));
    run_until_idle();
    ck_assert_uint_eq(read_all(session).answers, 2);
}

static void send_advance(struct session *session, const char *clock, int64_t by_ns)
{
    Timerd__ClockAdvance advance = TIMERD__CLOCK_ADVANCE__INIT;

    PUT_BYTES(advance, name, bytes_of(clock));
    PUT(advance, by_ns, by_ns);
    SEND(session, clock_advance, CLOCK_ADVANCE, &advance);
}

/* It has a timer for every 10 ms from now. */
static struct session *add_bystander(const char *space)
{
    struct session *session = add_session(space);

    send_timer(session, "real", MS(10));
    run_until_idle();
    ck_assert_uint_eq(read_all(session).answers, 1);
    return session;
}

/*
 * Runs turns of 1 ms, in each of which the greedy client has something, but no more than `most`.
 * A bystander in its space and one in another must have each answer and fire by the next turn.
 */
static void expect_bystanders_on_time(struct session *greedy, struct session *bystanders[static 2],
                                      unsigned most)
{
    uint64_t fires[2] = {0};

    for (unsigned turn = 1; turn <= 100; turn++) {
        now_ns += MS(1);
        send_pings(bystanders[0], 1);
        send_pings(bystanders[1], 1);
        service_turn(&service);

        struct inbox taken = read_all(greedy);

        ck_assert_uint_gt(taken.answers + taken.fires, 0);
        ck_assert_uint_le(taken.answers + taken.fires, most);
        for (int i = 0; i < 2; i++) {
            struct inbox inbox = read_all(bystanders[i]);

            fires[i] += inbox.fires;
            ck_assert_uint_eq(inbox.answers, 1);
            ck_assert_uint_ge(fires[i], (turn - 1) / 10);
        }
    }
}

START_TEST(a_flood_gets_one_slice_a_turn)
{
    struct session *bystanders[] = {add_bystander("default"), add_bystander("other")};

    send_pings(&first, 101 * SLICE);
    expect_bystanders_on_time(&first, bystanders, SLICE);
}
END_TEST

START_TEST(floods_share_alike_and_a_light_client_does_not_queue_behind_them)
{
    struct session *flooders[CROWD];

    for (int i = 0; i < CROWD; i++)
        flooders[i] = add_session("default");
    for (int i = 0; i < CROWD; i++)
        send_pings(flooders[i], 30 * SLICE);
    /* Their first slices show them to be floods. */
    while (read_all(flooders[CROWD - 1]).answers == 0)
        service_turn(&service);
    for (int i = 0; i < CROWD; i++)
        read_all(flooders[i]);
    for (int turn = 0; turn < 50; turn++) {
        send_pings(&first, 1);
        service_turn(&service);
        ck_assert_uint_eq(read_all(&first).answers, 1);
    }
    /* A turn has four slices. */
    for (int i = 0; i < CROWD; i++)
        ck_assert_uint_eq(read_all(flooders[i]).answers, 50 * 4 / CROWD * SLICE);
}
END_TEST

static void take_50_us(void)
{
    now_ns += 50000;
}

START_TEST(slow_requests_end_a_turn_by_time)
{
    struct session *flooders[CROWD];

    for (int i = 0; i < CROWD; i++)
        flooders[i] = add_session("default");
    for (int i = 0; i < CROWD; i++)
        send_pings(flooders[i], SLICE);
    on_time_read = take_50_us;
    for (int turn = 0; turn < 20; turn++) {
        int64_t start_ns = now_ns;

        service_turn(&service);
        ck_assert_int_le(now_ns - start_ns, MS(3));
    }
    for (int i = 0; i < CROWD; i++)
        ck_assert_uint_gt(read_all(flooders[i]).answers, 0);
}
END_TEST

START_TEST(a_client_that_has_hung_up_gets_its_changes_made_but_no_listings)
{
    Timerd__List list = TIMERD__LIST__INIT;
    Timerd__Push push = TIMERD__PUSH__INIT;
    uint64_t next_id = service.core.next_id;

    PUT(list, subject, TIMERD__LIST__SUBJECT__CLOCKS);
    for (int i = 0; i < 1000; i++)
        SEND(&first, list, LIST, &list);
    PUT_BYTES(push, queue, bytes_of("q"));
    SEND(&first, push, PUSH, &push);
    session_note_write_closed(&first);
    run_until_idle();
    ck_assert_uint_eq(second.client->space->queues.tasks.count, 1);
    /* Each listing would have taken an id for its cursor. */
    ck_assert_uint_eq(service.core.next_id, next_id + 1);
}
END_TEST

START_TEST(clients_that_set_many_timers_and_go_cannot_outrun_the_clearing_up)
{
    Timerd__Set set = TIMERD__SET__INIT;
    struct session *visitors[4];
    char name[16];

    PUT(set, delay, MS(1000));
    for (int round = 0; round < 10; round++) {
        for (size_t i = 0; i < COUNT_OF(visitors); i++)
            visitors[i] = add_session("default");
        for (int timer = 0; timer < 4 * 5000; timer++) {
            snprintf(name, sizeof name, "t%d", timer);
            PUT_BYTES(set, name, bytes_of(name));
            SEND(visitors[timer % 4], set, SET, &set);
        }
        for (size_t i = 0; i < COUNT_OF(visitors); i++)
            session_note_end_of_input(visitors[i]);
        while (service.client_count > 2)
            service_turn(&service);
        ck_assert_uint_le(first.client->space->totals.timers, 4 * 5000);
    }
}
END_TEST

START_TEST(a_runaway_timer_gets_one_slice_a_turn)
{
    struct session *bystanders[] = {add_bystander("default"), add_bystander("other")};

    prepare_fast_timer(&first, "fast", false);
    expect_bystanders_on_time(&first, bystanders, SLICE);
}
END_TEST

START_TEST(spaces_with_a_backlog_take_turns_and_delay_no_other)
{
    struct session *bystander = add_bystander("other");
    struct session *runaways[CROWD];
    unsigned fires[CROWD] = {0};
    unsigned heard = 0;

    for (int i = 0; i < CROWD; i++) {
        char space[32];

        snprintf(space, sizeof space, "zone-%d", i);
        runaways[i] = add_session(space);
        prepare_fast_timer(runaways[i], "fast", false);
    }
    for (unsigned turn = 1; turn <= 50; turn++) {
        now_ns += MS(1);
        service_turn(&service);
        for (int i = 0; i < CROWD; i++)
            fires[i] += read_all(runaways[i]).fires;
        heard += read_all(bystander).fires;
        ck_assert_uint_eq(heard, turn / 10);
    }
    /* A turn has eight passes for them. */
    for (int i = 0; i < CROWD; i++) {
        ck_assert_uint_ge(fires[i], 50 / 3 * SLICE);
        ck_assert_uint_le(fires[i], 50 / 2 * SLICE);
    }
}
END_TEST

START_TEST(a_huge_advance_gets_slices)
{
    struct session *bystanders[] = {add_bystander("default"), add_bystander("other")};

    prepare_fast_timer(&first, "game", true);
    send_advance(&first, "game", NS_PER_SECOND * 86400 * 365 * 100);
    expect_bystanders_on_time(&first, bystanders, SLICE);
}
END_TEST

START_TEST(a_huge_advance_lets_a_small_one_by_and_ends_with_a_pause)
{
    Timerd__ClockPause pause = TIMERD__CLOCK_PAUSE__INIT;
    struct inbox small = {0};

    prepare_fast_timer(&first, "huge", true);
    prepare_fast_timer(&second, "small", true);
    send_advance(&first, "huge", NS_PER_SECOND * 86400 * 365 * 100);
    send_advance(&second, "small", MS(1000));
    for (int turn = 0; turn < 20; turn++) {
        service_turn(&service);
        ck_assert_uint_eq(read_all(&first).answers, 0);

        struct inbox inbox = read_all(&second);

        small.answers += inbox.answers;
        small.fires += inbox.fires;
    }
    ck_assert_uint_eq(small.answers, 1);
    ck_assert_uint_eq(small.fires, 1000);

    PUT_BYTES(pause, name, bytes_of("huge"));
    PUT_BYTES(pause, client, bytes_of("all"));
    PUT(pause, paused, true);
    SEND(&second, clock_pause, CLOCK_PAUSE, &pause);
    run_until_idle();
    ck_assert_uint_eq(read_all(&first).refusals, 1);
}
END_TEST

Suite *test_suite(void)
{
    return SUITE_WITH(
        "fairness", rig_setup, rig_teardown, a_flood_gets_one_slice_a_turn,
        floods_share_alike_and_a_light_client_does_not_queue_behind_them,
        slow_requests_end_a_turn_by_time,
        a_client_that_has_hung_up_gets_its_changes_made_but_no_listings,
        clients_that_set_many_timers_and_go_cannot_outrun_the_clearing_up,
        a_runaway_timer_gets_one_slice_a_turn, spaces_with_a_backlog_take_turns_and_delay_no_other,
        a_huge_advance_gets_slices, a_huge_advance_lets_a_small_one_by_and_ends_with_a_pause);
}
