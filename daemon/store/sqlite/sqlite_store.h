/* The embedded store: one SQLite file in a folder of its own. docs/storage.md has the format. */
#ifndef DAEMON_STORE_SQLITE_SQLITE_STORE_H
#define DAEMON_STORE_SQLITE_SQLITE_STORE_H

#include "daemon/store/backend.h"

/*
 * Locks the folder, which is made if `may_create`, and opens its store. Nothing that is there is
 * changed before the first commit. Returns NULL with the reason in `message`.
 */
struct store *sqlite_store_open(const char *folder, bool may_create,
                                char message[static MESSAGE_SIZE]);

#define DAMAGED_WAL_FILE "timerd.db-wal.damaged"

/* What is wrong with a write-ahead log. */
struct wal_loss {
    char fault[MESSAGE_SIZE]; /* "" if nothing is */
    uint32_t commits;         /* at least so many are lost */
    bool is_kept;             /* as DAMAGED_WAL_FILE */
};

/*
 * The same, but it accepts the loss of what a bad write-ahead log held. The first commit makes that
 * final; closing the store without one puts the log back as it was.
 */
struct store *sqlite_store_salvage(const char *folder, struct wal_loss *loss,
                                   char message[static MESSAGE_SIZE]);

#endif
