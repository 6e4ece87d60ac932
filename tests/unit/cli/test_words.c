/* How timerctl's shell splits a line. */
#include <stdio.h>
#include <stdlib.h>

#include "client/cli/output/text.h"
#include "client/cli/words.h"
#include "tests/unit/support/suites.h"

/* `expected` has each word in brackets, or is the fault. */
static void expect_words(const char *line, const char *expected)
{
    char copy[100];
    int count;
    struct text got = {0};

    snprintf(copy, sizeof copy, "%s", line);

    char **words = words_split(copy, &count);
    const char *fault = words ? NULL : "a quote is not closed";

    text_append(&got, bytes_of(fault));
    for (int i = 0; !fault && words[i]; i++)
        text_format(&got, "[%s]", words[i]);
    ck_assert_str_eq(got.data, expected);
    text_free(&got);
    free(words);
}

static bool continues(const char *line)
{
    return words_scan(&(struct word_state){0}, line);
}

START_TEST(blanks_part_words_and_a_comment_ends_them)
{
    expect_words("", "");
    expect_words("a b c d e", "[a][b][c][d][e]");
    expect_words(" \tset  建造\t", "[set][建造]");
    expect_words("a#b # it's a comment", "[a#b]");
}
END_TEST

START_TEST(quotes_and_backslashes_are_those_of_a_posix_shell)
{
    expect_words("'a b'\"c d\"e '' \\#", "[a bc de][][#]");
    expect_words("a\\ b 'c\\' \"\\\"\\n\\\\\"", "[a b][c\\][\"\\n\\]");
    expect_words("$HOME * `x` ~", "[$HOME][*][`x`][~]");
    expect_words("a 'b", "a quote is not closed");
    expect_words("\"b\\\"", "a quote is not closed");
}
END_TEST

START_TEST(only_a_bare_backslash_continues_a_line)
{
    ck_assert(continues("a \\") && continues("a#b '#' \" #\\"));
    ck_assert(continues("a\\ #\\\\\\"));
    ck_assert(!continues("a \\\\") && !continues("a 'b\\"));
    ck_assert(!continues("# a\\") && !continues("a # b\\"));
}
END_TEST

Suite *test_suite(void)
{
    return SUITE("CLI words", blanks_part_words_and_a_comment_ends_them,
                 quotes_and_backslashes_are_those_of_a_posix_shell,
                 only_a_bare_backslash_continues_a_line);
}
