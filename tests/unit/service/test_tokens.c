/* Tokens in the configuration, in a build with OpenSSL or without. */
#include "daemon/config/config.h"
#include "tests/unit/support/suites.h"

#define HASH(digit)                                                                                \
    "sha256 = " #digit "000000000000000000000000000000000000000000000000000000000000000\n"
#define SHOP_AND_DESK "[token shop]\n" HASH(1) "[token desk]\n" HASH(2)
#define RANDOM "5ec7e75ec7e75ec7e75ec7e75ec7e75ec7e75ec7"
#define SECRET TOKEN_PREFIX RANDOM

static struct config config;

static void teardown(void)
{
    config_free(&config);
}

static void parse(const char *text)
{
    struct result result;

    config_free(&config);
    ck_assert_msg(config_parse("f", bytes_of(text), &config, &result), "%s", result.message);
}

static void assert_refused(const char *text, const char *start)
{
    struct result result;

    ck_assert_msg(!config_parse("f", bytes_of(text), &config, &result), "%s is valid", text);
    ck_assert_msg(starts_with(result.message, start) && !strstr(result.message, "5ec7e7"), "%s: %s",
                  text, result.message);
}

START_TEST(the_hash_is_sha256)
{
    struct digest hash;

    ck_assert(token_hash(bytes_of("abc"), &hash));
    ck_assert_str_eq(digest_format(&hash).hex,
                     "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}
END_TEST

START_TEST(a_token_has_only_the_rights_that_are_listed)
{
    parse("[space zone-*]\ntokens = shop\nread_tokens = desk, shop\n"
          "[space zone-staff]\ntokens =\n"
          "[space zone-closed]\ntokens =\nread_tokens =\n"
          "[space zone-both]\ntokens = desk\ntokens = shop\n"
          "[space zone-users]\nusers = 7\n"
          "[space open]\nusers = *\nread_groups = *\n" SHOP_AND_DESK);

    static const struct {
        const char *space;
        enum access shop, desk;
    } cases[] = {
        {"zone-1", ACCESS_WRITE, ACCESS_READ},       {"zone-staff", ACCESS_READ, ACCESS_READ},
        {"zone-closed", ACCESS_NONE, ACCESS_NONE},   {"zone-both", ACCESS_WRITE, ACCESS_WRITE},
        {"zone-users", ACCESS_WRITE, ACCESS_READ},   {"open", ACCESS_NONE, ACCESS_NONE},
        {"without-rules", ACCESS_NONE, ACCESS_NONE},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        ck_assert_msg(config_token_access(&config, cases[i].space, "shop") == cases[i].shop &&
                          config_token_access(&config, cases[i].space, "desk") == cases[i].desk,
                      "%s", cases[i].space);
    }
}
END_TEST

START_TEST(listing_tokens_changes_nothing_for_users)
{
    const struct credentials listed = {.uid = 7};
    const struct credentials other = {.uid = 8};

    parse(SHOP_AND_DESK "[space open]\nread_tokens = desk\n"
                        "[space zone-*]\nusers = 7\n[space zone-1]\ntokens = shop\n");
    ck_assert_int_eq(config_access(&config, "open", &other), ACCESS_WRITE);
    ck_assert_int_eq(config_access(&config, "zone-1", &listed), ACCESS_WRITE);
    ck_assert_int_eq(config_access(&config, "zone-1", &other), ACCESS_NONE);
}
END_TEST

START_TEST(a_token_may_have_several_hashes)
{
    parse("[TOKEN \"shop\"]\n" HASH(a) HASH(B) "[token desk]\n" HASH(c));
    ck_assert_str_eq(tokens_find_hash(&config.tokens, &(struct digest){{0xa0}})->name, "shop");
    ck_assert_str_eq(tokens_find_hash(&config.tokens, &(struct digest){{0xb0}})->name, "shop");
    ck_assert_str_eq(tokens_find_hash(&config.tokens, &(struct digest){{0xc0}})->name, "desk");
    ck_assert_ptr_null(tokens_find_hash(&config.tokens, &(struct digest){{0}}));
}
END_TEST

START_TEST(a_fault_is_named_with_its_line)
{
    static const char *const cases[][2] = {
        {"[token]", "f:1: a token's name has"},
        {"[token a b]", "f:1: a token's name has"},
        {"[token -a]", "f:1: a token's name has"},
        {"[token " RANDOM "]", "f:1: a token's name has"},
        {"[token a]\nsha256 = " RANDOM, "f:2: 'sha256' takes 64 hex digits"},
        {"[token a]\nspaces = b", "f:2: a [token] has only the setting 'sha256'"},
        {SHOP_AND_DESK "[token shop]", "f:5: [token shop] is given twice"},
        {SHOP_AND_DESK HASH(1), "f:5: [token shop] has this hash already"},
        {"[space a]\ntokens = shop\ntokens = Shop\n" SHOP_AND_DESK,
         "f:3: there is no [token Shop]"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_refused(cases[i][0], cases[i][1]);
}
END_TEST

START_TEST(a_list_names_only_defined_tokens)
{
    assert_refused("[space a]\n\nread_tokens = desk\ntimers = 5", "f:3: there is no [token desk]");
    assert_refused("[space a]\ntokens = *", "f:2: '*' does not stand for all tokens");
    assert_refused("[space a]\ntokens = " RANDOM, "f:2: a token's name has");
}
END_TEST

START_TEST(a_secret_in_the_file_is_refused_and_not_quoted)
{
    static const char *const texts[] = {
        "\n[token " SECRET "]",
        "\n[space " SECRET "]",
        "\n[" SECRET "]",
        "[space a]\ntokens = " SECRET,
        "[space a]\nusers = 7, " SECRET,
        "[space a]\nupstream = " SECRET,
        "[daemon]\nnode = " SECRET,
        "[daemon]\nstore = /" SECRET,
        "[daemon]\n" SECRET " = yes",
        "[daemon]\n" SECRET,
        "[daemon]\ntimerds://" SECRET "@h:1",
        "[daemon]\nupstream = " SECRET,
    };

    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_refused(texts[i], "f:2: ");
    parse("[daemon]\nupstream = timerds://" SECRET "@h:1");
}
END_TEST

START_TEST(without_openssl_a_token_is_refused_with_the_reason)
{
    assert_refused(SHOP_AND_DESK, "f:1: tokens need OpenSSL");
}
END_TEST

Suite *test_suite(void)
{
    if (!token_can_hash)
        return SUITE_WITH("tokens", NULL, teardown, a_list_names_only_defined_tokens,
                          a_secret_in_the_file_is_refused_and_not_quoted,
                          without_openssl_a_token_is_refused_with_the_reason);
    return SUITE_WITH("tokens", NULL, teardown, the_hash_is_sha256,
                      a_token_has_only_the_rights_that_are_listed,
                      listing_tokens_changes_nothing_for_users, a_token_may_have_several_hashes,
                      a_fault_is_named_with_its_line, a_list_names_only_defined_tokens,
                      a_secret_in_the_file_is_refused_and_not_quoted);
}
