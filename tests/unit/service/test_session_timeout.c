/* Connections that get nowhere are dropped, and no others. */
#include "tests/unit/support/rig.h"
#include "tests/unit/support/suites.h"

#define SECONDS(n) ((n)*NS_PER_SECOND)

/* A Request with a seq and a Ping, in two halves. */
#define PING_START "\5\0\0\0\10"
#define PING_END "\1\362\1\0"

#define SEND_BYTES(session, literal) send_bytes(session, literal, sizeof(literal) - 1)

static void send_bytes(struct session *session, const char *bytes, size_t size)
{
    memcpy(buffer_reserve(&session->io.input, size), bytes, size);
    buffer_commit(&session->io.input, size);
    session_wake(session);
    run_until_idle();
}

/* It has a turn only if it asks for one, as in the real loop. */
static void wait_until(int64_t time_ns)
{
    now_ns = time_ns;
    run_until_idle();
}

static void expect_dropped_at(const struct session *session, int64_t time_ns)
{
    wait_until(time_ns - 1);
    ck_assert(!session_is_over(session));
    wait_until(time_ns);
    ck_assert(session_is_over(session));
}

START_TEST(each_that_never_greets_is_dropped_after_ten_seconds)
{
    struct session *early = add_session(NULL);

    wait_until(SECONDS(3));

    struct session *late = add_session(NULL);

    expect_dropped_at(early, SECONDS(10));
    expect_dropped_at(late, SECONDS(13));
}
END_TEST

START_TEST(dribbling_a_greeting_gains_no_time)
{
    struct session *session = add_session(NULL);

    SEND_BYTES(session, "\0\1\0\0");
    for (int i = 1; i < 10; i++) {
        wait_until(SECONDS(i));
        SEND_BYTES(session, "x");
    }
    expect_dropped_at(session, SECONDS(10));
}
END_TEST

START_TEST(a_long_greeting_is_not_read_to_its_end)
{
    static const char part[64 << 10] = "\0\0\20";
    struct session *session = add_session(NULL);

    send_bytes(session, part, sizeof part);
    ck_assert_uint_eq(read_all(session).closings, 1);
    ck_assert(session_is_over(session));
}
END_TEST

START_TEST(a_dribbled_message_has_a_minute_from_its_first_byte)
{
    wait_until(SECONDS(100));
    SEND_BYTES(&first, "\0\1\0\0");
    for (int i = 1; i < 60; i++) {
        wait_until(SECONDS(100 + i));
        SEND_BYTES(&first, "x");
    }
    expect_dropped_at(&first, SECONDS(160));
    ck_assert_uint_eq(service.client_count, 1);
}
END_TEST

START_TEST(a_client_may_be_silent_or_always_in_the_middle_of_a_new_message)
{
    SEND_BYTES(&first, PING_START);
    for (int i = 1; i <= 10; i++) {
        wait_until(i * SECONDS(59));
        SEND_BYTES(&first, PING_END PING_START);
    }
    SEND_BYTES(&first, PING_END);
    ck_assert_int_eq(service_next_turn(&service), TIME_NEVER);
    ck_assert_uint_eq(read_all(&first).answers, 11);
    ck_assert_uint_eq(service.client_count, 2);
}
END_TEST

START_TEST(a_client_is_not_dropped_because_the_daemon_is_late)
{
    Timerd__Hello hello = TIMERD__HELLO__INIT;
    struct session *session = add_session(NULL);
    struct session *flooders[10];

    for (size_t i = 0; i < COUNT_OF(flooders); i++)
        flooders[i] = add_session("default");
    for (size_t i = 0; i < COUNT_OF(flooders); i++)
        send_pings(flooders[i], 1000);
    PUT(hello, version, PROTOCOL_VERSION);
    SEND(session, hello, HELLO, &hello);
    wait_until(SECONDS(20));
    ck_assert_uint_eq(read_all(session).answers, 1);
    ck_assert(!session_is_over(session));
}
END_TEST

START_TEST(one_that_has_finished_has_a_minute_to_read_its_replies)
{
    send_pings(&first, 1);
    session_note_end_of_input(&first);
    run_until_idle();
    expect_dropped_at(&first, SECONDS(60));
}
END_TEST

Suite *test_suite(void)
{
    return SUITE_WITH("deadlines", rig_setup, rig_teardown,
                      each_that_never_greets_is_dropped_after_ten_seconds,
                      dribbling_a_greeting_gains_no_time, a_long_greeting_is_not_read_to_its_end,
                      a_dribbled_message_has_a_minute_from_its_first_byte,
                      a_client_may_be_silent_or_always_in_the_middle_of_a_new_message,
                      a_client_is_not_dropped_because_the_daemon_is_late,
                      one_that_has_finished_has_a_minute_to_read_its_replies);
}
