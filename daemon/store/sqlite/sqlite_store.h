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
    char fault[MESSAGE_SIZE]; /* "" if the log is whole */
    uint32_t commits;         /* at least so many are lost */
    bool is_kept;             /* the damaged log has been kept, as DAMAGED_WAL_FILE */
};

/*
 * Like sqlite_store_open, but it accepts a damaged write-ahead log, and describes in `loss` what
 * that costs. The first commit makes the loss final. Closing the store without a commit puts the
 * log back as it was.
 */
struct store *sqlite_store_salvage(const char *folder, struct wal_loss *loss,
                                   char message[static MESSAGE_SIZE]);

#endif
