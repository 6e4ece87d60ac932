/* In place of libFuzzer: each file of inputs/NAME, beside the program fuzz_NAME, is a test. */
#include <errno.h>
#include <glob.h>
#include <limits.h>

#include "tests/fuzz/fuzz.h"
#include "tests/support/suite.h"

static glob_t inputs;

START_TEST(input_is_handled)
{
    FILE *file = fopen(inputs.gl_pathv[_i], "re");

    ck_assert(file && fseek(file, 0, SEEK_END) == 0);

    size_t size = (size_t)ftell(file);
    uint8_t *data = malloc(size);

    rewind(file);
    ck_assert_uint_eq(fread(data, 1, size, file), size);
    fclose(file);
    fprintf(stderr, "%s\n", inputs.gl_pathv[_i]);
    LLVMFuzzerTestOneInput(data, size);
    free(data);
}
END_TEST

Suite *test_suite(void)
{
    const char *target = strrchr(program_invocation_name, '_') + 1;
    int folder_size = (int)(program_invocation_short_name - program_invocation_name);
    char pattern[PATH_MAX];
    Suite *suite = suite_create(target);
    TCase *corpus = tcase_create("corpus");

    snprintf(pattern, sizeof pattern, "%.*sinputs/%s/*", folder_size, program_invocation_name,
             target);
    if (glob(pattern, 0, NULL, &inputs) == 0)
        tcase_add_loop_test(corpus, input_is_handled, 0, (int)inputs.gl_pathc);
    suite_add_tcase(suite, corpus);
    return suite;
}
