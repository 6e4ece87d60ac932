/* Opening and closing the embedded store, and salvaging one whose write-ahead log is damaged. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/store/folders.h"
#include "daemon/store/sqlite/sqlite_state.h"

int sqlite_ask(sqlite3 *db, const char *sql, int64_t *numbers)
{
    sqlite3_stmt *statement;
    int code = sqlite3_prepare_v2(db, sql, -1, &statement, NULL);

    if (code != SQLITE_OK)
        return code;

    bool has_row = sqlite3_step(statement) == SQLITE_ROW;

    for (int i = 0; i < sqlite3_column_count(statement); i++)
        numbers[i] = has_row ? sqlite3_column_int64(statement, i) : 0;
    return sqlite3_finalize(statement);
}

int sqlite_execute(sqlite3 *db, const char *sql)
{
    return sqlite3_exec(db, sql, NULL, NULL, NULL);
}

int sqlite_connect(struct sqlite_store *store)
{
    int code =
        sqlite3_open_v2(store->path, &store->db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL);

    if (code == SQLITE_OK)
        code = sqlite_execute(store->db,
                              "PRAGMA locking_mode = EXCLUSIVE; PRAGMA cell_size_check = ON");
    if (code == SQLITE_OK)
        return sqlite3_extended_result_codes(store->db, 1);
    sqlite3_close(store->db);
    store->db = NULL;
    return code;
}

off_t sqlite_file_size(const struct sqlite_store *store, const char *name)
{
    struct stat status;

    return fstatat(store->folder_fd, name, &status, 0) == 0 ? status.st_size : -1;
}

static void close_if_open(int fd)
{
    if (fd >= 0)
        close(fd);
}

/* ---- Salvage -------------------------------------------------------------------------------- */

static bool copy_wal(int folder_fd)
{
    int from = openat(folder_fd, WAL_FILE, O_RDONLY | O_CLOEXEC);
    int to = openat(folder_fd, DAMAGED_WAL_FILE, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    ssize_t sent = -1;

    while (from >= 0 && to >= 0 && (sent = sendfile(to, from, NULL, 1 << 30)) > 0)
        continue;

    bool copied = sent == 0 && fsync(to) == 0;

    close_if_open(from);
    close_if_open(to);
    return copied;
}

/*
 * Keeps the damaged log under another name. If its good part is worth replaying, it is copied and
 * stays in place for SQLite; otherwise it is moved away.
 */
static bool put_wal_aside(struct sqlite_store *store, const struct wal_report *report)
{
    int folder_fd = store->folder_fd;

    if (sqlite_file_size(store, DAMAGED_WAL_FILE) >= 0)
        return sqlite_fail(store,
                           "an earlier salvage has left " DAMAGED_WAL_FILE ": move that away");
    store->salvage = report->is_worth_replaying ? SALVAGE_COPIED_WAL : SALVAGE_MOVED_WAL;
    store->found_wal = report->is_worth_replaying;
    store->good_wal_bytes = (off_t)report->good_bytes;
    if (report->is_worth_replaying
            ? copy_wal(folder_fd)
            : renameat(folder_fd, WAL_FILE, folder_fd, DAMAGED_WAL_FILE) == 0)
        return true;
    return sqlite_fail(store, "cannot keep its log as " DAMAGED_WAL_FILE ": %s", strerror(errno));
}

/*
 * A checkpoint that a crash interrupts can only be finished from its log. So the damaged part must
 * be cut off before a checkpoint begins, or the next salvage would move the whole log away.
 */
bool sqlite_finish_salvage(struct sqlite_store *store)
{
    if (store->salvage != SALVAGE_COPIED_WAL)
        return true;
    store->salvage = SALVAGE_NONE;
    unlinkat(store->folder_fd, WAL_LENGTH_FILE, 0);

    int fd = openat(store->folder_fd, WAL_FILE, O_WRONLY | O_CLOEXEC);
    bool is_cut = fd >= 0 && fsync(store->folder_fd) == 0 &&
                  ftruncate(fd, store->good_wal_bytes) == 0 && fsync(fd) == 0;

    close_if_open(fd);
    return is_cut;
}

/* ---- Opening and closing -------------------------------------------------------------------- */

static void close_store(struct store *base)
{
    struct sqlite_store *store = (struct sqlite_store *)base;

    sqlite_backup_abandon(store, NULL);

    bool is_closed = sqlite_stop_writing(store);

    for (int i = 0; i < STATEMENTS; i++)
        sqlite3_finalize(store->statements[i]);
    /*
     * A store that was only read, or that has failed, must stay as it is. By default SQLite would
     * move the log into the database on closing, and delete the log.
     */
    if (store->db && !is_closed && (store->found_wal || sqlite_file_size(store, WAL_FILE) > 0))
        sqlite3_db_config(store->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    sqlite3_close(store->db);
    close_if_open(store->wal_length.fd);
    close_if_open(store->wal_length.wal_fd);
    if (is_closed)
        unlinkat(store->folder_fd, WAL_LENGTH_FILE, 0);
    /* A salvage that no commit has made final is undone. */
    if (store->salvage == SALVAGE_COPIED_WAL)
        unlinkat(store->folder_fd, DAMAGED_WAL_FILE, 0);
    if (store->salvage == SALVAGE_MOVED_WAL)
        renameat(store->folder_fd, DAMAGED_WAL_FILE, store->folder_fd, WAL_FILE);
    close_if_open(store->folder_fd);
    free(store);
}

/*
 * We lock the folder, since closing any descriptor of the file would drop SQLite's own lock on it.
 */
static bool lock_folder(struct sqlite_store *store, const char *folder, bool may_create)
{
    if (!*folder || snprintf(store->path, PATH_MAX, "%s/" STORE_FILE, folder) >= PATH_MAX - 16)
        return sqlite_fail(store, "the folder's path is empty, or too long");
    if (may_create && !folders_make(folder))
        return sqlite_fail(store, "cannot create its folder: %s", strerror(errno));
    store->folder_fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (store->folder_fd < 0 && errno == ENOTDIR)
        return sqlite_fail(store,
                           "a store is a folder; put a backup in an empty one as " STORE_FILE);
    if (store->folder_fd < 0)
        return sqlite_fail(store, "cannot open its folder: %s", strerror(errno));
    return flock(store->folder_fd, LOCK_EX | LOCK_NB) == 0 ||
           sqlite_fail(store, "another timerd is using this store");
}

static bool check_identity(struct sqlite_store *store)
{
    int64_t application = 0;
    int64_t format = 0;

    if (sqlite_ask(store->db, "PRAGMA application_id", &application) != SQLITE_OK ||
        sqlite_ask(store->db, "PRAGMA user_version", &format) != SQLITE_OK)
        return sqlite_fail(store, "cannot be read%s: %s",
                           sqlite3_errcode(store->db) == SQLITE_NOMEM ? "" : ", or is damaged",
                           sqlite3_errmsg(store->db));
    if (application != APPLICATION_ID)
        return sqlite_fail(store, "is not a store of timerd's");
    store->store.format = (int)format;
    return (format >= 1 && format <= STORE_FORMAT) ||
           sqlite_fail(store,
                       "has format %" PRId64 ", and this timerd knows format %d: use a newer one",
                       format, STORE_FORMAT);
}

/*
 * Refuses a damaged log, unless `loss` is given: then it puts the log aside, and describes the
 * loss.
 */
static bool check_wal(struct sqlite_store *store, struct wal_loss *loss)
{
    static const char *const faults[] = {
        [WAL_MISSING] = "is missing, although the store was not closed",
        [WAL_FOREIGN] = "belongs to another store, or to another state of this one",
        [WAL_BAD_HEADER] = "has lost its header",
        [WAL_BAD_FRAME] = "has a bad frame, with later commits behind it,",
        [WAL_CUT_SHORT] = "has lost its end, which was on disk,",
    };
    struct wal_report report;
    char fault[MESSAGE_SIZE];

    if (!wal_inspect(store->folder_fd, &report))
        return sqlite_fail(store, "it or its log cannot be read: %s", strerror(errno));
    store->found_wal = report.exists;
    store->stamp = report.stamp;
    if (report.state == WAL_WHOLE)
        return true;

    int used = snprintf(fault, sizeof fault, WAL_FILE " %s", faults[report.state]);

    if (report.state == WAL_BAD_FRAME || report.state == WAL_CUT_SHORT)
        snprintf(fault + used, sizeof fault - (size_t)used, " at byte %" PRIu64, report.good_bytes);
    if (!loss)
        return sqlite_fail(store,
                           "is damaged: %s. Restore a backup into an empty folder, or accept the "
                           "loss with 'timerd --salvage'",
                           fault);
    memcpy(loss->fault, fault, sizeof fault);
    loss->commits = report.lost_commits;
    loss->is_kept = report.exists;
    return !report.exists || put_wal_aside(store, &report);
}

/* SQLite would take a missing or empty file for a new database, and delete the log. */
static bool open_database(struct sqlite_store *store, bool may_create, struct wal_loss *loss)
{
    off_t size = sqlite_file_size(store, STORE_FILE);

    if (size < 0 && errno != ENOENT)
        return sqlite_fail(store, "cannot be opened: %s", strerror(errno));
    if (size == 0)
        return sqlite_fail(store, "is damaged: it is empty");
    if (size < 0 && sqlite_file_size(store, WAL_FILE) >= 0)
        return sqlite_fail(store, "is damaged: it is missing, but " WAL_FILE " is there");
    if (size < 0 && sqlite_file_size(store, WAL_LENGTH_FILE) >= 0)
        return sqlite_fail(store, "is damaged: it is missing, but " WAL_LENGTH_FILE
                                  " shows that a store was in use here");
    reserve_init(&store->reserve, store->folder_fd);
    if (size < 0)
        return may_create || sqlite_fail(store, "there is no store here");
    if (!check_wal(store, loss))
        return false;

    int code = sqlite_connect(store);

    return code ? sqlite_fail(store, "cannot be opened: %s", sqlite3_errstr(code))
                : check_identity(store);
}

struct store *sqlite_store_open(const char *folder, bool may_create, struct wal_loss *loss,
                                char message[static MESSAGE_SIZE])
{
    struct sqlite_store *store = malloc(sizeof *store);

    if (!store) {
        snprintf(message, MESSAGE_SIZE, "out of memory");
        return NULL;
    }
    *store = (struct sqlite_store){
        .store = {.load = sqlite_load,
                  .commit = sqlite_commit,
                  .tidy = sqlite_tidy,
                  .close = close_store,
                  .reads_ahead = true,
                  .place = store->path,
                  .format = STORE_FORMAT},
        .folder_fd = -1,
        .wal_length = {.fd = -1, .wal_fd = -1},
        .has_dropped = true,
        .backup.copy.fd = -1,
    };
    if (lock_folder(store, folder, may_create) && open_database(store, may_create, loss))
        return &store->store;
    memcpy(message, store->store.message, MESSAGE_SIZE);
    close_store(&store->store);
    return NULL;
}
