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

/* A stamp as it is stored: its three fields and a checksum, in little-endian order. */
struct packed_stamp {
    uint64_t words[4];
};

struct packed_stamp stamp_pack(struct stamp stamp);

enum wal_state {
    WAL_WHOLE,   /* or absent and not needed; its last commit may be torn */
    WAL_MISSING, /* although the store was not closed */
    WAL_FOREIGN, /* it belongs to another database, or to another state of this one */
    WAL_BAD_HEADER,
    WAL_BAD_FRAME, /* a frame is damaged, and synced commits follow it */
    WAL_CUT_SHORT, /* it has fewer frames than were synced */
};

struct wal_report {
    enum wal_state state;
    bool exists;
    struct stamp stamp;    /* what SQLite will find, if it replays the log */
    uint64_t good_bytes;   /* up to the first frame that is bad or missing */
    uint32_t lost_commits; /* the commits that can still be recognised after those bytes */
    /* For a damaged log: whether its good part gives a later state than the database alone does. */
    bool is_worth_replaying;
};

/* Reads the folder's files, and changes nothing. Returns false with errno set. */
bool wal_inspect(int folder_fd, struct wal_report *report);

/*
 * A file that says how many frames the log has at least, since a log that was cut short looks
 * whole. It is never synced: after a power cut it may be out of date, but it never claims too much.
 */
struct wal_length {
    int fd;         /* of that file; -1 until it is needed */
    int wal_fd;     /* of the log; -1 until it is needed */
    uint64_t salts; /* of the log, as last read */
};

/*
 * Notes that the log has `frames` synced frames. Pass 0 whenever the log has started over. A
 * failure only weakens the check, and is ignored.
 */
void wal_length_note(struct wal_length *length, int folder_fd, uint32_t frames);

#endif
