/* Owners, guests, keys and drains in a fleet. The test answers in the place of the shared store. */
#include "daemon/service/fleet/lease.h"
#include "daemon/service/relay/relay.h"
#include "tests/unit/support/rig.h"
#include "tests/unit/support/suites.h"

enum {
    EPOCH = 900,
    TENURE = 77,
    NO_REPLY = -1,
};

static const struct fleet_peer other = {"other", {"other:7439", {{2}}}};

/* What the store answers, and what it has been told. */
static struct {
    struct look row;  /* of every space */
    uint64_t batches; /* no fetch brings them, so a space that has any loads for ever */
    bool is_away;
    bool holds_commits;
    int lost_takes;     /* so many more takes find that the row has changed */
    const char *wanted; /* the space that is in the list of wanted spaces, or NULL */
    struct live_key key;

    int asked[FLEET_QUERY_KEY_LIST + 1];
    struct take take;
    struct lease_terms terms;
    struct publication publication;
} store;

static void answer_query(struct fleet_query *query)
{
    store.asked[query->kind]++;
    query->failed = store.is_away;
    query->space_list.count = 0;
    if (query->kind == FLEET_QUERY_LOOK) {
        query->look = store.row;
    } else if (query->kind == FLEET_QUERY_TAKE) {
        store.take = query->take;
        query->take = (struct take){.epoch = store.lost_takes-- > 0 ? 0 : EPOCH,
                                    .own_tenure = store.row.own_tenure,
                                    .first = 1,
                                    .last = store.batches};
    } else if (query->kind == FLEET_QUERY_WANT) {
        store.row.wanted_ns = query->want_ns;
    } else if (query->kind == FLEET_QUERY_WANTED_LIST && store.wanted) {
        strcpy(query->space_list.entries[query->space_list.count++].name, store.wanted);
    } else if (query->kind == FLEET_QUERY_PUBLISH) {
        store.publication = query->publication;
    } else if (query->kind == FLEET_QUERY_KEY_LIST) {
        ck_assert(buffer_append(&query->keys, &store.key, sizeof store.key));
    }
    fleet_note_query(&service, query);
}

static bool answer_commit(void)
{
    struct commit *commit = store.holds_commits ? NULL : committer_take_commit(&service);

    if (!commit)
        return false;
    if (commit->count > 0)
        store.terms = commit->batches[commit->count - 1].lease;
    commit->outcome = COMMIT_DONE;
    committer_note_outcome(&service, commit);
    return true;
}

/* Does all that can be done without time passing. */
static void settle(void)
{
    for (bool goes_on = true; goes_on;) {
        run_until_idle();

        struct fleet_query *query = fleet_take_query(&service);

        goes_on = query && query->kind != FLEET_QUERY_FETCH;
        if (query)
            answer_query(query);
        goes_on |= answer_commit();
    }
}

static void pass(int64_t ns)
{
    for (int64_t end_ns = now_ns + ns; now_ns < end_ns; settle())
        now_ns += MS(10);
}

static void set_port(const char *address)
{
    struct port_identity port = {.key = {{1}}};

    strcpy(port.advertise, address);
    service_set_port(&service, &port);
    settle();
}

static struct moment read_time(void *context)
{
    (void)context;
    return (struct moment){now_ns, now_ns};
}

static void setup(void)
{
    now_ns = 0;
    memset(&store, 0, sizeof store);
    service_init(&service, (struct time_source){.read = read_time}, (struct hash_key){1, 2},
                 (struct process_identity){0});
    ck_assert(fleet_join(&service, &(struct lease_holder){.lease_ns = MS(10000)}, "shared"));
    session_init(&first, &service, (struct principal){0});
    session_init(&second, &service, (struct principal){0});
    set_port("here:7439");
}

static struct session *greet(Timerd__Hello hello, uint64_t tenure)
{
    struct session *session = add_session(NULL);
    Timerd__Resumption resumption = TIMERD__RESUMPTION__INIT;

    hello.base = (ProtobufCMessage)PROTOBUF_C_MESSAGE_INIT(&timerd__hello__descriptor);
    PUT(hello, version, PROTOCOL_VERSION);
    PUT(resumption, tenure, tenure);
    hello.resumption = tenure ? &resumption : NULL;
    SEND(session, hello, HELLO, &hello);
    settle();
    return session;
}

/* A tenure of 0 makes a new owner. */
static struct session *owner(uint64_t tenure)
{
    return greet((Timerd__Hello){0}, tenure);
}

static struct session *guest(void)
{
    return greet((Timerd__Hello){.has_guest = true, .guest = true}, 0);
}

static struct session *onlooker(bool no_relay)
{
    return greet(
        (Timerd__Hello){
            .has_only_looks = true, .only_looks = true, .has_no_relay = true, .no_relay = no_relay},
        0);
}

/* Takes the session's next reply, and returns the status of that answer or Closing. */
static int next_status(struct session *session)
{
    struct arena arena = {0};
    struct bytes body;

    if (frame_peek(&session->io.output, &body) != 1)
        return NO_REPLY;

    const Timerd__Reply *reply = frame_unpack(&timerd__reply__descriptor, &arena, body);
    int status = (int)(reply->kind_case == TIMERD__REPLY__KIND_ANSWER ? reply->answer->status
                                                                      : reply->closing->status);

    session_note_sent(session, FRAME_HEADER_BYTES + body.size);
    arena_free(&arena);
    return status;
}

#define EXPECT(session, status) ck_assert_int_eq(next_status(session), status)

static struct session *admitted(struct session *session)
{
    EXPECT(session, STATUS_OK);
    return session;
}

static void hang_up(struct session *session)
{
    session_note_end_of_input(session);
    session_leave_space_host(session);
    settle();
}

static void hold_elsewhere(bool for_guests)
{
    store.row = (struct look){.version = 5,
                              .is_held = true,
                              .for_guests = for_guests,
                              .own_tenure = TENURE,
                              .holder = other};
}

static void expect_relay(const struct session *session)
{
    ck_assert_ptr_nonnull(session->relay);
    ck_assert_str_eq(session->relay->address, other.port.address);
    ck_assert(digest_equal(&session->relay->pin, &other.port.key));
}

static void drain(struct session *session, bool undo)
{
    Timerd__Drain message = TIMERD__DRAIN__INIT;

    PUT(message, undo, undo);
    SEND(session, drain, DRAIN, &message);
    settle();
}

/* ---- Tenures -------------------------------------------------------------------------------- */

START_TEST(a_guest_starts_no_tenure_and_an_owner_waits_until_its_tenure_is_stored)
{
    admitted(guest());
    ck_assert(store.take.for_guests && store.terms.for_guests);
    ck_assert_uint_eq(store.terms.tenure, 0);
    EXPECT(owner(TENURE), STATUS_SPACE_LOST);

    store.holds_commits = true;

    struct session *zone = owner(0);

    EXPECT(zone, NO_REPLY);
    store.holds_commits = false;
    settle();
    EXPECT(zone, STATUS_OK);
    ck_assert(!store.terms.for_guests);
    ck_assert_uint_eq(store.terms.tenure, EPOCH);
}
END_TEST

START_TEST(an_owner_resumes_in_a_space_that_its_own_daemon_took_for_guests)
{
    store.row.own_tenure = TENURE;
    admitted(guest());
    admitted(owner(TENURE));
    ck_assert(!store.terms.for_guests);
    ck_assert_uint_eq(store.terms.tenure, TENURE);
}
END_TEST

START_TEST(a_stale_owner_behind_a_guests_take_starts_no_tenure)
{
    struct session *stale = add_session(NULL);
    struct result result = {0};

    stale->fleet.is_owner = true;
    stale->fleet.tenure = TENURE;
    ck_assert(!lease_admit(lease_ask(&service, "default", &store.row), stale, &result));
    admitted(guest());
    EXPECT(stale, STATUS_SPACE_LOST);
    ck_assert(store.terms.for_guests);
    ck_assert_uint_eq(store.terms.tenure, 0);
}
END_TEST

START_TEST(a_take_that_loses_a_race_looks_again)
{
    store.lost_takes = 2;
    admitted(owner(0));
    ck_assert_int_eq(store.asked[FLEET_QUERY_LOOK], 3);
    ck_assert(!store.take.for_guests);
}
END_TEST

START_TEST(a_hello_is_not_judged_by_a_look_that_was_sent_before_it_came)
{
    Timerd__Hello hello = TIMERD__HELLO__INIT;

    PUT(hello, version, PROTOCOL_VERSION);
    PUT(hello, only_looks, true);
    SEND(add_session(NULL), hello, HELLO, &hello);
    run_until_idle();

    struct fleet_query *early = fleet_take_query(&service);
    struct session *zone = owner(TENURE);

    answer_query(early);
    store.row.own_tenure = TENURE;
    settle();
    EXPECT(zone, STATUS_OK);
}
END_TEST

/* ---- Yielding ------------------------------------------------------------------------------- */

START_TEST(an_owner_marks_the_space_and_waits_until_it_is_yielded)
{
    hold_elsewhere(true);

    struct session *zone = owner(TENURE);

    pass(MS(400));
    EXPECT(zone, NO_REPLY);
    ck_assert_int_eq(store.asked[FLEET_QUERY_WANT], 1);
    ck_assert_int_eq(store.asked[FLEET_QUERY_TAKE], 0);
    store.row.is_held = false;
    pass(MS(50));
    EXPECT(zone, STATUS_OK);
    ck_assert_uint_eq(store.take.version, 5);
}
END_TEST

START_TEST(an_owner_renews_its_mark_and_does_not_wait_for_ever)
{
    hold_elsewhere(true);

    struct session *zone = owner(0);

    store.row.wanted_ns = WANTED_NS / 3;
    pass(MS(2100));
    EXPECT(zone, STATUS_UNAVAILABLE);
    ck_assert_int_eq(store.asked[FLEET_QUERY_WANT], 2);
}
END_TEST

START_TEST(a_mark_outlasts_the_owners_waits_in_a_long_line)
{
    Timerd__Hello hello = TIMERD__HELLO__INIT;

    hold_elsewhere(true);
    PUT(hello, version, PROTOCOL_VERSION);
    SEND(add_session(NULL), hello, HELLO, &hello);
    run_until_idle();
    answer_query(fleet_take_query(&service));
    run_until_idle();
    now_ns += MS(2000);
    answer_query(fleet_take_query(&service));
    ck_assert_int_gt(store.row.wanted_ns, 3 * MS(2000));
}
END_TEST

START_TEST(stale_and_standby_owners_write_nothing)
{
    hold_elsewhere(true);
    EXPECT(owner(TENURE + 1), STATUS_SPACE_LOST);
    hold_elsewhere(false);
    EXPECT(owner(TENURE), STATUS_UNAVAILABLE);

    struct session *standby = owner(0);

    pass(MS(500));
    EXPECT(standby, STATUS_UNAVAILABLE);
    ck_assert_int_eq(store.asked[FLEET_QUERY_LOOK], 4);
    ck_assert_int_eq(store.asked[FLEET_QUERY_WANT] + store.asked[FLEET_QUERY_TAKE], 0);
}
END_TEST

START_TEST(a_space_is_yielded_only_once_its_owner_has_left)
{
    struct session *zone = admitted(owner(0));
    struct session *worker = admitted(guest());

    store.wanted = "default";
    pass(MS(3000));
    ck_assert_int_eq(store.asked[FLEET_QUERY_WANTED_LIST], 0);
    hang_up(zone);
    ck_assert(store.terms.for_guests);
    pass(MS(200));
    ck_assert_int_eq(store.terms.fate, LEASE_RETURNED);
    EXPECT(worker, STATUS_UNAVAILABLE);
    pass(MS(3000));
    ck_assert_int_eq(store.asked[FLEET_QUERY_WANTED_LIST], 1);
}
END_TEST

/* A space with a guest is not offered to other daemons for just so long from now. */
static void expect_kept_for(int64_t ns)
{
    store.wanted = "default";
    pass(ns - MS(10));
    ck_assert(!store.terms.for_guests && store.terms.fate == LEASE_RENEWED);
    pass(MS(10));
    ck_assert(store.terms.for_guests);
    pass(MS(200));
    ck_assert_int_eq(store.terms.fate, LEASE_RETURNED);
}

START_TEST(a_space_is_kept_for_an_owner_that_was_dropped)
{
    struct session *zone = admitted(owner(0));

    admitted(guest());
    pass(MS(100));
    session_drop(zone, "it is slow");
    session_leave_space_host(zone);
    expect_kept_for(service.config->release_after_ns);
}
END_TEST

START_TEST(a_space_is_kept_for_an_owner_whose_network_connection_has_ended)
{
    struct session *zone = admitted(owner(0));

    admitted(guest());
    strcpy(zone->principal.address, "sidecar:1");
    hang_up(zone);
    expect_kept_for(service.config->release_after_ns);
}
END_TEST

START_TEST(a_space_is_not_kept_for_an_owner_that_came_back_and_then_said_goodbye)
{
    admitted(guest());
    for (int said_goodbye = 0; said_goodbye <= 1; said_goodbye++) {
        struct session *zone = admitted(owner(0));

        strcpy(zone->principal.address, "sidecar:1");
        zone->io.said_goodbye = said_goodbye;
        hang_up(zone);
        ck_assert_int_eq(store.terms.for_guests, said_goodbye);
    }
}
END_TEST

START_TEST(a_take_for_guests_does_not_shorten_the_lease_of_a_dead_predecessors_owner)
{
    store.row = (struct look){.version = 5, .own_tenure = TENURE, .kept_ns = MS(3100)};
    admitted(guest());
    ck_assert(!store.take.for_guests);
    expect_kept_for(MS(3100));
}
END_TEST

START_TEST(a_daemon_that_cannot_load_a_space_does_not_have_it_yielded)
{
    admitted(guest());
    lease_bar(lease_find(&service, bytes_of("default")), "it is too large");
    settle();
    hold_elsewhere(true);
    EXPECT(owner(0), STATUS_UNAVAILABLE);
    ck_assert_int_eq(store.asked[FLEET_QUERY_WANT], 0);
}
END_TEST

START_TEST(an_owner_that_waits_here_keeps_the_space_from_being_yielded)
{
    admitted(guest());
    pass(MS(190));
    now_ns += MS(10);
    run_until_idle();

    struct fleet_query *list = fleet_take_query(&service);

    store.holds_commits = true;

    struct session *zone = owner(0);

    store.wanted = "default";
    answer_query(list);
    store.holds_commits = false;
    settle();
    EXPECT(zone, STATUS_OK);
    ck_assert_int_eq(store.asked[FLEET_QUERY_TAKE], 1);
}
END_TEST

START_TEST(a_space_is_yielded_while_it_loads_and_its_guest_follows)
{
    store.batches = 1;

    struct session *worker = guest();

    ck_assert(fleet_is_loading(&service));
    store.wanted = "default";
    store.row.wanted_ns = WANTED_NS;
    pass(MS(500));
    ck_assert_int_eq(store.terms.fate, LEASE_RETURNED);
    ck_assert_int_eq(store.asked[FLEET_QUERY_TAKE], 1);
    EXPECT(worker, NO_REPLY);
    hold_elsewhere(false);
    pass(MS(50));
    expect_relay(worker);
}
END_TEST

/* ---- Relaying ------------------------------------------------------------------------------- */

START_TEST(a_guest_is_relayed_only_between_two_different_ports)
{
    hold_elsewhere(false);
    expect_relay(guest());
    EXPECT(greet(
               (Timerd__Hello){
                   .has_guest = true, .guest = true, .has_no_relay = true, .no_relay = true},
               0),
           STATUS_UNAVAILABLE);
    set_port(other.port.address);
    EXPECT(guest(), STATUS_UNAVAILABLE);
    set_port("");
    EXPECT(guest(), STATUS_UNAVAILABLE);
    set_port("here:7439");
    store.row.holder.port.address[0] = '\0';
    EXPECT(guest(), STATUS_UNAVAILABLE);
}
END_TEST

START_TEST(a_relayed_hello_is_neither_relayed_again_nor_given_a_stand_in)
{
    Timerd__Relayed relayed = TIMERD__RELAYED__INIT;
    const Timerd__Hello hello = {.relayed = &relayed};
    const struct look rows[] = {{.is_held = true, .holder = other}, {.wanted_ns = WANTED_NS}, {0}};

    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct session *session = add_session(NULL);
        struct result result = {0};

        session->is_read_only = i == 2;
        store.row = rows[i];
        ck_assert_ptr_null(fleet_find_space_host(session, &hello, bytes_of("x"), &result));
        settle();
        ck_assert_ptr_null(fleet_find_space_host(session, &hello, bytes_of("x"), &result));
        ck_assert_int_eq(result.answer.status, STATUS_UNAVAILABLE);
        lease_forget_hello(session);
    }
}
END_TEST

START_TEST(a_stand_in_ends_when_its_session_could_be_relayed)
{
    struct session *local = admitted(onlooker(true));
    struct session *watcher = admitted(onlooker(false));

    pass(MS(1000));
    EXPECT(watcher, NO_REPLY);
    ck_assert_int_eq(store.asked[FLEET_QUERY_TAKE], 0);
    hold_elsewhere(false);
    pass(MS(250));
    EXPECT(watcher, STATUS_UNAVAILABLE);
    EXPECT(local, NO_REPLY);
    expect_relay(onlooker(false));

    int looks = store.asked[FLEET_QUERY_LOOK];

    pass(MS(1000));
    ck_assert_int_eq(store.asked[FLEET_QUERY_LOOK], looks);
}
END_TEST

START_TEST(a_read_only_session_gets_in_while_the_store_is_away)
{
    store.is_away = true;
    admitted(onlooker(false));
    admitted(onlooker(false));
    ck_assert_int_eq(store.asked[FLEET_QUERY_LOOK], 1);
    EXPECT(guest(), STATUS_UNAVAILABLE);
}
END_TEST

START_TEST(the_limit_on_spaces_counts_only_those_that_are_taken)
{
    static struct config config;

    config = config_defaults;
    config.spaces_max = 0;
    service_configure(&service, &config);
    EXPECT(guest(), STATUS_LIMIT);
    hold_elsewhere(false);
    expect_relay(guest());
}
END_TEST

/* ---- Keys ----------------------------------------------------------------------------------- */

static enum status check_key(struct session *session, uint8_t key)
{
    struct result result = {0};
    bool is_trusted = fleet_check_key(session, &(struct digest){{key}}, &result);

    ck_assert(is_trusted == (result.answer.status == STATUS_OK));
    return result.answer.status;
}

/* Checks a key for a new session, which waits if it has to. */
static enum status await_key(uint8_t key)
{
    struct session *session = add_session(NULL);

    if (check_key(session, key) != STATUS_WAIT)
        return check_key(session, key);
    pass(MS(100));
    return check_key(session, key);
}

START_TEST(a_key_is_trusted_for_as_long_as_it_is_live)
{
    store.key = (struct live_key){{{2}}, MS(5000)};
    ck_assert_int_eq(await_key(2), STATUS_OK);
    store.key = (struct live_key){0};
    pass(MS(4800));
    ck_assert_int_eq(await_key(2), STATUS_OK);
    ck_assert_int_eq(store.asked[FLEET_QUERY_KEY_LIST], 1);
    pass(MS(200));
    ck_assert_int_eq(await_key(2), STATUS_UNAVAILABLE);
}
END_TEST

START_TEST(a_flood_of_unknown_keys_causes_few_queries)
{
    struct session *strangers[50];

    for (size_t i = 0; i < COUNT_OF(strangers); i++) {
        strangers[i] = add_session(NULL);
        ck_assert_int_eq(check_key(strangers[i], (uint8_t)(10 + i)), STATUS_WAIT);
        pass(MS(10));
    }
    store.key = (struct live_key){{{2}}, MS(5000)};
    ck_assert_int_eq(await_key(2), STATUS_OK);
    ck_assert_int_le(store.asked[FLEET_QUERY_KEY_LIST], 7);
    for (size_t i = 0; i < COUNT_OF(strangers); i++)
        ck_assert_int_eq(check_key(strangers[i], (uint8_t)(10 + i)), STATUS_UNAVAILABLE);
}
END_TEST

START_TEST(a_port_is_published_again_in_time_and_after_a_failure)
{
    ck_assert_str_eq(store.publication.port.address, "here:7439");
    pass(MS(10000));
    ck_assert_int_eq(store.asked[FLEET_QUERY_PUBLISH], 5);
    store.is_away = true;
    set_port("there:7439");
    store.is_away = false;
    store.publication = (struct publication){0};
    pass(MS(200));
    ck_assert_str_eq(store.publication.port.address, "there:7439");
}
END_TEST

START_TEST(upkeep_and_a_long_line_of_takes_go_by_turns)
{
    const enum fleet_query_kind order[] = {FLEET_QUERY_PUBLISH,     FLEET_QUERY_TAKE,
                                           FLEET_QUERY_KEY_LIST,    FLEET_QUERY_TAKE,
                                           FLEET_QUERY_WANTED_LIST, FLEET_QUERY_TAKE};

    admitted(guest());
    for (char space[] = "a"; space[0] <= 'z'; space[0]++)
        ck_assert_ptr_nonnull(lease_ask(&service, space, &store.row));
    fleet_publish(&service);
    run_until_idle();
    ck_assert_int_eq(check_key(add_session(NULL), 2), STATUS_WAIT);
    run_until_idle();
    now_ns += MS(200);
    run_until_idle();
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        struct fleet_query *query = fleet_take_query(&service);

        ck_assert_int_eq(query->kind, order[i]);
        answer_query(query);
    }
}
END_TEST

START_TEST(answers_to_queries_do_not_hide_that_commits_fail)
{
    admitted(guest());
    committer_note_presence(&service.committer, "no standby answers");
    pass(MS(500));
    ck_assert_int_gt(store.asked[FLEET_QUERY_WANTED_LIST], 0);
    ck_assert(service.committer.is_away);
}
END_TEST

/* ---- Draining ------------------------------------------------------------------------------- */

START_TEST(a_drain_is_answered_after_the_last_commit_and_only_owners_lose)
{
    struct session *zone = admitted(owner(0));
    struct session *worker = admitted(guest());
    struct session *admin = admitted(onlooker(true));

    store.holds_commits = true;
    drain(admin, false);
    EXPECT(admin, NO_REPLY);
    ck_assert(store.publication.is_draining);
    store.holds_commits = false;
    settle();
    ck_assert_int_eq(store.terms.fate, LEASE_FORFEITED);
    EXPECT(admin, STATUS_OK);
    EXPECT(admin, STATUS_UNAVAILABLE);
    EXPECT(zone, STATUS_SPACE_LOST);
    EXPECT(worker, STATUS_UNAVAILABLE);
}
END_TEST

START_TEST(a_drain_leaves_another_nodes_tenure_and_takes_nothing_until_it_is_undone)
{
    struct session *admin = admitted(onlooker(true));

    admitted(greet(
        (Timerd__Hello){
            .has_guest = true, .guest = true, .has_space = true, .space = {1, (uint8_t *)"x"}},
        0));
    drain(admin, false);
    EXPECT(admin, STATUS_OK);
    ck_assert_int_eq(store.terms.fate, LEASE_RETURNED);
    EXPECT(owner(0), STATUS_UNAVAILABLE);
    EXPECT(owner(TENURE), STATUS_SPACE_LOST);
    EXPECT(guest(), STATUS_UNAVAILABLE);
    store.row.spare = other;
    expect_relay(guest());
    drain(admin, true);
    EXPECT(admin, STATUS_OK);
    ck_assert(!store.publication.is_draining);
    admitted(owner(0));
}
END_TEST

START_TEST(a_drain_gives_back_a_space_that_is_granted_meanwhile)
{
    struct session *admin = admitted(onlooker(true));

    ck_assert_ptr_nonnull(lease_ask(&service, "late", &store.row));

    struct fleet_query *take = fleet_take_query(&service);

    drain(admin, false);
    EXPECT(admin, NO_REPLY);
    answer_query(take);
    ck_assert_int_eq(lease_find(&service, bytes_of("late"))->state, LEASE_ENDING);
    settle();
    EXPECT(admin, STATUS_OK);
}
END_TEST

START_TEST(a_drain_that_is_undone_or_not_stored_says_so)
{
    admitted(owner(0));

    struct session *admin = admitted(onlooker(true));

    store.holds_commits = true;
    drain(admin, false);

    struct session *colleague = admitted(onlooker(true));

    drain(colleague, true);
    EXPECT(colleague, STATUS_OK);
    EXPECT(admin, STATUS_CONFLICT);
    drain(colleague, false);
    pass(MS(9000));
    EXPECT(colleague, STATUS_UNKNOWN);
}
END_TEST

/* Otherwise the answer is lost with the lease, and the Drain that is sent again undoes the undo. */
START_TEST(a_drain_that_is_undone_is_answered_without_waiting_for_the_store)
{
    struct session *zone = admitted(owner(0));
    struct session *admin = admitted(onlooker(true));
    Timerd__Push push = TIMERD__PUSH__INIT;

    PUT_BYTES(push, queue, bytes_of("q"));
    SEND(zone, push, PUSH, &push);
    settle();
    store.holds_commits = true;
    drain(admin, false);
    drain(admitted(onlooker(true)), true);
    EXPECT(admin, STATUS_CONFLICT);
}
END_TEST

Suite *test_suite(void)
{
    return SUITE_WITH(
        "guests", setup, rig_teardown,
        a_guest_starts_no_tenure_and_an_owner_waits_until_its_tenure_is_stored,
        an_owner_resumes_in_a_space_that_its_own_daemon_took_for_guests,
        a_stale_owner_behind_a_guests_take_starts_no_tenure, a_take_that_loses_a_race_looks_again,
        a_hello_is_not_judged_by_a_look_that_was_sent_before_it_came,
        an_owner_marks_the_space_and_waits_until_it_is_yielded,
        an_owner_renews_its_mark_and_does_not_wait_for_ever,
        a_mark_outlasts_the_owners_waits_in_a_long_line, stale_and_standby_owners_write_nothing,
        a_space_is_yielded_only_once_its_owner_has_left,
        a_space_is_kept_for_an_owner_that_was_dropped,
        a_space_is_kept_for_an_owner_whose_network_connection_has_ended,
        a_space_is_not_kept_for_an_owner_that_came_back_and_then_said_goodbye,
        a_take_for_guests_does_not_shorten_the_lease_of_a_dead_predecessors_owner,
        a_daemon_that_cannot_load_a_space_does_not_have_it_yielded,
        an_owner_that_waits_here_keeps_the_space_from_being_yielded,
        a_space_is_yielded_while_it_loads_and_its_guest_follows,
        a_guest_is_relayed_only_between_two_different_ports,
        a_relayed_hello_is_neither_relayed_again_nor_given_a_stand_in,
        a_stand_in_ends_when_its_session_could_be_relayed,
        a_read_only_session_gets_in_while_the_store_is_away,
        the_limit_on_spaces_counts_only_those_that_are_taken,
        a_key_is_trusted_for_as_long_as_it_is_live, a_flood_of_unknown_keys_causes_few_queries,
        a_port_is_published_again_in_time_and_after_a_failure,
        upkeep_and_a_long_line_of_takes_go_by_turns,
        answers_to_queries_do_not_hide_that_commits_fail,
        a_drain_is_answered_after_the_last_commit_and_only_owners_lose,
        a_drain_leaves_another_nodes_tenure_and_takes_nothing_until_it_is_undone,
        a_drain_gives_back_a_space_that_is_granted_meanwhile,
        a_drain_that_is_undone_or_not_stored_says_so,
        a_drain_that_is_undone_is_answered_without_waiting_for_the_store);
}
