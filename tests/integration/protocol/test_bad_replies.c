/* A daemon that talks nonsense, played by the test: the library lives, and ends all just once. */
#include <errno.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "proto/frame.h"
#include "proto/timerd.pb-c.h"
#include "tests/support/story.h"

#define SAY(KIND, field, message)                                                                  \
    say(&(Timerd__Reply){.base = PROTOBUF_C_MESSAGE_INIT(&timerd__reply__descriptor),              \
                         .kind_case = TIMERD__REPLY__KIND_##KIND,                                  \
                         .field = (message)})

static int fake; /* the daemon's end of the connection */
static struct buffer script;

static timerd *connect_to_fake(timerd_link_fn *on_link)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    timerd *td;

    snprintf(address.sun_path, sizeof address.sun_path, "%s/fake.sock", server.folder);
    ck_assert_int_eq(bind(listener, (struct sockaddr *)&address, sizeof address), 0);
    ck_assert_int_eq(listen(listener, 1), 0);
    /* The fake does not come back, so closing must not wait for it. */
    ck_assert_int_eq(timerd_open(&td, TIMERD_OPTIONS(.socket = address.sun_path, .on_link = on_link,
                                                     .patience = 1)),
                     0);
    fake = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    close(listener);
    unlink(address.sun_path);
    return td;
}

static void send_bytes(const void *bytes, size_t size)
{
    ck_assert_int_eq(send(fake, bytes, size, MSG_NOSIGNAL), (ssize_t)size);
}

static void say(const Timerd__Reply *reply)
{
    ck_assert_int_eq(frame_write(&script, &reply->base), 0);
}

static void send_script(void)
{
    send_bytes(buffer_data(&script), buffer_size(&script));
    buffer_consume(&script, buffer_size(&script));
}

static void say_answer(timerd_request request, int status)
{
    Timerd__Answer answer = TIMERD__ANSWER__INIT;
    Timerd__Welcome welcome = TIMERD__WELCOME__INIT;
    Timerd__TimerState state = TIMERD__TIMER_STATE__INIT;

    PUT(welcome, version, PROTOCOL_VERSION);
    PUT(welcome, client_id, 7);
    PUT(state, clock_id, 3);
    PUT(answer, seq, (uint64_t)request);
    PUT(answer, status, (Timerd__Status)status);
    PUT(answer, tracked, true);
    answer.welcome = &welcome;
    answer.timer = &state;
    SAY(ANSWER, answer, &answer);
}

static void say_fire(timerd_request tag, bool last)
{
    Timerd__Fire fire = TIMERD__FIRE__INIT;

    PUT(fire, tag, (uint64_t)tag);
    PUT(fire, last, last);
    SAY(FIRE, fire, &fire);
}

static void drain(timerd *td)
{
    while (timerd_dispatch(td, 64) > 0)
        continue;
}

static void note_link(timerd *td, const timerd_link *link, void *data)
{
    (void)td;
    (void)data;
    if (!link->up)
        note("down: %s", link->message);
}

static timerd *greeted(timerd_link_fn *on_link)
{
    timerd *td = connect_to_fake(on_link);

    say_answer(1, TIMERD_OK);
    send_script();
    return td;
}

static void hang_up(timerd *td)
{
    close(fake);
    timerd_close(td);
}

START_TEST(what_cannot_be_read_ends_the_link)
{
    static const struct {
        const char *bytes;
        size_t size;
        const char *story;
    } cases[] = {
        {"\xff\xff\xff\x7f", 4, "down: the daemon sent a message that is too long"},
        {"\2\0\0\0\xff\xff", 6, "down: the daemon sent a message that cannot be decoded"},
        {"\4\0\0\0\x0a\2\x08\x63", 8, "down: the daemon answered no request"},
    };

    for (size_t i = 0; i < COUNT(cases); i++) {
        timerd *td = greeted(note_link);

        send_bytes(cases[i].bytes, cases[i].size);
        drain(td);
        expect_story_so_far(cases[i].story);
        hang_up(td);
    }
}
END_TEST

START_TEST(a_final_reason_is_not_replaced_by_a_later_closing)
{
    timerd *td = greeted(note_link);
    Timerd__Closing closing = TIMERD__CLOSING__INIT;

    PUT(closing, status, TIMERD__STATUS__SPACE_LOST);
    closing.message = "released";
    SAY(CLOSING, closing, &closing);
    PUT(closing, status, TIMERD__STATUS__UNAVAILABLE);
    closing.message = "stopping";
    SAY(CLOSING, closing, &closing);
    send_script();
    drain(td);
    expect_story_so_far("down: released");
    hang_up(td);
}
END_TEST

START_TEST(unknown_replies_are_skipped_and_split_ones_are_joined)
{
    timerd *td = greeted(note_link);

    send_bytes("\0\0\0\0\3\0\0\0\xfa\x07\0", 11);
    say_answer(timerd_then(td, timerd_cancel(td, "a", NULL), note_answer, NULL), TIMERD_TOO_LATE);
    for (; buffer_size(&script) > 0; buffer_consume(&script, 1)) {
        expect_story_so_far("");
        send_bytes(buffer_data(&script), 1);
        drain(td);
    }
    expect_story_so_far("answer too_late");
    hang_up(td);
}
END_TEST

START_TEST(events_for_what_has_ended_or_never_was_are_dropped)
{
    timerd *td = greeted(note_link);
    timerd_request set = timerd_set(td, "a", NOTED(.in = 1));
    timerd_request push = timerd_push(td, "q", TIMERD_PUSH(.on_end = note_task_end));

    say_answer(set, TIMERD_OK);
    say_fire(push, true);
    say_fire(99, true);
    say_fire(set, true);
    say_fire(set, true);
    send_script();
    drain(td);
    expect_story_so_far(" at 0; a ended: fired");
    hang_up(td);
    expect_story_so_far("unknown");
}
END_TEST

START_TEST(a_status_is_never_mistaken_for_an_errno_value)
{
    timerd *td = greeted(note_link);
    timerd_request cancel = timerd_cancel(td, "a", NULL);
    timerd_request list = timerd_list_timers(td, "a", NULL, NULL, NULL);

    say_answer(cancel, -ECANCELED);
    say_answer(list, -ECANCELED);
    send_script();
    ck_assert_int_eq(timerd_wait(td, cancel, PATIENCE_NS, NULL), TIMERD_UNKNOWN);
    ck_assert_int_eq(timerd_sync(td, PATIENCE_NS), TIMERD_UNKNOWN);
    hang_up(td);
}
END_TEST

START_TEST(a_newer_status_or_outcome_is_not_taken_for_a_known_one)
{
    timerd *td = greeted(note_link);

    say_answer(timerd_then(td, timerd_cancel(td, "a", NULL), note_answer, NULL), 40);
    send_script();
    drain(td);
    expect_story_so_far("answer unrecognized");
    /* 0 leaves it out. The others are the numbers of the library's own outcomes. */
    for (int outcome = 0; outcome <= TIMERD_OUTCOME_NOT_PUSHED; outcome += outcome ? 1 : 4) {
        timerd_request push = timerd_push(td, "q", TIMERD_PUSH(.on_end = note_task_end));
        Timerd__End end = TIMERD__END__INIT;

        say_answer(push, TIMERD_OK);
        PUT(end, tag, (uint64_t)push);
        PUT(end, pushed, true);
        if (outcome)
            PUT(end, outcome, (Timerd__End__Outcome)outcome);
        SAY(END, end, &end);
        send_script();
        drain(td);
        expect_story_so_far("unknown");
    }
    hang_up(td);
}
END_TEST

/* ---- A daemon whose times the test chooses */

/* Passes over the requests of other kinds. It is good until the next call. */
static const Timerd__Request *hear(Timerd__Request__OpCase op)
{
    static struct buffer heard;
    static struct arena arena;
    struct bytes body;

    for (;;) {
        while (frame_take(&heard, &body)) {
            const Timerd__Request *request =
                frame_unpack(&timerd__request__descriptor, &arena, body);

            if (request->op_case == op)
                return request;
        }

        ssize_t size = recv(fake, buffer_reserve(&heard, 4096), 4096, MSG_DONTWAIT);

        ck_assert_msg(size > 0, "the library has not sent operation %d", op);
        buffer_commit(&heard, (size_t)size);
    }
}

static void say_welcome(int64_t real_ns, int64_t boottime_ns)
{
    Timerd__Answer answer = TIMERD__ANSWER__INIT;
    Timerd__Welcome welcome = TIMERD__WELCOME__INIT;

    PUT(welcome, client_id, 7);
    PUT(welcome, real_ns, real_ns);
    PUT(welcome, boottime_ns, boottime_ns);
    PUT(answer, seq, 1);
    answer.welcome = &welcome;
    SAY(ANSWER, answer, &answer);
}

START_TEST(another_boot_clock_is_measured_again_after_the_greeting)
{
    Timerd__Answer answer = TIMERD__ANSWER__INIT;
    int64_t since = steady_ns();
    timerd *td = connect_to_fake(NULL);
    timerd_ns now;

    /* As if it had taken an hour to answer. */
    say_welcome(TIMERD_HOURS(6), since + TIMERD_DAYS(1));
    send_script();
    drain(td);
    PUT(answer, seq, hear(TIMERD__REQUEST__OP_PING)->seq);
    PUT(answer, real_ns, TIMERD_HOURS(5));
    SAY(ANSWER, answer, &answer);
    send_script();
    drain(td);
    ck_assert_int_eq(timerd_now(td, NULL, &now), 0);
    ck_assert_int_ge(now, TIMERD_HOURS(5));
    ck_assert_int_le(now, TIMERD_HOURS(5) + steady_ns() - since);
    hang_up(td);
}
END_TEST

static void say_start(timerd_request serve, const char *payload, uint64_t task,
                      int64_t lease_end_ns)
{
    Timerd__Start start = TIMERD__START__INIT;

    PUT(start, tag, (uint64_t)serve);
    PUT(start, task, task);
    PUT(start, fence, task);
    PUT_BYTES(start, payload, bytes_of(payload));
    PUT(start, lease_ns, TIMERD_HOURS(3));
    PUT(start, lease_end_ns, lease_end_ns);
    SAY(START, start, &start);
}

static void expect_report(uint64_t task, Timerd__Report__Verdict verdict)
{
    const Timerd__Report *report = hear(TIMERD__REQUEST__OP_REPORT)->report;

    ck_assert_uint_eq(report->task, task);
    ck_assert_int_eq(report->verdict, verdict);
}

START_TEST(a_late_start_is_renewed_and_one_that_is_too_late_is_given_back)
{
    timerd *td = connect_to_fake(NULL);
    timerd_request serve = timerd_serve(td, "q", NULL, note_start, NULL);

    say_welcome(TIMERD_HOURS(10), steady_ns());
    say_answer(serve, TIMERD_OK);
    say_start(serve, "fresh", 1, TIMERD_HOURS(13));
    say_start(serve, "late", 2, TIMERD_HOURS(11));
    say_start(serve, "over", 3, TIMERD_HOURS(9));
    send_script();
    drain(td);
    expect_story_so_far("start fresh; start late");
    expect_report(2, TIMERD__REPORT__VERDICT__RENEW);
    expect_report(3, TIMERD__REPORT__VERDICT__RELEASE);
    hang_up(td);
}
END_TEST

/* ---- Damaged conversations */

static void count_timer_end(timerd *td, const timerd_timer_end *end, void *data)
{
    (void)td;
    (void)end;
    ++*(unsigned *)data;
}

static void count_task_end(timerd *td, const timerd_task_end *end, void *data)
{
    (void)td;
    (void)end;
    ++*(unsigned *)data;
}

static void say_clock(void)
{
    Timerd__ClockState clock = TIMERD__CLOCK_STATE__INIT;

    clock.name = (char[]){"sim"};
    PUT(clock, id, 3);
    PUT(clock, parent_id, 1);
    PUT(clock, scale, 1000000);
    PUT(clock, anchor_ns, INT64_MAX);
    PUT(clock, start_ns, INT64_MIN);
    PUT(clock, fps, UINT32_MAX);
    SAY(CLOCK_STATE, clock_state, &clock);
}

static void say_task(timerd_request push)
{
    Timerd__Start start = TIMERD__START__INIT;
    Timerd__End end = TIMERD__END__INIT;

    PUT(start, tag, (uint64_t)push);
    PUT(start, self, true);
    SAY(START, start, &start);
    PUT(end, tag, (uint64_t)push);
    PUT(end, pushed, true);
    SAY(END, end, &end);
}

/* Makes requests, and scripts sound replies. Each of `counts` should come to 1. */
static void converse(timerd *td, unsigned counts[6])
{
    const timerd_request requests[] = {
        timerd_set(td, "a", ON_SIM(.on_end = count_timer_end, .data = &counts[4])),
        timerd_push(
            td, "q",
            TIMERD_PUSH(.kind = TIMERD_TASK_SELF, .on_end = count_task_end, .data = &counts[5])),
        timerd_list_timers(td, "/", NULL, NULL, NULL),
        timerd_pause(td, "a", NULL),
    };

    say_answer(1, TIMERD_OK);
    say_clock();
    for (size_t i = 0; i < COUNT(requests); i++) {
        timerd_then(td, requests[i], count_answer, &counts[i]);
        say_answer(requests[i], TIMERD_OK);
        say_fire(requests[0], i >= 2);
    }
    say_task(requests[1]);
}

/* Returns false once `bit` is past the conversation's end. */
static bool survive_flipped_bit(size_t bit)
{
    timerd *td = connect_to_fake(NULL);
    unsigned counts[6] = {0};
    int64_t reading;

    converse(td, counts);

    bool inside = bit / 8 < buffer_size(&script);

    if (inside)
        buffer_data(&script)[bit / 8] ^= (uint8_t)(1U << bit % 8);
    send_script();
    drain(td);
    timerd_frame(td, "sim", &reading);
    timerd_left(td, "a", &reading);
    hang_up(td);
    for (size_t i = 0; i < COUNT(counts); i++)
        ck_assert_msg(counts[i] == 1, "bit %zu: thing %zu ended %u times", bit, i, counts[i]);
    return inside;
}

START_TEST(everything_ends_once_whichever_bit_is_flipped)
{
    size_t bit = 0;

    while (survive_flipped_bit(bit))
        bit++;
    ck_assert_uint_gt(bit, 1000);
}
END_TEST

Suite *test_suite(void)
{
    return story_suite("nonsense", what_cannot_be_read_ends_the_link,
                       a_final_reason_is_not_replaced_by_a_later_closing,
                       unknown_replies_are_skipped_and_split_ones_are_joined,
                       events_for_what_has_ended_or_never_was_are_dropped,
                       a_status_is_never_mistaken_for_an_errno_value,
                       a_newer_status_or_outcome_is_not_taken_for_a_known_one,
                       another_boot_clock_is_measured_again_after_the_greeting,
                       a_late_start_is_renewed_and_one_that_is_too_late_is_given_back,
                       everything_ends_once_whichever_bit_is_flipped);
}
