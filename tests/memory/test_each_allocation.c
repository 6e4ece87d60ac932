/* Plays the scenario once for each allocation of the daemon's, and of the library's, to fail. */
#include <inttypes.h>
#include <stdio.h>

#include "tests/memory/trial.h"
#include "tests/support/suite.h"

static const struct plan plans[] = {
    {SIDE_DAEMON, FAULT_ONCE, .uses_pool = false},  {SIDE_DAEMON, FAULT_CAPPED, .uses_pool = false},
    {SIDE_DAEMON, FAULT_TOTAL, .uses_pool = false}, {SIDE_DAEMON, FAULT_CAPPED, .uses_pool = true},
    {SIDE_LIBRARY, FAULT_ONCE, .gives_up = false},  {SIDE_LIBRARY, FAULT_TOTAL, .gives_up = false},
    {SIDE_LIBRARY, FAULT_TOTAL, .gives_up = true},
};

START_TEST(nothing_is_lost_leaked_or_half_applied)
{
    uint64_t nth = 1;

    trial_run(plans[_i], 0);
    while (trial_run(plans[_i], nth))
        nth++;
    printf("plan %d: %" PRIu64 " allocations were failed in turn\n", _i, nth - 1);
    ck_assert_uint_gt(nth, 50);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("each allocation");
    TCase *tests = tcase_create("each allocation");

    tcase_set_timeout(tests, 30);
    tcase_add_loop_test(tests, nothing_is_lost_leaked_or_half_applied, 0,
                        sizeof plans / sizeof *plans);
    suite_add_tcase(suite, tests);
    return suite;
}
