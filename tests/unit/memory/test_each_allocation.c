/* Plays the scenario once for each allocation of the daemon's, and of the library's, to fail. */
#include <inttypes.h>
#include <stdio.h>

#include "tests/support/suite.h"
#include "tests/unit/memory/trial.h"

static const struct trial_plan plans[] = {
    {.side = SIDE_DAEMON, .kind = FAULT_ONCE},
    {.side = SIDE_DAEMON, .kind = FAULT_CAPPED},
    {.side = SIDE_DAEMON, .kind = FAULT_TOTAL},
    {.side = SIDE_LIBRARY, .kind = FAULT_ONCE},
    {.side = SIDE_LIBRARY, .kind = FAULT_TOTAL},
    {.side = SIDE_LIBRARY, .kind = FAULT_TOTAL, .gives_up = true},
#ifndef __SANITIZE_ADDRESS__ /* under which the pool hands out nothing */
    {.side = SIDE_DAEMON, .kind = FAULT_CAPPED, .uses_pool = true},
#endif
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
