/* The embedded store: one SQLite file in a folder of its own. docs/storage.md has the format. */
#ifndef DAEMON_STORE_SQLITE_STORE_H
#define DAEMON_STORE_SQLITE_STORE_H

#include "daemon/store/commit.h"

/*
 * Locks the folder, which is made if `may_create`, and opens its store. Nothing that is there is
 * changed before the first commit. Returns NULL with the reason in `message`.
 */
struct store *sqlite_store_open(const char *folder, bool may_create,
                                char message[static MESSAGE_SIZE]);

#endif
