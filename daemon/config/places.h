/* The default locations of the daemon's state and of its configuration file. */
#ifndef DAEMON_CONFIG_PLACES_H
#define DAEMON_CONFIG_PLACES_H

#include <limits.h>
#include <stdbool.h>

#define STORE_OF_SYSTEM "/var/lib/timerd"

/* The configuration file of the system's service. */
extern const char installed_config[];

/*
 * Writes the path of this user's state folder, which is also the default store. Returns false if
 * the environment names neither a state folder nor a home.
 */
bool places_state_folder(char path[static PATH_MAX]);

/*
 * Whether a daemon with this socket and store must obey the installed configuration, although it
 * was not told to. It must if that file exists and the daemon stands in for the system's service:
 * it uses the built-in socket or store, or one that the file names. Either argument may be NULL.
 */
bool places_need_installed_config(const char *socket, const char *store);

#endif
