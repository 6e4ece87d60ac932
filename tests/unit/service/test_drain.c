/* Draining a daemon of a fleet, and undoing that. */
#include "tests/unit/support/fleet_rig.h"
#include "tests/unit/support/suites.h"

static void drain(struct session *session, bool undo)
{
    Timerd__Drain message = TIMERD__DRAIN__INIT;

    PUT(message, undo, undo);
    SEND(session, drain, DRAIN, &message);
    settle();
}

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
    return SUITE_WITH("drain", fleet_rig_setup, rig_teardown,
                      a_drain_is_answered_after_the_last_commit_and_only_owners_lose,
                      a_drain_leaves_another_nodes_tenure_and_takes_nothing_until_it_is_undone,
                      a_drain_gives_back_a_space_that_is_granted_meanwhile,
                      a_drain_that_is_undone_or_not_stored_says_so,
                      a_drain_that_is_undone_is_answered_without_waiting_for_the_store);
}
