/* What `timerd` does to a store in place of serving it. Each logs why it returns false. */
#ifndef DAEMON_OFFLINE_OFFLINE_H
#define DAEMON_OFFLINE_OFFLINE_H

#include "daemon/service/service.h"
#include "daemon/store/postgres/postgres_store.h"

/* Loads a store without changing it, and prints what it holds. Returns whether it is whole. */
bool offline_check_store(struct service *service, const char *location);

/*
 * Accepts the loss of what a bad write-ahead log held, so that the store opens again, and prints
 * what is known of that loss. It changes no other store. Returns whether the store is usable now.
 */
bool offline_salvage_store(struct service *service, const char *location);

/*
 * Copies a space's log to another store, and then removes it from the first. If it was cut short,
 * it can be run again.
 */
bool offline_move_space(struct service *service, const char *space, const char *from,
                        const char *to);

/* `name` gets what may be shown of `location`. Returns NULL, having logged why. */
struct store *offline_open_store(const struct service *service, const char *location,
                                 bool may_create, char name[static STORE_NAME_SIZE]);

/* "space NAME: 2 timers, ...", without an end of line. */
void offline_print_space(const struct space_host *space_host);

#endif
