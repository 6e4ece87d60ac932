#include "daemon/config/address.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* getaddrinfo alone would take "10.0.1" for 10.0.0.1, and "0" for every interface. */
static bool resolve(const char *host, const char *port, int family, struct address *address)
{
    struct addrinfo wanted = {.ai_family = family,
                              .ai_socktype = SOCK_STREAM,
                              .ai_flags = AI_NUMERICHOST | AI_NUMERICSERV};
    struct addrinfo *found;

    if ((family == AF_INET && inet_pton(AF_INET, host, &(struct in_addr){0}) != 1) ||
        getaddrinfo(host, port, &wanted, &found) != 0)
        return false;
    memcpy(&address->socket, found->ai_addr, found->ai_addrlen);
    address->size = found->ai_addrlen;
    freeaddrinfo(found);
    return true;
}

const char *address_parse(const char *text, struct address *address)
{
    const char *colon = strrchr(text, ':');
    const char *port = colon ? colon + 1 : text;
    size_t digits = strspn(port, "0123456789");
    int bracketed = colon && text[0] == '[' && colon[-1] == ']';
    char host[NI_MAXHOST] = "localhost";

    if (digits == 0 || port[digits] || strtoul(port, NULL, 10) > 65535)
        return "an address is HOST:PORT or PORT, with a port of up to 65535";
    if (colon)
        snprintf(host, sizeof host, "%.*s", (int)(colon - text) - 2 * bracketed, text + bracketed);
    if (!resolve(strcmp(host, "localhost") == 0 ? "127.0.0.1" : host, port,
                 bracketed ? AF_INET6 : AF_INET, address))
        return "the host must be localhost or in numbers, such as 127.0.0.1, 0.0.0.0 or [::1]";
    return NULL;
}
