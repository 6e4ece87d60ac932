/*
 * What `timerd` can do to a store in place of serving it: --check, --salvage and --move-space.
 *
 * Each command loads the store into `service`, so that it is judged by the same code as at a real
 * start. The caller passes a new service without clients, and frees it afterwards. A command that
 * returns false has logged why.
 */
#ifndef DAEMON_OFFLINE_OFFLINE_H
#define DAEMON_OFFLINE_OFFLINE_H

#include "daemon/service/log.h"
#include "daemon/service/service.h"
#include "daemon/store/backend.h"

/* Loads a store without changing it, and prints what it holds. Returns whether it is whole. */
bool offline_check_store(struct service *service, const char *location);

/*
 * Accepts the loss of what a damaged write-ahead log held, so that the store opens again, and
 * prints what is known of the loss. A store whose log is whole is left unchanged. Returns whether
 * the store is usable now.
 */
bool offline_salvage_store(struct service *service, const char *location);

/*
 * Copies a space's log to another store, and then removes it from the first. A move that was cut
 * short can be run again.
 */
bool offline_move_space(struct service *service, const char *space, const char *from,
                        const char *to);

/* For the commands above: logs an error, and is false. */
#define FAIL(...) (log_error(__VA_ARGS__), false)

/*
 * For the commands above: opens a store of either kind, which the caller closes. `name` gets the
 * location without any password, and lasts as long as the store. Returns NULL, having logged why.
 */
struct store *offline_open_store(const struct service *service, const char *location,
                                 bool may_create, const char **name);

/* For the commands above: prints "space NAME: 2 timers, ...", without ending the line. */
void offline_print_space(const struct space_host *space_host);

#endif
