/*
 * Checks SQLite's write-ahead log before SQLite sees it. SQLite takes any damage there for the torn
 * end of a write and silently drops the commits from there on; it does not miss a log that is gone;
 * and it replays a log that belongs to another database. docs/storage.md has the reasoning, and
 * https://sqlite.org/fileformat.html the layout.
 */
#ifndef DAEMON_STORE_SQLITE_SQLITE_WAL_H
#define DAEMON_STORE_SQLITE_SQLITE_WAL_H

#include <stdbool.h>
#include <stdint.h>

#define STORE_FILE "timerd.db"
#define WAL_FILE STORE_FILE "-wal"
#define WAL_LENGTH_FILE "wal-length"
#define PAGE_BYTES 16384

/*
 * Ties a log to its database. The first commit after each checkpoint stores a new stamp, so a log
 * always names the state of the database that it continues. The stamp is the last column of the
 * only row of the first table, which puts it at the end of page 3, where it can be read without
 * SQLite.
 */
struct stamp {
    uint64_t previous; /* the `current` of the stamp before */
    uint64_t current;  /* random; 0 if there is no stamp, as in format 1 */
    bool is_open;      /* the store is in use, or was not closed: so it has a log */
};

struct packed_stamp {
    uint64_t words[4];
};

struct packed_stamp stamp_pack(struct stamp stamp);

enum wal_state {
    WAL_WHOLE, /* or there is none, and none is needed. Its last commit may be torn */
    WAL_MISSING,
    WAL_FOREIGN,
    WAL_BAD_HEADER,
    WAL_BAD_FRAME,
    WAL_CUT_SHORT,
};

struct wal_report {
    enum wal_state state;
    bool exists;
    struct stamp stamp;    /* what SQLite will find, if it replays the log */
    uint64_t good_bytes;   /* up to the first frame that is bad or missing */
    uint32_t lost_commits; /* that can still be seen from there on */
    /* Of a log that is not whole: replaying its good part gives a later state than leaving it out.
     */
    bool is_worth_replaying;
};

/* Reads the folder's files, and changes nothing. Returns false with errno set. */
bool wal_inspect(int folder_fd, struct wal_report *report);

/*
 * A file that says how many frames the log has at least, since a log that was cut short looks
 * whole. It is never synced: after a power cut it may be out of date, but it never claims too much.
 */
struct wal_length {
    int fd; /* these two are -1 until they are needed */
    int wal_fd;
    uint64_t salts; /* of the log, as last read */
};

/* Call it when those frames are on disk. A failure only weakens the check, and is ignored. */
void wal_length_note(struct wal_length *length, int folder_fd, uint32_t frames);
void wal_length_close(struct wal_length *length);
void wal_length_remove(int folder_fd);

#endif
