/* A TCP address, as people write it. */
#ifndef DAEMON_CONFIG_ADDRESS_H
#define DAEMON_CONFIG_ADDRESS_H

#include <sys/socket.h>

struct address {
    struct sockaddr_storage socket;
    socklen_t size;
};

/*
 * Reads "IPV4:PORT", "[IPV6]:PORT", or "localhost:PORT" or "PORT" for 127.0.0.1. It looks up no
 * name. Returns NULL, or a static phrase that says what is wrong.
 */
const char *address_parse(const char *text, struct address *address);

#endif
