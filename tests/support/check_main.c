/* main() for every Check program. CK_RUN_CASE, CK_FORK and CK_VERBOSITY work as usual. */
#include "tests/support/suite.h"

#include <stdio.h>
#include <stdlib.h>

int main(void)
{
    SRunner *runner = srunner_create(test_suite());

    srunner_run_all(runner, CK_ENV);
    int run = srunner_ntests_run(runner);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);

    /* Check is content with a filter that matches nothing. */
    if (run == 0) {
        fputs("no test was run\n", stderr);
        return EXIT_FAILURE;
    }
    return failed == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
