/* The queries that keep a daemon in its fleet: its peers' keys, and its own port. */
#include "tests/unit/support/fleet_rig.h"
#include "tests/unit/support/suites.h"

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

Suite *test_suite(void)
{
    return SUITE_WITH("fleet_upkeep", fleet_rig_setup, rig_teardown,
                      a_key_is_trusted_for_as_long_as_it_is_live,
                      a_flood_of_unknown_keys_causes_few_queries,
                      a_port_is_published_again_in_time_and_after_a_failure,
                      upkeep_and_a_long_line_of_takes_go_by_turns,
                      answers_to_queries_do_not_hide_that_commits_fail);
}
