/* Who gets a space in a fleet: owners' tenures, yielding, and relaying guests. */
#include "tests/unit/support/fleet_rig.h"
#include "tests/unit/support/suites.h"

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

Suite *test_suite(void)
{
    return SUITE_WITH(
        "guests", fleet_rig_setup, rig_teardown,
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
        the_limit_on_spaces_counts_only_those_that_are_taken);
}
