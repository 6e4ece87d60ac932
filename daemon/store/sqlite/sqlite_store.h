/* The embedded store: one SQLite file in a folder of its own. docs/storage.md has the format. */
#ifndef DAEMON_STORE_SQLITE_SQLITE_STORE_H
#define DAEMON_STORE_SQLITE_SQLITE_STORE_H

#include "daemon/store/backend.h"

#define DAMAGED_WAL_FILE "timerd.db-wal.damaged"

/* What is wrong with a write-ahead log. */
struct wal_loss {
    char fault[MESSAGE_SIZE]; /* "" if the log is whole */
    uint32_t commits;         /* at least so many are lost */
    bool is_kept;             /* the damaged log has been kept, as DAMAGED_WAL_FILE */
};

/*
 * Locks the folder, which is made if `may_create`, and opens its store. Nothing that is there is
 * changed before the first commit. Returns NULL with the reason in `message`.
 *
 * A damaged write-ahead log is refused, unless `loss` points to a zeroed struct. Then the store is
 * salvaged, and `loss` says what that costs. The first commit makes the loss final; closing the
 * store without a commit puts the log back as it was.
 */
struct store *sqlite_store_open(const char *folder, bool may_create, struct wal_loss *loss,
                                char message[static MESSAGE_SIZE]);

#endif
