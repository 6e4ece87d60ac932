/*
 * Helpers for all unit tests: making a suite from a list of tests, assertions, and random numbers.
 */
#ifndef TESTS_UNIT_SUPPORT_SUITES_H
#define TESTS_UNIT_SUPPORT_SUITES_H

#include <stdint.h>
#include <string.h>

#include "tests/support/suite.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/*
 * Makes a suite whose tests share one fixture. `tests` ends in NULL. `setup` and `teardown` may be
 * NULL.
 */
static inline Suite *suite_of(const char *name, SFun setup, SFun teardown,
                              const TTest *const *tests)
{
    Suite *suite = suite_create(name);

    /* A case for each test, so that CK_RUN_CASE picks a single one. */
    for (; *tests; tests++) {
        TCase *tcase = tcase_create((*tests)->name);

        tcase_add_checked_fixture(tcase, setup, teardown);
        tcase_add_test(tcase, *tests);
        suite_add_tcase(suite, tcase);
    }
    return suite;
}

#define SUITE_WITH(name, setup, teardown, ...)                                                     \
    suite_of(name, setup, teardown, (const TTest *const[]){__VA_ARGS__, NULL})
#define SUITE(name, ...) SUITE_WITH(name, NULL, NULL, __VA_ARGS__)

/* A cheap assertion for use in loops. Check's own make a system call even when they hold. */
#define REQUIRE(condition) ((condition) ? (void)0 : (void)ck_abort_msg("failed: %s", #condition))

/*
 * Checks the error message, `fault`, that a parser returned for `input`. The message must contain
 * `part`, or be NULL if `part` is NULL.
 */
static inline void expect_fault(const char *input, const char *fault, const char *part)
{
    ck_assert_msg(part ? fault && strstr(fault, part) : !fault, "'%s': got '%s', wanted '%s'",
                  input, fault ? fault : "no fault", part ? part : "no fault");
}

/* A number below `bound`, from a sequence that is the same on every system. */
static inline uint32_t random_below(uint64_t *state, uint32_t bound)
{
    *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (uint32_t)((*state >> 32) * bound >> 32);
}

#endif
