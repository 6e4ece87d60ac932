/* The store that a fleet's daemons share: three tables in PostgreSQL. See docs/fleets.md. */
#ifndef DAEMON_STORE_POSTGRES_POSTGRES_STORE_H
#define DAEMON_STORE_POSTGRES_POSTGRES_STORE_H

#include "daemon/store/fleet_query.h"

enum {
    STORE_NAME_SIZE = 256
};

/*
 * Writes the URL without its password and options, for messages. Returns NULL, or a static message
 * if the URL is malformed.
 */
const char *postgres_store_name(const char *url, char name[static STORE_NAME_SIZE]);

/*
 * Makes one connection. With `may_create` it also makes the tables, or upgrades old ones; without,
 * nothing is changed until a space is claimed. A server that is down or takes no writes is no
 * failure: the store's `message` then says so, and each later call tries again. Returns NULL with
 * the reason in `message`. No message has the password.
 */
struct store *postgres_store_open(const char *url, const struct lease_holder *lease_holder,
                                  bool may_create, char message[static MESSAGE_SIZE]);

#endif
