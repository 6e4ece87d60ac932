/* Reading the configuration. */
#include <stdio.h>
#include <stdlib.h>

#include "daemon/config/config.h"
#include "tests/unit/support/suites.h"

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

static uint64_t most(const char *space, enum quota quota)
{
    return config_quotas(&config, space).most[quota];
}

START_TEST(it_is_read_as_people_save_it)
{
    static const char *const texts[] = {
        "[daemon]\nlog_level = error\n[space a]\ntimers = 2000\nbytes = 512M\n",
        "\xef\xbb\xbf[daemon]\r\nlog_level=error\r\n\r\n[space a]\r\ntimers=2000\r\nbytes=512 MiB",
        "# old\r[daemon]\rlog_level = error\r[space a]\rtimers = 2000\rbytes = 512M\r",
        "  [ Daemon ]\n\tLOG-LEVEL = Error\n  [SPACE  a]\n    Timers: 2k\n    Bytes = 0.5gb  \n",
        ("[daemon] # one\nlog_level = \"error\" ; two\n[space \"a\"]\n#timers = 1\n"
         "timers = 2,000\t# three\nbytes = '536870912'\n"),
    };

    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        parse(texts[i]);
        ck_assert_int_eq(config.log_level, LOG_LEVEL_ERROR);
        ck_assert_uint_eq(most("a", QUOTA_TIMERS), 2000);
        ck_assert_uint_eq(most("a", QUOTA_BYTES), 512 << 20);
    }
}
END_TEST

START_TEST(there_is_no_comment_within_quotes)
{
    parse("[daemon]\nnode=\"rack #1\" # \"first\"\nstore = /bob's ; it's his\n"
          "[space 'a ;b']\ntimers = 7");
    ck_assert_str_eq(config.node, "rack #1");
    ck_assert_str_eq(config.store, "/bob's");
    ck_assert_uint_eq(most("a ;b", QUOTA_TIMERS), 7);
}
END_TEST

START_TEST(a_fault_is_named_with_its_line)
{
    static const char *const cases[][2] = {
        {"timers = 1", "f:1: 'timers' is in no section"},
        {"\n[limits]", "f:2: a section is [daemon], [space NAME] or [token NAME]"},
        {"[space]", "f:1: a section is"},
        {"[space a", "f:1: a section's title ends with"},
        {"[space a/b]", "f:1: the space's name or pattern"},
        {"[space a, b]", "f:1: a section is for one name or pattern"},
        {"[space a b]", "write [space \"a b\"]"},
        {"[space a|b]", "one name or pattern"},
        {"[space \"a]", "one name or pattern"},
        {"[space \u201ca\u201d]", "one name or pattern"},
        {"[daemon]\r\n\r\nclients =\u00a01", "f:3: the line has a no-break space"},
        {"[space zone-[0-9]", "f:1: the pattern 'zone-[0-9' lacks a ']'"},
        {"[space a]\n[space a]", "f:2: [space a] is given twice"},
        {"[space a]\ntimers = 1\n  timers = 2", "f:3: 'timers' is given twice"},
        {"[space a]\ntimers = 1\n  2", "f:3: expected 'key = value'"},
        {"[space a]\nsocket = /s", "f:2: a [space] has no setting 'socket'; that is for [daemon]"},
        {"[space a]\ntimers =", "f:2: '' is not a count"},
        {"[space a]\ntimers = -1", "is not a count"},
        {"[space a]\ntimers = 1,5k", "is not a count"},
        {"[space a]\ntimers = 99999999999999999999", "is not a count"},
        {"[space a]\nbytes = 1 Q", "is not a size"},
        {"[space a]\nadvance = maybe", "neither yes nor no"},
        {"[space a]\nusers = root no-such-user", "f:2: there is no user 'no-such-user'"},
        {"[space a]\nread_groups = 4294967295", "there is no group"},
        {"[daemon]\nsocket = here", "starts with /"},
        {"[daemon]\nsocket_group = 1 2", "a socket has one group"},
        {"[daemon]\nmetrics = 70000", "f:2: an address is"},
        {"[daemon]\nnode =", "f:2: a node has 1 to 255 bytes"},
        {"[daemon]\nlog_level = loud", "is not a log level"},
        {"[daemon]\nstore = /caf\xe9", "f:2: this is not UTF-8 text"},
        {"\xff\xfe[", "f:1: this is not UTF-8 text"},
    };
    struct result result;

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        bool parsed = config_parse("f", bytes_of(cases[i][0]), &config, &result);

        expect_fault(cases[i][0], parsed ? NULL : result.message, cases[i][1]);
    }
}
END_TEST

START_TEST(a_long_line_is_refused_and_a_long_comment_or_name_is_not)
{
    char name[65] = "";
    char text[8192];
    struct result result;

    memset(name, 'n', 64);
    snprintf(text, sizeof text, "# %0400d\n[space %s]\ntimers = 7", 0, name);
    parse(text);
    ck_assert_uint_eq(most(name, QUOTA_TIMERS), 7);
    snprintf(text, sizeof text, "[daemon]\nstore = /%04087d", 0);
    parse(text);
    ck_assert_uint_eq(strlen(config.store), 4088);
    config_free(&config);
    snprintf(text, sizeof text, "[daemon]\nstore = /%04088d", 0);
    ck_assert(!config_parse("f", bytes_of(text), &config, &result));
    expect_fault(text, result.message, "f:2: the line has more than 4096 bytes");
}
END_TEST

START_TEST(for_each_setting_the_most_specific_section_wins)
{
    parse(
        "[space z1]\ntimers = 1\n[space z-long-*]\ntimers = 2\n[space z*]\ntimers = 3\ntasks = 4\n"
        "[space *]\ntimers = 5\nadvance = no");
    ck_assert_uint_eq(most("z1", QUOTA_TIMERS), 1);
    ck_assert_uint_eq(most("z1", QUOTA_TASKS), 4);
    ck_assert_uint_eq(most("z-long-1", QUOTA_TIMERS), 2);
    ck_assert_uint_eq(most("z2", QUOTA_TIMERS), 3);
    ck_assert_uint_eq(most("Z2", QUOTA_TIMERS), 5);
    ck_assert(!config_quotas(&config, "z1").may_advance);
}
END_TEST

START_TEST(a_list_goes_on_in_another_line_and_an_empty_one_admits_nobody)
{
    parse("[space a]\nusers = 7, 8\nusers = root\n[space b]\nusers =");
    ck_assert_int_eq(config_access(&config, "a", &(struct credentials){.uid = 7}), ACCESS_WRITE);
    ck_assert_int_eq(config_access(&config, "a", &(struct credentials){.uid = 0}), ACCESS_WRITE);
    ck_assert_int_eq(config_access(&config, "a", &(struct credentials){.uid = 9}), ACCESS_NONE);
    ck_assert_int_eq(config_access(&config, "b", &(struct credentials){.uid = 7}), ACCESS_NONE);
    ck_assert_int_eq(config_access(&config, "c", &(struct credentials){.uid = 9}), ACCESS_WRITE);
}
END_TEST

/* Its settings are the comments that have no space after the "#". */
START_TEST(a_section_that_gives_a_right_inherits_neither_users_nor_groups_for_it)
{
    const struct credentials stranger = {.uid = 9, .gid = 9};

    parse("[space *]\nusers = *\nread_groups = *\n[space a]\ngroups = 7\n"
          "[space \"b, c\"]\ngroups = 7\nread_users = 8");
    ck_assert_int_eq(config_access(&config, "a", &(struct credentials){.gid = 7}), ACCESS_WRITE);
    ck_assert_int_eq(config_access(&config, "a", &stranger), ACCESS_READ);
    ck_assert_int_eq(config_access(&config, "b, c", &stranger), ACCESS_NONE);
    ck_assert_int_eq(config_access(&config, "d", &stranger), ACCESS_WRITE);
}
END_TEST

START_TEST(the_sample_shows_the_defaults)
{
    char path[4096];
    char text[8192] = "";

    snprintf(path, sizeof path, "%s/systemd/timerd.conf", getenv("TIMERD_SOURCE_DIR"));

    FILE *file = fopen(path, "re");

    ck_assert(file && fread(text, 1, sizeof text - 1, file) > 0 && fclose(file) == 0);
    for (char *mark = text; (mark = strstr(mark, "\n#")); mark++)
        mark[1] = mark[2] >= 'a' && !starts_with(mark + 2, "sha256") ? ' ' : '#';
    parse(text);
    for (enum quota quota = 0; quota < QUOTAS; quota++)
        ck_assert(config.sections->has_quota[quota] &&
                  most("a", quota) == quotas_default().most[quota]);
    ck_assert_uint_eq(config.clients_max, config_defaults.clients_max);
    ck_assert_uint_eq(config.spaces_max, config_defaults.spaces_max);
    ck_assert_uint_eq(config.history_bytes, config_defaults.history_bytes);
    ck_assert_uint_eq(config.memory_bytes, config_defaults.memory_bytes);
    ck_assert_uint_ge(most("a", QUOTA_TIMERS), 10000000);
}
END_TEST

Suite *test_suite(void)
{
    return SUITE_WITH("config", NULL, teardown, it_is_read_as_people_save_it,
                      there_is_no_comment_within_quotes, a_fault_is_named_with_its_line,
                      a_long_line_is_refused_and_a_long_comment_or_name_is_not,
                      for_each_setting_the_most_specific_section_wins,
                      a_list_goes_on_in_another_line_and_an_empty_one_admits_nobody,
                      a_section_that_gives_a_right_inherits_neither_users_nor_groups_for_it,
                      the_sample_shows_the_defaults);
}
