/* What a Check program defines. check_main.c supplies the rest. */
#ifndef TESTS_SUPPORT_SUITE_H
#define TESTS_SUPPORT_SUITE_H

#include <check.h>

/* Returns the program's tests. The runner frees the suite. */
Suite *test_suite(void);

#endif
