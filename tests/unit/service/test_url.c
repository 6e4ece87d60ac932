/* The URL of a daemon's port. */
#include "common/url.h"
#include "tests/unit/support/suites.h"

#define PIN "00112233445566778899aabbccddeeff00112233445566778899AABBCCDDEEFF"

static struct url url;

static void parse(const char *text)
{
    const char *fault = url_parse(text, &url);

    ck_assert_msg(!fault, "%s: %s", text, fault);
}

START_TEST(each_part_is_read)
{
    parse("timerds://hush@zone-7.example:7439");
    ck_assert_str_eq(url.token, "hush");
    ck_assert_str_eq(url.daemon.host, "zone-7.example");
    ck_assert_uint_eq(url.daemon.port, 7439);
    ck_assert(!url.has_pin && !*url.ca);

    parse("TIMERDS://a%40b%3f%25+/c@[2001:db8::7]:65535/?pin=" PIN);
    ck_assert_str_eq(url.token, "a@b?%+/c");
    ck_assert_str_eq(url.daemon.host, "2001:db8::7");
    ck_assert(url.has_pin && url.pin.bytes[1] == 0x11 && url.pin.bytes[31] == 0xff);

    parse("timerds://hush@10.0.0.7:1?ca=/etc/my%20ca%26@=.pem");
    ck_assert_str_eq(url.ca, "/etc/my ca&@=.pem");
    ck_assert(!url.has_pin);
}
END_TEST

START_TEST(the_form_for_logs_has_only_the_address)
{
    parse("timerds://hush@[::1]:7439?pin=" PIN);
    ck_assert_str_eq(url_for_log(&url).text, "timerds://[::1]:7439");
    ck_assert_str_eq(host_port_format(&url.daemon).text, "[::1]:7439");
}
END_TEST

START_TEST(a_fault_is_named_and_the_token_is_not)
{
    static const char *const cases[][2] = {
        {"", "must start with"},
        {"timerd://hush@h:1", "must start with"},
        {"timerds://h:1", "lacks a token"},
        {"timerds://@h:1", "lacks a token"},
        {"timerds://hush?@h:1", "lacks a token"},
        {"timerds://hush%@h:1", "%25"},
        {"timerds://hush%4g@h:1", "%25"},
        {"timerds://hush%00@h:1", "%25"},
        {"timerds://hush@hush@h:1", "HOST:PORT"},
        {"timerds://hush@h", "HOST:PORT"},
        {"timerds://hush@", "HOST:PORT"},
        {"timerds://hush@:1", "HOST:PORT"},
        {"timerds://hush@::1:1", "brackets"},
        {"timerds://hush@[::1]", "HOST:PORT"},
        {"timerds://hush@[h]:1", "brackets"},
        {"timerds://hush@h:", "a port is"},
        {"timerds://hush@h:0", "a port is"},
        {"timerds://hush@h:+1", "a port is"},
        {"timerds://hush@h:65536", "a port is"},
        {"timerds://hush@h:1/zone-7", "no path"},
        {"timerds://hush@h:1\n", "line break"},
        {"timerds://hush@h:1#pin=" PIN, "'#'"},
        {"timerds://hush@h:1?", "unknown parameter"},
        {"timerds://hush@h:1?verify=no", "unknown parameter"},
        {"timerds://hush@h:1?pin", "64 hex digits"},
        {"timerds://hush@h:1?pin=", "64 hex digits"},
        {"timerds://hush@h:1?pin=" PIN "0", "64 hex digits"},
        {"timerds://hush@h:1?ca=", "a file's path"},
        {"timerds://hush@h:1?ca=a&ca=a", "only one"},
        {"timerds://hush@h:1?ca=a&pin=" PIN, "only one"},
        {"timerds://hush@h:1?pin=" PIN "&pin=" PIN, "only one"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *fault = url_parse(cases[i][0], &url);

        ck_assert_msg(fault && strstr(fault, cases[i][1]) && !strstr(fault, "hush"), "%s: %s",
                      cases[i][0], fault ? fault : "is valid");
    }
}
END_TEST

START_TEST(a_token_and_a_host_may_just_fill_their_room)
{
    char text[1024];

    for (int extra = 0; extra <= 1; extra++) {
        snprintf(text, sizeof text, "timerds://%0*d@h:1", URL_TOKEN_BYTES_MAX + extra, 0);
        ck_assert((url_parse(text, &url) != NULL) == extra);
        snprintf(text, sizeof text, "timerds://t@%0*d:1", HOST_BYTES_MAX + extra, 0);
        ck_assert((url_parse(text, &url) != NULL) == extra);
    }
}
END_TEST

Suite *test_suite(void)
{
    return SUITE_WITH("url", NULL, NULL, each_part_is_read, the_form_for_logs_has_only_the_address,
                      a_fault_is_named_and_the_token_is_not,
                      a_token_and_a_host_may_just_fill_their_room);
}
