/* A service in a fleet, with the test in the place of the shared store. */
#include "daemon/service/fleet/lease.h"
#include "daemon/service/space_host.h"
#include "tests/unit/support/rig.h"
#include "tests/unit/support/suites.h"

#define YEAR (NS_PER_SECOND * 365 * 24 * 3600)

static int64_t date_at_start_ns; /* change it to set the date */

static struct moment read_time(void *context)
{
    (void)context;
    return (struct moment){.real_ns = now_ns, .wall_ns = date_at_start_ns + now_ns};
}

static void setup(void)
{
    date_at_start_ns = 57 * YEAR;
    service_init(&service, (struct time_source){.read = read_time}, (struct hash_key){1, 2},
                 (struct process_identity){0});
    ck_assert(fleet_join(&service, &(struct lease_holder){.lease_ns = MS(30000)}, "shared"));
}

static void teardown(void)
{
    service_free(&service);
}

static void greet(struct session *session, const char *space)
{
    Timerd__Hello hello = TIMERD__HELLO__INIT;

    session_init(session, &service, (struct principal){.kind = PRINCIPAL_UNIX});
    PUT(hello, version, PROTOCOL_VERSION);
    PUT_BYTES(hello, space, bytes_of(space));
    SEND(session, hello, HELLO, &hello);
    run_until_idle();
}

/* The looks that come first find their spaces free. */
static struct fleet_query *expect_query(enum fleet_query_kind kind, const char *space)
{
    struct fleet_query *query;

    while ((query = fleet_take_query(&service)) && query->kind == FLEET_QUERY_LOOK) {
        query->failed = false;
        fleet_note_query(&service, query);
        run_until_idle();
    }
    ck_assert_ptr_nonnull(query);
    ck_assert_int_eq(query->kind, kind);
    ck_assert_str_eq(query->space, space);
    return query;
}

/* Grants the lease of a space that has one batch, which the service then wants to fetch. */
static void grant(struct fleet_query *query)
{
    query->failed = false;
    query->take = (struct take){.epoch = 1, .first = 1, .last = 1};
    fleet_note_query(&service, query);
}

/* The queries in line behind this one fail with it, and both sessions are refused. */
static void lose_the_store(struct fleet_query *query)
{
    query->failed = true;
    strcpy(query->message, "the store is away");
    fleet_note_query(&service, query);
    run_until_idle();
    ck_assert_uint_eq(read_all(&first).refusals, 1);
    ck_assert_uint_eq(read_all(&second).refusals, 1);
    session_free(&first);
    session_free(&second);
}

START_TEST(a_look_that_failed_behind_a_fetch_is_made_again)
{
    greet(&first, "north");
    grant(expect_query(FLEET_QUERY_TAKE, "north"));
    greet(&second, "south");
    lose_the_store(expect_query(FLEET_QUERY_FETCH, "north"));
    greet(&second, "south");
    expect_query(FLEET_QUERY_TAKE, "south");
    session_free(&second);
}
END_TEST

START_TEST(a_lease_whose_fetch_failed_behind_a_take_is_given_back)
{
    greet(&first, "north");
    greet(&second, "south");
    grant(expect_query(FLEET_QUERY_TAKE, "north"));
    lose_the_store(expect_query(FLEET_QUERY_TAKE, "south"));

    const struct commit *commit = committer_take_commit(&service);

    ck_assert_ptr_nonnull(commit);
    ck_assert_uint_eq(commit->count, 1);
    ck_assert_str_eq(commit->batches[0].space, "north");
    ck_assert_int_eq(commit->batches[0].lease.fate, LEASE_RETURNED);
}
END_TEST

/* Grants the lease of a space that has no batches, and does the commit that renews it. */
static void grant_empty(struct fleet_query *query)
{
    query->failed = false;
    query->take = (struct take){.epoch = 1, .first = 1};
    fleet_note_query(&service, query);
    run_until_idle();
    for (struct commit *commit; (commit = committer_take_commit(&service)); run_until_idle()) {
        commit->outcome = COMMIT_DONE;
        committer_note_outcome(&service, commit);
    }
}

static uint64_t no_bytes(void)
{
    return 0;
}

static uint64_t hundred_mebibytes(void)
{
    return 100 << 20;
}

START_TEST(a_space_that_does_not_fit_in_memory_is_loaded_only_if_it_is_alone)
{
    static _Atomic int64_t allocated;
    static const struct memory_meter meter = {&allocated, no_bytes, hundred_mebibytes};

    low_memory_start(&service, &meter);
    greet(&first, "north");

    struct fleet_query *take = expect_query(FLEET_QUERY_TAKE, "north");

    allocated = 70 << 20;
    grant_empty(take);
    ck_assert_uint_eq(read_all(&first).answers, 1);
    ck_assert(memory_allows(&service.core.memory, MEMORY_FOR_FIRES));

    greet(&second, "south");
    take = expect_query(FLEET_QUERY_TAKE, "south");
    allocated = 85 << 20;
    grant_empty(take);
    ck_assert_uint_eq(read_all(&second).refusals, 1);
    ck_assert_ptr_null(space_host_find(&service, bytes_of("south")));
    session_free(&first);
    session_free(&second);
}
END_TEST

/*
 * Lets ten minutes pass, with a commit for the space "north" ten times a second. Each ceiling must
 * be stored with both leases. Returns how often it was raised.
 */
static int be_busy(void)
{
    int raises = 0;

    for (int i = 0; i < 6000; i++) {
        uint64_t ceiling = service.committer.meta.id_ceiling;

        now_ns += MS(100);
        run_until_idle();
        lease_renew(space_host_find(&service, bytes_of("north"))->lease);

        struct commit *commit = committer_take_commit(&service);

        ck_assert_uint_lt(service.core.next_id, ceiling);
        ck_assert(commit->meta.id_ceiling == ceiling || commit->count == 2);
        raises += commit->meta.id_ceiling != ceiling;
        commit->outcome = COMMIT_DONE;
        committer_note_outcome(&service, commit);
        ck_assert_ptr_null(committer_take_commit(&service));
    }
    return raises;
}

static void serve_two_spaces(void)
{
    greet(&first, "north");
    grant_empty(expect_query(FLEET_QUERY_TAKE, "north"));
    greet(&second, "south");
    grant_empty(expect_query(FLEET_QUERY_TAKE, "south"));
}

START_TEST(ids_keep_pace_with_time_and_seldom_raise_the_ceiling)
{
    serve_two_spaces();
    be_busy();
    ck_assert_int_le(be_busy(), 20);
    ck_assert_int_gt((int64_t)service.core.next_id,
                     (date_at_start_ns + now_ns - MS(120000)) / 1000);
    session_free(&first);
    session_free(&second);
}
END_TEST

START_TEST(a_date_that_is_wrong_for_a_while_does_not_draw_the_ids_after_it)
{
    const int64_t errors[] = {40 * YEAR, 0, -40 * YEAR, 0};
    int64_t true_ns = date_at_start_ns;

    serve_two_spaces();
    for (size_t i = 0; i < sizeof errors / sizeof *errors; i++) {
        date_at_start_ns = true_ns + errors[i];
        be_busy();

        uint64_t most = (uint64_t)(true_ns + now_ns) / 1000 + 100;

        ck_assert_uint_le(service.core.next_id, most);
        ck_assert_uint_le(id_reserve_leap_limit(&service, service_now(&service)), most);
    }
    session_free(&first);
    session_free(&second);
}
END_TEST

Suite *test_suite(void)
{
    return SUITE_WITH("fleet", setup, teardown, a_look_that_failed_behind_a_fetch_is_made_again,
                      a_lease_whose_fetch_failed_behind_a_take_is_given_back,
                      a_space_that_does_not_fit_in_memory_is_loaded_only_if_it_is_alone,
                      ids_keep_pace_with_time_and_seldom_raise_the_ceiling,
                      a_date_that_is_wrong_for_a_while_does_not_draw_the_ids_after_it);
}
