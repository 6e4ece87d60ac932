/* Sessions as bytes in and out, on an injected time source. */
#include "tests/unit/support/rig.h"
#include "tests/unit/support/suites.h"

static void take_40_ms_after_the_first_answer(void)
{
    if (buffer_size(&first.io.output) > 0) {
        on_time_read = NULL;
        now_ns += MS(40);
    }
}

static void send_set(struct session *session, int64_t delay, int64_t period, size_t payload_size)
{
    static const char payload[PAYLOAD_BYTES_MAX];
    Timerd__Set set = TIMERD__SET__INIT;

    PUT_BYTES(set, name, bytes_of("a"));
    PUT_BYTES(set, payload, ((struct bytes){payload, payload_size}));
    PUT_NONZERO(set, delay, delay);
    PUT_NONZERO(set, period, period);
    SEND(session, set, SET, &set);
}

START_TEST(a_delay_counts_from_its_request_and_not_from_the_turn)
{
    send_pings(&first, 1);
    send_set(&first, MS(100), 0, 0);
    on_time_read = take_40_ms_after_the_first_answer;
    service_turn(&service);
    ck_assert_uint_eq(read_all(&first).answers, 2);
    ck_assert_int_eq(service_next_turn(&service), MS(140));
    now_ns = MS(140) - 1;
    service_turn(&service);
    ck_assert_uint_eq(read_all(&first).fires, 0);
    now_ns++;
    service_turn(&service);
    ck_assert_uint_eq(read_all(&first).fires, 1);
}
END_TEST

START_TEST(a_stuck_reader_costs_bounded_memory_and_loses_no_period)
{
    send_set(&first, 0, MS(5), 1000);
    send_set(&second, 0, MS(5), 0);
    run_until_idle();
    for (int i = 0; i < 5000; i++) {
        now_ns += MS(5);
        run_until_idle();
        REQUIRE(read_all(&second).fires == 1);
    }
    ck_assert_uint_lt(buffer_size(&first.io.output), 300 << 10);

    uint64_t periods = read_all(&first).periods;

    run_until_idle();
    ck_assert_uint_eq(periods + read_all(&first).periods, 5000);
}
END_TEST

START_TEST(unread_listings_make_their_clients_requests_wait)
{
    Timerd__List list = TIMERD__LIST__INIT;
    unsigned answers = 0;

    send_set(&first, MS(1), 0, PAYLOAD_BYTES_MAX);
    PUT(list, subject, TIMERD__LIST__SUBJECT__TIMERS);
    for (int i = 0; i < 500; i++)
        SEND(&first, list, LIST, &list);
    for (run_until_idle(); buffer_size(&first.io.output) > 0; run_until_idle()) {
        ck_assert_uint_lt(buffer_size(&first.io.output), 5 << 20);
        answers += read_all(&first).answers;
    }
    ck_assert_uint_eq(answers, 501);
}
END_TEST

START_TEST(clients_that_tick_one_clock_take_turns)
{
    Timerd__ClockCreate create = TIMERD__CLOCK_CREATE__INIT;
    Timerd__ClockTick tick = TIMERD__CLOCK_TICK__INIT;

    PUT_BYTES(create, name, bytes_of("g"));
    PUT(create, manual, true);
    SEND(&first, clock_create, CLOCK_CREATE, &create);
    PUT_BYTES(tick, name, bytes_of("g"));
    PUT(tick, frames, 1000);
    for (int i = 0; i < 20; i++)
        SEND(&first, clock_tick, CLOCK_TICK, &tick);
    SEND(&second, clock_tick, CLOCK_TICK, &tick);
    while (read_all(&second).answers == 0)
        service_turn(&service);
    /* The clock, and the one tick that had begun. */
    ck_assert_uint_eq(read_all(&first).answers, 2);
}
END_TEST

START_TEST(a_space_with_nothing_durable_goes_with_its_last_client)
{
    send_set(&first, MS(1), 0, 0);
    session_note_end_of_input(&first);
    session_note_end_of_input(&second);
    run_until_idle();
    ck_assert_uint_eq(read_all(&first).answers, 1);
    ck_assert(session_is_over(&first));
    session_free(&first);
    session_free(&second);
    ck_assert_uint_eq(service.space_host_index.count, 0);
}
END_TEST

/* Connects as session 7, and sends a push. Returns its answer. */
static Timerd__Answer push_as_session(Timerd__Resumption *resumption, uint64_t *client_id)
{
    Timerd__Hello hello = TIMERD__HELLO__INIT;
    Timerd__Push push = TIMERD__PUSH__INIT;
    Timerd__Answer last = TIMERD__ANSWER__INIT;
    struct session session;
    struct arena arena = {0};

    session_init(&session, &service, (struct principal){.kind = PRINCIPAL_UNIX});
    PUT(hello, version, PROTOCOL_VERSION);
    PUT(hello, session, 7);
    hello.resumption = resumption;
    PUT_BYTES(push, queue, bytes_of("q"));
    SEND(&session, hello, HELLO, &hello);
    SEND(&session, push, PUSH, &push);
    run_until_idle();
    *client_id = session.client->id;
    for (struct bytes body; frame_peek(&session.io.output, &body) == 1;) {
        last = *((Timerd__Reply *)frame_unpack(&timerd__reply__descriptor, &arena, body))->answer;
        session_note_sent(&session, FRAME_HEADER_BYTES + body.size);
    }
    arena_free(&arena);
    session_free(&session);
    return last;
}

START_TEST(answers_wait_ten_minutes_for_their_client_and_are_then_unknown)
{
    Timerd__Resumption resumption = TIMERD__RESUMPTION__INIT;
    uint64_t task = push_as_session(NULL, &resumption.client_id).id;

    resumption.has_client_id = true;
    PUT(resumption, sent_through, 1);
    PUT(resumption, away_ns, MS(599999));
    now_ns += resumption.away_ns;
    run_until_idle();
    ck_assert_uint_eq(push_as_session(&resumption, &resumption.client_id).id, task);
    PUT(resumption, away_ns, MS(600000));
    now_ns += resumption.away_ns;
    run_until_idle();
    ck_assert_int_eq(push_as_session(&resumption, &resumption.client_id).status,
                     TIMERD__STATUS__UNKNOWN);
    ck_assert_uint_eq(first.client->space->queues.tasks.count, 1);
}
END_TEST

START_TEST(a_client_whose_boot_clock_stood_still_gets_nothing_applied_twice)
{
    Timerd__Resumption resumption = TIMERD__RESUMPTION__INIT;

    push_as_session(NULL, &resumption.client_id);
    resumption.has_client_id = true;
    PUT(resumption, sent_through, 1);
    PUT(resumption, away_ns, MS(1));
    PUT(resumption, sent_real_ns, first.client->space->now.real_ns);
    now_ns += MS(600000);
    run_until_idle();
    ck_assert_int_eq(push_as_session(&resumption, &resumption.client_id).status,
                     TIMERD__STATUS__UNKNOWN);
}
END_TEST

Suite *test_suite(void)
{
    return SUITE_WITH(
        "service", rig_setup, rig_teardown, a_delay_counts_from_its_request_and_not_from_the_turn,
        a_client_whose_boot_clock_stood_still_gets_nothing_applied_twice,
        a_stuck_reader_costs_bounded_memory_and_loses_no_period,
        unread_listings_make_their_clients_requests_wait, clients_that_tick_one_clock_take_turns,
        a_space_with_nothing_durable_goes_with_its_last_client,
        answers_wait_ten_minutes_for_their_client_and_are_then_unknown);
}
