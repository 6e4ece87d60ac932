/* Sizes and addresses, as they are written in the daemon's options. Nothing is opened. */
#include <netdb.h>

#include "daemon/config/config_values.h"
#include "tests/unit/support/suites.h"

START_TEST(sizes_are_read_with_their_units)
{
    static const struct {
        const char *text;
        uint64_t size;
    } cases[] = {
        {"0", 0},
        {"4096", 4096},
        {"010", 10},
        {"7B", 7},
        {"1k", 1024},
        {"512M", 512 << 20},
        {"0.5 KB", 512},
        {"512 MiB", 512 << 20},
        {"1.5gb", 3 << 29},
        {"2T", 2ULL << 40},
        {"4611686018427387903", (1ULL << 62) - 1},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        uint64_t size;

        ck_assert_msg(config_read_size(cases[i].text, &size, &(struct result){0}),
                      "'%s' is refused", cases[i].text);
        ck_assert_uint_eq(size, cases[i].size);
    }
}
END_TEST

START_TEST(other_sizes_are_refused)
{
    static const char *const texts[] = {"",
                                        "M",
                                        "-1",
                                        "+1",
                                        "1.5",
                                        "1.M",
                                        ".5M",
                                        "1,5M",
                                        "1e3",
                                        "0x10",
                                        "1iB",
                                        "1MM",
                                        "1P",
                                        "1 0",
                                        "inf",
                                        "4194304T",
                                        "99999999999999999999999"};

    for (size_t i = 0; i < COUNT_OF(texts); i++)
        ck_assert_msg(!config_read_size(texts[i], &(uint64_t){0}, &(struct result){0}),
                      "'%s' is accepted", texts[i]);
}
END_TEST

START_TEST(addresses_are_read_and_default_to_loopback)
{
    static const char *const cases[][3] = {
        {"9100", "127.0.0.1", "9100"},   {"localhost:0", "127.0.0.1", "0"},
        {"0.0.0.0:80", "0.0.0.0", "80"}, {"127.0.0.2:65535", "127.0.0.2", "65535"},
        {"[::1]:9100", "::1", "9100"},   {"[::]:1", "::", "1"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct address address;
        char host[NI_MAXHOST];
        char port[NI_MAXSERV];

        expect_fault(cases[i][0], address_parse(cases[i][0], &address), NULL);
        ck_assert_int_eq(getnameinfo((struct sockaddr *)&address.socket, address.size, host,
                                     sizeof host, port, sizeof port,
                                     NI_NUMERICHOST | NI_NUMERICSERV),
                         0);
        ck_assert_str_eq(host, cases[i][1]);
        ck_assert_str_eq(port, cases[i][2]);
    }
}
END_TEST

START_TEST(other_addresses_are_refused_with_the_part_that_is_wrong)
{
    static const char *const missing[] = {"",           "localhost", "127.0.0.1",
                                          "127.0.0.1:", "[::1]",     "-1"};
    static const char *const ports[] = {"65536", "localhost:-1", "localhost:http",
                                        "99999999999999999999999"};
    static const char *const hosts[] = {":80",        "::1:80",         "[:80",
                                        "[]:80",      "[127.0.0.1]:80", "name.invalid:80",
                                        "127.0.1:80", "0:80",           "0127.0.0.1:80"};

    for (size_t i = 0; i < COUNT_OF(missing); i++)
        expect_fault(missing[i], address_parse(missing[i], &(struct address){0}), "is missing");
    for (size_t i = 0; i < COUNT_OF(ports); i++)
        expect_fault(ports[i], address_parse(ports[i], &(struct address){0}), "with a port");
    for (size_t i = 0; i < COUNT_OF(hosts); i++)
        expect_fault(hosts[i], address_parse(hosts[i], &(struct address){0}), "the host must");
}
END_TEST

Suite *test_suite(void)
{
    return SUITE("config", sizes_are_read_with_their_units, other_sizes_are_refused,
                 addresses_are_read_and_default_to_loopback,
                 other_addresses_are_refused_with_the_part_that_is_wrong);
}
