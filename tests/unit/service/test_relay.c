/*
 * Relays and heartbeats. The rig's service relays to an upstream whose bytes the test makes up, or
 * else serves a session whose peer is a daemon.
 */
#include "daemon/service/reply/reply.h"
#include "tests/unit/support/rig.h"
#include "tests/unit/support/suites.h"

#define SECONDS(n) ((n)*NS_PER_SECOND)
#define BYTES(literal) ((struct bytes){literal, sizeof(literal) - 1})

#define HEARTBEAT "\0\0\0\0"
#define CLIENT_DONE "\1\0\0\0\0"
#define CLIENT_GONE "\1\0\0\0\1"
#define PING "\5\0\0\0\10\1\362\1\0"
#define WELCOME "\7\0\0\0\12\5\10\1\212\1\0"
#define DENIAL "\6\0\0\0\12\4\10\1\20\7"
#define ANSWER "\4\0\0\0\12\2\10\2"
#define CLOSING "\4\0\0\0\142\2\10\13"

static struct arena arena;

static void teardown(void)
{
    arena_free(&arena);
    rig_teardown();
}

static void feed(struct session *session, struct buffer *input, struct bytes bytes)
{
    REQUIRE(buffer_append(input, bytes.data, bytes.size));
    session_wake(session);
    run_until_idle();
}

#define FROM_PEER(session, literal) feed(session, &(session)->io.input, BYTES(literal))
#define FROM_TARGET(session, literal) feed(session, &(session)->relay->input, BYTES(literal))

static bool holds(const struct buffer *buffer, struct bytes bytes)
{
    return buffer_size(buffer) == bytes.size &&
           (bytes.size == 0 || memcmp(buffer_data(buffer), bytes.data, bytes.size) == 0);
}

/* These check what is to be sent, and count it as sent. */
#define TO_PEER(session, literal)                                                                  \
    (ck_assert(holds(&(session)->io.output, BYTES(literal))),                                      \
     session_note_sent(session, sizeof(literal) - 1))
#define TO_TARGET(session, literal)                                                                \
    (ck_assert(holds(&(session)->relay->output, BYTES(literal))),                                  \
     relay_note_sent((session)->relay, sizeof(literal) - 1))

static void wait_until(int64_t time_ns)
{
    while (now_ns < time_ns) {
        now_ns = time_min(time_ns, service_next_turn(&service));
        run_until_idle();
    }
}

static struct session *greet(Timerd__Hello hello)
{
    struct session *session = add_session(NULL);

    hello.base = (ProtobufCMessage)PROTOBUF_C_MESSAGE_INIT(&timerd__hello__descriptor);
    PUT(hello, version, PROTOCOL_VERSION);
    SEND(session, hello, HELLO, &hello);
    run_until_idle();
    return session;
}

static struct session *greet_upstream(Timerd__Hello hello)
{
    service.relays.upstream = (struct relay_upstream){.name = "the upstream", .token = "ours"};
    return greet(hello);
}

/* Relays a new session to the daemon at `address`. All daemons have the same key. */
static struct session *greet_fleet(struct session *session, const char *address)
{
    Timerd__Hello hello = TIMERD__HELLO__INIT;

    service.fleet.holder.lease_ns = SECONDS(1);
    REQUIRE(relay_open(session, "host-a", address, &(struct digest){{1}}));
    PUT(hello, version, PROTOCOL_VERSION);
    SEND(session, hello, HELLO, &hello);
    run_until_idle();
    return session;
}

static const Timerd__Hello *take_hello(struct session *session)
{
    struct bytes body;

    ck_assert_int_eq(frame_peek(&session->relay->output, &body), 1);

    const Timerd__Request *request = frame_unpack(&timerd__request__descriptor, &arena, body);

    relay_note_sent(session->relay, FRAME_HEADER_BYTES + body.size);
    return request->hello;
}

static struct session *welcomed_relay(void)
{
    struct session *session = greet_upstream((Timerd__Hello){0});

    take_hello(session);
    FROM_TARGET(session, WELCOME);
    TO_PEER(session, WELCOME);
    return session;
}

static const Timerd__Reply *last_reply(struct session *session)
{
    struct bytes body;

    ck_assert_int_eq(frame_peek(&session->io.output, &body), 1);

    const Timerd__Reply *reply = frame_unpack(&timerd__reply__descriptor, &arena, body);

    session_note_sent(session, FRAME_HEADER_BYTES + body.size);
    ck_assert(session_is_over(session));
    return reply;
}

static void expect_closing(struct session *session, const char *cause)
{
    const Timerd__Reply *reply = last_reply(session);

    ck_assert_int_eq(reply->kind_case, TIMERD__REPLY__KIND_CLOSING);
    ck_assert_int_eq(reply->closing->status, TIMERD__STATUS__UNAVAILABLE);
    expect_fault("the Closing", reply->closing->message, cause);
}

/* ---- Frames ---------------------------------------------------------------------------------- */

START_TEST(the_hello_gets_this_daemons_token_and_heartbeats)
{
    Timerd__Resumption last = TIMERD__RESUMPTION__INIT;

    PUT(last, away_ns, SECONDS(1));
    PUT(last, attempt, 3);

    const Timerd__Hello *hello = take_hello(greet_upstream((Timerd__Hello){.has_session = true,
                                                                           .session = 7,
                                                                           .has_no_relay = true,
                                                                           .no_relay = true,
                                                                           .has_heartbeat_ms = true,
                                                                           .heartbeat_ms = 1,
                                                                           .resumption = &last}));

    ck_assert(bytes_equal(GET_BYTES(*hello, token), bytes_of("ours")));
    ck_assert(hello->heartbeats && hello->heartbeat_ms == 2000 && !hello->relayed);
    ck_assert(hello->session == 7 && hello->no_relay && hello->resumption->attempt == 3);
    ck_assert_int_gt(hello->resumption->away_ns, SECONDS(1) + HANDSHAKE_TIMEOUT_NS);
}
END_TEST

START_TEST(a_field_of_the_hello_that_this_daemon_does_not_know_is_left_out)
{
    service.relays.upstream = (struct relay_upstream){.name = "the upstream", .token = "ours"};

    struct session *session = add_session(NULL);

    FROM_PEER(session, "\16\0\0\0\10\1\172\12\10\1\370\7\1\62\3\370\7\1");

    const Timerd__Hello *hello = take_hello(session);

    ck_assert_uint_eq(hello->base.n_unknown_fields, 0);
    ck_assert_uint_eq(hello->resumption->base.n_unknown_fields, 0);
}
END_TEST

START_TEST(requests_wait_for_the_welcome_even_if_the_client_has_gone)
{
    struct session *session = greet_upstream((Timerd__Hello){0});

    FROM_PEER(session, PING PING "\5\0\0\0\10");
    session_note_end_of_input(session);
    session_note_write_closed(session);
    take_hello(session);
    FROM_TARGET(session, HEARTBEAT);
    TO_TARGET(session, "");
    FROM_TARGET(session, WELCOME ANSWER);
    TO_TARGET(session, PING PING CLIENT_GONE);
    ck_assert(!session->closing);
    relay_note_end(session->relay);
    run_until_idle();
    TO_PEER(session, "");
    ck_assert(session_is_over(session));
}
END_TEST

static struct session *resender_with_a_request(void)
{
    struct session *session = greet_upstream((Timerd__Hello){.has_session = true, .session = 7});

    FROM_PEER(session, PING);
    take_hello(session);
    FROM_TARGET(session, WELCOME);
    TO_TARGET(session, "");
    return session;
}

START_TEST(a_client_that_resends_has_its_requests_passed_on_only_if_it_gets_its_welcome)
{
    struct session *staying = resender_with_a_request();
    struct session *gone = resender_with_a_request();

    TO_PEER(staying, WELCOME);
    session_note_write_closed(gone);
    run_until_idle();
    TO_TARGET(staying, PING);
    TO_TARGET(gone, "");
    ck_assert(!staying->closing && session_is_over(gone));
}
END_TEST

START_TEST(a_client_that_is_done_gets_its_answers_and_no_closing)
{
    struct session *session = welcomed_relay();

    FROM_PEER(session, PING);
    session_note_end_of_input(session);
    run_until_idle();
    TO_TARGET(session, PING CLIENT_DONE);
    wait_until(SECONDS(3));
    TO_TARGET(session, "");
    FROM_TARGET(session, ANSWER);
    relay_note_end(session->relay);
    run_until_idle();
    TO_PEER(session, ANSWER);
    ck_assert(session_is_over(session));
}
END_TEST

START_TEST(a_refusal_or_a_closing_of_the_target_is_the_last_word)
{
    struct session *refused = greet_upstream((Timerd__Hello){0});
    struct session *closed = welcomed_relay();

    FROM_PEER(refused, PING);
    take_hello(refused);
    FROM_TARGET(refused, DENIAL);
    FROM_TARGET(closed, CLOSING);
    relay_note_end(closed->relay);
    run_until_idle();
    reply_and_close(refused, STATUS_UNAVAILABLE, "the daemon is stopping");
    reply_and_close(closed, STATUS_UNAVAILABLE, "the daemon is stopping");
    TO_TARGET(refused, "");
    TO_PEER(refused, DENIAL);
    TO_PEER(closed, CLOSING);
    ck_assert(session_is_over(refused) && session_is_over(closed));
}
END_TEST

START_TEST(half_a_reply_gives_way_to_a_closing)
{
    struct session *session = welcomed_relay();

    FROM_TARGET(session, ANSWER HEARTBEAT "\4\0\0\0\12");
    TO_PEER(session, ANSWER);
    relay_note_end(session->relay);
    run_until_idle();
    expect_closing(session, "cannot reach the upstream: it has closed the connection");
}
END_TEST

START_TEST(a_reply_that_is_too_long_ends_the_relay)
{
    struct session *session = welcomed_relay();

    FROM_TARGET(session, "HTTP/1.1 400");
    expect_closing(session, "too long");
}
END_TEST

START_TEST(a_clients_short_frames_are_not_taken_for_signals)
{
    struct session *session = welcomed_relay();

    FROM_PEER(session, HEARTBEAT CLIENT_GONE);
    TO_TARGET(session, "\2\0\0\0\10\0"
                       "\2\0\0\0\0\0");
}
END_TEST

START_TEST(a_failed_dial_answers_the_hello)
{
    struct session *session = greet_upstream((Timerd__Hello){0});

    relay_fail(session->relay, STATUS_DENIED, "wrong key");
    run_until_idle();

    const Timerd__Answer *answer = last_reply(session)->answer;

    ck_assert(answer->seq == 1 && answer->status == TIMERD__STATUS__DENIED);
    ck_assert_str_eq(answer->message, "cannot reach the upstream: wrong key");
    ck_assert_str_eq(service.relays.upstream.fault, answer->message);
}
END_TEST

/* ---- Limits ---------------------------------------------------------------------------------- */

START_TEST(neither_side_is_read_while_the_other_does_not_read)
{
    struct session *session = welcomed_relay();
    struct relay *relay = session->relay;
    size_t requests = 0;
    size_t replies = 0;

    for (; session_wants_input(session); requests += sizeof PING - 1) {
        REQUIRE(requests < 3 * RELAY_BUFFER_BYTES);
        FROM_PEER(session, PING);
    }
    for (; relay_wants_input(relay); replies += sizeof ANSWER - 1) {
        REQUIRE(replies < 3 * RELAY_BUFFER_BYTES);
        FROM_TARGET(session, ANSWER);
    }
    for (size_t size; (size = buffer_size(&relay->output)) > 0; requests -= size) {
        relay_note_sent(relay, size);
        run_until_idle();
    }
    for (size_t size; (size = buffer_size(&session->io.output)) > 0; replies -= size) {
        session_note_sent(session, size);
        run_until_idle();
    }
    ck_assert(requests == 0 && replies == 0);
}
END_TEST

START_TEST(relays_count_as_clients)
{
    static struct config config;

    config = config_defaults;
    config.clients_max = 3;
    service_configure(&service, &config);
    welcomed_relay();
    ck_assert_uint_eq(service.relays.count, 1);
    ck_assert_int_eq(last_reply(greet_upstream((Timerd__Hello){0}))->answer->status,
                     TIMERD__STATUS__LIMIT);
}
END_TEST

START_TEST(a_relayed_client_has_a_minute_to_finish_a_message)
{
    struct session *session = welcomed_relay();

    FROM_PEER(session, "\5\0\0\0\10");
    for (int i = 1; i <= 60; i++) {
        ck_assert(!session->closing);
        FROM_TARGET(session, ANSWER);
        wait_until(SECONDS(i));
    }
    ck_assert(session_is_over(session));
}
END_TEST

START_TEST(dials_to_one_target_take_turns_and_fail_together)
{
    static struct session crowd[RELAY_DIALS_MAX + 3];
    struct session *last = &crowd[COUNT_OF(crowd) - 1];

    for (size_t i = 0; i < COUNT_OF(crowd); i++) {
        session_init(&crowd[i], &service, (struct principal){.kind = PRINCIPAL_UNIX});
        ck_assert_int_eq(greet_fleet(&crowd[i], "a:1")->relay->state,
                         i < RELAY_DIALS_MAX ? RELAY_DIALLING : RELAY_QUEUED);
    }
    ck_assert_int_eq(greet_fleet(add_session(NULL), "b:1")->relay->state, RELAY_DIALLING);
    wait_until(MS(900));
    take_hello(&crowd[0]);
    session_free(&crowd[1]);
    ck_assert(last[-2].relay->state == RELAY_DIALLING && last[-1].relay->state == RELAY_DIALLING);
    ck_assert_int_eq(last->relay->state, RELAY_QUEUED);
    wait_until(SECONDS(1));
    ck_assert_str_eq(last_reply(last)->answer->message,
                     "cannot reach host-a at a:1: it does not answer");
    ck_assert(!last[-1].closing);
    for (size_t i = 0; i < COUNT_OF(crowd); i++) {
        if (i != 1)
            session_free(&crowd[i]);
    }
    ck_assert(list_is_empty(&service.relays.dial_queues));
}
END_TEST

START_TEST(a_relay_waits_ten_seconds_for_its_turn_to_dial)
{
    enum {
        ROUNDS = 12
    };
    static struct session crowd[ROUNDS * RELAY_DIALS_MAX + 1];
    struct session *last = &crowd[COUNT_OF(crowd) - 1];
    struct session *next = crowd;

    for (size_t i = 0; i < COUNT_OF(crowd); i++) {
        session_init(&crowd[i], &service, (struct principal){.kind = PRINCIPAL_UNIX});
        greet_fleet(&crowd[i], "a:1");
    }
    /* Each round of clients leaves before its dials would fail, which would empty the queue. */
    for (int round = 1; round < ROUNDS; round++) {
        wait_until(round * MS(900));
        while (next < &crowd[(size_t)round * RELAY_DIALS_MAX])
            session_free(next++);
    }
    ck_assert(!last->closing);
    wait_until(SECONDS(10));
    ck_assert_str_eq(last_reply(last)->answer->message,
                     "cannot reach host-a at a:1: too many other clients are connecting to it");
    ck_assert(!last[-1].closing);
    while (next <= last)
        session_free(next++);
}
END_TEST

static uint64_t small_size(void)
{
    return 1 << 20;
}

START_TEST(full_relays_are_dropped_when_memory_runs_out)
{
    static _Atomic int64_t allocated;
    static const struct memory_meter meter = {&allocated, small_size, small_size};
    static char reply[FRAME_HEADER_BYTES + (1 << 19)] = "\0\0\10\0\12";
    struct session *sessions[8];

    for (size_t i = 0; i < COUNT_OF(sessions); i++) {
        sessions[i] = welcomed_relay();
        feed(sessions[i], &sessions[i]->relay->input, (struct bytes){reply, sizeof reply - 1});
    }

    struct session *idle = welcomed_relay();

    low_memory_start(&service, &meter);
    allocated = INT64_C(1) << 30;
    for (int i = 0; i < 64; i++)
        service_turn(&service);
    for (size_t i = 0; i < COUNT_OF(sessions); i++)
        ck_assert(session_is_over(sessions[i]));
    ck_assert(!idle->closing);
}
END_TEST

/* ---- Heartbeats ------------------------------------------------------------------------------ */

START_TEST(a_silent_target_is_given_up_after_four_beats)
{
    struct session *session = welcomed_relay();

    for (int i = 2; i <= 20; i += 2) {
        FROM_TARGET(session, HEARTBEAT);
        wait_until(SECONDS(i));
        TO_TARGET(session, HEARTBEAT);
    }
    wait_until(SECONDS(28) - 1);
    TO_PEER(session, "");
    wait_until(SECONDS(28));
    expect_closing(session, "silent");
    ck_assert_int_eq(service_next_turn(&service), SECONDS(28) + FRAME_TIMEOUT_NS);
}
END_TEST

START_TEST(a_long_reply_that_trickles_in_is_not_silence)
{
    struct session *session = welcomed_relay();

    FROM_TARGET(session, "\0\1\0\0");
    for (int i = 1; i <= 30; i++) {
        FROM_TARGET(session, "x");
        wait_until(SECONDS(i));
    }
    ck_assert(!session->closing);
}
END_TEST

START_TEST(a_client_that_stalls_keeps_its_relay)
{
    struct session *session = welcomed_relay();

    while (relay_wants_input(session->relay))
        FROM_TARGET(session, ANSWER);
    for (int i = 2; i <= 300; i += 2) {
        wait_until(SECONDS(i));
        TO_TARGET(session, HEARTBEAT);
    }
    ck_assert(!session->closing);
}
END_TEST

START_TEST(a_stall_of_this_daemon_is_not_the_peers_silence)
{
    struct session *served = greet((Timerd__Hello){.has_heartbeats = true, .heartbeats = true});
    struct session *relayed = welcomed_relay();

    for (int i = 1; i <= 2; i++) {
        now_ns = SECONDS(100) * i;
        run_until_idle();
    }
    ck_assert(!served->closing && !relayed->closing);
}
END_TEST

START_TEST(a_daemon_of_the_fleet_that_does_not_answer_is_given_up_within_a_second)
{
    struct session *session = greet_fleet(add_session(NULL), "a:1");

    wait_until(SECONDS(1) - 1);
    ck_assert(!session->closing);
    wait_until(SECONDS(1));
    ck_assert_str_eq(last_reply(session)->answer->message,
                     "cannot reach host-a at a:1: it does not answer");
}
END_TEST

static struct session *serve_a_daemon(void)
{
    struct session *session = greet((Timerd__Hello){
        .has_heartbeats = true, .heartbeats = true, .has_heartbeat_ms = true, .heartbeat_ms = 500});

    ck_assert_uint_eq(read_all(session).answers, 1);
    return session;
}

START_TEST(a_silent_relay_loses_its_session)
{
    struct session *session = serve_a_daemon();

    for (int i = 1; i <= 10; i++) {
        FROM_PEER(session, HEARTBEAT);
        wait_until(MS(500) * i);
        TO_PEER(session, HEARTBEAT);
    }
    wait_until(MS(7000) - 1);
    ck_assert(session->client);
    wait_until(MS(7000));
    ck_assert(session_is_over(session) && !first.closing);
}
END_TEST

START_TEST(a_relay_is_not_silent_while_its_requests_are_not_read)
{
    struct session *session = serve_a_daemon();

    while (session_wants_input(session)) {
        send_pings(session, 10000);
        run_until_idle();
    }
    wait_until(SECONDS(30));
    ck_assert(!session->closing);
}
END_TEST

START_TEST(signals_end_a_session_after_its_requests)
{
    struct session *done = serve_a_daemon();
    struct session *gone = serve_a_daemon();

    gone->client->unresponsive = true;
    FROM_PEER(gone, HEARTBEAT);
    ck_assert(gone->client->unresponsive);
    FROM_PEER(done, HEARTBEAT PING HEARTBEAT PING CLIENT_DONE);
    FROM_PEER(gone, PING CLIENT_GONE);

    struct inbox inbox = read_all(done);

    ck_assert(inbox.answers == 2 && inbox.refusals == 0);
    ck_assert(session_is_over(done) && session_is_over(gone));
}
END_TEST

START_TEST(many_relays_share_their_wake_ups)
{
    int wake_ups = 0;

    for (int i = 0; i < 60; i++, now_ns += MS(2))
        welcomed_relay();
    for (; (now_ns = service_next_turn(&service)) < SECONDS(3); wake_ups++)
        run_until_idle();
    ck_assert_int_eq(wake_ups, 3);
}
END_TEST

/* ---- A Hello that comes late ----------------------------------------------------------------- */

static struct session *greet_again(uint64_t attempt)
{
    Timerd__Resumption last = TIMERD__RESUMPTION__INIT;

    PUT(last, attempt, attempt);
    return greet(
        (Timerd__Hello){.has_session = true, .session = 7, .resumption = attempt ? &last : NULL});
}

START_TEST(a_late_hello_leaves_the_newer_connection_alone)
{
    struct session *newer = greet_again(2);

    for (uint64_t attempt = 0; attempt < 2; attempt++)
        ck_assert_int_eq(last_reply(greet_again(attempt))->answer->status,
                         TIMERD__STATUS__UNAVAILABLE);
    ck_assert(newer->client && newer->client->reply_cache);
    ck_assert_uint_eq(read_all(greet_again(3)).answers, 1);
    ck_assert(session_is_over(newer));
}
END_TEST

Suite *test_suite(void)
{
    return SUITE_WITH(
        "relay", rig_setup, teardown, the_hello_gets_this_daemons_token_and_heartbeats,
        a_field_of_the_hello_that_this_daemon_does_not_know_is_left_out,
        requests_wait_for_the_welcome_even_if_the_client_has_gone,
        a_client_that_resends_has_its_requests_passed_on_only_if_it_gets_its_welcome,
        a_client_that_is_done_gets_its_answers_and_no_closing,
        a_refusal_or_a_closing_of_the_target_is_the_last_word, half_a_reply_gives_way_to_a_closing,
        a_reply_that_is_too_long_ends_the_relay, a_clients_short_frames_are_not_taken_for_signals,
        a_failed_dial_answers_the_hello, neither_side_is_read_while_the_other_does_not_read,
        relays_count_as_clients, dials_to_one_target_take_turns_and_fail_together,
        a_relay_waits_ten_seconds_for_its_turn_to_dial,
        a_relayed_client_has_a_minute_to_finish_a_message,
        full_relays_are_dropped_when_memory_runs_out, a_silent_target_is_given_up_after_four_beats,
        a_long_reply_that_trickles_in_is_not_silence, a_client_that_stalls_keeps_its_relay,
        a_stall_of_this_daemon_is_not_the_peers_silence,
        a_daemon_of_the_fleet_that_does_not_answer_is_given_up_within_a_second,
        a_silent_relay_loses_its_session, a_relay_is_not_silent_while_its_requests_are_not_read,
        signals_end_a_session_after_its_requests, many_relays_share_their_wake_ups,
        a_late_hello_leaves_the_newer_connection_alone);
}
