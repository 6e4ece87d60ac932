/*
 * A backup is a copy of the file, made a few pages at a time between commits, which SQLite keeps up
 * with. It is then read out in chunks, because the daemon may not be able to write where it is
 * wanted.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/store/sqlite_state.h"

#define COPY_SUFFIX "-backup"

enum {
    PAGES_PER_STEP = 256,
    CHUNK_BYTES = 512 << 10,
};

static void copy_path(const struct sqlite_store *store, char path[static PATH_MAX])
{
    snprintf(path, PATH_MAX, "%.*s" COPY_SUFFIX, (int)(PATH_MAX - sizeof COPY_SUFFIX), store->path);
}

static void stop_copying(struct sqlite_store *store)
{
    char path[PATH_MAX];

    sqlite3_backup_finish(store->copy);
    sqlite3_close(store->copy_db);
    store->copy = NULL;
    store->copy_db = NULL;
    copy_path(store, path);
    unlink(path);
}

void sqlite_backup_discard(struct sqlite_store *store)
{
    if (store->copy_db)
        stop_copying(store);
    if (store->copy_fd >= 0)
        close(store->copy_fd);
    store->copy_fd = -1;
}

/* Each of these returns NULL, or why it failed. */

static const char *start_copying(struct sqlite_store *store)
{
    char path[PATH_MAX];

    copy_path(store, path);
    unlink(path);
    close(open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    if (sqlite3_open_v2(path, &store->copy_db, SQLITE_OPEN_READWRITE, NULL) ||
        sqlite3_exec(store->copy_db, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF", NULL,
                     NULL, NULL) ||
        !(store->copy = sqlite3_backup_init(store->copy_db, "main", store->db, "main")))
        return sqlite3_errstr(sqlite3_errcode(store->copy_db));
    return NULL;
}

static const char *copy_some(struct sqlite_store *store)
{
    char path[PATH_MAX];
    int code = sqlite3_backup_step(store->copy, PAGES_PER_STEP);

    if (code != SQLITE_DONE)
        return code == SQLITE_OK ? NULL : sqlite3_errstr(code);
    copy_path(store, path);
    store->copy_fd = open(path, O_RDONLY | O_CLOEXEC);

    const char *fault = store->copy_fd < 0 ? strerror(errno) : NULL;

    stop_copying(store);
    return fault;
}

static const char *read_chunk(const struct sqlite_store *store, struct backup_step *step)
{
    uint8_t *room = buffer_reserve(&step->data, CHUNK_BYTES);
    struct stat status;

    if (!room || fstat(store->copy_fd, &status) < 0)
        return strerror(errno);

    ssize_t size = pread(store->copy_fd, room, CHUNK_BYTES, (off_t)step->offset);

    if (size < 0)
        return strerror(errno);
    buffer_commit(&step->data, (size_t)size);
    step->last = step->offset + (uint64_t)size >= (uint64_t)status.st_size;
    return NULL;
}

void sqlite_backup_step(struct sqlite_store *store, struct commit *commit)
{
    struct backup_step *step = &commit->backup;
    const char *fault = NULL;

    if (step->discard || step->restart)
        sqlite_backup_discard(store);
    if (!step->wanted)
        return;
    if (step->restart)
        fault = start_copying(store);
    if (!fault)
        fault = store->copy ? copy_some(store) : read_chunk(store, step);
    if (fault)
        snprintf(commit->message, MESSAGE_SIZE, "the store cannot be copied: %s", fault);
    step->failed = fault != NULL;
    if (fault || step->last)
        sqlite_backup_discard(store);
}
