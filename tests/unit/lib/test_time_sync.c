/*
 * How the library keeps time with a daemon on another host. The test plays the system's clocks, the
 * network and the daemon, so days pass at once.
 */
#include <errno.h>
#include <stdlib.h>
#include <timerd.h>

#include "client/lib/link/transport.h"
#include "common/scale.h"
#include "proto/frame.h"
#include "proto/timerd.pb-c.h"
#include "tests/support/suite.h"

#define ONE_WAY TIMERD_MILLIS(5)
#define ROUND_TRIP (2 * ONE_WAY)
#define HOUR TIMERD_HOURS(1)
#define DAY TIMERD_DAYS(1)

static int64_t boottime_ns = 3 * DAY; /* of the game's host */

static struct {
    bool is_local;
    int64_t boottime_lead_ns; /* of its host's clocks over those of the game's */
    int64_t date_lead_ns;
    int64_t real_lead_ns; /* of the space's "real" over the daemon's boot time */
    int64_t hello_wait_ns;
    int64_t due_ns;  /* of the game's one timer */
    int64_t away_ns; /* as the latest Hello lets the daemon work it out */
    unsigned pings;
    bool has_hung_up;
    struct buffer input;
    struct buffer output;
} peer = {.real_lead_ns = 40 * DAY};

static int64_t real_now(void)
{
    return boottime_ns + peer.boottime_lead_ns + peer.real_lead_ns;
}

static int64_t wall_now(void)
{
    return system_date_ns() + peer.date_lead_ns;
}

/* ---- The daemon */

static void answer_request(const Timerd__Request *request)
{
    Timerd__Answer answer = TIMERD__ANSWER__INIT;
    Timerd__Welcome welcome = TIMERD__WELCOME__INIT;
    Timerd__TimerState state = TIMERD__TIMER_STATE__INIT;
    Timerd__Reply reply = TIMERD__REPLY__INIT;

    PUT(answer, seq, request->seq);
    if (request->op_case == TIMERD__REQUEST__OP_HELLO) {
        boottime_ns += peer.hello_wait_ns;
        if (request->hello->resumption)
            peer.away_ns = real_now() - request->hello->resumption->sent_real_ns;
        PUT(welcome, client_id, 7);
        PUT(welcome, real_ns, real_now());
        PUT(welcome, boottime_ns, boottime_ns + peer.boottime_lead_ns);
        PUT_NONZERO(welcome, wall_ns, peer.is_local ? 0 : wall_now());
        answer.welcome = &welcome;
    } else if (request->op_case == TIMERD__REQUEST__OP_SET) {
        const Timerd__Set *set = request->set;

        peer.due_ns = set->restore ? set->restore->due : real_now() + set->delay;
        PUT(state, clock_id, 1);
        PUT(state, due, peer.due_ns);
        PUT(answer, tracked, true);
        answer.timer = &state;
    } else if (request->op_case == TIMERD__REQUEST__OP_PING && request->ping->read_clocks) {
        peer.pings++;
        PUT(answer, real_ns, real_now());
        PUT(answer, wall_ns, wall_now());
    }
    reply.kind_case = TIMERD__REPLY__KIND_ANSWER;
    reply.answer = &answer;
    ck_assert_int_eq(frame_write(&peer.output, &reply.base), 0);
}

/* ---- The library's system */

int64_t system_boottime_ns(void)
{
    return boottime_ns;
}

int64_t system_date_ns(void)
{
    return boottime_ns + 20000 * DAY;
}

void system_random(void *bytes, size_t size)
{
    memset(bytes, 1, size);
}

const char *system_program_name(void)
{
    return "game";
}

int transport_connect(const char *path)
{
    (void)path;
    peer.has_hung_up = false;
    return 3;
}

void transport_close(int fd)
{
    (void)fd;
    buffer_free(&peer.input);
    buffer_free(&peer.output);
}

ssize_t transport_send(int fd, const void *bytes, size_t size)
{
    (void)fd;
    ck_assert(buffer_append(&peer.input, bytes, size));
    return (ssize_t)size;
}

ssize_t transport_receive(int fd, void *bytes, size_t size)
{
    size_t held = buffer_size(&peer.output);

    (void)fd;
    if (held == 0)
        return peer.has_hung_up ? 0 : -EAGAIN;
    ck_assert_uint_le(held, size);
    memcpy(bytes, buffer_data(&peer.output), held);
    buffer_consume(&peer.output, held);
    return (ssize_t)held;
}

/* Time passes only here: for a round trip if a request is under way, or else for the whole wait. */
int transport_wait(int fd, bool writing, int64_t until_boottime_ns)
{
    struct arena arena = {0};

    if (fd >= 0 && (writing || peer.has_hung_up))
        return 0;
    if (buffer_size(&peer.input) == 0) {
        boottime_ns = time_max(boottime_ns, until_boottime_ns);
        return -ETIMEDOUT;
    }
    boottime_ns += ONE_WAY;
    for (struct bytes body; frame_take(&peer.input, &body);)
        answer_request(frame_unpack(&timerd__request__descriptor, &arena, body));
    boottime_ns += ONE_WAY;
    arena_free(&arena);
    return 0;
}

/* ---- The game */

static timerd *td;

static void open_and_set(timerd_ns in)
{
    ck_assert_int_eq(timerd_open(&td, TIMERD_OPTIONS(.socket = "peer", .guest = true)), 0);
    ck_assert_int_eq(timerd_wait(td, timerd_set(td, "t", TIMERD_TIMER(.in = in)), DAY, NULL), 0);
}

static void run_for(timerd_ns time)
{
    for (int64_t end = boottime_ns + time; boottime_ns < end;)
        timerd_run(td, end - boottime_ns);
}

/* How much more time the library thinks is left than the daemon does. */
static int64_t error_of_left(void)
{
    timerd_ns left;

    ck_assert_int_eq(timerd_left(td, "t", &left), 0);
    return left - (peer.due_ns - real_now());
}

#define expect_close(error) ck_assert_int_le(llabs(error), ROUND_TRIP)

static const int64_t leads[] = {DAY, -DAY, TIMERD_SECONDS(-2), TIMERD_MILLIS(-100), 0};

/* With the smaller leads, the daemon's boot time lies between the Hello and the Welcome. */
START_TEST(left_is_right_from_the_first_answer_although_the_hello_waited)
{
    peer.boottime_lead_ns = leads[_i];
    peer.hello_wait_ns = TIMERD_SECONDS(5);
    open_and_set(HOUR);
    expect_close(error_of_left());
    run_for(TIMERD_SECONDS(1));
    expect_close(error_of_left());
}
END_TEST

START_TEST(a_timer_keeps_its_time_when_the_space_moves_and_is_slow_to_load)
{
    open_and_set(HOUR);

    int64_t fires_at = boottime_ns + peer.due_ns - real_now();

    run_for(TIMERD_SECONDS(1));
    peer.has_hung_up = true;
    peer.due_ns = 0;
    peer.boottime_lead_ns = leads[_i];
    peer.hello_wait_ns = TIMERD_SECONDS(5);
    run_for(TIMERD_SECONDS(6));
    expect_close(boottime_ns + peer.due_ns - real_now() - fires_at);
    expect_close(error_of_left());
}
END_TEST

/* The Ping's bounds then also allow an amount of 0, which the Welcome has ruled out. */
START_TEST(a_game_that_stalls_after_the_welcome_still_reads_the_time)
{
    timerd_ns now;

    peer.real_lead_ns = TIMERD_SECONDS(2);
    ck_assert_int_eq(timerd_open(&td, TIMERD_OPTIONS(.socket = "peer", .guest = true)), 0);
    transport_wait(3, false, TIME_NEVER);
    timerd_dispatch(td, 64);
    transport_wait(3, false, TIME_NEVER);
    ck_assert_uint_eq(peer.pings, 1);
    boottime_ns += TIMERD_SECONDS(5);
    timerd_dispatch(td, 64);
    ck_assert_int_eq(timerd_now(td, "real", &now), 0);
    expect_close(now - real_now());
}
END_TEST

START_TEST(clocks_that_drift_apart_are_followed)
{
    open_and_set(2 * DAY);
    for (int i = 0; i < 8640; i++) {
        peer.boottime_lead_ns += TIMERD_MILLIS(i < 4000 ? 1 : -1); /* 100 parts in a million */
        run_for(TIMERD_SECONDS(10));
        expect_close(error_of_left());
    }
    ck_assert_uint_lt(peer.pings, 8640 + 10);
}
END_TEST

/* The boot clock of a virtual machine may stand still while the laptop sleeps. */
START_TEST(a_suspend_that_the_boot_clock_missed_is_made_up_for)
{
    open_and_set(DAY);
    run_for(HOUR);
    peer.boottime_lead_ns += HOUR;
    run_for(TIMERD_SECONDS(11));
    expect_close(error_of_left());
}
END_TEST

START_TEST(the_daemon_can_tell_how_long_such_a_suspend_was)
{
    open_and_set(DAY);
    peer.boottime_lead_ns += HOUR;
    peer.has_hung_up = true;
    run_for(TIMERD_SECONDS(1));
    ck_assert_int_ge(peer.away_ns, HOUR);
    ck_assert_int_le(peer.away_ns, HOUR + TIMERD_SECONDS(1));
}
END_TEST

START_TEST(wall_is_the_date_of_the_daemons_host)
{
    timerd_ns now;

    peer.date_lead_ns = -HOUR;
    open_and_set(HOUR);
    ck_assert_int_eq(timerd_now(td, "wall", &now), 0);
    expect_close(now - wall_now());
    peer.date_lead_ns = DAY;
    run_for(TIMERD_SECONDS(11));
    ck_assert_int_eq(timerd_now(td, "wall", &now), 0);
    expect_close(now - wall_now());
}
END_TEST

START_TEST(a_daemon_on_this_host_is_read_exactly_and_never_asked)
{
    peer.is_local = true;
    peer.hello_wait_ns = TIMERD_SECONDS(5);
    open_and_set(2 * DAY);
    run_for(DAY);
    ck_assert_int_eq(error_of_left(), 0);
    ck_assert_uint_eq(peer.pings, 0);
}
END_TEST

static void close_handle(void)
{
    ck_assert_int_eq(timerd_close(td), 0);
}

Suite *test_suite(void)
{
    const int count = sizeof leads / sizeof *leads;
    Suite *suite = suite_create("time");
    TCase *tests = tcase_create("time");

    tcase_add_checked_fixture(tests, NULL, close_handle);
    tcase_add_loop_test(tests, left_is_right_from_the_first_answer_although_the_hello_waited, 0,
                        count);
    tcase_add_loop_test(tests, a_timer_keeps_its_time_when_the_space_moves_and_is_slow_to_load, 0,
                        count);
    tcase_add_test(tests, a_game_that_stalls_after_the_welcome_still_reads_the_time);
    tcase_add_test(tests, clocks_that_drift_apart_are_followed);
    tcase_add_test(tests, a_suspend_that_the_boot_clock_missed_is_made_up_for);
    tcase_add_test(tests, the_daemon_can_tell_how_long_such_a_suspend_was);
    tcase_add_test(tests, wall_is_the_date_of_the_daemons_host);
    tcase_add_test(tests, a_daemon_on_this_host_is_read_exactly_and_never_asked);
    suite_add_tcase(suite, tests);
    return suite;
}
