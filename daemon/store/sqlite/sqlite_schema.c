/* The tables, their migration, and the making of new database files. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "daemon/store/sqlite/sqlite_state.h"

#define PAGE_BYTES_TEXT STRING_OF(PAGE_BYTES)

/* Nobody sees the file before it is complete, so it needs no journal. */
static const char settings_of_new_file[] = "PRAGMA page_size = " PAGE_BYTES_TEXT ";"
                                           "PRAGMA journal_mode = OFF;"
                                           "PRAGMA synchronous = OFF;"
                                           "PRAGMA auto_vacuum = INCREMENTAL;"
                                           "PRAGMA cache_size = 32;";

/* A new store is made in format 1 and then migrated, so that all stores are alike. */
static const char format_1[] =
    "BEGIN;"
    "CREATE TABLE meta (id INTEGER PRIMARY KEY, store_id, id_ceiling, forgotten_id, checksum);"
    "CREATE TABLE spaces (id INTEGER PRIMARY KEY, name TEXT UNIQUE, first, last);"
    "CREATE TABLE batches (id INTEGER PRIMARY KEY, checksum, body BLOB);"
    "PRAGMA application_id = " STRING_OF(APPLICATION_ID) ";";

static const char format_2[] = "ALTER TABLE meta ADD id_lead;"
                               "ALTER TABLE meta ADD stamp BLOB;"
                               "CREATE TABLE dropped (first INTEGER PRIMARY KEY, last);"
                               "PRAGMA user_version = 2;";

_Static_assert(STORE_FORMAT == 2, "a new format needs a migration");

int sqlite_migrate(sqlite3 *db)
{
    return sqlite_execute(db, format_2);
}

/* While `id_lead` is 0 this equals the checksum of format 1, which lacked that column. */
uint64_t meta_checksum(const struct store_meta *meta)
{
    uint64_t sum = batch_checksum("/store", meta->store_id, bytes_of(""));

    sum = batch_checksum("/ceiling", sum ^ meta->id_ceiling, bytes_of(""));
    return batch_checksum("/forgotten", sum ^ meta->forgotten_id, bytes_of("")) ^ meta->id_lead;
}

struct stamp stamp_after(uint64_t previous, bool is_open)
{
    uint64_t random;

    sqlite3_randomness(sizeof random, &random);
    return (struct stamp){.previous = previous, .current = random | 1, .is_open = is_open};
}

int sqlite_put_meta(sqlite3 *db, const struct store_meta *meta, struct stamp stamp)
{
    const uint64_t numbers[] = {meta->store_id, meta->id_ceiling, meta->forgotten_id,
                                meta_checksum(meta), meta->id_lead};
    struct packed_stamp packed = stamp_pack(stamp);
    sqlite3_stmt *put;
    int parameter = 0;
    int code =
        sqlite3_prepare_v2(db, "REPLACE INTO meta VALUES (1, ?, ?, ?, ?, ?, ?)", -1, &put, NULL);

    if (code != SQLITE_OK)
        return code;
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        sqlite3_bind_int64(put, ++parameter, (int64_t)numbers[i]);
    sqlite3_bind_blob(put, ++parameter, &packed, sizeof packed, SQLITE_STATIC);
    sqlite3_step(put);
    return sqlite3_finalize(put);
}

int new_database_start(struct new_database *database, const char *path,
                       const struct store_meta *meta, struct stamp stamp)
{
    int code;

    unlink(path);
    *database =
        (struct new_database){.fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600)};
    if (database->fd < 0)
        return SQLITE_CANTOPEN;
    if ((code = sqlite3_open_v2(path, &database->db, SQLITE_OPEN_READWRITE, NULL)) ||
        (code = sqlite3_extended_result_codes(database->db, 1)) ||
        (code = sqlite_execute(database->db, settings_of_new_file)) ||
        (code = sqlite_execute(database->db, format_1)) || (code = sqlite_migrate(database->db)))
        return code;
    return sqlite_put_meta(database->db, meta, stamp);
}

int new_database_finish(struct new_database *database)
{
    /*
     * These two bytes of the header are all that "PRAGMA journal_mode = WAL" would change. We write
     * them ourselves, since the pragma needs a file with a name, and a backup's has none.
     */
    static const uint8_t wal_mode[] = {2, 2};
    const off_t wal_mode_offset = 18;
    int code = sqlite_execute(database->db, "COMMIT");

    if (code != SQLITE_OK)
        return code;
    sqlite3_close(database->db);
    database->db = NULL;

    ssize_t written = pwrite(database->fd, wal_mode, sizeof wal_mode, wal_mode_offset);

    return written == sizeof wal_mode ? SQLITE_OK : written < 0 ? SQLITE_IOERR_WRITE : SQLITE_FULL;
}

void new_database_close(struct new_database *database)
{
    sqlite3_close(database->db);
    if (database->fd >= 0)
        close(database->fd);
    *database = (struct new_database){.fd = -1};
}

int sqlite_create(struct sqlite_store *store, const struct store_meta *meta)
{
    struct new_database database;
    char path[PATH_MAX];

    snprintf(path, sizeof path, "%.*s-new", PATH_MAX - 16, store->path);
    store->stamp = stamp_after(0, false);

    int code = new_database_start(&database, path, meta, store->stamp);

    if (code == SQLITE_OK)
        code = new_database_finish(&database);
    if (code == SQLITE_OK &&
        (fsync(database.fd) < 0 || rename(path, store->path) < 0 || fsync(store->folder_fd) < 0))
        code = SQLITE_IOERR_FSYNC;

    int error = errno;

    new_database_close(&database);
    unlink(path);
    errno = error;
    return code;
}
