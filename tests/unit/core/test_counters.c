/* The buckets of lateness. */
#include "common/scale.h"
#include "daemon/core/inspect/counters.h"
#include "tests/unit/support/suites.h"

static int bucket_of(int64_t late_ns)
{
    struct counters counters = {0};
    int bucket = 0;

    counters_note_lateness(&counters, late_ns);
    while (counters.late[bucket] == 0)
        REQUIRE(++bucket < LATE_BUCKETS);
    return bucket;
}

START_TEST(a_bucket_takes_its_bound_and_no_more)
{
    ck_assert_int_eq(bucket_of(0), 0);
    for (int i = 0; i < LATE_BUCKETS - 1; i++) {
        ck_assert_int_eq(bucket_of(counters_late_bound(i)), i);
        ck_assert_int_eq(bucket_of(counters_late_bound(i) + 1), i + 1);
    }
    ck_assert_int_eq(counters_late_bound(LATE_BUCKETS - 1), INT64_MAX);
    ck_assert_int_eq(bucket_of(INT64_MAX), LATE_BUCKETS - 1);
}
END_TEST

START_TEST(bounds_double_every_four_from_a_microsecond_to_hours)
{
    ck_assert_int_eq(counters_late_bound(0), 1024);
    for (int i = 3; i + 4 < LATE_BUCKETS - 1; i++)
        ck_assert_int_eq(counters_late_bound(i + 4), 2 * counters_late_bound(i));
    ck_assert_int_gt(counters_late_bound(LATE_BUCKETS - 2), NS_PER_SECOND * 2 * 3600);
}
END_TEST

START_TEST(a_sum_leaves_out_no_counter)
{
    struct counters each = {1, 2, 3, 4, 5, 6, 7, 8, 0.5, {9, [LATE_BUCKETS - 1] = 10}};
    struct counters twice = {2, 4, 6, 8, 10, 12, 14, 16, 1.0, {18, [LATE_BUCKETS - 1] = 20}};
    struct counters sum = each;

    counters_add(&sum, &each);
    ck_assert_mem_eq(&sum, &twice, sizeof sum);
}
END_TEST

Suite *test_suite(void)
{
    return SUITE("counters", a_bucket_takes_its_bound_and_no_more,
                 bounds_double_every_four_from_a_microsecond_to_hours, a_sum_leaves_out_no_counter);
}
