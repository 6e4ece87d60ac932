#include "daemon/config/address.h"

#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *address_parse(const char *text, struct address *address)
{
    const char *colon = strrchr(text, ':');
    const char *port = colon ? colon + 1 : text;
    size_t digits = strspn(port, "0123456789");
    int bracketed = colon && text[0] == '[' && colon[-1] == ']';
    struct addrinfo wanted = {.ai_family = bracketed ? AF_INET6 : AF_INET,
                              .ai_socktype = SOCK_STREAM,
                              .ai_flags = AI_NUMERICHOST | AI_NUMERICSERV};
    struct addrinfo *found;
    char host[NI_MAXHOST] = "localhost";

    if (digits == 0 || port[digits] || strtoul(port, NULL, 10) > 65535)
        return "an address is HOST:PORT or PORT, with a port of up to 65535";
    if (colon)
        snprintf(host, sizeof host, "%.*s", (int)(colon - text) - 2 * bracketed, text + bracketed);
    if (getaddrinfo(strcmp(host, "localhost") == 0 ? "127.0.0.1" : host, port, &wanted, &found) !=
        0)
        return "the host must be localhost or in numbers, such as 127.0.0.1, 0.0.0.0 or [::1]";
    memcpy(&address->socket, found->ai_addr, found->ai_addrlen);
    address->size = found->ai_addrlen;
    freeaddrinfo(found);
    return NULL;
}
