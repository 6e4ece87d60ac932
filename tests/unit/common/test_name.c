/* The rules for names and other text. */
#include "common/name.h"
#include "tests/unit/support/suites.h"

#define EXPECT(check, text, part) expect_fault(text, check(bytes_of(text)), part)

START_TEST(a_path_has_no_empty_segment_and_at_most_16)
{
    EXPECT(name_check, "玩家/42/buff haste", NULL);
    EXPECT(name_check_path, "/", NULL);
    EXPECT(name_check, "a/", "group");
    EXPECT(name_check, "", "is empty");
    EXPECT(name_check, "/a", "empty segment");
    EXPECT(name_check_path, "a//", "empty segment");
    EXPECT(name_check, "1/2/3/4/5/6/7/8/9/a/b/c/d/e/f/g", NULL);
    EXPECT(name_check_path, "1/2/3/4/5/6/7/8/9/a/b/c/d/e/f/g/", NULL);
    EXPECT(name_check, "1/2/3/4/5/6/7/8/9/a/b/c/d/e/f/g/h", "16 segments");
}
END_TEST

START_TEST(lengths_are_counted_in_bytes)
{
    char text[1025];

    memset(text, 'x', sizeof text);
    ck_assert(!name_check((struct bytes){text, 255}) && name_check((struct bytes){text, 256}));
    ck_assert(!name_check_space((struct bytes){text, 64}));
    ck_assert(name_check_space((struct bytes){text, 65}));
    ck_assert(!name_check_reason((struct bytes){text, 1024}));
    ck_assert(name_check_reason((struct bytes){text, 1025}));
}
END_TEST

START_TEST(a_name_is_printable_utf8)
{
    static const char *const malformed[] = {
        "\x80", "\xc0\xaf", "\xe0\x80\xaf", "\xe7\x8e", "\xed\xa0\x80", "\xf4\x90\x80\x80", "\xff"};

    for (size_t i = 0; i < COUNT_OF(malformed); i++)
        EXPECT(name_check, malformed[i], "UTF-8");
    EXPECT(name_check, "\xc2\xa0\xf4\x8f\xbf\xbf", NULL);
    EXPECT(name_check, "a\n", "control");
    EXPECT(name_check, "\x7f", "control");
    EXPECT(name_check, "\xc2\x9b", "control");
    ck_assert(name_check((struct bytes){"a\0b", 3}));
}
END_TEST

START_TEST(spaces_clients_and_reasons_have_their_own_rules)
{
    EXPECT(name_check_space, "a/b", "\"/\"");
    EXPECT(name_check_client, "42", "number");
    EXPECT(name_check_client, "42nd", NULL);
    EXPECT(name_check_client, "all", "reserved");
    EXPECT(name_check_client, "own", "reserved");
    EXPECT(name_check_reason, "two\nlines", NULL);
    ck_assert(name_check_reason((struct bytes){"a\0b", 3}));
}
END_TEST

START_TEST(a_group_covers_by_whole_segments)
{
    ck_assert(name_covers(bytes_of("/"), bytes_of("a")));
    ck_assert(name_covers(bytes_of("p/4/"), bytes_of("p/4/x/y")));
    ck_assert(!name_covers(bytes_of("p/4/"), bytes_of("p/42/x")));
    ck_assert(!name_covers(bytes_of("p/4/"), bytes_of("p/4")));
    ck_assert(!name_covers(bytes_of("p/4"), bytes_of("p/4/x")));
}
END_TEST

START_TEST(any_bytes_make_a_valid_reason)
{
    static const char alphabet[] = "a\0\xc3\xa9\xe4\xba\x8c\xf0\x9f\xff";
    char text[2 * REASON_BYTES_MAX];
    char clean[REASON_SIZE];
    char again[REASON_SIZE];
    uint64_t dice = 1;

    ck_assert_ptr_null(name_clean_reason(bytes_of(NULL), clean).data);
    ck_assert_str_eq(name_clean_reason(bytes_of("二\n\xe4\xba"), clean).data, "二\n\ufffd\ufffd");
    memset(text, 'x', sizeof text);
    ck_assert_uint_eq(name_clean_reason((struct bytes){text, sizeof text}, clean).size, 1024);
    for (int round = 0; round < 500; round++) {
        size_t size = random_below(&dice, sizeof text);

        for (size_t i = 0; i < size; i++)
            text[i] = alphabet[random_below(&dice, sizeof alphabet - 1)];

        struct bytes reason = name_clean_reason((struct bytes){text, size}, clean);

        REQUIRE(!name_check_reason(reason) && strlen(clean) == reason.size);
        REQUIRE(bytes_equal(name_clean_reason(reason, again), reason));
    }
}
END_TEST

Suite *test_suite(void)
{
    return SUITE("name", a_path_has_no_empty_segment_and_at_most_16, lengths_are_counted_in_bytes,
                 a_name_is_printable_utf8, spaces_clients_and_reasons_have_their_own_rules,
                 a_group_covers_by_whole_segments, any_bytes_make_a_valid_reason);
}
