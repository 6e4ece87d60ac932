#include "common/url.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#define ADDRESS_FORM "an address is HOST:PORT, with an IPv6 address in brackets"

/*
 * Takes the text up to the first `separator` off `*rest`, and the separator too. If there is none,
 * it takes all, and leaves `*rest` absent.
 */
static struct bytes take_until(struct bytes *rest, char separator)
{
    const char *end = rest->data ? memchr(rest->data, separator, rest->size) : NULL;
    struct bytes taken = {rest->data, end ? (size_t)(end - rest->data) : rest->size};

    *rest = end ? (struct bytes){end + 1, rest->size - taken.size - 1} : (struct bytes){0};
    return taken;
}

/* Makes a string of the text. Returns false if the text is empty, too long, or has a 0 byte. */
static bool copy_text(struct bytes text, char *string, size_t room)
{
    if (text.size == 0 || text.size >= room || memchr(text.data, 0, text.size))
        return false;
    bytes_copy(string, text);
    string[text.size] = '\0';
    return true;
}

/* Like copy_text, and undoes percent-escapes. It also returns false for a malformed escape. */
static bool decode(struct bytes text, char *string, size_t room)
{
    size_t size = 0;

    for (size_t i = 0; i < text.size; i++) {
        char digits[3];
        char byte = text.data[i];

        if (byte == '%') {
            if (text.size - i < 3 || !copy_text((struct bytes){text.data + i + 1, 2}, digits, 3) ||
                !isxdigit((unsigned char)digits[0]) || !isxdigit((unsigned char)digits[1]))
                return false;
            byte = (char)strtol(digits, NULL, 16);
            i += 2;
        }
        if (byte == '\0' || size + 1 == room)
            return false;
        string[size++] = byte;
    }
    string[size] = '\0';
    return size > 0;
}

static bool is_host_name(const char *host)
{
    while (isalnum((unsigned char)*host) || (*host && strchr("-._", *host)))
        host++;
    return *host == '\0';
}

const char *host_port_parse(struct bytes text, struct host_port *address)
{
    const char *colon = text.data ? memrchr(text.data, ':', text.size) : NULL;
    char port[sizeof "65535"];

    if (!colon || text.data[text.size - 1] == ']')
        return "the port is missing: " ADDRESS_FORM;

    struct bytes host = {text.data, (size_t)(colon - text.data)};
    bool is_ipv6 = host.size >= 2 && host.data[0] == '[' && colon[-1] == ']';
    bool has_port =
        copy_text((struct bytes){colon + 1, text.size - host.size - 1}, port, sizeof port) &&
        port[strspn(port, "0123456789")] == '\0';
    unsigned long number = has_port ? strtoul(port, NULL, 10) : 0;

    if (is_ipv6)
        host = (struct bytes){host.data + 1, host.size - 2};
    if (!copy_text(host, address->host, sizeof address->host) ||
        !(is_ipv6 ? inet_pton(AF_INET6, address->host, &(struct in6_addr){0}) == 1
                  : is_host_name(address->host)))
        return ADDRESS_FORM;
    address->port = (uint16_t)number;
    return number >= 1 && number <= UINT16_MAX ? NULL : "a port is a number from 1 to 65535";
}

static struct url_text format(const char *scheme, const struct host_port *address)
{
    bool is_ipv6 = strchr(address->host, ':');
    struct url_text out;

    snprintf(out.text, sizeof out.text, "%s%s%s%s:%u", scheme, is_ipv6 ? "[" : "", address->host,
             is_ipv6 ? "]" : "", address->port);
    return out;
}

struct url_text host_port_format(const struct host_port *address)
{
    return format("", address);
}

struct url_text url_for_log(const struct url *url)
{
    return format(URL_SCHEME, &url->daemon);
}

static const char *read_parameter(struct bytes value, struct url *url)
{
    struct bytes key = take_until(&value, '=');
    bool is_pin = bytes_equal(key, bytes_of("pin"));

    if (!is_pin && !bytes_equal(key, bytes_of("ca")))
        return "the URL has an unknown parameter; there are only 'pin' and 'ca'";
    if (url->has_pin || *url->ca)
        return "the URL may have only one parameter: either 'pin' or 'ca'";
    if (!is_pin)
        return decode(value, url->ca, sizeof url->ca)
                   ? NULL
                   : "the URL's 'ca' must be a file's path, with %25 for each '%'";
    url->has_pin = digest_parse(value, &url->pin);
    return url->has_pin ? NULL : "the URL's 'pin' must be 64 hex digits";
}

const char *url_parse(const char *text, struct url *url)
{
    *url = (struct url){0};
    if (strncasecmp(text, URL_SCHEME, strlen(URL_SCHEME)) != 0)
        return "the URL must start with " URL_SCHEME;
    for (const char *letter = text; *letter; letter++) {
        if ((unsigned char)*letter <= ' ' || *letter == '#')
            return "the URL has a space, a line break or a '#'";
    }

    struct bytes query = bytes_of(text + strlen(URL_SCHEME));
    struct bytes address = take_until(&query, '?');
    struct bytes token = take_until(&address, '@');

    if (!address.data || token.size == 0)
        return "the URL lacks a token, as in " URL_SCHEME "TOKEN@HOST:PORT";
    if (!decode(token, url->token, sizeof url->token))
        return "the URL's token must have at most 255 bytes, with %25 for each '%'";
    if (address.size > 0 && address.data[address.size - 1] == '/')
        address.size--;
    if (memchr(address.data, '/', address.size))
        return "the URL takes no path; a client names its space when it connects";

    const char *fault = host_port_parse(address, &url->daemon);

    while (!fault && query.data)
        fault = read_parameter(take_until(&query, '&'), url);
    return fault;
}
