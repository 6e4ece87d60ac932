/* How timerctl's shell splits a line. */

#include "client/cli/output/text.h"
#include "client/cli/words.h"
#include "tests/unit/support/suites.h"

/* `expected` has each word in brackets, or is the fault. */
static void expect_words(const char *line, const char *expected)
{
    struct words words = {0};
    struct text got = {0};

    words_add(&words, line);
    words_finish(&words);
    text_append(&got, bytes_of(words.quote ? "a quote is not closed" : ""));
    for (int i = 0; !words.quote && words.list[i]; i++)
        text_format(&got, "[%s]", words.list[i]);
    ck_assert_str_eq(got.data, expected);
    text_free(&got);
    words_free(&words);
}

static bool continues(const char *line)
{
    struct words words = {0};
    bool is_continued = *words_add(&words, line) == '\\';

    words_free(&words);
    return is_continued;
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
