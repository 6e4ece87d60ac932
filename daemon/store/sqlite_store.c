#include "daemon/store/sqlite_store.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/store/sqlite_state.h"

#define STORE_FILE "timerd.db"

int sqlite_ask(sqlite3 *db, const char *sql, int64_t *number)
{
    sqlite3_stmt *statement;
    int code = sqlite3_prepare_v2(db, sql, -1, &statement, NULL);

    if (code != SQLITE_OK)
        return code;
    *number = sqlite3_step(statement) == SQLITE_ROW ? sqlite3_column_int64(statement, 0) : 0;
    return sqlite3_finalize(statement);
}

uint64_t meta_checksum(const struct store_meta *meta)
{
    uint64_t sum = batch_checksum("/store", meta->store_id, bytes_of(""));

    sum = batch_checksum("/ceiling", sum ^ meta->id_ceiling, bytes_of(""));
    return batch_checksum("/forgotten", sum ^ meta->forgotten_id, bytes_of(""));
}

static void close_store(struct store *base)
{
    struct sqlite_store *store = (struct sqlite_store *)base;
    struct stat wal;

    sqlite_backup_discard(store);
    for (int i = 0; i < STATEMENTS; i++)
        sqlite3_finalize(store->statements[i]);
    /* Closing would move the write-ahead log into the file, which must stay as it was found. */
    if (store->db && !store->has_written &&
        fstatat(store->folder_fd, STORE_FILE "-wal", &wal, 0) == 0 && wal.st_size > 0)
        sqlite3_db_config(store->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    sqlite3_close(store->db);
    if (store->folder_fd >= 0)
        close(store->folder_fd);
    free(store);
}

/* Makes the folder and those above it, each on disk before it is used. */
static bool make_folders(const char *folder)
{
    char path[PATH_MAX];
    size_t length = (size_t)snprintf(path, sizeof path, "%s", folder);

    while (length > 1 && path[length - 1] == '/')
        path[--length] = '\0';
    if (access(path, F_OK) == 0)
        return true;

    char *slash = strrchr(path, '/');
    const char *parent = !slash ? "." : slash == path ? "/" : path;

    if (slash)
        *slash = '\0';
    if (!make_folders(parent) || (mkdir(folder, 0700) < 0 && errno != EEXIST))
        return false;

    int fd = open(parent, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool synced = fd < 0 || fsync(fd) == 0;

    if (fd >= 0)
        close(fd);
    return synced;
}

/* The folder is locked, not the file: closing any descriptor of the file would drop SQLite's lock.
 */
static bool lock_folder(struct sqlite_store *store, const char *folder, bool may_create)
{
    if (!*folder || snprintf(store->path, PATH_MAX, "%s/" STORE_FILE, folder) >= PATH_MAX - 16)
        return sqlite_fail(store, "the folder's path is empty, or too long");
    if (may_create && !make_folders(folder))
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
    int64_t tables = 0;

    if (sqlite_ask(store->db, "PRAGMA application_id", &application) != SQLITE_OK ||
        sqlite_ask(store->db, "PRAGMA user_version", &format) != SQLITE_OK ||
        sqlite_ask(store->db, "SELECT count(*) FROM sqlite_master", &tables) != SQLITE_OK)
        return sqlite_fail(store, "cannot be read%s: %s",
                           sqlite3_errcode(store->db) == SQLITE_NOMEM ? "" : ", or is damaged",
                           sqlite3_errmsg(store->db));
    store->is_new = application == 0 && format == 0 && tables == 0;
    if (!store->is_new && application != APPLICATION_ID)
        return sqlite_fail(store, "is not a store of timerd's");
    return store->is_new || format == STORE_FORMAT ||
           sqlite_fail(store, "has format %lld, and this timerd knows format %d: use a newer one",
                       (long long)format, STORE_FORMAT);
}

static bool open_database(struct sqlite_store *store, bool may_create)
{
    struct stat status;
    bool exists = fstatat(store->folder_fd, STORE_FILE, &status, 0) == 0 && status.st_size > 0;

    /* SQLite would take it for a new store, and delete the log. */
    if (!exists && fstatat(store->folder_fd, STORE_FILE "-wal", &status, 0) == 0 &&
        status.st_size > 0)
        return sqlite_fail(store, "is damaged: it is missing or empty, but its -wal file is not");
    if (!exists && !may_create)
        return sqlite_fail(store, "there is no store here");
    if (!exists)
        close(openat(store->folder_fd, STORE_FILE, O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
    if (sqlite3_open_v2(store->path, &store->db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX,
                        NULL) ||
        sqlite3_exec(store->db, "PRAGMA locking_mode = EXCLUSIVE; PRAGMA cell_size_check = ON",
                     NULL, NULL, NULL))
        return sqlite_fail(store, "cannot be opened: %s", sqlite3_errmsg(store->db));
    sqlite3_extended_result_codes(store->db, 1);
    return check_identity(store);
}

struct store *sqlite_store_open(const char *folder, bool may_create,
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
                  .place = store->path},
        .folder_fd = -1,
        .copy_fd = -1,
    };
    if (lock_folder(store, folder, may_create) && open_database(store, may_create))
        return &store->store;
    memcpy(message, store->store.message, MESSAGE_SIZE);
    close_store(&store->store);
    return NULL;
}
