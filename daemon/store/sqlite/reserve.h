/*
 * Measures the disk under the embedded store, and keeps a reserve on it: a file of 32 MiB with
 * nothing in it. When a write finds the disk full, deleting that file makes room for the cancels
 * and the compaction that shrink the store.
 */
#ifndef DAEMON_STORE_SQLITE_RESERVE_H
#define DAEMON_STORE_SQLITE_RESERVE_H

#include <stdbool.h>
#include <stdint.h>

struct reserve {
    int folder_fd;            /* borrowed from the store */
    uint64_t size;            /* 32 MiB, or an eighth of a smaller disk */
    bool is_held;             /* the file exists */
    uint64_t file_size_limit; /* RLIMIT_FSIZE, as last read */
    uint64_t quota_guess;     /* the size at which the store's file would use up a quota; or 0 */
};

/* Works out the reserve's size, and whether it is held. It changes nothing on the disk. */
void reserve_init(struct reserve *reserve, int folder_fd);

/* Deletes the reserve's file. Returns whether there was one. */
bool reserve_give_up(struct reserve *reserve);

/*
 * Returns how large the store's file, which has `size` bytes now, could grow with the reserve given
 * up. If the reserve is not held and twice its size is free, this first takes it.
 */
uint64_t reserve_largest_file(struct reserve *reserve, uint64_t size);

#endif
