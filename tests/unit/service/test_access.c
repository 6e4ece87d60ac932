/* The rights of a session's principal. */
#include "tests/unit/support/rig.h"
#include "tests/unit/support/suites.h"

static const struct principal nobody = {0};
static const struct principal player = {PRINCIPAL_UNIX, .user = {1000, 1000}};

/* Returns the status with which the daemon answers a Hello for the space "default". */
static Timerd__Status greet_as(struct principal principal)
{
    Timerd__Hello hello = TIMERD__HELLO__INIT;
    struct session session;
    struct arena arena = {0};
    struct bytes body;

    session_init(&session, &service, principal);
    PUT(hello, version, PROTOCOL_VERSION);
    SEND(&session, hello, HELLO, &hello);
    run_until_idle();
    ck_assert_int_eq(frame_peek(&session.io.output, &body), 1);

    const Timerd__Reply *reply = frame_unpack(&timerd__reply__descriptor, &arena, body);
    Timerd__Status status = reply->answer->status;

    ck_assert((session.client != NULL) == (status == TIMERD__STATUS__OK));
    session_free(&session);
    arena_free(&arena);
    return status;
}

START_TEST(a_zeroed_principal_is_not_root)
{
    struct session session;

    session_init(&session, &service, nobody);
    ck_assert(access_is_privileged(&first));
    ck_assert(!access_is_privileged(&session));
    ck_assert_uint_eq(access_count_readable(&first), 1);
    ck_assert_uint_eq(access_count_readable(&session), 0);
    session_free(&session);
}
END_TEST

START_TEST(a_zeroed_principal_is_refused_where_there_are_no_rules)
{
    ck_assert_int_eq(greet_as(player), TIMERD__STATUS__OK);
    ck_assert_int_eq(greet_as(nobody), TIMERD__STATUS__DENIED);
}
END_TEST

START_TEST(a_zeroed_principal_is_refused_where_a_rule_admits_everyone)
{
    static struct space_section section;
    static struct config config;

    config = config_defaults;
    config.sections = &section;
    config.section_count = 1;
    for (int list = 0; list < ID_LISTS; list++) {
        section = (struct space_section){.pattern = "default"};
        section.id_lists[list] = (struct id_list){.given = true, .everyone = true};
        service_configure(&service, &config);
        ck_assert_int_eq(greet_as(player), TIMERD__STATUS__OK);
        ck_assert_int_eq(greet_as(nobody), TIMERD__STATUS__DENIED);
    }
}
END_TEST

Suite *test_suite(void)
{
    return SUITE_WITH("access", rig_setup, rig_teardown, a_zeroed_principal_is_not_root,
                      a_zeroed_principal_is_refused_where_there_are_no_rules,
                      a_zeroed_principal_is_refused_where_a_rule_admits_everyone);
}
